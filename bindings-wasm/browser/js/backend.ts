/** The backend of the shared handles. The page's own instance has the sessions, and runners make the data calls. */

import type { Arguments, Backend, Context, Opened } from "../../../bindings-js/backend.js";
import { methodShape } from "../../../bindings-js/casing.js";
import { closed, hasKind, invalid } from "../../../bindings-js/errors.js";
import { dataCalls } from "../../../bindings-js/generated/data_calls.js";
import { limitListsWith, parse, stringify } from "../../../bindings-js/json.js";
import { kindOf } from "../../../bindings-js/objects.js";
import { newScopeNumber } from "../../../bindings-js/scopes.js";
import type { Integers } from "../../../bindings-js/values.js";
import { Call, type Opener, Sessions, whileOpen } from "./call.js";
import type { Connection } from "./connection.js";
import { instantiate } from "./engine.js";
import { exportArchive } from "./export.js";
import type { Handle } from "./glue.js";
import { maintainUntil } from "./maintenance.js";
import { keepingRunning } from "./node.js";
import { WAIT_FOR_COMMIT } from "./protocol.js";
import { DataCall } from "./rows/data_call.js";
import type { Target } from "./rows/protocol.js";
import { ReaderBackend } from "./rows/reader.js";

/** The data calls that the first module can answer, so that a page need not load the second for them. */
const OF_THE_SESSIONS = ["aggregate", "files", "partitions", "validWriteIds", "writeDir", "addFiles"];
const FOR_RUNNERS = Object.values(dataCalls)
  .flatMap((calls) => Object.keys(calls))
  .filter((method) => !OF_THE_SESSIONS.includes(method))
  .concat("schemaOf");

class HandleBackend implements Backend {
  /** Whether it is a transaction that has asked for a lock, or may have. */
  #mayHoldLocks = false;

  constructor(
    protected readonly opener: Opener,
    private readonly handle: Handle,
    private readonly on: Target,
  ) {}

  get integers(): Integers {
    return this.opener.connection.integers;
  }

  async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    // A lock's `check` is not the store's.
    const isDataCall = FOR_RUNNERS.includes(method) && !(method === "check" && this.on === "session");
    // Only the second module can read a filter.
    if (isDataCall || args.where !== undefined) return await this.askRunner(method, args, context);
    if (method === "commit" || method === "finish") return await this.#commit(method, context);
    try {
      return parse((await this.run(method, args, context)).result, this.integers);
    } catch (error) {
      if (!(args.fallback && hasKind(error, "stats_unavailable"))) throw error;
      return await this.askRunner(method, args, context);
    }
  }

  async #commit<Result>(method: "commit" | "finish", context: Context): Promise<Result> {
    const outcome = parse<Result | "putOff">((await this.run(method, {}, context)).result, this.integers);
    if (outcome !== "putOff") return outcome;
    try {
      return await this.askRunner("commitWithKeys", {}, context);
    } catch (error) {
      if (method === "finish") await this.run("close", {}, {}).catch(() => {});
      throw error;
    }
  }

  async open<Facts>(method: string, args: Arguments, context: Context = {}): Promise<Opened<Facts>> {
    if (FOR_RUNNERS.includes(method)) {
      const reading = this.#startDataCall(method, args, context, true);
      const forms = (await reading.output(context.signal)) as string;
      return [new ReaderBackend(reading, this.integers), parse(forms, this.integers)];
    }
    const { handle, result } = await this.run(method, args, context);
    const facts = parse<Facts>(result, this.integers);
    // Only a table has a name.
    const on = typeof facts === "string" ? { table: facts } : "session";
    const opened = new HandleBackend(this.opener, handle as Handle, on);
    opened.#mayHoldLocks = args.lock != null;
    return [opened, facts];
  }

  protected async askRunner<Result>(method: string, args: Arguments, context: Context): Promise<Result> {
    return parse((await this.#startDataCall(method, args, context).output(context.signal)) as string, this.integers);
  }

  protected async run(method: string, args: Arguments, context: Context): ReturnType<Call["result"]> {
    const { sessions, calls } = this.opener;
    context.signal?.throwIfAborted();
    this.#mayHoldLocks ||= method === "writeDir";
    const [json, scope] = [stringify(args, methodShape(args)), context.scope ?? newScopeNumber()];
    const job = sessions.enter(() => this.handle.start(method, json, scope));
    const call = new Call(this.opener, job, { signal: context.signal });
    calls.add(call);
    return await call.result().finally(() => calls.delete(call));
  }

  #startDataCall(method: string, given: Arguments, context: Context, isReading = false): DataCall {
    context.signal?.throwIfAborted();
    const { on, handle } = this;
    const [args, session] = [stringify(given, methodShape(given)), on === "session" ? handle : undefined];
    const table = typeof on === "object" ? on.table : given.table;
    const line = isReading || this.#mayHoldLocks ? undefined : String(table ?? "");
    this.#mayHoldLocks ||= on === "session" && !isReading;
    return new DataCall(this.opener, { on, session, method, args, line }, context);
  }
}

export class StoreBackend extends HandleBackend {
  #closing: Promise<void> | undefined;

  static async over(connection: Connection, module: WebAssembly.Module): Promise<StoreBackend> {
    const glue = await instantiate(module);
    limitListsWith(glue.refusalOfList);
    return new StoreBackend(new Sessions(glue, connection), connection);
  }

  private constructor(sessions: Sessions, connection: Connection) {
    const inspect = async (method: string, args: string) => {
      return (await new DataCall(opener, { on: "directory", method, args }, {}).output(undefined)) as string;
    };
    const opener: Opener = { sessions, connection, store: sessions.storeOver(connection), calls: new Set(), inspect };
    super(opener, opener.store, "store");
  }

  override async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    if (method === "close") {
      this.#closing ??= this.#close();
      return (await this.#closing) as Result;
    }
    const { connection } = this.#requireOpen(context);
    if (method === "exportArchive") return (await exportArchive(this, this.opener, context)) as Result;
    if (method !== "call") return await super.ask(method, args, context);
    const { operation, arguments: given } = args;
    if (typeof operation !== "string") throw invalid("operation must be text");
    if (kindOf(given) === "Object" && operation === "check_lock") {
      return (await connection.checkLock(given as Arguments, context.signal)) as Result;
    }
    if (kindOf(given) === "Object" && operation === WAIT_FOR_COMMIT) {
      const wait = (stopped: AbortSignal) => connection.waitForCommit(given as Arguments, stopped);
      return (await keepingRunning(whileOpen(this.opener, context.signal, wait))) as Result;
    }
    return await connection.call(operation, given);
  }

  /** For as long as it is open. */
  startMaintaining(): void {
    void whileOpen(this.opener, undefined, (stopped) => maintainUntil(stopped, this, this.opener.connection));
  }

  override async open<Facts>(method: string, args: Arguments, context: Context = {}): Promise<Opened<Facts>> {
    const { sessions, connection } = this.#requireOpen(context);
    if (method === "actingAs") return [new StoreBackend(sessions, await connection.actingAs(args.user)), null as Facts];
    if (!(args.createTable as Arguments | undefined)?.adopt) return await super.open(method, args, context);
    return await super.open("table", { name: await this.askRunner(method, args, context) });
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
    await Promise.all([...calls].map((call) => call.ended));
    // What this fails to end goes with the opener's sign of life.
    await this.run("close", {}, {}).catch(() => {});
    await connection.close();
  }
}
