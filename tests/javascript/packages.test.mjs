// The tarballs in `dist`, each installed into a blank project outside the checkout.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import * as vite from "vite";
import { launch, serve } from "./browsers.mjs";
import { examplesOf, newDirectory, ROOT, run } from "./support.mjs";

const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

async function projectWith(name, ...others) {
  const cwd = newDirectory();
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  const packages = [
    join(ROOT, "dist", `${name}-${version}.tgz`),
    ...others.map((it) => `${it}@${devDependencies[it]}`),
  ];
  await run("npm", ["install", "--prefer-offline", ...packages], { cwd });
  const write = (file, text) => writeFileSync(join(cwd, file), text);
  const runFile = (file, text, program = [process.execPath]) => {
    write(file, text);
    return run(program[0], [...program.slice(1), file], { cwd }).catch((error) => assert.fail(error + error.stdout));
  };
  return { cwd, write, runFile };
}

const tsc = (...flags) => [join(ROOT, "node_modules", ".bin", "tsc"), "--noEmit", "--strict", ...flags];

const typed = (name) => `import { type JsonText, open, type Table, TxnstoreError } from "${name}";
interface Order { id: number; at: Date; note: string | null; doc: JsonText; tags: { on: Date }[] }
export async function typedRows(orders: Table<Order>, untyped: Table): Promise<[Date, number, string]> {
  await orders.append([{ id: 1, at: "2025-03-01T09:30:00Z", doc: { any: [1] }, tags: [{ on: new Date() }] }]);
  await orders.append(orders.scan());
  await orders.upsert(await orders.toArray());
  await orders.merge([{ id: 1, note: "late" }]);
  await orders.update({ note: null, at: "2025-03-01T09:30:00Z" }, { where: "id = 1" });
  await orders.delete({ id: [1, 2] });
  await untyped.append(await orders.toArray());
  // @ts-expect-error: it lacks columns that cannot be null
  await orders.append([{ id: 1 }]);
  // @ts-expect-error: an id is a number
  await orders.writer().write([{ id: "1", at: new Date(), doc: "1", tags: [] }]);
  // @ts-expect-error: there is no such column
  await orders.update({ nite: "x" }, { where: "true" });
  // @ts-expect-error: nor this
  await orders.delete({ di: 1 });
  const [picked] = await orders.scan({ columns: ["id"] }).toArray();
  // @ts-expect-error: it was not asked for
  picked.at;
  // @ts-expect-error: there is no such column to find
  await orders.toArray({ where: { di: 1 } });
  // @ts-expect-error: nor to update by
  await orders.update({ note: null }, { where: { di: 1 } });
  // @ts-expect-error: nor to pick
  orders.scan({ columns: ["id", "di"] });
  const [some] = await orders.toArray({ columns: "id".split(","), where: { id: [1] } });
  // @ts-expect-error: it may not have been asked for
  some.at.getTime();
  const [narrow] = await orders.changes(0, { columns: ["id"] }).toArray();
  // @ts-expect-error: it was not asked for
  narrow.at;
  const plain: Table = orders;
  // @ts-expect-error: a plain table's values are unknown
  (await plain.toArray())[0].id.toFixed();
  await plain.toIPC({ columns: [narrow._change], where: { any: narrow.id } });
  await orders.toIPC({ columns: ["id"], where: "id = 1" });
  (await orders.toArray<{ ID: number }>({ columns: ["ID"] }))[0].ID.toFixed();
  await (untyped as Table<{ took: number }>).update({ took: "PT1.5S" }, { where: { took: "-P1D" } });
  const [[order], [change]] = [await orders.toArray(), await orders.changes(0).toArray()];
  const [own]: { n: number }[] = await untyped.toArray({ columns: ["n"] });
  return [order.at, picked.id + own.n, change._change + order.doc];
}
export async function main(): Promise<number | bigint | undefined> {
  await using store = await open(":memory:");
  const answers = await (await store.table("t")).aggregate(["count(*)"]);
  // @ts-expect-error: it was not asked for
  answers["max(id)"];
  await (await store.table("t")).restore({ tag: "first", schema: true });
  await using writer = (await store.table("t")).writer({ maxDelayMs: 1 });
  await store.waitForCommit((await writer.write([{ id: 1 }])).commitNumber, { tables: "t" });
  await typedRows(await store.table<Order>("t"), await store.createTable("u"));
  // @ts-expect-error: there is no such type of lock
  await store.locked("t", "very", () => {});
  // @ts-expect-error: it needs its transaction
  await store.ops.commitTxn({}).catch((error) => error instanceof TxnstoreError && error.kind);
  return (await store.transaction(["t"], (txn) => txn.commit())).commitNumber;
}`;

