// Under jco: values come back exact, and failures are errors. Usage: node exact_values.mjs DIRECTORY

import assert from "node:assert/strict";

import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";

import { api } from "./transpiled/txnstore.js";

_setPreopens({ "/data": process.argv[2] });
const store = api.Store.open("/data/lake");

const values = [
  { tag: "integer", val: -(2n ** 63n) },
  { tag: "unsigned", val: 2n ** 64n - 1n },
  { tag: "float", val: Number.NaN },
  { tag: "float", val: Number.POSITIVE_INFINITY },
  { tag: "decimal", val: "12345678901234567890.10" },
  { tag: "timestamp", val: { seconds: -1n, nanoseconds: 999_999_999 } },
];
const [txnId] = store.openTxns();
const columns = values.map((value, n) => [`c${n}`, { nullCount: 0n, min: value, max: value, boundsExact: true }]);
store.setTableStatistics(txnId, "app.t", "merge", { rowCount: 1n, columns });
store.commitTxn(txnId);
const expressions = columns.map(([name]) => `max(${name})`);
assert.deepEqual([...new Map(store.aggregate("app.t", expressions)).values()], values);

const fails = (work, kind) => assert.throws(work, (error) => error.payload.kind === kind);
fails(() => api.Store.open("/elsewhere"), "not-found");
fails(() => api.Store.open("/data/lake"), "unavailable");
fails(() => store.lock([]), "invalid-argument");
store.close();
fails(() => store.countOpenTxns(), "invalid-argument");
console.log(api.Store.open("/data/lake").openTxns()[0]);
