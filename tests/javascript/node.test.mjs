// The shared cases and the scenarios, on the Node package and on the browser package in memory.

import { writeFile } from "node:fs/promises";
import { describe, test } from "node:test";
import * as native from "txnstore";
import { openWithClock } from "../../bindings-node/lib/bindings-node/js/testing.js";
import * as wasm from "../../bindings-wasm/browser/lib/index.js";
import { cases, runCase } from "./shared/behaviour.mjs";
import { play } from "./shared/scenario.mjs";
import { newDirectory, scenarios } from "./support.mjs";

const hosts = {
  txnstore: {
    txnstore: native,
    open: (options) => native.open(newDirectory(), options),
    write: writeFile,
    hasFiles: true,
  },
  "txnstore-wasm": { txnstore: wasm, open: (options) => wasm.open(":memory:", options), write() {}, hasFiles: false },
};

for (const [name, host] of Object.entries(hosts)) {
  describe(name, () => {
    for (const name of Object.keys(cases)) test(name, () => runCase(name, host));
  });
}

describe("scenarios", () => {
  for (const [name, text] of scenarios()) {
    test(name, async () => {
      const { store, advance } = await openWithClock(":memory:");
      await play(text, store, advance);
    });
  }
});
