// The browser's keeper and session, on a connection whose calls can stall or fail.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "rolldown";

// The package exports none of these, so they are bundled from its source, without the WebAssembly.
const sources = ["bindings-wasm/browser/js/keeper.ts", "bindings-wasm/browser/js/session.ts", "bindings-js/errors.ts"];
const exporting = (path) => `export * from ${JSON.stringify(join(import.meta.dirname, "../..", path))};`;
const modules = { entry: sources.map(exporting).join(""), "./glue.js": "export default null;" };
const plugin = { name: "modules", resolveId: (id) => (id in modules ? id : null), load: (id) => modules[id] };
const { output } = await build({ input: "entry", plugins: [plugin], write: false });
const { Keeper, Session, TxnstoreError } = await import(`data:text/javascript,${encodeURIComponent(output[0].code)}`);

const faults = { stalls: () => new Promise(() => {}), fails: () => Promise.reject(new Error("refused")) };

for (const spoiled of ["get_timeouts", "keep_alive", "unlock"]) {
  for (const [name, fault] of Object.entries(faults)) {
    test(`heartbeats go on while each ${spoiled} ${name}`, { timeout: 30_000 }, async (t) => {
      const beats = [];
      const connection = {
        isClosed: false,
        transport: { sleep },
        async call(operation, args) {
          if (operation === "keep_alive") beats.push(args);
          return operation === spoiled ? await fault() : { txn_timeout_ms: 40 };
        },
      };
      t.after(() => {
        connection.isClosed = true;
      });
      const keeper = new Keeper(connection);
      keeper.keep(connection, "txn", 1);
      keeper.abandon(keeper.keep(connection, "lock", 2));
      while (beats.length < 3 && !connection.isClosed) await sleep(10);
      assert.deepEqual(beats[2], { txn_ids: [1], lock_ids: [] });
    });
  }
}

test("the keeper stops once its worker has failed", async () => {
  let pauses = 0;
  const failing = async () => {
    connection.isClosed = ++pauses === 100;
    return { error: "{}" };
  };
  const connection = { isClosed: false, transport: { sleep: failing }, call: faults.fails };
  new Keeper(connection).keep(connection, "txn", 1);
  await sleep(0);
  assert.equal(pauses, 1);
});

test("a commit stays unknown while its repeats are refused", async () => {
  const [refusals, commit] = [["outcome_unknown", "unavailable", "unavailable"], { txn_id: 1, rows: 1 }];
  const connection = {
    requireOpen() {},
    async call(operation) {
      if (operation === "begin") return { txn_id: 1, snapshot: 0, lock: null };
      if (refusals.length === 0) return commit;
      throw new TxnstoreError({ kind: refusals.shift(), message: "refused" });
    },
  };
  const session = new Session(connection, { keep() {} }, {});
  for (let repeat = 0; repeat < 2; repeat++) await assert.rejects(session.ask("commit"), { kind: "outcome_unknown" });
  assert.equal(await session.ask("commit"), commit);
});
