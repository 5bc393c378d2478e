// An engine's write under jco: lock, write id, figures, commit, and then an answer from statistics.
//
// Usage: npm run transpile && node engine.mjs DIRECTORY

import { resolve } from "node:path";

import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";

import { api } from "./transpiled/txnstore.js";

// Left alone, the shim preopens the whole file system.
_setPreopens({ "/data": resolve(process.argv[2]) });
const store = api.Store.open("/data/lake");

const [txnId] = store.openTxns({ user: "jco" });
const lock = store.lock([{ type: "shared-write", table: "air.flights", operation: "insert" }], { txnId });
const writeId = store.allocateWriteId(txnId, "air.flights");
console.log(`transaction ${txnId}: lock ${lock.state}, write id ${writeId}`);

// Here the engine writes its files. It then says what they hold.
const integer = (val) => ({ tag: "integer", val });
const delays = { nullCount: 0n, min: integer(-43n), max: integer(1301n), boundsExact: true };
store.setTableStatistics(txnId, "air.flights", "merge", { rowCount: 1000n, columns: [["dep_delay", delays]] });
store.commitTxn(txnId);

for (const [expression, value] of store.aggregate("air.flights", ["count(*)", "max(dep_delay)"])) {
  console.log(`${expression} = ${value.val}`);
}

try {
  store.abortTxn(txnId);
} catch ({ payload }) {
  console.log(`${payload.kind}: ${payload.message}`);
}
store.close();
