// Rows and files for tests to write, and questions that they often ask of a store.

import { same } from "./expect.mjs";

export const numbered = (count, row = (id) => ({ id })) => Array.from({ length: count }, (_, id) => row(id));
export const countOf = async (table) => (await table.aggregate("count(*)"))["count(*)"];
export const idsOf = async (table) => (await table.scan().toArray()).map(({ id }) => id).sort((a, b) => a - b);
export const waitersIn = async (store) =>
  (await store.ops.showLocks()).filter(({ state }) => state === "waiting").length;
export const hasWaiter = async (store) => (await waitersIn(store)) > 0;

export async function isIdle(store) {
  same([await store.ops.countOpenTxns(), await store.ops.showLocks()], [0, []]);
}

/** A file by another writer, of columns of bigints or of text. */
export async function parquetOf(columns) {
  const { parquetWriteBuffer } = await import("hyparquet-writer");
  const columnData = Object.entries(columns).map(([name, data]) => {
    return { name, data, type: typeof data[0] === "bigint" ? "INT64" : "STRING" };
  });
  return new Uint8Array(parquetWriteBuffer({ columnData }));
}

/** A source of rows that stalls after `count` of them. `stalled` settles then, and `resume` lets it end. */
export function stalling(count, row) {
  const source = { isClosed: false };
  const resumed = new Promise((resolve) => (source.resume = resolve));
  source.stalled = new Promise((stall) => {
    source.rows = (async function* () {
      try {
        yield* numbered(count, row);
        stall();
        await resumed;
      } finally {
        source.isClosed = true;
      }
    })();
  });
  return source;
}

/** Appends more files than the store lets lie, and gives their ids. */
export async function fragment(table) {
  const ids = numbered(12, (id) => id);
  for (const id of ids) await table.append([{ id }]);
  return ids;
}

export const fileCountOf = async (table) => (await table.listStatistics()).file_count.value;

/** The states of those who maintain the store, or wait to. */
export const maintainersOf = async (store) =>
  (await store.ops.showLocks({ mutexes: true }))
    .filter(({ mutex }) => mutex === "txnstore.maintain")
    .map(({ state }) => state)
    .join();
