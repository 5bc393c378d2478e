/** The backend of the shared handles, made of operations alone, so that any tab can be the owner. */

import type { Arguments, Context, Opened } from "../../../bindings-js/backend.js";
import { hasKind, invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { kindOf } from "../../../bindings-js/objects.js";
import { newScopeNumber } from "../../../bindings-js/scopes.js";
import type { Integer } from "../../../bindings-js/values.js";
import type { Connection, LockStatus, Wait } from "./connection.js";
import { Keeper, type Kept } from "./keeper.js";
import { Methods } from "./methods.js";
import type { TableInfo } from "./records.js";
import { Session } from "./session.js";
import { checkFiles, maintain } from "./upkeep.js";

export class StoreBackend extends Methods {
  readonly #keeper = new Keeper(this.connection);

  call({ operation, arguments: args }: Arguments, { signal }: Context): Promise<unknown> {
    if (typeof operation !== "string") throw invalid("operation must be text");
    if (operation !== "check_lock" || kindOf(args) !== "Object") return this.connection.call(operation, args);
    return this.connection.checkLock(args as Arguments, signal);
  }

  async createTable({ createTable }: Arguments): Promise<Opened<string>> {
    if ((createTable as Arguments).adopt) throw invalid("adopt reads Parquet files, which txnstore-wasm cannot");
    return this.#table(await this.connection.call("create_table", createTable));
  }

  async table({ name }: Arguments): Promise<Opened<string>> {
    return this.#table(await this.connection.call("table", { table: name }));
  }

  renameTable({ name, newName }: Arguments, context: Context): Promise<void> {
    return this.#aloneWith("rename_table", { table: name, new_name: newName }, context);
  }

  dropTable({ name }: Arguments, context: Context): Promise<void> {
    return this.#aloneWith("drop_table", { table: name }, context);
  }

  async transaction(args: Arguments, { scope, signal }: Context): Promise<Opened<null>> {
    const session = new Session(this.connection, this.#keeper, args, scope);
    if (args.lock != null || args.partitions != null) await session.start(signal);
    return [session, null];
  }

  async read(args: Arguments, { scope, signal }: Context): Promise<[Session, null]> {
    const session = new Session(this.connection, this.#keeper, args, scope);
    await session.start(signal);
    return [session, null];
  }

  async locked({ timeoutMs, ...component }: Arguments, { scope, signal }: Context): Promise<[Held, Integer]> {
    await this.#keeper.endAbandoned();
    const status = await this.connection.call<LockStatus>("lock", { components: [component], scope });
    return await this.#hold(status, { what: String(component.table), timeoutMs: timeoutMs as number, signal });
  }

  async mutex({ key, timeoutMs }: Arguments, { scope, signal }: Context): Promise<[Held, Integer]> {
    await this.#keeper.endAbandoned();
    const status = await this.connection.call<LockStatus>("acquire_mutex", { key, scope });
    return await this.#hold(status, {
      what: `the mutex ${JSON.stringify(key)}`,
      timeoutMs: timeoutMs as number,
      signal,
    });
  }

  maintain({ retentionMs }: Arguments, context: Context): Promise<unknown> {
    return maintain(this.connection, retentionMs, context);
  }

  async check(_: Arguments, { signal }: Context): Promise<string[]> {
    const problems = await this.connection.call<string[]>("check_records");
    if (this.connection.transport.root === undefined) return problems;
    const [snapshot] = await this.read({}, { scope: newScopeNumber() });
    try {
      return [...problems, ...(await checkFiles(this.connection, await snapshot.txnId(), signal))];
    } finally {
      await snapshot.close();
    }
  }

  async actingAs({ user }: Arguments): Promise<Opened<null>> {
    return [new StoreBackend(await this.connection.actingAs(user)), null];
  }

  async close(): Promise<void> {
    // What this fails to end goes with the opener's sign of life.
    await Promise.all([this.#keeper.endAll(), this.connection.close()]);
  }

  #table({ name }: TableInfo): Opened<string> {
    return [new TableBackend(this.connection, name), name];
  }

  async #hold(status: LockStatus, wait: Wait): Promise<[Held, Integer]> {
    await this.connection.waitFor(status, wait);
    return [new Held(this.connection, this.#keeper, status.lock_id), status.lock_id];
  }

  async #aloneWith(operation: string, args: Arguments, context: Context): Promise<void> {
    await this.connection.call("table", { table: args.table });
    const [held, lock_id] = await this.locked({ table: args.table, type: "exclusive" }, context);
    try {
      await this.connection.call(operation, { ...args, lock_id });
    } finally {
      await held.release().catch(() => {});
    }
  }
}

class TableBackend extends Methods {
  constructor(
    connection: Connection,
    private readonly table: string,
  ) {
    super(connection);
  }

  async location(): Promise<string> {
    return this.connection.resolve((await this.connection.call<TableInfo>("table", { table: this.table })).location);
  }

  aggregate(args: Arguments): Promise<unknown> {
    return this.answers({ ...args, table: this.table });
  }
}

class Held extends Methods {
  readonly #keeper: Keeper;
  #kept: Kept | undefined;

  constructor(connection: Connection, keeper: Keeper, id: Integer) {
    super(connection);
    this.#keeper = keeper;
    this.#kept = keeper.keep(this, "lock", id);
  }

  async release(): Promise<void> {
    const kept = this.#kept;
    this.#kept = undefined;
    if (!kept || this.connection.isClosed) return;
    try {
      // `unlock` passes over a lock that is gone. One that is still there has been held throughout.
      await this.connection.call("peek_lock", { lock_id: kept.id });
      await this.connection.call("unlock", { lock_id: kept.id });
      this.#keeper.forget(kept);
    } catch (error) {
      if (hasKind(error, "no_such_lock")) {
        this.#keeper.forget(kept);
        const message = `the lock was lost, and another may have held it meanwhile: ${error.message}`;
        throw new TxnstoreError({ ...error, message });
      }
      this.#keeper.abandon(kept);
      // Closing the store between the two calls has released it.
      if (!this.connection.isClosed) throw error;
    }
  }
}
