// examples/browser, as its user meets it in two tabs.

import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CalendarDate, Timestamp } from "txnstore";
import { inChromiumOrSoak } from "./each_browser.mjs";
import { newDirectory, newStore } from "./support.mjs";

const MARKUP = "<img src=x>";
/** Name, type, a value, how that is shown, and another value as it is typed and shown. */
const COLUMNS = [
  [MARKUP, "string", "<b>bold</b>", "<b>bold</b>", "two words"],
  ["Row_Number", "int8", 7, "7", "-8"],
  ["__proto__", "uint64", 2n ** 64n - 1n, "18446744073709551615", "9007199254740993"],
  ["ratio", "float32", Number.NaN, "NaN", "0.5"],
  ["price", "decimal(9,2)", "1.50", "1.50", "-0.25"],
  ["ok", "bool", true, "true", "false"],
  ["day", "date", new CalendarDate(1), "1970-01-02", "2024-02-29"],
  [
    "at",
    "timestamp[ns]",
    new Timestamp(1n, { zoned: false }),
    "1970-01-01T00:00:00.000000001",
    "2024-01-01T01:02:03.123456789",
  ],
  ["bytes", "binary", Uint8Array.of(0, 255), "AP8=", "AQID"],
  ["ids", "list<int64>", [2n ** 60n, null], "[1152921504606846976,null]", "[9007199254740993]"],
  [
    "map",
    "map<int32,struct<on:date>>",
    new Map([[1, { on: null }]]),
    '[[1,{"on":null}]]',
    '[[2,{"on":{"date":"2020-01-01"}}]]',
  ],
];
const [SHOWN, TYPED] = [3, 4].map((place) => COLUMNS.map((column) => column[place]));

async function parquetFile(t, name, schema, rows) {
  const [store, path] = [await newStore(t), join(newDirectory(), name)];
  await (await store.createTable("a.t", { schema })).append(rows);
  copyFileSync((await store.read((snapshot) => snapshot.files("a.t")))[0], path);
  return path;
}

class User {
  constructor(tab) {
    this.tab = tab;
  }

  texts(selector) {
    return this.tab.$$eval(selector, (elements) => elements.map((element) => element.textContent));
  }

  /** Waits for the elements' texts to be these, or for one element's to match. */
  async sees(selector, expected) {
    for (const end = Date.now() + 60_000; ; await new Promise((resolve) => setTimeout(resolve, 30))) {
      const found = await this.texts(selector);
      try {
        return expected instanceof RegExp ? assert.match(found.join(), expected) : assert.deepEqual(found, expected);
      } catch (error) {
        if (Date.now() < end) continue;
        throw new Error(`${selector}; alerts: ${await this.texts("[role=alert]")}`, { cause: error });
      }
    }
  }

  seesRow(number, cells) {
    return this.sees(`tr:has(#row-${number}) td`, cells);
  }

  async click(selector) {
    await this.tab.bringToFront();
    await this.tab.locator(selector).click();
  }

  async finishes(selector) {
    await this.click(selector);
    await this.sees("progress", []);
    assert.deepEqual(await this.texts("#error"), [""]);
  }

  async choose(selector, path) {
    await (await this.tab.$(selector)).uploadFile(path);
  }

  async type(column, text) {
    await this.tab.bringToFront();
    await this.tab.$eval(`#field-${column}`, (field) => [field.focus(), field.select()]);
    await this.tab.keyboard.type(text);
  }

  async save() {
    await this.click("#save");
    await this.sees("dialog[open]", []);
  }

  /** Of all stores, in all of OPFS. */
  parquetFileCount() {
    return this.tab.evaluate(async function countIn(directory) {
      let count = 0;
      for await (const [name, entry] of directory ?? (await navigator.storage.getDirectory())) {
        count += entry.kind === "directory" ? await countIn(entry) : Number(name.endsWith(".parquet"));
      }
      return count;
    });
  }
}

