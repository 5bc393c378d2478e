// Tags, the change feed, waiting for commits and upkeep, on every host. `run.mjs` says what a case is given.

import { fails, reasonOf, same, sleep, until } from "./expect.mjs";
import { fileCountOf, fragment, idsOf, isIdle, numbered } from "./tables.mjs";

export const cases = {
  async "a tag is read and restored after the retention, and says that it holds files back"({ store }) {
    const [table, other] = [await store.createTable("t"), await store.createTable("other")];
    const { commitNumber } = await table.append([{ id: 1 }]);
    await table.overwrite([{ id: 2 }]);
    same(await store.tag("first_day", { asOf: commitNumber, tables: "t" }), commitNumber);
    same(await store.tags(), { first_day: commitNumber });
    await fails(store.tag("early", { asOf: new Date(0) }), "not_found");
    await fails(store.tag("first_day"), "already_exists", "first_day");
    await fails(store.tag("next", { hold_history: true }), "invalid_argument", "holdHistory");

    for (const id of [1, 2]) await other.overwrite([{ id }]);
    const { heldBack, filesDeleted } = await store.maintain({ retentionMs: 0, tables: "t" });
    same([filesDeleted, heldBack.map((it) => [it.tag, it.commitNumber])], [0, [["first_day", commitNumber]]]);
    same(await store.read({ tag: "first_day" }, (snapshot) => snapshot.scan("t").toArray()), [{ id: 1 }]);
    await fails(store.read({ tag: "first_day", asOf: commitNumber }), "invalid_argument", "tag");
    await table.restore({ tag: "first_day", label: "back" });
    same([await idsOf(table), (await table.history(1))[0].label], [[1], "back"]);

    await store.dropTag("first_day");
    await fails(store.read({ tag: "first_day" }), "not_found", "first_day");
    await fails(table.restore({ tag: "first_day" }), "not_found", "first_day");
    same([await store.tags(), (await store.maintain({ retentionMs: 0 })).heldBack], [{}, []]);
    await isIdle(store);
  },

  async "a consumer of the feed keeps its place in a tag"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int64", name: "string" }, primaryKey: "id" });
    await table.append([{ id: 1, name: "a" }]);
    const since = await store.tag("consumer", { holdHistory: true });
    const { commitNumber } = await table.upsert([{ id: 1, name: "b" }]);
    await store.maintain({ retentionMs: 0 });
    same(await table.changes(since, { columns: ["name"] }).toArray(), [
      { name: "a", _commit: commitNumber, _change: "update_before" },
      { name: "b", _commit: commitNumber, _change: "update_after" },
    ]);
    await store.tag("consumer", { asOf: commitNumber, holdHistory: true, replace: true });
    await store.maintain({ retentionMs: 0 });
    await fails(table.changes(since).toArray(), "not_found", `the earliest since that works is ${commitNumber}`);
    await isIdle(store);
  },

  async "a wait ends with a commit to its tables, and not with a compaction"({ store }) {
    const [table, other] = [await store.createTable("t"), await store.createTable("other")];
    await table.append([{ id: 0 }]);
    const after = (await table.append([{ id: 1 }])).commitNumber;
    const waiting = store.waitForCommit(after, { tables: "t" });
    same((await table.compact("major")).compactions, 1);
    same([await store.waitForCommit(after, { timeoutMs: 20 }), await store.waitForCommit(0)], [null, after]);
    await other.append([{ id: 1 }]);
    const { commitNumber } = await table.append([{ id: 2 }]);
    same(await waiting, commitNumber);
  },

  async "a wait is ended by its signal and by a close"({ store }) {
    await fails(store.waitForCommit(-1), "invalid_argument", "after");
    await fails(store.waitForCommit(0, { tables: "missing" }), "not_found", "missing");
    await fails(store.waitForCommit(0, { timeoutMs: -1 }), "invalid_argument", "timeoutMs");
    const stopper = new AbortController();
    const stopped = reasonOf(store.waitForCommit(100, { signal: stopper.signal }));
    const closed = fails(store.waitForCommit(100), "invalid_argument", "closed");
    await sleep(20);
    stopper.abort("enough");
    same(await stopped, "enough");
    await store.close();
    await closed;
  },

  async "a store that is maintained compacts by itself"({ reopen }) {
    const table = await (await reopen({ maintain: true })).createTable("t");
    const ids = await fragment(table);
    await until(async () => (await fileCountOf(table)) < ids.length);
    same(await idsOf(table), ids);
    await fails(reopen({ maintain: true, readOnly: true }), "invalid_argument", "maintain");
    await fails(reopen({ maintain: "yes" }), "invalid_argument", "maintain");
  },

  async "a writer's calls share commits of at most maxRows"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int64", note: "string" } });
    const writer = table.writer({ maxRows: 10, maxDelayMs: Infinity });
    const rows = numbered(30, (id) => (id % 2 ? { id } : { note: "even", id }));
    const commits = await Promise.all(rows.map((row) => writer.write([row])));
    same(
      commits.map((commit) => commit.commitNumber - commits[0].commitNumber),
      numbered(30, (id) => Math.floor(id / 10)),
    );
    same([commits[0].rows, await idsOf(table)], [10, numbered(30, (id) => id)]);
    same((await writer.write(numbered(11))).rows, 11);
    same((await table.writer().write([{ id: 1 }])).rows, 1);
  },

  async "bad rows fail only their own call to a writer"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int64" }, primaryKey: "id" });
    const writer = table.writer({ maxDelayMs: Infinity });
    const throwing = {
      get id() {
        throw "mine";
      },
    };
    const outcomes = [
      writer.write([{ id: 1 }]),
      fails(writer.write([{ id: 1 }]), "already_exists"),
      fails(writer.write([{ id: 50 }, { id: 0.5 }]), "invalid_argument", "row 1"),
      writer.write([{ id: 2 }]),
      fails(writer.write([{ id: 51, unknown: 1 }]), "invalid_argument", "unknown"),
      fails(writer.write(new Array(1)), "invalid_argument", "row 0"),
      reasonOf(writer.write([throwing])).then((reason) => same(reason, "mine")),
      writer.write([{ id: 3 }]),
      fails(writer.write({ id: 52 }), "invalid_argument", "data must be"),
      writer.write(new Set([{ id: 4 }])),
    ];
    await Promise.all([...outcomes, writer.close()]);
    same(await idsOf(table), [1, 2, 3, 4]);
  },

  async "closing a store fails the writes that wait, however long they would"({ store }) {
    await store.createTable("t");
    await store.ops.grant({ user: "ada", privilege: "modify" });
    const tables = [await store.table("t"), await (await store.actingAs("ada")).table("t")];
    const writers = tables.map((table) => table.writer({ maxDelayMs: Infinity }));
    const write = (writer) => fails(writer.write([{ id: 1 }]), "invalid_argument", "closed");
    const waiting = writers.map(write);
    await store.close();
    await Promise.all(waiting);
    await Promise.all(writers.map(write));
  },

  async "a writer does not suggest an option that it lacks"({ store }) {
    const writer = (await store.createTable("t", { schema: { id: "int64" } })).writer();
    const error = await fails(writer.write([{ id: 1, more: 2 }]), "invalid_argument", "alter the table first");
    same([/add_?columns/i.test(error.message), error.context.column], [false, "more"]);
  },

  async "a range of changes in which a dropped column comes back is refused"({ store }) {
    const table = await store.createTable("t");
    const { commitNumber } = await table.append([{ id: 1, x: "a" }]);
    await table.alter({ drop: "x" });
    const back = await table.restore(commitNumber, { schema: true });
    const error = await fails(table.changes(0).toArray(), "invalid_argument", "brought back");
    same([error.context.commit, await table.changes(back.commitNumber).toArray()], [back.commitNumber, []]);
  },

  async "a locked partition fails only its own calls to a writer"({ store }) {
    await store.call("set_conf", { settings: { lock_timeout_ms: 100 } });
    const table = await store.createTable("t", { schema: { id: "int64", p: "int64" }, partitionKeys: ["p"] });
    const [writer, held] = [table.writer({ maxRows: 2 }), await store.locked("t", { partition: { p: 1 } })];
    await Promise.all([fails(writer.write([{ id: 1, p: 1 }]), "lock_timeout"), writer.write([{ id: 2, p: 2 }])]);
    await held.release();
    same(await idsOf(table), [2]);
  },

  async "a writer that is held up reads no more rows, and lets a write be withdrawn"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int64" } });
    const [writer, held, read] = [table.writer({ maxRows: 2 }), await store.locked("t"), new Set()];
    const watched = (id) => ({
      get id() {
        read.add(id);
        return id;
      },
    });
    const writes = numbered(6, (id) => writer.write([watched(id)]));
    const stopper = new AbortController();
    const withdrawn = reasonOf(writer.write([watched(6)], { signal: stopper.signal }));
    await until(async () => (await store.ops.showLocks()).length === 2);
    stopper.abort("enough");
    same([await withdrawn, [...read]], ["enough", [0, 1]]);
    await held.release();
    await Promise.all(writes);
    same(await idsOf(table), [0, 1, 2, 3, 4, 5]);
  },

  async "closing a writer commits what waits, and refuses more"({ store }) {
    const table = await store.createTable("t");
    const writer = table.writer({ maxDelayMs: Infinity });
    const writes = numbered(3, (id) => writer.write([{ id }]));
    await writer[Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")]();
    same(
      [await idsOf(table), (await Promise.all(writes)).map(({ rows }) => rows)],
      [
        [0, 1, 2],
        [3, 3, 3],
      ],
    );
    await fails(writer.write([{ id: 3 }]), "invalid_argument", "closed");
    for (const options of [{ maxRows: 0 }, { maxRows: 1.5 }, { maxDelayMs: -1 }, { max_rows: 1 }]) {
      await fails((async () => table.writer(options))(), "invalid_argument", Object.keys(options)[0]);
    }
  },
};

/** For a store that was opened `readOnly`, whose table `t` has the ids 1 and 2, and had only 1 at the tag `first`. */
export async function onlyReads(store) {
  const table = await store.table("t");
  same([await idsOf(table), await store.check({ deep: true })], [[1, 2], []]);
  same(await store.read({ tag: "first" }, (snapshot) => snapshot.scan("t").toArray()), [{ id: 1 }]);
  same(
    (await table.changes((await store.tags()).first).toArray()).map(({ id }) => id),
    [2],
  );
  const writes = [
    () => table.append([{ id: 3 }]),
    () => table.writer().write([{ id: 3 }]),
    () => table.delete({ id: 1 }),
    () => table.compact(),
    () => store.createTable("more"),
    () => store.tag("more"),
    () => store.mutex("m"),
    () => store.maintain(),
    async () => await (await store.actingAs("guest")).ops.openTxns(),
  ];
  for (const write of writes) await fails(write(), "unmodifiable", "read_only");
}

/** Makes what `onlyReads` expects. */
export async function fillForReading(store) {
  const table = await store.createTable("t");
  await table.append([{ id: 1 }]);
  await store.tag("first");
  await table.append([{ id: 2 }]);
}
