// Generated from the table of data calls by `make generate`. Do not edit.

import type { Answers } from "../aggregate.js";
import * as by from "../conversions.js";
import type { Data, Values, Where } from "../data.js";
import type { DataCalls } from "../handle_methods.js";
import type { CallOptions, CommitOptions, ProgressOptions, SelectOptions } from "../options.js";
import type { Row } from "../rows.js";
import type { Scan } from "../scan.js";
import type { AsOf } from "../store.js";
import type { AnyRow, Changed, DataOf, Filtered, Naming, PartialDataOf, Picked, Picking, Read, ValuesOf, WhereOf } from "../typed.js";
import type { Integer, Mapping } from "../values.js";
import type { Commit, CompactionType, DataFileArgument, HeldBack, PartitionArgument, ReplaceArgument } from "./operations.js";

/** What a round of maintenance, or a compaction, did. */
export interface Maintenance {
  /** Transactions and locks that were ended, having timed out or lost their process. */
  timedOut: Integer;
  compactions: Integer;
  /** The files that those compactions replaced. */
  filesCompacted: Integer;
  filesWritten: Integer;
  filesDeleted: Integer;
  bytesDeleted: Integer;
  /** What could not be compacted or deleted, and why. The rest was still done. */
  failures: string[];
  /** The snapshots and tags that keep files which are past their retention. */
  heldBack: Array<HeldBack>;
}

/** What `analyze` read. */
export interface Analysis {
  partitions: Integer;
  files: Integer;
  rows: Integer;
}

export interface AppendOptions extends CallOptions {
  /** Adds the data's unknown columns and nested fields to the table, where otherwise they are refused. */
  addColumns?: boolean;
  /** Widens a column's type where the data needs it, and no value is lost. */
  widen?: boolean;
}

export interface OverwriteOptions extends AppendOptions {
  /** A partitioned table must say which: a selection, `"dynamic"` for those in the data, or `"all"`. */
  partitions?: ReplaceArgument;
  /** With every row replaced, the data's schema becomes the table's. */
  replaceSchema?: boolean;
}

export interface DeleteOptions extends CallOptions {
  /** The values of each `$name` in the SQL. */
  params?: Values;
}

export interface UpdateOptions extends CallOptions {
  /** SQL over the old row, by column. Its result must fit the column exactly. */
  expressions?: Mapping<string>;
  /** SQL text, or values for some columns. `"true"` is every row. */
  where: Where;
  /** The values of each `$name` in any of the SQL. */
  params?: Values;
}

export interface UpsertOptions extends CallOptions {
  /** The key columns; by default those of the primary key. */
  on?: string | readonly string[];
  /** Adds the data's unknown columns and nested fields to the table. */
  addColumns?: boolean;
  /** Widens a column's type where the data needs it, and no value is lost. */
  widen?: boolean;
}

export interface MergeOptions extends CallOptions {
  /** The key columns; by default those of the primary key. */
  on?: string | readonly string[];
  /** What a match gets: the data's columns, nothing, some of those columns, or a mapping of columns to SQL. */
  update?: boolean | readonly string[] | Mapping<string>;
  /** Whether a row with no match is added. */
  insert?: boolean;
  /** SQL: a match is updated only if this holds. */
  updateIf?: string;
  /** SQL: a row for which this holds deletes its match, and is never inserted. */
  deleteIf?: string;
  /** Of the rows with one key, the one with the greatest value in this column counts. If the table has the column, a row that is no newer than its match changes nothing. */
  latestBy?: string;
  /** Adds the data's unknown columns to the table, but for those that only these arguments read. */
  addColumns?: boolean;
  /** Widens a column's type where the data needs it, and no value is lost. */
  widen?: boolean;
  /** The values of each `$name` in any of the SQL. */
  params?: Values;
}

export interface AlterOptions extends CallOptions {
  /** New columns or nested fields, with their types. They are NULL in the rows that are there. */
  add?: Mapping<string>;
  /** Old names, each with its new one. Renames come first. */
  rename?: Mapping<string>;
  drop?: string | readonly string[];
  /** Columns or nested fields, with their new types. */
  cast?: Mapping<string>;
  /** All the columns that are to hold no NULL. */
  notNull?: string | readonly string[];
  sortBy?: string | readonly string[];
  /** An empty list removes the key. */
  primaryKey?: string | readonly string[];
  mergeOnRead?: boolean;
  /** One that is set to `null` is removed. */
  properties?: Mapping<string | null>;
}

export interface RestoreOptions extends CallOptions {
  /** In place of a commit number or a time. */
  tag?: string;
  /** Also brings back the columns, the key and the other rules of that moment. */
  schema?: boolean;
}

export interface WriteDirOptions extends CallOptions {
  /** The directory's files replace the partition's. */
  overwrite?: boolean;
}

