// Who holds which lock, and who waits for whom.

import { call } from "./api.js";
import { ask, refresh } from "./dialog.js";
import { age, badge, button, h, heading, search, section } from "./dom.js";
import { number, partitionText, who } from "./format.js";
import { matching } from "./grid.js";
import { pagedList } from "./list.js";
import { look } from "./press.js";
import { askToAbort } from "./transactions.js";
import { user } from "./user.js";

const MOST_TARGETS = 3;
const isWaiting = (lock) => lock.state === "waiting";

function askToFree(lock) {
  const effect = isWaiting(lock) ? "will find its request gone" : "is not told, and may go on as if it held the lock";
  ask({
    title: `Free lock ${lock.lock_id}?`,
    body: h("p", {}, `${who(lock) || "Its client"} ${effect}.`),
    verb: "Free",
    doing: "Freeing",
    isDangerous: true,
    act: () => call("unlock", { lock_id: lock.lock_id }).then(() => `Freed lock ${lock.lock_id}.`),
  });
}

/** A lock that a transaction holds goes only with that transaction. */
function release(lock) {
  if (isWaiting(lock) || !lock.txn_id) return button("Free…", `Free lock ${lock.lock_id}`, () => askToFree(lock));
  const label = `Abort transaction ${lock.txn_id}, which holds lock ${lock.lock_id}`;
  return button("Abort…", label, () => askToAbort(lock.txn_id, lock));
}

function targets({ parts, partCount }) {
  const target = ({ type, database, table, partition, mutex }) => {
    const kind = badge(mutex === null ? type.replace("_", " ") : "mutex");
    return h("div", {}, kind, " ", mutex ?? table ?? `${database}.*`, partition && ` / ${partitionText(partition)}`);
  };
  const more = partCount - parts.length;
  return [parts.map(target), more > 0 && h("div", { class: "note" }, `and ${number(more)} more`)];
}

function blocker(lock) {
  const name = `lock ${lock.lock_id}${lock.txn_id ? ` of transaction ${lock.txn_id}` : ""}`;
  const since = [isWaiting(lock) ? ", waiting for " : ", held for ", age(lock.since_ms)];
  return h("div", {}, h("strong", {}, name), " ", who(lock), since);
}

const SHARED = [
  ["Lock", (lock) => lock.lock_id, "number narrow"],
  ["Transaction", (lock) => lock.txn_id, "number narrow"],
  ["On", targets],
  ["Who", who],
  ["For", (lock) => age(lock.since_ms)],
];
const WAITING = [...SHARED, ["Blocked by", (lock) => lock.blocked_by.map(blocker)], ["Actions", release, "actions"]];
const HELD = [...SHARED, ["Actions", release, "actions"]];

/** One entry for each request, from a row for each of its components. */
function requests(rows) {
  return [...Map.groupBy(rows, (row) => row.lock_id).values()].map((parts) => ({
    ...parts[0],
    parts: parts.slice(0, MOST_TARGETS),
    partCount: parts.length,
  }));
}

function nothing(isFiltered, isAnyHeld) {
  if (isFiltered) return [isAnyHeld ? "No waiting lock matches" : "No lock matches"];
  if (!user.readsAll) {
    const title = isAnyHeld ? `No waiting lock that ${user.name} may see` : `No locks that ${user.name} may see`;
    return [title, "There may be some on other tables."];
  }
  return isAnyHeld ? ["Nobody is waiting"] : ["No locks", "Writers hold them until they commit. Readers take none."];
}

export function locksView() {
  const [waitingList, heldList] = [pagedList("waiting lock", WAITING), pagedList("held lock", HELD)];
  const sections = [section("Waiting", null, waitingList.element), section("Held", null, heldList.element)];
  for (const each of sections) each.hidden = true;
  const filter = search("Search locks", () => {
    waitingList.rewind();
    heldList.rewind();
    refresh();
  });

  const load = async () => {
    const rows = await look("show_locks", { mutexes: true });
    // Each component is searched by itself, so that those which match are the ones that are shown.
    const matches = matching(filter, WAITING);
    const locks = requests(rows.filter((row) => matches({ ...row, parts: [row], partCount: 1 })));
    const waiting = locks.filter(isWaiting);
    const inTheWay = new Set(waiting.flatMap((lock) => lock.blocked_by.map((other) => other.lock_id)));
    const held = locks.filter((lock) => !isWaiting(lock));
    held.sort((a, b) => inTheWay.has(b.lock_id) - inTheWay.has(a.lock_id));
    await waitingList.show(waiting, nothing(Boolean(filter.value.trim()), held.length > 0));
    await heldList.show(held);
    sections[0].hidden = false;
    sections[0].querySelector(".heading").hidden = !locks.length;
    sections[1].hidden = !held.length;
  };
  return { element: h("div", {}, heading("Locks", filter), sections), load };
}
