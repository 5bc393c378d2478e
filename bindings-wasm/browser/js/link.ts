/** An opener's worker and its way to the owner, for as long as its page runs without a break. */

import {
  type Answer,
  type Call,
  type Envelope,
  isWrite,
  type Notice,
  namesOf,
  type Refusal,
  refusal,
  type Start,
  type Task,
  type ToWorker,
} from "./protocol.js";
import { startWorker } from "./workers.js";

const TICK_MS = 1000;
/** How long another tab may leave every call unanswered. A process that is stopped cannot be made to give up the file. */
const SILENT_TICKS = 30;

interface Unanswered {
  resolve(answer: Outcome): void;
  call?: Envelope;
  askedAtTick: number;
  wasPosted: boolean;
}

/** Nothing, if the link was cut and it is safe to ask again. */
export type Outcome = Answer | Refusal | undefined;

export function workerFailure(cause: string | undefined): Refusal {
  return refusal("unavailable", `the store's worker cannot run: ${cause ?? "its script did not load"}`);
}

function randomOpener(): number {
  const [bits = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return Number(BigInt.asUintN(52, bits));
}

export class Link {
  isCut = false;
  readonly opener = randomOpener();
  readonly #names: ReturnType<typeof namesOf>;
  readonly #worker = startWorker();
  readonly #notices: BroadcastChannel;
  readonly #answers: BroadcastChannel;
  readonly #unanswered = new Map<number, Unanswered>();
  /** Whether the worker holds the opener's sign of life, without which an owner would take it for dead. */
  #hasStarted = false;
  #owner: { opener: number; calls: BroadcastChannel | undefined } | undefined;
  #lastId = 0;
  #isTicking = false;
  #tick = 0;
  #heardAtTick = 0;

  constructor(
    start: Omit<Start, "opener">,
    private readonly onLoss: () => void,
  ) {
    this.#names = namesOf(start.root);
    this.#answers = new BroadcastChannel(this.#names.answersTo(this.opener));
    this.#answers.onmessage = ({ data }: MessageEvent<Answer>) => this.#hear(data);
    this.#worker.onmessage = ({ data }: MessageEvent<Answer>) => this.#hear(data);
    this.#worker.onerror = ({ message }) => this.fail(workerFailure(message));
    this.#notices = new BroadcastChannel(this.#names.notices);
    this.#notices.onmessage = ({ data }: MessageEvent<Notice>) => data !== "who" && this.#follow(data.owner);
    void this.#start({ ...start, opener: this.opener });
  }

  call({ caller, ...call }: Call): Promise<Outcome> {
    const envelope = { ...call, sender: { ...caller, opener: this.opener }, id: ++this.#lastId };
    return new Promise((resolve) => {
      const unanswered = { resolve, call: envelope, askedAtTick: this.#tick, wasPosted: false };
      this.#unanswered.set(envelope.id, unanswered);
      this.#post(unanswered);
      if (!this.#isTicking && this.#isWaitingOnAnother()) void this.#mindTheOwner();
    });
  }

  perform(task: Task): Promise<Outcome> {
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      this.#worker.postMessage({ ...task, id } satisfies ToWorker);
      this.#unanswered.set(id, { resolve, askedAtTick: this.#tick, wasPosted: false });
    });
  }

  /**
   * Ends the worker at once, which to the store is as if the tab had been closed.
   *
   * A write that may have been run is not sent again: the page may sleep for longer than the store remembers its id.
   */
  cut(cause: string): void {
    this.#end((unanswered) => (mayHaveWritten(unanswered) ? unknown(cause) : undefined));
  }

  /** The same, but nothing is to be asked again. */
  fail(failure: Refusal): void {
    this.#end((unanswered) => (mayHaveWritten(unanswered) ? unknown(JSON.parse(failure.error).message) : failure));
  }

  #end(outcomeOf: (unanswered: Unanswered) => Outcome): void {
    this.isCut = true;
    this.#worker.terminate();
    for (const channel of [this.#notices, this.#answers, this.#owner?.calls]) channel?.close();
    for (const unanswered of this.#unanswered.values()) unanswered.resolve(outcomeOf(unanswered));
    this.#unanswered.clear();
  }

  async #start(start: Start): Promise<void> {
    const started = await this.perform({ start }).catch((error) => workerFailure(error.message));
    if (!started || this.isCut) return;
    if ("error" in started) return this.fail({ error: started.error });
    this.#hasStarted = true;
    this.#notices.postMessage("who" satisfies Notice);
  }

  #post(unanswered: Unanswered): void {
    const { call } = unanswered;
    if (!call || !this.#owner) return;
    unanswered.wasPosted = true;
    if (this.#owner.calls) {
      // Only a call to another tab is ever sent again.
      call.requestId ??= `${this.opener}-${call.id}`;
      this.#owner.calls.postMessage(call);
    } else {
      this.#worker.postMessage({ call } satisfies ToWorker);
    }
  }

  #follow(opener: number): void {
    if (!this.#hasStarted || this.#owner?.opener === opener || this.#owner?.opener === this.opener) return;
    this.#owner?.calls?.close();
    const calls = opener === this.opener ? undefined : new BroadcastChannel(this.#names.callsTo(opener));
    this.#owner = { opener, calls };
    this.#heardAtTick = this.#tick;
    // That may have been the late word of one that has gone, which the true owner then puts right.
    this.#notices.postMessage("who" satisfies Notice);
    for (const unanswered of this.#unanswered.values()) this.#post(unanswered);
  }

  #hear(answer: Answer): void {
    // A past owner's refusal must not stand for a call that the present one is running.
    if (answer.from !== undefined && answer.from !== this.#owner?.opener) return;
    if (answer.from !== undefined) this.#heardAtTick = this.#tick;
    if (answer.isLost) this.onLoss();
    this.#unanswered.get(answer.id)?.resolve(answer);
    this.#unanswered.delete(answer.id);
  }

  #isWaitingOnAnother(): boolean {
    if (this.#owner?.opener === this.opener) return false;
    for (const { call } of this.#unanswered.values()) if (call) return true;
    return false;
  }

  /** It counts ticks and not time, so that a pause of this tab's own is not held against the owner. */
  async #mindTheOwner(): Promise<void> {
    this.#isTicking = true;
    while (this.#isWaitingOnAnother()) {
      await this.perform({ sleep: TICK_MS });
      if (!this.#isWaitingOnAnother()) break;
      if (this.#heardAtTick < this.#tick) void this.perform({ knock: true });
      this.#tick++;
      this.#giveUpOnSilence();
    }
    this.#isTicking = false;
  }

  #giveUpOnSilence(): void {
    const cause = `the tab that owns the store has not answered for ${SILENT_TICKS} s; resume it or close it`;
    for (const [id, unanswered] of this.#unanswered) {
      const silentTicks = this.#tick - Math.max(unanswered.askedAtTick, this.#heardAtTick);
      if (!unanswered.call || silentTicks <= SILENT_TICKS) continue;
      unanswered.resolve(mayHaveWritten(unanswered) ? unknown(cause) : refusal("unavailable", cause));
      this.#unanswered.delete(id);
    }
  }
}

function mayHaveWritten({ call, wasPosted }: Unanswered): boolean {
  return wasPosted && isWrite(call?.operation) && !call?.sender.snapshots;
}

function unknown(cause: string): Refusal {
  return refusal("outcome_unknown", `the call went unanswered: ${cause}`);
}
