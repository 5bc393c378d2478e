// The browser's keeper, on a connection whose calls can stall or fail.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "rolldown";

const input = join(import.meta.dirname, "../../bindings-wasm/browser/js/keeper.ts");
const { output } = await build({ input, write: false });
const { Keeper } = await import(`data:text/javascript,${encodeURIComponent(output[0].code)}`);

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
