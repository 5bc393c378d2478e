import { open } from "txnstore-wasm";
import { readReadings, SCHEMA, TABLE, writeReadings } from "./readings.js";

const REFRESH_MS = 200;

const element = (id) => document.getElementById(id);
const number = (value) => value?.toLocaleString("en") ?? "none";

function log(text) {
  element("log").prepend(Object.assign(document.createElement("li"), { textContent: text }));
}

function report(error) {
  log(`${error.kind ?? error.name}: ${error.message}`);
  throw error;
}

const user = `tab ${crypto.randomUUID().slice(0, 4)}`;
element("tab").textContent = user;
const store = await open("example", { user }).catch(report);
const table = await store.createTable(TABLE, { schema: SCHEMA, existOk: true });
let kept;

function keep(txn) {
  kept = txn;
  element("begin").disabled = Boolean(txn);
  element("commit").disabled = element("abort").disabled = !txn;
}

const actions = {
  async append() {
    await store.transaction({ label: "append" }, (txn) => writeReadings(txn, 1000));
    log("Appended 1,000 rows.");
  },
  async begin() {
    keep(await store.transaction({ label: "append, kept open" }));
    await writeReadings(kept, 1000);
    log("Wrote 1,000 rows, which nobody else sees until the commit.");
  },
  async commit() {
    const { rows, commitNumber } = await kept.commit().finally(() => keep(undefined));
    log(`Committed ${number(rows)} rows as commit ${commitNumber}.`);
  },
  async abort() {
    await kept.abort().finally(() => keep(undefined));
    log("Aborted.");
  },
  async replace() {
    await store.transaction({ label: "replace" }, (txn) => writeReadings(txn, 10, { overwrite: true }));
    const { filesDeleted } = await store.maintain({ retentionMs: 0 });
    log(`Replaced the table, and deleted ${number(filesDeleted)} old files.`);
  },
  async scan() {
    const rows = await store.read(readReadings);
    log(`Read ${number(rows.length)} rows from the Parquet files.`);
  },
};

function fill(id, rows) {
  element(id).replaceChildren();
  for (const cells of rows) {
    const row = element(id).insertRow();
    row.classList.toggle("waiting", cells.includes("waiting"));
    for (const text of cells) row.insertCell().textContent = text;
  }
}

/** All of this only reads, and opens no data file. */
async function refresh() {
  const [answers, statistics, txns, locks] = await Promise.all([
    table.aggregate(["count(*)", "min(celsius)", "max(celsius)"]),
    table.listStatistics(),
    store.ops.getOpenTxnsInfo(),
    store.ops.showLocks(),
  ]);
  const [count, min, max] = Object.values(answers);
  for (const [id, value] of Object.entries({ count, min, max, files: statistics.file_count.value })) {
    element(id).textContent = number(value);
  }
  const age = (txn) => `${Math.max(0, Math.round((Date.now() - txn.startedMs) / 1000))} s`;
  const behind = (lock) => lock.blockedBy.map(({ user, txnId }) => `txnid:${txnId} of ${user}`).join(", ");
  fill(
    "txns",
    txns.filter((txn) => txn.state === "open").map((txn) => [`txnid:${txn.id}`, txn.user, txn.label, age(txn)]),
  );
  fill(
    "locks",
    locks.map((it) => [`lockid:${it.lockId}`, `txnid:${it.txnId}`, it.type, it.table, it.state, behind(it)]),
  );
}

for (const [id, action] of Object.entries(actions)) element(id).onclick = () => action().catch(report);
element("actions").disabled = false;
for (;;) {
  await refresh().catch(report);
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
