// What is written comes back, can be written again, and finds its row: for every type, by every route.

import * as arrow from "apache-arrow";
import { same, show } from "./expect.mjs";
import { Random, Types, withGetters } from "./values.mjs";

const NESTED_TYPES = 16;
const ROWS = 4;

/** Each gives the rows of a table as data for a write. */
const FORMS = {
  objects: (table) => table.scan().toArray(),
  instances: async (table) => (await table.scan().toArray()).map(withGetters),
  maps: async (table) => (await table.scan().toArray()).map((row) => new Map(Object.entries(row))),
  stream: (table) => table.scan()[Symbol.asyncIterator](),
  arrow: async (table) => arrow.tableFromIPC(await table.scan().toIPC()),
  ipc: (table) => table.scan().toIPC(),
  scan: (table) => table.scan(),
};

async function rowsOf(table, options) {
  return (await table.scan(options).toArray()).sort((a, b) => Number(a.id) - Number(b.id));
}

/** A list such as `[]` may be one value or a list of values, and a filter must then say which. */
function deleteBy(table, c) {
  return table.delete({ c }).catch((error) => {
    if (!error.message.includes("may be one value")) throw error;
    return table.delete({ c: { any_of: [c] } });
  });
}

/** One type's samples, in a store of their own. */
class Trial {
  #tables = 0;

  constructor(store, integers, type, samples, partitionKeys) {
    Object.assign(this, { store, type, samples, partitionKeys });
    this.rows = samples.map((sample, id) => ({ id: integers === "auto" ? id : BigInt(id), c: sample.read(integers) }));
    /** The places of the first row with each value. */
    this.firsts = [...samples.keys()].filter((id) => samples.findIndex(({ key }) => key === samples[id].key) === id);
  }

  async newTable() {
    const options = { schema: { id: "int32", c: this.type.name }, partitionKeys: this.partitionKeys };
    return await this.store.createTable(`t${this.#tables++}`, options);
  }

  rowsLike(id) {
    return this.rows.filter((_, other) => this.samples[other].key === this.samples[id].key);
  }

  async eachFormWritesTheSameRows(source, forms) {
    const copy = await this.newTable();
    await this.store.transaction(async (txn) => {
      for (const form of forms) await txn.append(copy.name, await form(source));
    });
    same(
      await rowsOf(copy),
      this.rows.flatMap((row) => forms.map(() => row)),
    );
    return copy;
  }

  /** `table` has each row so many times. */
  async eachValueDeletesItsRows(table, times) {
    for (const id of this.firsts) {
      same(Number((await deleteBy(table, this.rows[id].c)).rows), times * this.rowsLike(id).length);
    }
  }

  async eachValueIsAKey(table, form) {
    const [distinct, data] = [this.firsts.map((id) => this.rows[id]), await this.newTable()];
    await data.append(distinct.slice(1));
    await table.upsert(await form(data), { on: "c" });
    const untouched = this.rowsLike(0);
    same(
      await rowsOf(table),
      this.rows.filter((row) => untouched.includes(row) || distinct.includes(row)),
    );
  }

  async eachValueSelectsItsPartition(table) {
    for (const id of this.firsts) {
      const c = id % 2 ? this.rows[id].c : this.samples[id].loose;
      same(await rowsOf(table, { partitions: { c } }), this.rowsLike(id));
    }
  }

  /** So all that holds for a row's value holds for a bound. */
  async eachBoundIsAsItsRowHasIt(table) {
    const unsigned = (value) => show(value === 0 ? 0 : value);
    const values = this.rows.map(({ c }) => unsigned(c));
    for (const bound of Object.values(await table.aggregate(["min(c)", "max(c)"], { fallback: "scan" }))) {
      if (!values.includes(unsigned(bound))) throw new Error(`${show(bound)} is not among ${values}`);
    }
  }
}

/** The same seed gives the same cases on every host. */
export function casesOf(txnstore, { seed }) {
  const cases = {};
  const random = new Random(seed);
  const types = new Types(random, txnstore);
  const nested = Array.from({ length: NESTED_TYPES }, () => types.nested(3));
  for (const [place, type] of [...types.leaves(), ...nested].entries()) {
    for (const isKey of type.partitions ? [false, true] : [false]) {
      const samples = Array.from({ length: ROWS - 1 }, () => types.drawOrNull(type));
      samples.push(random.pick(samples));
      const [integers, form] = [random.pick(["auto", "bigint"]), random.pick(Object.values(FORMS))];
      const role = isKey ? "a partition key" : "a column";

      cases[`${role} of ${type.name}, type ${place} of seed ${seed}`] = async ({ reopen }) => {
        const store = await reopen({ integers });
        const trial = new Trial(store, integers, type, samples, isKey ? ["c"] : []);
        const source = await trial.newTable();
        await source.append(samples.map(({ loose }, id) => ({ id, c: loose })));
        same(await rowsOf(source), trial.rows);
        if (!type.isNested) await trial.eachBoundIsAsItsRowHasIt(source);
        if (isKey) await trial.eachValueSelectsItsPartition(source);

        const forms = isKey ? [form] : Object.values(FORMS);
        const copy = await trial.eachFormWritesTheSameRows(source, forms);
        await trial.eachValueIsAKey(source, form);
        await trial.eachValueDeletesItsRows(copy, forms.length);
        const everyValue = samples.map(({ loose }) => loose);
        await source.delete({ c: type.isList ? { any_of: everyValue } : everyValue });
        same(await rowsOf(source), []);
      };
    }
  }
  return cases;
}
