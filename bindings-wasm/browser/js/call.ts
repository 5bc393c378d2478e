/** Drives the core's sessions, whose calls are futures: each is polled again when what it has asked for has come. */

import type { Context } from "../../../bindings-js/backend.js";
import { hasKind, TxnstoreError } from "../../../bindings-js/errors.js";
import { parse } from "../../../bindings-js/json.js";
import type { Connection } from "./connection.js";
import type { Glue, Handle, Job, Port } from "./glue.js";
import type { Reply } from "./protocol.js";
import { serve } from "./services.js";

/** The instance that holds a store's sessions. */
export class Sessions {
  /** The calls that wait for their transaction's turn, and that only this instance can wake. */
  readonly sleepers = new Set<Call>();
  #panic: string | undefined;
  #fault: TxnstoreError | undefined;

  constructor(
    private readonly glue: Glue,
    private readonly connection: Connection,
  ) {
    glue.reportPanics({ reportPanic: (message) => (this.#panic = message) });
  }

  storeOver(connection: Connection): Handle {
    return this.enter(() => new this.glue.Handle(connection));
  }

  /** A trap leaves the instance's memory in any state. So the store is closed, which frees its locks. */
  enter<T>(work: () => T): T {
    if (this.#fault) throw this.#fault;
    try {
      return work();
    } catch (thrown) {
      if (typeof thrown === "string") throw new TxnstoreError(parse(thrown, this.connection.integers));
      const message = `unexpected fault: ${this.#panic ?? thrown}; open the store again`;
      this.#fault = new TxnstoreError({ kind: "internal", message });
      for (const call of this.sleepers) call.wake();
      void this.connection.close();
      throw this.#fault;
    }
  }
}

export interface Outcome {
  /** JSON. */
  result: string;
  handle?: Handle;
}

let lastId = 0;

/** The job calls the methods of `Port` in the middle of a poll, so they only take notes. */
export class Call implements Port {
  readonly id = ++lastId;
  readonly outcome: Promise<Outcome>;
  /** Stops its waits. The reason is then its error. */
  readonly #stopper = new AbortController();
  #request: [service: string, name: string, args: string] | undefined;
  #reply: Reply | undefined;
  #reports: string[] = [];
  #handle: Handle | undefined;
  #wake: (() => void) | undefined;
  /** What the user's own callback threw, which is the call's error however far it has come. */
  #thrown: { error: unknown } | undefined;

  constructor(
    private readonly sessions: Sessions,
    private readonly connection: Connection,
    private readonly job: Job,
    private readonly context: Context = {},
  ) {
    this.outcome = this.#run();
  }

  stop(reason: unknown): void {
    this.#stopper.abort(reason);
    this.wake();
  }

  request(service: string, name: string, args: string): void {
    this.#request = [service, name, args];
  }

  takeReply(): string | undefined {
    const reply = this.#reply;
    this.#reply = undefined;
    if (reply && "error" in reply) throw reply.error;
    return reply?.result;
  }

  wake(): void {
    this.#wake?.();
  }

  report(progress: string): void {
    this.#reports.push(progress);
  }

  keep(handle: Handle): void {
    this.#handle = handle;
  }

  spawn(job: Job): void {
    void runErrand(this.sessions, this.connection, job);
  }

  async #run(): Promise<Outcome> {
    const [{ signal }, stopped] = [this.context, this.#stopper.signal];
    const stop = () => this.stop(signal?.reason);
    signal?.addEventListener("abort", stop);
    try {
      for (;;) {
        const result = this.#poll();
        if (result === undefined) await this.#wait();
        else if (this.#thrown) throw this.#thrown.error;
        else return { result, handle: this.#handle };
      }
    } catch (error) {
      // A call that was stopped too late has its usual outcome, and one that may have committed must say so.
      throw stopped.aborted && !hasKind(error, "outcome_unknown") ? stopped.reason : error;
    } finally {
      signal?.removeEventListener("abort", stop);
      this.sessions.enter(() => this.job.free());
    }
  }

  #poll(): string | undefined {
    const result = this.sessions.enter(() => this.job.poll(this, this.#stopper.signal.aborted));
    try {
      for (const report of this.#reports.splice(0)) {
        if (!this.#thrown) this.context.progress?.(parse(report, this.connection.integers));
      }
    } catch (error) {
      this.#thrown = { error };
      this.stop(error);
    }
    return result;
  }

  async #wait(): Promise<void> {
    const request = this.#request;
    this.#request = undefined;
    if (request) {
      this.#reply = await serve(this.connection, ...request, this.#stopper.signal);
    } else {
      this.sessions.sleepers.add(this);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      this.sessions.sleepers.delete(this);
    }
  }
}

/** Apart from the call that started it, whose handle it would otherwise keep from being collected. */
async function runErrand(sessions: Sessions, connection: Connection, job: Job): Promise<void> {
  // Once the poll that made it is over.
  await undefined;
  // It has no error of its own, and the calls of the handles tell of a trap.
  await new Call(sessions, connection, job).outcome.catch(() => {});
}
