/** Operations on a store, and the waiting that the core leaves to its host. */

import type { Arguments } from "../../../bindings-js/backend.js";
import { argumentsShape } from "../../../bindings-js/casing.js";
import { type ErrorFields, hasKind, invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import type { Integer, Integers } from "../../../bindings-js/values.js";
import { compute } from "./module.js";
import type { Caller, Reply } from "./protocol.js";
import type { Transport } from "./transport.js";

/** A wait is made of calls this long, so that the owner keeps nothing for a tab that gives up or goes. */
const WATCH_MS = 250;

export interface LockStatus {
  lock_id: Integer;
  state: "acquired" | "waiting";
}

interface LockDetails {
  state: LockStatus["state"];
  needs_check: boolean;
  blocked_by: unknown[];
}

export interface Wait {
  /** What a time-out's message calls the lock. */
  what: string;
  txnId?: Integer;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export class Connection {
  readonly #underWay = new Set<Promise<Reply>>();
  #closing: Promise<void> | undefined;

  constructor(
    readonly transport: Transport,
    private readonly sender: Caller,
    readonly integers: Integers,
    /** The one that this is a limited view of, and that has the transport to close. */
    private readonly parent?: Connection,
  ) {}

  /** With a token, it takes this one's place. */
  async authenticated(token: string): Promise<Connection> {
    const actingAs = await this.call<string>("authenticate", { token });
    return new Connection(this.transport, { ...this.sender, actingAs }, this.integers);
  }

  async actingAs(user: unknown): Promise<Connection> {
    if (typeof user !== "string" || !user.isWellFormed()) throw invalid("user must be text");
    if (this.sender.actingAs !== undefined) await this.call("authorize", { privilege: "admin" });
    const limited = new Connection(this.transport, { ...this.sender, actingAs: user }, this.integers, this);
    // The core checks the name with each call.
    await limited.call("get_timeouts");
    return limited;
  }

  get isClosed(): boolean {
    return this.#closing !== undefined || this.parent?.isClosed === true;
  }

  requireOpen(): void {
    if (this.isClosed) throw invalid("the store is closed; open it again");
  }

  /** The full path of a location as operations give it. */
  resolve(location: string): string {
    const { root } = this.transport;
    return root === undefined || location.startsWith("/") || location.includes("://")
      ? location
      : `${root}/${location}`;
  }

  async call<Result>(operation: string, args: unknown = {}, watchMs?: number): Promise<Result> {
    return parse(await this.callForJson(operation, args, watchMs), this.integers);
  }

  async callForJson(operation: string, args: unknown, watchMs?: number): Promise<string> {
    this.requireOpen();
    const json = stringify(args, argumentsShape(operation));
    const sent = this.transport.send(this.sender, { operation, args: json, watchMs });
    this.#underWay.add(sent);
    const reply = await sent;
    this.#underWay.delete(sent);
    if ("error" in reply) throw new TxnstoreError(parse(reply.error, this.integers));
    return reply.result;
  }

  /** The operation, with its `wait_ms`. */
  async checkLock(args: Arguments, signal?: AbortSignal): Promise<LockStatus> {
    const status = await this.call<LockStatus>("check_lock", args);
    if (status.state === "acquired" || !args.wait_ms) return status;
    const { state } = await this.#watch(status.lock_id, Number(args.wait_ms), signal);
    return { ...status, state };
  }

  /** Withdraws the request unless it is granted in time. */
  async waitFor({ lock_id, state }: LockStatus, { what, txnId, timeoutMs, signal }: Wait): Promise<void> {
    if (state === "acquired") return;
    try {
      const waitedMs = timeoutMs ?? (await this.call<{ lock_timeout_ms: Integer }>("get_timeouts")).lock_timeout_ms;
      const seen = await this.#watch(lock_id, Number(waitedMs), signal);
      if (seen.state === "acquired") return;
      const facts = { what, waitedMs, blockedBy: seen.blocked_by };
      const timeout = await compute<ErrorFields>("lockTimeoutError", facts, this.integers);
      throw new TxnstoreError({ ...timeout, context: { ...timeout.context, txn_id: txnId ?? null } });
    } catch (error) {
      // If it went with its transaction, that one's error says why.
      if (hasKind(error, "no_such_lock") && txnId) await this.call("get_snapshot", { txn_id: txnId });
      const refusal = await this.call("unlock", { lock_id }).catch((refusal) => refusal);
      const wasGrantedAfterAll = hasKind(refusal, "txn_open") && hasKind(error, "lock_timeout");
      if (!wasGrantedAfterAll) throw error;
    }
  }

  /** Lets the calls that are under way have their answers first. */
  close(): Promise<void> {
    this.#closing ??= Promise.all(this.#underWay).then(() => (this.parent ? undefined : this.transport.close()));
    return this.#closing;
  }

  async #watch(lock_id: Integer, waitMs: number, signal: AbortSignal | undefined): Promise<LockDetails> {
    const deadline = performance.now() + waitMs;
    for (;;) {
      const watchMs = Math.min(deadline - performance.now(), WATCH_MS);
      const seen = await unlessAborted(this.call<LockDetails>("peek_lock", { lock_id }, watchMs), signal);
      if (seen.needs_check) seen.state = (await this.call<LockStatus>("check_lock", { lock_id })).state;
      if (seen.state === "acquired" || performance.now() >= deadline) return seen;
    }
  }
}

export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal?.reason);
    if (signal?.aborted) giveUp();
    signal?.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", giveUp));
  });
}
