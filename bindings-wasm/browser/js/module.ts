/** The WebAssembly module, and the core's functions that need no store. */

import type { Arguments } from "../../../bindings-js/backend.js";
import { TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import { instantiate } from "./engine.js";
import type { Glue } from "./glue.js";

interface NodeGlobals {
  process?: { getBuiltinModule(name: string): { readFile(url: URL): Promise<BufferSource> } };
}

let compiled: Promise<WebAssembly.Module> | undefined;
let instance: Promise<Glue> | undefined;

async function download(url: URL): Promise<BufferSource> {
  // Asked for in a way that bundlers do not follow.
  const files = url.protocol === "file:" && (globalThis as NodeGlobals).process?.getBuiltinModule("node:fs/promises");
  if (files) return await files.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return await response.arrayBuffer();
}

export function loadModule(): Promise<WebAssembly.Module> {
  const url = new URL("./txnstore.wasm", import.meta.url);
  compiled ??= download(url)
    .then((bytes) => WebAssembly.compile(bytes))
    .catch((cause) => {
      compiled = undefined;
      throw new TxnstoreError({ kind: "unavailable", message: `cannot load ${url}: ${cause}`, retryable: true });
    });
  return compiled;
}

export async function compute<Result>(name: string, args: Arguments): Promise<Result> {
  const json = stringify(args);
  const module = await loadModule();
  try {
    instance ??= instantiate(module);
    return parse((await instance).compute(name, json), "auto");
  } catch (thrown) {
    if (typeof thrown === "string") throw new TxnstoreError(parse(thrown, "auto"));
    instance = undefined;
    throw new TxnstoreError({ kind: "internal", message: `unexpected fault: ${thrown}` });
  }
}
