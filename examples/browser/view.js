// Draws a sheet: its page of rows, its files and its history.

import { element, fill, make } from "./dom.js";
import { textOf } from "./values.js";

const LONGEST_CELL = 200;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function size(bytes) {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function drawRows(sheet, { page, pageCount, rows, statistics }, onEdit) {
  const alignment = (type) => (/^(u?int|float|decimal|duration)/.test(type) ? "number" : "");
  const headings = sheet.columns.map(([name, type]) =>
    make("th", { scope: "col", className: alignment(type), title: `${name}: ${type}` }, name, make("small", {}, type)),
  );
  fill("columns", [make("th", { scope: "col" }, "Row"), ...headings]);

  const lines = rows.map((row) => {
    const number = row[sheet.key];
    const edit = { id: `row-${number}`, ariaLabel: `Edit row ${number}`, onclick: () => onEdit(row, 0) };
    const cells = sheet.columns.map(([name, type], column) => {
      const text = row[name] === null ? make("i", {}, "NULL") : textOf(row[name]).slice(0, LONGEST_CELL);
      return make("td", { className: alignment(type), onclick: () => onEdit(row, column) }, text);
    });
    return make("tr", {}, make("th", { scope: "row" }, make("button", edit, number.toLocaleString("en"))), ...cells);
  });
  fill("rows", lines);

  element("no-rows").hidden = rows.length > 0;
  element("row-count").textContent = count(statistics.row_count.value, "row");
  element("file-count").textContent = count(statistics.file_count.value, "file");
  element("total-size").textContent = size(statistics.total_size.value);
  element("page").max = pageCount;
  if (document.activeElement !== element("page")) element("page").value = page + 1;
  element("page-count").textContent = pageCount.toLocaleString("en");
  element("previous").disabled = page === 0;
  element("next").disabled = page === pageCount - 1;
}

/** Replaced files stay on disk, for undoing, until they are cleaned. */
export function drawFiles(files) {
  const largest = files.reduce((most, file) => Math.max(most, file.size), 1);
  const bars = files.map((file) => {
    const bar = make("span", { className: file.isLive ? "live" : "", title: `${file.path}: ${size(file.size)}` });
    bar.style.height = `${(100 * file.size) / largest}%`;
    return bar;
  });
  fill("files", bars);
  const replaced = files.filter((file) => !file.isLive);
  const bytes = replaced.reduce((sum, file) => sum + file.size, 0);
  element("replaced").textContent = `${count(replaced.length, "replaced file")}, ${size(bytes)}`;
}

export function drawHistory(history, onRestore) {
  const items = history.map(({ commitNumber, label, operation, timeMs, user }, place) => {
    const what = label ?? (operation === "restore" ? "Went back" : operation);
    const about = make("span", {}, what, make("small", {}, `${new Date(timeMs).toLocaleTimeString()}, ${user}`));
    // The table as it was just before the latest commit, or just after an earlier one.
    const [id, text, asOf] =
      place === 0 ? ["undo", "Undo", commitNumber - 1] : [`back-${commitNumber}`, "Back to here", commitNumber];
    return make(
      "li",
      {},
      about,
      make("button", { id, ariaLabel: `${text}: ${what}`, onclick: () => onRestore(asOf) }, text),
    );
  });
  fill("history", items);
}
