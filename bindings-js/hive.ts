/** Hive's snapshot texts and directory rules, for engines that keep their own files. */

import type { Arguments } from "./backend.js";
import { fromWire } from "./casing.js";
import type { TxnList, WriteIdList } from "./generated/operations.js";

/** A partition's entries as one reader sees them. Those that it cannot see yet are in no list. */
export interface Directories {
  /** The base or the original files, and then the deltas in order. */
  read: string[];
  /** What a base or a wider delta has replaced, for this reader. */
  obsolete: string[];
  /** What aborted writes and compactions left. */
  aborted: string[];
}

/** Which figures are accurate. */
export interface Accuracy {
  /** The counts of rows, files and bytes. */
  basic: boolean;
  columns: string[];
}

export interface HiveRules {
  /** Sorts the names in a partition's directory, given the `text` of `getValidWriteIds` and of `getOpenTxns`. */
  selectDirectories(listing: readonly string[], validWriteIds: string, validTxns?: string): Promise<Directories>;
  /** Reads Hive's `db.table:hwm:minOpen:open:aborted`. */
  parseValidWriteIds(text: string): Promise<WriteIdList>;
  /** Reads Hive's `hwm:minOpen:open:aborted`. */
  parseValidTxns(text: string): Promise<TxnList>;
  /** Reads Hive's `COLUMN_STATS_ACCURATE`. */
  parseColumnStatsAccurate(text: string): Promise<Accuracy>;
  /** Writes Hive's `COLUMN_STATS_ACCURATE`. */
  formatColumnStatsAccurate(basic: boolean, columns?: readonly string[]): Promise<string>;
}

export function hiveRules(compute: (name: string, args: Arguments) => Promise<unknown>): HiveRules {
  const run = async <Result>(name: string, args: Arguments) => fromWire<Result>(await compute(name, args));
  return {
    selectDirectories: (listing, validWriteIds, validTxns) =>
      run("selectDirectories", { listing, validWriteIds, validTxns }),
    parseValidWriteIds: (text) => run("parseValidWriteIds", { text }),
    parseValidTxns: (text) => run("parseValidTxns", { text }),
    parseColumnStatsAccurate: (text) => run("parseColumnStatsAccurate", { text }),
    formatColumnStatsAccurate: (basic, columns = []) => run("formatColumnStatsAccurate", { flags: { basic, columns } }),
  };
}
