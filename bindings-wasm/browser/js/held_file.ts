/**
 * The records' file, in the owner's hands.
 *
 * Chromium goes on writing to a file after the site's data has been cleared, and reports nothing. So the owner looks
 * whether the store is still in its place. It looks at an empty file that is never written, whose time tells it from
 * one that was made later under the same name.
 */

import { isQuotaFull, type SyncFile } from "./bytes.js";
import { openDirectory, RECORDS_FILE, readFile, unlessMissing, WITNESS_FILE } from "./opfs.js";
import { takeFile } from "./sync_access.js";

/** While it is there, the records file is one whose making may have been cut short. */
export const UNFINISHED_MARK = "txnstore.creating";
/** The last owner's hold on the file can outlast its Web Lock by a moment. */
const FILE_PATIENCE_MS = 10_000;
/** The start of the records' file has a random number, and never changes. */
const HEADER_BYTES = 32;

/** A store that has no witness yet must still open when the quota is full. Its records' file then stands in. */
async function witnessIn(directory: FileSystemDirectoryHandle): Promise<() => Promise<number>> {
  try {
    const witness = await directory.getFileHandle(WITNESS_FILE, { create: true });
    return async () => (await witness.getFile()).lastModified;
  } catch (error) {
    if (!isQuotaFull(error)) throw error;
    return () => directory.getFileHandle(RECORDS_FILE).then(() => 0);
  }
}

export class HeldFile implements SyncFile {
  #isInPlace = Promise.resolve(true);

  private constructor(
    private readonly file: SyncFile,
    private readonly askWitness: () => Promise<number>,
    private readonly madeAt: number,
  ) {}

  /** Makes it if it is missing. If a certain store is expected, it gives nothing once that has gone. */
  static async take(root: string, expectedStoreId: string | undefined): Promise<HeldFile | undefined> {
    const exists = await unlessMissing(readFile(`${root}/${RECORDS_FILE}`));
    if (!exists && expectedStoreId) return undefined;
    const directory = await openDirectory(root, !exists);
    if (!exists)
      for (const name of [UNFINISHED_MARK, RECORDS_FILE]) await directory.getFileHandle(name, { create: true });
    const askWitness = await witnessIn(directory);
    const madeAt = await askWitness();
    if (expectedStoreId && !expectedStoreId.startsWith(`${madeAt}:`)) return undefined;
    const file = await takeFile(await directory.getFileHandle(RECORDS_FILE), FILE_PATIENCE_MS);
    return new HeldFile(file, askWitness, madeAt);
  }

  /** The same for every owner of this store, and for no store that takes its place. */
  storeId(): string {
    const header = new Uint8Array(HEADER_BYTES);
    this.file.read(header, { at: 0 });
    return `${this.madeAt}:${header.join()}`;
  }

  /** Starts a look, which `isInPlace` waits for. */
  look(): void {
    const [earlier, found] = [this.#isInPlace, this.askWitness().catch(() => undefined)];
    this.#isInPlace = found.then((madeAt) => madeAt === this.madeAt && earlier);
  }

  isInPlace(): Promise<boolean> {
    return this.#isInPlace;
  }

  /** The look goes on beside the flush. If the store goes after it, the call can be said to have come first. */
  flush(): void {
    this.look();
    this.file.flush();
  }

  getSize(): number {
    return this.file.getSize();
  }

  truncate(size: number): void {
    this.file.truncate(size);
  }

  read(into: Uint8Array, options: { at: number }): number {
    return this.file.read(into, options);
  }

  write(bytes: Uint8Array, options: { at: number }): number {
    return this.file.write(bytes, options);
  }

  close(): void {
    this.file.close();
  }
}