export interface ScanOptions extends SelectOptions {
  /** These columns, in this order; by default all. */
  columns?: readonly string[];
  /** Only the rows that match: SQL text, or values for some columns. */
  where?: Where;
  /** The values of each `$name` in the SQL. */
  params?: Values;
  /** Only the first so many rows. */
  limit?: Integer;
}

export interface ChangesOptions extends CallOptions {
  /** The last commit that counts; by default the latest. The rows have the columns of that moment. */
  until?: AsOf;
  /** These of the table's columns, in this order; by default all. */
  columns?: readonly string[];
}

export interface AggregateOptions extends SelectOptions {
  /** Only the rows that match. Statistics answer for the files that match wholly or not at all. */
  where?: Where;
  /** The values of each `$name` in the SQL. */
  params?: Values;
  /** With `"scan"`, reads the files and columns whose figures fall short. */
  fallback?: "scan";
}

export interface CompactOptions extends SelectOptions, ProgressOptions {
}

export interface MaintainOptions extends ProgressOptions {
  /** How long replaced data is kept; by default each table's retention. With 0, every data file that no open snapshot or tag needs is deleted. */
  retentionMs?: Integer;
  /** Only these tables. Every other keeps its past. */
  tables?: string | readonly string[];
}

export interface CheckOptions extends CallOptions {
  /** Also reads every byte of the live files. */
  deep?: boolean;
}

declare module "../store.js" {
  interface Store {
    /** One round of time-outs, compaction, cleaning and pruning. Any number may run at once. */
    maintain(options?: MaintainOptions): Promise<Maintenance>;
    /** What is wrong with the records or the live data files; nothing if the store is sound. */
    check(options?: CheckOptions): Promise<string[]>;
  }
}

declare module "../table.js" {
  interface Table<T = AnyRow> {
    /** Adds rows, as a transaction's `append` does, and commits. Appends never conflict over rows. */
    append(data: DataOf<T>, options?: AppendOptions & CommitOptions): Promise<Commit>;
    /** Replaces rows, as a transaction's `overwrite` does, and commits. */
    overwrite(data: DataOf<T>, options?: OverwriteOptions & CommitOptions): Promise<Commit>;
    /** Removes rows, as a transaction's `delete` does, and commits. `rows` counts those removed. */
    delete(where: WhereOf<T> | PartialDataOf<T>, options?: DeleteOptions & CommitOptions): Promise<Commit>;
    /** Changes rows, as a transaction's `update` does, and commits. */
    update(values: ValuesOf<T> | null, options: Filtered<UpdateOptions & CommitOptions, T>): Promise<Commit>;
    /** Replaces and adds rows by key, as a transaction's `upsert` does, and commits. */
    upsert(data: DataOf<T>, options?: UpsertOptions & CommitOptions): Promise<Commit>;
    /** Applies the data by key, as a transaction's `merge` does, and commits. */
    merge(data: PartialDataOf<T>, options?: MergeOptions & CommitOptions): Promise<Commit>;
    /** Changes its columns, rules or properties, as a transaction's `alter` does, in one commit. */
    alter(options?: AlterOptions & CommitOptions): Promise<Commit>;
    /** Brings back the rows that it had, and the statistics committed with them, in a new commit that can be undone too. */
    restore(asOf?: AsOf | null, options?: RestoreOptions & CommitOptions): Promise<Commit>;
    /** The same, at a tag. */
    restore(options: RestoreOptions & CommitOptions & { tag: string }): Promise<Commit>;
    /** Its rows. Each reading has a snapshot of its own, taken as it starts. */
    scan<const K extends string>(options: Filtered<ScanOptions, T> & Picking<T, K>): Scan<Picked<T, K>>;
    /** Its rows. Each reading has a snapshot of its own, taken as it starts. */
    scan<R = Read<T>>(options?: Filtered<ScanOptions, T> & Naming<T, R>): Scan<R>;
    /** A scan of its first rows. */
    head<R = Read<T>>(n?: Integer, options?: CallOptions): Scan<R>;
    /** A scan of what the commits after `since` did, as `changes` gives that. */
    changes<const K extends string>(since: AsOf, options: ChangesOptions & Picking<T, K>): Scan<Changed<Picked<T, K>>>;
    /** A scan of what the commits after `since` did, as `changes` gives that. */
    changes<R = Changed<Read<T>>>(since: AsOf, options?: ChangesOptions & Naming<T, R>): Scan<R>;
    /** As a snapshot's. An answer from statistics reads no file. */
    aggregate<const Expression extends string>(expressions: Expression | readonly Expression[], options?: Filtered<AggregateOptions, T>): Promise<Answers<Expression>>;
    /** Merges small files and purges deleted rows now, beside readers and writers. `"minor"` leaves a partition's base as it is. */
    compact(type?: CompactionType, options?: CompactOptions): Promise<Maintenance>;
    /** Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody. */
    analyze(options?: CompactOptions): Promise<Analysis>;
  }
}

