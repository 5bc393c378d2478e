// The list of tables.

import { call, inTurns } from "./api.js";
import { refresh } from "./dialog.js";
import { capped, empty, grid, h, heading, matching, region, search, tableLink, validity } from "./dom.js";
import { figureColumns, figuresOf } from "./statistics.js";

// Each row costs a call.
const MOST_TABLES = 50;

const COLUMNS = [
  ["Table", (table) => tableLink(table.name)],
  ...figureColumns,
  ["Statistics", (table) => validity(table.rows != null)],
];

async function summarize(name) {
  try {
    return { name, ...figuresOf(await call("list_statistics", { table: name })) };
  } catch (error) {
    // It has been dropped since it was listed.
    if (error.kind === "not_found") return null;
    throw error;
  }
}

function render(tables, total, isFiltered) {
  if (total) return grid(COLUMNS, tables, total);
  if (isFiltered) return empty("No table matches");
  return empty(
    "No tables yet",
    "Make one from a Parquet file, and it will show here: ",
    h("code", {}, "txnstore append STORE air.flights flights.parquet"),
  );
}

export function tablesView() {
  const [filter, list] = [search("Search tables", refresh), region(render)];
  const load = async () => {
    const { rows, total } = capped((await call("tables")).filter(matching(filter)), MOST_TABLES);
    list.show((await inTurns(rows, summarize)).filter(Boolean), total, Boolean(filter.value));
  };
  return { element: h("div", {}, heading("Tables", filter), list.element), load };
}
