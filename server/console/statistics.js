// A table's or a partition's statistics: the reserved figures, and the custom ones that can be edited.

import { call, parse } from "./api.js";
import { ask, field } from "./dialog.js";
import { age, button, h } from "./dom.js";
import { withFloats } from "./floats.js";
import { abridged, number, partitionText, size } from "./format.js";
import { grid } from "./grid.js";

const LONGEST_CHIP = 200;
const LOOK_AGAIN = "Cancel to see it as it is now.";

/** A figure is null while it is stale. */
export const figuresOf = (statistics) => ({
  hasData: "row_count" in statistics,
  rows: statistics.row_count?.value,
  files: statistics.file_count?.value,
  bytes: statistics.total_size?.value,
});

export const figureColumns = [
  ["Rows", ({ rows }) => number(rows), "number"],
  ["Files", ({ files }) => number(files), "number"],
  ["Size", ({ bytes }) => size(bytes), "number"],
];

const customOf = (statistics) => Object.values(statistics).filter((statistic) => !statistic.reserved);

function valueIn(input) {
  let value;
  try {
    value = parse(input.value);
  } catch {
    throw new Error('The value must be JSON, such as 7, 0.5, true or ["a", "b"]. Text goes in quotes: "like this".');
  }
  return withFloats(value);
}

/** `expect` is what the user has seen, with null for a statistic that was not there. */
function save(table, partition, values, expect) {
  if (partition == null) return call("update_statistics", { table, values, expect });
  return call("update_partition_statistics", {
    table,
    values: { [partition]: values },
    expect: { [partition]: expect },
  });
}

/** `partition` is null for the table's own. */
export function askToSet(table, partition, statistic) {
  const name = h("input", { required: true, readonly: Boolean(statistic), autofocus: !statistic, spellcheck: "false" });
  const value = h("input", { required: true, autofocus: Boolean(statistic), spellcheck: "false" });
  name.value = statistic?.name ?? "custom-";
  value.value = statistic ? JSON.stringify(statistic.value) : "";
  ask({
    title: `${statistic ? "Edit" : "Add"} a statistic of ${partitionText(partition) ?? table}`,
    body: [field("Name", name), field("Value, as JSON", value)],
    verb: "Save",
    doing: "Saving",
    act: async () => {
      const key = statistic?.name ?? name.value;
      try {
        await save(table, partition, { [key]: valueIn(value) }, { [key]: statistic?.value ?? null });
      } catch (error) {
        if (error.kind !== "write_conflict") throw error;
        const what = statistic ? "has changed since this was opened" : "exists already";
        throw new Error(`${key} ${what}, so nothing was saved. ${LOOK_AGAIN}`);
      }
      return `Saved ${key}.`;
    },
  });
}

function drop(table, partition, { name, value }) {
  const [names, expect] = [[name], { [name]: value }];
  if (partition == null) return call("drop_statistics", { table, names, expect });
  return call("drop_partition_statistics", { table, names: { [partition]: names }, expect: { [partition]: expect } });
}

function askToDrop(table, partition, statistic) {
  const { name } = statistic;
  ask({
    title: `Drop ${name} of ${partitionText(partition) ?? table}?`,
    verb: "Drop",
    doing: "Dropping",
    isDangerous: true,
    act: async () => {
      try {
        await drop(table, partition, statistic);
      } catch (error) {
        if (error.kind !== "write_conflict") throw error;
        throw new Error(`${name} has changed since this was opened, so nothing was dropped. ${LOOK_AGAIN}`);
      }
      return `Dropped ${name}.`;
    },
  });
}

export function customStatistics(table, statistics) {
  const actions = (statistic) => [
    button("Edit…", `Edit ${statistic.name}`, () => askToSet(table, null, statistic)),
    button("Drop…", `Drop ${statistic.name}`, () => askToDrop(table, null, statistic)),
  ];
  const columns = [
    ["Name", ({ name }) => name],
    ["Value", ({ value }) => h("code", {}, JSON.stringify(value))],
    [
      "Changed",
      ({ audit }) => [age(audit.last_modified_ms, " ago"), audit.last_modifier && ` by ${audit.last_modifier}`],
    ],
    ["Actions", actions, "actions"],
  ];
  const custom = customOf(statistics);
  return [
    custom.length > 0 && grid(columns, custom),
    h(
      "div",
      { class: "pager" },
      !custom.length &&
        h("span", { class: "note" }, "None yet. They hold your own facts, such as how far a load has come."),
      button("Add…", "Add a statistic", () => askToSet(table, null)),
    ),
  ];
}

/** A partition's custom statistics, small enough for a cell. */
export function customChips(table, partition, statistics) {
  const chip = (statistic) => {
    const text = abridged(`${statistic.name} = ${JSON.stringify(statistic.value)}`, LONGEST_CHIP);
    const which = `${statistic.name} of ${partitionText(partition)}`;
    return h(
      "span",
      { class: "chip" },
      button(text, `Edit ${which}`, () => askToSet(table, partition, statistic), { title: text }),
      button("×", `Drop ${which}`, () => askToDrop(table, partition, statistic)),
    );
  };
  return h("div", { class: "chips" }, customOf(statistics).map(chip));
}
