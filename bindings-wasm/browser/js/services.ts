/** What the core's sessions ask of a page: operations, pauses, and data files in OPFS. */

import { type ErrorFields, invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import type { Connection } from "./connection.js";
import { entriesOf, failureTo, openDirectory, readFile, remove, removeIfEmpty, unlessMissing } from "./opfs.js";
import { type Reply, refusal } from "./protocol.js";
import type { Transport } from "./transport.js";

const HASHED_AT_ONCE = 8 << 20;

/** Never rejects. It gives nothing for a wait for a lock that the signal has ended. */
export async function serve(
  connection: Connection,
  service: string,
  name: string,
  args: string,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const { transport } = connection;
  try {
    if (name === "check_lock") return { result: stringify(await connection.checkLock(parse(args, "auto"), signal)) };
    if (service === "store") return await connection.send(name, args);
    if (name === "sleep") return (await transport.sleep(Number(args))) ?? { result: "null" };
    const method = name as keyof typeof inOpfs;
    const result = transport.root ? await inOpfs[method](JSON.parse(args) as never, transport) : inMemory[method];
    return { result: JSON.stringify(result ?? null) };
  } catch (error) {
    if (signal.aborted && error === signal.reason) return undefined;
    if (!(error instanceof TxnstoreError)) return refusal("internal", `unexpected fault: ${error}`);
    const { kind, message, retryable, context } = error;
    return { error: stringify({ kind, message, retryable, context } satisfies ErrorFields) };
  }
}

interface Garbage {
  root: string;
  directories: string[];
  files: string[];
  dropped: boolean;
}

const inOpfs = {
  async makeDirectory(path: string): Promise<void> {
    await openDirectory(path, true);
  },

  flush(path: string, transport: Transport): Promise<void> {
    return transport.flush(path);
  },

  /** Their sizes, by name. */
  async dataFiles(path: string): Promise<Record<string, number | undefined>> {
    const files = (await entriesOf(path)).filter(({ name }) => !/^[._]|\.crswap$/.test(name));
    const nested = files.find(({ size }) => size === undefined);
    if (nested) throw invalid(`${path}/${nested.name} is a directory; each partition needs a writeDir of its own`);
    return Object.fromEntries(files.map(({ name, size }) => [name, size]));
  },

  async hash(path: string): Promise<number> {
    const file = await readFile(path);
    let digest = new ArrayBuffer(8);
    try {
      for (let start = 0; start < file.size; start += HASHED_AT_ONCE) {
        const piece = new Blob([digest, file.slice(start, start + HASHED_AT_ONCE)]);
        digest = await crypto.subtle.digest("SHA-256", await piece.arrayBuffer());
      }
    } catch (error) {
      throw failureTo("read", path, error);
    }
    return Number(new DataView(digest).getBigUint64(0) >> 11n);
  },

  /** Gives the numbers of files and of bytes. */
  async remove({ root, directories, files, dropped }: Garbage): Promise<[number, number]> {
    let [count, bytes] = [0, 0];
    for (const [place, path] of [...directories, ...files].entries()) {
      const full = `${root}/${path}`;
      for (const entry of place < directories.length ? await entriesOf(full) : [await unlessMissing(readFile(full))]) {
        if (entry) [count, bytes] = [count + 1, bytes + (entry.size ?? 0)];
      }
      await remove(full);
      // A partition's directory has its values in its name.
      for (const above = path.split("/").slice(0, -1); above.length > 0; above.pop()) {
        await removeIfEmpty([root, ...above].join("/"));
      }
    }
    if (dropped) await removeIfEmpty(root);
    return [count, bytes];
  },

  async problemWith({ path, size }: { path: string; size: number }): Promise<string | undefined> {
    const file = await unlessMissing(readFile(path));
    if (!file) return `${path} is missing`;
    return file.size === size ? undefined : `${path} has ${file.size} bytes, not ${size}`;
  },
};

/** Its files are the caller's own. */
const inMemory: Partial<Record<keyof typeof inOpfs, unknown>> = { dataFiles: {}, remove: [0, 0] };
