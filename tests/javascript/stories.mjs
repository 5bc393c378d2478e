// The data scenarios, and what a host needs to play them.

import { dataCalls } from "../../bindings-node/lib/bindings-js/generated/data_calls.js";
import { nodeDataCalls } from "../../bindings-node/lib/bindings-node/js/generated/data_calls.js";
import { scenarios } from "./support.mjs";

function positionalsOf(...classes) {
  const calls = classes.flatMap((name) => Object.entries({ ...dataCalls[name], ...nodeDataCalls[name] }));
  return Object.fromEntries(calls.map(([method, { positional }]) => [method, Object.keys(positional)]));
}

export const POSITIONALS = {
  store: positionalsOf("Store"),
  table: positionalsOf("Table"),
  snapshot: positionalsOf("Snapshot"),
  transaction: positionalsOf("Snapshot", "Transaction"),
};

export const STORIES = scenarios("data_scenarios");
/** The browser package has no `backup` and no `claim`. */
export const BROWSER_STORIES = STORIES.filter(([, text]) => !/^\w+\.(backup|claim|export)/m.test(text));
