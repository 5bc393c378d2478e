// The list of tables.

import { inTurns } from "./api.js";
import { refresh } from "./dialog.js";
import { h, heading, search, tableLink, validity } from "./dom.js";
import { pagedList } from "./list.js";
import { look } from "./press.js";
import { figureColumns, figuresOf } from "./statistics.js";
import { user } from "./user.js";

// Each row costs a call.
const PAGE = 50;

const COLUMNS = [
  ["Table", (table) => tableLink(table.name)],
  ...figureColumns,
  ["Statistics", (table) => validity(table.rows != null)],
];

async function summarize(name) {
  try {
    return { name, ...figuresOf(await look("list_statistics", { table: name })) };
  } catch (error) {
    // It has been dropped since it was listed.
    if (error.kind === "not_found") return null;
    throw error;
  }
}

const summarizeAll = async (names) => (await inTurns(names, summarize)).filter(Boolean);

function nothing(isFiltered) {
  if (isFiltered) return ["No table’s name matches"];
  if (!user.readsAll) return [`No tables that ${user.name} may read`, "There may be others. An admin can grant them."];
  const command = h("code", {}, "txnstore append STORE air.flights flights.parquet");
  return ["No tables yet", "Make one from a file, and it will show here: ", command];
}

export function tablesView() {
  const list = pagedList("table", COLUMNS, { size: PAGE, complete: summarizeAll });
  const filter = search("Search tables by name", () => {
    list.rewind();
    refresh();
  });
  const load = async () => {
    const names = await look("tables");
    const wanted = filter.value.trim().toLowerCase();
    const found = names.filter((name) => name.toLowerCase().includes(wanted));
    await list.show(found, nothing(Boolean(wanted)));
  };
  return { element: h("div", {}, heading("Tables", filter), list.element), load };
}
