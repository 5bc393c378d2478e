// The compaction queue and its history.

import { call, inTurns } from "./api.js";
import { ask, field, refresh } from "./dialog.js";
import { age, badge, capped, empty, grid, h, heading, matching, region, search, tableLink } from "./dom.js";
import { count, duration } from "./format.js";

const TONES = { working: "busy", "ready for cleaning": "good", succeeded: "good", failed: "bad", attempted: "warn" };

/** `partition` is null for the whole table. */
export function askToCompact({ name: table, managed }, partition) {
  const type = h(
    "select",
    {},
    h("option", { value: "major" }, "Major: merge the base and the deltas"),
    h("option", { value: "minor" }, "Minor: merge only the deltas"),
  );
  const act = async () => {
    const jobs = managed
      ? await call("find_needed_compactions", { table, type: type.value, partitions: partition && [partition] })
      : [{ table, partition, type: type.value }];
    await inTurns(jobs, (job) => call("compact", job));
    return jobs.length ? `Queued ${count(jobs.length, "compaction")}.` : "There is nothing to merge.";
  };
  const effect = managed
    ? "It blocks no reader and no writer."
    : "The table is foreign, so an outside worker must run it.";
  ask({
    title: `Compact ${partition ?? table}`,
    body: [h("p", {}, effect), field("Type", type)],
    verb: "Compact",
    act,
  });
}

const COLUMNS = [
  ["Job", (job) => job.id, "number narrow"],
  ["Table", (job) => tableLink(job.table)],
  ["Partition", (job) => job.partition],
  ["Type", (job) => job.type],
  ["State", (job) => [badge(job.state, TONES[job.state]), job.error && h("div", { class: "note" }, job.error)]],
  ["Queued", (job) => age(job.queued_ms, " ago")],
  ["Took", (job) => job.started_ms && (job.ended_ms ? duration(job.ended_ms - job.started_ms) : age(job.started_ms))],
  ["Worker", (job) => job.worker_id],
];

const isPending = (job) => job.state === "initiated" || job.state === "working";

function render({ rows, total }, isFiltered) {
  if (total) return grid(COLUMNS, rows, total);
  if (isFiltered) return empty("No compaction matches");
  return empty(
    "No compactions",
    "Maintenance starts one when a partition has many small files. So can you, on a table’s page.",
  );
}

export function compactionsView() {
  const [filter, list] = [search("Search compactions", refresh), region(render)];
  const load = async () => {
    const jobs = (await call("show_compact")).filter(matching(filter));
    list.show(capped(jobs.sort((a, b) => isPending(b) - isPending(a) || b.id - a.id)), Boolean(filter.value));
  };
  return { element: h("div", {}, heading("Compactions", filter), list.element), load };
}
