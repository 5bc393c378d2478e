/** The data of a write, as chunks for the Rust side. */

import { invalid } from "./errors.js";
import { RowWriter, type Undefined } from "./given.js";
import { kindOf } from "./objects.js";
import { Scan } from "./scan.js";
import type { Mapping } from "./values.js";

/** Making or copying a chunk of this size holds the event loop for a few milliseconds. */
const CHUNK_CHARS = 256 << 10;
const CHUNK_BYTES = 4 << 20;

/** A `Schema` of the `apache-arrow` package. */
export interface ArrowSchema {
  readonly fields: readonly { readonly name: string }[];
}

/** A `Table` or a `RecordBatch` of the `apache-arrow` package. */
export interface ArrowTable {
  readonly schema: ArrowSchema;
  readonly numRows: number;
}

/** Rows as objects, an Arrow table, a scan, or the bytes of an Arrow IPC stream or file, whole or in pieces. */
export type Data = Iterable<object> | AsyncIterable<object> | ArrowTable | Uint8Array | ArrayBuffer;

/**
 * SQL text; or for each column a value as in a row, or a list of values, all of which must match. There `null` matches NULL.
 */
export type Where = string | Mapping<unknown>;

/** Values as in a row, by name. */
export type Values = Mapping<unknown>;

/** Whether it is rows, and not a mapping. */
export function isData(value: unknown): value is Data {
  if (typeof value !== "object" || value === null || kindOf(value) === "Map") return false;
  const isArrow = isArrowSchema((value as ArrowTable).schema) && typeof (value as ArrowTable).numRows === "number";
  return isArrow || kindOf(value) === "ArrayBuffer" || Symbol.iterator in value || Symbol.asyncIterator in value;
}

/** What is used of `apache-arrow`, which txnstore does not depend on. */
interface Arrow {
  Table: new (source: unknown) => unknown;
  tableToIPC(table: unknown): Uint8Array;
}

let arrowLoaders: (() => Promise<unknown>)[] = [];

/** Each build of it has classes of its own and knows only those, so a host gives a way to every one. */
export function loadArrowWith(...loaders: (() => Promise<unknown>)[]): void {
  arrowLoaders = loaders;
}

async function arrowOf(value: object): Promise<Arrow> {
  for (const load of arrowLoaders) {
    const arrow = (await load().catch(() => undefined)) as (Arrow & Record<string, { prototype: object }>) | undefined;
    // Its `instanceof` accepts the other build's classes too, whose types it then writes wrongly.
    const isOwn = (kind: string) => Object.prototype.isPrototypeOf.call(arrow?.[kind]?.prototype ?? {}, value);
    if (arrow && ["Table", "RecordBatch", "Schema"].some(isOwn)) return arrow;
  }
  throw invalid("this is not from the apache-arrow package that txnstore can import; pass IPC bytes instead");
}

export function isArrowSchema(value: unknown): value is ArrowSchema {
  return Array.isArray((value as ArrowSchema | undefined)?.fields);
}

/** The IPC stream of a table, a batch, or a schema alone. */
export async function ipcOf(value: ArrowTable | ArrowSchema): Promise<Uint8Array> {
  const arrow = await arrowOf(value);
  return arrow.tableToIPC(value instanceof arrow.Table ? value : new arrow.Table(value));
}

function* slices(bytes: Uint8Array): Generator<Uint8Array> {
  let start = 0;
  do {
    yield bytes.subarray(start, start + CHUNK_BYTES);
    start += CHUNK_BYTES;
  } while (start < bytes.length);
}

export async function* chunksOf(data: Data, undefinedIs: Undefined): AsyncGenerator<string | Uint8Array> {
  const rows = new RowWriter(undefinedIs);
  if (kindOf(data) === "ArrayBuffer") {
    yield* slices(new Uint8Array(data as ArrayBuffer));
  } else if (kindOf(data) === "Uint8Array") {
    yield* slices(data as Uint8Array);
  } else if (data instanceof Scan) {
    yield* data.ipcChunks();
  } else if (isArrowSchema((data as ArrowTable | undefined)?.schema)) {
    yield* slices(await ipcOf(data as ArrowTable));
  } else if (typeof data === "object" && data !== null && Symbol.iterator in data) {
    for (const row of data) if (rows.add(row) >= CHUNK_CHARS) yield* rows.take();
  } else if (typeof data === "object" && data !== null && Symbol.asyncIterator in data) {
    for await (const item of data) {
      if (kindOf(item) === "Uint8Array") yield* slices(item as Uint8Array);
      else if (rows.add(item) >= CHUNK_CHARS) yield* rows.take();
    }
  } else {
    throw invalid(`data must be an array or a stream of objects, an Arrow table or IPC bytes, not a ${kindOf(data)}`);
  }
  yield* rows.take();
}
