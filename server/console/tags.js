// The commits that are kept under a name.

import { age, badge, h, section, tableLink } from "./dom.js";
import { number } from "./format.js";
import { listView, pagedList } from "./list.js";
import { look } from "./press.js";
import { user } from "./user.js";

const MOST_TABLES = 5;
const PAGE_OF_A_TABLE = 10;

function tables({ tables }) {
  if (!tables) return "all tables";
  const more = tables.length - MOST_TABLES;
  const links = tables.slice(0, MOST_TABLES).map((name, index) => [index > 0 && ", ", tableLink(name)]);
  return [links, more > 0 && h("span", { class: "note" }, ` and ${number(more)} more`)];
}

const COLUMNS = [
  ["Tag", (tag) => [tag.name, tag.hold_history && [" ", badge("holds history", "warn")]]],
  ["Commit", (tag) => tag.commit_number, "number"],
  ["Of", tables],
  ["Made", (tag) => [age(tag.created_ms, " ago"), tag.user && ` by ${tag.user}`]],
];

const NONE = ["No tags", "A tag keeps a commit under a name, whatever the retention."];

const nothing = () => (user.readsAll ? NONE : [`No tags that ${user.name} may see`, "Other tables may have some."]);

export const tagsView = () =>
  listView({ title: "Tags", noun: "tag", columns: COLUMNS, fetchRows: () => look("list_tags"), nothing });

/** For the tags of one table. */
export function tagsSection() {
  const list = pagedList("tag", COLUMNS, { size: PAGE_OF_A_TABLE });
  return { element: section("Tags", null, list.element), show: (tags) => list.show(tags, NONE) };
}
