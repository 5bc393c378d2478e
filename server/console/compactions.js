// The compaction queue and its history.

import { call, inTurns } from "./api.js";
import { ask, field } from "./dialog.js";
import { age, badge, h, tableLink } from "./dom.js";
import { count, partitionText, timeTaken } from "./format.js";
import { listView } from "./list.js";
import { look } from "./press.js";
import { user } from "./user.js";

const TONES = { working: "busy", failed: "bad", attempted: "warn" };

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
    title: `Compact ${partitionText(partition) ?? table}`,
    body: [h("p", {}, effect), field("Type", type)],
    verb: "Compact",
    doing: "Queueing",
    act,
  });
}

const note = (text) => text && h("div", { class: "note" }, text);

/** A job is done once its files are in use. Those that it replaced may be kept for as long as the retention. */
function state(job) {
  if (job.state === "succeeded") return badge("done", "good");
  if (job.state === "ready for cleaning") return [badge("done", "good"), " ", note("Old files are still kept")];
  return [badge(job.state, TONES[job.state]), " ", note(job.error)];
}

function took(job) {
  if (job.state === "working") return age(job.started_ms, " so far");
  return job.took_ms != null && timeTaken(job.took_ms);
}

const COLUMNS = [
  ["Job", (job) => job.id, "number narrow"],
  ["Table", (job) => tableLink(job.table)],
  ["Partition", (job) => partitionText(job.partition)],
  ["Type", (job) => job.type],
  ["State", state],
  ["Queued", (job) => age(job.queued_ms, " ago")],
  ["Took", took, "number"],
  ["Worker", (job) => job.worker_id],
];

const isPending = (job) => job.state === "initiated" || job.state === "working";

function nothing() {
  if (!user.readsAll) return [`No compactions that ${user.name} may see`, "Other tables may have some."];
  return [
    "No compactions",
    "Maintenance starts one when a partition has many small files. So can you, on a table’s page.",
  ];
}

async function jobs() {
  return (await look("show_compact")).sort((a, b) => isPending(b) - isPending(a) || b.id - a.id);
}

export const compactionsView = () =>
  listView({ title: "Compactions", noun: "compaction", columns: COLUMNS, fetchRows: jobs, nothing });
