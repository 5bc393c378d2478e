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
    await fails(table.updateStatistics({ "custom-b": [[1], 2.5] }), "invalid_argument", "of one type");
  },
};
