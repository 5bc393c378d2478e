import type { Arguments, Backend, Context, Opened } from "../../../bindings-js/backend.js";
import { hasKind, TxnstoreError } from "../../../bindings-js/errors.js";
import type { Integers } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";
import { compute } from "./module.js";

type Method = (args: Arguments, context: Context) => unknown;

/** A backend whose methods are those of its class. */
export abstract class Methods implements Backend {
  constructor(protected readonly connection: Connection) {}

  get integers(): Integers {
    return this.connection.integers;
  }

  async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    context.signal?.throwIfAborted();
    return (await (this[method as keyof this] as Method)(args, context)) as Result;
  }

  open<Facts>(method: string, args: Arguments, context?: Context): Promise<Opened<Facts>> {
    return this.ask(method, args, context);
  }

  /** The aggregates of an `aggregate` method, with their types. */
  protected async answers({ fallback, ...args }: Arguments): Promise<unknown> {
    // As text, in which a whole float is still a float.
    const plan = await this.connection.callForJson("plan_aggregate", args);
    try {
      return await compute("answers", `{"plan":${plan}}`, this.integers);
    } catch (error) {
      if (!fallback || !hasKind(error, "stats_unavailable")) throw error;
      throw new TxnstoreError({ ...error, message: `${error.message} (txnstore-wasm cannot scan Parquet)` });
    }
  }
}