inChromiumOrSoak((host) => {
  test("the example loads, pages, edits, undoes, compacts and moves a store, in two tabs", async (t) => {
    const [a, b, uncaught] = [new User(await host.newTab(t)), new User(await host.newTab(t)), []];
    for (const user of [a, b]) {
      user.tab.on("pageerror", (error) => uncaught.push(error));
      await user.tab.goto(`${host.site.url}/examples/browser/`);
      await user.sees("#welcome:not([hidden])", /Drop a Parquet file/);
    }

    // A bad file, dropped, leaves nothing.
    await a.tab.evaluate(() => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["this is no Parquet file"], "bad.parquet"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    });
    await a.sees("#error", /Parquet.*invalid_argument/);
    await a.sees("progress, option", []);
    assert.equal(await a.parquetFileCount(), 0);

    // Three rows that are alike, with awkward names and types.
    const row = new Map(COLUMNS.map(([name, , value]) => [name, value]));
    await a.choose("#parquet", await parquetFile(t, "odd: 1.0.parquet", new Map(COLUMNS), [row, row, row]));
    await b.sees("option", ["odd_1_0"]);
    await b.seesRow(3, SHOWN);
    await b.sees("#columns th:nth-child(2)", [`${MARKUP}string`]);
    await b.sees("main img, table b", []);

    // A wrong value is refused, and an edit changes only its own row.
    await a.click("#row-2");
    await a.type(1, "300");
    await a.click("#save");
    await a.sees("#editor-error", /"Row_Number".*300.*int8/);
    for (const [column, text] of TYPED.entries()) await a.type(column, text);
    await a.save();
    await b.sees("#rows td", [...SHOWN, ...TYPED, ...SHOWN]);

    // Of two edits to one row, the later is told of the earlier, and then keeps it.
    for (const user of [a, b]) await user.click("#row-1");
    await a.type(0, "from a");
    await b.type(1, "9");
    await a.save();
    await b.click("#save");
    await b.sees("#editor-error", /Row 1 has been changed meanwhile/);
    await b.save();
    await a.seesRow(1, ["from a", "9", ...SHOWN.slice(2)]);

    // An edit does not bring back a deleted row. Undoing does.
    for (const user of [a, b]) await user.click("#row-3");
    await a.click("#delete-row");
    await b.sees("#rows th", ["1", "2"]);
    await b.type(0, "too late");
    await b.click("#save");
    await b.sees("#editor-error", /Row 3 has been deleted meanwhile/);
    await b.click("#cancel");
    await b.finishes("#undo");
    await a.seesRow(3, SHOWN);

    // A file of more than one block.
    const numbers = Array.from({ length: 10_030 }, (_, n) => ({ n }));
    await a.choose("#parquet", await parquetFile(t, "many.parquet", { n: "int32" }, numbers));
    await a.sees("#row-count", ["10,030 rows"]);
    await a.click("#next");
    await a.seesRow(26, ["25"]);
    await b.sees("option", ["many", "odd_1_0"]);
    await b.tab.select("#tables", "sheets.many");
    for (const [number, text] of [
      [10_031, "-1"],
      [10_032, "-2"],
    ]) {
      await a.click("#add-row");
      await a.type(0, text);
      await a.save();
      await a.seesRow(number, [text]);
    }

    // Compacting and cleaning change the files, and no row. What has been cleaned cannot be brought back.
    await b.sees("#file-count", ["4 files"]);
    await b.finishes("#compact");
    await a.sees("#file-count", ["2 files"]);
    await a.sees("#replaced", /^[1-9] replaced files/);
    await b.finishes("#clean");
    await a.sees("#replaced", /^0 replaced files/);
    await b.click("#undo");
    await b.sees("#error", /not_found/);
    await b.sees("progress", []);
    await a.sees("#rows td", ["10025", "10026", "10027", "10028", "10029", "-1", "-2"]);

    // The other tab goes on when the store's owner closes.
    await a.tab.close();
    await b.finishes("#sample");
    await b.sees("#row-count", ["1,000 rows"]);

    // What is downloaded can be loaded.
    await b.tab.evaluate(() => {
      HTMLAnchorElement.prototype.click = function () {
        globalThis.downloading = fetch(this.href).then((response) => response.bytes());
      };
    });
    await b.finishes("#download");
    const archive = join(newDirectory(), "example.tar");
    writeFileSync(archive, await b.tab.evaluate(async () => (await downloading).toBase64()), "base64");
    await Promise.all([b.tab.waitForNavigation(), b.choose("#archive", archive)]);
    assert.match(b.tab.url(), /store=example-/);
    await b.sees("option", ["many", "odd_1_0", "weather"]);
    await b.sees("#row-count", ["10,032 rows"]);
    await b.sees("#error", [""]);
    assert.deepEqual(uncaught, []);
  });
});
