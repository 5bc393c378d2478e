// A page makes its store from a tar of a backup, which Python wrote and `tar` packed, and exports one for Python.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { packTar, unpackTar } from "modern-tar";
import { open } from "../../bindings-wasm/browser/lib/index.js";
import { newTab } from "./browsers.mjs";
import { inEachBrowser } from "./each_browser.mjs";
import { newDirectory, run } from "./support.mjs";

const PLACE = `Zürich/${"x".repeat(120)}`;
const BACKUP = `import sys, pyarrow, txnstore
with txnstore.open(sys.argv[1] + "/lake") as store:
    table = store.create_table("app.events", schema={"n": "int64", "place": "string"}, partition_keys=["place"])
    table.append(pyarrow.table({"n": [1, 2, 3], "place": ["a", "a", sys.argv[2]]}))
    store.backup(sys.argv[1] + "/monday")
    store.backup(sys.argv[1] + "/used")
with txnstore.open(sys.argv[1] + "/used") as store:
    store.table("app.events").append(pyarrow.table({"n": [4], "place": ["b"]}))`;

/** Prints each table's rows, and then shows that the store can be written, compacted and cleaned with no claim. */
const USE = `import json, sys, txnstore
with txnstore.open(sys.argv[1], create=False) as store:
    assert store.check() == [], store.check()
    assert store.call("show_locks") == []
    found = {}
    for name in store.tables():
        table = store.table(name)
        assert table.location.startswith(sys.argv[1]), table.location
        rows = table.scan().to_arrow()
        found[name] = sorted(rows.to_pylist(), key=lambda row: row["n"])
        if len(rows) > 0:
            table.append(rows)
            assert table.compact("major").files_compacted > 0
            done = store.maintain(retention_ms=0)
            assert done.failures == [] and done.files_deleted > 0, done
            assert len(table.scan().to_arrow()) == 2 * len(rows)
    assert store.check() == [], store.check()
    print(json.dumps(found))`;

const READ = `import json, sys, txnstore
with txnstore.open(sys.argv[1], create=False) as store:
    assert store.check(deep=True) == [], store.check(deep=True)
    print(json.dumps({name: store.table(name).to_arrow().to_pylist() for name in store.tables()}))`;

const python = (code, ...args) => run(process.env.PYTHON ?? "python3", ["-c", code, ...args]);
const directory = newDirectory();
await python(BACKUP, directory, PLACE);

/** Each table's rows, as Python reads them once `tar` has unpacked the archive. */
async function rowsInPython(archive, code = USE) {
  const [path, store] = [join(newDirectory(), "archive"), newDirectory()];
  writeFileSync(path, archive);
  await run("tar", ["--extract", "--file", path, "--directory", store]);
  assert.equal(statSync(join(store, "txnstore.redb")).mode & 0o777, 0o600);
  return JSON.parse(await python(code, store));
}

/** The bytes of a tab's global `archive`. */
async function download(tab) {
  return Buffer.from(await tab.evaluate(async () => (await archive.bytes()).toBase64()), "base64");
}

async function packed(...args) {
  await run("tar", ["--create", "--file", "archive", ...args], { cwd: directory });
  return readFileSync(join(directory, "archive"));
}

const plain = await packed("--directory", "monday", ".");
const gzipped = await packed("--gzip", "--format=pax", "monday");
const used = await packed("used");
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

test("a store in memory is exported too, unless it names files that are the caller's own", async () => {
  const store = await open(":memory:", { integers: "bigint" });
  await (await store.createTable("app.events")).append([{ n: 1 }, { n: 2 }]);
  const totals = new Set();
  const archive = await store.exportArchive({ progress: ({ total }) => totals.add(total) });
  assert.deepEqual([...totals], [1n]);
  assert.deepEqual(await rowsInPython(Buffer.from(await archive.arrayBuffer())), {
    "app.events": [{ n: 1 }, { n: 2 }],
  });
  await store.transaction(async (txn) => {
    await txn.writeDir("app.events");
    await txn.addFiles("app.events", [{ name: "mine.parquet", size: 100 }]);
  });
  await assert.rejects(store.exportArchive(), {
    kind: "invalid_argument",
    message: /mine.parquet is the caller's own file/,
  });
  await store.close();
});

