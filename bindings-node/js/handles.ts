/** The shared handles, with the methods that read and write Parquet. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Arguments, Backend, Context } from "../../bindings-js/backend.js";
import { askInScope } from "../../bindings-js/callbacks.js";
import { fromWire } from "../../bindings-js/casing.js";
import { invalid } from "../../bindings-js/errors.js";
import type { Commit, CompactionType, Operations, ReplaceArgument } from "../../bindings-js/generated/operations.js";
import { plainCopy } from "../../bindings-js/objects.js";
import {
  type CallOptions,
  checked,
  listed,
  type ProgressOptions,
  type SelectOptions,
} from "../../bindings-js/options.js";
import { Snapshot as SharedSnapshot } from "../../bindings-js/snapshot.js";
import {
  type AsOf,
  type Maintenance,
  type CreateTableOptions as SharedCreateTableOptions,
  Store as SharedStore,
} from "../../bindings-js/store.js";
import { Table as SharedTable } from "../../bindings-js/table.js";
import { Transaction as SharedTransaction } from "../../bindings-js/transaction.js";
import type { Integer, Mapping } from "../../bindings-js/values.js";
import { type ArrowSchema, chunksOf, type Data, ipcOf, isArrowSchema } from "./data.js";
import { filterJson } from "./given.js";
import { Native } from "./native.js";
import type { Row } from "./rows.js";
import { Scan, type ScanOptions } from "./scan.js";

export interface CreateTableOptions extends Omit<SharedCreateTableOptions, "schema"> {
  /** An Arrow schema, or names and type names as in `{ id: "int64" }`. With none, the first write sets it. */
  schema?: SharedCreateTableOptions["schema"] | ArrowSchema;
}

export interface AppendOptions extends CallOptions {
  /** Adds the data's unknown columns to the table, where otherwise they are refused. */
  addColumns?: boolean;
}

export interface OverwriteOptions extends AppendOptions {
  /** A partitioned table must say which: a selection, `"dynamic"` for those in the data, or `"all"`. */
  partitions?: ReplaceArgument;
}

export interface CompactOptions extends SelectOptions, ProgressOptions {}

export interface UpsertOptions extends CallOptions {
  /** The key columns. */
  on: string | readonly string[];
}

/** For each column a value as in a row, or a list of values, all of which must match. `null` matches NULL. */
export type Where = Mapping<unknown>;

/** What `backup` copied. */
export interface Backup {
  /** The last commit that it holds. */
  commitNumber: Integer;
  files: Integer;
  bytes: Integer;
}

/** What `claim` took over. */
export interface Claim {
  /** The tables that could only be read before. */
  tables: string[];
  /** The directories in their locations that this store has no record of. It never reads or deletes them. */
  left: string[];
}

/** What `analyze` read. */
export interface Analysis {
  partitions: Integer;
  files: Integer;
  rows: Integer;
}

/** A `file:` URL as its path; anything else as it is. */
export function pathOf(target: string | URL): string {
  try {
    return target instanceof URL ? (target.protocol === "file:" ? fileURLToPath(target) : target.href) : target;
  } catch (cause) {
    throw invalid((cause as Error).message);
  }
}

function writing(data: Data, { signal, on, ...args }: OverwriteOptions & Partial<UpsertOptions>): [Arguments, Context] {
  return [
    { ...args, on: listed(on), isStream: !Array.isArray(data) },
    { signal, data: chunksOf(data, { omitsUndefined: on !== undefined }) },
  ];
}

export class Snapshot extends SharedSnapshot {
  /** The table's rows. They can be read for as long as the snapshot is open. */
  scan<R = Row>(table: string, options?: ScanOptions): Scan<R> {
    return new Scan(async (context) => ({ snapshot: this.backend, context: this.within(context) }), table, options);
  }
}

export class Transaction extends SharedTransaction {
  /** The table's rows, with this transaction's own. */
  scan<R = Row>(table: string, options?: ScanOptions): Scan<R> {
    return new Scan(async (context) => ({ snapshot: this.backend, context: this.within(context) }), table, options);
  }

  /** Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and anything else is refused. */
  async append(table: string, data: Data, options?: AppendOptions): Promise<void> {
    const [args, context] = writing(data, checked(options, "addColumns"));
    await this.write("append", { table, ...args }, context);
  }

  /** Replaces rows with those of `data`. */
  async overwrite(table: string, data: Data, options?: OverwriteOptions): Promise<void> {
    const [args, context] = writing(data, checked(options, "partitions", "addColumns"));
    await this.write("overwrite", { table, ...args }, context);
  }

  /** Removes the rows that match. Only the files that hold one are written again. */
  async delete(table: string, where: Where, options?: CallOptions): Promise<void> {
    await this.write("delete", { table, where: filterJson(where) }, checked(options));
  }

