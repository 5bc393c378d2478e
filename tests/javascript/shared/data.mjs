// Rows in and out, on every host. `run.mjs` says what a case is given.

import * as arrow from "apache-arrow";
import { fails, reasonOf, same } from "./expect.mjs";
import { countOf, numbered, parquetOf } from "./tables.mjs";
import { withGetters } from "./values.mjs";

const awkward = ({ CalendarDate, Timestamp }) => ({
  boolean: [false, true],
  int8: [-128, 127],
  int64: [-(2n ** 63n), 2 ** 53 - 1, 2n ** 53n + 1n, 2n ** 63n - 1n],
  uint64: [0, 2n ** 64n - 1n],
  float16: [0.5, 65504],
  float32: [-Infinity, Math.fround(0.1)],
  float64: [-Infinity, -0, 5e-324, 0.1 + 0.2, 7, 2 ** 70, Infinity, NaN],
  "decimal(18,2)": ["-0.05", "1.50"],
  "decimal(76,38)": [`${"9".repeat(38)}.${"9".repeat(38)}`],
  string: ["", '\0"\\', "\u{1F600}"],
  binary: [new Uint8Array(), new Uint8Array(100_000).fill(255)],
  uuid: ["00000000-0000-0000-0000-000000000000", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"],
  date: [new CalendarDate(-719_529), new CalendarDate(15_706)],
  "time[ms]": ["00:00:00", "23:59:59.999"],
  "time[ns]": ["01:00:00.000000001"],
  "timestamp[ms,UTC]": [new Date(-8.64e15), new Date(0)],
  "timestamp[ns,America/New_York]": [new Timestamp(-1n), new Date(1), new Timestamp(2n ** 63n - 1n)],
  "timestamp[us]": [0n, (2n ** 63n - 1n) * 1000n].map((nanos) => new Timestamp(nanos, { zoned: false })),
  "duration[us]": [-1000, (2n ** 63n - 1n) * 1000n],
  "list<int64>": [[], [1, null, 2n ** 62n]],
  "struct<date:string,at:list<date>>": [
    { date: "no tag", at: [new CalendarDate(1)] },
    { date: null, at: null },
  ],
  "map<int32,decimal(5,1)>": [
    new Map(),
    new Map([
      [1, "0.5"],
      [2, null],
    ]),
  ],
});

export const cases = {
  async "awkward values come back as they went in, by a scan and by an aggregate"({ store, txnstore }) {
    for (const [place, [type, values]] of Object.entries(awkward(txnstore)).entries()) {
      const table = await store.createTable(`t${place}`, { schema: { c: type } });
      const rows = [...values, null].map((c) => ({ c }));
      await table.append(rows);
      same([type, await table.scan().toArray()], [type, rows]);
      if (type.includes("<")) continue;
      const bounds = await table.aggregate(["min(c)", "max(c)"], { fallback: "scan" });
      same([type, ...Object.values(bounds)], [type, values[0], values.at(-1)]);
    }
  },

  async "a first write takes its types from all its rows, however late a value comes"({ store }) {
    const table = await store.createTable("t");
    const last = { id: 0.5, late: "x", at: new Date(5), nested: { b: [true] }, tags: new Map([["k", 1]]) };
    await table.append([{ id: 1, nested: { a: 1 }, tags: new Map() }, ...numbered(100_000), last]);
    same(await table.schema(), {
      id: "float64",
      nested: "struct<a:int64,b:list<bool>>",
      tags: "map<string,int64>",
      late: "string",
      at: "timestamp[us,UTC]",
    });
    same((await table.scan().toArray()).at(-1), { ...last, nested: { a: null, b: [true] } });
  },

  async "plain values stand for the table's types"({ store }) {
    const schema = { price: "decimal(9,2)", day: "date", local: "timestamp[us]", tags: "map<string,int8>", ID: "int8" };
    const table = await store.createTable("t", { schema, partitionKeys: ["day"] });
    await table.append([{ price: 1.1, day: new Date("2013-01-01"), local: new Date(0), tags: { a: 1 }, id: 1n }]);
    const [row] = await table.scan().toArray();
    same(JSON.stringify(row), '{"price":"1.10","day":"2013-01-01","local":"1970-01-01T00:00:00","tags":{},"ID":1}');
    same(await table.scan({ columns: "tags", partitions: { day: row.day } }).toArray(), [
      { tags: new Map([["a", 1]]) },
    ]);
  },

  async "a column may be named __proto__"({ store }) {
    const [table, rows] = [await store.createTable("t"), JSON.parse('[{"__proto__": {"a": 1}}]')];
    await table.append(rows);
    same(await table.scan().toArray(), rows);
  },

  async "rows that do not fit are refused by column, and change nothing"({ store, txnstore: { Timestamp } }) {
    const schema = {
      n: "int8",
      big: "int64",
      x: "float64",
      price: "decimal(5,2)",
      day: "date",
      at: "timestamp[ms,UTC]",
    };
    const table = await store.createTable("t", { schema });
    const wrong = [
      [[{ n: 128 }], '"n"'],
      [[{ n: 1.5 }], '"n"'],
      [[{ n: "1" }], '"n"'],
      [[{ n: 1 }, { n: "1" }], '"n"'],
      [[{ n: 1 }, { n: [1] }], '"n"'],
      [[{ n: 1, N: 2 }], '"N"'],
      [[{ big: 2n ** 63n }], '"big"'],
      [[{ big: 10n ** 50n }], '"big"'],
      [[{ x: 2n ** 53n + 1n }], '"x"'],
      [[{ price: "0.001" }], '"price"'],
      [[{ price: "1000" }], '"price"'],
      [[{ price: NaN }], '"price"'],
      [[{ day: new Date(1) }], "midnight"],
      [[{ at: new Timestamp(1n) }], '"at"'],
      [[{ at: "2013-01-01" }], '"at"'],
      [[{ other: 1 }], '"other"'],
      [[{ n: Symbol("no") }], '"n": row 0: its value: a Symbol'],
      [[...numbered(100_000, () => ({ n: 1 })), 7], "a row must be an object"],
      [{ n: [1] }, "data must be"],
      ["text", "data must be"],
      [undefined, "data must be"],
    ];
    for (const [data, words] of wrong) await fails(table.append(data), "invalid_argument", words);
    same([await countOf(table), await store.ops.countOpenTxns()], [0, 0]);
  },

  async "a row is read whole, whatever kind of object it is, and then finds itself"({ store, inOtherRealm }) {
    const table = await store.createTable("t", { schema: { id: "int8", name: "string" } });
    const forms = [
      (id) => withGetters({ id, name: "a" }),
      (id) => Object.assign(Object.create({ name: "a" }), { id }),
      (id) => Object.defineProperties({ id }, { name: { value: "a" }, method: { value() {} } }),
      (id) => Object.assign(Object.create({ toJSON: () => ({ id }) }), { id, name: "a" }),
      (id) => new Proxy({ id, name: "" }, { get: (row, name) => (name === "name" ? "a" : row[name]) }),
      (id) => inOtherRealm(`({ id: ${id}, name: "a" })`),
    ];
    await table.append(forms.flatMap((form, id) => [form(id), { ID: id, NAME: "b" }]));
    for (const [id, form] of forms.entries()) same((await table.delete(form(id))).rows, 1);
    same(
      await table.scan().toArray(),
      numbered(forms.length, (id) => ({ id, name: "b" })),
    );
  },

  async "what a column cannot hold as it is, is refused in a row and in a filter"({
    store,
    txnstore: { CalendarDate, Timestamp },
  }) {
    const table = await store.createTable("t");
    await table.append([{ id: 1 }]);
    const spoilt = new Timestamp(1n);
    spoilt.setTime(NaN);
    class Private {
      #name = "a";
      getName() {
        return this.#name;
      }
    }
    const iterable = Object.assign(Object.create({ *[Symbol.iterator]() {} }), { size: 1 });
    const wrong = [
      ...[new Private(), iterable, new Proxy({}, { get: (_, name) => ({ id: 1 })[name] })],
      ...[Object("a"), Object(1n), Symbol("a"), () => 1, Promise.resolve(1), new ArrayBuffer(1), /a/, "\ud800"],
      ...[new Date(NaN), spoilt, new CalendarDate(2 ** 31), 10n ** 400n],
      ...[{ "\udc00": 1 }, { a: 1, [Symbol("b")]: 2 }, Object.create({ toJSON: () => "1.5" })],
    ];
    for (const c of wrong.flatMap((value) => [value, [{ inner: value }]])) {
      const error = await fails(table.append([{}, { c }], { addColumns: true }), "invalid_argument", '"c": row 1');
      same(error.context, { column: "c", row: 1 });
      await fails(table.delete({ id: c }), "invalid_argument", '"id"');
    }
    await fails(table.append([new Private()]), "invalid_argument", "row 0");
    await fails(table.delete({ id: 1, [Symbol("or")]: [] }), "invalid_argument", "Symbol(or)");
    await fails(table.delete({ id: new Array(1) }), "invalid_argument", "undefined");
    same(await table.scan().toArray(), [{ id: 1 }]);
  },

  async "lists come in many kinds, and no key is taken for a tag"({ store }) {
    const table = await store.createTable("t", { schema: { c: "list<int16>" } });
    const lists = [
      new Set([1, 2]),
      Int16Array.of(1, 2),
      (globalThis.Buffer ?? Uint8Array).from([1, 2]),
      BigInt64Array.of(1n, 2n),
    ];
    await table.append([...lists, Object.assign(new Array(2), { 1: 2 })].map((c) => ({ c })));
    same((await table.delete({ c: Uint8Array.of(1, 2) })).rows, lists.length);
    same(await table.scan().toArray(), [{ c: [null, 2] }]);

    const maps = await store.createTable("maps", { schema: { c: "map<string,string>" } });
    const objects = [{ "\0map": "a" }, { "\0date": "2013-01-01" }, { date: "2013-01-01" }, { map: "a" }];
    await maps.append(objects.map((c) => ({ c })));
    same(
      await maps.scan().toArray(),
      objects.map((c) => ({ c: new Map(Object.entries(c)) })),
    );
  },

  async "a Map for a row keeps the order of columns such as 2024"({ store }) {
    const table = await store.createTable("t");
    await table.append([new Map().set("name", "a").set("2024", 1)]);
    same(arrow.tableFromIPC(await table.scan().toIPC()).schema.names, ["name", "2024"]);
  },

  async "an error names the row in the whole input, and a stream's late types are kept or refused"({
    store,
    txnstore: { CalendarDate },
  }) {
    const table = await store.createTable("t", { schema: { n: "int8", day: "date" } });
    // Long enough that the last row comes in a later chunk than the first 65,536.
    const [count, options] = [70_000, { addColumns: true }];
    const before = numbered(count, (id) => (id > 0 && id < 65_536 ? {} : { x: 1, padding: "x".repeat(200) }));
    const endingIn = (last) => [...before, last];
    const wrong = [
      [endingIn({ n: 128 }), "n"],
      [endingIn({ x: "1" }), "x"],
      [endingIn({ x: 0.5 }).values(), "x"],
      [endingIn({ other: 1 }).values(), "other"],
    ];
    for (const [data, column] of wrong) {
      const error = await fails(table.append(data, options), "invalid_argument", `column "${column}": row ${count}`);
      same([error.context.column, error.context.row], [column, count]);
    }
    await table.append(endingIn({ day: new Date(0) }).values(), options);
    same(await table.aggregate(["count(*)", "max(day)"]), { "count(*)": count + 1, "max(day)": new CalendarDate(0) });
  },

  async "an upsert's rows may leave out what they would not erase"({ store }) {
    const table = await store.createTable("t", { partitionKeys: ["part"] });
    const rows = [{ id: 1, name: "a", part: "x" }, { id: 2 }, { id: 3, name: undefined, part: "y" }];
    await table.append(rows.slice(0, 2));
    await table.upsert(rows, { on: "id" });
    await table.upsert(rows.values(), { on: "id" });
    await fails(table.upsert([rows[0], { id: 3 }], { on: "id" }), "invalid_argument", '"part": row 1');
    await fails(table.upsert([rows[0], { name: "b", part: "x" }], { on: "id" }), "invalid_argument", '"id": row 1');
    const counts = await table.aggregate(["count(*)", "count(name)", "count(part)"]);
    same(Object.values(counts), [3, 1, 2]);
  },

  async "late in a stream, an upsert's rows keep to the columns of its first ones"({ store }) {
    const table = await store.createTable("t", { schema: { id: "int64", a: "int8", b: "int8" } });
    const first = Array.from({ length: 80_000 }, (_, id) => ({ id, a: 1 }));
    for (const [late, column] of [
      [{ id: -1 }, "a"],
      [{ id: -1, a: 1, b: 1 }, "b"],
    ]) {
      await fails(table.upsert([...first, late].values(), { on: "id" }), "invalid_argument", `"${column}": row 80000`);
    }
  },

  async "an upsert erases no field of a struct by leaving it out"({ store }) {
    const table = await store.createTable("t");
    await table.append([{ id: 1, s: [{ a: 1, b: 2 }] }]);
    await fails(table.upsert([{ id: 1, s: [{ a: 9 }] }], { on: "id" }), "invalid_argument", 'row 0: field "b"');
    const rows = [
      { id: 1, s: [{ a: 9, b: 3 }] },
      { id: 2, s: [{ a: 8 }] },
    ];
    await table.upsert(rows, { on: "id" });
    await table.upsert([{ id: 1, s: [{ a: 7, b: null }] }], { on: "id" });
    const found = await table.scan().toArray();
    same(found.map(({ s }) => s[0].a).sort(), [7, 8]);
  },

  async "an upsert erases no value by leaving it out"({ store }) {
    const table = await store.createTable("t");
    const rows = [1, 2, null].map((id) => ({ id, name: "a" }));
    await table.append(rows);
    const wrong = [
      [[{ id: 1 }], '"name"'],
      [[{ id: 1, name: undefined }], '"name"'],
      [[{ id: 1, name: "b" }, { id: 2 }], '"name": row 1'],
      [
        [
          { id: 1, name: undefined },
          { id: 2, name: "b" },
        ],
        '"name": row 0',
      ],
      [[{ name: "b" }], '"id"'],
      [[{ id: undefined, name: "b" }], '"id"'],
    ];
    for (const [data, words] of wrong) await fails(table.upsert(data, { on: "id" }), "invalid_argument", words);
    await table.upsert([], { on: "id" });
    same(await table.scan().toArray(), rows);
    await table.upsert([{ id: 1, name: null }], { on: "id" });
    same((await table.aggregate("count(name)"))["count(name)"], 2);
  },

  async "an upsert erases no field by giving it as undefined"({ store }) {
    const table = await store.createTable("t");
    const row = { id: 1, s: { x: 1, y: 2 }, list: [{ x: 1, y: 2 }] };
    await table.append([row]);
    const part = { x: 9, y: undefined };
    for (const change of [{ s: part }, { list: [part] }]) {
      await fails(table.upsert([{ ...row, ...change }], { on: "id" }), "invalid_argument", "y");
    }
    same(await table.scan().toArray(), [row]);
  },

  async "a map that a Map cannot hold is refused as an object, and is whole as IPC"({ store }) {
    for (const [place, keys] of [[1, 1], [NaN, NaN], [-0]].entries()) {
      const table = await store.createTable(`t${place}`, { schema: { c: "map<float64,int8>" } });
      await table.append([{ c: null }, { c: keys.map((key, value) => [key, value]) }]);
      await fails(table.scan().toArray(), "invalid_argument", 'column "c": row 1');
      const entries = arrow.tableFromIPC(await table.scan().toIPC()).getChild("c").data[0].children[0];
      same([...entries.children[0].values.subarray(0, entries.length)], keys);
    }
  },

  async "Arrow goes in as a table, a batch, a schema or IPC bytes, and comes out as IPC"({ store }) {
    const columns = { id: new BigInt64Array([2n ** 62n, 1n]), name: ["a", "b"] };
    const given = arrow.tableFromArrays(columns);
    const table = await store.createTable("t", { schema: given.schema });
    same(await table.schema(), { id: "int64", name: "string" });
    async function* inPieces(bytes) {
      for (let start = 0; start < bytes.length; start += 3) yield bytes.subarray(start, start + 3);
    }
    const forms = [
      given,
      given.batches[0],
      arrow.tableToIPC(given, "stream"),
      arrow.tableToIPC(given, "file"),
      arrow.tableToIPC(given).slice().buffer,
      inPieces(arrow.tableToIPC(given, "file")),
    ];
    for (const data of forms) same((await table.append(data)).rows, 2);
    const read = arrow.tableFromIPC(await table.scan().toIPC());
    same([read.numRows, read.get(0).toJSON()], [12, { id: 2n ** 62n, name: "a" }]);
    same(arrow.tableFromIPC(await table.scan({ columns: ["name"] }).toIPC()).numCols, 1);
  },

  async "damaged IPC is refused or read, and never ends the process"({ txnstore }) {
    // Its hundreds of commits would take long on a disk.
    const store = await txnstore.open(":memory:");
    const table = await store.createTable("t", { schema: { id: "float64", name: "string" } });
    for (const format of ["stream", "file"]) {
      const sound = arrow.tableToIPC(arrow.tableFromJSON([{ id: 1, name: "a" }]), format);
      await fails(table.append(sound.subarray(0, -20)), "invalid_argument", "IPC");
      for (let place = 0; place < sound.length; place += 3) {
        await table.append(sound.with(place, 0x7f)).catch((error) => fails(Promise.reject(error), "invalid_argument"));
      }
    }
    await fails(table.append(new Uint8Array()), "invalid_argument", "IPC");
    await store.close();
  },

  async "a stream of rows is written as it comes, and its failure is the write's"({ store }) {
    const [table, copy, mine] = [await store.createTable("t"), await store.createTable("copy"), new Error("mine")];
    let closed = 0;
    async function* rows(count, last) {
      try {
        for (let id = 0; id < count; id++) yield { id };
        if (last === mine) throw mine;
        while (last) yield last;
      } finally {
        closed++;
      }
    }
    same((await table.append(rows(150_000))).rows, 150_000);
    same((await reasonOf(table.append(rows(150_000, mine)))) === mine, true);
    await fails(table.append(rows(150_000, { late: 1 }), { addColumns: true }), "invalid_argument", '"late"');
    await copy.append(table.scan());
    same(await copy.aggregate(["count(*)", "max(id)"]), { "count(*)": 150_000, "max(id)": 149_999 });
    same([await countOf(table), closed], [150_000, 3]);
  },

  async "overwrite, compact, analyze and maintain"({ store }) {
    const table = await store.createTable("t", { partitionKeys: ["p"] });
    for (const id of [1, 2, 3])
      await table.append([
        { id, p: "a" },
        { id, p: "b" },
      ]);
    await fails(table.overwrite([{ id: 0, p: "a" }]), "invalid_argument", "partitions");
    await table.overwrite([{ id: 0, p: "a" }], { partitions: "dynamic" });
    const mine = new Error("mine");
    const progress = () => {
      throw mine;
    };
    same((await reasonOf(table.analyze({ progress }))) === mine, true);
    same((await table.compact("major", { partitions: { p: "b" } })).filesCompacted, 3);
    same(await table.analyze(), { partitions: 2, files: 2, rows: 4 });
    same((await store.maintain({ retentionMs: 0 })).filesDeleted, 6);
    await store.transaction((txn) => txn.overwrite("t", [], { partitions: ["p=b"] }));
    same(await table.scan().toArray(), [{ id: 0, p: "a" }]);
  },

  async "delete, upsert and restore"({ store }) {
    const table = await store.createTable("t");
    const ids = async (table) => (await table.scan().toArray()).map(({ id, v }) => `${id}${v}`).sort();
    const { commitNumber } = await table.append(numbered(4, (id) => ({ id, v: "a" })));
    await fails(table.delete({ id: undefined, v: "a" }), "invalid_argument", "undefined");
    same((await table.delete({ id: [0, 9] })).rows, 1);
    await table.upsert([{ id: 1, v: "b" }], { on: "id" });
    await store.transaction(async (txn) => {
      await txn.delete("t", { id: 2n });
      await txn.upsert("t", [{ id: 5, v: "c" }], { on: ["id"] });
    });
    same(await ids(table), ["1b", "3a", "5c"]);
    await table.restore(commitNumber);
    same(await ids(table), ["0a", "1a", "2a", "3a"]);
  },

  async "SQL takes any value as a parameter, and a merge keeps what a row leaves out"({
    store,
    txnstore: { CalendarDate },
  }) {
    const table = await store.createTable("t");
    const row = (id) => ({ id, big: 2n ** 60n + BigInt(id), day: new CalendarDate(id), at: new Date(id), v: "a" });
    await table.append(numbered(4, row));
    const where = "big = $big and day = $day and at = $at and id in $ids";
    const { big, day, at } = row(1);
    const updated = await table.update({ v: "b" }, { where, params: { big, day, at, ids: [1, 2] }, label: "mend" });
    same([updated.updated, (await table.history())[0].label], [1, "mend"]);
    await table.update(null, { expressions: { v: "upper(v)" }, where: { id: 2 } });
    same(
      (
        await table.delete([
          { id: 3, v: "a" },
          { id: 0, v: "z" },
        ])
      ).deleted,
      1,
    );
    await table.merge([{ id: 0, v: "c" }, { id: 1 }], { on: "id" });
    same(await table.scan({ where: "id = 0" }).toArray(), [{ ...row(0), v: "c" }]);
    same((await table.toArray()).map(({ id, v }) => `${id}${v}`).sort(), ["0c", "1b", "2A"]);
    same((await table.merge([], { on: "id", deleteIf: "op = 'd'", latestBy: "offset" })).rows, 0);
    same((await table.head(2).toArray()).length, 2);
    same(await table.toArray({ columns: ["v"], where: "id = 1" }), [{ v: "b" }]);
    await fails(table.head(1, { where: "id = 1" }).toArray(), "invalid_argument", "where");
    await fails(table.delete([{ v: "b", id: undefined }]), "invalid_argument", "undefined");
    await fails(
      table.merge([{ id: 1, v: undefined }], { on: "id", deleteIf: "v = 'b'" }),
      "invalid_argument",
      "target.",
    );
    await fails(table.delete(undefined), "invalid_argument", "where");
    await fails(table.update({ v: "e" }, {}), "invalid_argument", "where");
    await fails(table.scan({ where: "(".repeat(100_000) }).toArray(), "limit_exceeded", "100 deep");
    same((await table.delete(`${"(".repeat(98)}id + 1 = 1${")".repeat(98)}`)).deleted, 1);
  },

  async "a transaction scans its own rows, and another writer's files if the store can reach them"({
    store,
    write,
    hasFiles,
  }) {
    const table = await store.createTable("t", { schema: { id: "int64" } });
    await store.transaction(async (txn) => {
      await txn.append("t", [{ id: 1, extra: "x" }], { addColumns: true });
      same(await txn.scan("t").toArray(), [{ id: 1, extra: "x" }]);
      const [directory, parquet] = [await txn.writeDir("t"), await parquetOf({ id: [2n] })];
      await write(`${directory}/part.parquet`, parquet);
      if (!hasFiles) await txn.addFiles("t", [{ name: "part.parquet", size: parquet.length, rowCount: 1 }]);
    });
    const scanning = table.scan({ columns: ["id"] }).toArray();
    if (hasFiles) same(await scanning, [{ id: 1 }, { id: 2 }]);
    else await fails(scanning, "invalid_argument", "the caller's own file");
    same([await countOf(table), await store.check(), (await store.maintain({ retentionMs: 0 })).failures], [2, [], []]);
  },

  async "a scan that is left early lets go of its snapshot"({ store }) {
    const table = await store.createTable("t");
    await table.append(numbered(100_000));
    for await (const row of table.scan()) if (row.id === 5) break;
    const { open, aborted } = await store.ops.getOpenTxns();
    same([open, aborted], [[], []]);
    await fails((await store.read(async (snapshot) => snapshot.scan("t"))).toArray(), "no_such_txn");
  },
};
