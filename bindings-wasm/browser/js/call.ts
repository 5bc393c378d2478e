/** Drives the core's sessions, whose calls are futures: each is polled again when what it has asked for has come. */

import { TxnstoreError } from "../../../bindings-js/errors.js";
import { parse } from "../../../bindings-js/json.js";
import type { Integers } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";
import type { Glue, Handle, Job, Port } from "./glue.js";
import type { Refusal, Reply } from "./protocol.js";
import { serve } from "./services.js";

export interface Stoppable {
  /** Never rejects. */
  readonly ended: Promise<unknown>;
  stop(reason: unknown): void;
}

/** What a store shares with its tables, transactions and locks. */
export interface Opener {
  sessions: Sessions;
  connection: Connection;
  store: Handle;
  calls: Set<Stoppable>;
  /** Has the second module look in a directory that was handed out. It takes and gives JSON. */
  inspect(method: string, args: string): Promise<string>;
}

/** Runs work that is the page's own. Closing the store stops it, as the signal does. */
export function whileOpen<T>(
  { calls }: Opener,
  signal: AbortSignal | undefined,
  work: (stopped: AbortSignal) => Promise<T>,
): Promise<T> {
  const closing = new AbortController();
  const outcome = work(signal ? AbortSignal.any([signal, closing.signal]) : closing.signal);
  const call = { ended: outcome.catch(() => {}), stop: (reason: unknown) => closing.abort(reason) };
  calls.add(call);
  return outcome.finally(() => calls.delete(call));
}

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
      if (typeof thrown === "string") throw thrown;
      const message = `unexpected fault: ${this.#panic ?? thrown}; open the store again`;
      this.#fault = new TxnstoreError({ kind: "internal", message });
      for (const call of this.sleepers) call.wake();
      void this.connection.close();
      throw this.#fault;
    }
  }
}

/** A call that was stopped too late has its usual outcome, and one that may have committed must say so. */
export function errorOf({ error }: Refusal, integers: Integers, stopped: AbortSignal): unknown {
  const parsed = new TxnstoreError(parse(error, integers));
  return stopped.aborted && parsed.kind !== "outcome_unknown" ? stopped.reason : parsed;
}

export interface CallSettings {
  signal?: AbortSignal;
  /** Whoever has a transaction's turn. All the steps of a data call have one. */
  caller?: number;
}

let lastCaller = 0;

export function newCaller(): number {
  return ++lastCaller;
}

/** The job calls the methods of `Port` in the middle of a poll, so they only take notes. */
export class Call implements Port, Stoppable {
  readonly caller: number;
  /** It rejects only after a trap. */
  readonly outcome: Promise<Reply & { handle?: Handle }>;
  readonly ended: Promise<unknown>;
  /** Stops its waits. The reason is then its error. */
  readonly #stopper = new AbortController();
  #request: [service: string, name: string, args: string] | undefined;
  #reply: Reply | undefined;
  #handle: Handle | undefined;
  #wake: (() => void) | undefined;

  constructor(
    private readonly opener: Opener,
    private readonly job: Job,
    { signal, caller = newCaller() }: CallSettings = {},
  ) {
    this.caller = caller;
    this.outcome = this.#run(signal);
    this.ended = this.outcome.catch(() => {});
  }

  /** Its outcome, with a failure thrown. */
  async result(): Promise<{ result: string; handle?: Handle }> {
    const outcome = await this.outcome;
    if ("error" in outcome) throw errorOf(outcome, this.opener.connection.integers, this.#stopper.signal);
    return outcome;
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

  keep(handle: Handle): void {
    this.#handle = handle;
  }

  spawn(job: Job): void {
    void runErrand(this.opener, job);
  }

  async #run(signal: AbortSignal | undefined): Promise<Reply & { handle?: Handle }> {
    const { sessions } = this.opener;
    const stop = () => this.stop(signal?.reason);
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    try {
      for (;;) {
        const result = sessions.enter(() => this.job.poll(this, this.#stopper.signal.aborted));
        if (result !== undefined) return { result, handle: this.#handle };
        await this.#wait();
      }
    } catch (thrown) {
      if (typeof thrown === "string") return { error: thrown };
      throw thrown;
    } finally {
      signal?.removeEventListener("abort", stop);
      sessions.enter(() => this.job.free());
    }
  }

  async #wait(): Promise<void> {
    const [request, { sleepers }] = [this.#request, this.opener.sessions];
    this.#request = undefined;
    if (request) {
      this.#reply = await serve(this.opener, ...request, this.#stopper.signal);
    } else {
      sleepers.add(this);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      sleepers.delete(this);
    }
  }
}

/** Apart from the call that started it, whose handle it would otherwise keep from being collected. */
async function runErrand(opener: Opener, job: Job): Promise<void> {
  // Once the poll that made it is over.
  await undefined;
  // It has no error of its own, and the calls of the handles tell of a trap.
  await new Call(opener, job).ended;
}
