/** Unpacks a tar of a backup into OPFS, so that it becomes a store whole or not at all. */

import { createTarDecoder, type TarHeader } from "modern-tar";
import { invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import { writeAll } from "./bytes.js";
import {
  entriesOf,
  failureTo,
  openDirectory,
  RECORDS_FILE,
  RESERVE_FILE,
  readFile,
  remove,
  removeIfEmpty,
  unlessMissing,
  WITNESS_FILE,
} from "./opfs.js";
import { damagedArchive } from "./protocol.js";
import { takeFile } from "./sync_access.js";

/** While it is there, the directory has no store. It lists what was to be unpacked there, a name to a line. */
const LOADING_MARK = "txnstore.loading";
const GZIP_MAGIC = [0x1f, 0x8b];
/** The hold of a worker that was ended in the middle of a load can outlast it by a moment. */
const PATIENCE_MS = 1000;

type Chunks = AsyncIterable<Uint8Array> | Uint8Array[];

export async function hasStore(root: string): Promise<boolean> {
  const has = async (name: string) => Boolean(await unlessMissing(readFile(`${root}/${name}`)));
  return (await has(RECORDS_FILE)) && !(await has(LOADING_MARK));
}

export async function requireNoStore(root: string): Promise<void> {
  if (await hasStore(root)) throw inTheWay(`there is a store at ${root} already`, root);
}

/** To be called with exclusive use of the store. It counts only once `finishLoad` has been called. */
export async function beginLoad(root: string, archive: Blob): Promise<void> {
  await undoUnfinishedLoad(root);
  await requireNoStore(root);
  const places = await placesOfFiles(archive);
  const names = new Set(Array.from(places.values(), ([name]) => name));
  const taken = (await entriesOf(root)).find(({ name }) => names.has(name));
  if (taken) throw inTheWay(`${root}/${taken.name} is in the archive's way`, `${root}/${taken.name}`);
  try {
    await writeDurably(root, [LOADING_MARK], [new TextEncoder().encode([...names, ""].join("\n"))]);
    for await (const { header, body } of entriesIn(archive)) {
      const place = header.type === "file" && places.get(header.name);
      await (place ? writeDurably(root, place, chunksOf(body)) : skip(body));
    }
  } catch (error) {
    await undoUnfinishedLoad(root);
    throw error;
  }
}

export function finishLoad(root: string): Promise<void> {
  return remove(`${root}/${LOADING_MARK}`);
}

export async function undoUnfinishedLoad(root: string): Promise<void> {
  const mark = await unlessMissing(readFile(`${root}/${LOADING_MARK}`));
  if (!mark) return;
  // What follows the last line's end is nothing, or a name that was cut short.
  for (const name of (await mark.text()).split("\n").slice(0, -1)) await remove(`${root}/${name}`);
  for (const name of [RESERVE_FILE, WITNESS_FILE, LOADING_MARK]) await remove(`${root}/${name}`);
  await removeIfEmpty(root);
}

/** Reads the whole archive, and gives the path in the store of each file that is to be unpacked, by its name. */
async function placesOfFiles(archive: Blob): Promise<Map<string, string[]>> {
  const [files, paths] = [new Map<string, string[]>(), new Set<string>()];
  for await (const { header, body } of entriesIn(archive)) {
    const parts = safeParts(header);
    await skip(body);
    if (header.type !== "file") continue;
    if (paths.has(parts.join("/"))) throw invalid(`the archive has ${quoted(header.name)} twice`);
    paths.add(parts.join("/"));
    files.set(header.name, parts);
  }
  const [records, ...others] = [...files.values()].filter((parts) => parts.at(-1) === RECORDS_FILE);
  if (!records || others.length > 0) throw invalid(`the archive must hold one backup, and so one ${RECORDS_FILE}`);
  const top = records.slice(0, -1);
  const places = new Map<string, string[]>();
  for (const [name, parts] of files) {
    if (top.some((part, depth) => parts[depth] !== part)) continue;
    // The other files beside the records are those of a host that had the store open.
    if (parts === records || parts.length > records.length) places.set(name, parts.slice(top.length));
  }
  return places;
}

function safeParts({ name, type }: TarHeader): string[] {
  const parts = name.split("/").filter((part) => part !== "" && part !== ".");
  if (name.startsWith("/") || parts.includes("..") || /[\\\0\n]/.test(name)) {
    throw invalid(`the archive has the unsafe path ${quoted(name)}`);
  }
  if (type !== "file" && type !== "directory") throw invalid(`${quoted(name)} is a ${type}, which no backup has`);
  return parts;
}

async function* entriesIn(archive: Blob) {
  const start = new Uint8Array(await archive.slice(0, GZIP_MAGIC.length).arrayBuffer());
  const isGzipped = GZIP_MAGIC.every((byte, place) => start[place] === byte);
  const tar = isGzipped ? archive.stream().pipeThrough(new DecompressionStream("gzip")) : archive.stream();
  yield* chunksOf(tar.pipeThrough(createTarDecoder({ strict: true })));
}

/** It reads to the end, since in modern-tar cancelling one entry can cut off the next, which then never ends. */
async function skip(body: ReadableStream): Promise<void> {
  for await (const _ of chunksOf(body));
}

/** Tells a fault in the archive from one in what is done with its contents. */
async function* chunksOf<Chunk>(stream: ReadableStream<Chunk>): AsyncGenerator<Chunk> {
  try {
    yield* stream;
  } catch (error) {
    throw damagedArchive((error as Error).message);
  }
}

async function writeDurably(root: string, parts: string[], chunks: Chunks): Promise<void> {
  try {
    const directory = await openDirectory([root, ...parts.slice(0, -1)].join("/"), true);
    const file = await takeFile(await directory.getFileHandle(parts.at(-1) ?? "", { create: true }), PATIENCE_MS);
    try {
      let at = 0;
      for await (const chunk of chunks) {
        writeAll(file, chunk, at);
        at += chunk.length;
      }
      file.flush();
    } finally {
      file.close();
    }
  } catch (error) {
    throw failureTo("write", [root, ...parts].join("/"), error);
  }
}

function quoted(name: string): string {
  return JSON.stringify(name.slice(0, 200));
}

function inTheWay(message: string, path: string): TxnstoreError {
  return new TxnstoreError({ kind: "already_exists", message, context: { path } });
}
