// Generated from the table of data calls by `make generate`. Do not edit.

import type { Values, Where } from "../../../bindings-js/data.js";
import type { DataCalls } from "../../../bindings-js/handle_methods.js";
import type { CallOptions, ProgressOptions } from "../../../bindings-js/options.js";
import type { AnyRow, Filtered } from "../../../bindings-js/typed.js";
import type { Integer } from "../../../bindings-js/values.js";
import * as by from "../conversions.js";

/** What `export` wrote. */
export interface Export {
  /** The last commit that it holds. */
  commitNumber: Integer;
  rows: Integer;
  files: Integer;
  bytes: Integer;
  /** The columns that are in the directories' names, and not in the files. */
  partitionKeys: string[];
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

export interface ExportOptions extends CallOptions {
  /** Only the rows that match: SQL text, or values for some columns. */
  where?: Where;
  /** The values of each `$name` in the SQL. */
  params?: Values;
}

declare module "../handles.js" {
  interface Store {
    /** Takes over the locations that this store can only read. Their former owner can then only read them. That is needed after a move that cannot be told from a copy, and after older records were put back. */
    claim(): Promise<Claim>;
    /** Copies the store, while it is in use, into a new or empty directory, which then opens as a store. */
    backup(path: string | URL, options?: ProgressOptions): Promise<Backup>;
  }
}

declare module "../../../bindings-js/table.js" {
  interface Table<T = AnyRow> {
    /** Copies its rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once. */
    export(directory: string | URL, options?: Filtered<ExportOptions, T>): Promise<Export>;
    /** The path or URL of Iceberg metadata for its latest commit, over its own files. It stays for the retention after the table's next change, or while a tag holds it. */
    exportIceberg(): Promise<string>;
  }
}

declare module "../../../bindings-js/snapshot.js" {
  interface Snapshot {
    /** Copies the table's rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once. */
    export(table: string, directory: string | URL, options?: ExportOptions): Promise<Export>;
    /** The path or URL of Iceberg metadata for the table, over its own files. It stays for as long as this snapshot could be opened again: for the retention, or while a tag holds it. */
    exportIceberg(table: string): Promise<string>;
  }
}

/** @internal */
export const nodeDataCalls = {
  Store: {
    claim: { send: by.asking({"tables":0,"left":0}), positional: { } },
    backup: { send: by.asking({"commit_number":0,"files":0,"bytes":0}), positional: { path: by.path, }, named: { progress: by.progress, } },
  },
  Table: {
    export: { send: by.asking({"commit_number":0,"rows":0,"files":0,"bytes":0,"partition_keys":0}), positional: { directory: by.path, }, named: { where: by.filter, params: by.values, } },
    exportIceberg: { send: by.asking(0), positional: { } },
  },
  Snapshot: {
    export: { send: by.asking({"commit_number":0,"rows":0,"files":0,"bytes":0,"partition_keys":0}), positional: { table: by.plain, directory: by.path, }, named: { where: by.filter, params: by.values, } },
    exportIceberg: { send: by.asking(0), positional: { table: by.plain, } },
  },
} satisfies Record<string, DataCalls>;
