/** Transactional Parquet tables in a browser, shared by all of a site's tabs. */

import { loadArrowWith } from "../../../bindings-js/data.js";
import { hiveRules } from "../../../bindings-js/hive.js";
import { compute } from "./module.js";

export * from "../../../bindings-js/public.js";
export type { Store } from "./handles.js";
export { type OpenOptions, open } from "./open.js";
export { readFile, writeFile } from "./opfs.js";

// With this `catch`, bundlers let it be missing.
loadArrowWith(() => import("apache-arrow").catch(() => undefined));

export const {
  selectDirectories,
  parseValidWriteIds,
  parseValidTxns,
  parseColumnStatsAccurate,
  formatColumnStatsAccurate,
} = hiveRules(compute);
