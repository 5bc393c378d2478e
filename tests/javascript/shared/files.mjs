// Files by other writers, and damaged ones, on the hosts that can reach them. `run.mjs` says what a case is given.

import { fails, same } from "./expect.mjs";
import { countOf, idsOf, isIdle, numbered, parquetOf } from "./tables.mjs";

const SCHEMA = { id: "int64", name: "string" };
/** Where the first page of PyArrow's `split` file has its count of values. At 0, it is one that Parquet's decoder would panic at. */
const COUNT_OF_VALUES = 11;

function commitFile({ store, write }, table, bytes, figures) {
  return store.transaction(async (txn) => {
    await write(`${await txn.writeDir(table)}/part.parquet`, bytes);
    if (figures) await txn.addFiles(table, [{ name: "part.parquet", size: bytes.length, ...figures }]);
  });
}

/** `pyarrow` is what `pyarrow_files.py` prints. */
export const casesOf = (_, { pyarrow }) => ({
  async "PyArrow's Snappy, gzip, LZ4 and Zstandard are read, and its footers give the figures"(host) {
    for (const codec of ["snappy", "gzip", "lz4", "zstd"]) {
      const table = await host.store.createTable(codec, { schema: SCHEMA });
      await commitFile(host, codec, Uint8Array.from(pyarrow[codec]));
      same(await table.aggregate(["count(*)", "max(id)"]), { "count(*)": 100, "max(id)": 99 });
      same(
        await table.scan().toArray(),
        numbered(100, (id) => ({ id, name: "same" })),
      );
    }
  },

  async "a commit refuses a file with the wrong columns"(host) {
    const table = await host.store.createTable("t", { schema: SCHEMA });
    await fails(commitFile(host, "t", await parquetOf({ id: ["one"] })), "invalid_argument", '"id"');
    await fails(commitFile(host, "t", await parquetOf({ other: [1n] })), "invalid_argument", '"other"');
    same(await countOf(table), 0);
    await isIdle(host.store);
  },

  async "addFiles takes a file of another format if it is there and has that size, and a commit alone does not"(host) {
    const [table, text] = [await host.store.createTable("t", { schema: SCHEMA }), new TextEncoder().encode("1,a")];
    await fails(commitFile(host, "t", text), "invalid_argument", "not whole Parquet");
    await fails(commitFile(host, "t", text, { name: "absent" }), "invalid_argument", '"absent"');
    await fails(commitFile(host, "t", text, { size: 4 }), "invalid_argument", "3 bytes");
    await commitFile(host, "t", text, { rowCount: 1 });
    same(await countOf(table), 1);
    await fails(table.scan().toArray(), "corrupted", "not whole Parquet");
  },

  async "a damaged file is corrupted, while other calls and the open transaction go on"(host) {
    const { store, write } = host;
    const [table, other] = [await store.createTable("t", { schema: SCHEMA }), await store.createTable("other")];
    const sound = Uint8Array.from(pyarrow.split);
    await commitFile(host, "t", sound);
    await other.append(numbered(2));
    const [path] = await store.read((snapshot) => snapshot.files("t"));
    const txn = await store.transaction();
    const damages = [
      [sound.with(COUNT_OF_VALUES, 0), "cannot be read"],
      [sound.slice().fill(255, 4, 100), "cannot be read"],
      [sound.with(-1, 0), "not whole Parquet"],
    ];
    for (const [place, [damaged, words]] of damages.entries()) {
      await write(path, damaged);
      const reads = [table.scan().toArray(), txn.scan("t").toIPC(), txn.delete("t", { id: 1 }), table.analyze()];
      const [seen] = await Promise.all([
        idsOf(other),
        txn.append("other", [{ id: 2 + place }]),
        ...reads.map((read) => fails(read, "corrupted", words)),
      ]);
      same(seen, [0, 1]);
    }
    same(
      (await store.check()).map((problem) => problem.includes(path)),
      [true],
    );
    await write(path, sound);
    await txn.delete("t", { id: 1 });
    await txn.commit();
    same([await countOf(table), await idsOf(other), await store.check()], [99, [0, 1, 2, 3, 4], []]);
    await isIdle(store);
  },

  async "a directory of Parquet files is adopted in place, and then edited like any table"({ store, write, read }) {
    const location = (await (await store.createTable("beside")).location()).replace(/default\.db.*/, "old");
    const first = await parquetOf({ id: [1n, 2n] });
    await write(`${location}/p=a/first.parquet`, first);
    await write(`${location}/p=b/second.parquet`, await parquetOf({ id: [3n] }));
    const table = await store.createTable("t", { location, partitionKeys: ["p"], adopt: true });
    same([await table.partitions(), await table.aggregate("max(id)")], [["p=a", "p=b"], { "max(id)": 3 }]);
    await table.append([{ id: 4, p: "a" }]);
    await table.delete({ id: 3 });
    same(
      [await idsOf(table), await read(`${location}/p=a/first.parquet`), await store.check()],
      [[1, 2, 4], first, []],
    );
  },
});
