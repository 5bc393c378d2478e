/**
 * Maintenance in the background, as `warehouse/src/upkeep/background.rs` does it on a thread. Of all the openers that
 * ask for it, the one that holds a mutex does it.
 */

import type { Backend } from "../../../bindings-js/backend.js";
import { hasKind } from "../../../bindings-js/errors.js";
import { newScopeNumber } from "../../../bindings-js/scopes.js";
import type { Integer } from "../../../bindings-js/values.js";
import { type Connection, unlessAborted } from "./connection.js";

const MUTEX = "txnstore.maintain";

/** After a round it rests for so many times as long as that took, within these bounds. */
const REST_PER_WORK = 4;
const SHORTEST_REST_MS = 1000;
const LONGEST_REST_MS = 10_000;

/** With no commit, only the passing of the retention makes work. */
const IDLE_MS = 4000;

/** Never rejects. */
export async function maintainUntil(signal: AbortSignal, store: Backend, connection: Connection): Promise<void> {
  const maintainer = new Maintainer(signal, store, connection);
  do {
    await maintainer.lead().catch((error) => {
      // A page that was frozen has lost the mutex and its transactions, and only has to queue again.
      if (!signal.aborted && !hasKind(error, "no_such_lock", "txn_aborted")) maintainer.report([error.message]);
    });
  } while (await maintainer.rest(IDLE_MS));
}

class Maintainer {
  #reported: string[] = [];

  constructor(
    private readonly signal: AbortSignal,
    private readonly store: Backend,
    private readonly connection: Connection,
  ) {}

  /** At its end the mutex is free for an opener that may do better. */
  async lead(): Promise<void> {
    const { signal, store, connection } = this;
    const request = { key: MUTEX, timeoutMs: Number.MAX_SAFE_INTEGER };
    const [mutex, lock_id] = await store.open<Integer>("mutex", request, { signal, scope: newScopeNumber() });
    try {
      for (;;) {
        await connection.call("peek_lock", { lock_id });
        const [seen, began] = [await connection.waitForCommit({ after: 0 }, signal), performance.now()];
        this.report((await store.ask<{ failures: string[] }>("maintain", {}, { signal })).failures);
        const restMs = Math.max((performance.now() - began) * REST_PER_WORK, SHORTEST_REST_MS);
        if (!(await this.rest(Math.min(restMs, LONGEST_REST_MS)))) return;
        await connection.waitForCommit({ after: seen ?? 0, wait_ms: IDLE_MS }, signal);
      }
    } finally {
      // What cannot be released now is tried again in the background.
      await mutex.ask("release").catch(() => {});
    }
  }

  /** False once the store is closed, or is gone for good. */
  async rest(ms: number): Promise<boolean> {
    const slept = this.connection.transport.sleep(ms).then((reply) => !reply || "result" in reply);
    return (await unlessAborted(slept, this.signal).catch(() => false)) && !this.connection.isClosed;
  }

  /** A failure that goes on is told once. */
  report(failures: string[]): void {
    for (const failure of failures.filter((failure) => !this.#reported.includes(failure))) {
      console.warn(`txnstore: maintenance failed, and will be tried again: ${failure}`);
    }
    this.#reported = failures;
  }
}