inEachBrowser((host) => {
  test("an export holds no deleted row of a merge-on-read table, and no dropped column", async (t) => {
    const [owner] = await host.sharing(t, 1);
    await owner.evaluate(async () => {
      const users = await store.createTable("app.users", { primaryKey: "n" });
      await users.append([1, 2].map((n) => ({ n, word: n === 1 ? "kept" : "secret", note: "private" })));
      await users.delete({ n: 2 });
      await users.alter({ drop: "note" });
      globalThis.archive = await store.exportArchive();
    });
    const archive = await download(owner);
    assert.deepEqual(
      ["kept", "secret", "private"].map((word) => archive.includes(word)),
      [true, false, false],
    );
    assert.deepEqual(await rowsInPython(archive, READ), { "app.users": [{ n: 1, word: "kept" }] });
  });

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
        await new Promise((isChecked, hasFailed) => {
          const post = Worker.prototype.postMessage;
          Worker.prototype.postMessage = function (task, moved) {
            return task.keepLoaded ? isChecked() : post.call(this, task, moved);
          };
          txnstore.open(name, { archive: Uint8Array.fromBase64(text) }).catch(hasFailed);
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

  test("Python's store is read and edited in a page, and goes back to Python without its old marks", async () => {
    assert.ok(used.includes("/_txnstore/"));
    await withArchive(
      used,
      async (name, given, place) => {
        const store = await txnstore.open(name, { archive: given });
        const events = await store.table("app.events");
        const rows = (await events.scan().toArray()).sort((a, b) => a.n - b.n);
        same(rows, [
          { n: 1, place: "a" },
          { n: 2, place: "a" },
          { n: 3, place },
          { n: 4, place: "b" },
        ]);
        await events.delete({ n: 1 });
        await events.upsert([{ n: 4, place: "c" }], { on: "n" });
        await events.append([{ n: 5, place }]);
        globalThis.archive = await store.exportArchive();
        await store.close();
      },
      PLACE,
    );
    const archive = await download(tab);
    assert.ok(!archive.includes("/_txnstore/"));
    assert.deepEqual(await rowsInPython(archive), {
      "app.events": [
        { n: 2, place: "a" },
        { n: 3, place: PLACE },
        { n: 4, place: "c" },
        { n: 5, place: PLACE },
      ],
    });
  });

  test("an export from any tab has each table's live rows, wherever they were, and nothing else", async (t) => {
    const [owner, other] = await host.sharing(t, 2);
    await owner.evaluate(async (name) => {
      const events = await store.createTable("app.events");
      await events.append([
        { n: 1, word: "kept" },
        { n: 2, word: "secret, deleted" },
      ]);
      await events.delete({ n: 2 });
      await (await store.createTable("app.dropped")).append([{ word: "secret, dropped" }]);
      await store.dropTable("app.dropped");
      await store.createTable("app.empty", { schema: { n: "int64" } });
      await (await store.createTable("app.outside", { location: `/${name}-outside` })).append([{ n: 3 }]);
      const [path] = await store.read((snapshot) => snapshot.files("app.outside"));
      await (await navigator.storage.getDirectory()).getDirectoryHandle(`${name}-found`, { create: true });
      await txnstore.writeFile(`${name}-found/found.parquet`, await txnstore.readFile(path));
      await store.createTable("app.adopted", { location: `/${name}-found`, adopt: true });
      globalThis.held = [await store.mutex("held"), await store.transaction()];
      await held[1].append("app.events", [{ n: 9, word: "secret, uncommitted" }]);
    }, owner.storeName);
    await other.evaluate(async (name) => {
      globalThis.archive = await store.exportArchive();
      same(archive.type, "application/x-tar");
      const copy = await txnstore.open(name, { archive });
      same(await (await copy.table("app.events")).scan().toArray(), [{ n: 1, word: "kept" }]);
      same(await (await copy.table("app.adopted")).scan().toArray(), [{ n: 3 }]);
      await copy.mutex("held", { timeoutMs: 0 }, () => {});
      await fails(copy.read({ asOf: 2 }), "not_found");
      await copy.close();
    }, host.newStoreName());
    await owner.evaluate(() => held[1].commit());
    const archive = await download(other);
    assert.deepEqual([archive.includes("kept"), archive.includes("secret")], [true, false]);
    assert.deepEqual(await rowsInPython(archive), {
      "app.adopted": [{ n: 3 }],
      "app.empty": [],
      "app.events": [{ n: 1, word: "kept" }],
      "app.outside": [{ n: 3 }],
    });
  });

  test("an export keeps its files from the cleaner while it runs, and needs none of them afterwards", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async (name) => {
      const events = await store.createTable("app.events");
      // Several of the pieces that a file is read in.
      const rows = Array.from({ length: 80_000 }, (_, n) => ({ n, word: crypto.randomUUID() }));
      await events.append(rows);
      const [path] = await store.read((snapshot) => snapshot.files("app.events"));
      same((await txnstore.readFile(path)).size > 2 << 20, true);

      const { getFile } = FileSystemFileHandle.prototype;
      FileSystemFileHandle.prototype.getFile = async function () {
        FileSystemFileHandle.prototype.getFile = getFile;
        await events.overwrite([{ n: -1, word: "later" }]);
        same((await store.maintain({ retentionMs: 0 })).filesDeleted, 0);
        return await this.getFile();
      };
      const archive = await store.exportArchive();
      same((await store.maintain({ retentionMs: 0 })).filesDeleted, 1);
      await fails(txnstore.readFile(path), "not_found");
      const copy = await txnstore.open(name, { archive });
      same(JSON.stringify(await (await copy.table("app.events")).scan().toArray()) === JSON.stringify(rows), true);
      await copy.close();
    }, host.newStoreName());
  });

  test("an export tells its progress, and one that is stopped or fails leaves no snapshot open", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async () => {
      for (const name of ["app.a", "app.a", "app.b"]) {
        await (await store.createTable(name, { existOk: true })).append([{ n: 1 }]);
      }
      const steps = [];
      await store.exportArchive({ progress: (step) => steps.push(step) });
      const step = (table, done, fraction) => ({ stage: "backup", table, done, total: 2, fraction });
      same(steps, [
        step("app.a", 0, 0),
        step("app.a", 0, 0.25),
        step("app.a", 1, 0.5),
        step("app.b", 1, 0.5),
        step("app.b", 2, 1),
      ]);

      const stopper = new AbortController();
      const { signal } = stopper;
      same(await reasonOf(store.exportArchive({ signal, progress: () => stopper.abort("enough") })), "enough");
      same(await reasonOf(store.exportArchive({ signal })), "enough");
      const progress = () => {
        throw "mine";
      };
      same(await reasonOf(store.exportArchive({ progress })), "mine");
      await fails(store.exportArchive({ gzip: true }), "invalid_argument", "gzip");
      await fails((await store.actingAs("guest")).exportArchive(), "permission_denied", "admin");

      const { blob } = Response.prototype;
      Response.prototype.blob = () => Promise.reject(new TypeError("Failed to fetch"));
      await fails(store.exportArchive(), "io", "cannot keep the archive");
      Response.prototype.blob = blob;

      const [path] = await store.read((snapshot) => snapshot.files("app.b"));
      await txnstore.writeFile(path, new Uint8Array(1));
      await fails(store.exportArchive(), "corrupted", `${path} is missing or has another size`);
      same(await store.ops.getOpenTxnsInfo(), []);
      await fails(store.exportArchive({ progress: () => void store.close() }), "invalid_argument", "closed");
    });
  });

  test("an export whose snapshot was ended blames that for a file that has gone", async (t) => {
    const [tab] = await host.sharing(t, 1);
    await tab.evaluate(async () => {
      const events = await store.createTable("app.events");
      await events.append([{ n: 1 }]);
      const { getFile } = FileSystemFileHandle.prototype;
      FileSystemFileHandle.prototype.getFile = async function () {
        FileSystemFileHandle.prototype.getFile = getFile;
        for (const { id } of await store.ops.getOpenTxnsInfo()) await store.ops.abortTxn({ txnId: id });
        await events.overwrite([{ n: 2 }]);
        await store.maintain({ retentionMs: 0 });
        return await this.getFile();
      };
      await fails(store.exportArchive(), "txn_aborted");
    });
  });
});
