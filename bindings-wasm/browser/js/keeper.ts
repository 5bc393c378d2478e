/** Keeps the handles' transactions and locks alive, and ends those whose handles have gone. */

import type { Integer } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";

/** Short enough to follow a change of `txn_timeout_ms`. A tick that finds nothing due only reads. */
const TICK_MS = 250;
const FIRST_TICK_MS = 10;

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

  async #run(): Promise<void> {
    const { connection } = this;
    const ids = (kind: Kept["kind"]) => [...this.#alive].filter((kept) => kept.kind === kind).map(({ id }) => id);
    let [lastBeat, pause] = [performance.now(), FIRST_TICK_MS];
    this.#isRunning = true;
    while (!connection.isClosed && this.#alive.size + this.#abandoned.size > 0) {
      await connection.transport.sleep(pause);
      try {
        const interval =
          Number((await connection.call<{ txn_timeout_ms: Integer }>("get_timeouts")).txn_timeout_ms) / 4;
        const now = performance.now();
        pause = Math.min(interval, TICK_MS);
        if (now - lastBeat >= interval) {
          await connection.call("keep_alive", { txn_ids: ids("txn"), lock_ids: ids("lock") });
          lastBeat = now;
        }
        await this.endAbandoned();
      } catch {
        // The next tick tries again; a holder that is lost meanwhile learns it at its next call.
        pause = TICK_MS;
      }
    }
    this.#isRunning = false;
  }
}
