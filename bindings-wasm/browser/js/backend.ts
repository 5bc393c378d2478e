/** The backend of the shared handles: the core's sessions, in an instance of the module that is the store's own. */

import type { Arguments, Backend, Context, Opened } from "../../../bindings-js/backend.js";
import { methodShape } from "../../../bindings-js/casing.js";
import { closed, invalid } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import { kindOf } from "../../../bindings-js/objects.js";
import { newScopeNumber } from "../../../bindings-js/scopes.js";
import type { Integers } from "../../../bindings-js/values.js";
import { Call, type Outcome, Sessions } from "./call.js";
import type { Connection } from "./connection.js";
import { instantiate } from "./engine.js";
import type { Handle } from "./glue.js";

/** What a store shares with its tables, transactions and locks. */
interface Opener {
  sessions: Sessions;
  connection: Connection;
  calls: Set<Call>;
}

class HandleBackend implements Backend {
  constructor(
    protected readonly opener: Opener,
    private readonly handle: Handle,
  ) {}

  get integers(): Integers {
    return this.opener.connection.integers;
  }

  async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    return parse((await this.run(method, args, context)).result, this.integers);
  }

  async open<Facts>(method: string, args: Arguments, context: Context = {}): Promise<Opened<Facts>> {
    const { handle, result } = await this.run(method, args, context);
    return [new HandleBackend(this.opener, handle as Handle), parse(result, this.integers)];
  }

  protected async run(method: string, args: Arguments, context: Context): Promise<Outcome> {
    const { sessions, connection, calls } = this.opener;
    context.signal?.throwIfAborted();
    const [json, scope] = [stringify(args, methodShape(args)), context.scope ?? newScopeNumber()];
    const job = sessions.enter(() => this.handle.start(method, json, scope));
    const call = new Call(sessions, connection, job, context);
    calls.add(call);
    try {
      return await call.outcome;
    } finally {
      calls.delete(call);
    }
  }
}

export class StoreBackend extends HandleBackend {
  #closing: Promise<void> | undefined;

  static async over(connection: Connection, module: WebAssembly.Module): Promise<StoreBackend> {
    return new StoreBackend(new Sessions(await instantiate(module), connection), connection);
  }

  private constructor(sessions: Sessions, connection: Connection) {
    super({ sessions, connection, calls: new Set() }, sessions.storeOver(connection));
  }

  override async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    if (method === "close") {
      this.#closing ??= this.#close();
      return (await this.#closing) as Result;
    }
    const { connection } = this.#requireOpen(context);
    if (method !== "call") return await super.ask(method, args, context);
    const { operation, arguments: given } = args;
    if (typeof operation !== "string") throw invalid("operation must be text");
    if (operation !== "check_lock" || kindOf(given) !== "Object") return await connection.call(operation, given);
    return (await connection.checkLock(given as Arguments, context.signal)) as Result;
  }

  override async open<Facts>(method: string, args: Arguments, context: Context = {}): Promise<Opened<Facts>> {
    const { sessions, connection } = this.#requireOpen(context);
    if (method !== "actingAs") return await super.open(method, args, context);
    return [new StoreBackend(sessions, await connection.actingAs(args.user)), null as Facts];
  }

  #requireOpen({ signal }: Context): Opener {
    signal?.throwIfAborted();
    if (this.#closing || this.opener.connection.isClosed) throw closed();
    return this.opener;
  }

  async #close(): Promise<void> {
    const { calls, connection } = this.opener;
    // A waiter would otherwise keep a closed store open, and might be granted its lock.
    for (const call of calls) call.stop(closed());
    await Promise.allSettled([...calls].map((call) => call.outcome));
    // What this fails to end goes with the opener's sign of life.
    await this.run("close", {}, {}).catch(() => {});
    await connection.close();
  }
}
