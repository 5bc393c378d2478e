// Rows in and out under Node: the shared cases, and what only Node has.

import assert from "node:assert/strict";
import { createReadStream, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import * as arrow from "apache-arrow";
import { onDisk, testCases } from "./hosts.mjs";
import * as calls from "./shared/calls.mjs";
import * as data from "./shared/data.mjs";
import * as files from "./shared/files.mjs";
import { idsOf, numbered } from "./shared/tables.mjs";
import { filesByPyArrow, newDirectory, newStore } from "./support.mjs";

testCases({ ...data.cases, ...calls.cases });
testCases(files.casesOf(onDisk.txnstore, { pyarrow: await filesByPyArrow() }), [onDisk]);

test("data may be Node's streams, or a table of Arrow's CommonJS build", async (t) => {
  const table = await (await newStore(t)).createTable("t");
  const file = join(newDirectory(), "rows.arrow");
  writeFileSync(file, arrow.tableToIPC(arrow.tableFromArrays({ id: BigInt64Array.of(1n) }), "file"));
  await table.append(createReadStream(file, { highWaterMark: 3 }));
  await table.append(Readable.from([{ id: 2 }]));
  await table.append(
    createRequire(import.meta.url)("apache-arrow").tableFromArrays({ id: BigInt64Array.of(3n), name: ["a"] }),
    { addColumns: true },
  );
  assert.deepEqual([await idsOf(table), await table.schema()], [[1, 2, 3], { id: "int64", name: "string" }]);
});

test("a backup is a store with the same rows", async (t) => {
  const [store, copy] = [await newStore(t), newDirectory()];
  await (await store.createTable("t")).append(numbered(4));
  assert.equal((await store.backup(copy)).files, 1);
  assert.deepEqual(await idsOf(await (await newStore(t, copy)).table("t")), [0, 1, 2, 3]);
});

test("a scan that is left early closes its file", async (t) => {
  const table = await (await newStore(t)).createTable("t");
  await table.append(numbered(100_000));
  const openFiles = readdirSync("/dev/fd").length;
  for await (const row of table.scan()) if (row.id === 5) break;
  assert.ok(readdirSync("/dev/fd").length <= openFiles);
});
