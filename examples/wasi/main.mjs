// Writes, edits, compacts and reads a table under jco, with no Parquet or Arrow library.
//
// Usage: npm run transpile && node main.mjs DIRECTORY

import { resolve } from "node:path";

import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";

import { api, tables } from "./transpiled/txnstore.js";

const json = JSON.stringify;
const rows = (...objects) => ({ tag: "json", val: json(objects) });

// Left alone, the shim preopens the whole file system.
_setPreopens({ "/data": resolve(process.argv[2]) });
const store = api.Store.open("/data/lake");
const schema = { id: "int64", day: "date", status: "string", total: "decimal(9,2)" };
const orders = tables.Table.create(store, "shop.orders", json({ schema, exist_ok: true }));

const first = (JSON.parse(orders.aggregate(json({ expressions: "max(id)" })))["max(id)"] ?? 0) + 1;
for (let id = first; id < first + 3; id++) {
  orders.append(rows({ id, day: { date: "2025-03-01" }, status: "open", total: 19.99 }));
}

// Both edits commit, or neither does.
const txn = tables.Transaction.open(store, json({ label: "jco" }));
try {
  const paid = { id: first, day: { date: "2025-03-02" }, status: "paid", total: 5 };
  txn.upsert("shop.orders", rows(paid), json({ on: "id" }));
  txn.delete("shop.orders", json({ where: { id: first + 1 } }));
  txn.commit();
} finally {
  txn.close();
}

console.log(`compaction wrote ${JSON.parse(orders.compact()).files_written} file`);
tables.maintain(store, json({ retention_ms: 0 }));

const [scan, found] = [orders.scan(), []];
for (let page = scan.nextJson(); page !== undefined; page = scan.nextJson()) found.push(...JSON.parse(page));
for (const { id, day, status, total } of found.sort((a, b) => a.id - b.id)) {
  console.log(`${id} ${day.date} ${status} ${total.decimal}`);
}

try {
  orders.append(rows({ id: 0, total: 0.001 }));
} catch ({ payload }) {
  console.log(`${payload.kind}: ${payload.message}`);
}
store.close();
