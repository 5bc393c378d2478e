/** Packs a backup of a store into a tar. The owner makes its records, and the page adds the data files. */

import { createTarPacker } from "modern-tar";
import type { Backend, Context } from "../../../bindings-js/backend.js";
import { invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { newScopeNumber } from "../../../bindings-js/scopes.js";
import { type Opener, whileOpen } from "./call.js";
import type { Connection } from "./connection.js";
import { failureTo, RECORDS_FILE, readFile, unlessMissing } from "./opfs.js";
import { type FileToCopy, MEMORY_ROOT, type TableFiles } from "./protocol.js";
import { type Readable, readableOf } from "./rows/files.js";

const PIECE_BYTES = 1 << 20;
/** As in any backup, what is unpacked is private to its user. */
const DIRECTORY_MODE = 0o700;
const FILE_MODE = 0o600;

export function exportArchive(store: Backend, opener: Opener, { signal, progress }: Context): Promise<Blob> {
  return whileOpen(opener, signal, (stopped) => new Export(opener.connection, stopped, progress).run(store));
}

class Export {
  readonly #tar = new Tar();

  constructor(
    private readonly connection: Connection,
    private readonly signal: AbortSignal,
    private readonly progress: Context["progress"],
  ) {}

  async run(store: Backend): Promise<Blob> {
    let pin: Backend | undefined;
    try {
      // Older than the records that are copied, so it keeps every file that they name.
      [pin] = await store.open("read", {}, { signal: this.signal, scope: newScopeNumber() });
      const { records, tables } = await this.#copyRecords(store);
      await this.#addTables(tables, pin);
      // Last, since what is unpacked without them is no store.
      const read = (start: number, end: number) => records.subarray(start, end);
      await this.#tar.add(RECORDS_FILE, { size: records.length, read }, this.signal);
      return await this.#tar.finish();
    } catch (error) {
      this.#tar.discard();
      throw error;
    } finally {
      // What cannot be ended now is tried again in the background.
      await pin?.ask("close").catch(() => {});
    }
  }

  /** An archive has no store in which its copies could be purged, so the originals are. */
  async #copyRecords(store: Backend): ReturnType<Connection["copyRecords"]> {
    const copy = await this.connection.copyRecords(this.signal);
    const unpurged = copy.tables.filter((table) => table.needs_purge);
    for (const { table: name } of unpurged) {
      const context = { signal: this.signal, scope: newScopeNumber() };
      const [table] = await store.open("table", { name }, context);
      await table.ask("compact", {}, context);
    }
    return unpurged.length === 0 ? copy : await this.connection.copyRecords(this.signal);
  }

  async #addTables(tables: TableFiles[], pin: Backend): Promise<void> {
    for (const [done, { table, files }] of tables.entries()) {
      for (const [place, file] of files.entries()) {
        this.#report(table, done, tables.length, place / files.length);
        try {
          await this.#tar.add(file.to, await this.#open(file), this.signal);
        } catch (error) {
          this.signal.throwIfAborted();
          // Once the snapshot has ended the cleaner may take its files, so that is the cause to report.
          await this.connection.call("get_snapshot", { txn_id: await pin.ask("txnId") });
          throw failureTo("copy", file.from, error);
        }
      }
      this.#report(table, done + 1, tables.length, 0);
    }
  }

  #report(table: string, done: number, total: number, withinTable: number): void {
    const integer = this.connection.integers === "bigint" ? BigInt : Number;
    const fraction = (done + withinTable) / total;
    this.signal.throwIfAborted();
    this.progress?.({ stage: "backup", table, done: integer(done), total: integer(total), fraction });
  }

  async #open({ from, size }: FileToCopy): Promise<Readable> {
    const { files } = this.connection.transport;
    const file = await (files ? files.open(from) : openInOpfs(from));
    if (files && !file) {
      const path = from.replace(`${MEMORY_ROOT}/`, "");
      throw invalid(`${path} is the caller's own file, which a store in memory cannot put in an archive`);
    }
    if (file?.size === size) return file;
    const message = `the data file ${from} is missing or has another size than was committed`;
    throw new TxnstoreError({ kind: "corrupted", message, context: { path: from } });
  }
}

async function openInOpfs(path: string): Promise<Readable | undefined> {
  const file = await unlessMissing(readFile(path));
  return file && readableOf(file);
}

/** Its bytes stream into a Blob, which so depends on no file of the store. A browser keeps a large one on disk. */
class Tar {
  readonly #packer = createTarPacker();
  readonly #blob = new Response(this.#packer.readable, { headers: { "content-type": "application/x-tar" } }).blob();
  readonly #directories = new Set<string>();

  constructor() {
    // Or else a write would wait for ever for a reader that has given up.
    this.#blob.catch((error) => this.#packer.controller.error(noRoom(error)));
  }

  async add(name: string, file: Readable, signal: AbortSignal): Promise<void> {
    const { controller } = this.#packer;
    for (const { index } of name.matchAll(/\//g)) {
      const directory = name.slice(0, index + 1);
      if (this.#directories.has(directory)) continue;
      this.#directories.add(directory);
      await controller.add({ name: directory, type: "directory", size: 0, mode: DIRECTORY_MODE }).close();
    }
    const body = controller.add({ name, type: "file", size: file.size, mode: FILE_MODE }).getWriter();
    for (let start = 0; start < file.size; start += PIECE_BYTES) {
      signal.throwIfAborted();
      await body.write(await file.read(start, start + PIECE_BYTES));
    }
    await body.close();
  }

  finish(): Promise<Blob> {
    this.#packer.controller.finalize();
    return this.#blob.catch((error) => Promise.reject(noRoom(error)));
  }

  discard(): void {
    this.#packer.controller.error(new Error("the export was stopped"));
  }
}

function noRoom(error: unknown): TxnstoreError {
  const message = `the browser cannot keep the archive, perhaps for lack of room on its disk: ${error}`;
  return new TxnstoreError({ kind: "io", message });
}
