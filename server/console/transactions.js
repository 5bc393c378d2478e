// The open and the aborted transactions.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { age, badge, button, h } from "./dom.js";
import { who } from "./format.js";
import { listView } from "./list.js";
import { look } from "./press.js";
import { user } from "./user.js";

export function askToAbort(id, holder) {
  ask({
    title: `Abort transaction ${id}?`,
    body: h(
      "p",
      {},
      `Its writes are undone and its locks are freed. It belongs to ${who(holder) || "an unknown client"}.`,
    ),
    verb: "Abort",
    doing: "Aborting",
    isDangerous: true,
    act: () => call("abort_txn", { txn_id: id }).then(() => `Aborted transaction ${id}.`),
  });
}

const isOpen = (txn) => txn.state === "open";

const COLUMNS = [
  ["Transaction", (txn) => txn.id, "number narrow"],
  ["State", (txn) => badge(txn.state, isOpen(txn) ? "good" : "plain")],
  ["Who", who],
  ["Started", (txn) => age(txn.started_ms, " ago")],
  ["Last heartbeat", (txn) => isOpen(txn) && age(txn.last_heartbeat_ms, " ago")],
  [
    "Actions",
    (txn) => isOpen(txn) && button("Abort…", `Abort transaction ${txn.id}`, () => askToAbort(txn.id, txn)),
    "actions",
  ],
];

function nothing() {
  if (!user.isAdmin) return [`No transactions of ${user.name}`, "Others may have some. Only an admin sees those."];
  return ["No transactions", "Each one shows here while it is open, and after an abort until it is cleaned up."];
}

async function txns() {
  return (await look("get_open_txns_info")).sort((a, b) => isOpen(b) - isOpen(a) || a.id - b.id);
}

export const transactionsView = () =>
  listView({ title: "Transactions", noun: "transaction", columns: COLUMNS, fetchRows: txns, nothing });
