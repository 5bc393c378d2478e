/** Transactions, locks and statistics for data files in a browser, shared by all of a site's tabs. */

import { hiveRules } from "../../../bindings-js/hive.js";
import { compute } from "./module.js";

export * from "../../../bindings-js/public.js";
export type { Snapshot } from "../../../bindings-js/snapshot.js";
export type { CreateTableOptions, Store } from "../../../bindings-js/store.js";
export type { Table } from "../../../bindings-js/table.js";
export type { Transaction } from "../../../bindings-js/transaction.js";
export { type OpenOptions, open } from "./open.js";
export { readFile, writeFile } from "./opfs.js";

export const {
  selectDirectories,
  parseValidWriteIds,
  parseValidTxns,
  parseColumnStatsAccurate,
  formatColumnStatsAccurate,
} = hiveRules(compute);
