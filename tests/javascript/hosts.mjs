// The hosts that run under Node: its own package, and the browser's in memory.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { runInNewContext } from "node:vm";
import * as native from "txnstore";
import * as wasm from "../../bindings-wasm/browser/lib/index.js";
import { runCase } from "./shared/run.mjs";
import { newDirectory } from "./support.mjs";

export const onDisk = {
  name: "txnstore",
  txnstore: native,
  open: (options) => native.open(newDirectory(), options),
  hasFiles: true,
  write: (path, bytes) => mkdir(dirname(path), { recursive: true }).then(() => writeFile(path, bytes)),
  read: async (path) => new Uint8Array(await readFile(path)),
  inOtherRealm: runInNewContext,
};

export const inMemory = {
  name: "txnstore-wasm",
  txnstore: wasm,
  open: (options) => wasm.open(":memory:", options),
  hasFiles: false,
  write() {},
  inOtherRealm: runInNewContext,
};

/** Declares a test for each case on each host. */
export function testCases(cases, hosts = [onDisk, inMemory]) {
  for (const host of hosts) {
    describe(host.name, () => {
      for (const [name, run] of Object.entries(cases)) test(name, () => runCase(run, host));
    });
  }
}
