/** Where a store's records are kept. It is outside the WASM instance, so that it outlives a trap. */

/** The part of `FileSystemSyncAccessHandle` that is used. */
export interface SyncFile {
  getSize(): number;
  truncate(size: number): void;
  read(into: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  flush(): void;
  close(): void;
}

export class MemoryFile implements SyncFile {
  #bytes = new Uint8Array();

  get contents(): Uint8Array<ArrayBuffer> {
    return this.#bytes;
  }

  getSize(): number {
    return this.#bytes.length;
  }

  truncate(size: number): void {
    const resized = new Uint8Array(size);
    resized.set(this.#bytes.subarray(0, size));
    this.#bytes = resized;
  }

  read(into: Uint8Array, { at }: { at: number }): number {
    const found = this.#bytes.subarray(at, at + into.length);
    into.set(found);
    return found.length;
  }

  write(bytes: Uint8Array, { at }: { at: number }): number {
    this.#bytes.set(bytes, at);
    return bytes.length;
  }

  flush(): void {}

  close(): void {
    this.#bytes = new Uint8Array();
  }
}

/** The second name is what Firefox gives when a file cannot grow. */
export function isQuotaFull(error: unknown): boolean {
  return ["QuotaExceededError", "NS_ERROR_FILE_NO_DEVICE_SPACE"].includes((error as Error).name);
}

/** A storage error's cause, in the words of a message. */
export function causeOf(error: unknown): string {
  const { name, message } = error as Error;
  return isQuotaFull(error) ? "the browser's storage quota for this site is full" : `${name}: ${message}`;
}

/** A file as the core wants it: each method does all that it is asked, or throws a message. */
export class Bytes {
  /** Rises with every write. */
  writes = 0;
  /** As it was last seen. Asking Firefox takes as long as a small call does. */
  knownSize = 0;
  /** Why the file last failed, after which redb must be opened again. */
  failure: { cause: string; wasGrowing: boolean } | undefined;

  constructor(private readonly file: SyncFile) {}

  size(): number {
    this.knownSize = this.#attempt(() => this.file.getSize());
    return this.knownSize;
  }

  resize(size: number): void {
    this.#attempt(() => this.file.truncate(size), size > this.size());
    this.knownSize = size;
  }

  read(at: number, into: Uint8Array): void {
    this.#attempt(() => requireAll(this.file.read(into, { at }), into));
  }

  write(at: number, bytes: Uint8Array): void {
    this.writes++;
    this.#attempt(() => writeAll(this.file, bytes, at));
  }

  flush(): void {
    this.#attempt(() => this.file.flush());
  }

  #attempt<T>(action: () => T, wasGrowing = false): T {
    try {
      return action();
    } catch (error) {
      this.failure ??= { cause: causeOf(error), wasGrowing };
      throw causeOf(error);
    }
  }
}

export function writeAll(file: SyncFile, bytes: Uint8Array, at: number): void {
  // That is how Firefox tells of a full quota.
  if (file.write(bytes, { at }) < bytes.length) throw new DOMException("a write fell short", "QuotaExceededError");
}

function requireAll(count: number, bytes: Uint8Array): void {
  if (count !== bytes.length) throw new RangeError(`only ${count} of ${bytes.length} bytes were moved`);
}
