/** Operations on a store, and the waiting that the core leaves to its host. */

import type { Arguments } from "../../../bindings-js/backend.js";
import { argumentsShape } from "../../../bindings-js/casing.js";
import { closed, invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import type { Integer, Integers } from "../../../bindings-js/values.js";
import { type Caller, MEMORY_ROOT, type Reply, type Request, type TableFiles, WAIT_FOR_COMMIT } from "./protocol.js";
import type { OwnSnapshots } from "./read_only.js";
import type { Transport } from "./transport.js";

/** A wait is made of calls this long, so that the owner keeps nothing for a tab that gives up or goes. */
const WATCH_MS = 250;
/** The same for a commit, which always announces itself. It is well short of the silence that an owner is allowed. */
const COMMIT_WATCH_MS = 10_000;

interface LockStatus {
  lock_id: Integer;
  state: "acquired" | "waiting";
}

interface LockDetails {
  state: LockStatus["state"];
  needs_check: boolean;
}

export class Connection {
  readonly #underWay = new Set<Promise<Reply>>();
  #closing: Promise<void> | undefined;

  constructor(
    readonly transport: Transport,
    private readonly sender: Caller,
    readonly integers: Integers,
    /** Only if it is read-only. */
    private readonly snapshots?: OwnSnapshots,
    /** The one that this is a limited view of, and that has the transport to close. */
    private readonly parent?: Connection,
  ) {}

  /** With a token, it takes this one's place. */
  async authenticated(token: string): Promise<Connection> {
    const actingAs = await this.call<string>("authenticate", { token });
    return new Connection(this.transport, { ...this.sender, actingAs }, this.integers, this.snapshots);
  }

  async actingAs(user: unknown): Promise<Connection> {
    if (typeof user !== "string" || !user.isWellFormed()) throw invalid("user must be text");
    if (this.sender.actingAs !== undefined) await this.call("authorize", { privilege: "admin" });
    const limited = new Connection(
      this.transport,
      { ...this.sender, actingAs: user },
      this.integers,
      this.snapshots,
      this,
    );
    // The core checks the name with each call.
    await limited.call("get_timeouts");
    return limited;
  }

  get isClosed(): boolean {
    return this.#closing !== undefined || this.parent?.isClosed === true;
  }

  /** The directory that relative locations start from, or "" in memory. */
  get root(): string {
    return this.transport.root ?? "";
  }

  async call<Result>(operation: string, args: unknown = {}, watchMs?: number): Promise<Result> {
    const reply = await this.send(operation, stringify(args, argumentsShape(operation)), watchMs);
    if ("error" in reply) throw new TxnstoreError(parse(reply.error, this.integers));
    return parse(reply.result, this.integers);
  }

  /** With JSON both ways. */
  send(operation: string, args: string, watchMs?: number): Promise<Reply> {
    return this.#send({ operation, args, watchMs });
  }

  /** The records of a backup, and the data files that they name. */
  async copyRecords(signal: AbortSignal): Promise<{ records: Uint8Array<ArrayBuffer>; tables: TableFiles[] }> {
    const backupOf = this.transport.root ?? MEMORY_ROOT;
    const reply = await unlessAborted(this.#send({ operation: "", args: "", backupOf }), signal);
    if ("error" in reply) throw new TxnstoreError(parse(reply.error, this.integers));
    return { records: reply.records as Uint8Array<ArrayBuffer>, tables: JSON.parse(reply.result) };
  }

  /** The operation, with its `wait_ms`. */
  async checkLock(args: Arguments, signal?: AbortSignal): Promise<LockStatus> {
    const status = await this.call<LockStatus>("check_lock", args);
    if (status.state === "acquired" || !args.wait_ms) return status;
    const { state } = await this.#watch(status.lock_id, Number(args.wait_ms), signal);
    return { ...status, state };
  }

  /** The operation, with its `wait_ms`. It does not keep Node running. */
  async waitForCommit(args: Arguments, signal: AbortSignal): Promise<Integer | null> {
    const deadline = performance.now() + (Number(args.wait_ms) || 0);
    for (;;) {
      const watchMs = Math.min(deadline - performance.now(), COMMIT_WATCH_MS);
      const latest = await unlessAborted(this.call<Integer | null>(WAIT_FOR_COMMIT, args, watchMs), signal);
      if (latest !== null || performance.now() >= deadline) return latest;
    }
  }

  /** Lets the calls that are under way have their answers first. */
  close(): Promise<void> {
    this.#closing ??= Promise.all(this.#underWay).then(() => (this.parent ? undefined : this.transport.close()));
    return this.#closing;
  }

  async #send(request: Request): Promise<Reply> {
    if (this.isClosed) throw closed();
    const sent =
      this.snapshots?.send(this.transport, this.sender, request) ?? this.transport.send(this.sender, request);
    // A close must not wait for a commit.
    if (request.operation !== WAIT_FOR_COMMIT) this.#underWay.add(sent);
    const reply = await sent;
    this.#underWay.delete(sent);
    return reply;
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
