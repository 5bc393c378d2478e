/** Transactional Parquet tables that many processes share. */

import { loadArrowWith } from "../../bindings-js/data.js";
import { invalid } from "../../bindings-js/errors.js";
import { hiveRules } from "../../bindings-js/hive.js";
import { entriesOf } from "../../bindings-js/objects.js";
import { checked, integersOption, OPEN_OPTIONS, type OpenOptions as SharedOptions } from "../../bindings-js/options.js";
import { WithPartitionDates } from "../../bindings-js/partition_dates.js";
import { path as pathOf } from "./conversions.js";
import { Store } from "./handles.js";
import { Native } from "./native.js";

export * from "../../bindings-js/public.js";
export type * from "./generated/data_calls.js";
export type { Store } from "./handles.js";

export interface OpenOptions extends SharedOptions {
  /** How to reach S3, such as `endpoint` or `access_key_id`, in place of the `AWS_` variables. They are never stored. */
  storageOptions?: Record<string, string | number | boolean | undefined>;
}

// By a name that bundlers do not follow, since it need not be installed.
const ARROW = "apache-arrow";
loadArrowWith(
  async () => await import(ARROW),
  async () => require(ARROW),
);

function asText(options: OpenOptions["storageOptions"]): Record<string, string> {
  // The error shows no value, since it may be a secret.
  if (options != null && typeof options !== "object") throw invalid("storageOptions must be an object");
  const given = entriesOf(options ?? {}, "storageOptions").filter(([, value]) => value != null);
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}

/**
 * Opens a store, which any number of processes and worker threads on this machine may do at once.
 *
 * @param target A directory; `":memory:"` for a store that keeps nothing; or a server's URL.
 */
export async function open(target: string | URL, options?: OpenOptions): Promise<Store> {
  const given = checked(options, ...OPEN_OPTIONS, "storageOptions");
  const storageOptions = asText(given.storageOptions);
  const path = pathOf(target);
  const [backend] = await new Native(integersOption(given)).open("open", { ...given, storageOptions, target: path });
  return new Store(new WithPartitionDates(backend));
}

export const {
  selectDirectories,
  parseValidWriteIds,
  parseValidTxns,
  parseColumnStatsAccurate,
  formatColumnStatsAccurate,
} = hiveRules((name, args) => new Native("auto").ask(name, args));
