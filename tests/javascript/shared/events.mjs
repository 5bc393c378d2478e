// Parsed events, labels of locks, and statistics, on every host. `run.mjs` says what a case is given.

import { fails, same } from "./expect.mjs";

export const cases = {
  async "a parsed event is appended as it is, and its values find and change it"({ store }) {
    const schema = {
      at: "timestamp[ms,UTC]",
      took: "duration[ms]",
      doc: "json",
      steps: "list<struct<at:timestamp[ms,UTC]>>",
    };
    const [table, at] = [await store.createTable("t", { schema }), "2025-03-01T09:30:00.250+01:00"];
    const doc = { date: "2025-03-01", list: [1, 2.5, null, {}], 'a"': true };
    await table.append([{ at, took: "PT1.5S", doc, steps: [{ at }] }]);
    const row = { at: new Date(at), took: 1_500_000_000, doc: JSON.stringify(doc), steps: [{ at: new Date(at) }] };
    same(await table.toArray({ where: { at: [at, "2000-01-01T00:00:00Z"] } }), [row]);
    await table.update({ at: "1970-01-01T00:00:01Z", doc: [2n ** 64n] }, { where: { at } });
    same(await table.toArray(), [{ ...row, at: new Date(1000), doc: "[18446744073709551616]" }]);
    await fails(table.append([{}, { at: "2025-03-01T09:30:00" }]), "invalid_argument", "row 1");
    await fails(table.append([{ doc: { n: Number.NaN } }]), "invalid_argument", "not a value of type json");
  },

  async "an object or an array in a json column is never taken for a tag or a list of values"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int32", j: "json", all: "list<json>" } });
    const ids = async (where) => (await table.toArray({ where })).map(({ id }) => Number(id)).sort();
    const j = { date: "2025-03-01" };
    await table.append([
      { id: 1, j, all: [j] },
      { id: 2, j: '"2025-03-01"' },
      { id: 3 },
      { id: 4, j: [1, 2] },
      { id: 5, j: 1 },
    ]);
    await table.update({ j, all: [j] }, { where: { id: 3 } });
    for (const where of [{ j }, { j: { any_of: [j] } }, { all: [j] }]) same(await ids(where), [1, 3]);
    for (const where of [{ j: [1, 2] }, { j: [["1"]] }, { all: [[1, 2]] }]) {
      await fails(table.delete(where), "invalid_argument", "any_of");
    }
    same(await ids({ j: { any_of: [[1, 2]] } }), [4]);
    same(await ids({ j: ["1", "[1,2]"] }), [4, 5]);
    same(await ids({ j: [] }), []);

    const numbers = [2 ** 53 + 2, 1e20, -1.5e21, 0.000001, 1e-7, 0.5];
    await table.overwrite([{ j: numbers }]);
    same((await table.toArray())[0].j, JSON.stringify(numbers));
  },

  async "ISO text that writes a partition key also selects it"({ store }) {
    for (const [name, type, k] of [
      ["days", "date", "2025-03-01T00:00:00.000Z"],
      ["times", "timestamp[ms]", "2025-03-01T09:30:00Z"],
    ]) {
      const table = await store.createTable(name, { schema: { k: type, n: "int32" }, partitionKeys: ["k"] });
      await table.append([
        { k, n: 1 },
        { k: "2025-03-02", n: 2 },
      ]);
      await table.overwrite([{ k, n: 3 }], { partitions: { k } });
      for (const only of [{ where: { k } }, { partitions: { k } }]) {
        same(await table.toArray({ ...only, columns: ["n"] }), [{ n: 3 }]);
      }
      await fails(table.delete({ k: k.replace("Z", "+01:00") }), "invalid_argument", "offset would be lost");
    }
  },

  async "a lock shows its label, and tells when it is no longer held"({ store }) {
    const [mutex, lock] = [await store.mutex("m", { label: "one" }), await store.locked("t", { label: "two" })];
    same((await store.ops.showLocks({ mutexes: true })).map((it) => it.agent).sort(), ["one", "two"]);
    await Promise.all([mutex.check(), lock.check()]);
    await store.ops.unlock({ lockId: mutex.lockId });
    await fails(mutex.check(), "no_such_lock", "was lost");
    await fails(mutex.release(), "no_such_lock", "was lost");
    await lock.release();
    await fails(lock.check(), "no_such_lock", "not held");
  },

  async "statistics of partitions commit with the data, and are listed by typed values"({ store }) {
    const table = await store.createTable("t", { schema: { day: "date", n: "int64" }, partitionKeys: ["day"] });
    const load = (day, n) =>
      store.transaction(async (txn) => {
        const name = `day=${day}`;
        await txn.append("t", [{ day, n }]);
        await txn.updatePartitionStatistics(
          "t",
          { [name]: { "custom-n": n } },
          { expect: { [name]: { "custom-n": null } } },
        );
      });
    await load("2025-03-01", 1);
    await load("2025-03-02", 2);
    await fails(load("2025-03-02", 3), "write_conflict", "is 2, not absent");
    const listed = await table.listPartitionStatistics({ partitions: { day: new Date("2025-03-02") } });
    const values = Object.entries(listed).map(([name, its]) => [name, its.row_count.value, its["custom-n"].value]);
    same(values, [["day=2025-03-02", 1, 2]]);
  },

  async "a statistic's list that mixes whole and fractional numbers is of floats, at any depth"({ reopen }) {
    const table = await (await reopen({ integers: "bigint" })).createTable("t");
    const given = {
      lists: [[1], [2.5]],
      fields: [
        { n: 1, x: { y: [0.5] } },
        { n: 2, x: { y: [3] } },
      ],
      n: 4,
    };
    await table.updateStatistics({ "custom-a": given });
    const fields = [
      { n: 1n, x: { y: [0.5] } },
      { n: 2n, x: { y: [3] } },
    ];
    same((await table.listStatistics())["custom-a"].value, { lists: [[1], [2.5]], fields, n: 4n });
    await table.updateStatistics({ "custom-a": [1n, 0.5] });
    same((await table.listStatistics())["custom-a"].value, [1, 0.5]);
    await fails(table.updateStatistics({ "custom-b": [2n ** 53n + 1n, 0.5] }), "invalid_argument", "of one type");
    await fails(table.updateStatistics({ "custom-b": [[1], 2.5] }), "invalid_argument", "of one type");
  },
};
