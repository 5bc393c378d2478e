/** Keeps the handles' transactions and locks alive, and ends those whose handles have gone. */

import type { Integer } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";

/** Short enough to follow a change of `txn_timeout_ms`. A tick that finds nothing due only reads. */
const TICK_MS = 250;
const FIRST_TICK_MS = 10;
/** Bounds the calls that pile up at an owner which never answers. */
const MOST_STALLED = 64;

export interface Kept {
  kind: "txn" | "lock";
  id: Integer;
}

export class Keeper {
  readonly #alive = new Set<Kept>();
  /** Those that could not be ended when their handles asked. */
  readonly #abandoned = new Set<Kept>();
  readonly #collected = new FinalizationRegistry<Kept>((kept) => this.abandon(kept));
  #isRunning = false;

  constructor(private readonly connection: Connection) {}

  /** Keeps it until it is forgotten, or `handle` is collected. */
  keep(handle: object, kind: Kept["kind"], id: Integer): Kept {
    const kept = { kind, id };
    this.#alive.add(kept);
    this.#collected.register(handle, kept);
    if (!this.#isRunning) void this.#run();
    return kept;
  }

  forget(kept: Kept): void {
    this.#alive.delete(kept);
  }

  /** Has it ended as soon as the store can be written. */
  abandon(kept: Kept): void {
    if (this.#alive.delete(kept)) this.#abandoned.add(kept);
  }

  /** For when the store is being closed. Its calls have been sent when this returns. */
  endAll(): Promise<void> {
    for (const kept of this.#alive) this.abandon(kept);
    return this.endAbandoned();
  }

  /** Before a request for a lock too, since what they hold would pass for the caller's own. */
  async endAbandoned(): Promise<void> {
    const end = async (kept: Kept) => {
      if (kept.kind === "txn") await this.connection.call("abort_txns", { txn_ids: [kept.id] });
      else await this.connection.call("unlock", { lock_id: kept.id });
      this.#abandoned.delete(kept);
    };
    await Promise.allSettled([...this.#abandoned].map(end));
  }

  /** Only keeps the time. The chores call the store, so that neither an error nor a stall holds this up. */
  async #run(): Promise<void> {
    const { connection } = this;
    const ids = (kind: Kept["kind"]) => [...this.#alive].filter((kept) => kept.kind === kind).map(({ id }) => id);
    let knownIntervalMs: number | undefined;
    const learning = new Chore(async () => {
      knownIntervalMs = Number((await connection.call<{ txn_timeout_ms: Integer }>("get_timeouts")).txn_timeout_ms) / 4;
    });
    const beating = new Chore(() => connection.call("keep_alive", { txn_ids: ids("txn"), lock_ids: ids("lock") }));
    const ending = new Chore(() => this.endAbandoned());
    this.#isRunning = true;
    while (!connection.isClosed && this.#alive.size + this.#abandoned.size > 0) {
      const woken = await connection.transport.sleep(Math.min(knownIntervalMs ?? FIRST_TICK_MS, TICK_MS));
      // The worker has failed for good, and its pauses take no time.
      if (woken && "error" in woken) break;
      const intervalMs = knownIntervalMs ?? TICK_MS;
      const patienceMs = Math.max(intervalMs, TICK_MS);
      learning.startIfDue(0, patienceMs);
      beating.startIfDue(intervalMs, patienceMs);
      ending.startIfDue(0, patienceMs);
    }
    this.#isRunning = false;
  }
}

/** A call that is made again and again. One that stalls does not hold up the next. */
class Chore {
  #latest = { startedAt: performance.now(), state: "done" as "running" | "done" | "failed" };
  #underWay = 0;

  constructor(private readonly work: () => Promise<unknown>) {}

  /** It is due `periodMs` after the start of a run that went well, and `patienceMs` after that of one that stalls. */
  startIfDue(periodMs: number, patienceMs: number): void {
    const pauseMs = { done: periodMs, running: patienceMs, failed: TICK_MS }[this.#latest.state];
    if (performance.now() - this.#latest.startedAt >= pauseMs && this.#underWay < MOST_STALLED) void this.#run();
  }

  async #run(): Promise<void> {
    this.#latest = { startedAt: performance.now(), state: "running" };
    const run = this.#latest;
    this.#underWay++;
    try {
      await this.work();
      run.state = "done";
    } catch {
      // A holder that is lost meanwhile learns it at its next call.
      run.state = "failed";
    }
    this.#underWay--;
  }
}
