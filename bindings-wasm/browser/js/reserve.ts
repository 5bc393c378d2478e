/**
 * `txnstore.reserve`, which holds nothing but a share of the site's quota.
 *
 * Opening a snapshot, aborting and cleaning all change the records. So when the quota is full, the records' file grows
 * into this share, and the core refuses the calls that add to the store until it is whole again.
 */

import { isQuotaFull } from "./bytes.js";
import { RESERVE_FILE } from "./opfs.js";
import { takeFile } from "./sync_access.js";

/** The last owner's hold on the file can outlast its Web Lock by a moment. */
const PATIENCE_MS = 1000;
/** Chromium grants a file no less. */
const SMALLEST_SHARE = 1 << 20;
/** A small file can double twice in one call, which may also empty the journal into it. */
const SMALL_FILES_SHARE = 4 << 20;

/** The records' file grows by doubling, and Chromium rounds what it asks for up to a power of two. */
function shareFor(recordsSize: number): number {
  return Math.max(2 ** Math.ceil(Math.log2(2 * recordsSize)), SMALL_FILES_SHARE);
}

export class Reserve {
  #held = 0;
  /** What the last refill asked for. */
  #share = SMALLEST_SHARE;
  /** Settles when every refill and loan so far has ended. */
  #turns: Promise<unknown> = Promise.resolve();

  constructor(private readonly directory: FileSystemDirectoryHandle) {}

  /** By the last refill. That the records have grown since says nothing of the quota. */
  get isWhole(): boolean {
    return this.#held >= this.#share;
  }

  /** Takes as much of its share as there is room for. Never rejects. */
  refill(records: { knownSize: number }): Promise<void> {
    return this.#inTurn(async () => {
      const share = shareFor(records.knownSize);
      let size = share;
      if (this.#held !== share) while (size >= SMALLEST_SHARE && !(await this.#resize(size))) size /= 2;
      this.#share = share;
    });
  }

  /** Gives all of it back to the quota, where it stays until `work` has ended and a refill takes what is left. */
  lendTo<T>(work: () => Promise<T>): Promise<T> {
    return this.#inTurn(() => this.#resize(0).then(work));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turns.then(work);
    this.#turns = done;
    return done;
  }

  /** False if the quota has no room for that. The file is closed each time, since only then does Chromium free any. */
  async #resize(size: number): Promise<boolean> {
    try {
      const file = await takeFile(await this.directory.getFileHandle(RESERVE_FILE, { create: true }), PATIENCE_MS);
      try {
        file.truncate(size);
      } finally {
        file.close();
      }
    } catch (error) {
      // A store that cannot have a reserve for another reason still works while there is room.
      if (isQuotaFull(error)) return false;
    }
    this.#held = size;
    return true;
  }
}
