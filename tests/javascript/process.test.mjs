// The Node package among the event loop, worker threads and other processes.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { open } from "txnstore";
import { fails, until } from "./shared/expect.mjs";
import { newDirectory, newStore, ROOT, run, script } from "./support.mjs";

const waiters = async (store) => (await store.ops.showLocks()).filter((lock) => lock.state === "waiting").length;

function inWorker(code, directory) {
  const main = createRequire(import.meta.url).resolve("txnstore");
  const prelude = `const { open } = require(${JSON.stringify(main)}), { parentPort } = require("node:worker_threads");`;
  return new Worker(`${prelude} open(${JSON.stringify(directory)}).then(async (store) => { ${code} });`, {
    eval: true,
  });
}

test("a callback that would wait for itself gets deadlock at once", async (t) => {
  const store = await newStore(t);
  const table = await store.createTable("t");
  await fails(
    store.mutex("m", () => store.read(() => store.mutex("m", () => {}))),
    "deadlock",
    "re-entrant",
  );
  await fails(
    store.locked("t", () => table.append([{ id: 1 }])),
    "deadlock",
  );
  await fails(
    store.transaction("t", { lock: "exclusive" }, () => store.dropTable("t")),
    "deadlock",
  );
  await store.mutex("m", () => Promise.all([1, 2, 3].map((id) => table.overwrite([{ id }]))));
  let later;
  await store.mutex("m", () => {
    later = new Promise(setImmediate).then(() => store.mutex("other", () => "ran"));
  });
  assert.equal(await later, "ran");
});

test("waiters hold up neither Node's own pool nor the lock's holder", async (t) => {
  const store = await newStore(t);
  const [table, other] = [await store.createTable("t"), await store.createTable("other")];
  const held = await store.locked("t");
  const appends = Array.from({ length: 100 }, (_, id) => table.append([{ id }]));
  await until(async () => (await waiters(store)) === 100);
  assert.match(await readFile(join(ROOT, "LICENSE"), "utf8"), /Apache/);
  await other.append([{ id: 1 }]);
  await held.release();
  await Promise.all(appends);
  assert.deepEqual(await table.aggregate("sum(id)"), { "sum(id)": 4950 });
});

test("hundreds of appends at once stay within a small limit of open files", async () => {
  const code = `const table = await (await open(directory)).createTable("t");
    await Promise.all(Array.from({ length: 400 }, (_, id) => table.append([{ id }])));
    console.log((await table.aggregate("count(*)"))["count(*)"]);`;
  const limited = ["-c", 'ulimit -n 256 && exec "$@"', "-", process.execPath, ...script(code, newDirectory())];
  assert.equal(await run("sh", limited), "400");
});

test("the event loop turns while a large write is converted", async (t) => {
  const table = await (await newStore(t)).createTable("t");
  let [turns, longestRun, run] = [0, 0, 0];
  const turn = () => {
    [turns, run, timer] = [turns + 1, 0, setImmediate(turn)];
  };
  let timer = setImmediate(turn);
  const row = {
    get id() {
      longestRun = Math.max(longestRun, ++run);
      return 123_456_789;
    },
  };
  await table.append(new Array(300_000).fill(row));
  clearImmediate(timer);
  assert.ok(turns > 10 && longestRun < 50_000, `${turns} turns, and ${longestRun} rows in one`);
});

test("an idle store lets the process exit, and its handles end with it", async (t) => {
  const directory = newDirectory();
  await run(
    process.execPath,
    script(`const store = await open(directory); await store.read(); await store.locked("t");`, directory),
  );
  const store = await newStore(t, directory);
  assert.deepEqual([await store.ops.countOpenTxns(), await store.ops.showLocks()], [0, []]);
  const inMemory = `console.log(await (await (await open(":memory:")).createTable("t")).location());`;
  assert.equal(existsSync(resolve(await run(process.execPath, script(inMemory, "")), "..", "..")), false);
});

test("a relative location starts at the working directory", async () => {
  const directory = newDirectory();
  const code = `process.chdir(directory);
    const table = await (await open("lake")).createTable("t", { location: "missing/../t" });
    console.log(await table.location());`;
  assert.equal((await run(process.execPath, script(code, directory))).trim(), join(directory, "t"));
});

