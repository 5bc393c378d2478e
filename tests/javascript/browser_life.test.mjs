// A page's life: it is left, frozen, stopped or closed, and its site's data is cleared.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serve } from "./browsers.mjs";
import { inEachBrowser, openIn } from "./each_browser.mjs";

const CLOSINGS = process.env.TXNSTORE_SOAK ? 200 : 4;

/** Each stops a tab's page, and gives the function that lets it run again. */
const PAUSES = {
  async "left by a link"(tab) {
    await tab.evaluate(() => addEventListener("pageshow", () => Object.assign(globalThis, { isBack: true })));
    // Chromium drops a cached page in which a finalizer comes to run.
    await (await tab.createCDPSession()).send("HeapProfiler.collectGarbage");
    await tab.evaluate(() => sleep(50));
    await tab.goto(`${tab.url()}?elsewhere`);
    return async () => {
      await tab.goBack();
      assert.ok(await tab.evaluate(() => globalThis.isBack), "the page should have come from the cache");
    };
  },
  async frozen(tab) {
    const devtools = await tab.createCDPSession();
    await devtools.send("Page.setWebLifecycleState", { state: "frozen" });
    return () => devtools.send("Page.setWebLifecycleState", { state: "active" });
  },
};

/** Holds a mutex, and a transaction that has written. */
async function takeLocks() {
  await store.createTable("t", { schema: { name: "string" } });
  globalThis.held = await store.mutex("m");
  globalThis.txn = await store.transaction();
  await txn.overwrite("t", [{ name: "lost" }]);
}

async function needThoseLocks() {
  await store.mutex("m", () => store.transaction((txn) => txn.overwrite("t", [{ name: "kept" }])));
}

/** Leaves the tab in the middle of a scan, and of an append that has a draft. */
async function beginRows() {
  globalThis.table = await store.createTable("t", { schema: { id: "int64", padding: "string" } });
  await table.append(numbered(70_000));
  globalThis.reading = table.scan()[Symbol.asyncIterator]();
  await reading.next();
  // More than a write gathers before it begins a file.
  globalThis.source = stalling(140_000, (id) => ({ id, padding: "x".repeat(80) }));
  globalThis.appending = reasonOf(table.append(source.rows));
  await source.stalled;
  await until(async () => (await straysOf(table)).length > 0);
}

/** It needs the append's lock, and deletes the scan's file. */
async function replaceRows() {
  const table = await store.table("t");
  await table.overwrite([{ id: -1 }]);
  await until(async () => {
    await store.maintain({ retentionMs: 0 });
    return (await straysOf(table)).length === 0;
  });
  same([await idsOf(table), await store.check()], [[-1], []]);
}

/** Makes a worker's sleeps short, and with them the patience of its tab. */
function hurry() {
  const wait = setTimeout;
  globalThis.setTimeout = (then) => wait(then, 1);
}

/**
 * A tab whose worker has taken the locks of a new store, and that store's name. The `owner` opens it first.
 *
 * On a busy machine Firefox now and then stalls a worker that compiles a module and starts another worker, with no store
 * in either. Such a tab is given up, since the test is of what comes afterwards.
 */
async function lockingInWorker(host, t, owner, attempts = 3) {
  const [tab, name] = [await host.newTab(t), host.newStoreName()];
  if (owner) await openIn(owner, name);
  const script = `import * as txnstore from "${host.site.url}/bindings-wasm/browser/lib/index.js";
    try {
      globalThis.store = await txnstore.open("${name}");
      await (${takeLocks})();
      postMessage("locked");
    } catch (error) {
      postMessage(String(error));
    }`;
  const outcome = await tab.evaluate((script) => {
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    globalThis.worker = new Worker(url, { type: "module" });
    return new Promise((resolve, onerror) => {
      Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror });
      setTimeout(resolve, 45_000, "stalled");
    });
  }, script);
  if (outcome === "stalled" && host.name === "firefox" && attempts > 1) {
    return await lockingInWorker(host, t, owner, attempts - 1);
  }
  assert.equal(outcome, "locked");
  return [tab, name];
}

