/** An opener's worker. It holds the opener's locks, waits for its turn to be the owner, and has a clock that is not throttled. */

import { TxnstoreError } from "../../../bindings-js/errors.js";
import { beginLoad, finishLoad, hasStore, requireNoStore, undoUnfinishedLoad } from "./archive.js";
import { hold, holdUnlessTaken, knock } from "./locks.js";
import { failureTo } from "./opfs.js";
import { Owner } from "./owner.js";
import { type Answer, namesOf, refusalFor, type Start, type Task, type ToWorker } from "./protocol.js";

interface Opener {
  start: Start;
  owner: Owner;
  release(): Promise<unknown>;
}

let joining: Promise<Opener>;

function tell(answer: Answer): void {
  postMessage(answer);
}

async function join(start: Start): Promise<Opener> {
  const { root, archive } = start;
  if (archive) await requireNoStore(root);
  if (start.mustExist && !(await hasStore(root))) {
    throw new TxnstoreError({ kind: "not_found", message: `there is no store at ${root}`, context: { path: root } });
  }
  const names = namesOf(root);
  const use = await holdUnlessTaken(names.use, start.isExclusive ? "exclusive" : "shared");
  const message = "the store is already open, and one of the two openers asks for exclusive use";
  if (!use) throw new TxnstoreError({ kind: "unavailable", message, retryable: true });
  if (archive) await beginLoad(root, archive);
  const signOfLife = await hold(names.signOfLife(start.opener));
  const owner = new Owner(start, tell);
  // Held until the worker ends.
  void hold(names.ownership).then(() => owner.takeOver());
  return { start, owner, release: () => Promise.all([use(), signOfLife?.()]) };
}

async function leave({ start, owner, release }: Opener): Promise<void> {
  await owner.close();
  if (start.archive) await undoUnfinishedLoad(start.root);
  await release();
}

async function keepLoaded({ root, archive }: Start): Promise<void> {
  const message = "the page was frozen while it loaded the archive; load it again";
  if (!archive) throw new TxnstoreError({ kind: "unavailable", message });
  await finishLoad(root);
}

async function perform(task: Task): Promise<void> {
  if ("start" in task) joining = join(task.start);
  const opener = await joining;
  if ("sleep" in task) await new Promise((resolve) => setTimeout(resolve, task.sleep));
  if ("knock" in task) knock(namesOf(opener.start.root).ownership);
  if ("belongTo" in task) opener.owner.expectedStoreId = task.belongTo;
  if ("keepLoaded" in task) await keepLoaded(opener.start);
  if ("close" in task) await leave(opener);
}

addEventListener("message", async ({ data }: MessageEvent<ToWorker>) => {
  if ("call" in data) return tell(await (await joining).owner.answer(data.call));
  try {
    await perform(data);
    tell({ id: data.id, result: "null" });
  } catch (error) {
    tell({ id: data.id, ...refusalFor(failureTo("use", "the browser's storage", error)) });
  }
});