declare module "../snapshot.js" {
  interface Snapshot {
    /** The table's rows. They can be read for as long as the snapshot is open. */
    scan<R = Row>(table: string, options?: ScanOptions): Scan<R>;
    /** A scan of the first rows. */
    head<R = Row>(table: string, n?: Integer, options?: CallOptions): Scan<R>;
    /** A scan of what the commits after `since` did, in their order, up to this snapshot. Each row also has its `_commit`, and a `_change` of `"insert"`, `"delete"`, `"update_before"` or `"update_after"`. */
    changes<R = Row>(table: string, since: AsOf, options?: ChangesOptions): Scan<R>;
    /** Exact aggregates from statistics, or `stats_unavailable`: `count(*)`, `count(c)`, `min(c)`, `max(c)`, and `sum(c)` of integers and decimals. `"` quotes a name. */
    aggregate<const Expression extends string>(table: string, expressions: Expression | readonly Expression[], options?: AggregateOptions): Promise<Answers<Expression>>;
    /** The full paths of the visible data files. Partition columns are in the paths, not the files. */
    files(table: string, options?: SelectOptions): Promise<string[]>;
    /** The names of the partitions that hold files, in order. */
    partitions(table: string): Promise<string[]>;
    /** The write ids that it sees of the table, in Hive's text form. */
    validWriteIds(table: string): Promise<string>;
  }
}

declare module "../transaction.js" {
  interface Transaction {
    /** The table's rows, with this transaction's own. */
    scan<R = Row>(table: string, options?: ScanOptions): Scan<R>;
    /** Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and anything else is refused. */
    append(table: string, data: Data, options?: AppendOptions): Promise<void>;
    /** Replaces rows with those of `data`. */
    overwrite(table: string, data: Data, options?: OverwriteOptions): Promise<void>;
    /** Removes the rows that match. */
    delete(table: string, where: Where | Data, options?: DeleteOptions): Promise<void>;
    /** Sets some columns of the rows that match. A row moves to the partition that its new values call for. */
    update(table: string, values: Values | null, options: UpdateOptions): Promise<void>;
    /** Adds rows, and removes those, in any partition, with the same key. Data that repeats a key is refused, as is a row that would erase a value by leaving it out. */
    upsert(table: string, data: Data, options?: UpsertOptions): Promise<void>;
    /** Updates or deletes the rows that have the same key as a row of the data, and inserts its other rows. A match keeps the columns that the data lacks. SQL calls the data's columns `source.c`, and the table's `target.c`. The data may be larger than memory. */
    merge(table: string, data: Data, options?: MergeOptions): Promise<void>;
    /** Changes the table's columns, rules or properties. A change that would lose a value is refused. `"a.b"` is a nested field, unless a column has that name. */
    alter(table: string, options?: AlterOptions): Promise<void>;
    /** Locks a partition, and makes a new directory in it for any Parquet writer. The commit records its files. */
    writeDir(table: string, partition?: PartitionArgument | null, options?: WriteDirOptions): Promise<string>;
    /** Records files in the partition's latest `writeDir`, with the caller's own figures. That directory's other files are then no part of the table. */
    addFiles(table: string, files: readonly DataFileArgument[], options?: CallOptions & { partition?: PartitionArgument }): Promise<void>;
  }
}

