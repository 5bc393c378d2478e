// Rows on OPFS: the cases of every host, and tabs that share a table.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { newTab } from "./browsers.mjs";
import { inEachBrowser, runIn } from "./each_browser.mjs";
import * as calls from "./shared/calls.mjs";
import * as data from "./shared/data.mjs";
import * as files from "./shared/files.mjs";
import * as overlapping from "./shared/overlapping.mjs";
import { BROWSER_STORIES, POSITIONALS } from "./stories.mjs";
import { filesByPyArrow } from "./support.mjs";

const pyarrow = await filesByPyArrow();
const GIVEN = { pyarrow, orders: 6 };

async function playInTab(text, storeName, positionals) {
  const { playStory } = await import("/tests/javascript/shared/story.mjs");
  await playStory(text, await txnstore.open(storeName), positionals);
}

/** Each round adds two rows of the tab's own, changes one and deletes the other. */
async function editRows(first, rounds) {
  const table = await store.table("t");
  const again = (call) => call().catch((error) => (error.retryable ? again(call) : Promise.reject(error)));
  for (let id = first; id < first + 2 * rounds; id += 2) {
    await table.append([id, id + 1].map((id) => ({ id, p: id % 3, mark: "first" })));
    await again(() => table.upsert([{ id, p: (id + 1) % 3, mark: "second" }], { on: "id" }));
    await again(() => table.delete({ id: id + 1 }));
    const { failures } = await (id % 4 ? store.maintain({ retentionMs: 0 }) : table.compact("major"));
    same(failures, []);
  }
}

inEachBrowser((host) => {
  describe("as on every host", () => {
    let tab;
    before(async () => {
      tab = await newTab(host.browser, host.site);
    });

    for (const [name, text] of BROWSER_STORIES) {
      test(name, () => tab.evaluate(playInTab, text, host.newStoreName(), POSITIONALS));
    }
    for (const [module, { cases, casesOf }] of Object.entries({ data, calls, files, overlapping })) {
      for (const name of Object.keys(cases ?? casesOf(undefined, GIVEN)))
        test(name, () => runIn(tab, module, name, host.newStoreName(), GIVEN));
    }
  });

  test("several tabs append, upsert, delete, compact and maintain one table", async (t) => {
    const [tabs, rounds] = [await host.sharing(t, 3), 4];
    const options = { schema: { id: "int32", p: "int8", mark: "string" }, partitionKeys: ["p"] };
    await tabs[0].evaluate(async (options) => void (await store.createTable("t", options)), options);
    await Promise.all(tabs.map((tab, place) => tab.evaluate(editRows, 2 * rounds * place, rounds)));
    const ids = Array.from({ length: tabs.length * rounds }, (_, place) => 2 * place);
    const found = await tabs[1].evaluate(async () => {
      const table = await store.table("t");
      await store.maintain({ retentionMs: 0 });
      await isIdle(store);
      const rows = (await table.scan().toArray()).sort((a, b) => a.id - b.id);
      return [rows, await countOf(table), await store.check(), await straysOf(table)];
    });
    assert.deepEqual(found, [ids.map((id) => ({ id, p: (id + 1) % 3, mark: "second" })), ids.length, [], []]);
  });

  test("addFiles refuses Parquet with the wrong columns", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async () => {
      const table = await store.createTable("t", { schema: { id: "int64" } });
      for (const [name, values] of Object.entries({ id: ["one"], other: [1n] })) {
        const parquet = await parquetOf({ [name]: values });
        const adding = store.transaction(async (txn) => {
          await txnstore.writeFile(`${await txn.writeDir("t")}/f`, parquet);
          await txn.addFiles("t", [{ name: "f", size: parquet.length, rowCount: 1 }]);
        });
        await fails(adding, "invalid_argument", `"${name}"`);
      }
      same(await countOf(table), 0);
    });
  });

  test("closing a store ends a scan and an append that are under way", async (t) => {
    const [tab, other] = await host.sharing(t, 2);
    await tab.evaluate(async () => {
      const table = await store.createTable("t");
      await table.append(numbered(70_000));
      const [rows, source] = [table.scan()[Symbol.asyncIterator](), stalling(70_000)];
      const appending = fails(table.append(source.rows), "invalid_argument", "closed");
      await Promise.all([rows.next(), source.stalled]);
      await Promise.all([store.close(), appending]);
      await fails(Array.fromAsync(rows), "invalid_argument", "closed");
    });
    await other.evaluate(async () => {
      const table = await store.table("t");
      same([await countOf(table), await straysOf(table)], [70_000, []]);
      await isIdle(store);
    });
  });

  test("a commit refuses a file in Brotli, and does not call it damaged", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async (bytes) => {
      const table = await store.createTable("t", { schema: { id: "int64", name: "string" } });
      const committing = store.transaction(async (txn) =>
        txnstore.writeFile(`${await txn.writeDir("t")}/f`, Uint8Array.from(bytes)),
      );
      await fails(committing, "invalid_argument", "Brotli");
      same(await table.scan().toArray(), []);
    }, pyarrow.brotli);
  });
});
