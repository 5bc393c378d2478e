/** Lends a page's runners to its data calls. Those that wait are not counted as busy, so they cannot starve a lock's holder. */

import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { keepRunning } from "../node.js";
import { Runner } from "./runner.js";

const MOST_BUSY = 4;
/** A runner that has waited longer for its page may be waiting for another call. */
const PROMPT_MS = 50;
/** Chromium has room for some 120 instances, and Firefox takes seconds over each one past 90. */
const MOST_LENT = 80;
/** Calls that hold nothing yet leave the rest to those that others may be waiting for. */
const MOST_FROM_LINES = 48;
const LONGEST_LINE = 16;
/** Beyond either, for a call that the others may be waiting for. */
const SPARE = 16;
/** With every runner lent and none given back for this long, none may ever be. */
const PATIENCE_MS = 5000;
const MOST_IDLE = 2;
const LONGEST_IDLE_MS = 10_000;

interface Borrower {
  line: string | undefined;
  /** Later ones have higher numbers. */
  number: number;
  module: WebAssembly.Module;
  resolve(runner: Runner): void;
  reject(error: unknown): void;
}

const lent = new Map<Runner, Borrower>();
const idle = new Map<Runner, ReturnType<typeof setTimeout>>();
const queue = new Set<Borrower>();
let nextLook: ReturnType<typeof setTimeout> | undefined;
let lastNumber = 0;
let lastChange = 0;

/**
 * A call that holds no lock and no snapshot yet has a `line`, which is the name of its table. Those in one line tend to
 * wait for the same lock, so only some of them get a runner to wait in.
 */
export async function borrowRunner(line: string | undefined, signal: AbortSignal): Promise<Runner> {
  const stopped = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  const module = await Promise.race([Runner.load(), stopped]);
  signal.throwIfAborted();
  return await new Promise((resolve, reject) => {
    const borrower = { line, number: ++lastNumber, module, resolve, reject };
    signal.addEventListener("abort", () => queue.delete(borrower) && reject(signal.reason));
    queue.add(borrower);
    serveQueue();
  });
}

export function returnRunner(runner: Runner): void {
  lent.delete(runner);
  lastChange = performance.now();
  runner.listener = undefined;
  runner.mustOutlastSuspension = false;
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
  let busy = [...lent.keys()].filter(isPrompt).length;
  // If all wait, the latest call may be the one that they wait for: a lock's holder makes it after they came.
  const latest = busy === 0 && performance.now() - lastChange > PROMPT_MS ? [...queue].at(-1) : undefined;
  const fullLines = new Set<Borrower["line"]>();
  for (const borrower of queue) {
    if (busy >= MOST_BUSY) break;
    if (lent.size >= MOST_LENT && (busy > 0 || performance.now() - lastChange < PATIENCE_MS)) break;
    if (borrower !== latest && fullLines.has(borrower.line)) continue;
    if (!hasRoomInLine(borrower, borrower === latest)) {
      fullLines.add(borrower.line);
      continue;
    }
    queue.delete(borrower);
    if (lent.size >= MOST_LENT) {
      const message = `${MOST_LENT} scans and writes are waiting in this page; finish some, or end their loops`;
      borrower.reject(new TxnstoreError({ kind: "limit_exceeded", message }));
    } else {
      borrower.resolve(lend(borrower));
      busy++;
    }
  }
  clearTimeout(nextLook);
  if (queue.size > 0) nextLook = setTimeout(serveQueue, PROMPT_MS);
}

function hasRoomInLine({ line, number }: Borrower, isLatest: boolean): boolean {
  if (line === undefined) return true;
  const fromLines = [...lent.values()].filter((other) => other.line !== undefined);
  const ahead = fromLines.filter((other) => other.line === line);
  const isLineFull = ahead.length >= LONGEST_LINE;
  if (!isLineFull && fromLines.length < MOST_FROM_LINES) return true;
  const hasSpare = ahead.length < LONGEST_LINE + SPARE && fromLines.length < MOST_FROM_LINES + SPARE;
  // Once the latest is seen to wait as well, those before it stay where they are.
  return isLatest && hasSpare && (isLineFull ? ahead : fromLines).every((other) => other.number < number);
}

function lend(borrower: Borrower): Runner {
  for (const runner of idle.keys()) if (runner.isSpent) retire(runner);
  const [runner = new Runner(borrower.module)] = idle.keys();
  clearTimeout(idle.get(runner));
  idle.delete(runner);
  runner.waitingSince = undefined;
  lent.set(runner, borrower);
  lastChange = performance.now();
  return runner;
}
