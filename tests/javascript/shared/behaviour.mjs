// What both packages must do alike. `run.mjs` says what a case is given.

import { fails, reasonOf, same, sleep, until } from "./expect.mjs";
import { hasWaiter, isIdle } from "./tables.mjs";
import { Random, Types, withGetters } from "./values.mjs";

/** Commits one file with these figures. Nothing reads it. */
async function addFile({ write }, txn, table, figures, partition, options) {
  const directory = await txn.writeDir(table, partition, options);
  await write(`${directory}/part.parquet`, new Uint8Array(4));
  await txn.addFiles(table, [{ name: "part.parquet", size: 4, ...figures }], { partition });
}

export const cases = {
  async "a transaction commits when its callback returns, and aborts when it throws"(host) {
    const { store } = host;
    const table = await store.createTable("air.flights", {
      schema: { id: "int8", month: "int8" },
      partitionKeys: ["month"],
    });
    const result = await store.transaction(async (txn) => {
      await addFile(host, txn, "air.flights", { rowCount: 3 }, { month: 7 });
      same(await txn.aggregate("air.flights", ["count(*)"]), { "count(*)": 3 });
      same(await table.aggregate("count(*)"), { "count(*)": 0 });
      return "done";
    });
    same(result, "done");
    const mine = new RangeError("mine");
    const failing = store.transaction(async (txn) => {
      await addFile(host, txn, "air.flights", { rowCount: 4 }, "month=8");
      throw mine;
    });
    same((await reasonOf(failing)) === mine, true);
    same(await table.aggregate(["count(*)", "max(month)"]), { "count(*)": 3, "max(month)": 7 });
    same([await table.partitions(), await table.partitionKeys()], [["month=7"], ["month"]]);
    same(await store.ops.checkRecords(), []);
    await isIdle(store);
  },

  async "a snapshot stays as it was, and fails once it has ended"(host) {
    const { store } = host;
    const table = await store.createTable("t", { schema: { id: "int64" } });
    await store.transaction((txn) => addFile(host, txn, "t", { rowCount: 1 }));
    const ended = await store.read(["t"], async (snapshot) => {
      await store.transaction((txn) => addFile(host, txn, "t", { rowCount: 1 }));
      same(await snapshot.files("t"), [`${await table.location()}/delta_0000001_0000001_0000/part.parquet`]);
      same([await snapshot.schema("t"), await snapshot.partitions("t")], [{ id: "int64" }, []]);
      same((await snapshot.listStatistics("t")).row_count.value, 1);
      same((await snapshot.validWriteIds("t")).startsWith("default.t:1:"), true);
      return snapshot;
    });
    await fails(ended.files("t"), "no_such_txn", "has ended");
    await isIdle(store);
  },

  async "history, and a snapshot of the past"(host) {
    const { store } = host;
    const table = await store.createTable("t");
    for (const label of ["one", "two"])
      await store.transaction({ label }, (txn) => addFile(host, txn, "t", { rowCount: 1 }));
    const [newer, older] = await table.history();
    same([newer.label, older.label, (await table.history(1)).length], ["two", "one", 1]);
    const countAt = (asOf) => store.read({ asOf }, (snapshot) => snapshot.aggregate("t", "count(*)"));
    same(
      [await countAt(older.commitNumber), await countAt(new Date(newer.timeMs))],
      [{ "count(*)": 1 }, { "count(*)": 2 }],
    );
  },

  async "an overwrite of what was read conflicts with a later commit"(host) {
    const { store } = host;
    await store.createTable("t");
    const loser = await store.transaction();
    await loser.files("t");
    await store.transaction((txn) => addFile(host, txn, "t", { rowCount: 1 }));
    const losing = addFile(host, loser, "t", { rowCount: 2 }, null, { overwrite: true }).then(() => loser.commit());
    same((await fails(losing, "write_conflict")).retryable, true);
    await fails(loser.commit(), "write_conflict");
    await isIdle(store);
  },

  async "what was read conflicts under a new name, after the overwrite, and through the id"(host) {
    const { store } = host;
    await store.createTable("other", { schema: { id: "int64" } });
    const routes = {
      renamed: { before: (txn) => txn.files("renamed").then(() => store.renameTable("renamed", "new")), as: "new" },
      later: { before: (txn) => txn.files("other"), after: (txn) => txn.files("later") },
      id: { before: (txn) => txn.txnId() },
    };
    for (const [name, { before, after, as = name }] of Object.entries(routes)) {
      await store.createTable(name, { schema: { id: "int64" } });
      const txn = await store.transaction();
      await before(txn);
      await store.transaction((other) => addFile(host, other, as, { rowCount: 1 }));
      await txn.writeDir(as, null, { overwrite: true });
      await after?.(txn);
      await fails(txn.commit(), "write_conflict", "appended to");
    }
  },

  async "a transaction that has read nothing reads as of its lock"(host) {
    const { store } = host;
    await store.createTable("t", { schema: { id: "int64" } });
    await store.transaction(async (txn) => {
      await txn.updateStatistics("t", { "custom-opened": true });
      await store.transaction((other) => addFile(host, other, "t", { rowCount: 1 }));
      const directory = await txn.writeDir("t", null, { overwrite: true });
      same((await txn.files("t")).length, 1);
      await host.write(`${directory}/part.parquet`, new Uint8Array(4));
      await txn.addFiles("t", [{ name: "part.parquet", size: 4 }]);
    });
  },

  async "a directory that overwrites takes no earlier one's late files, and doubles no later rows"(host) {
    const { store } = host;
    await store.createTable("t", { schema: { id: "int64" } });
    const txn = await store.transaction();
    const earlier = await txn.writeDir("t");
    await txn.writeDir("t", null, { overwrite: true });
    await addFile(host, txn, "t", { rowCount: 1 });
    await fails(txn.files("t"), "invalid_argument", "has no file yet");
    await host.write(`${earlier}/late.parquet`, new Uint8Array(4));
    if (host.hasFiles) await fails(txn.commit(), "invalid_argument", "overwritten its partition");
    await txn.abort();
  },

  async "a commit can be repeated, and waits for a write that nobody awaited"({ store }) {
    const table = await store.createTable("t");
    const txn = await store.transaction({ label: "by hand" });
    txn.updateStatistics("t", { "custom-offset": 7 });
    const commit = await txn.commit();
    same(await txn.commit(), commit);
    same(Object.keys(commit), ["txnId", "commitNumber", "rows", "inserted", "updated", "deleted"]);
    same((await table.listStatistics())["custom-offset"].value, 7);
  },

  async "awkward values come back exact"(host) {
    const { store, txnstore } = host;
    const bounds = {
      int64: [-(2n ** 63n), 2n ** 63n - 1n],
      uint64: [2 ** 53 - 1, 2n ** 64n - 1n],
      float64: [-Infinity, NaN],
      float32: [-1.5, Infinity],
      "decimal(38,10)": ["-0.0000000001", "9999999999999999999999999999.9999999999"],
      "timestamp[ns,UTC]": [new txnstore.Timestamp(-1n), new Date("2013-01-01T05:00:00.001Z")],
      "timestamp[us]": [-(10n ** 21n), (2n ** 63n - 1n) * 1000n].map(
        (ns) => new txnstore.Timestamp(ns, { zoned: false }),
      ),
      date: [new txnstore.CalendarDate(-719_529), new txnstore.CalendarDate(2 ** 31 - 1)],
      binary: [new Uint8Array([0]), new Uint8Array([255, 0])],
      string: ["", '\u{1F600}" 12345678901234567890 \\'],
    };
    for (const [place, [type, values]] of Object.entries(bounds).entries()) {
      const table = await store.createTable(`t${place}`, { schema: { c: type } });
      const [min, max] = values.map((value) => (type.startsWith("decimal") ? { decimal: value } : value));
      const columns = { c: { min, max, nullCount: 0, boundsExact: true } };
      await store.transaction((txn) => addFile(host, txn, table.name, { rowCount: 2, columns }));
      same(Object.values(await table.aggregate(["min(c)", "max(c)"])), values);
    }
    same(await store.ops.aggregate({ table: "t7", expressions: ["min(c)"] }), { "min(c)": { date: "-0001-12-31" } });
    const columns = { c: { sum: 2n ** 64n - 1n, nullCount: 0 } };
    const sums = await store.createTable("sums", { schema: { c: "uint64" } });
    for (const _ of [1, 2]) await store.transaction((txn) => addFile(host, txn, "sums", { rowCount: 1, columns }));
    same(await sums.aggregate("sum(c)"), { "sum(c)": 2n ** 65n - 2n });
  },

  async "a partition is named by any value that a row takes, and by the one that an aggregate gives"(host) {
    const { store } = host;
    const types = new Types(new Random(1), host.txnstore);
    for (const [place, type] of types.leaves().entries()) {
      if (!type.partitions) continue;
      const table = await store.createTable(`t${place}`, { schema: { x: "int8", p: type.name }, partitionKeys: "p" });
      const { read, loose } = type.draw();
      await store.transaction((txn) => addFile(host, txn, table.name, { rowCount: 1 }, { p: loose }));
      const found = await table.aggregate(["count(*)", "max(p)"], { partitions: { p: read("auto") } });
      same(found, { "count(*)": 1, "max(p)": read("auto") });
    }
  },

  async "a Date names a day or a local time, wherever a partition is named"(host) {
    const { store } = host;
    const schema = { x: "int8", Day: "date", at: "timestamp[us]", name: "string" };
    const table = await store.createTable("t", { schema, partitionKeys: ["Day", "at", "name"] });
    const partition = { day: new Date("2013-01-02"), at: new Date("2013-01-02T05:00Z"), name: "a" };
    const name = "Day=2013-01-02/at=2013-01-02 05%3A00%3A00/name=a";
    await store.transaction("t", { lock: "exclusive", partitions: [partition] }, async (txn) => {
      await addFile(host, txn, "t", { rowCount: 1 }, partition);
      same((await txn.files("t", { partitions: { day: new Set([new Date(0), partition.day]) } })).length, 1);
    });
    same(await table.partitions(), [name]);
    same(await store.locked("t", { partition }, async () => (await store.ops.showLocks())[0].partition), name);
    const moved = new host.txnstore.CalendarDate(15_707);
    moved.setUTCHours(23);
    for (const partitions of [{ day: partition.at }, { day: moved }, { name: partition.day }]) {
      await fails(table.aggregate("count(*)", { partitions }), "invalid_argument", "partition key");
    }
  },

  async "getters, and inherited and hidden properties, count as any other"(host) {
    const { store } = host;
    const forms = [
      withGetters,
      (plain) => Object.create(plain),
      (plain) => new Proxy(plain, {}),
      (plain) => {
        const hidden = Object.entries(plain).map(([name, value]) => [name, { value }]);
        return Object.create(null, Object.fromEntries(hidden));
      },
    ];
    for (const [place, form] of forms.entries()) {
      const definition = form({ schema: form({ x: "int8", p: "int8", q: "int8" }), partitionKeys: ["p", "q"] });
      const table = await store.createTable(`t${place}`, definition);
      for (const q of [1, 2]) {
        await store.transaction(table.name, form({ label: "mine" }), (txn) =>
          addFile(host, txn, table.name, { rowCount: q }, form({ p: 1, q })),
        );
      }
      same(await table.aggregate("count(*)", form({ partitions: form({ p: 1, q: 2 }) })), { "count(*)": 2 });
      same(
        (await table.history(form({ limit: 1 }))).map(({ label }) => label),
        ["mine"],
      );
      await table.updateStatistics(form({ "custom-at": form({ file: 1 }) }));
      same((await table.listStatistics())["custom-at"].value, { file: 1 });
      const guard = form({ expect: form({ "custom-at": null }) });
      const load = store.transaction((txn) => txn.updateStatistics(table.name, { "custom-at": 2 }, guard));
      await fails(load, "write_conflict");
      await fails(store.ops.tables(form({ databse: "a" })), "invalid_argument", "databse");
    }
  },

  async "undefined leaves out an option, and is refused under a key of the caller's"({ store }) {
    const table = await store.createTable("t", { partitionKeys: ["custom-p"], location: undefined });
    const components = [{ type: "exclusive", table: "u", partition: undefined }];
    same((await store.call("lock", { components, txn_id: undefined })).state, "acquired");
    const [values, expect] = [{ "custom-a": 1 }, { "custom-a": undefined }];
    const wrong = [
      () => store.transaction((txn) => txn.updateStatistics("t", values, { expect })),
      () => store.ops.updateStatistics({ table: "t", values, expect }),
      () => store.call("update_statistics", { table: "t", values, expect: new Map(Object.entries(expect)) }),
      () => table.updateStatistics({ ...values, "custom-b": undefined }),
      () => table.updateStatistics({ "custom-a": { b: 1, c: undefined } }),
      () => table.updateStatistics({ "custom-a": new Array(1) }),
      () => table.updatePartitionStatistics({ p: values, q: undefined }),
      () => table.aggregate("count(*)", { partitions: { "custom-p": undefined } }),
      () => table.aggregate("count(*)", { partitions: { "custom-p": [1, undefined] } }),
      () => store.locked("t", { partition: { "custom-p": undefined } }),
      () => store.createTable("u", { schema: { a: "int8", b: undefined } }),
      () => store.ops.setConf({ settings: { lock_timeout_ms: undefined } }),
    ];
    for (const call of wrong) await fails(call(), "invalid_argument", "undefined");
    same(
      [Object.keys(await table.listStatistics()).includes("custom-a"), await store.tables()],
      [false, ["default.t"]],
    );
  },

  async "a statistic comes back as it was set and then meets an expect, or is refused"({ store }) {
    const table = await store.createTable("t");
    for (const value of [-0, 2 ** 60, 2n ** 60n + 1n, [1, -0], [1, 2 ** 60], JSON.parse('{"__proto__": {"2": 1}}')]) {
      await table.updateStatistics({ "custom-a": value });
      const expect = { "custom-a": (await table.listStatistics())["custom-a"].value };
      same(expect["custom-a"], value);
      await store.transaction((txn) => txn.updateStatistics("t", { "custom-a": 0 }, { expect }));
    }
    const secretive = Object.create({ toJSON: () => "1.5" }, { digits: { value: [1, 5], enumerable: true } });
    for (const value of [secretive, { a: 1, [Symbol("b")]: 2 }, Object(1), { a() {} }, new Map([[1, 1]]), 2n ** 64n]) {
      await fails(table.updateStatistics({ "custom-a": value }), "invalid_argument", "custom-a");
    }
  },

  async "with integers: bigint every integer is one, and no float is"(host) {
    const store = await host.reopen({ integers: "bigint" });
    const table = await store.createTable("t", { schema: { x: "float64" } });
    const columns = { x: { min: 1, max: 2, nullCount: 0, boundsExact: true } };
    await store.transaction((txn) => addFile(host, txn, "t", { rowCount: 2, columns }));
    same(await table.aggregate(["count(*)", "max(x)"]), { "count(*)": 2n, "max(x)": 2 });
    same(await store.ops.openTxns({ count: 2n }), [2n, 3n]);
    same(await store.mutex("m", (held) => typeof held.lockId), "bigint");
  },

  async "ops speaks camelCase, call snake_case, and neither renames a user's keys"({ store }) {
    const properties = JSON.parse('{"my_key": "a", "myKey": "b", "__proto__": "c"}');
    const table = await store.createTable("t", { properties, schema: { dep_delay: "int32" } });
    same([await table.properties(), await table.schema()], [properties, { dep_delay: "int32" }]);
    await table.updateStatistics({ "custom-a_b": { created_ms: [1, 2.5], large: 2n ** 62n } });
    const statistic = (await table.listStatistics())["custom-a_b"];
    same(statistic.value, { created_ms: [1, 2.5], large: 2n ** 62n });
    same(Object.keys(statistic.audit), ["creator", "createdMs", "lastModifier", "lastModifiedMs"]);
    const [txnId] = await store.ops.openTxns({ requestId: "once" });
    same(await store.call("open_txns", { request_id: "once" }), [txnId]);
    const components = [{ type: "shared_write", table: "t" }];
    const { lockId } = await store.ops.lock({ txnId, components });
    same(await store.call("check_lock", { lock_id: lockId }), { lock_id: lockId, state: "acquired" });
  },

  async "custom statistics, of a table and of partitions"({ store }) {
    const table = await store.createTable("t", { partitionKeys: "day" });
    const load = () =>
      store.transaction((txn) => txn.updateStatistics("t", { "custom-at": 1 }, { expect: { "custom-at": null } }));
    await load();
    await fails(load(), "write_conflict", "custom-at");
    await fails(table.updateStatistics({ row_count: 1 }), "unmodifiable");
    await fails(table.updateStatistics({ "custom-x": NaN }), "invalid_argument", "custom-x");
    await fails(table.updateStatistics({ "custom-x": new Date() }), "invalid_argument", "custom-x");
    same([await table.dropStatistics("custom-at"), await table.dropStatistics(["custom-at"])], [true, false]);
    await table.updatePartitionStatistics({ a: { "custom-x": 1 }, b: { "custom-x": 2 } });
    same(Object.keys(await table.listPartitionStatistics("a", "b")), ["a"]);
    same(Object.keys(await table.listPartitionStatistics({ end: "b", endInclusive: true })), ["a", "b"]);
    same(await table.dropPartitionStatistics({ a: ["custom-x"] }), true);
  },

  async "unrelated calls take turns at a mutex"({ store }) {
    let [inside, most, done] = [0, 0, 0];
    const work = async () => {
      most = Math.max(most, ++inside);
      await store.tables();
      [inside, done] = [inside - 1, done + 1];
    };
    const all = () => Promise.all(Array.from({ length: 50 }, () => store.mutex("m", work)));
    await all();
    await store.mutex("outer", all);
    same([most, done], [1, 100]);
  },

  async "a wait that runs out names who is in the way, and leaves nothing queued"({ store }) {
    await store.createTable("t");
    const held = await store.locked("t");
    const error = await fails(store.locked("t", "shared_read", { timeoutMs: 20 }), "lock_timeout", "after 20 ms");
    same(error.context.blocked_by[0].lock_id, held.lockId);
    await fails(store.transaction({ tables: "t", lock: "exclusive", timeoutMs: 0 }), "lock_timeout", "no lock on t");
    same((await store.ops.showLocks()).length, 1);
    await held.release();
    await isIdle(store);
  },

  async "a signal withdraws a lock request"({ store }) {
    await store.createTable("t");
    const held = await store.locked("t");
    const waits = [
      (signal) => store.locked("t", { signal }, () => {}),
      (signal) => store.transaction("t", { lock: "exclusive", signal }, () => {}),
      (signal) => store.transaction({ signal }, (txn) => txn.writeDir("t")),
      (signal) => store.dropTable("t", { signal }),
    ];
    for (const wait of waits) {
      const controller = new AbortController();
      const waiting = reasonOf(wait(controller.signal));
      await until(() => hasWaiter(store));
      controller.abort("enough");
      same([await waiting, await hasWaiter(store)], ["enough", false]);
    }
    await held.release();
    same(await reasonOf(store.mutex("free", { signal: AbortSignal.abort("early") })), "early");
    await isIdle(store);
  },

  async "a callback whose lock was lost fails, unless it has thrown"({ store }) {
    const lose = ({ lockId }) => store.ops.unlock({ lockId });
    await fails(store.mutex("m", lose), "no_such_lock", "was lost");
    await fails(store.locked("t", lose), "no_such_lock", "was lost");
    same(await reasonOf(store.mutex("m", (held) => lose(held).then(() => Promise.reject("its own")))), "its own");
    const held = await store.mutex("m");
    await lose(held);
    await fails(held.release(), "no_such_lock", "was lost");
    await held.release();
    await isIdle(store);
  },

  async "checkLock waits for the grant"({ store }) {
    const held = await store.mutex("m");
    const { lockId } = await store.ops.acquireMutex({ key: "m" });
    same((await store.ops.checkLock({ lockId, waitMs: 10 })).state, "waiting");
    const waiting = store.ops.checkLock({ lockId, waitMs: 60_000 });
    await held.release();
    same(await waiting, { lockId, state: "acquired" });
  },

  async "the younger of two that wait for each other gets deadlock"({ store }) {
    await Promise.all(["a", "b"].map((name) => store.createTable(name)));
    const [older, younger] = [await store.transaction(), await store.transaction()];
    await older.writeDir("a", null, { overwrite: true });
    await younger.writeDir("b", null, { overwrite: true });
    const losing = fails(younger.writeDir("a"), "deadlock");
    await until(() => hasWaiter(store));
    await Promise.all([older.writeDir("b"), losing]);
    await older.commit();
    await isIdle(store);
  },

  async "handles outlive the time-out, and a bare transaction does not"({ store }) {
    await store.ops.setTimeout({ timeoutMs: 1500 });
    const [bare] = await store.ops.openTxns();
    await store.locked("t", () =>
      store.read(async (snapshot) => {
        await sleep(2500);
        await store.ops.performTimeOuts();
        same((await store.ops.getOpenTxns()).open, [await snapshot.txnId()]);
        same((await store.ops.showLocks()).length, 1);
      }),
    );
    await fails(store.ops.commitTxn({ txnId: bare }), "txn_aborted", "timed out");
  },

  async "tables are renamed, dropped and cleaned away"(host) {
    const { store } = host;
    await store.createTable("a.x");
    await store.transaction((txn) => addFile(host, txn, "a.x", { rowCount: 1 }));
    await fails(store.createTable("a.x"), "already_exists");
    await store.renameTable("a.x", "a.y");
    same(await store.tables("a"), ["a.y"]);
    await store.dropTable("a.y");
    await fails(store.table("a.y"), "not_found");
    const stages = [];
    const report = await store.maintain({ retentionMs: 0, progress: ({ stage }) => stages.push(stage) });
    same([report.filesDeleted, report.failures, stages.at(-1)], [host.hasFiles ? 1 : 0, [], "clean"]);
    same(await store.ops.listGarbage({ retentionMs: 0 }), []);
    await isIdle(store);
  },

  async "an exception from a progress callback is the call's error"(host) {
    const { store } = host;
    await store.createTable("t");
    await store.transaction((txn) => addFile(host, txn, "t", { rowCount: 1 }));
    await store.dropTable("t");
    const mine = new RangeError("mine");
    const progress = () => {
      throw mine;
    };
    same((await reasonOf(store.maintain({ retentionMs: 0, progress }))) === mine, true);
    same((await store.maintain({ retentionMs: 0 })).failures, []);
    same(await store.ops.listGarbage({ retentionMs: 0 }), []);
  },

  async "a store that acts as a user has that user's rights"(host) {
    const { store } = host;
    await store.createTable("t");
    await store.ops.grant({ user: "ann", privilege: "read", table: "t" });
    const ann = await store.actingAs("ann");
    same(await ann.read((snapshot) => snapshot.files("t")), []);
    await fails(
      ann.transaction((txn) => txn.writeDir("t")),
      "permission_denied",
    );
    await fails(ann.actingAs("bob"), "permission_denied");
    await ann.close();
    await fails(ann.tables(), "invalid_argument", "closed");
    same(await store.ops.authenticate({ token: await store.ops.createToken({ user: "ann" }) }), "ann");
    await fails(host.reopen({ token: "wrong" }), "unauthenticated");
  },

  async "a wrong argument is refused by name, and the store goes on"({ store, reopen }) {
    const table = await store.createTable("t");
    const cyclic = {};
    cyclic.self = cyclic;
    const wrong = [
      [() => store.createTable("u", { existOK: true }), '"existOK"'],
      [() => store.createTable(7), "table"],
      [() => store.createTable("u", { schema: { a: "int65" } }), "int65"],
      [() => store.createTable("x".repeat(10_000)), "128"],
      [() => store.table(), ""],
      [() => store.call("open_txn"), '"open_txns"'],
      [() => store.call(Symbol.iterator), "operation"],
      [() => store.call("open_txns", [1]), "mapping"],
      [() => store.call("set_conf", { settings: cyclic }), "cyclic"],
      [() => store.ops.commitTxn({ txn_id: 1 }), "expected txnId"],
      [() => store.ops.commitTxn({ txnId: 2n ** 64n }), "64 bits"],
      [() => store.ops.commitTxn({ txnId: 2 ** 60 }), "txn_id"],
      [() => store.ops.commitTxn({ txnId: -1 }), "txn_id"],
      [() => store.ops.openTxns({ count: NaN }), "count"],
      [() => store.ops.openTxns({ user: "\ud800" }), "surrogate"],
      [() => store.ops.openTxns({ user: () => {} }), "Function"],
      [() => store.mutex("m", { timeoutMs: -1 }), "timeoutMs"],
      [() => store.mutex("m", { signal: true }), "AbortSignal"],
      [() => store.mutex("m", 5, () => {}), "options"],
      [() => store.locked("t", "very"), "very"],
      [() => store.maintain({ progress: 1 }), "progress"],
      [() => table.aggregate(["avg(x)"]), "avg"],
      [() => table.aggregate("count(*)", { partitions: { at: new Date(NaN) } }), "Date"],
      [() => store.transaction((txn) => txn.addFiles("t", [])), "no directory"],
      [() => table.aggregate("count(*)", { partitions: { p: undefined } }), "undefined"],
      [() => reopen({ integers: "big" }), "integers"],
      [() => reopen({ exclusive: "yes" }), "exclusive"],
    ];
    for (const [call, words] of wrong) await fails(call(), "invalid_argument", words);
    same(await store.tables(), ["default.t"]);
    await isIdle(store);
  },

  async "a closed store says so, and its waiters stop"({ store, txnstore }) {
    const table = await store.createTable("t");
    const [snapshot, held] = [await store.read(), await store.locked("t")];
    const { lockId } = await store.ops.lock({ components: [{ type: "exclusive", table: "u" }] });
    const waiting = reasonOf(store.locked("u"));
    await until(() => hasWaiter(store));
    await Promise.all([store.close(), store.close()]);
    same([(await waiting) instanceof txnstore.TxnstoreError, (await waiting).kind], [true, "invalid_argument"]);
    const calls = [() => store.ops.unlock({ lockId }), () => table.aggregate("count(*)"), () => store.transaction()];
    for (const call of [...calls, () => snapshot.files("t")]) await fails(call(), "invalid_argument", "closed");
    await Promise.all([snapshot.close(), held.release()]);
  },

  async "Hive's texts and directory rules"({ txnstore }) {
    const listing = ["base_0000001", "delta_0000001_0000001", "delta_0000002_0000002"];
    const writeIds = "a.b:2:9223372036854775807::2";
    same(await txnstore.selectDirectories(listing, writeIds), {
      read: [listing[0]],
      obsolete: [listing[1]],
      aborted: [listing[2]],
    });
    same((await txnstore.parseValidWriteIds(writeIds)).highWaterMark, 2);
    await fails(txnstore.parseValidTxns("nonsense"), "invalid_argument");
    const text = await txnstore.formatColumnStatsAccurate(true, ["a"]);
    same(await txnstore.parseColumnStatsAccurate(text), { basic: true, columns: ["a"] });
  },
};
