// History and upkeep under Node: the shared cases, and those that need processes.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "txnstore";
import { testCases } from "./hosts.mjs";
import { cases as eventCases } from "./shared/events.mjs";
import { fails, until } from "./shared/expect.mjs";
import { cases, fillForReading, onlyReads } from "./shared/history.mjs";
import { fileCountOf, fragment, hasWaiter, idsOf, maintainersOf } from "./shared/tables.mjs";
import { newDirectory, newStore, ROOT, run, script } from "./support.mjs";

testCases(cases);
testCases(eventCases);

/** A process that maintains the store until it is killed. `warnings` is what it has written to standard error. */
function startMaintainer(t, directory) {
  const code = "globalThis.store = await open(directory, { maintain: true }); setInterval(() => {}, 1000);";
  const child = Object.assign(spawn(process.execPath, script(code, directory), { cwd: ROOT }), { warnings: "" });
  child.stderr.on("data", (text) => (child.warnings += text));
  t.after(() => child.kill("SIGKILL"));
  return child;
}

function contentsOf(directory) {
  const paths = readdirSync(directory, { recursive: true }).map((name) => join(directory, name));
  return paths.sort().map((path) => [path, statSync(path).isFile() && readFileSync(path)]);
}

test("waits end with another process's commit, and hold up no other call", async (t) => {
  const directory = newDirectory();
  const store = await newStore(t, directory);
  const { commitNumber } = await (await store.createTable("t")).append([{ id: 1 }]);
  const waits = Array.from({ length: 50 }, () => store.waitForCommit(commitNumber));
  assert.equal((await store.tables()).length, 1);
  const code = `console.log((await (await (await open(directory)).table("t")).append([{ id: 2 }])).commitNumber);`;
  const later = Number(await run(process.execPath, script(code, directory)));
  assert.deepEqual(new Set(await Promise.all(waits)), new Set([later]));
});

for (const [name, path] of [
  ["txnstore", "txnstore"],
  ["txnstore-wasm", "./bindings-wasm/browser/lib/index.js"],
]) {
  test(`in ${name}, a write and a wait keep the process running, and maintenance does not`, async () => {
    const code = `const store = await (await import("${path}")).open(":memory:", { maintain: true });
      const { commitNumber } = await (await store.createTable("t")).writer({ maxDelayMs: 200 }).write([{ id: 1 }]);
      console.log(await store.waitForCommit(commitNumber, { timeoutMs: 1500 }));`;
    assert.equal(await run(process.execPath, script(code)), "null");
  });
}

test("maintenance passes from a process that is killed to another", async (t) => {
  const directory = newDirectory();
  const store = await newStore(t, directory);
  const first = startMaintainer(t, directory);
  await until(async () => (await maintainersOf(store)) === "acquired");
  const second = await open(directory, { maintain: true });
  await until(async () => (await maintainersOf(store)) === "acquired,waiting");
  first.kill("SIGKILL");
  await once(first, "exit");
  const table = await second.createTable("t");
  const ids = await fragment(table);
  await until(async () => (await fileCountOf(table)) < ids.length);
  await second.close();
  assert.equal(await maintainersOf(store), "");
});

test("a failure of maintenance goes to standard error", async (t) => {
  const directory = newDirectory();
  const store = await newStore(t, directory);
  await fragment(await store.createTable("t"));
  const [damaged] = await store.read((snapshot) => snapshot.files("t"));
  writeFileSync(damaged, "");
  const maintainer = startMaintainer(t, directory);
  await until(() => /maintenance failed.*\n/.test(maintainer.warnings));
  assert.match(maintainer.warnings, /maintenance failed.*cannot compact/);
});

test("a writer's commit is no call of the callback that set it off", async (t) => {
  const store = await newStore(t);
  const table = await store.createTable("t");
  let write;
  await store.locked("t", () => {
    write = table.writer().write([{ id: 1 }]);
    return Promise.race([write, until(() => hasWaiter(store))]);
  });
  await write;
  assert.deepEqual(await idsOf(table), [1]);
});

test("a store that is opened read-only is read, and no byte of it changes", async () => {
  const directory = newDirectory();
  await fails(open(directory, { readOnly: true }), "not_found");
  const writable = await open(directory);
  await fillForReading(writable);
  await writable.close();
  const [before, store] = [contentsOf(directory), await open(directory, { readOnly: true })];
  await onlyReads(store);
  await store.close();
  assert.deepEqual(contentsOf(directory), before);
});
