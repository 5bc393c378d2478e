/** The data files that one call reaches, as `browser-rows/src/disk.rs` asks for them. */

import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { causeOf, isQuotaFull } from "../bytes.js";
import { refusal } from "../protocol.js";
import type { Ask, Provided, Soon } from "./protocol.js";

export interface Readable {
  size: number;
  read(start: number, end: number): Soon<Uint8Array<ArrayBuffer>>;
}

export function readableOf(file: Blob): Readable {
  return { size: file.size, read: async (start, end) => new Uint8Array(await file.slice(start, end).arrayBuffer()) };
}

export interface Writable {
  /** Adds to its end. The bytes are only lent. */
  write(bytes: Uint8Array<ArrayBuffer>): void;
  close(): Soon<void>;
}

/** Each method fails with the `DOMException` that OPFS would. A directory's size is null. */
export interface Files {
  createDirectory(path: string): Soon<void>;
  createFile(path: string): Soon<Writable>;
  /** Gives nothing for a file that is the caller's own. */
  open(path: string): Soon<Readable | undefined>;
  sizeOf(path: string): Soon<number | null>;
  list(path: string): Soon<[name: string, size: number | null][]>;
  moveFiles(from: string, to: string): Soon<void>;
  link(from: string, to: string): Soon<void>;
  /** A file, or an empty directory. */
  remove(path: string): Soon<void>;
  flush(path: string): Soon<void>;
}

const CAUSES: Record<string, [cause: string, message: string]> = {
  NotFoundError: ["missing", "there is no such file or directory"],
  ConstraintError: ["taken", "it is there already"],
  InvalidModificationError: ["notEmpty", "the directory is not empty"],
  TypeMismatchError: ["wrongKind", "a file stands where a directory should, or the reverse"],
  NoModificationAllowedError: ["inUse", "it is still open; close it first"],
};

export function failure(name: keyof typeof CAUSES): DOMException {
  return new DOMException(name, name);
}

export class FileCalls {
  readonly #open = new Map<number, Partial<Readable & Writable>>();
  #lastNumber = 0;

  constructor(private readonly files: Files) {}

  /** Nothing, if it is no call for files. */
  answer({ name, args, bytes }: Ask): Promise<Provided> | undefined {
    const method = Object.hasOwn(this.#methods, name) ? this.#methods[name] : undefined;
    return method && attempt(() => method(...(JSON.parse(args) as [never, never, never]), bytes as never));
  }

  /** For what a trap has left open. */
  closeAll(): void {
    for (const number of this.#open.keys()) void attempt(() => this.#close(number));
  }

  readonly #methods: Record<string, (...args: never[]) => unknown> = {
    createDirectory: (path: string) => this.files.createDirectory(path),
    createFile: async (path: string) => this.#keep(await this.files.createFile(path)),
    open: async (path: string) => {
      const file = await this.files.open(path);
      return file && [this.#keep(file), file.size];
    },
    read: (number: number, start: number, end: number) => this.#open.get(number)?.read?.(start, end),
    write: (number: number, bytes: Uint8Array<ArrayBuffer>) => this.#open.get(number)?.write?.(bytes),
    close: (number: number) => this.#close(number),
    sizeOf: (path: string) => this.files.sizeOf(path),
    list: (path: string) => this.files.list(path),
    moveFiles: (from: string, to: string) => this.files.moveFiles(from, to),
    link: (from: string, to: string) => this.files.link(from, to),
    remove: (path: string) => this.files.remove(path),
    flush: (path: string) => this.files.flush(path),
  };

  #keep(file: Readable | Writable): number {
    this.#open.set(++this.#lastNumber, file);
    return this.#lastNumber;
  }

  #close(number: number): Soon<void> {
    const file = this.#open.get(number);
    this.#open.delete(number);
    return file?.close?.();
  }
}

async function attempt(call: () => unknown): Promise<Provided> {
  try {
    const result = await call();
    return {
      result: result instanceof Uint8Array ? (result as Uint8Array<ArrayBuffer>) : JSON.stringify(result ?? null),
    };
  } catch (error) {
    if (error instanceof TxnstoreError) return refusal("io", error.message);
    const [cause, message] = CAUSES[(error as Error).name] ?? [isQuotaFull(error) ? "full" : "other", causeOf(error)];
    return refusal("io", message, { cause });
  }
}
