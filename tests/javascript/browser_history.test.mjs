// History and upkeep on OPFS: the cases of every host, and tabs that wait for and take over from each other.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { newTab } from "./browsers.mjs";
import { inEachBrowser, openIn, runIn } from "./each_browser.mjs";
import { cases as eventCases } from "./shared/events.mjs";
import { cases } from "./shared/history.mjs";

const SHARED = "/tests/javascript/shared/history.mjs";

const appendOne = async (id) => (await (await store.createTable("t", { existOk: true })).append([{ id }])).commitNumber;
const untilMaintainers = (states) => until(async () => (await maintainersOf(store)) === states);

async function fragmentUntilCompacted(name) {
  const table = await store.createTable(name);
  const ids = await fragment(table);
  await until(async () => (await fileCountOf(table)) < ids.length);
  same(await idsOf(table), ids);
}

/** Gives how many calls the wait sent to the owner in its first second. */
async function beginWaiting(after) {
  const { postMessage } = BroadcastChannel.prototype;
  let sent = 0;
  BroadcastChannel.prototype.postMessage = function (message) {
    sent += message.operation === "wait_for_commit";
    postMessage.call(this, message);
  };
  globalThis.waiting = store.waitForCommit(after);
  await sleep(1000);
  BroadcastChannel.prototype.postMessage = postMessage;
  return sent;
}

inEachBrowser((host) => {
  describe("as on every host", () => {
    let tab;
    before(async () => {
      tab = await newTab(host.browser, host.site);
    });
    for (const name of Object.keys(cases)) test(name, () => runIn(tab, "history", name, host.newStoreName()));
    for (const name of Object.keys(eventCases)) test(name, () => runIn(tab, "events", name, host.newStoreName()));
  });

  test("a wait is one call, which another tab's commit ends, and it outlasts the owner", async (t) => {
    const [owner, waiter, writer] = await host.sharing(t, 3);
    assert.equal(await waiter.evaluate(beginWaiting, await owner.evaluate(appendOne, 1)), 1);
    const second = await writer.evaluate(appendOne, 2);
    assert.equal(await waiter.evaluate(() => waiting), second);

    await waiter.evaluate((after) => void Object.assign(globalThis, { waiting: store.waitForCommit(after) }), second);
    await owner.close();
    const third = await writer.evaluate(appendOne, 3);
    assert.equal(await waiter.evaluate(() => waiting), third);
  });

  test("one tab maintains the store, and another takes over when it is closed", async (t) => {
    const [name, first, second] = [host.newStoreName(), await host.newTab(t), await host.newTab(t)];
    await openIn(first, name, { maintain: true });
    await first.evaluate(untilMaintainers, "acquired");
    await openIn(second, name, { maintain: true });
    await second.evaluate(untilMaintainers, "acquired,waiting");
    await first.close();
    await second.evaluate(fragmentUntilCompacted, "t");
    await second.evaluate(() => store.close());
    await openIn(second, name);
    assert.equal(await second.evaluate(() => maintainersOf(store)), "");
  });

  test("a failure of maintenance is a warning", async (t) => {
    const [tab] = await host.sharing(t, 1);
    const warning = await tab.evaluate(async (name) => {
      await fragment(await store.createTable("t"));
      await txnstore.writeFile((await store.read((snapshot) => snapshot.files("t")))[0], new Uint8Array());
      const warned = new Promise((resolve) => (console.warn = resolve));
      await txnstore.open(name, { maintain: true });
      return await warned;
    }, tab.storeName);
    assert.match(warning, /maintenance failed.*cannot compact/);
  });

  test("a tab that opens a store read-only can only read it, also once it is the owner", async (t) => {
    const [[owner], reader] = [await host.sharing(t, 1), await host.newTab(t)];
    await owner.evaluate(async (module) => await (await import(module)).fillForReading(store), SHARED);
    await reader.evaluate(() => fails(txnstore.open("missing", { readOnly: true }), "not_found").then(() => {}));
    await openIn(reader, owner.storeName, { readOnly: true });
    const onlyReads = async (module) => await (await import(module)).onlyReads(store);
    await reader.evaluate(onlyReads, SHARED);
    await owner.close();
    await reader.evaluate(onlyReads, SHARED);
    assert.deepEqual(await reader.evaluate(async () => await straysOf(await store.table("t"))), []);
  });

  test("a read-only tab's snapshot is in no record, outlasts the owner, and ends nobody's transaction", async (t) => {
    const [[owner, writer], reader] = [await host.sharing(t, 2), await host.newTab(t)];
    await owner.evaluate(async (module) => await (await import(module)).fillForReading(store), SHARED);
    const [txnId] = await writer.evaluate(() => store.ops.openTxns());
    await openIn(reader, owner.storeName, { readOnly: true });
    await reader.evaluate(async (txn_id) => {
      for (const end of ["abort_txn", "commit"]) await store.call(end, { txn_id }).catch(() => {});
      await fails(store.call("abort_txn", { txn_id }), "unmodifiable");
      [globalThis.snapshot, globalThis.other] = await Promise.all([store.read(), store.read()]);
      await other.close();
    }, txnId);
    assert.deepEqual(await writer.evaluate(() => store.ops.openTxns()), [txnId + 1]);
    assert.equal(await writer.evaluate(() => store.ops.countOpenTxns()), 2);
    await owner.close();
    await writer.evaluate(async () => void (await (await store.table("t")).overwrite([{ id: 9 }])));
    const ids = await reader.evaluate(async () => {
      globalThis.scan = snapshot.scan("t");
      return (await scan.toArray()).map((row) => row.id).sort();
    });
    assert.deepEqual(ids, [1, 2]);
    await writer.evaluate(async (first) => {
      await store.ops.abortTxns({ txnIds: [first, first + 1] });
      await store.maintain({ retentionMs: 0 });
    }, txnId);
    await reader.evaluate(() => fails(scan.toArray(), "not_found", "cannot hold the cleaner back").then(() => {}));
  });

  test("an archive keeps the tags and their files", async (t) => {
    const [tab] = await host.sharing(t, 1);
    const found = await tab.evaluate(async (name) => {
      const table = await store.createTable("t", { schema: { id: "int64" }, primaryKey: "id" });
      await table.append(numbered(2));
      await store.tag("first");
      await table.overwrite(numbered(2, (id) => ({ id: id + 10 })));
      await table.delete({ id: 10 });
      const copy = await txnstore.open(name, { archive: await store.exportArchive() });
      same(await copy.tags(), await store.tags());
      await copy.maintain({ retentionMs: 0 });
      const tagged = await copy.read({ tag: "first" }, (snapshot) => snapshot.scan("t").toArray());
      return [tagged, await idsOf(await copy.table("t")), await copy.check({ deep: true })];
    }, host.newStoreName());
    assert.deepEqual(found, [[{ id: 0 }, { id: 1 }], [11], []]);
  });
});
