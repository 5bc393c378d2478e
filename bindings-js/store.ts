import type { Arguments, Backend, Opened } from "./backend.js";
import { askInScope, type Callback, holding, parted } from "./callbacks.js";
import { toWire } from "./casing.js";
import { Closing } from "./closing.js";
import { type ArrowSchema, ipcOf, isArrowSchema } from "./data.js";
import { dataCalls } from "./generated/data_calls.js";
import type {
  CreateTagArguments,
  LockType,
  Operations,
  PartitionArgument,
  PartitionsArgument,
} from "./generated/operations.js";
import { operations } from "./generated/shapes.js";
import { addDataCalls } from "./handle_methods.js";
import { Lock } from "./lock.js";
import { call, operationsOf } from "./ops.js";
import { type CallOptions, checked, listed, type WaitOptions, wholeMilliseconds } from "./options.js";
import type { Row } from "./rows.js";
import { asyncDispose } from "./scopes.js";
import { Snapshot } from "./snapshot.js";
import { Table } from "./table.js";
import { Transaction } from "./transaction.js";
import type { Integer, Mapping } from "./values.js";

export interface CreateTableOptions extends CallOptions {
  /** An Arrow schema, or names and type names as in `{ id: "int64" }`. With none, the first write sets it. */
  schema?: Mapping<string> | ArrowSchema;
  partitionKeys?: readonly string[];
  /** The columns whose values no two rows may share. They hold no NULL. */
  primaryKey?: Names;
  /** The columns that may hold no NULL. */
  notNull?: Names;
  /** The columns that the rows of each file are sorted by. */
  sortBy?: Names;
  /** Whether an edit marks rows as deleted, and rewrites no file. By default, if it has a primary key. */
  mergeOnRead?: boolean;
  /** An empty directory; by default `<database>.db/<table>` in the store. */
  location?: string;
  properties?: Mapping<string>;
  /** If false, the caller keeps the files and drives Hive's operations itself. */
  managed?: boolean;
  /** Gives the table if it exists and agrees with the other options. */
  existOk?: boolean;
  /** Takes over the Parquet files at `location`, in place. */
  adopt?: boolean;
}

/** A point within the retention: a commit number or a time. */
export type AsOf = Integer | Date;

export interface ReadOptions extends CallOptions {
  /** In place of the present. Names, schemas and statistics are those of that moment. */
  asOf?: AsOf;
  /** In place of `asOf`. */
  tag?: string;
  /** Limits it to these, so that it holds back the cleaning of no others. */
  tables?: Names;
}

export interface TagOptions extends CallOptions {
  /** By default the latest commit. */
  asOf?: AsOf;
  /** By default all. */
  tables?: Names;
  /** Also keeps all that comes after it, as a consumer of the change feed needs. */
  holdHistory?: boolean;
  /** Moves a tag that has this name already. */
  replace?: boolean;
}

export interface WaitForCommitOptions extends CallOptions {
  /** Counts only the commits that change one of these. */
  tables?: Names;
  /** After which it gives `null`. By default it waits for ever. */
  timeoutMs?: number;
}

export interface TransactionOptions extends WaitOptions {
  /** Limits it to these, so that it holds back the cleaning of no others. */
  tables?: Names;
  /** Taken on those tables before the snapshot, so that reading and then overwriting cannot conflict. */
  lock?: LockType;
  /** Narrows that lock. */
  partitions?: PartitionsArgument;
  /** Shown with its locks and kept with its commit. */
  label?: string;
}

export interface MutexOptions extends WaitOptions {
  /** Shown with it, and to those who wait for it. */
  label?: string;
}

export interface LockOptions extends MutexOptions {
  /** By default `"exclusive"`. */
  type?: LockType;
  partition?: PartitionArgument;
}

type Names = string | readonly string[];
/** The options, of which the main one may also stand before the rest. */
type Given<Main, Options> = [] | [Main | Options | undefined] | [Main | undefined, Options | undefined];

/** An open store. Without a callback, `transaction`, `read`, `locked` and `mutex` give a handle to end oneself. */
export class Store {
  /** Every operation, as a typed method. */
  readonly ops: Operations;
  readonly #backend: Backend;
  readonly #closing: Closing;

