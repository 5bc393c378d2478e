// The second module and its worker: when they are loaded, and what happens when they cannot be.

import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "./browsers.mjs";
import { inChromiumOrSoak } from "./each_browser.mjs";
import { run } from "./support.mjs";

const [MODULE, WORKER] = ["rows.wasm", "rows-worker.js"].map((name) => `/bindings-wasm/browser/lib/${name}`);

async function useRecords() {
  const table = await store.createTable("t", { schema: { id: "int64" }, existOk: true });
  await store.mutex("m", () => store.locked("t", () => table.updateStatistics({ "custom-a": 1 })));
  await store.transaction((txn) => txn.updateStatistics("t", { "custom-a": 2 }));
  same([await countOf(table), await store.read((snapshot) => snapshot.files("t"))], [0, []]);
  same((await table.listStatistics())["custom-a"].value, 2);
}

/** They are more than start at once, so some find the failure of those before them. */
async function failToAppend(words) {
  const table = await store.table("t");
  await Promise.all(numbered(10, (id) => fails(table.append([{ id }]), "unavailable", words)));
  await isIdle(store);
}

async function append() {
  const table = await store.table("t");
  await table.append([{ id: 1 }]);
  same(await idsOf(table), [1]);
}

/** No known file makes the module trap. So it does as it takes bytes that begin with `TRAP`. */
function trapAtMarkedBytes() {
  const set = Uint8Array.prototype.set;
  Uint8Array.prototype.set = function (bytes, at) {
    if (String.fromCharCode(...bytes.slice(0, 4)) === "TRAP") throw new WebAssembly.RuntimeError("unreachable");
    set.call(this, bytes, at);
  };
}

function trapAtThirdWrite() {
  const post = MessagePort.prototype.postMessage;
  let writes = 0;
  MessagePort.prototype.postMessage = function (ask, moved) {
    if (ask.args?.includes("finish_write") && ++writes === 3) throw new WebAssembly.RuntimeError("unreachable");
    post.call(this, ask, moved);
  };
}

/** Has the worker of the rows run this code first. */
function plant(path, code) {
  const script = `import "${origin}${path}"; (${code})();`;
  globalThis.Worker = Worker.bind(null, URL.createObjectURL(new Blob([script], { type: "text/javascript" })), {
    type: "module",
  });
}

