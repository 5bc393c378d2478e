// The site's quota is full, and the records' file is vacuumed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "./browsers.mjs";
import { inChromiumOrSoak } from "./each_browser.mjs";

const QUOTA = 40 << 20;
/** In KB, for all sites together. One site may take half. */
const FIREFOX_LIMIT = { "dom.quotaManager.temporaryStorage.fixedLimit": (2 * QUOTA) >> 10 };

/** Gives the tab `fill`, which takes all the room that is left, and `makeRoom`, which gives it back. */
async function defineBallast() {
  const root = await navigator.storage.getDirectory();
  let count = 0;
  globalThis.fill = async () => {
    await root.getDirectoryHandle("ballast", { create: true });
    for (let size = 1 << 25; size >= 1024; ) {
      await txnstore.writeFile(`ballast/${count++}`, new Uint8Array(size)).catch(async (error) => {
        await fails(Promise.reject(error), "io", "quota");
        size /= 2;
      });
    }
  };
  globalThis.makeRoom = () => root.removeEntry("ballast", { recursive: true });
}

inChromiumOrSoak((host) => {
  async function sharingSmallSite(t, count) {
    const site = await serve();
    const keeper = await host.newTab(t, site);
    if (host.name === "chromium") {
      const devtools = await keeper.createCDPSession();
      await devtools.send("Storage.overrideQuotaForOrigin", { origin: site.url, quotaSize: QUOTA });
    }
    const tabs = await host.sharing(t, count, site);
    await tabs.at(-1).evaluate(defineBallast);
    t.after(async () => {
      // Firefox counts all of a host's ports together.
      await (await host.newTab(t, site)).evaluate(async () => void (await fetch("/clear-site-data")));
      site.close();
    });
    return tabs;
  }

  test("a full quota is an io error that changes nothing, and the handles go on once there is room", async (t) => {
    const [tab] = await sharingSmallSite(t, 1);
    await tab.evaluate(async () => {
      await store.createTable("data");
      const txn = await store.transaction();
      const path = `${await txn.writeDir("data")}/part`;
      await fill();
      await fails(txnstore.writeFile(path, new Uint8Array(100_000)), "io", "quota");
      await fails(txnstore.readFile(path), "not_found");
      let made = 0;
      const properties = { filler: "x".repeat(100_000) };
      const grow = async () => {
        for (; ; made++) await store.createTable(`t${made}`, { properties });
      };
      await fails(grow(), "io", "quota");
      same((await store.tables()).length, made + 1);
      await fails(txnstore.open("another"), "io", "quota");
      await makeRoom();
      await store.createTable("more", { properties: { filler: "x".repeat(1_000_000) } });
      await txnstore.writeFile(path, await parquetOf({ id: numbered(20_000, BigInt) }));
      await txn.commit();
      same([(await store.tables()).length, await store.check()], [made + 2, []]);
      same(await (await txnstore.open("another")).tables(), []);
    });
  });

  test("an append or a compaction that fills the quota says so, and leaves only what was there", async (t) => {
    const [tab] = await sharingSmallSite(t, 1);
    await tab.evaluate(async () => {
      const table = await store.createTable("t");
      const noise = () => numbered(16, (id) => ({ id, bytes: crypto.getRandomValues(new Uint8Array(1 << 16)) }));
      for (const _ of [1, 2]) await table.append(noise());
      const txn = await store.transaction();
      await txn.append("t", [{ id: -1 }]);
      // Room to begin in, so that each fails in the middle of a file.
      await txnstore.writeFile("spare", new Uint8Array(300_000));
      await fill();
      await txnstore.writeFile("spare", new Uint8Array());
      await fails(table.append(noise()), "io", "quota");
      await fails(txn.append("t", noise()), "io", "quota");
      await fails(table.compact("major"), "io", "quota");
      same((await table.scan().toArray()).length, 32);
      await makeRoom();
      await txn.commit();
      await table.append(noise());
      same((await table.compact("major")).filesWritten, 1);
      await store.maintain({ retentionMs: 0 });
      same([await countOf(table), await store.check(), await straysOf(table)], [49, [], []]);
    });
  });

  test("on a full quota, reads, aborts, drops and cleaning go on, and make room", async (t) => {
    const [, other] = await sharingSmallSite(t, 2);
    await other.evaluate(async (name) => {
      await Promise.all([store.createTable("big"), store.createTable("t")]);
      const write = async (txn, table, size) => {
        await txnstore.writeFile(`${await txn.writeDir(table)}/f`, new Uint8Array(size));
        await txn.addFiles(table, [{ name: "f", size }]);
      };
      await store.transaction((txn) => write(txn, "big", 12 << 20));
      const unfinished = await store.transaction();
      await write(unfinished, "t", 1);
      await fill();
      const grow = async () => {
        for (let made = 0; ; made++)
          await store.createTable(`t${made}`, { properties: { filler: "x".repeat(50_000) } });
      };
      await fails(grow(), "io", "quota");
      // These need no room by the core's rule, yet they make the records' file grow.
      const sizeNow = async () => (await txnstore.readFile(`${name}/txnstore.redb`)).size;
      for (const before = await sizeNow(); (await sizeNow()) <= before; ) {
        await store.ops.abortTxns({ txnIds: await store.ops.openTxns({ count: 500 }) });
      }
      await fill();
      await fails(store.createTable("small"), "io", "quota");
      same((await store.read((snapshot) => snapshot.files("big"))).length, 1);
      await unfinished.abort();
      await store.dropTable("big");
      const { failures, filesDeleted } = await store.maintain({ retentionMs: 0 });
      same([failures, filesDeleted], [[], 2]);
      await (await store.table("t")).append([{ id: 1 }]);
      same(await store.check(), []);
    }, other.storeName);
  });

  test("cleaning with no retention leaves no replaced value in the records' file, and loses nothing else", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    const isInFile = async (name, text) => {
      await store.close();
      const bytes = await (await txnstore.readFile(`${name}/txnstore.redb`)).arrayBuffer();
      globalThis.store = await txnstore.open(name);
      return new TextDecoder("latin1").decode(bytes).includes(text);
    };
    await other.evaluate(async () => {
      const table = await store.createTable("t", { schema: { name: "string" } });
      for (const name of ["to be forgotten", "still wanted"]) await table.overwrite([{ name }]);
    });
    assert.equal(await owner.evaluate(isInFile, owner.storeName, "to be forgotten"), true);
    const { failures, filesDeleted } = await owner.evaluate(() => store.maintain({ retentionMs: 0 }));
    assert.deepEqual([failures, filesDeleted], [[], 1]);
    assert.equal(await other.evaluate(isInFile, owner.storeName, "to be forgotten"), false);
    assert.equal(await other.evaluate(isInFile, owner.storeName, "still wanted"), true);
    assert.deepEqual(await owner.evaluate(async () => [await store.tables(), await store.check()]), [
      ["default.t"],
      [],
    ]);
  });
}, FIREFOX_LIMIT);
