// A table's partitions, a page at a time, in the order of their values.

import { chart } from "./chart.js";
import { askToCompact } from "./compactions.js";
import { refresh } from "./dialog.js";
import { button, empty, h, problemLine, region, search, section, validity } from "./dom.js";
import { partitionText } from "./format.js";
import { grid } from "./grid.js";
import { extent, pager } from "./list.js";
import { look } from "./press.js";
import { askToSet, customChips, figureColumns, figuresOf } from "./statistics.js";

function columns(table) {
  const actions = ({ name, hasData }) => [
    button("Add statistic…", `Add a statistic to ${partitionText(name)}`, () => askToSet(table.name, name)),
    hasData && button("Compact…", `Compact ${partitionText(name)}`, () => askToCompact(table, name)),
  ];
  return [
    ["Partition", ({ name }) => partitionText(name), "value"],
    ...figureColumns,
    ["Statistics", ({ hasData, rows }) => hasData && validity(rows != null)],
    ["Custom", ({ name, statistics }) => customChips(table.name, name, statistics)],
    ["Actions", actions, "actions"],
  ];
}

function render(table, { partitions, total }, place) {
  if (!partitions.length) return empty(total ? "No partition from here on" : "No partitions yet");
  const rows = partitions.map((partition) => ({ ...partition, ...figuresOf(partition.statistics) }));
  return h(
    "div",
    { class: "partitions" },
    h("div", {}, grid(columns(table), rows, JSON.stringify(place))),
    chart(rows),
  );
}

export function partitionsSection(name) {
  /** The arguments that say where a page starts: those that were asked for last, and those of the page that is shown. */
  let wanted = {};
  let shown = { place: wanted };
  const [problem, body] = [problemLine(), region(render)];
  const goTo = (place) => {
    wanted = place;
    problem.show(null);
  };
  const bar = pager("partition", (step) => {
    jump.value = "";
    goTo({ start: step < 0 ? shown.page.previous : shown.page.next });
  });
  const jump = search("Go to a partition", () => {
    goTo({ go_to: jump.value });
    refresh();
  });
  const element = section("Partitions", jump, problem.element, bar.element, body.element);
  element.hidden = true;

  const load = async (table) => {
    const place = wanted;
    try {
      shown = { place, page: await look("browse_partitions", { table: name, ...place }) };
    } catch (error) {
      if (error.kind !== "invalid_argument" || !place.go_to) throw error;
      // What was typed is not a value of the key, or is not one yet. The page stays.
      if (place === wanted) {
        goTo(shown.place);
        problem.show(error);
      }
      return;
    }
    const { offset, partitions, total, previous, next } = shown.page;
    element.hidden = !table.partition_keys.length && !total;
    bar.show(extent(offset, partitions.length, total, "partition"), previous != null, next != null);
    body.show({ name: table.name, managed: table.managed }, shown.page, place);
  };
  return { element, load };
}