  /** @internal */
  constructor(backend: Backend, parent?: Closing) {
    this.#backend = backend;
    this.#closing = new Closing(parent);
    this.ops = operationsOf(backend);
    // So that printing a store does not list every operation.
    Object.defineProperty(this, "ops", { enumerable: false });
  }

  /** Makes a table named `[catalog.]database.table`. In Node a relative `location` starts at the working directory, unless it is a server's. */
  async createTable<T = Row>(name: string, options?: CreateTableOptions): Promise<Table<T>> {
    const known = ["schema", "location", "properties", "managed", "existOk", "adopt", "mergeOnRead"] as const;
    const lists = ["partitionKeys", "primaryKey", "notNull", "sortBy"] as const;
    const { signal, ...rest } = checked(options, ...known, ...lists);
    if (isArrowSchema(rest.schema)) {
      rest.schema = new Map(await this.#backend.ask<[string, string][]>("schemaOf", { ipc: await ipcOf(rest.schema) }));
    }
    const definition = {
      table: name,
      ...rest,
      ...Object.fromEntries(lists.map((list) => [list, listed(rest[list] ?? [])])),
    };
    const createTable = toWire(definition, operations.create_table[0], "createTable");
    return this.#table(await this.#backend.open("createTable", { createTable }, { signal }));
  }

  /** The table of this name. `T` is your word for its rows, which only the compiler checks. */
  async table<T = Row>(name: string): Promise<Table<T>> {
    return this.#table(await this.#backend.open("table", { name }));
  }

  /** The names of the tables, in one database or in all. */
  async tables(database?: string): Promise<string[]> {
    return await this.ops.tables({ database });
  }

  /** Renames a table once those who hold locks on it are done. It keeps its location. */
  async renameTable(name: string, newName: string, options?: CallOptions): Promise<void> {
    await askInScope(this.#backend, "renameTable", { name, newName }, checked(options));
  }

  /** Drops a table once those who hold locks on it are done. `maintain` deletes its files later. */
  async dropTable(name: string, options?: CallOptions): Promise<void> {
    await askInScope(this.#backend, "dropTable", { name }, checked(options));
  }

  /** A transaction over any number of tables. It opens at its first use, or at once with `lock`. */
  transaction<R>(callback: Callback<Transaction, R>): Promise<R>;
  transaction<R>(options: TransactionOptions | Names | undefined, callback: Callback<Transaction, R>): Promise<R>;
  transaction<R>(
    tables: Names | undefined,
    options: TransactionOptions,
    callback: Callback<Transaction, R>,
  ): Promise<R>;
  transaction(...options: Given<Names, TransactionOptions>): Promise<Transaction>;
  async transaction(...given: unknown[]): Promise<unknown> {
    const [options, callback] = parted<TransactionOptions>(given, "tables");
    const { signal, tables, timeoutMs, ...rest } = checked(
      options,
      "tables",
      "lock",
      "partitions",
      "timeoutMs",
      "label",
    );
    const args = { ...rest, tables: listed(tables), timeoutMs: wholeMilliseconds(timeoutMs) };
    const open = async (scope: number) => {
      const [backend] = await this.#backend.open("transaction", args, { signal, scope });
      return new Transaction(backend, { signal, scope });
    };
    return await holding(open, callback, (txn) => txn.finish());
  }

  /** A snapshot of the present, or of the past. It takes no lock and waits for no transaction. */
  read<R>(callback: Callback<Snapshot, R>): Promise<R>;
  read<R>(options: ReadOptions | Names | undefined, callback: Callback<Snapshot, R>): Promise<R>;
  read<R>(tables: Names | undefined, options: ReadOptions, callback: Callback<Snapshot, R>): Promise<R>;
  read(...options: Given<Names, ReadOptions>): Promise<Snapshot>;
  async read(...given: unknown[]): Promise<unknown> {
    const [options, callback] = parted<ReadOptions>(given, "tables");
    const { signal, tables, asOf, tag } = checked(options, "tables", "asOf", "tag");
    const open = async (scope: number) => {
      const [backend] = await this.#backend.open("read", { tables: listed(tables), asOf, tag }, { signal, scope });
      return new Snapshot(backend, { signal, scope });
    };
    return await holding(open, callback);
  }

  /** Keeps a commit under a name, whatever the retention, and gives its number. */
  async tag(name: string, options?: TagOptions): Promise<Integer> {
    const { signal, tables, ...rest } = checked(options, "asOf", "tables", "holdHistory", "replace");
    // A `Date` is sent as the tagged time that the operation's type asks for.
    return await this.ops.createTag({ ...rest, name, tables: listed(tables) } as CreateTagArguments, { signal });
  }

  /** The commit number of each tag, by its name. */
  async tags(): Promise<Record<string, Integer>> {
    return Object.fromEntries((await this.ops.listTags()).map((tag) => [tag.name, tag.commitNumber]));
  }

  /** Removes a tag. `maintain` then deletes what only it needed. */
  async dropTag(name: string): Promise<void> {
    await this.ops.dropTag({ name });
  }

  /** Waits for a commit later than `after`, and gives the latest. Compactions do not count. */
  async waitForCommit(after: Integer, options?: WaitForCommitOptions): Promise<Integer | null> {
    const { signal, tables, timeoutMs } = checked(options, "tables", "timeoutMs");
    const waitMs = wholeMilliseconds(timeoutMs ?? Infinity);
    return await this.ops.waitForCommit({ after, tables: listed(tables), waitMs }, { signal });
  }

  /** Holds a lock on a table or one partition. The table need not exist. It is not re-entrant. */
  locked<R>(table: string, callback: Callback<Lock, R>): Promise<R>;
  locked<R>(table: string, options: LockOptions | LockType | undefined, callback: Callback<Lock, R>): Promise<R>;
  locked<R>(table: string, type: LockType | undefined, options: LockOptions, callback: Callback<Lock, R>): Promise<R>;
  locked(table: string, ...options: Given<LockType, LockOptions>): Promise<Lock>;
  async locked(table: string, ...given: unknown[]): Promise<unknown> {
    const [options, callback] = parted<LockOptions>(given, "type");
    const { type = "exclusive", partition, ...waiting } = checked(options, "type", "partition", "timeoutMs", "label");
    return await holding(this.#locking("locked", { table, type, partition }, waiting), callback);
  }

  /** Holds a mutex that all the store's openers share. It is not re-entrant. */
  mutex<R>(key: string, callback: Callback<Lock, R>): Promise<R>;
  mutex<R>(key: string, options: MutexOptions | undefined, callback: Callback<Lock, R>): Promise<R>;
  mutex(key: string, options?: MutexOptions): Promise<Lock>;
  async mutex(key: string, ...given: unknown[]): Promise<unknown> {
    const [options, callback] = parted<MutexOptions>(given);
    return await holding(this.#locking("mutex", { key }, checked(options, "timeoutMs", "label")), callback);
  }

  /** The same store, with only this user's rights. Closing it leaves this one open. */
  async actingAs(user: string): Promise<this> {
    const [backend] = await this.#backend.open("actingAs", { user });
    return new (this.constructor as typeof Store)(backend, this.#closing) as this;
  }

  /** An operation by name, in the snake_case of the wire. */
  async call<Result = unknown>(operation: string, args?: Arguments | null, options?: CallOptions): Promise<Result> {
    return await call(this.#backend, operation, args, options);
  }

  /** Aborts its open transactions, releases its locks, and lets go of the store. */
  async close(): Promise<void> {
    await this.#backend.ask("close").finally(() => this.#closing.announce());
  }

  async [asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal */
  protected get backend(): Backend {
    return this.#backend;
  }

  #table<T>([backend, name]: Opened<string>): Table<T> {
    return new Table(backend, name, this.ops, this.#closing);
  }

  #locking(
    method: string,
    args: Arguments,
    { timeoutMs, signal, label }: MutexOptions,
  ): (scope: number) => Promise<Lock> {
    const all = { ...args, label, timeoutMs: wholeMilliseconds(timeoutMs) };
    return async (scope) => new Lock(...(await this.#backend.open<Integer>(method, all, { signal, scope })));
  }
}

addDataCalls(Store, dataCalls.Store);
