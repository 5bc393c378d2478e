// One table: its figures, partitions, schema, custom statistics and history.

import { call } from "./api.js";
import { askToCompact } from "./compactions.js";
import { age, badge, button, empty, grid, h, heading, region, section, validity } from "./dom.js";
import { columnValue, number, size } from "./format.js";
import { partitionsSection } from "./partitions.js";
import { customStatistics, figuresOf } from "./statistics.js";

const MOST_COMMITS = 10;
const ANALYZE = "The analyze command takes them from the files.";

function renderSummary(table, figures) {
  const fact = (name, value, kind) => h("div", { class: kind }, h("dt", {}, name), h("dd", {}, value ?? "unknown"));
  const properties = Object.entries(table.properties).map(([name, value]) => `${name} = ${value}`);
  return [
    h(
      "dl",
      { class: "facts" },
      fact("Rows", number(figures.rows)),
      fact("Files", number(figures.files)),
      fact("Size", size(figures.bytes)),
      fact("Statistics", validity(figures.rows != null)),
      fact(table.managed ? "Managed, in" : "Foreign, in", h("code", {}, table.location), "small"),
      properties.length > 0 && fact("Properties", properties.join(", "), "small"),
    ),
    figures.rows == null &&
      h(
        "p",
        { class: "note" },
        "A write brought no figures. ",
        table.managed ? ANALYZE : "Its writer can report them.",
      ),
  ];
}

/** No row need reach a bound that is not exact, as after a delete. */
function bound({ bounds_exact }, value, sign) {
  return value == null || bounds_exact ? columnValue(value) : `${sign} ${columnValue(value)}`;
}

function renderSchema(table, figuresByColumn) {
  const figures = new Map(Object.entries(figuresByColumn));
  const isKey = (name) => table.partition_keys.some((key) => key.toLowerCase() === name.toLowerCase());
  const columns = Object.entries(table.schema).map(([name, type]) => ({ name, type, ...figures.get(name) }));
  if (!columns.length) return empty("No columns yet", "The first write sets them.");
  return grid(
    [
      ["Column", ({ name }) => [name, isKey(name) && [" ", badge("partition key")]]],
      ["Type", ({ type }) => h("code", {}, type)],
      ["Min", (column) => bound(column, column.min, "≥"), "number"],
      ["Max", (column) => bound(column, column.max, "≤"), "number"],
      ["Nulls", (column) => number(column.null_count), "number"],
      ["Distinct", (column) => column.distinct_count != null && `≈ ${number(column.distinct_count)}`, "number"],
      ["Statistics", ({ valid }) => valid != null && validity(valid)],
    ],
    columns,
  );
}

function renderHistory(commits) {
  if (!commits.length) return empty("No commits within the retention period");
  return grid(
    [
      ["Commit", (commit) => commit.commit_number, "number"],
      ["When", (commit) => age(commit.time_ms, " ago")],
      ["Operation", (commit) => commit.operation],
      ["Rows", (commit) => number(commit.rows), "number"],
      ["User", (commit) => commit.user],
      ["Label", (commit) => commit.label],
    ],
    commits,
  );
}

export function tableView(name) {
  let table;
  const [summary, schema, history] = [renderSummary, renderSchema, renderHistory].map(region);
  const custom = region((statistics) => customStatistics(name, statistics));
  const partitions = partitionsSection(name);
  const compact = button("Compact…", "Compact the table", () => askToCompact(table, null));
  const body = h(
    "div",
    { hidden: true },
    summary.element,
    partitions.element,
    section("Schema", null, schema.element),
    h(
      "div",
      { class: "side-by-side" },
      section("Custom statistics", null, custom.element),
      section("History", null, history.element),
    ),
  );
  compact.hidden = true;

  const load = async () => {
    const of = { table: name };
    table = await call("table", of).catch((error) => {
      if (error.kind === "not_found") compact.hidden = body.hidden = true;
      throw error;
    });
    compact.hidden = body.hidden = false;
    // Each part shows as it comes, since the columns' figures may have to be folded from every partition's.
    await Promise.all([
      call("list_statistics", of).then((statistics) => {
        summary.show(table, figuresOf(statistics));
        custom.show(statistics);
      }),
      partitions.load(table),
      call("get_table_statistics", of).then((figures) => schema.show(table, figures.columns)),
      table.managed ? call("history", { ...of, limit: MOST_COMMITS }).then(history.show) : history.show([]),
    ]);
  };
  return { element: h("div", {}, heading(name, compact), body), load };
}
