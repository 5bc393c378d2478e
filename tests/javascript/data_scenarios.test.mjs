// Plays the files in tests/data_scenarios, whose README describes their format.

import { test } from "node:test";
import { open } from "txnstore";
import { camelCase } from "../../bindings-node/lib/bindings-js/casing.js";
import { dataCalls } from "../../bindings-node/lib/bindings-js/generated/data_calls.js";
import { nodeDataCalls } from "../../bindings-node/lib/bindings-node/js/generated/data_calls.js";
import { play } from "./shared/scenario.mjs";
import { newDirectory, scenarios } from "./support.mjs";

/** For each kind of handle, the classes whose methods it has. */
const CLASSES = {
  store: ["Store"],
  table: ["Table"],
  snapshot: ["Snapshot"],
  transaction: ["Transaction", "Snapshot"],
};

function renamed(object, rename) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [rename(name), value]));
}

/** Those that are given by place, and then an object of the rest. */
function argumentsOf(kind, method, given) {
  const options = renamed(given, camelCase);
  const declared = CLASSES[kind].map((name) => dataCalls[name][method] ?? nodeDataCalls[name][method]).find(Boolean);
  const positional = Object.keys(declared?.positional ?? {});
  const named = Object.entries(options).filter(([name]) => !positional.includes(name));
  return [...positional.map((name) => options[name]), Object.fromEntries(named)];
}

/** The handles of one story. */
class Story {
  #opened = {};

  constructor(store) {
    this.store = store;
  }

  async call(name, given) {
    const [kind, method] = name.split(".").map(camelCase);
    if (!method) return await this.store.call(name, given);
    const handle = await this.#handle(kind, given);
    if (["commit", "abort", "close"].includes(method)) delete this.#opened[kind];
    const result = await handle[method](...argumentsOf(kind, method, given));
    if (result?.toArray) return await result.toArray();
    if (result?.constructor !== Object) return result ?? null;
    return renamed(result, (field) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
  }

  async #handle(kind, given) {
    if (kind === "store") return this.store;
    if (kind === "table") {
      const { table } = given;
      delete given.table;
      return await this.store.table(table);
    }
    this.#opened[kind] ??= await this.store[kind === "snapshot" ? "read" : kind]();
    return this.#opened[kind];
  }

  close() {
    return this.store.close();
  }
}

for (const [name, text] of scenarios("data_scenarios")) {
  test(name, async () => {
    process.chdir(newDirectory());
    await play(text, new Story(await open("lake")));
  });
}
