import type { Arguments, Backend, Context } from "../../bindings-js/backend.js";
import { checked, listed, type SelectOptions } from "../../bindings-js/options.js";
import { type Page, type Row, rowReader } from "./rows.js";

/** Large enough that a call's cost is lost in it. */
const IPC_CHUNK_BYTES = 1 << 20;

export interface ScanOptions extends SelectOptions {
  /** These columns, in this order; by default all. */
  columns?: readonly string[];
}

/** A snapshot to read through, and what to do once the reading is over. */
export type Source = (context: Context) => Promise<{ snapshot: Backend; context: Context; done?(): Promise<void> }>;

/** A table's rows, read lazily and any number of times. Iterating gives plain objects. */
export class Scan<R = Row> implements AsyncIterable<R> {
  readonly #source: Source;
  readonly #table: string;
  readonly #options: ScanOptions | undefined;

  /** @internal */
  constructor(source: Source, table: string, options: ScanOptions | undefined) {
    this.#source = source;
    this.#table = table;
    this.#options = options;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<R> {
    for await (const rows of this.#pages()) for (const row of rows) yield row;
  }

  /** All the rows. */
  async toArray(): Promise<R[]> {
    const all: R[] = [];
    for await (const rows of this.#pages()) for (const row of rows) all.push(row);
    return all;
  }

  /** An Arrow IPC stream, for `tableFromIPC` and the like. */
  async toIPC(): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.ipcChunks()) chunks.push(chunk);
    const all = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
    let filled = 0;
    for (const chunk of chunks) {
      all.set(chunk, filled);
      filled += chunk.length;
      if (filled < all.length) await new Promise(setImmediate);
    }
    return all;
  }

  /** The same stream in pieces, for `RecordBatchReader.from` or a pipe, in little memory. */
  ipcChunks(): AsyncGenerator<Uint8Array> {
    return this.#read("scanIpc", async function* (next) {
      for (;;) {
        const chunk = await next<Uint8Array>({ atLeast: IPC_CHUNK_BYTES });
        if (chunk.length === 0) return;
        yield chunk;
      }
    });
  }

  #pages(): AsyncGenerator<R[]> {
    return this.#read("scanRows", async function* (next, forms, { integers }) {
      const rowsOf = rowReader(forms as never, integers);
      for (let page = await next<Page | null>(); page; page = await next<Page | null>()) yield rowsOf(page) as R[];
    });
  }

  async *#read<Part>(
    method: string,
    parts: (next: <T>(args?: Arguments) => Promise<T>, facts: unknown, reader: Backend) => AsyncGenerator<Part>,
  ): AsyncGenerator<Part> {
    const { columns, partitions, signal } = checked(this.#options, "columns", "partitions");
    const { snapshot, context, done } = await this.#source({ signal });
    try {
      const args = { table: this.#table, columns: listed(columns), partitions };
      const [reader, facts] = await snapshot.open(method, args, context);
      try {
        yield* parts((given) => reader.ask("next", given, context), facts, reader);
      } finally {
        await reader.ask("close");
      }
    } finally {
      await done?.();
    }
  }
}
