/** The core on some bytes. After a trap or a failed write it starts afresh from what they hold. */

import { Bytes, MemoryFile, type SyncFile } from "./bytes.js";
import createGlue, { type Database, type Glue, type World } from "./glue.js";
import { keepRunning } from "./node.js";
import { type Refusal, type Reply, type Request, refusal, type Sender, WAIT_FOR_COMMIT } from "./protocol.js";
import type { Reserve } from "./reserve.js";

/** A time-out announces itself to nobody, so a waiter for a lock also looks this often. */
const LOOK_MS = 50;

export async function instantiate(module: WebAssembly.Module): Promise<Glue> {
  const glue = createGlue();
  await glue({ module_or_path: module });
  return glue;
}

export class Engine {
  readonly #module: WebAssembly.Module;
  readonly #file: SyncFile;
  readonly #bytes: Bytes;
  readonly #world: World;
  readonly #reserve: Reserve | undefined;
  readonly #watchers = new Set<() => void>();
  #database: Database | undefined;
  #opening: Promise<Refusal | undefined> | undefined;
  #panic: string | undefined;
  #isClosed = false;

  constructor(module: WebAssembly.Module, file: SyncFile, isAlive: World["isAlive"], reserve?: Reserve) {
    this.#reserve = reserve;
    this.#module = module;
    this.#file = file;
    this.#bytes = new Bytes(file);
    this.#world = {
      now: () => Date.now(),
      isAlive,
      hasRoom: () => reserve?.isWhole ?? true,
      fillRandom: (bytes) => crypto.getRandomValues(bytes),
      reportPanic: (message) => (this.#panic = message),
    };
  }

  /** Never rejects. */
  async call(sender: Sender, request: Request): Promise<Reply> {
    const deadline = performance.now() + (request.watchMs ?? 0);
    const isForCommit = request.operation === WAIT_FOR_COMMIT;
    for (;;) {
      const writes = this.#bytes.writes;
      const reply = await this.#runWithReserve(sender, request);
      const remaining = deadline - performance.now();
      if (remaining <= 0 || !isStillWaiting(reply)) return reply;
      // Another call may have run since the look.
      if (this.#bytes.writes !== writes) continue;
      await this.#nextWrite(isForCommit ? remaining : Math.min(remaining, LOOK_MS), !isForCommit);
    }
  }

  /** Gives the error if it cannot. */
  open(): Promise<Refusal | undefined> {
    this.#opening ??= this.#openAfresh().finally(() => (this.#opening = undefined));
    return this.#opening;
  }

  close(): void {
    this.#isClosed = true;
    try {
      this.#database?.free();
    } catch {
      // A clean close only spares the next opener a repair.
    }
    this.#database = undefined;
    this.#file.close();
    for (const wake of this.#watchers) wake();
  }

  /** A call for which the file could not grow has changed nothing, and is run again in the reserve's room. */
  async #runWithReserve(sender: Sender, request: Request): Promise<Reply> {
    const reserve = this.#reserve;
    const reply = await this.#runOnceOpen(sender, request, reserve);
    if (!reserve || !("couldNotGrow" in reply)) return reply;
    const second = await reserve.lendTo(() => this.#runOnceOpen(sender, request));
    await reserve.refill(this.#bytes);
    return second;
  }

  async #runOnceOpen(sender: Sender, request: Request, toRefill?: Reserve): Promise<Reply> {
    for (;;) {
      if (this.#isClosed) return refusal("unavailable", "the store is being closed");
      const failure = this.#database ? undefined : await this.open();
      if (failure) return failure;
      await toRefill?.refill(this.#bytes);
      if (this.#database) return this.#run(this.#database, sender, request);
    }
  }

  async #openAfresh(): Promise<Refusal | undefined> {
    let glue: Glue;
    try {
      glue = await instantiate(this.#module);
    } catch (error) {
      return refusal("unavailable", `cannot start the WebAssembly module: ${error}`);
    }
    try {
      [this.#bytes.failure, this.#panic] = [undefined, undefined];
      glue.reportPanics(this.#world);
      this.#database = new glue.Database(this.#bytes, this.#world);
      return undefined;
    } catch (thrown) {
      if (typeof thrown === "string") return this.#settled(thrown);
      return refusal("corrupted", `the store's file is damaged (${this.#panic ?? thrown})`);
    }
  }

  #run(database: Database, sender: Sender, { operation, args, requestId, backupOf }: Request): Reply {
    const writes = this.#bytes.writes;
    try {
      if (backupOf !== undefined) return copyRecords(database, sender, backupOf);
      return { result: database.call(JSON.stringify(sender), operation, args, requestId) };
    } catch (thrown) {
      if (typeof thrown === "string") return this.#settled(thrown);
      // A trap leaves the instance's memory in any state, so nothing of it is used again.
      this.#database = undefined;
      const fault = `unexpected fault: ${this.#panic ?? thrown}`;
      return this.#bytes.writes === writes
        ? refusal("internal", fault)
        : refusal("outcome_unknown", `the change may or may not have been stored: ${fault}`);
    } finally {
      if (this.#bytes.failure) this.#database = undefined;
      if (this.#bytes.writes !== writes) for (const wake of this.#watchers) wake();
    }
  }

  /** A commit that could not get room for its pages cannot have landed. */
  #settled(error: string): Refusal & { couldNotGrow?: true } {
    const { failure } = this.#bytes;
    if (!failure?.wasGrowing) return { error };
    return { ...refusal("io", `cannot grow the store's file: ${failure.cause}`), couldNotGrow: true };
  }

  #nextWrite(atMostMs: number, keepsRunning: boolean): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#watchers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, atMostMs);
      keepRunning(timer, keepsRunning);
      this.#watchers.add(wake);
    });
  }
}

function copyRecords(database: Database, sender: Sender, root: string): Reply {
  const copy = new MemoryFile();
  const result = database.copyRecords(JSON.stringify(sender), root, new Bytes(copy));
  return { result, records: copy.contents };
}

function isStillWaiting(reply: Reply): boolean {
  const seen = "result" in reply ? JSON.parse(reply.result) : {};
  return seen === null || (seen.state === "waiting" && !seen.needs_check);
}