  /**
   * Adds rows, and removes those, in any partition, with the same key. Data that repeats a key is refused,
   * as is a row that would erase a value by leaving it out.
   */
  async upsert(table: string, data: Data, options: UpsertOptions): Promise<void> {
    const [args, context] = writing(data, checked(options, "on"));
    await this.write("upsert", { table, ...args }, context);
  }
}

export class Table extends SharedTable {
  readonly #store: Backend;

  /** @internal */
  constructor(backend: Backend, name: string, ops: Operations, store: Backend) {
    super(backend, name, ops);
    this.#store = store;
  }

  /** Adds rows, as a transaction's `append` does, and commits. Appends never conflict over rows. */
  async append(data: Data, options?: AppendOptions): Promise<Commit> {
    return await this.#commit("append", ...writing(data, checked(options, "addColumns")));
  }

  /** Replaces rows, as a transaction's `overwrite` does, and commits. */
  async overwrite(data: Data, options?: OverwriteOptions): Promise<Commit> {
    return await this.#commit("overwrite", ...writing(data, checked(options, "partitions", "addColumns")));
  }

  /** Removes rows, as a transaction's `delete` does, and commits. `rows` counts those removed. */
  async delete(where: Where, options?: CallOptions): Promise<Commit> {
    return await this.#commit("delete", { where: filterJson(where) }, checked(options));
  }

  /** Replaces and adds rows by key, as a transaction's `upsert` does, and commits. */
  async upsert(data: Data, options: UpsertOptions): Promise<Commit> {
    return await this.#commit("upsert", ...writing(data, checked(options, "on")));
  }

  /** Brings back the rows that it had, and the statistics committed with them, in a new commit that can be undone too. */
  async restore(asOf: AsOf, options?: CallOptions): Promise<Commit> {
    return await this.#commit("restore", { asOf }, checked(options));
  }

  /** Its rows. Each reading has a snapshot of its own, taken as it starts. */
  scan<R = Row>(options?: ScanOptions): Scan<R> {
    const source = async (context: Context) => {
      const [snapshot] = await this.#store.open("read", { tables: [this.name] }, context);
      return { snapshot, context, done: () => snapshot.ask<void>("close") };
    };
    return new Scan(source, this.name, options);
  }

  /** Merges small files now, blocking no reader and no writer. `"minor"` leaves a partition's base as it is. */
  async compact(type: CompactionType = "major", options?: CompactOptions): Promise<Maintenance> {
    const { partitions, ...context } = checked(options, "partitions", "progress");
    return fromWire(await this.backend.ask("compact", { type, partitions }, context));
  }

  /** Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody. */
  async analyze(options?: CompactOptions): Promise<Analysis> {
    const { partitions, ...context } = checked(options, "partitions", "progress");
    return fromWire(await this.backend.ask("analyze", { partitions }, context));
  }

  async #commit(method: string, args: Arguments, context: Context): Promise<Commit> {
    return fromWire(await askInScope(this.backend, method, args, context));
  }
}

export class Store extends SharedStore<Table, Snapshot, Transaction> {
  readonly #backend: Backend;
  readonly #isLocal: boolean;

  /** @internal */
  constructor(store: Backend, isLocal = true) {
    super(store, {
      store: (backend) => new Store(backend, isLocal),
      table: (backend, name, ops) => new Table(backend, name, ops, store),
      snapshot: (backend, context) => new Snapshot(backend, context),
      transaction: (backend, context) => new Transaction(backend, context),
    });
    this.#backend = store;
    this.#isLocal = isLocal;
  }

  /** Copies the store, while it is in use, into a new or empty directory, which then opens as a store. */
  async backup(path: string | URL, options?: ProgressOptions): Promise<Backup> {
    return fromWire(await this.#backend.ask("backup", { path: pathOf(path) }, checked(options, "progress")));
  }

  /**
   * Takes over the locations that this store can only read. Their former owner can then only read them.
   * That is needed after a move that cannot be told from a copy, and after older records were put back.
   */
  async claim(): Promise<Claim> {
    return await this.#backend.ask("claim", {});
  }

  /** Makes a table named `[catalog.]database.table`. A relative `location` starts at the working directory, unless it is a server's. */
  override async createTable(name: string, options?: CreateTableOptions): Promise<Table> {
    const { schema, location } = options ?? {};
    const changes: SharedCreateTableOptions = {};
    if (isArrowSchema(schema)) {
      const pairs = await new Native("auto").ask<[string, string][]>("schemaOf", { ipc: await ipcOf(schema) });
      changes.schema = new Map(pairs);
    }
    const isPath = typeof location === "string" && location !== "" && !location.includes("://");
    if (isPath && this.#isLocal) changes.location = resolve(location);
    const given = Object.keys(changes).length > 0 ? { ...plainCopy(options ?? {}, "options"), ...changes } : options;
    return await super.createTable(name, given as SharedCreateTableOptions);
  }
}
