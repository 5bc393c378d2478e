/** Lends a page's runners to its data calls. Those that wait are not counted as busy, so they cannot starve a lock's holder. */

import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { keepRunning } from "../node.js";
import { Runner } from "./runner.js";

const MOST_BUSY = 4;
/** A runner that has waited longer for its page may be waiting for another call. */
const PROMPT_MS = 50;
/** Chromium has room for some 120 instances. */
const MOST_LENT = 96;
/** A call that holds nothing yet leaves the rest to those that others may be waiting for. */
const MOST_LENT_BEFORE_QUEUEING = 32;
const MOST_IDLE = 2;
const LONGEST_IDLE_MS = 10_000;

interface Borrower {
  canQueue: boolean;
  module: WebAssembly.Module;
  resolve(runner: Runner): void;
  reject(error: unknown): void;
}

const lent = new Set<Runner>();
const idle = new Map<Runner, ReturnType<typeof setTimeout>>();
const queue = new Set<Borrower>();
let nextLook: ReturnType<typeof setTimeout> | undefined;

/** `canQueue` says that no running call can be waiting for this one. */
export async function borrowRunner(canQueue: boolean, signal: AbortSignal): Promise<Runner> {
  const module = await Runner.load();
  signal.throwIfAborted();
  return await new Promise((resolve, reject) => {
    const borrower = { canQueue, module, resolve, reject };
    signal.addEventListener("abort", () => queue.delete(borrower) && reject(signal.reason));
    queue.add(borrower);
    serveQueue();
  });
}

export function returnRunner(runner: Runner): void {
  lent.delete(runner);
  runner.listener = undefined;
  if (!runner.isSpent) {
    idle.set(runner, setTimeout(retire, LONGEST_IDLE_MS, runner));
    keepRunning(idle.get(runner), false);
  }
  serveQueue();
  if (runner.isSpent || (idle.has(runner) && idle.size > MOST_IDLE)) retire(runner);
}

function retire(runner: Runner): void {
  clearTimeout(idle.get(runner));
  idle.delete(runner);
  runner.end();
}

function serveQueue(): void {
  const isPrompt = ({ waitingSince }: Runner) => performance.now() - (waitingSince ?? Infinity) < PROMPT_MS;
  let busy = [...lent].filter(isPrompt).length;
  for (const borrower of queue) {
    if (busy >= MOST_BUSY) break;
    if (borrower.canQueue && lent.size >= MOST_LENT_BEFORE_QUEUEING) continue;
    if (lent.size >= MOST_LENT && busy > 0) break;
    queue.delete(borrower);
    if (lent.size >= MOST_LENT) {
      const message = `${MOST_LENT} scans and writes are waiting in this page; finish some, or end their loops`;
      borrower.reject(new TxnstoreError({ kind: "limit_exceeded", message }));
    } else {
      borrower.resolve(lend(borrower.module));
      busy++;
    }
  }
  clearTimeout(nextLook);
  if (queue.size > 0) nextLook = setTimeout(serveQueue, PROMPT_MS);
}

function lend(module: WebAssembly.Module): Runner {
  for (const runner of idle.keys()) if (runner.isSpent) retire(runner);
  const [runner = new Runner(module)] = idle.keys();
  clearTimeout(idle.get(runner));
  idle.delete(runner);
  runner.waitingSince = undefined;
  lent.add(runner);
  return runner;
}
