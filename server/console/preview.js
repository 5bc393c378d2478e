// A table's first rows that match a filter. They are read only when asked for, since that reads data files.

import { preview } from "./api.js";
import { empty, h, problemLine, section } from "./dom.js";
import { count } from "./format.js";
import { grid } from "./grid.js";

const SHOW = "Show rows";

function render({ columns, rows, more }, isFiltered) {
  if (!rows.length) return [empty(isFiltered ? "No row matches" : "No rows")];
  const column = ([name, type], place) => [
    name,
    (row) => row[place] ?? h("span", { class: "null" }, "NULL"),
    /^(u?int|float|decimal)/.test(type) ? "number" : "value",
  ];
  const rowCount = count(rows.length, "row");
  const words = `${more ? `The first ${rowCount}` : rowCount}, read at ${new Date().toLocaleTimeString()}`;
  return [h("div", { class: "pager above" }, h("span", { class: "note" }, words)), grid(columns.map(column), rows)];
}

export function previewSection(table) {
  const filter = h("input", {
    type: "search",
    "aria-label": "Filter rows, in SQL",
    placeholder: "Filter, such as total > 100",
    spellcheck: "false",
  });
  const [submit, problem, body] = [h("button", {}, SHOW), problemLine(), h("div", { class: "rows" })];
  let reading;
  const stop = () => reading?.abort();
  const showBusy = (isBusy) =>
    Object.assign(submit, { ariaBusy: isBusy || null, textContent: isBusy ? "Reading…" : SHOW });

  const onsubmit = async (event) => {
    event.preventDefault();
    stop();
    reading = new AbortController();
    const [{ signal }, where] = [reading, filter.value.trim() || null];
    showBusy(true);
    let drawn = [];
    let failure = null;
    try {
      drawn = render(await preview(table, where, signal), where !== null);
    } catch (error) {
      failure = error;
    }
    if (signal.aborted) return;
    showBusy(false);
    problem.show(failure);
    body.replaceChildren(...drawn);
  };
  const form = h("form", { class: "filter", onsubmit }, filter, submit);
  return { element: section("Rows", form, problem.element, body), stop };
}
