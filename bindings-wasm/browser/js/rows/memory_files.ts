/** The data files of a store that keeps nothing. They are in the page, where all its runners reach them. */

import { type Files, failure, type Readable, type Writable } from "./files.js";

class File implements Readable, Writable {
  size = 0;
  #bytes = new Uint8Array();

  write(bytes: Uint8Array): void {
    if (this.size + bytes.length > this.#bytes.length) this.#resize(2 * (this.size + bytes.length));
    this.#bytes.set(bytes, this.size);
    this.size += bytes.length;
  }

  close(): void {
    if (this.#bytes.length > this.size) this.#resize(this.size);
  }

  read(start: number, end: number): Uint8Array<ArrayBuffer> {
    return this.#bytes.slice(start, end);
  }

  #resize(capacity: number): void {
    const resized = new Uint8Array(capacity);
    resized.set(this.#bytes.subarray(0, this.size));
    this.#bytes = resized;
  }
}

type Directory = Map<string, Entry>;
type Entry = File | Directory;

export class MemoryFiles implements Files {
  readonly #top: Directory = new Map();

  createDirectory(path: string): void {
    this.#add(path, new Map());
  }

  createFile(path: string): Writable {
    const file = new File();
    this.#add(path, file);
    return file;
  }

  /** Memory loses nothing, so a file that is recorded and not here was never the store's. */
  open(path: string): Readable | undefined {
    const entry = this.#find(namesIn(path));
    return entry instanceof File ? entry : undefined;
  }

  sizeOf(path: string): number | null {
    return sizeOf(this.#entry(path));
  }

  list(path: string): [string, number | null][] {
    return Array.from(this.#directory(namesIn(path)), ([name, entry]) => [name, sizeOf(entry)]);
  }

  moveFiles(from: string, to: string): void {
    const [source, target] = [this.#directory(namesIn(from)), this.#directory(namesIn(to))];
    for (const [name, entry] of source) target.set(name, entry);
    source.clear();
  }

  link(from: string, to: string): void {
    this.#add(to, this.#entry(from));
  }

  remove(path: string): void {
    const [names, entry] = [namesIn(path), this.#entry(path)];
    if (entry instanceof Map && entry.size > 0) throw failure("InvalidModificationError");
    this.#directory(names.slice(0, -1)).delete(names.at(-1) ?? "");
  }

  flush(path: string): void {
    this.#entry(path);
  }

  #add(path: string, entry: Entry): void {
    const names = namesIn(path);
    if (this.#find(names)) throw failure("ConstraintError");
    this.#directory(names.slice(0, -1)).set(names.at(-1) ?? "", entry);
  }

  #entry(path: string): Entry {
    const entry = this.#find(namesIn(path));
    if (!entry) throw failure("NotFoundError");
    return entry;
  }

  #directory(names: string[]): Directory {
    const entry = this.#find(names);
    if (entry instanceof Map) return entry;
    throw failure(entry ? "TypeMismatchError" : "NotFoundError");
  }

  #find(names: string[]): Entry | undefined {
    let entry: Entry | undefined = this.#top;
    for (const name of names) entry = entry instanceof Map ? entry.get(name) : undefined;
    return entry;
  }
}

function namesIn(path: string): string[] {
  return path.split("/").filter(Boolean);
}

function sizeOf(entry: Entry): number | null {
  return entry instanceof File ? entry.size : null;
}
