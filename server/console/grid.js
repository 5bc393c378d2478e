// Rows and columns. Each column is `[title, cell, class]`.

import { showInFull } from "./dialog.js";
import { button, h } from "./dom.js";
import { start } from "./format.js";

const LONGEST_TEXT = 100;
// In the columns whose lines do not wrap.
const LONGEST_BY_CLASS = { number: 42, value: 60 };

const controlsIn = (element) => [...element.querySelectorAll("a, button")];

/** Cuts each long text in an element short, and puts a button after it that shows all of it. */
export function shortened(element, title, most = LONGEST_TEXT) {
  const texts = document.createNodeIterator(element, NodeFilter.SHOW_TEXT);
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    const whole = text.data;
    if (whole.length <= most || text.parentElement.closest("a, button")) continue;
    text.data = start(whole, most);
    text.after(button("…", `Show all of ${title}`, () => showInFull(title, whole), { title: "Show all" }));
  }
  return element;
}

function cell([title, content, kind], row, number) {
  return shortened(h("td", { class: kind }, content(row)), `${title} in row ${number}`, LONGEST_BY_CLASS[kind]);
}

/** Tab stops in one row, and the arrows lead to the others, so that a long list is not in the keyboard's way. */
function rove(body) {
  const rows = [...body.rows].filter((row) => controlsIn(row).length > 0);
  const stopIn = (current) => {
    for (const control of controlsIn(body)) control.tabIndex = current.contains(control) ? 0 : -1;
  };
  if (rows.length) stopIn(rows[0]);
  body.addEventListener("focusin", ({ target }) => stopIn(target.closest("tr")));
  body.addEventListener("keydown", (event) => {
    const at = rows.indexOf(event.target.closest("tr"));
    const next = rows[{ ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: rows.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    const beneath = next.cells[event.target.closest("td").cellIndex];
    const place = controlsIn(event.target.closest("td")).indexOf(event.target);
    (controlsIn(beneath)[place] ?? controlsIn(next)[0]).focus();
  });
  return body;
}

/** `page` is anything that differs from one page of a list to the next. */
export function grid(columns, rows, page) {
  const titles = columns.map(([title, , kind]) => shortened(h("th", { scope: "col", class: kind }, title), "the name"));
  const cells = (row, index) => columns.map((column) => cell(column, row, index + 1));
  const lines = rows.map((row, index) => h("tr", {}, cells(row, index)));
  const table = h("table", {}, h("thead", {}, h("tr", {}, titles)), rove(h("tbody", {}, lines)));
  return h("div", { class: "scroll", "data-page": page }, table);
}

const plain = (text) => text.replace(/\s+/g, " ").trim().toLowerCase();

/** Whether a row, as these columns show it, has the text in a search box. Its buttons do not count. */
export function matching(input, columns) {
  const wanted = plain(input.value);
  const searched = columns.filter(([, , kind]) => kind !== "actions");
  return (row) => !wanted || plain(searched.map((column) => cell(column, row).textContent).join(" ")).includes(wanted);
}
