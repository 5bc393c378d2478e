// Generated from the table of data calls by `make generate`. Do not edit.

import type { DataCalls } from "../../../bindings-js/handle_methods.js";
import type { ProgressOptions } from "../../../bindings-js/options.js";
import type { Integer } from "../../../bindings-js/values.js";
import * as by from "../conversions.js";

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

declare module "../handles.js" {
  interface Store {
    /** Takes over the locations that this store can only read. Their former owner can then only read them. That is needed after a move that cannot be told from a copy, and after older records were put back. */
    claim(): Promise<Claim>;
    /** Copies the store, while it is in use, into a new or empty directory, which then opens as a store. */
    backup(path: string | URL, options?: ProgressOptions): Promise<Backup>;
  }
}

/** @internal */
export const nodeDataCalls = {
  Store: {
    claim: { send: by.asking({"tables":0,"left":0}), positional: { } },
    backup: { send: by.asking({"commit_number":0,"files":0,"bytes":0}), positional: { path: by.path, }, named: { progress: by.progress, } },
  },
} satisfies Record<string, DataCalls>;
