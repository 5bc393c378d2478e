/** Paths in the origin private file system, from its root. */

import { invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { causeOf } from "./bytes.js";

export const RECORDS_FILE = "txnstore.redb";
export const RESERVE_FILE = "txnstore.reserve";
export const WITNESS_FILE = "txnstore.witness";

export function partsOf(path: string): string[] {
  const parts = typeof path === "string" ? path.split("/").filter((part) => part !== "" && part !== ".") : [".."];
  if (parts.some((part) => part === ".." || /[\\\0]/.test(part)) || path.includes("://")) {
    throw invalid(`${JSON.stringify(String(path).slice(0, 100))} is not a path in OPFS`);
  }
  return parts;
}

export function normalized(path: string): string {
  return `/${partsOf(path).join("/")}`;
}

export function failureTo(action: string, path: string, error: unknown): TxnstoreError {
  if (error instanceof TxnstoreError) return error;
  const kinds = { NotFoundError: "not_found", TypeMismatchError: "invalid_argument" } as const;
  const kind = kinds[(error as Error).name as keyof typeof kinds] ?? "io";
  return new TxnstoreError({ kind, message: `cannot ${action} ${path}: ${causeOf(error)}`, context: { path } });
}

async function attempt<T>(action: string, path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw failureTo(action, path, error);
  }
}

async function walk(parts: string[], create = false): Promise<FileSystemDirectoryHandle> {
  let directory = await navigator.storage.getDirectory();
  for (const part of parts) directory = await directory.getDirectoryHandle(part, { create });
  return directory;
}

export function openDirectory(path: string, create = false): Promise<FileSystemDirectoryHandle> {
  return attempt("open", path, async () => {
    // The cleaner removes empty partition directories, so one can vanish just after it is made.
    const first = create ? await unlessMissing(walk(partsOf(path), true)) : undefined;
    return first ?? (await walk(partsOf(path), create));
  });
}

/** Reads a file of OPFS, such as one that a snapshot's `files` names. */
export function readFile(path: string): Promise<File> {
  return attempt("read", path, async () => {
    const parts = partsOf(path);
    return await (await (await walk(parts.slice(0, -1))).getFileHandle(parts.at(-1) ?? "")).getFile();
  });
}

/** Writes a file into a directory of OPFS that exists, such as one that `writeDir` gave. */
export function writeFile(path: string, data: BufferSource | Blob): Promise<void> {
  return attempt("write", path, async () => {
    const parts = partsOf(path);
    const [directory, name = ""] = [await walk(parts.slice(0, -1)), parts.at(-1)];
    const file = await directory.getFileHandle(name, { create: true });
    try {
      await new Blob([data]).stream().pipeTo(await file.createWritable());
    } catch (error) {
      // Or a commit would record the empty file.
      if ((await file.getFile()).size === 0) await directory.removeEntry(name);
      throw error;
    }
  });
}

/** A directory's files and directories; none if it is missing. */
export function entriesOf(path: string): Promise<{ name: string; size?: number }[]> {
  return attempt("list", path, async () => {
    const entries = [];
    for await (const entry of (await unlessMissing(walk(partsOf(path))))?.values() ?? []) {
      const size = entry.kind === "file" ? (await (entry as FileSystemFileHandle).getFile()).size : undefined;
      entries.push({ name: entry.name, size });
    }
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  });
}

/** Removes a file, or a directory with all that it holds. One that is missing has been removed. */
export function remove(path: string): Promise<void> {
  return attempt("remove", path, async () => {
    const parts = partsOf(path);
    const above = await unlessMissing(walk(parts.slice(0, -1)));
    await unlessMissing(above?.removeEntry(parts.at(-1) ?? "", { recursive: true }));
  });
}

export async function removeIfEmpty(path: string): Promise<void> {
  const parts = partsOf(path);
  await walk(parts.slice(0, -1))
    .then((above) => above.removeEntry(parts.at(-1) ?? ""))
    .catch(() => {});
}

export async function unlessMissing<T>(work: Promise<T> | undefined): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if ((error as Error).name === "NotFoundError" || (error as TxnstoreError).kind === "not_found") return undefined;
    throw error;
  }
}