function leaving(host) {
  for (const [role, place] of [
    ["the owner", 0],
    ["another tab", 1],
  ]) {
    test(`when ${role} follows a link, its locks pass on`, async (t) => {
      const tabs = await host.sharing(t, 2);
      await tabs[place].evaluate(takeLocks);
      await tabs[place].goto(`${host.site.url}/blank?elsewhere`);
      await tabs[1 - place].evaluate(needThoseLocks);
    });

    test(`when ${role} is inside a worker, whose page follows a link, its locks pass on`, async (t) => {
      const other = await host.newTab(t);
      const [left, name] = await lockingInWorker(host, t, role === "the owner" ? undefined : other);
      if (role === "the owner") await openIn(other, name);
      await left.goto(`${host.site.url}/blank?elsewhere`);
      await other.evaluate(needThoseLocks);
    });
  }

  test("a page that is left in the middle of an append and a scan leaves nothing behind", async (t) => {
    const [left, other] = await host.sharing(t, 2);
    await left.evaluate(beginRows);
    await left.goto(`${host.site.url}/blank?elsewhere`);
    await other.evaluate(replaceRows);
  });

  test("an owner that stops without notice is reported, and the others go on when it does", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await other.evaluate((hurry) => inWorker(hurry), String(hurry));
    await owner.evaluate(() =>
      inWorker(() => {
        globalThis.post = BroadcastChannel.prototype.postMessage;
        BroadcastChannel.prototype.postMessage = () => {};
      }),
    );
    await other.evaluate(async () => {
      await fails(store.tables(), "unavailable", "has not answered");
      await fails(store.createTable("t"), "outcome_unknown", "has not answered");
    });
    await owner.close();
    await other.evaluate(() =>
      until(() =>
        store.tables().then(
          (names) => names.length === 1,
          () => false,
        ),
      ),
    );
  });
}

/** Firefox freezes no page on request, and keeps none in its cache that holds a lock. */
function pausing(host) {
  for (const [how, pause] of Object.entries(PAUSES)) {
    for (const [role, place] of [
      ["the owner", 0],
      ["another tab", 1],
    ]) {
      test(`when ${role} is ${how}, the others go on, and it comes back without its locks`, async (t) => {
        const tabs = await host.sharing(t, 2);
        const [paused, other] = [tabs[place], tabs[1 - place]];
        await paused.evaluate(takeLocks);
        const resume = await pause(paused);
        await other.evaluate(needThoseLocks);
        await resume();
        await paused.evaluate(async () => {
          await fails(txn.commit(), "txn_aborted");
          await fails(held.release(), "no_such_lock", "the lock was lost");
          same([await (await store.table("t")).scan().toArray(), await store.check()], [[{ name: "kept" }], []]);
        });
        await other.close();
        await paused.evaluate(needThoseLocks);
      });
    }

    test(`a page that is ${how} in the middle of an append and a scan comes back to their failure`, async (t) => {
      const [paused, other] = await host.sharing(t, 2);
      await paused.evaluate(beginRows);
      const resume = await pause(paused);
      await other.evaluate(replaceRows);
      await resume();
      await paused.evaluate(async () => {
        source.resume();
        await fails(Promise.reject(await appending), "txn_aborted");
        await fails(Array.fromAsync(reading), "txn_aborted");
        await table.append([{ id: -2 }]);
        await store.maintain({ retentionMs: 0 });
        same([await idsOf(table), await straysOf(table)], [[-2, -1], []]);
      });
    });

    test(`an owner that is ${how} in the middle of its calls learns the outcome of each commit`, async (t) => {
      const [paused, other] = await host.sharing(t, 2);
      await paused.evaluate(async () => {
        await store.createTable("t");
        const [committing, reading] = [await store.transaction(), await store.read()];
        await txnstore.writeFile(`${await committing.writeDir("t")}/f`, new Uint8Array(1));
        await committing.addFiles("t", [{ name: "f", size: 1 }]);
        await inWorker(() => {
          const post = postMessage;
          globalThis.postMessage = (answer) => answer.storeId || post(answer);
        });
        const calls = [committing.commit(), store.tables(), store.createTable("u"), reading.files("t")];
        globalThis.outcomes = Promise.allSettled(calls);
      });
      await other.evaluate(() => until(async () => (await store.read((snapshot) => snapshot.files("t"))).length));
      const resume = await pause(paused);
      await other.evaluate(() => store.createTable("v"));
      await resume();
      await paused.evaluate(async () => {
        const [commit, tables, creation, files] = await outcomes;
        same([commit.status, tables.value], ["fulfilled", ["default.t", "default.u", "default.v"]]);
        same([creation.reason.kind, files.reason.kind], ["outcome_unknown", "txn_aborted"]);
      });
    });
  }

  test("an exclusive opener that was frozen waits its turn, and then keeps the others out again", async (t) => {
    const [paused, other, name] = [await host.newTab(t), await host.newTab(t), host.newStoreName()];
    await openIn(paused, name, { exclusive: true });
    const resume = await PAUSES.frozen(paused);
    await openIn(other, name);
    await resume();
    await paused.evaluate(() => fails(store.tables(), "unavailable", "exclusive"));
    await other.evaluate(() => store.close());
    await paused.evaluate(() => store.createTable("t"));
    await other.evaluate((name) => fails(txnstore.open(name), "unavailable", "exclusive"), name);
  });

  test("a frozen page does not take a store that was made meanwhile for its own", async (t) => {
    const [paused] = await host.sharing(t, 1);
    const [other, name] = [await host.newTab(t), paused.storeName];
    const resume = await PAUSES.frozen(paused);
    await other.evaluate(async (name) => {
      const root = await navigator.storage.getDirectory();
      await until(() =>
        root.removeEntry(name, { recursive: true }).then(
          () => true,
          () => false,
        ),
      );
    }, name);
    await openIn(other, name);
    await resume();
    await paused.evaluate(() => fails(store.tables(), "io", "replaced while in use"));
    assert.deepEqual(await other.evaluate(() => store.tables()), []);
  });
}