describe("txnstore", async () => {
  const { runFile } = await projectWith("txnstore");
  const job = `open("lake").then(async (store) => {
    const table = await store.createTable("t", { existOk: true });
    await table.append([{ id: 1 }]);
    console.log(JSON.stringify(await table.aggregate("count(*)")));
  });`;

  test("works by import and by require, with nothing else installed", async () => {
    assert.equal(await runFile("job.mjs", `import { open, TxnstoreError } from "txnstore"; ${job}`), '{"count(*)":1}');
    assert.equal(await runFile("job.cjs", `const { open } = require("txnstore"); ${job}`), '{"count(*)":2}');
  });

  test("has types for both", async () => {
    for (const file of ["typed.mts", "typed.cts"]) await runFile(file, typed("txnstore"), tsc("--module", "node16"));
  });

  test("runs the guide's examples", async () => {
    const project = await projectWith("txnstore", "apache-arrow");
    assert.match(await project.runFile("guide.mjs", examplesOf("docs/node.md")), /count\(\*\)/);
  });
});

describe("txnstore-wasm", async () => {
  const { cwd, write, runFile } = await projectWith("txnstore-wasm", "hyparquet-writer");
  const browser = await launch(newDirectory());
  after(() => browser.close());
  write("guide.js", `${examplesOf("docs/browser.md")}\ndocument.title = "done";`);
  write("index.html", '<!doctype html><script type="module" src="guide.js"></script>');

  async function runsIn(url) {
    const tab = await browser.newPage();
    const failure = new Promise((_, reject) => tab.on("pageerror", reject));
    await Promise.race([
      failure,
      tab.goto(url).then(() => tab.waitForFunction(() => document.title === "done", { polling: 50 })),
    ]);
    await tab.close();
  }

  test("is at most 3 MB gzipped, and 1.3 MB without what handles rows", (t) => {
    const lib = join(cwd, "node_modules", "txnstore-wasm", "lib");
    const served = readdirSync(lib).filter((name) => /\.(js|wasm)$/.test(name));
    const sizeOf = (names) => names.reduce((sum, name) => sum + gzipSync(readFileSync(join(lib, name))).length, 0);
    const [all, first] = [sizeOf(served), sizeOf(served.filter((name) => !name.startsWith("rows")))];
    t.diagnostic(`${served.join(", ")}: ${all} bytes, and ${first} without rows`);
    assert.ok(served.length === 5 && all <= 3_000_000 && first <= 1_300_000, `${all} and ${first} bytes`);
  });

  test("runs in memory under Node, which has no OPFS and is let exit", async () => {
    const job = `import { open } from "txnstore-wasm";
      const store = await open(":memory:");
      globalThis.held = await store.mutex("m");
      console.log(JSON.stringify([await store.ops.openTxns(), await open("lake").catch((error) => error.kind)]));`;
    assert.equal(await runFile("job.mjs", job), '[[1],"unavailable"]');
  });

  test("has types", () => runFile("typed.ts", typed("txnstore-wasm"), tsc("--module", "preserve")));

  test("runs the guide's examples with no bundler", async (t) => {
    const [, importMap] = readFileSync(join(ROOT, "docs", "browser.md"), "utf8").match(/^```html\n(.*?)^```/ms);
    write("plain.html", `<!doctype html>${importMap}<script type="module" src="guide.js"></script>`);
    const site = await serve(cwd);
    t.after(site.close);
    await runsIn(`${site.url}/plain.html`);
  });

  test("runs them under Vite's development server", async (t) => {
    const server = await vite.createServer({ root: cwd, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
    t.after(() => server.close());
    await runsIn((await server.listen()).resolvedUrls.local[0]);
  });

  test("runs them from Vite's build", async (t) => {
    await vite.build({ root: cwd, logLevel: "error" });
    const site = await serve(join(cwd, "dist"));
    t.after(site.close);
    await runsIn(site.url);
  });
});
