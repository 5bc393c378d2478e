/** The native module as a backend. Its calls run on its own threads, and report back as events. */

import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { debuglog } from "node:util";
import type { Arguments, Backend, Context, Opened } from "../../bindings-js/backend.js";
import { methodShape } from "../../bindings-js/casing.js";
import { closed, TxnstoreError } from "../../bindings-js/errors.js";
import { limitListsWith, parse, stringify } from "../../bindings-js/json.js";
import { newScopeNumber, trackScopesWith } from "../../bindings-js/scopes.js";
import type { Integers } from "../../bindings-js/values.js";

type Handle = object;

/** With nothing but `id`, it asks for the next chunk of data. */
interface Event {
  id: number;
  progress?: string;
  error?: string;
  json?: string;
  handle?: Handle;
  bytes?: Uint8Array;
}

interface Channel {
  start(id: number, scope: number, handle: Handle | undefined, method: string, args: string): void;
  feed(id: number, chunk: string | Uint8Array | undefined): void;
  cancel(id: number): void;
  closeStores(): void;
}

interface NativeModule {
  Channel: new (listener: (event: Event) => void, logsEverything: boolean) => Channel;
  refusalOfList(length: number, isInFilter: boolean): string | null;
}

function load(): NativeModule {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require(join(__dirname, "..", "..", `txnstore.${platform}.node`));
  } catch (cause) {
    throw new Error(`txnstore has no native module that loads on ${platform}; install it from its source`, { cause });
  }
}

const calls = new Map<number, Call>();
const native = load();
const channel = new native.Channel((event) => calls.get(event.id)?.hear(event), debuglog("txnstore").enabled);
/** Keeps the process running while, and only while, a call is under way. */
const anchor = setInterval(() => {}, 2 ** 30).unref();
let lastId = 0;

process.on("exit", () => channel.closeStores());
limitListsWith(native.refusalOfList);
trackScopesWith(new AsyncLocalStorage());

class Call {
  readonly id = ++lastId;
  /** What the user's own data or callback threw, which is then the call's error. */
  thrown: { error: unknown } | undefined;
  stopped: { reason: unknown } | undefined;
  #settle: ((event: Event) => void) | undefined;
  readonly outcome = new Promise<Event>((resolve) => (this.#settle = resolve));
  #feeding = Promise.resolve();
  #chunksFed = 0;

  constructor(
    private readonly context: Context,
    private readonly integers: Integers,
    readonly stores: readonly Native[],
  ) {}

  start(handle: Handle | undefined, method: string, args: string): void {
    channel.start(this.id, this.context.scope ?? newScopeNumber(), handle, method, args);
    calls.set(this.id, this);
    anchor.ref();
    if (this.context.data) {
      // One chunk ahead, so that both threads work, and a small write needs no second turn.
      this.#feedNext();
      this.#feedNext();
    }
  }

  /** Asks it to give up, in which case `reason` is its error. */
  stop(reason: unknown): void {
    this.stopped ??= { reason };
    channel.cancel(this.id);
  }

  hear(event: Event): void {
    if (event.progress !== undefined) {
      this.#report(event.progress);
    } else if ((event.json ?? event.error ?? event.bytes) === undefined) {
      this.#feedNext();
    } else {
      calls.delete(this.id);
      if (calls.size === 0) anchor.unref();
      // Lets a source that was not read to its end close. The write's own outcome is the one to report.
      this.context.data?.return?.().catch(() => {});
      this.#settle?.(event);
    }
  }

  #report(progress: string): void {
    try {
      if (!this.thrown) this.context.progress?.(parse(progress, this.integers));
    } catch (error) {
      this.#fail(error);
    }
  }

  #feedNext(): void {
    const feed = async () => {
      if (this.thrown || !calls.has(this.id)) return;
      if (this.#chunksFed++ > 1) await setImmediate();
      channel.feed(this.id, (await this.context.data?.next())?.value);
    };
    this.#feeding = this.#feeding.then(feed).catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.thrown ??= { error };
    channel.cancel(this.id);
  }
}

/** The methods that give a store. */
const OPENING = ["open", "actingAs"];

/** One of the native module's handles, or with none the module itself. */
export class Native implements Backend {
  constructor(
    readonly integers: Integers,
    private readonly handle?: Handle,
    /** The stores that it belongs to, with its own last. */
    private readonly stores: Native[] = [],
  ) {}

  async ask<Result>(method: string, args: Arguments = {}, context: Context = {}): Promise<Result> {
    if (method === "close" && this.stores.at(-1) === this) await this.#stopCalls();
    const { json, bytes } = await this.#run(method, args, context);
    return json === undefined ? (bytes as Result) : parse(json, this.integers);
  }

  async open<Facts>(method: string, args: Arguments, context: Context = {}): Promise<Opened<Facts>> {
    const { handle, json = "null" } = await this.#run(method, args, context);
    const stores = [...this.stores];
    const opened = new Native(this.integers, handle, stores);
    if (OPENING.includes(method)) stores.push(opened);
    return [opened, parse(json, this.integers)];
  }

  /** A waiter would otherwise keep a closed store open, and might be granted its lock. */
  async #stopCalls(): Promise<void> {
    const own = [...calls.values()].filter((call) => call.stores.includes(this));
    for (const call of own) call.stop(closed());
    await Promise.all(own.map((call) => call.outcome));
  }

  async #run(method: string, args: Arguments, context: Context): Promise<Event> {
    const { signal } = context;
    signal?.throwIfAborted();
    const json = stringify(args, methodShape(args));
    const call = new Call(context, this.integers, method === "close" ? [] : this.stores);
    call.start(this.handle, method, json);
    const cancel = () => call.stop(signal?.reason);
    signal?.addEventListener("abort", cancel);
    const event = await call.outcome;
    signal?.removeEventListener("abort", cancel);
    if (call.thrown) throw call.thrown.error;
    if (event.error === undefined) return event;
    const error = new TxnstoreError(parse(event.error, this.integers));
    // A call that was cancelled too late has its usual outcome, and one that may have committed must say so.
    throw call.stopped && error.kind !== "outcome_unknown" ? call.stopped.reason : error;
  }
}
