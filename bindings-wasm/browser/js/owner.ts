/** The worker that has the store's file, and runs every tab's calls. */

import { TxnstoreError } from "../../../bindings-js/errors.js";
import { undoUnfinishedLoad } from "./archive.js";
import { Engine } from "./engine.js";
import { HeldFile, UNFINISHED_MARK } from "./held_file.js";
import { knock } from "./locks.js";
import { failureTo, openDirectory, RECORDS_FILE, unlessMissing } from "./opfs.js";
import { type Answer, type Envelope, lost, type Notice, namesOf, refusal, refusalFor, type Start } from "./protocol.js";
import { Reserve } from "./reserve.js";

/** Every write looks whether the store is still there. Reads do this often, since a look takes longer than they do. */
const ROUND_MS = 1000;

interface OpenStore {
  id: string;
  file: HeldFile;
  engine: Engine;
}

export class Owner {
  /** The store that its own page has had answers from. It serves no other, and makes none in that one's place. */
  expectedStoreId: string | undefined;
  readonly #isLoading: boolean;
  readonly #module: WebAssembly.Module;
  readonly #root: string;
  readonly #opener: number;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #tellPage: (answer: Answer) => void;
  /** The other openers that are alive, and the way to each. */
  readonly #others = new Map<number, BroadcastChannel>();
  #store: Promise<OpenStore | undefined> | undefined;
  #lastRoundAt = performance.now();
  #isLeaving = false;

  constructor({ module, root, opener, storeId, archive }: Start, tellPage: (answer: Answer) => void) {
    this.expectedStoreId = storeId;
    this.#isLoading = archive !== undefined;
    this.#module = module;
    this.#root = root;
    this.#opener = opener;
    this.#names = namesOf(root);
    this.#tellPage = tellPage;
  }

  /** To be called once the worker holds the lock of ownership. */
  async takeOver(): Promise<void> {
    const prefix = this.#names.signOfLife("");
    for (const { name } of (await navigator.locks.query()).held ?? []) {
      const opener = name?.startsWith(prefix) ? Number(name.slice(prefix.length)) : this.#opener;
      if (opener !== this.#opener) this.#wayTo(opener);
    }
    new BroadcastChannel(this.#names.callsTo(this.#opener)).onmessage = async ({ data }: MessageEvent<Envelope>) => {
      const way = this.#wayTo(data.sender.opener);
      const answer = await this.answer(data);
      // What a leaving owner does not answer goes to the next.
      if (!this.#isLeaving && this.#others.get(data.sender.opener) === way)
        way.postMessage({ ...answer, from: this.#opener });
    };
    const notices = new BroadcastChannel(this.#names.notices);
    const announce = () => notices.postMessage({ owner: this.#opener } satisfies Notice);
    notices.onmessage = ({ data }: MessageEvent<Notice>) => {
      if (data !== "who" || this.#isLeaving) return;
      announce();
      // Clearing a site's data also gives it new Web Locks, so the asker may be about to follow a second owner.
      this.#store?.then((store) => this.#isInPlace(store, true)).catch(() => {});
    };
    void this.#endTheDead();
    announce();
  }

  async answer({ id, sender, storeId, ...request }: Envelope): Promise<Answer> {
    if (this.#isLeaving) return { id, ...refusal("unavailable", "the store is being closed") };
    try {
      this.#store ??= this.#open();
      const store = await this.#store;
      if (!store || (storeId ?? store.id) !== store.id) return this.#lostAnswer(id);
      this.#makeRoundIfDue(store);
      const reply = await store.engine.call(sender, request);
      // A new opener must not join a store that has gone. Firefox closes the file, so an error may be the first sign.
      const isInPlace = await this.#isInPlace(store, storeId === undefined || "error" in reply);
      return isInPlace ? { id, ...reply, storeId: store.id } : this.#lostAnswer(id);
    } catch (error) {
      this.#store = undefined;
      return { id, ...refusalFor(failureTo("open", `${this.#root}/${RECORDS_FILE}`, error)) };
    }
  }

  async close(): Promise<void> {
    this.#isLeaving = true;
    const store = await this.#store?.catch(() => undefined);
    // In Chromium, closing a file that has been removed never returns.
    if (await this.#isInPlace(store, true)) store?.engine.close();
  }

  /** If it is not, this owner gives way. */
  async #isInPlace(store: OpenStore | undefined, looksAgain: boolean): Promise<boolean> {
    if (!store) return false;
    if (looksAgain) store.file.look();
    if (await store.file.isInPlace()) return true;
    this.#giveWay();
    return false;
  }

  /** The page ends this worker. The next owner then starts afresh, or gives way in its turn. */
  #giveWay(): undefined {
    this.#isLeaving = true;
    this.#tellPage(this.#lostAnswer(0));
  }

  #lostAnswer(id: number): Answer {
    return { id, ...lost(this.#root), isLost: true };
  }

  async #open(): Promise<OpenStore | undefined> {
    if (!this.#isLoading && !this.expectedStoreId) await undoUnfinishedLoad(this.#root);
    const file = await HeldFile.take(this.#root, this.expectedStoreId);
    if (!file) return this.#giveWay();
    try {
      const isAlive = (opener: number) => opener === this.#opener || this.#others.has(opener);
      const directory = await openDirectory(this.#root);
      const engine = new Engine(this.#module, file, isAlive, new Reserve(directory));
      if (await unlessMissing(directory.getFileHandle(UNFINISHED_MARK))) {
        file.truncate(0);
        const failure = await engine.open();
        if (failure) throw new TxnstoreError(JSON.parse(failure.error));
        await directory.removeEntry(UNFINISHED_MARK);
      } else if (file.getSize() === 0) {
        throw new TxnstoreError({ kind: "corrupted", message: "the store's file is damaged (it is empty)" });
      }
      return { id: file.storeId(), file, engine };
    } catch (error) {
      file.close();
      throw error;
    }
  }

  #makeRoundIfDue({ file }: OpenStore): void {
    if (performance.now() - this.#lastRoundAt < ROUND_MS) return;
    this.#lastRoundAt = performance.now();
    file.look();
    // An opener inside a worker is not told when its page is left, and so keeps its sign of life.
    for (const opener of this.#others.keys()) knock(this.#names.signOfLife(opener));
  }

  #wayTo(opener: number): BroadcastChannel {
    const known = this.#others.get(opener);
    if (known) return known;
    const way = new BroadcastChannel(this.#names.answersTo(opener));
    this.#others.set(opener, way);
    // Granted when that opener is closed, or its tab is gone.
    void navigator.locks.request(this.#names.signOfLife(opener), { mode: "shared" }, () => {
      this.#others.delete(opener);
      way.close();
      void this.#endTheDead();
    });
    return way;
  }

  /** If this fails, whoever waits for one of them ends it. */
  async #endTheDead(): Promise<void> {
    const sender = { opener: this.#opener };
    await this.answer({ id: 0, sender, operation: "perform_time_outs", args: "{}" });
  }
}
