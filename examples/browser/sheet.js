// A table whose rows can be paged through and edited one by one.
//
// A Parquet file has no key, and may repeat a row. So each row gets a number, which is the key of its edits.
// The table is partitioned by blocks of those numbers, so a page reads, and an edit rewrites, only one block.

import { textOf } from "./values.js";

export const DATABASE = "sheets";
export const PAGE_ROWS = 25;
const BLOCK_ROWS = 400 * PAGE_ROWS;

const blockOf = (number) => Math.floor((number - 1) / BLOCK_ROWS);

/** Column names match in any case. */
function unusedName(name, schema) {
  const isTaken = Object.keys(schema).some((column) => column.toLowerCase() === name);
  return isTaken ? unusedName(`${name}_`, schema) : name;
}

export class Sheet {
  static async create(store, name, schema) {
    const [key, block] = [unusedName("row_number", schema), unusedName("row_block", schema)];
    const options = { schema: { ...schema, [key]: "int64", [block]: "int32" }, partitionKeys: [block] };
    await store.createTable(`${DATABASE}.${name}`, { ...options, properties: { key } });
    return await Sheet.open(store, `${DATABASE}.${name}`);
  }

  static async open(store, name) {
    const table = await store.table(name);
    const [{ key }, [block], schema] = await Promise.all([table.properties(), table.partitionKeys(), table.schema()]);
    if (!key) throw new Error(`${name} has no row numbers, since this page did not make it.`);
    const columns = Object.entries(schema).filter(([column]) => column !== key && column !== block);
    return Object.assign(new Sheet(), { store, table, name: table.name, key, block, columns });
  }

  /** One snapshot gives the rows and the figures, so they agree. `wanted` counts from 0, and may be past the end. */
  page(wanted) {
    return this.store.read(this.name, async (snapshot) => {
      const pageCount = Math.max(1, Math.ceil((await this.#lastNumber(snapshot)) / PAGE_ROWS));
      const page = Math.max(0, Math.min(wanted, pageCount - 1));
      const rows = await this.#rows(snapshot, page * PAGE_ROWS + 1, PAGE_ROWS);
      return { page, pageCount, rows, statistics: await snapshot.listStatistics(this.name) };
    });
  }

  /** Adds rows, from any iterable, after the last. */
  async add(rows, label, onProgress) {
    const { key, block } = this;
    async function* numberedFrom(first) {
      let number = first;
      for await (const row of rows) {
        yield { ...row, [key]: number, [block]: blockOf(number) };
        if (number % BLOCK_ROWS === 0) onProgress?.(number - first + 1);
        number++;
      }
    }
    await this.#change(label, async (txn) => txn.append(this.name, numberedFrom((await this.#lastNumber(txn)) + 1)));
  }

  /** `seen` is the row as the user saw it. */
  async edit(seen, changes) {
    await this.#change(`Edited row ${seen[this.key]}`, async (txn) => {
      const current = await this.#requireUnchanged(txn, seen);
      await txn.upsert(this.name, [{ ...current, ...changes }], { on: [this.block, this.key] });
    });
  }

  async delete(seen) {
    await this.#change(`Deleted row ${seen[this.key]}`, async (txn) => {
      await this.#requireUnchanged(txn, seen);
      await txn.delete(this.name, { [this.block]: seen[this.block], [this.key]: seen[this.key] });
    });
  }

  /** `latest` is the last commit that the user saw, so that none is undone unseen. */
  async restore(commitNumber, latest) {
    await this.store.mutex(this.name, async () => {
      const [entry] = await this.table.history(1);
      if (entry?.commitNumber !== latest) throw new Error("The table has just changed. Look at it, and try again.");
      await this.table.restore(commitNumber);
    });
  }

  /** All tabs share the mutex, so nothing comes between a change's check and its commit. */
  #change(label, work) {
    return this.store.mutex(this.name, () => this.store.transaction(this.name, { label }, work));
  }

  async #requireUnchanged(txn, seen) {
    const [current] = await this.#rows(txn, seen[this.key], 1);
    if (current && textOf(current) === textOf(seen)) return current;
    const what = `Row ${seen[this.key]} has been ${current ? "changed" : "deleted"} meanwhile`;
    throw Object.assign(new Error(`${what}, so your change was not made.`), { current });
  }

  /** From statistics: no file is read. */
  async #lastNumber(snapshot) {
    const [last] = Object.values(await snapshot.aggregate(this.name, `max(${this.key})`));
    return last ?? 0;
  }

  async #rows(snapshot, first, count) {
    const block = await snapshot.scan(this.name, { partitions: { [this.block]: blockOf(first) } }).toArray();
    const rows = block.filter((row) => row[this.key] >= first && row[this.key] < first + count);
    return rows.sort((a, b) => a[this.key] - b[this.key]);
  }
}
