/** Data files in OPFS, for one call in a worker. */

import { invalid } from "../../../../bindings-js/errors.js";
import { writeAll } from "../bytes.js";
import { partsOf, unlessMissing } from "../opfs.js";
import { onceFree, takeFile } from "../sync_access.js";
import { type Files, failure, type Readable, readableOf, type Writable } from "./files.js";

/** A writer's hold on a file can outlast its `close` by a moment, and so can a cleaner's on a directory. */
const PATIENCE_MS = 1000;

type Directory = FileSystemDirectoryHandle;
type Entry = Directory | FileSystemFileHandle;

interface Movable {
  move(to: Directory, name: string): Promise<void>;
}

export class OpfsFiles implements Files {
  /** A handle stands for a path, so one that is kept never leads to a directory that has gone. */
  readonly #directories = new Map<string, Directory>();

  constructor(private readonly root: string) {}

  async createDirectory(path: string): Promise<void> {
    // A write that outlives its store must leave nothing in the way of the next one.
    if (path === this.root) throw invalid("the store's directory has gone");
    const [parent, name] = await this.#placeOf(path);
    if (await unlessMissing(parent.getDirectoryHandle(name))) throw failure("ConstraintError");
    this.#directories.set(path, await parent.getDirectoryHandle(name, { create: true }));
  }

  async createFile(path: string): Promise<Writable> {
    const [parent, name] = await this.#placeOf(path);
    const file = await takeFile(await parent.getFileHandle(name, { create: true }), PATIENCE_MS);
    let size = file.getSize();
    if (size > 0) {
      file.close();
      throw failure("ConstraintError");
    }
    return {
      write(bytes) {
        writeAll(file, bytes, size);
        size += bytes.length;
      },
      async close() {
        // Once the site's data has been cleared, Chromium never returns from closing a file that was open then.
        const hasGone = await parent.getFileHandle(name).then(
          () => false,
          (error) => error.name === "NotFoundError",
        );
        if (!hasGone) file.close();
      },
    };
  }

  async open(path: string): Promise<Readable> {
    const [parent, name] = await this.#placeOf(path);
    const file = await (await parent.getFileHandle(name)).getFile();
    // A file looks empty until its stream is closed. If that is why, this fails and says so.
    if (file.size === 0) await this.flush(path);
    return readableOf(file);
  }

  async sizeOf(path: string): Promise<number | null> {
    return await sizeOf(await this.#entry(path));
  }

  async list(path: string): Promise<[string, number | null][]> {
    const sized = async (entry: Entry): Promise<[string, number | null][]> => {
      const size = await unlessMissing(sizeOf(entry));
      return size === undefined ? [] : [[entry.name, size]];
    };
    return (await Promise.all((await this.#entriesOf(path)).map(sized))).flat();
  }

  async moveFiles(from: string, to: string): Promise<void> {
    const target = await this.#directory(to);
    for (const file of await this.#entriesOf(from)) {
      await onceFree(() => (file as unknown as Movable).move(target, file.name), PATIENCE_MS);
    }
  }

  link(): void {
    throw invalid("OPFS has no links");
  }

  async remove(path: string): Promise<void> {
    const [[parent, name], entry] = [await this.#placeOf(path), await this.#entry(path)];
    // Even an attempt would lock out those who write in it.
    if (entry.kind === "directory" && !(await entry.keys().next()).done) throw failure("InvalidModificationError");
    await onceFree(() => parent.removeEntry(name), PATIENCE_MS);
  }

  /** OPFS has no way to flush a directory. */
  async flush(path: string): Promise<void> {
    const entry = this.#directories.get(path) ?? (await this.#entry(path));
    if (entry.kind === "directory") return;
    const file = await takeFile(entry, PATIENCE_MS);
    try {
      file.flush();
    } finally {
      file.close();
    }
  }

  async #entriesOf(path: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    for await (const entry of (await this.#directory(path)).values()) entries.push(entry as Entry);
    return entries;
  }

  async #entry(path: string): Promise<Entry> {
    // One that is kept may have been removed since, so only the root is taken on trust.
    if (path === "/") return await this.#directory(path);
    const [parent, name] = await this.#placeOf(path);
    return await parent.getFileHandle(name).catch((error: Error) => {
      if (error.name !== "TypeMismatchError") throw error;
      return this.#directory(path);
    });
  }

  async #placeOf(path: string): Promise<[parent: Directory, name: string]> {
    const parts = partsOf(path);
    return [await this.#directory(`/${parts.slice(0, -1).join("/")}`), parts.at(-1) ?? ""];
  }

  async #directory(path: string): Promise<Directory> {
    const known = this.#directories.get(path);
    if (known) return known;
    const [parent, name = ""] = path === "/" ? [] : await this.#placeOf(path);
    const found = await (parent ? parent.getDirectoryHandle(name) : navigator.storage.getDirectory());
    this.#directories.set(path, found);
    return found;
  }
}

async function sizeOf(entry: Entry): Promise<number | null> {
  return entry.kind === "file" ? (await entry.getFile()).size : null;
}
