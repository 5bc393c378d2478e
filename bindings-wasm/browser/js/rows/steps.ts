/** The page's sessions, as the blocking handles of one data call reach them. `core/src/sessions/steps.rs` lists the steps. */

import { Call, newCaller, type Opener } from "../call.js";
import type { Handle, Job } from "../glue.js";
import type { Reply } from "../protocol.js";

const [STORE, TARGET] = [0, 1];

export class Steps {
  /** By the numbers that the runner knows them by. */
  readonly #handles = new Map<number, Handle>();
  /** The transactions of compactions, which the store keeps alive for the runner. */
  readonly #kept = new Set<number>();
  readonly #caller = newCaller();
  #lastNumber = TARGET;
  #hasTurn = false;
  #hasWritten = false;

  constructor(
    private readonly opener: Opener,
    session: Handle | undefined,
    private readonly scope: number,
    private readonly signal: AbortSignal,
  ) {
    this.#handles.set(STORE, opener.store);
    if (session) this.#handles.set(TARGET, session);
  }

  async take(number: number, name: string, args: string, opens = false): Promise<Reply> {
    if (name === "keep_txn") this.#kept.add(JSON.parse(args)[0]);
    if (name === "stop_keeping") this.#kept.delete(JSON.parse(args)[0]);
    if (number === TARGET && name.endsWith("_turn")) this.#hasTurn = name === "hold_turn";
    this.#hasWritten ||= number === TARGET && name === "finish_write";
    const { handle, ...reply } = await this.#run(number, (on) => on.startStep(name, args, this.scope, opens));
    if (!handle) return reply;
    this.#handles.set(++this.#lastNumber, handle);
    return { result: String(this.#lastNumber) };
  }

  async letGo(number: number): Promise<Reply> {
    const reply = await this.#run(number, (on) => on.start("letGo", "{}", this.scope));
    this.opener.sessions.enter(() => this.#handles.get(number)?.free());
    this.#handles.delete(number);
    return reply;
  }

  /** A runner that has trapped has dropped nothing. */
  async endAll(hasFailed: boolean): Promise<void> {
    // An upsert is two writes, and its transaction must not be able to commit only the first.
    if (hasFailed && this.#hasWritten) await this.take(TARGET, "close", "[]");
    if (this.#hasTurn) await this.take(TARGET, "end_turn", "[]");
    for (const txn of this.#kept) await this.take(STORE, "stop_keeping", `[${txn},true]`);
    for (const number of this.#handles.keys()) if (number > TARGET) await this.letGo(number);
  }

  #run(number: number, start: (on: Handle) => Job): Call["outcome"] {
    const job = this.opener.sessions.enter(() => start(this.#handles.get(number) as Handle));
    return new Call(this.opener, job, { signal: this.signal, caller: this.#caller }).outcome;
  }
}
