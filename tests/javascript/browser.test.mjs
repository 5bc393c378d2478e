// The browser package on OPFS.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { launch, newTab, serve } from "./browsers.mjs";
import { inChromiumOrSoak, openIn, runIn } from "./each_browser.mjs";
import { cases } from "./shared/behaviour.mjs";
import { newDirectory } from "./support.mjs";

inChromiumOrSoak((host) => {
  describe("as on every host", () => {
    let first, second;
    before(async () => {
      [first, second] = [await newTab(host.browser, host.site), await newTab(host.browser, host.site)];
    });

    for (const name of Object.keys(cases)) {
      test(`${name}, in the owner`, () => runIn(second, "behaviour", name, host.newStoreName()));

      test(`${name}, in another tab`, async (t) => {
        const prefix = host.newStoreName();
        await openIn(first, `${prefix}/1`);
        t.after(() => first.evaluate(() => store.close()));
        await runIn(second, "behaviour", name, prefix);
      });
    }
  });

  test("a read shows the files in its transaction's own directory, which then cannot change", async (t) => {
    const [tab] = await host.sharing(t, 1);
    const [count, refusal] = await tab.evaluate(async () => {
      await store.createTable("t", { schema: { id: "int64" } });
      const txn = await store.transaction();
      const path = `${await txn.writeDir("t")}/part.parquet`;
      await txnstore.writeFile(path, await parquetOf({ id: [1n] }));
      const files = await txn.files("t");
      await txnstore.writeFile(path, await parquetOf({ id: [1n, 2n] }));
      return [files.length, await txn.commit().catch((error) => error.message)];
    });
    assert.equal(count, 1);
    assert.match(refusal, /was changed/);
  });

  test("calls that overlap while the records' file grows are not told that the quota is full", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async () => {
      const table = await store.createTable("t");
      const fill = (_, place) => table.updateStatistics({ [`custom-${place}`]: "x".repeat(60_000) });
      await Promise.all(Array.from({ length: 160 }, fill));
      same(Object.keys(await table.listStatistics()).filter((name) => name.startsWith("custom-")).length, 160);
    });
  });

  test("as owners are closed one after another, every call is applied exactly once", async (t) => {
    const tabs = await host.sharing(t, 6);
    const survivors = tabs.slice(-2);
    await tabs[0].evaluate(() =>
      store.createTable("t").then(() => store.ops.setConf({ settings: { max_open_txns: 1e6 } })),
    );
    const work = async () => {
      const [ids, commits] = [[], []];
      const repeat = async (results, step) => {
        while (!globalThis.stop_) results.push(await step());
      };
      const commit = async () => {
        const txn = await store.transaction();
        await txnstore.writeFile(`${await txn.writeDir("t")}/f`, new Uint8Array(1));
        await txn.addFiles("t", [{ name: "f", size: 1, rowCount: 1 }]);
        return (await txn.commit()).txnId;
      };
      globalThis.progress = () => commits.length;
      await Promise.all([
        repeat(ids, () => store.ops.openTxns()),
        repeat(ids, () => store.ops.openTxns()),
        repeat(commits, commit),
      ]);
      return { ids: ids.flat(), commits };
    };
    const working = survivors.map((tab) => tab.evaluate(work));
    const moreIsDone = () =>
      survivors[1].evaluate(async () => {
        const before = progress();
        await until(() => progress() > before + 2);
      });
    for (const owner of tabs.slice(0, -2)) {
      await moreIsDone();
      await owner.close();
    }
    await moreIsDone();
    await Promise.all(
      survivors.map((tab) =>
        tab.evaluate(() => {
          globalThis.stop_ = true;
        }),
      ),
    );
    const results = await Promise.all(working);
    const [ids, commits] = [results.flatMap(({ ids }) => ids), results.flatMap(({ commits }) => commits)];
    const seen = await survivors[0].evaluate(async () => [
      await store.ops.getOpenTxns(),
      await (await store.table("t")).aggregate("count(*)"),
      await store.ops.checkRecords(),
    ]);
    assert.deepEqual(
      seen[0].open,
      ids.sort((a, b) => a - b),
    );
    assert.deepEqual(
      [seen[0].highWaterMark, seen[1], seen[2]],
      [ids.length + commits.length, { "count(*)": commits.length }, []],
    );
  });

  test("a call that was stored but never answered is not applied again", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await owner.evaluate(() =>
      inWorker(() => {
        BroadcastChannel.prototype.postMessage = () => {};
      }),
    );
    const opening = other.evaluate(() => store.ops.openTxns());
    await owner.evaluate(() => until(() => store.ops.countOpenTxns()));
    await owner.close();
    assert.deepEqual([await opening, await other.evaluate(() => store.ops.countOpenTxns())], [[1], 1]);
  });

  for (const [role, holding] of [
    ["the owner", 0],
    ["another tab", 1],
  ]) {
    test(`when ${role} is closed, its locks pass on and the others keep theirs`, async (t) => {
      const tabs = await host.sharing(t, 3);
      await tabs[holding].evaluate(async () => {
        globalThis.held = [await store.locked("t"), await store.read()];
      });
      const waiting = tabs[2].evaluate(() =>
        store.locked("own", () =>
          store.locked("t", async () => (await store.ops.showLocks()).map((lock) => lock.table).sort()),
        ),
      );
      await tabs[2].evaluate(() => until(async () => (await store.ops.showLocks()).length === 3));
      await tabs[holding].close();
      assert.deepEqual(await waiting, ["default.own", "default.t"]);
      await tabs[2].evaluate(() => until(async () => (await store.ops.countOpenTxns()) === 0));
    });
  }

  test("an owner that closes its store hands over", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await owner.evaluate(() => store.createTable("t").then(() => store.close()));
    assert.deepEqual(await other.evaluate(() => store.tables()), ["default.t"]);
  });

  test("a commit outlasts the browser", async () => {
    const profile = newDirectory();
    for (const expected of [[1], [2]]) {
      const own = await launch(profile, host.name);
      try {
        const tab = await newTab(own, host.site);
        assert.deepEqual(await tab.evaluate(async () => (await txnstore.open("lake")).ops.openTxns()), expected);
      } finally {
        await own.close();
      }
    }
  });

  test("a commit records the files in its directory, and check misses one that is gone", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async () => {
      const [table, parquet] = [
        await store.createTable("t", { schema: { id: "int64" } }),
        await parquetOf({ id: [7n] }),
      ];
      await store.transaction(async (txn) => txnstore.writeFile(`${await txn.writeDir("t")}/a.parquet`, parquet));
      const [path] = await store.read((snapshot) => snapshot.files("t"));
      same([new Uint8Array(await (await txnstore.readFile(path)).arrayBuffer()), await store.check()], [parquet, []]);
      same([await countOf(table), await table.aggregate("sum(id)", { fallback: "scan" })], [1, { "sum(id)": 7 }]);
      await txnstore.writeFile(path, new Blob(["r"]));
      const [problem, ...others] = await store.check();
      same([problem.includes(`${path} has 1 bytes where ${parquet.length} were committed`), others], [true, []]);
      await fails(txnstore.readFile(`${path}.gone`), "not_found");
    });
  });

  test("a commit flushes its files, and so refuses one that is still being written", async (t) => {
    const [tab] = await host.sharing(t, 1);
    const [refusal, rows] = await tab.evaluate(async () => {
      await store.createTable("t", { schema: { n: "int64" } });
      const txn = await store.transaction();
      let directory = await navigator.storage.getDirectory();
      for (const name of (await txn.writeDir("t")).split("/").slice(1))
        directory = await directory.getDirectoryHandle(name);
      const stream = await (await directory.getFileHandle("part", { create: true })).createWritable();
      await stream.write(await parquetOf({ n: [1n, 2n, 3n] }));
      const refusal = await txn.commit().catch((error) => error.message);
      await stream.close();
      await txn.commit();
      return [refusal, await countOf(await store.table("t"))];
    });
    assert.match(refusal, /part.* is still open/);
    assert.equal(rows, 3);
  });

  test("open refuses a wrong name, a missing store and a second exclusive opener", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async (name) => {
      for (const wrong of ["", "../up", "http://host", 7]) await fails(txnstore.open(wrong), "invalid_argument");
      await fails(txnstore.open("absent", { create: false }), "not_found");
      await fails(txnstore.open(name, { exclusive: true }), "unavailable", "exclusive");
      await store.close();
      await txnstore.open(name, { exclusive: true, create: false });
      await fails(txnstore.open(name), "unavailable", "exclusive");
    }, tab.storeName);
  });

  test("after a fault that unwinds the module, the same handles go on", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await other.evaluate(async () => {
      globalThis.snapshot = await store.createTable("t").then(() => store.read());
    });
    await owner.evaluate(() =>
      inWorker(() => {
        crypto.getRandomValues = () => {
          throw new WebAssembly.RuntimeError("unreachable");
        };
      }),
    );
    await other.evaluate(async () => {
      await fails(store.ops.createToken({ user: "ann" }), "internal", "unreachable");
      same([await snapshot.files("t"), await store.ops.openTxns(), await store.check()], [[], [2], []]);
    });
  });

  test("a damaged file is corrupted, and the page's other stores go on", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async (name) => {
      await store.createTable("t");
      await store.close();
      const path = `/${name}/txnstore.redb`;
      const sound = new Uint8Array(await (await txnstore.readFile(path)).arrayBuffer());
      const other = await txnstore.open(":memory:");
      for (const damaged of [
        sound.slice().fill(1, 4096),
        sound.slice(0, 5000),
        new Uint8Array(100),
        new Uint8Array(),
      ]) {
        await txnstore.writeFile(path, damaged);
        await fails(txnstore.open(name), "corrupted");
      }
      await txnstore.writeFile(path, sound);
      same([await (await txnstore.open(name)).tables(), await other.tables()], [["default.t"], []]);
    }, tab.storeName);
  });

  test("a worker that cannot load is unavailable", async (t) => {
    const [owner] = await host.sharing(t, 1);
    const tab = await host.newTab(t);
    await tab.evaluate(() => {
      globalThis.Worker = Worker.bind(null, "/missing.js");
    });
    await tab.evaluate((name) => fails(txnstore.open(name), "unavailable", "worker"), owner.storeName);
  });

  test("the package works from another origin, as on a CDN", async (t) => {
    const other = await serve();
    t.after(other.close);
    const opening = async (url) => (await (await import(url)).open("from-afar")).ops.openTxns();
    assert.deepEqual(
      await (await host.newTab(t)).evaluate(opening, `${other.url}/bindings-wasm/browser/lib/index.js`),
      [1],
    );
  });
});