function clearing(host) {
  const clear = async () => void (await fetch("/clear-site-data"));
  // Each browser refuses the other ways to remove a file that is open.
  const removals = {
    chromium: async () => (await navigator.storage.getDirectory()).remove({ recursive: true }),
    firefox: async (name) => (await (await navigator.storage.getDirectory()).getDirectoryHandle(name)).move("moved"),
  };
  const sharingOwnSite = async (t, count) => {
    const site = await serve();
    t.after(site.close);
    return await host.sharing(t, count, site);
  };

  for (const [how, remove] of [
    ["site data is cleared", clear],
    ["its directory is taken away", removals[host.name]],
  ]) {
    test(`after ${how}, no write is acknowledged`, async (t) => {
      const [owner, other] = await sharingOwnSite(t, 2);
      await other.evaluate(takeLocks);
      await other.evaluate(remove, other.storeName);
      await other.evaluate(async (name) => {
        await fails(txn.commit(), "outcome_unknown", "while in use");
        await fails(txnstore.open(name, { create: false }), "not_found");
      }, other.storeName);
      await owner.evaluate(() => fails(store.tables(), "io", "while in use").then(() => store.close()));
    });

    test(`after ${how}, a store that knows nothing of it can be closed`, async (t) => {
      const [tab] = await sharingOwnSite(t, 1);
      await tab.evaluate(remove, tab.storeName);
      await tab.evaluate(() => store.close());
      await tab.evaluate(() => fails(store.tables(), "invalid_argument", "closed"));
    });
  }

  test("an append that site data is cleared under fails, and leaves nothing in a new store's way", async (t) => {
    const [tab] = await sharingOwnSite(t, 1);
    await tab.evaluate(beginRows);
    await tab.evaluate(clear);
    await tab.evaluate(async (name) => {
      source.resume();
      await fails(Promise.reject(await appending), "io");
      await store.close();
      globalThis.store = await txnstore.open(name);
      const table = await store.createTable("t");
      await table.append([{ id: 1 }]);
      same([await idsOf(table), await straysOf(table)], [[1], []]);
    }, tab.storeName);
  });

  test("after site data is cleared, a new opener gets a new store, which the old ones cannot reach", async (t) => {
    const [tab, other] = await sharingOwnSite(t, 2);
    await tab.evaluate(async (name) => {
      await store.createTable("old");
      await fetch("/clear-site-data");
      globalThis.fresh = await txnstore.open(name);
      await fresh.createTable("new");
      await fails(store.tables(), "io", "while in use");
    }, tab.storeName);
    await other.evaluate(() => fails(store.tables(), "io", "while in use"));
    await tab.evaluate(() => fresh.close());
    await openIn(other, other.storeName, { exclusive: true });
    assert.deepEqual(await other.evaluate(() => store.tables()), ["default.new"]);
  });

  test("after site data is cleared, a copy of the records that is put back is another store", async (t) => {
    const [tab] = await sharingOwnSite(t, 1);
    await tab.evaluate(async (name) => {
      await store.close();
      const copy = await (await txnstore.readFile(`${name}/txnstore.redb`)).arrayBuffer();
      const old = await txnstore.open(name);
      await fetch("/clear-site-data");
      await (await navigator.storage.getDirectory()).getDirectoryHandle(name, { create: true });
      for (const file of ["redb", "witness"]) await txnstore.writeFile(`${name}/txnstore.${file}`, copy);
      await fails(old.ops.openTxns(), "outcome_unknown", "while in use");
      await fails(old.ops.openTxns(), "io", "while in use");
    }, tab.storeName);
  });
}

