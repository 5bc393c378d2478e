// Makes global what the tests use inside a tab.

import * as txnstore from "txnstore-wasm";
import * as expect from "./expect.mjs";
import { runCase } from "./run.mjs";
import * as tables from "./tables.mjs";

let latestWorker;

globalThis.Worker = class extends Worker {
  constructor(url, options) {
    const isOurs = String(url) === `${origin}/bindings-wasm/browser/lib/worker.js`;
    if (isOurs) latestWorker = crypto.randomUUID();
    super(isOurs ? "/tests/javascript/shared/worker.mjs" : url, { ...options, name: latestWorker });
  }
};

/** Runs a function in the worker of the store that was opened last. */
function inWorker(code, ...args) {
  const channel = new BroadcastChannel(latestWorker);
  channel.postMessage({ code: String(code), args });
  return new Promise((resolve) => (channel.onmessage = ({ data }) => resolve(data))).finally(() => channel.close());
}

async function write(path, bytes) {
  let directory = await navigator.storage.getDirectory();
  for (const name of path.split("/").slice(1, -1))
    directory = await directory.getDirectoryHandle(name, { create: true });
  await txnstore.writeFile(path, bytes);
}

async function* pathsUnder(path) {
  let directory = await navigator.storage.getDirectory();
  for (const name of path.split("/").slice(1)) directory = await directory.getDirectoryHandle(name);
  for await (const { name, kind } of directory.values()) {
    if (kind === "file" || name.startsWith(".")) yield `${path}/${name}`;
    else yield* pathsUnder(`${path}/${name}`);
  }
}

/** The drafts in the directory of a table of the tab's store, and the files there that are not the table's. */
async function straysOf(table) {
  const live = new Set(await store.read((snapshot) => snapshot.files(table.name)));
  return (await Array.fromAsync(pathsUnder(await table.location()))).filter((path) => !live.has(path));
}

/** Its stores are `prefix/1`, `prefix/2` and so on. */
function runOnOpfs(run, prefix) {
  let count = 0;
  return runCase(run, {
    txnstore,
    open: (options) => txnstore.open(`${prefix}/${++count}`, options),
    hasFiles: true,
    write,
    read: async (path) => new Uint8Array(await (await txnstore.readFile(path)).arrayBuffer()),
    inOtherRealm: (code) =>
      document.documentElement.appendChild(document.createElement("iframe")).contentWindow.eval(code),
  });
}

Object.assign(globalThis, expect, tables, { txnstore, inWorker, runOnOpfs, straysOf });
