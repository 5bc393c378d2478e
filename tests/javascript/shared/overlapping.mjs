// Calls on one transaction act as if made one after another, however their promises overlap.

import { same } from "./expect.mjs";

const IDS = 6;
const FIRST = Array.from({ length: IDS }, (_, id) => ({ id, day: id % 2, mark: 0 }));

const textOf = (rows) => String(rows.map(({ id, day, mark }) => `${id}:${day}:${mark}`).sort());

function dice(seed) {
  let state = seed + 1;
  return (below) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return (state >>> 16) % below;
  };
}

/** A call, and what it makes of a table's rows. */
function randomCall(roll, mark) {
  const [first, day] = [roll(IDS), roll(2)];
  const ids = [first, (first + 1 + roll(IDS - 1)) % IDS];
  const rows = ids.map((id) => ({ id, day, mark }));
  const others = (old) => old.filter(({ id }) => !ids.includes(id));
  return [
    { make: (txn) => txn.append("t", rows), apply: (old) => [...old, ...rows] },
    { make: (txn) => txn.delete("t", { id: ids }), apply: others },
    { make: (txn) => txn.upsert("t", rows, { on: ["id"] }), apply: (old) => [...others(old), ...rows] },
    {
      make: (txn) => txn.overwrite("t", rows, { partitions: "dynamic" }),
      apply: (old) => [...old.filter((row) => row.day !== day), ...rows],
    },
    { make: (txn) => txn.scan("t").toArray(), apply: (old) => old },
  ][roll(5)];
}

function hasSerialOrder(rows, calls, final) {
  if (calls.length === 0) return textOf(rows) === textOf(final);
  return calls.some((call) => {
    const rest = calls.filter((other) => other !== call);
    return (!call.seen || textOf(call.seen) === textOf(rows)) && hasSerialOrder(call.apply(rows), rest, final);
  });
}

/** `orders` is how many sets of calls to try. */
export const casesOf = (_, { orders }) => ({
  async "random overlapping calls equal some serial order"({ store }) {
    const table = await store.createTable("t", { partitionKeys: ["day"] });
    for (let seed = 0; seed < orders; seed++) {
      await table.overwrite(FIRST, { partitions: "all" });
      const roll = dice(seed);
      const calls = [1, 2, 3, 4, 5].map((mark) => randomCall(roll, mark));
      await store.transaction((txn) => Promise.all(calls.map(async (call) => (call.seen = await call.make(txn)))));
      same([seed, hasSerialOrder(FIRST, calls, await table.scan().toArray())], [seed, true]);
    }
  },

  async "the source of a write can read and edit through its transaction"({ store }) {
    const [from, to] = [await store.createTable("from"), await store.createTable("to")];
    await from.append([{ id: 1 }, { id: 2 }]);
    await store.transaction(async (txn) => {
      async function* moved() {
        for await (const row of txn.scan("from")) {
          await txn.delete("from", row);
          yield row;
        }
      }
      await txn.append("to", moved());
    });
    same([await from.scan().toArray(), await to.scan().toArray()], [[], [{ id: 1 }, { id: 2 }]]);
  },
});
