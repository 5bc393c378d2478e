/** Transactional Parquet tables that many processes share. */

import { hiveRules } from "../../bindings-js/hive.js";
import { checked, integersOption, type OpenOptions } from "../../bindings-js/options.js";
import { pathOf, Store } from "./handles.js";
import { Native } from "./native.js";

export type { OpenOptions } from "../../bindings-js/options.js";
export * from "../../bindings-js/public.js";
export type { Data } from "./data.js";
export type {
  Analysis,
  AppendOptions,
  Backup,
  CompactOptions,
  CreateTableOptions,
  OverwriteOptions,
  Snapshot,
  Store,
  Table,
  Transaction,
  UpsertOptions,
  Where,
} from "./handles.js";
export type { Row } from "./rows.js";
export type { Scan, ScanOptions } from "./scan.js";

/**
 * Opens a store, which any number of processes and worker threads on this machine may do at once.
 *
 * @param target A directory; `":memory:"` for a store that keeps nothing; or a server's URL.
 */
export async function open(target: string | URL, options?: OpenOptions): Promise<Store> {
  const given = checked(options, "exclusive", "create", "user", "token", "integers");
  const path = pathOf(target);
  const [backend] = await new Native(integersOption(given)).open("open", { ...given, target: path });
  return new Store(backend, !path.includes("://"));
}

export const {
  selectDirectories,
  parseValidWriteIds,
  parseValidTxns,
  parseColumnStatsAccurate,
  formatColumnStatsAccurate,
} = hiveRules((name, args) => new Native("auto").ask(name, args));