/** @internal */
export const dataCalls = {
  Store: {
    maintain: { send: by.asking({"timed_out":0,"compactions":0,"files_compacted":0,"files_written":0,"files_deleted":0,"bytes_deleted":0,"failures":0,"held_back":[{"table":0,"commit_number":0,"tag":0,"txn_id":0,"user":0,"host":0,"pid":0,"label":0,"location":0}]}), positional: { }, named: { retentionMs: by.plain, tables: by.names, progress: by.progress, } },
    check: { send: by.asking(0), positional: { }, named: { deep: by.plain, } },
  },
  Table: {
    append: { send: by.committing, positional: { data: by.rows, }, named: { addColumns: by.plain, widen: by.plain, label: by.plain, timeoutMs: by.milliseconds, } },
    overwrite: { send: by.committing, positional: { data: by.rows, }, named: { partitions: by.plain, addColumns: by.plain, widen: by.plain, replaceSchema: by.plain, label: by.plain, timeoutMs: by.milliseconds, } },
    delete: { send: by.committing, positional: { where: by.filterOrKeys, }, named: { params: by.values, label: by.plain, timeoutMs: by.milliseconds, } },
    update: { send: by.committing, positional: { values: by.values, }, named: { expressions: by.plain, where: by.filter, params: by.values, label: by.plain, timeoutMs: by.milliseconds, } },
    upsert: { send: by.committing, positional: { data: by.keyedRows, }, named: { on: by.names, addColumns: by.plain, widen: by.plain, label: by.plain, timeoutMs: by.milliseconds, } },
    merge: { send: by.committing, positional: { data: by.keyedRows, }, named: { on: by.names, update: by.plain, insert: by.plain, updateIf: by.plain, deleteIf: by.plain, latestBy: by.plain, addColumns: by.plain, widen: by.plain, params: by.values, label: by.plain, timeoutMs: by.milliseconds, } },
    alter: { send: by.committing, positional: { }, named: { add: by.plain, rename: by.plain, drop: by.names, cast: by.plain, notNull: by.names, sortBy: by.names, primaryKey: by.names, mergeOnRead: by.plain, properties: by.plain, label: by.plain, timeoutMs: by.milliseconds, } },
    restore: { send: by.committing, positional: { asOf: by.plain, }, named: { tag: by.plain, schema: by.plain, label: by.plain, timeoutMs: by.milliseconds, } },
    scan: { send: by.scanning, positional: { }, named: { columns: by.names, partitions: by.plain, where: by.filter, params: by.values, limit: by.plain, } },
    head: { send: by.scanning, positional: { n: by.plain, }, named: { } },
    changes: { send: by.scanning, positional: { since: by.plain, }, named: { until: by.plain, columns: by.names, } },
    aggregate: { send: by.answering, positional: { expressions: by.names, }, named: { partitions: by.plain, where: by.filter, params: by.values, fallback: by.fallback, } },
    compact: { send: by.asking({"timed_out":0,"compactions":0,"files_compacted":0,"files_written":0,"files_deleted":0,"bytes_deleted":0,"failures":0,"held_back":[{"table":0,"commit_number":0,"tag":0,"txn_id":0,"user":0,"host":0,"pid":0,"label":0,"location":0}]}), positional: { type: by.plain, }, named: { partitions: by.plain, progress: by.progress, } },
    analyze: { send: by.asking({"partitions":0,"files":0,"rows":0}), positional: { }, named: { partitions: by.plain, progress: by.progress, } },
  },
  Snapshot: {
    scan: { send: by.scanning, positional: { table: by.plain, }, named: { columns: by.names, partitions: by.plain, where: by.filter, params: by.values, limit: by.plain, } },
    head: { send: by.scanning, positional: { table: by.plain, n: by.plain, }, named: { } },
    changes: { send: by.scanning, positional: { table: by.plain, since: by.plain, }, named: { until: by.plain, columns: by.names, } },
    aggregate: { send: by.answering, positional: { table: by.plain, expressions: by.names, }, named: { partitions: by.plain, where: by.filter, params: by.values, fallback: by.fallback, } },
    files: { send: by.asking(0), positional: { table: by.plain, }, named: { partitions: by.plain, } },
    partitions: { send: by.asking(0), positional: { table: by.plain, } },
    validWriteIds: { send: by.asking(0), positional: { table: by.plain, } },
  },
  Transaction: {
    scan: { send: by.scanning, positional: { table: by.plain, }, named: { columns: by.names, partitions: by.plain, where: by.filter, params: by.values, limit: by.plain, } },
    append: { send: by.writing(0), positional: { table: by.plain, data: by.rows, }, named: { addColumns: by.plain, widen: by.plain, } },
    overwrite: { send: by.writing(0), positional: { table: by.plain, data: by.rows, }, named: { partitions: by.plain, addColumns: by.plain, widen: by.plain, replaceSchema: by.plain, } },
    delete: { send: by.writing(0), positional: { table: by.plain, where: by.filterOrKeys, }, named: { params: by.values, } },
    update: { send: by.writing(0), positional: { table: by.plain, values: by.values, }, named: { expressions: by.plain, where: by.filter, params: by.values, } },
    upsert: { send: by.writing(0), positional: { table: by.plain, data: by.keyedRows, }, named: { on: by.names, addColumns: by.plain, widen: by.plain, } },
    merge: { send: by.writing(0), positional: { table: by.plain, data: by.keyedRows, }, named: { on: by.names, update: by.plain, insert: by.plain, updateIf: by.plain, deleteIf: by.plain, latestBy: by.plain, addColumns: by.plain, widen: by.plain, params: by.values, } },
    alter: { send: by.writing(0), positional: { table: by.plain, }, named: { add: by.plain, rename: by.plain, drop: by.names, cast: by.plain, notNull: by.names, sortBy: by.names, primaryKey: by.names, mergeOnRead: by.plain, properties: by.plain, } },
    writeDir: { send: by.writing(0), positional: { table: by.plain, partition: by.plain, }, named: { overwrite: by.plain, } },
    addFiles: { send: by.writing(0), positional: { table: by.plain, files: by.files, }, named: { partition: by.plain, } },
  },
} satisfies Record<string, DataCalls>;
