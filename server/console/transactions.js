// The open and the aborted transactions.

import { call } from "./api.js";
import { ask, refresh } from "./dialog.js";
import { age, badge, button, capped, empty, grid, h, heading, matching, region, search } from "./dom.js";
import { who } from "./format.js";

export function askToAbort(id, holder) {
  ask({
    title: `Abort transaction ${id}?`,
    body: h(
      "p",
      {},
      `Its writes are undone and its locks are freed. It belongs to ${who(holder) || "an unknown client"}.`,
    ),
    verb: "Abort",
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

function render({ rows, total }, isFiltered) {
  if (total) return grid(COLUMNS, rows, total);
  if (isFiltered) return empty("No transaction matches");
  return empty("No transactions", "Each one shows here while it is open, and after an abort until it is cleaned up.");
}

export function transactionsView() {
  const [filter, list] = [search("Search transactions", refresh), region(render)];
  const load = async () => {
    const txns = (await call("get_open_txns_info")).filter(matching(filter));
    list.show(capped(txns.sort((a, b) => isOpen(b) - isOpen(a) || a.id - b.id)), Boolean(filter.value));
  };
  return { element: h("div", {}, heading("Transactions", filter), list.element), load };
}
