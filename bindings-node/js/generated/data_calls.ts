// Generated from the table of data calls by `make generate`. Do not edit.

import type { Maintenance } from "../../../bindings-js/generated/data_calls.js";
import type { Commit, CompactionType, ReplaceArgument } from "../../../bindings-js/generated/operations.js";
import type { DataCalls } from "../../../bindings-js/handle_methods.js";
import type { CallOptions, ProgressOptions, SelectOptions } from "../../../bindings-js/options.js";
import type { AsOf } from "../../../bindings-js/store.js";
import type { Integer } from "../../../bindings-js/values.js";
import * as by from "../conversions.js";
import type { Data, Where } from "../data.js";
import type { Row } from "../rows.js";
import type { Scan } from "../scan.js";

/** What `analyze` read. */
export interface Analysis {
  partitions: Integer;
  files: Integer;
  rows: Integer;
}

/** What `claim` took over. */
export interface Claim {
  /** The tables that could only be read before. */
  tables: string[];
  /** The directories in their locations that this store has no record of. It never reads or deletes them. */
  left: string[];
}

/** What `backup` copied. */
export interface Backup {
  /** The last commit that it holds. */
  commitNumber: Integer;
  files: Integer;
  bytes: Integer;
}

export interface AppendOptions extends CallOptions {
  /** Adds the data's unknown columns to the table, where otherwise they are refused. */
  addColumns?: boolean;
}

export interface OverwriteOptions extends AppendOptions {
  /** A partitioned table must say which: a selection, `"dynamic"` for those in the data, or `"all"`. */
  partitions?: ReplaceArgument;
}

export interface UpsertOptions extends CallOptions {
  /** The key columns. */
  on: string | readonly string[];
}

export interface ScanOptions extends SelectOptions {
  /** These columns, in this order; by default all. */
  columns?: readonly string[];
}

export interface CompactOptions extends SelectOptions, ProgressOptions {
}

declare module "../handles.js" {
  interface Store {
    /** Takes over the locations that this store can only read. Their former owner can then only read them. That is needed after a move that cannot be told from a copy, and after older records were put back. */
    claim(): Promise<Claim>;
    /** Copies the store, while it is in use, into a new or empty directory, which then opens as a store. */
    backup(path: string | URL, options?: ProgressOptions): Promise<Backup>;
  }
}

declare module "../handles.js" {
  interface Table {
    /** Adds rows, as a transaction's `append` does, and commits. Appends never conflict over rows. */
    append(data: Data, options?: AppendOptions): Promise<Commit>;
    /** Replaces rows, as a transaction's `overwrite` does, and commits. */
    overwrite(data: Data, options?: OverwriteOptions): Promise<Commit>;
    /** Removes rows, as a transaction's `delete` does, and commits. `rows` counts those removed. */
    delete(where: Where, options?: CallOptions): Promise<Commit>;
    /** Replaces and adds rows by key, as a transaction's `upsert` does, and commits. */
    upsert(data: Data, options: UpsertOptions): Promise<Commit>;
    /** Brings back the rows that it had, and the statistics committed with them, in a new commit that can be undone too. */
    restore(asOf: AsOf, options?: CallOptions): Promise<Commit>;
    /** Its rows. Each reading has a snapshot of its own, taken as it starts. */
    scan<R = Row>(options?: ScanOptions): Scan<R>;
    /** Merges small files now, blocking no reader and no writer. `"minor"` leaves a partition's base as it is. */
    compact(type?: CompactionType, options?: CompactOptions): Promise<Maintenance>;
    /** Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody. */
    analyze(options?: CompactOptions): Promise<Analysis>;
  }
}

declare module "../handles.js" {
  interface Snapshot {
    /** The table's rows. They can be read for as long as the snapshot is open. */
    scan<R = Row>(table: string, options?: ScanOptions): Scan<R>;
  }
}

declare module "../handles.js" {
  interface Transaction {
    /** The table's rows, with this transaction's own. */
    scan<R = Row>(table: string, options?: ScanOptions): Scan<R>;
    /** Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and anything else is refused. */
    append(table: string, data: Data, options?: AppendOptions): Promise<void>;
    /** Replaces rows with those of `data`. */
    overwrite(table: string, data: Data, options?: OverwriteOptions): Promise<void>;
    /** Removes the rows that match. Only the files that hold one are written again. */
    delete(table: string, where: Where, options?: CallOptions): Promise<void>;
    /** Adds rows, and removes those, in any partition, with the same key. Data that repeats a key is refused, as is a row that would erase a value by leaving it out. */
    upsert(table: string, data: Data, options: UpsertOptions): Promise<void>;
  }
}

/** @internal */
export const nodeDataCalls = {
  Store: {
    claim: { send: by.asking({"tables":0,"left":0}), positional: { } },
    backup: { send: by.asking({"commit_number":0,"files":0,"bytes":0}), positional: { path: by.path, }, named: { progress: by.progress, } },
  },
  Table: {
    append: { send: by.committing, positional: { data: by.rows, }, named: { addColumns: by.plain, } },
    overwrite: { send: by.committing, positional: { data: by.rows, }, named: { partitions: by.plain, addColumns: by.plain, } },
    delete: { send: by.committing, positional: { where: by.filter, }, named: { } },
    upsert: { send: by.committing, positional: { data: by.keyedRows, }, named: { on: by.names, } },
    restore: { send: by.committing, positional: { asOf: by.plain, }, named: { } },
    scan: { send: by.scanning, positional: { }, named: { columns: by.names, partitions: by.plain, } },
    compact: { send: by.asking({"timed_out":0,"compactions":0,"files_compacted":0,"files_written":0,"files_deleted":0,"bytes_deleted":0,"failures":0}), positional: { type: by.plain, }, named: { partitions: by.plain, progress: by.progress, } },
    analyze: { send: by.asking({"partitions":0,"files":0,"rows":0}), positional: { }, named: { partitions: by.plain, progress: by.progress, } },
  },
  Snapshot: {
    scan: { send: by.scanning, positional: { table: by.plain, }, named: { columns: by.names, partitions: by.plain, } },
  },
  Transaction: {
    scan: { send: by.scanning, positional: { table: by.plain, }, named: { columns: by.names, partitions: by.plain, } },
    append: { send: by.writing(0), positional: { table: by.plain, data: by.rows, }, named: { addColumns: by.plain, } },
    overwrite: { send: by.writing(0), positional: { table: by.plain, data: by.rows, }, named: { partitions: by.plain, addColumns: by.plain, } },
    delete: { send: by.writing(0), positional: { table: by.plain, where: by.filter, }, named: { } },
    upsert: { send: by.writing(0), positional: { table: by.plain, data: by.keyedRows, }, named: { on: by.names, } },
  },
} satisfies Record<string, DataCalls>;
