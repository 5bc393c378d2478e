// Primary keys in a browser: tabs that race for a key, and files that another program wrote.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { inChromiumOrSoak } from "./each_browser.mjs";
import { ROOT, run } from "./support.mjs";

/** The files keep their Arrow schema, which asks a reader for dictionaries. */
const DICTIONARY_FILES = `
import json
import pyarrow as pa
import pyarrow.parquet as pq

def written(codec):
    words, numbers = pa.array(["a", "b", "a"]).dictionary_encode(), pa.array([7, 7, None]).dictionary_encode()
    lists = pa.ListArray.from_arrays([0, 1, 1, 3], words)
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": [1, 2, 3], "word": words, "number": numbers, "list": lists}), sink, compression=codec)
    return list(sink.getvalue().to_pybytes())

print(json.dumps({codec: written(codec) for codec in ["gzip", "zstd", "lz4"]}))
`;

async function createKeyed() {
  await store.createTable("t", { schema: { id: "int32", by: "string" }, primaryKey: "id" });
}

async function beginAppend(id, by) {
  globalThis.txn = await store.transaction();
  await txn.append("t", [{ id, by }]);
}

async function beginWriteDir(ids) {
  const { parquetWriteBuffer } = await import("hyparquet-writer");
  globalThis.txn = await store.transaction();
  const parquet = parquetWriteBuffer({ columnData: [{ name: "id", data: ids, type: "INT32" }] });
  await txnstore.writeFile(`${await txn.writeDir("t")}/part-0.parquet`, parquet);
}

function commit() {
  return txn.commit().then(
    () => "committed",
    (error) => error.kind,
  );
}

async function rowsAtRest() {
  await isIdle(store);
  return (await (await store.table("t")).toArray()).sort((a, b) => a.id - b.id);
}

inChromiumOrSoak((host) => {
  test("of two tabs that commit one key, one wins; with different keys, both do", async (t) => {
    const tabs = await host.sharing(t, 2);
    await tabs[0].evaluate(createKeyed);
    const race = async (...ids) => {
      for (const [place, tab] of tabs.entries()) await tab.evaluate(beginAppend, ids[place], `tab ${place}`);
      return await Promise.all(tabs.map((tab) => tab.evaluate(commit)));
    };
    const outcomes = await race(1, 1);
    assert.deepEqual(outcomes.toSorted(), ["already_exists", "committed"]);
    assert.deepEqual(await race(2, 3), ["committed", "committed"]);
    assert.deepEqual(await tabs[1].evaluate(rowsAtRest), [
      { id: 1, by: `tab ${outcomes.indexOf("committed")}` },
      { id: 2, by: "tab 0" },
      { id: 3, by: "tab 1" },
    ]);
  });

  test("the keys in a writeDir are checked at its commit", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await owner.evaluate(createKeyed);
    await other.evaluate(beginWriteDir, [1, 2]);
    await owner.evaluate(beginAppend, 1, "owner");
    assert.deepEqual([await owner.evaluate(commit), await other.evaluate(commit)], ["committed", "already_exists"]);
    await other.evaluate(beginWriteDir, [2, 2]);
    assert.equal(await other.evaluate(commit), "already_exists");
    await other.evaluate(beginWriteDir, [2, null]);
    assert.equal(await other.evaluate(commit), "invalid_argument");
    // A repeated key aborts its transaction, but a file that is refused leaves it open.
    await other.evaluate(() => txn.abort());
    await other.evaluate(beginWriteDir, [2, 3]);
    assert.equal(await other.evaluate(commit), "committed");
    assert.deepEqual(await owner.evaluate(rowsAtRest), [
      { id: 1, by: "owner" },
      { id: 2, by: null },
      { id: 3, by: null },
    ]);
  });

  // The rows' module is built without its libraries' dictionary readers and compressors, and would trap in one.
  test("compressed files with dictionary types are read, edited and compacted", async (t) => {
    const [tab] = await host.sharing(t, 1);
    const python = resolve(ROOT, process.env.PYTHON ?? ".venv/bin/python");
    const files = JSON.parse(await run(python, ["-c", DICTIONARY_FILES]));
    const editAndCompact = async (name, bytes) => {
      const table = await store.createTable(name, { primaryKey: "id", sortBy: "id" });
      await store.transaction(async (txn) => {
        await txnstore.writeFile(`${await txn.writeDir(name)}/part-0.parquet`, new Uint8Array(bytes));
      });
      await table.delete({ word: "b" });
      await table.update({ id: 4 }, { where: { number: 7 } });
      const { compactions } = await table.compact();
      return [compactions, await table.toArray(), await store.check({ deep: true })];
    };
    const rows = [
      { id: 3, word: "a", number: null, list: ["b", "a"] },
      { id: 4, word: "a", number: 7, list: ["a"] },
    ];
    for (const codec of ["gzip", "zstd", "lz4"]) {
      assert.deepEqual(await tab.evaluate(editAndCompact, codec, files[codec]), [1, rows, []], codec);
    }
  });
});
