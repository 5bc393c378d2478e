// One table: its figures, partitions, rows, schema, history, tags and custom statistics.

import { describe } from "./api.js";
import { askToCompact } from "./compactions.js";
import { badge, button, empty, h, heading, region, section, validity } from "./dom.js";
import { columnValue, number, size } from "./format.js";
import { grid, shortened } from "./grid.js";
import { historySection } from "./history.js";
import { partitionsSection } from "./partitions.js";
import { look, released } from "./press.js";
import { previewSection } from "./preview.js";
import { customStatistics, figuresOf } from "./statistics.js";
import { tagsSection } from "./tags.js";

const ANALYZE = "The analyze command takes them from the files.";

function renderSummary(table, figures, deletedRows) {
  const fact = (name, value, kind) =>
    h("div", { class: kind }, h("dt", {}, name), shortened(h("dd", {}, value ?? "unknown"), name));
  const columns = (name, names) => names.length > 0 && fact(name, names.join(", "), "small");
  const properties = Object.entries(table.properties).map(([name, value]) => `${name} = ${value}`);
  return [
    h(
      "dl",
      { class: "facts" },
      fact("Rows", number(figures.rows)),
      (table.merge_on_read || deletedRows !== 0) && fact("Deleted rows in files", number(deletedRows)),
      fact("Files", number(figures.files)),
      fact("Size", size(figures.bytes)),
      fact("Statistics", validity(figures.rows != null)),
      columns("Primary key", table.primary_key),
      columns("Sorted by", table.sort_by),
      table.managed && fact("Edits", table.merge_on_read ? "merge on read" : "copy on write", "small"),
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
  const isIn = (names, name) => names.some((other) => other.toLowerCase() === name.toLowerCase());
  const roles = (name) => [
    isIn(table.partition_keys, name) && [" ", badge("partition key")],
    isIn(table.primary_key, name)
      ? [" ", badge("primary key")]
      : isIn(table.not_null, name) && [" ", badge("not null")],
  ];
  const columns = table.columns.map(([name, type]) => ({ name, type, ...figures.get(name) }));
  if (!columns.length) return empty("No columns yet", "The first write sets them.");
  return grid(
    [
      ["Column", ({ name }) => [name, roles(name)]],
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

export function tableView(name) {
  let table;
  const [summary, schema] = [renderSummary, renderSchema].map(region);
  const custom = region((statistics) => customStatistics(name, statistics));
  const [partitions, rows] = [partitionsSection(name), previewSection(name)];
  const [history, tags] = [historySection(name), tagsSection()];
  const compact = button("Compact…", "Compact the table", () => askToCompact(table, null));
  const body = h(
    "div",
    { hidden: true },
    summary.element,
    partitions.element,
    rows.element,
    section("Schema", null, schema.element),
    history.element,
    h("div", { class: "side-by-side" }, section("Custom statistics", null, custom.element), tags.element),
  );
  compact.hidden = true;

  const load = async () => {
    const of = { table: name };
    table = await describe(name).catch((error) => {
      if (error.kind === "not_found" || error.kind === "permission_denied") compact.hidden = body.hidden = true;
      throw error;
    });
    await released();
    compact.hidden = body.hidden = false;
    // Another engine keeps a foreign table's files and their past.
    rows.element.hidden = history.element.hidden = tags.element.hidden = !table.managed;

    const loadFigures = async () => {
      const deletedRows = await look("count_deleted_rows", of);
      const statistics = await look("list_statistics", of);
      summary.show(table, figuresOf(statistics), deletedRows);
      custom.show(statistics);
    };
    const loadPast = async () => {
      const itsTags = (await look("list_tags")).filter((tag) => tag.tables?.includes(table.name) ?? true);
      await tags.show(itsTags);
      await history.load(itsTags);
    };
    // Each part shows as it comes, since the columns' figures may have to be folded from every partition's.
    await Promise.all([
      loadFigures(),
      partitions.load(table),
      look("get_table_statistics", of).then((figures) => schema.show(table, figures.columns)),
      table.managed && loadPast(),
    ]);
  };
  return { element: h("div", {}, heading(name, compact), body), load, leave: rows.stop };
}
