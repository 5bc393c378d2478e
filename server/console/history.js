// A table's commits, newest first, a page at a time.

import { age, badge, empty, h, region, section } from "./dom.js";
import { count, number } from "./format.js";
import { grid } from "./grid.js";
import { pager } from "./list.js";
import { look } from "./press.js";

const PAGE = 10;

/** Version 0.1.0 counted a commit's rows only as a whole. */
function operation({ operation, inserted, rows }) {
  return [operation, inserted == null && rows !== 0 && h("div", { class: "note" }, count(rows, "row"))];
}

function render(commits, tags, before) {
  if (!commits.length) return empty(`No ${before ? "earlier " : ""}commits within the retention period`);
  const tagsOf = (commit) => tags.filter((tag) => tag.commit_number === commit.commit_number);
  const columns = [
    ["Commit", (commit) => commit.commit_number, "number narrow"],
    ["When", (commit) => age(commit.time_ms, " ago")],
    ["Operation", operation],
    ["Inserted", (commit) => number(commit.inserted), "number"],
    ["Updated", (commit) => number(commit.updated), "number"],
    ["Deleted", (commit) => number(commit.deleted), "number"],
    ["User", (commit) => commit.user],
    ["Label", (commit) => commit.label],
    ["Tags", (commit) => tagsOf(commit).map((tag) => [badge(tag.name, "busy"), " "])],
  ];
  return grid(columns, commits, before);
}

export function historySection(table) {
  /** For each page after the first, up to the one that is wanted: the commit that it comes before. */
  let befores = [];
  let shown;
  const body = region(render);
  const bar = pager("commit", (step) => {
    befores = step < 0 ? shown.befores.slice(0, -1) : [...shown.befores, shown.last];
  });

  const load = async (tags) => {
    const asked = befores;
    const found = await look("history", { table, before: asked.at(-1), limit: PAGE + 1 });
    const commits = found.slice(0, PAGE);
    shown = { befores: asked, last: commits.at(-1)?.commit_number };
    const [hasNewer, hasOlder] = [asked.length > 0, found.length > PAGE];
    bar.show(hasNewer || hasOlder ? `Page ${number(asked.length + 1)}, newest first` : "", hasNewer, hasOlder);
    body.show(commits, tags, asked.at(-1));
  };
  return { element: section("History", null, bar.element, body.element), load };
}
