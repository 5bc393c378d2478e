/**
 * Gathers many callers' small writes into shared appends. It is not the warehouse's writer, which needs a thread, and
 * which each write would have to cross to by itself.
 */

import type { Closing } from "./closing.js";
import type { Data } from "./data.js";
import { hasKind, invalid, TxnstoreError } from "./errors.js";
import type { Commit } from "./generated/operations.js";
import { type CallOptions, checked, milliseconds } from "./options.js";
import { asyncDispose, outsideScopes } from "./scopes.js";
import type { Table } from "./table.js";
import type { AnyRow, DataOf } from "./typed.js";

/** When a writer commits what it has gathered. */
export interface WriterOptions {
  /** Once so many rows wait. A write that would make them more waits for a later commit. By default 10,000. */
  maxRows?: number;
  /** Once the first of them has waited so long. By default 10. */
  maxDelayMs?: number;
}

interface Write {
  data: Data;
  /** The room that it takes in a commit. */
  rows: number;
  madeAt: number;
  resolve(commit: Commit): void;
  reject(error: unknown): void;
}

/** How an append's refusal of an unknown column ends. */
const TO_ADD = " (add_columns would add it)";

/** A timer of more would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Appends the rows of many callers in few commits, one at a time and in the order of the calls. */
export class Writer<T = AnyRow> {
  readonly #table: Table<T>;
  readonly #closing: Closing;
  readonly #wake = () => this.#startCommit();
  readonly #maxRows: number;
  readonly #maxDelayMs: number;
  /** Their rows are still the callers' own. Only those of the commit under way are copied. */
  readonly #waiting = new Set<Write>();
  #waitingRows = 0;
  #committing: Promise<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  /** @internal */
  constructor(table: Table<T>, options: WriterOptions | undefined, closing: Closing) {
    const given = checked(options, "maxRows", "maxDelayMs");
    if ("signal" in given) throw invalid("a writer takes no signal; give one to each write");
    this.#table = table;
    this.#closing = closing;
    this.#maxRows = given.maxRows ?? 10_000;
    this.#maxDelayMs = milliseconds(given.maxDelayMs ?? 10, "maxDelayMs");
    if (!Number.isInteger(this.#maxRows) || this.#maxRows < 1) throw invalid("maxRows must be a whole number above 0");
  }

  /**
   * Adds rows, and resolves once they have committed, with the commit that they share with others'. Rows that do not fit
   * the table fail only this call. Data that is not an array gets a commit of its own. The signal withdraws a write
   * whose commit has not begun.
   */
  async write(data: DataOf<T>, options?: CallOptions): Promise<Commit> {
    const { signal } = checked(options);
    signal?.throwIfAborted();
    if (this.#isClosed) throw invalid("the writer is closed");
    const rows = Array.isArray(data) ? Math.max(data.length, 1) : this.#maxRows;
    let withdraw = () => {};
    const committed = new Promise<Commit>((resolve, reject) => {
      const write = { data: data as Data, rows, madeAt: performance.now(), resolve, reject };
      withdraw = () => {
        if (this.#remove(write)) reject(signal?.reason);
        this.#advance();
      };
      this.#waiting.add(write);
      this.#waitingRows += rows;
    });
    signal?.addEventListener("abort", withdraw);
    this.#advance();
    return await committed.finally(() => signal?.removeEventListener("abort", withdraw));
  }

  /** Commits the writes that are waiting, at once, and refuses later ones. Each of them tells its own outcome. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#advance();
    while (this.#committing) await this.#committing;
  }

  async [asyncDispose](): Promise<void> {
    await this.close();
  }

  #remove(write: Write): boolean {
    const wasWaiting = this.#waiting.delete(write);
    if (wasWaiting) this.#waitingRows -= write.rows;
    return wasWaiting;
  }

  /** Starts the next commit if it is due, and otherwise sets a timer for it. An idle writer holds nothing. */
  #advance(): void {
    if (this.#committing) return;
    const [first] = this.#waiting;
    if (!first) {
      this.#stopTimer();
    } else if (this.#isClosed || this.#closing.hasCome || this.#waitingRows >= this.#maxRows) {
      this.#startCommit();
    } else if (this.#timer === undefined) {
      const delayMs = Math.max(first.madeAt + this.#maxDelayMs - performance.now(), 0);
      this.#timer = setTimeout(this.#wake, Math.min(delayMs, LONGEST_TIMER_MS));
      this.#closing.listen(this.#wake);
    }
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#closing.forget(this.#wake);
  }

  #startCommit(): void {
    this.#stopTimer();
    const writes: Write[] = [];
    let room = this.#maxRows;
    for (const write of this.#waiting) {
      if (write.rows > room && writes.length > 0) break;
      room -= write.rows;
      writes.push(write);
      this.#remove(write);
    }
    // Once this is noted, since reading the rows may run a getter that writes.
    this.#committing = Promise.resolve().then(async () => {
      await outsideScopes(() => this.#append(writes));
      this.#committing = undefined;
      this.#advance();
    });
  }

  /** If the rows are refused, as for a repeated key, each half is tried by itself. It never rejects. */
  async #append(writes: Write[], timeoutMs?: number): Promise<void> {
    try {
      const commit = await this.#table.append(dataOf(writes) as DataOf<T>, { timeoutMs });
      for (const write of writes) write.resolve({ ...commit });
    } catch (error) {
      // Some may be of partitions that are free. The others have waited already.
      const hasWaited = hasKind(error, "lock_timeout");
      if (writes.length > 1 && (hasWaited || mayBeOfSomeRows(error))) {
        const half = writes.length >> 1;
        for (const some of [writes.slice(0, half), writes.slice(half)]) {
          await this.#append(some, hasWaited ? 0 : timeoutMs);
        }
      } else {
        for (const write of writes) write.reject(withOwnAdvice(error));
      }
    }
  }
}

/** A hole in an array stays a bad row, which `flatMap` would drop. */
function dataOf(writes: Write[]): Data {
  if (writes.length === 1) return (writes[0] as Write).data;
  return writes.flatMap(({ data }) => [...(data as object[])]);
}

/** A writer has no option to add columns. */
function withOwnAdvice(error: unknown): unknown {
  if (!hasKind(error, "invalid_argument") || !error.message.endsWith(TO_ADD)) return error;
  const message = `${error.message.slice(0, -TO_ADD.length)} (a writer adds no columns; alter the table first)`;
  return new TxnstoreError({ ...error, message });
}

/** Such an append has certainly not committed. An error that is not txnstore's was thrown by a row's getter. */
function mayBeOfSomeRows(error: unknown): boolean {
  if (!(error instanceof TxnstoreError)) return true;
  return hasKind(error, "invalid_argument", "already_exists", "limit_exceeded", "write_conflict");
}
