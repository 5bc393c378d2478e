// Generated from the table of data calls by `make generate`. Do not edit.

import type { Answers } from "../aggregate.js";
import * as by from "../conversions.js";
import type { DataCalls } from "../handle_methods.js";
import type { CallOptions, ProgressOptions, SelectOptions } from "../options.js";
import type { Integer } from "../values.js";
import type { DataFileArgument, PartitionArgument } from "./operations.js";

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
}

export interface WriteDirOptions extends CallOptions {
  /** The directory's files replace the partition's. */
  overwrite?: boolean;
}

export interface AggregateOptions extends SelectOptions {
  /** With `"scan"`, Node reads the files and columns whose figures fall short. */
  fallback?: "scan";
}

export interface MaintainOptions extends ProgressOptions {
  /** How long replaced data is kept; by default the store's setting. With 0, only while a snapshot needs it. */
  retentionMs?: Integer;
}

declare module "../store.js" {
  interface Store {
    /** One round of time-outs, compaction (not in a browser), cleaning and pruning. Any number may run at once. */
    maintain(options?: MaintainOptions): Promise<Maintenance>;
    /** What is wrong with the records or the live data files; nothing if the store is sound. */
    check(options?: CallOptions): Promise<string[]>;
  }
}

declare module "../table.js" {
  interface Table {
    /** As a snapshot's. An answer from statistics reads no file and writes nothing. */
    aggregate<const Expression extends string>(expressions: Expression | readonly Expression[], options?: AggregateOptions): Promise<Answers<Expression>>;
  }
}

declare module "../snapshot.js" {
  interface Snapshot {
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
    /** Locks a partition, and makes a new directory in it for any Parquet writer. The commit records its files. */
    writeDir(table: string, partition?: PartitionArgument | null, options?: WriteDirOptions): Promise<string>;
    /** Records files in the partition's latest `writeDir`, with the caller's own figures. That directory's other files are then no part of the table. */
    addFiles(table: string, files: readonly DataFileArgument[], options?: CallOptions & { partition?: PartitionArgument }): Promise<void>;
  }
}

/** @internal */
export const dataCalls = {
  Store: {
    maintain: { send: by.asking({"timed_out":0,"compactions":0,"files_compacted":0,"files_written":0,"files_deleted":0,"bytes_deleted":0,"failures":0}), positional: { }, named: { retentionMs: by.plain, progress: by.progress, } },
    check: { send: by.asking(0), positional: { }, named: { } },
  },
  Table: {
    aggregate: { send: by.answering, positional: { expressions: by.names, }, named: { partitions: by.plain, fallback: by.fallback, } },
  },
  Snapshot: {
    aggregate: { send: by.answering, positional: { table: by.plain, expressions: by.names, }, named: { partitions: by.plain, fallback: by.fallback, } },
    files: { send: by.asking(0), positional: { table: by.plain, }, named: { partitions: by.plain, } },
    partitions: { send: by.asking(0), positional: { table: by.plain, } },
    validWriteIds: { send: by.asking(0), positional: { table: by.plain, } },
  },
  Transaction: {
    writeDir: { send: by.writing(0), positional: { table: by.plain, partition: by.plain, }, named: { overwrite: by.plain, } },
    addFiles: { send: by.writing(0), positional: { table: by.plain, files: by.files, }, named: { partition: by.plain, } },
  },
} satisfies Record<string, DataCalls>;
