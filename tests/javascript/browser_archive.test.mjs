// A page makes its store from a tar of a backup, which Python wrote and `tar` packed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { packTar, unpackTar } from "modern-tar";
import { newTab } from "./browsers.mjs";
import { inEachBrowser } from "./each_browser.mjs";
import { newDirectory, run } from "./support.mjs";

const PLACE = `Zürich/${"x".repeat(120)}`;
const BACKUP = `import sys, pyarrow, txnstore
with txnstore.open(sys.argv[1] + "/lake") as store:
    table = store.create_table("app.events", schema={"n": "int64", "place": "string"}, partition_keys=["place"])
    table.append(pyarrow.table({"n": [1, 2, 3], "place": ["a", "a", sys.argv[2]]}))
    store.backup(sys.argv[1] + "/monday")`;

const directory = newDirectory();
await run(process.env.PYTHON ?? "python3", ["-c", BACKUP, directory, PLACE]);

async function packed(...args) {
  await run("tar", ["--create", "--file", "archive", ...args], { cwd: directory });
  return readFileSync(join(directory, "archive"));
}

const plain = await packed("--directory", "monday", ".");
const gzipped = await packed("--gzip", "--format=pax", "monday");
const entries = await unpackTar(plain);
const [records, data] = [".redb", ".parquet"].map((end) => entries.find(({ header }) => header.name.endsWith(end)));
const file = (name, data) => ({ header: { name, size: data.length }, data });
const replacing = (entry, ...others) => packTar([...entries.filter((kept) => kept !== entry), ...others]);
const adding = (entry) => replacing(undefined, entry);

const REFUSED = {
  "that is empty": [new Uint8Array(), "corrupted", "the archive is damaged"],
  "that is no tar": [data.data, "corrupted", "the archive is damaged"],
  "that is cut short": [plain.subarray(0, 100_000), "corrupted", "the archive is damaged"],
  "that is gzipped and cut short": [gzipped.subarray(0, -4), "corrupted", "the archive is damaged"],
  "with no records": [await replacing(records), "invalid_argument", "must hold one backup"],
  "with two stores": [await packed("monday", "lake"), "invalid_argument", "must hold one backup"],
  "with damaged records": [
    await replacing(records, file("txnstore.redb", records.data.slice().fill(1, 4096))),
    "corrupted",
    "damaged",
  ],
  "that lacks a data file": [await replacing(data), "corrupted", "missing"],
  "with a data file of another size": [await replacing(data, file(data.header.name, "x")), "corrupted", "bytes"],
  "with a file twice": [await adding(data), "invalid_argument", "twice"],
  "with a path that leads out": [await adding(file("a/../../out", "x")), "invalid_argument", "unsafe path"],
  "with an absolute path": [await adding(file("/out/a", "x")), "invalid_argument", "unsafe path"],
  "with a link": [
    await adding({ header: { name: "a", size: 0, type: "symlink", linkname: ".." } }),
    "invalid_argument",
    "symlink",
  ],
};

inEachBrowser((host) => {
  let tab;
  before(async () => {
    tab = await newTab(host.browser, host.site);
  });

  /** Runs a function in the tab, with a new store's name and the archive. */
  const withArchive = async (bytes, work, ...args) => {
    const base64 = Buffer.from(bytes).toString("base64");
    const archive = await tab.evaluateHandle((text) => Uint8Array.fromBase64(text), base64);
    return await tab.evaluate(work, host.newStoreName(), archive, ...args);
  };

  for (const [form, bytes] of Object.entries({ "as it is": plain, "gzipped, in its directory": gzipped })) {
    test(`a backup, ${form}, becomes a store like any other`, async () => {
      const parquet = await withArchive(
        bytes,
        async (name, archive, place) => {
          const [store, other] = [await txnstore.open(name, { archive }), await txnstore.open(name, { create: false })];
          const answers = await (await other.table("app.events")).aggregate(["count(*)", "max(n)"]);
          same(answers, { "count(*)": 3, "max(n)": 3 });
          await store.createTable("more");
          await fails(txnstore.open(name, { archive: new Blob([archive]) }), "already_exists", "there is a store");
          const [path] = await store.read((snapshot) => snapshot.files("app.events", { partitions: { place } }));
          await Promise.all([store.close(), other.close()]);
          return [...new Uint8Array(await (await txnstore.readFile(path)).arrayBuffer())];
        },
        PLACE,
      );
      const original = entries.find(({ header }) => /xxx.*parquet$/.test(header.name));
      assert.deepEqual(parquet, [...original.data]);
    });
  }

  for (const [fault, [bytes, kind, words]] of Object.entries(REFUSED)) {
    test(`an archive ${fault} is refused, and leaves nothing`, () =>
      withArchive(
        bytes,
        async (name, archive, kind, words) => {
          await fails(txnstore.open(name, { archive }), kind, words);
          same(
            (await reasonOf((await navigator.storage.getDirectory()).getDirectoryHandle(name))).name,
            "NotFoundError",
          );
        },
        kind,
        words,
      ));
  }

  test("an archive overwrites nothing, and goes only with a store that is to be made", () =>
    withArchive(plain, async (name, archive) => {
      await fails(txnstore.open(":memory:", { archive }), "invalid_argument", "archive");
      await fails(txnstore.open(name, { archive, create: false }), "invalid_argument", "archive");
      await fails(txnstore.open(name, { archive: "backup.tar" }), "invalid_argument", "archive");
      await (await navigator.storage.getDirectory()).getDirectoryHandle(name, { create: true });
      await txnstore.writeFile(`${name}/app.db`, new Blob(["mine"]));
      await fails(txnstore.open(name, { archive }), "already_exists", "app.db");
      same(await (await txnstore.readFile(`${name}/app.db`)).text(), "mine");
    }));

  test("a load whose tab is closed leaves no store, and none of its files in the next one", async (t) => {
    const [doomed, name] = [await host.newTab(t), host.newStoreName()];
    await doomed.evaluate(
      async (name, text) => {
        await new Promise((isChecked) => {
          const post = Worker.prototype.postMessage;
          Worker.prototype.postMessage = function (task) {
            return task.keepLoaded ? isChecked() : post.call(this, task);
          };
          txnstore.open(name, { archive: Uint8Array.fromBase64(text) });
        });
      },
      name,
      plain.toString("base64"),
    );
    await doomed.close();
    await tab.evaluate(async (name) => {
      await fails(txnstore.open(name, { create: false }), "not_found");
      same(await (await txnstore.open(name)).tables(), []);
      await fails(txnstore.readFile(`${name}/app.db`), "not_found");
    }, name);
  });
});
