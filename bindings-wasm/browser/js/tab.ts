/** A page's way to a store in OPFS. `protocol.ts` tells how the tabs share it. */

import { invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { beforeEachSuspension, resumption } from "./lifecycle.js";
import { Link, type Outcome, workerFailure } from "./link.js";
import { normalized } from "./opfs.js";
import { type Caller, lost, namesOf, type Refusal, type Reply, type Request, refusal, type Task } from "./protocol.js";
import type { Transport } from "./transport.js";

interface TabOptions {
  exclusive?: boolean;
  create?: boolean;
  archive?: Blob;
}

export function joinTabs(module: WebAssembly.Module, target: string, options: TabOptions): Tab {
  const root = normalized(target);
  if (root === "/") throw invalid(`${JSON.stringify(target)} is not the name of a directory, or :memory:`);
  if (!globalThis.navigator?.storage?.getDirectory || !navigator.locks || !globalThis.Worker) {
    const message = 'there is no OPFS here, as it needs a browser and https or localhost; ":memory:" works anywhere';
    throw new TxnstoreError({ kind: "unavailable", message });
  }
  return new Tab(module, root, options);
}

export class Tab implements Transport {
  readonly #stopListening = beforeEachSuspension(() => this.#suspend());
  #link: Link | undefined;
  /** Of the store that gave the first answer. The handles' ids mean nothing to any other. */
  #storeId: string | undefined;
  /** Why it is of no more use. */
  #ended: Refusal | undefined;

  constructor(
    private readonly module: WebAssembly.Module,
    readonly root: string,
    private readonly options: TabOptions,
  ) {}

  send(caller: Caller, request: Request): Promise<Reply> {
    return this.#ask(async (link) => {
      const outcome = await link.call({ ...request, caller, storeId: this.#storeId });
      if (this.#storeId === undefined && outcome && "storeId" in outcome && outcome.storeId) {
        this.#storeId = outcome.storeId;
        void link.perform({ belongTo: outcome.storeId });
      }
      return outcome;
    });
  }

  async opener(): Promise<number> {
    const reply = await this.#ask(async (link) => ({ id: 0, result: String(link.opener) }));
    if ("error" in reply) throw new TxnstoreError(JSON.parse(reply.error));
    return Number(reply.result);
  }

  async isAlive(opener: number): Promise<boolean> {
    const { held = [] } = await navigator.locks.query();
    return held.some(({ name }) => name === namesOf(this.root).signOfLife(opener));
  }

  sleep(ms: number): Promise<Reply> {
    return this.#ask((link) => link.perform({ sleep: ms }));
  }

  /** Has the worker do something that it may as well do twice. */
  async perform(task: Task): Promise<void> {
    const reply = await this.#ask((link) => link.perform(task));
    if ("error" in reply) throw new TxnstoreError(JSON.parse(reply.error));
  }

  async close(): Promise<void> {
    const closed = refusal("invalid_argument", "the store is closed; open it again");
    this.#ended ??= closed;
    if (this.#link && !this.#link.isCut) await this.#link.perform({ close: true });
    this.#end(closed);
  }

  /** Makes a new link if the last one was cut, though not before the page is running again. */
  async #ask(question: (link: Link) => Promise<Outcome>): Promise<Reply> {
    for (;;) {
      while (resumption()) await resumption();
      if (this.#ended) return this.#ended;
      try {
        if (!this.#link || this.#link.isCut) this.#link = this.#newLink();
      } catch (error) {
        return workerFailure((error as Error).message);
      }
      const outcome = await question(this.#link);
      if (outcome) return outcome;
    }
  }

  #newLink(): Link {
    const { exclusive, create, archive } = this.options;
    const storeId = this.#storeId;
    const purpose = storeId === undefined ? { mustExist: create === false, archive } : { storeId };
    const start = { module: this.module, root: this.root, isExclusive: exclusive === true, ...purpose };
    return new Link(start, () => this.#end(lost(this.root)));
  }

  #suspend(): void {
    this.#link?.cut("the page was frozen, or left for another");
    // It keeps the others out again as soon as it can.
    if (this.options.exclusive) void this.sleep(0);
  }

  #end(reason: Refusal): void {
    this.#ended ??= reason;
    this.#stopListening();
    this.#link?.fail(reason);
  }
}