test("a handle that is collected ends its transaction", async () => {
  const code = `const store = await open(directory);
    await store.read().then(() => {});
    do gc(); while ((await store.ops.countOpenTxns()) > 0);`;
  await run(process.execPath, ["--expose-gc", ...script(code, newDirectory())]);
});

test("a killed process loses its lock to a waiter", async (t) => {
  const directory = newDirectory();
  const store = await newStore(t, directory);
  const code = `globalThis.held = await (await open(directory)).locked("t"); console.log(); setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, script(code, directory), { cwd: ROOT });
  t.after(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  const waiting = store.locked("t", () => "granted");
  await until(() => waiters(store));
  child.kill("SIGKILL");
  assert.equal(await waiting, "granted");
});

test("worker threads append together", async (t) => {
  const directory = newDirectory();
  const table = await (await newStore(t, directory)).createTable("t");
  const code = `const table = await store.table("t"); for (let id = 0; id < 20; id++) await table.append([{ id }]);`;
  await Promise.all([1, 2, 3].map(() => once(inWorker(code, directory), "exit")));
  assert.deepEqual(await table.aggregate("count(*)"), { "count(*)": 60 });
});

test("a worker that is terminated in mid-call frees its locks, and the process goes on", async (t) => {
  const directory = newDirectory();
  const store = await newStore(t, directory);
  const held = await store.locked("taken");
  const code = `await store.locked("t", () => Promise.all([store.locked("taken"), (async () => { for (;;) await store.tables(); })()]));`;
  for (let round = 0; round < 5; round++) {
    const worker = inWorker(code, directory);
    await until(() => waiters(store));
    await worker.terminate();
    await store.locked("t", () => until(async () => (await waiters(store)) === 0));
  }
  await held.release();
});

test("open takes a file URL, and refuses what is no store", async (t) => {
  const directory = newDirectory();
  await fails(open(directory, { create: false }), "not_found");
  await fails(open(join(ROOT, "LICENSE")), "invalid_argument", "is a file");
  await fails(open(), "invalid_argument", "target");
  const store = await open(pathToFileURL(directory), { exclusive: true });
  t.after(() => store.close());
  await fails(open(directory), "unavailable", "exclusive");
});

test("Python and Node processes append to one table together", async (t) => {
  const directory = newDirectory();
  const python = resolve(ROOT, process.env.PYTHON ?? ".venv/bin/python");
  const store = await newStore(t, directory);
  const table = await store.createTable("t", { schema: { id: "int64", host: "string" }, partitionKeys: ["host"] });
  const inPython = `import sys, pyarrow, txnstore
table = txnstore.open(sys.argv[1]).table("t")
for step in range(25): table.append(pyarrow.table({"id": [2**62 + step], "host": ["both"]}))`;
  const inNode = `const table = await (await open(directory)).table("t");
    for (let step = 0n; step < 25n; step++) await table.append([{ id: -(2n ** 62n) + step, host: "both" }]);`;
  // All four queue behind this lock, so that they do run at the same time.
  const gate = await store.locked("t");
  const writers = [1, 2].flatMap(() => [
    run(python, ["-c", inPython, directory]),
    run(process.execPath, script(inNode, directory)),
  ]);
  await Promise.race([Promise.all(writers), until(async () => (await waiters(store)) === 4)]);
  await gate.release();
  await Promise.all(writers);
  const expected = { "count(*)": 100, "sum(id)": 1200, "max(id)": 2n ** 62n + 24n };
  assert.deepEqual(await table.aggregate(Object.keys(expected)), expected);
  assert.equal(
    (await table.scan().toArray()).reduce((sum, { id }) => sum + id, 0n),
    1200n,
  );
  const sumInPython = `import sys, txnstore; print(sum(txnstore.open(sys.argv[1]).table("t").scan().to_arrow()["id"].to_pylist()))`;
  assert.deepEqual([await run(python, ["-c", sumInPython, directory]), await store.check()], ["1200", []]);
});

test("the example runs, twice", async () => {
  const directory = newDirectory();
  for (const count of [4000, 4000]) {
    assert.match(await run(process.execPath, ["examples/node/orders.mjs", directory]), new RegExp(`${count} orders`));
  }
});
