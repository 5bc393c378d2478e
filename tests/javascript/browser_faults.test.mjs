// The browser's sessions, on a transport whose calls can stall or fail.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { build } from "rolldown";
import { sleep, until } from "./shared/expect.mjs";

// The package exports none of these, so they are bundled from its source.
const top = join(import.meta.dirname, "../..");
const sources = ["backend", "connection", "transport"];
const exporting = (name) => `export * from ${JSON.stringify(join(top, `bindings-wasm/browser/js/${name}.ts`))};`;
const modules = {
  entry: sources.map(exporting).join(""),
  "./glue.js": readFileSync(join(top, "target/glue.js"), "utf8"),
};
const plugin = { name: "modules", resolveId: (id) => (id in modules ? id : null), load: (id) => modules[id] };
const { output } = await build({ input: "entry", plugins: [plugin], write: false });
const { Connection, StoreBackend, inMemory } = await import(
  `data:text/javascript,${encodeURIComponent(output[0].code)}`
);
const module = await WebAssembly.compile(readFileSync(join(top, "bindings-wasm/browser/lib/txnstore.wasm")));

const refusal = (kind) => ({ error: JSON.stringify({ kind, message: "refused", retryable: false, context: {} }) });

/** A store in memory. `answer(request, send)` stands between it and its handles. */
async function open(answer = (_, send) => send(), overrides = {}) {
  const inner = inMemory(module);
  const send = (sender, request) => answer(request, () => inner.send(sender, request));
  const connection = new Connection({ ...inner, send, ...overrides }, {}, "auto");
  const store = await StoreBackend.over(connection, module);
  await store.open("createTable", { createTable: { table: "t" } });
  return Object.assign(store, { connection });
}

for (const spoiled of ["get_timeouts", "keep_alive", "unlock"]) {
  for (const fault of ["stalls", "fails"]) {
    test(`heartbeats go on while each ${spoiled} ${fault}`, async () => {
      const [beats, end] = [[], new AbortController()];
      const ended = new Promise((resolve) => end.signal.addEventListener("abort", () => resolve(refusal("io"))));
      const store = await open(async ({ operation, args }, send) => {
        if (operation === "keep_alive") beats.push(JSON.parse(args));
        if (operation === spoiled) return fault === "stalls" ? await ended : refusal("io");
        if (operation === "peek_lock") return refusal("io");
        return operation === "get_timeouts" ? { result: '{"txn_timeout_ms":40,"lock_timeout_ms":0}' } : await send();
      });
      const [[snapshot], [lock]] = [await store.open("read", {}), await store.open("mutex", { key: "m" })];
      await assert.rejects(lock.ask("release"), { kind: "io" });
      beats.length = 0;
      await until(() => beats.length >= 3);
      assert.deepEqual(beats[2], { txn_ids: [await snapshot.ask("txnId")], lock_ids: [] });
      end.abort();
      await store.ask("close");
    });
  }
}

test("the keeper stops once its worker has failed", async () => {
  let pauses = 0;
  const failing = async () => (++pauses < 100 ? refusal("unavailable") : await new Promise(() => {}));
  await (await open(undefined, { sleep: failing })).open("read", {});
  await sleep(0);
  assert.equal(pauses, 1);
});

test("a commit stays unknown while its repeats are refused", async () => {
  const refusals = ["outcome_unknown", "unavailable", "unavailable"];
  const store = await open(async ({ operation }, send) => {
    return operation === "commit" && refusals.length > 0 ? refusal(refusals.shift()) : await send();
  });
  const [txn] = await store.open("transaction", {});
  await txn.ask("updateStatistics", { table: "t", values: { "custom-a": 1 } });
  for (let repeat = 0; repeat < 2; repeat++) await assert.rejects(txn.ask("commit"), { kind: "outcome_unknown" });
  await assert.rejects(txn.ask("writeDir", { table: "t" }), /takes no more writes/);
  assert.equal((await txn.ask("commit")).txn_id, 1);
});

test("a call that waits for its turn can be stopped, and the next has the turn", async () => {
  const store = await open();
  const [[lock], [txn]] = [
    await store.open("locked", { table: "t", type: "exclusive" }),
    await store.open("transaction", {}),
  ];
  const stopper = new AbortController();
  const calls = [{}, { signal: stopper.signal }, {}].map((context) => txn.ask("writeDir", { table: "t" }, context));
  stopper.abort("enough");
  await assert.rejects(calls[1], (reason) => reason === "enough");
  await lock.ask("release");
  assert.match(await calls[0], /delta_0000001/);
  assert.match(await calls[2], /delta_0000002/);
});

test("what a collected handle held is ended", async () => {
  setFlagsFromString("--expose-gc");
  const [store, collect] = [await open(), runInNewContext("gc")];
  const handles = [await store.open("read", {}), await store.open("locked", { table: "t", type: "exclusive" })];
  const held = async () =>
    (await store.connection.call("count_open_txns")) + (await store.connection.call("show_locks")).length;
  assert.equal(await held(), handles.length);
  handles.length = 0;
  await until(async () => collect() ?? (await held()) === 0);
});

test("a trap among the sessions fails every call that waits, and closes the store", async () => {
  const store = await open();
  const [txn] = await store.open("transaction", {});
  Object.defineProperty(store.connection, "root", {
    get() {
      throw new WebAssembly.RuntimeError("unreachable");
    },
  });
  const calls = [txn.ask("writeDir", { table: "t" }), txn.ask("commit")];
  await Promise.all(calls.map((call) => assert.rejects(call, { kind: "internal", message: /unreachable/ })));
  await assert.rejects(store.ask("call", { operation: "tables" }), /closed/);
  await store.ask("close");
});