/** Appends rows until its tab is closed, and tells of each that is acknowledged. It returns after a few. */
async function keepWriting(writer, few) {
  const acknowledged = new BroadcastChannel("acknowledged");
  const table = await store.table("t");
  let count = 0;
  const write = async (lane) => {
    for (;;) {
      const name = `${writer}-${lane}-${count}`;
      await table.append([{ name }]);
      acknowledged.postMessage(name);
      count++;
    }
  };
  // Large enough that the journal is often folded. Committed, its versions would fill Firefox's quota.
  const pad = async () => {
    for (;;) {
      const txn = await store.transaction();
      await txn.updateStatistics("pad", { "custom-pad": `${count}`.padEnd(60_000) });
      await txn.abort();
    }
  };
  globalThis.failure = Promise.race([write(1), write(2), pad()]);
  await Promise.race([failure, until(() => count >= few)]);
}

function closing(host) {
  test(`closing tabs in the middle of writes ${CLOSINGS} times loses nothing that was acknowledged`, async (t) => {
    const [judge] = await host.sharing(t, 1);
    await judge.evaluate(async () => {
      await Promise.all([store.createTable("t", { schema: { name: "string" } }), store.createTable("pad")]).then(() =>
        store.close(),
      );
      globalThis.acknowledged = [];
      globalThis.channel = new BroadcastChannel("acknowledged");
      channel.onmessage = ({ data }) => acknowledged.push(data);
    });
    const writers = [];
    for (let closed = 0, made = 0; closed < CLOSINGS; ) {
      while (writers.length < 2) {
        writers.push(await host.newTab(t));
        await openIn(writers.at(-1), judge.storeName);
        await writers.at(-1).evaluate(keepWriting, ++made, 1 + (made % 5));
      }
      for (const tab of writers) await tab.evaluate(() => Promise.race([failure, undefined]));
      // In turn: the owner, the other tab, and both.
      const doomed = [() => writers.splice(0, 1), () => writers.splice(1), () => writers.splice(0)][closed % 4]();
      await Promise.all(doomed.map((tab) => tab.close()));
      closed += doomed.length;
    }
    await Promise.all(writers.map((tab) => tab.close()));
    await openIn(judge, judge.storeName);
    const [acknowledged, stored, problems] = await judge.evaluate(async () => {
      const table = await store.table("t");
      await until(async () => (await store.ops.countOpenTxns()) === 0);
      const { failures } = await store.maintain({ retentionMs: 0 });
      const names = (await table.scan().toArray()).map(({ name }) => name);
      return [acknowledged, names, [...failures, ...(await store.check()), ...(await straysOf(table))]];
    });
    t.diagnostic(`${acknowledged.length} commits were acknowledged, and ${stored.length} stored`);
    assert.ok(acknowledged.length >= CLOSINGS);
    const found = new Set(stored);
    assert.deepEqual([acknowledged.filter((name) => !found.has(name)), found.size, problems], [[], stored.length, []]);
  });
}

inEachBrowser((host) => {
  describe("a page that is left", () => leaving(host));
  if (host.name === "chromium") describe("a page that comes back", () => pausing(host));
  describe("a store that is taken away", () => clearing(host));
  closing(host);
});
