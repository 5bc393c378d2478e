// Lists that come a page at a time.

import { refresh } from "./dialog.js";
import { button, empty, h, heading, region, search } from "./dom.js";
import { count, number } from "./format.js";
import { grid, matching } from "./grid.js";

const PAGE = 100;

/** Goes above its list, where the keyboard reaches it first. `turn` is given -1 or 1, and the page is then loaded again. */
export function pager(noun, turn) {
  const turner = (text, step) => {
    const element = button(text, `${text} page of ${noun}s`, () => {
      if (element.ariaDisabled) return;
      turn(step);
      refresh();
    });
    return element;
  };
  const [note, previous, next] = [h("span", { class: "note" }), turner("Previous", -1), turner("Next", 1)];
  const element = h("div", { class: "pager above", hidden: true }, note, previous, next);
  const show = (words, hasPrevious, hasNext) => {
    element.hidden = !words;
    if (note.textContent !== words) note.textContent = words;
    previous.hidden = next.hidden = !hasPrevious && !hasNext;
    // A button that is disabled outright would drop the keyboard's place at the last page.
    previous.ariaDisabled = hasPrevious ? null : "true";
    next.ariaDisabled = hasNext ? null : "true";
  };
  return { element, show };
}

/** Which of how many a page has. */
export function extent(offset, shown, total, noun) {
  if (!total) return "";
  if (!shown || shown === total) return count(total, noun);
  return `${number(offset + 1)} to ${number(offset + shown)} of ${count(total, noun)}`;
}

/** Pages through rows that are all at hand. `complete` may fetch more about those of one page. */
export function pagedList(noun, columns, { size = PAGE, complete = (rows) => rows } = {}) {
  let page = 0;
  const bar = pager(noun, (step) => {
    page += step;
  });
  const body = region((rows, offset, nothing) =>
    rows.length ? grid(columns, rows, offset) : nothing && empty(...nothing),
  );
  /** `nothing` is the title and the advice for when there are no rows. */
  const show = async (all, nothing) => {
    page = Math.max(0, Math.min(page, Math.ceil(all.length / size) - 1));
    const offset = page * size;
    const rows = await complete(all.slice(offset, offset + size));
    bar.show(extent(offset, rows.length, all.length, noun), offset > 0, offset + size < all.length);
    body.show(rows, offset, nothing);
  };
  const rewind = () => {
    page = 0;
  };
  return { element: h("div", {}, bar.element, body.element), show, rewind };
}

/** A view of one list, with a search of what it shows. */
export function listView({ title, noun, columns, fetchRows, nothing }) {
  const list = pagedList(noun, columns);
  const filter = search(`Search ${noun}s`, () => {
    list.rewind();
    refresh();
  });
  const load = async () => {
    const rows = (await fetchRows()).filter(matching(filter, columns));
    await list.show(rows, filter.value.trim() ? [`No ${noun} matches`] : nothing());
  };
  return { element: h("div", {}, heading(title, filter), list.element), load };
}