inChromiumOrSoak((host) => {
  async function onOwnSite(t) {
    const site = await serve();
    t.after(site.close);
    const [tab] = await host.sharing(t, 1, site);
    await tab.evaluate(useRecords);
    return [tab, site];
  }

  test("a page that uses only locks and statistics loads nothing for rows", async (t) => {
    const [tab, { requested }] = await onOwnSite(t);
    assert.deepEqual([requested.has(MODULE), requested.has(WORKER)], [false, false]);
    await tab.evaluate(append);
    assert.deepEqual([requested.has(MODULE), requested.has(WORKER)], [true, true]);
  });

  test("while the module or the worker cannot load, rows are unavailable, and the rest goes on", async (t) => {
    const [tab, { missing }] = await onOwnSite(t);
    for (const [path, words] of [
      [MODULE, "rows.wasm"],
      [WORKER, "worker"],
    ]) {
      missing.add(path);
      await tab.evaluate(failToAppend, words);
      await tab.evaluate(useRecords);
      missing.clear();
    }
    await tab.evaluate(append);
  });

  test("rows are unavailable in a page that may start no more workers, or has no JSPI", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(() => {
      globalThis.Worker = class {
        constructor() {
          throw new DOMException("the page's policy forbids it", "SecurityError");
        }
      };
    });
    await tab.evaluate(failToAppend, "policy forbids");
    await tab.evaluate(() => delete WebAssembly.Suspending);
    await tab.evaluate(failToAppend, "Promise Integration");
    await tab.evaluate(useRecords);
  });

  test("a signal, or closing the store, stops a call whose module is still on its way", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(async () => {
      globalThis.fetch = () => new Promise(() => {});
      const [table, controller] = [await store.table("t"), new AbortController()];
      const stopped = reasonOf(table.append([{ id: 1 }], { signal: controller.signal }));
      const closed = fails(table.append([{ id: 2 }]), "invalid_argument", "closed");
      await store.tables();
      controller.abort("enough");
      same(await stopped, "enough");
      await Promise.all([store.close(), closed]);
    });
  });

  test("a trap in the reading of a file is corrupted, while other calls and the open transaction go on", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(plant, WORKER, String(trapAtMarkedBytes));
    await tab.evaluate(append);
    await tab.evaluate(async () => {
      const [table, other] = [await store.table("t"), await store.createTable("other")];
      const [path] = await store.read((snapshot) => snapshot.files("t"));
      const sound = await (await txnstore.readFile(path)).arrayBuffer();
      await txnstore.writeFile(path, new Blob(["TRAP", sound.slice(4)]));
      await store.transaction(async (txn) => {
        await txn.append("other", [{ id: 1 }]);
        const reads = [table.scan().toArray(), txn.scan("t").toArray(), table.analyze()];
        await Promise.all([
          txn.append("other", [{ id: 2 }]),
          ...reads.map((read) => fails(read, "corrupted", "unexpected fault")),
        ]);
        await txnstore.writeFile(path, sound);
        await txn.upsert("t", [{ id: 2 }], { on: "id" });
      });
      same(
        [await idsOf(table), await idsOf(other)],
        [
          [1, 2],
          [1, 2],
        ],
      );
      await isIdle(store);
    });
  });

  test("a trap between the removal and the addition of an upsert aborts its transaction", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(plant, WORKER, String(trapAtThirdWrite));
    await tab.evaluate(append);
    await tab.evaluate(async () => {
      const txn = await store.transaction();
      await fails(txn.upsert("t", [{ id: 1 }], { on: "id" }), "internal", "unexpected fault");
      await fails(txn.commit(), "txn_aborted");
      same(await idsOf(await store.table("t")), [1]);
      await isIdle(store);
    });
  });

  test("runners that have been used leave room for more than a browser can have at once", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(append);
    await tab.evaluate(() =>
      store.read(async (snapshot) => {
        for (let round = 0; round < 4; round++) {
          const readings = numbered(50, () => snapshot.scan("t")[Symbol.asyncIterator]());
          for (const { value } of await Promise.all(readings.map((rows) => rows.next()))) same(value, { id: 1 });
          await Promise.all(readings.map((rows) => rows.return()));
        }
      }),
    );
  });

  test("once unfinished scans have every runner, a call fails and says so, until one is ended", async (t) => {
    const [tab] = await onOwnSite(t);
    await tab.evaluate(append);
    await tab.evaluate(async () => {
      const table = await store.table("t");
      const readings = await store.read(async (snapshot) => {
        const readings = numbered(80, () => snapshot.scan("t")[Symbol.asyncIterator]());
        await Promise.all(readings.map((rows) => rows.next()));
        await fails(table.append([{ id: 2 }]), "limit_exceeded", "end their loops");
        await readings.pop().return();
        await table.append([{ id: 2 }]);
        return readings;
      });
      await store.close();
      await Promise.all(readings.map((rows) => rows.return()));
    });
  });
});

test("Node exits by itself after rows in memory, though the store is open and a scan is unfinished", async () => {
  const code = `import { open } from "./bindings-wasm/browser/lib/index.js";
    const table = await (await open(":memory:")).createTable("t");
    await Promise.all([1, 2, 3].map((id) => table.append([{ id }])));
    globalThis.unfinished = table.scan()[Symbol.asyncIterator]();
    await unfinished.next();
    console.log((await table.scan().toArray()).length);`;
  assert.equal(await run(process.execPath, ["--input-type=module", "--eval", code], { timeout: 60_000 }), "3");
});
