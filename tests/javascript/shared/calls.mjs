// Data calls that are stopped, limited, or made in crowds, on every host. `run.mjs` says what a case is given.

import { fails, reasonOf, same, until } from "./expect.mjs";
import { countOf, hasWaiter, idsOf, isIdle, numbered, stalling, waitersIn } from "./tables.mjs";

/** More than a page has runners. */
const CROWD = 100;
/** Enough rows that a scan has several pages, and a write several chunks. */
const MANY = 70_000;

async function withRows(store, name, count) {
  const table = await store.createTable(name, { schema: { id: "int64" } });
  if (count > 0) await table.append(numbered(count));
  return table;
}

/** A reading that has given its first row. */
async function begun(scan) {
  const rows = scan[Symbol.asyncIterator]();
  await rows.next();
  return { [Symbol.asyncIterator]: () => rows };
}

async function drain(rows) {
  let count = 0;
  for await (const _ of rows) count++;
  return count;
}

const crowdOf = (call) => numbered(CROWD, call);
const isFilling = (store) => until(async () => (await waitersIn(store)) >= 16);

export const cases = {
  async "a signal stops each write that waits for a lock, and nothing changes"({ store }) {
    const table = await withRows(store, "t", 2);
    const held = await store.locked("t");
    const writes = [
      (signal) => table.append([{ id: 9 }], { signal }),
      (signal) => table.overwrite([{ id: 9 }], { signal }),
      (signal) => table.upsert([{ id: 9 }], { on: "id", signal }),
      (signal) => table.delete({ id: 1 }, { signal }),
      (signal) => store.transaction((txn) => txn.append("t", [{ id: 9 }], { signal })),
      (signal) => store.transaction({ signal }, (txn) => txn.delete("t", { id: 1 })),
    ];
    for (const write of writes) {
      const controller = new AbortController();
      const waiting = reasonOf(write(controller.signal));
      await until(() => hasWaiter(store));
      controller.abort("enough");
      same([await waiting, await hasWaiter(store)], ["enough", false]);
      same(await reasonOf(write(controller.signal)), "enough");
    }
    await held.release();
    same(await idsOf(table), [0, 1]);
    await isIdle(store);
  },

  async "a signal stops a write whose source has stalled, and its transaction goes on"({ store }) {
    const table = await withRows(store, "t", 1);
    await store.transaction(async (txn) => {
      await txn.append("t", [{ id: 1 }]);
      const [source, controller] = [stalling(MANY), new AbortController()];
      const writing = reasonOf(txn.append("t", source.rows, { signal: controller.signal }));
      await source.stalled;
      controller.abort("enough");
      same(await writing, "enough");
      source.resume();
      await until(() => source.isClosed);
      await txn.append("t", [{ id: 2 }]);
    });
    same([await idsOf(table), await store.check()], [[0, 1, 2], []]);
  },

  async "a signal stops a reading, and lets go of its snapshot"({ store }) {
    const [table, controller] = [await withRows(store, "t", MANY), new AbortController()];
    const scan = table.scan({ signal: controller.signal });
    const rows = await begun(scan);
    controller.abort("enough");
    same([await reasonOf(drain(rows)), await reasonOf(scan.toArray())], ["enough", "enough"]);
    await isIdle(store);
  },

  async "a signal stops a crowd of calls, whether they have begun or not"({ store }) {
    const [table, controller] = [await withRows(store, "t", 1), new AbortController()];
    const held = await store.locked("t");
    // Node warns of many listeners on one signal.
    const calls = crowdOf((id) => reasonOf(table.append([{ id }], { signal: AbortSignal.any([controller.signal]) })));
    await isFilling(store);
    controller.abort("enough");
    same(new Set(await Promise.all(calls)), new Set(["enough"]));
    await held.release();
    same([await idsOf(table), await store.ops.showLocks()], [[0], []]);
    // One that was stopped as it opened its transaction leaves the abort to the keeper.
    await until(async () => (await store.ops.countOpenTxns()) === 0);
  },

  async "closing a store stops its calls that wait or queue, and frees what they and its readings held"({ store }) {
    await withRows(store, "read", 2);
    const table = await withRows(store, "t", 1);
    await store.ops.grant({ user: "ann", privilege: "admin" });
    const [held, closing] = [await store.locked("t"), await store.actingAs("ann")];
    const [read, locked] = [await closing.table("read"), await closing.table("t")];
    const rows = await begun(read.scan());
    const calls = crowdOf((id) => fails(locked.append([{ id }]), "invalid_argument", "closed"));
    await isFilling(store);
    await closing.close();
    await Promise.all(calls);
    for (const call of [() => read.scan().toArray(), () => read.append([{ id: 1 }])]) {
      await fails(call(), "invalid_argument", "closed");
    }
    await held.release();
    same(await idsOf(table), [0]);
    await isIdle(store);
    await rows[Symbol.asyncIterator]().return();
  },

  async "a crowd that waits for a lock does not hold up the calls of its holder"({ store }) {
    const options = { schema: { id: "int64", p: "string" }, partitionKeys: ["p"] };
    const [table, log] = [await store.createTable("t", options), await withRows(store, "log", 0)];
    const holder = await store.transaction("t", { lock: "exclusive", partitions: { p: "a" } });
    const calls = crowdOf((id) => {
      const rows = [{ id, p: "a" }];
      return id % 4 ? store.transaction((txn) => txn.append("t", rows)) : table.append(rows);
    });
    await isFilling(store);
    await log.append([{ id: 1 }]);
    await Promise.all([-1, -2].map((id) => table.append([{ id, p: "b" }])));
    await holder.append("t", [{ id: -3, p: "a" }]);
    same(await idsOf(table), [-2, -1]);
    await holder.commit();
    await Promise.all(calls);
    same(
      await idsOf(table),
      numbered(CROWD + 3, (place) => place - 3),
    );
    await isIdle(store);
  },

  async "a crowd of scans all end, and writes go on beside unfinished ones"({ store }) {
    const table = await withRows(store, "t", 3);
    same(new Set(await Promise.all(crowdOf(() => drain(table.scan())))), new Set([3]));
    const unfinished = [];
    while (unfinished.length < 34) unfinished.push(await begun(table.scan()));
    await table.overwrite([{ id: 9 }]);
    same((await store.maintain({ retentionMs: 0 })).filesDeleted, 0);
    for (const rows of unfinished) same(await drain(rows), 2);
    same([(await store.maintain({ retentionMs: 0 })).filesDeleted, await idsOf(table)], [1, [9]]);
    await isIdle(store);
  },

  async "data calls have only the rights of the user that a store acts as"({ store }) {
    const own = await withRows(store, "t", 2);
    await withRows(store, "secret", 1);
    const { commitNumber } = await own.append([{ id: 2 }]);
    await store.ops.grant({ user: "ann", privilege: "read", table: "t" });
    const ann = await store.actingAs("ann");
    const table = await ann.table("t");
    same(await idsOf(table), [0, 1, 2]);
    const refused = [
      () => table.append([{ id: 9 }]),
      () => table.overwrite([{ id: 9 }]),
      () => table.upsert([{ id: 9 }], { on: "id" }),
      () => table.delete({ id: 1 }),
      () => table.restore(commitNumber),
      () => table.compact(),
      () => table.analyze(),
      () => ann.maintain({ retentionMs: 0 }),
      () => ann.check(),
      () => ann.transaction((txn) => txn.append("t", [{ id: 9 }])),
      () => ann.read((snapshot) => snapshot.scan("secret").toArray()),
    ];
    for (const call of refused) await fails(call(), "permission_denied");
    await store.ops.grant({ user: "ann", privilege: "modify", table: "t" });
    await table.append([{ id: 3 }]);
    same([await countOf(own), (await own.history(1))[0].user], [4, "ann"]);
    await ann.close();
    await isIdle(store);
  },
};
