import type { Backend, Context } from "./backend.js";
import { type Row, rowReader } from "./rows.js";
import { nextTask } from "./tasks.js";

/** Large enough that a call's cost is lost in it. */
const IPC_CHUNK_BYTES = 1 << 20;

/** Whether a reading gives the bytes of Arrow IPC, or pages of rows. */
type Form = { asIpc: boolean };

/** Starts a reading. */
export type Source = (form: Form) => Promise<{ reader: Backend; facts: unknown; context: Context }>;

/** A table's rows, read lazily and any number of times. Iterating gives plain objects. */
export class Scan<R = Row> implements AsyncIterable<R> {
  readonly #source: Source;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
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
      if (filled < all.length) await nextTask();
    }
    return all;
  }

  /** The same stream in pieces, for `RecordBatchReader.from` or a pipe, in little memory. */
  ipcChunks(): AsyncGenerator<Uint8Array> {
    return this.#read({ asIpc: true }, () => (chunk) => chunk);
  }

  #pages(): AsyncGenerator<R[]> {
    return this.#read({ asIpc: false }, (forms, { integers }) => {
      const [rowsOf, decoder] = [rowReader(forms as never, integers), new TextDecoder()];
      // A page has no integer that a number cannot hold.
      return (page) => rowsOf(JSON.parse(decoder.decode(page))) as R[];
    });
  }

  async *#read<Part>(
    form: Form,
    decoderFor: (facts: unknown, reader: Backend) => (bytes: Uint8Array) => Part,
  ): AsyncGenerator<Part> {
    const { reader, facts, context } = await this.#source(form);
    try {
      const decode = decoderFor(facts, reader);
      for (;;) {
        const bytes = await reader.ask<Uint8Array>("next", { atLeast: IPC_CHUNK_BYTES }, context);
        if (bytes.length === 0) return;
        yield decode(bytes);
      }
    } finally {
      await reader.ask("close");
    }
  }
}
