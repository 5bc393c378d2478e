// A table's partitions, a page at a time, so that their number does not matter.

import { call } from "./api.js";
import { chart } from "./chart.js";
import { askToCompact } from "./compactions.js";
import { refresh } from "./dialog.js";
import { button, empty, grid, h, region, search, section, validity } from "./dom.js";
import { count } from "./format.js";
import { askToSet, customChips, figureColumns, figuresOf } from "./statistics.js";

const PAGE = 100;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** The server's order, by code point. An object's own order puts names such as "7" first. */
function asStored(one, other) {
  const [a, b] = [one, other].map((name) => Array.from(name, (character) => character.codePointAt(0)));
  const at = a.findIndex((point, index) => point !== b[index]);
  return at < 0 ? a.length - b.length : a[at] - (b[at] ?? -1);
}

function columns(table) {
  const actions = ({ name, hasData }) => [
    button("Add statistic…", `Add a statistic to ${name}`, () => askToSet(table.name, name)),
    hasData && button("Compact…", `Compact ${name}`, () => askToCompact(table, name)),
  ];
  return [
    ["Partition", ({ name }) => name],
    ...figureColumns,
    ["Statistics", ({ hasData, rows }) => hasData && validity(rows != null)],
    ["Custom", ({ name, statistics }) => customChips(table.name, name, statistics)],
    ["Actions", actions, "actions"],
  ];
}

export function partitionsSection(name) {
  /** Where each page up to the one that is shown starts. */
  let starts = [""];
  const turnTo = (pages) => {
    starts = pages;
    refresh();
  };
  const jump = search("Go to a partition", () => turnTo(jump.value ? ["", jump.value] : [""]));

  const pager = (shown, pages, nextStart) => {
    const isPaged = pages.length > 1 || nextStart != null;
    const turners = [
      button("Previous", "Previous page", () => turnTo(pages.slice(0, -1)), { disabled: pages.length === 1 }),
      button("Next", "Next page", () => turnTo([...pages, nextStart]), { disabled: nextStart == null }),
    ];
    const note = h("span", { class: "note" }, count(shown, "partition"), isPaged && " on this page");
    return h("div", { class: "pager" }, note, isPaged && turners);
  };
  const page = region((table, partitions, pages, nextStart) => [
    partitions.length > 0
      ? h("div", { class: "partitions" }, h("div", {}, grid(columns(table), partitions)), chart(partitions))
      : empty(pages.length > 1 ? "No partition from here on" : "No partitions yet"),
    partitions.length + pages.length > 1 && pager(partitions.length, pages, nextStart),
  ]);
  const element = section("Partitions", jump, page.element);
  element.hidden = true;

  const load = async (table) => {
    const pages = starts;
    const listed = await call("list_partition_statistics", { table: name, start: pages.at(-1), limit: PAGE + 1 });
    const names = Object.keys(listed).sort(asStored);
    const partitions = names
      .slice(0, PAGE)
      .sort(naturally)
      .map((name) => ({ name, statistics: listed[name], ...figuresOf(listed[name]) }));
    element.hidden = !table.partition_keys.length && !names.length && pages.length === 1;
    page.show({ name: table.name, managed: table.managed }, partitions, pages, names[PAGE]);
  };
  return { element, load };
}
