/** The WebAssembly modules, and the core's functions that need no store. */

import type { Arguments } from "../../../bindings-js/backend.js";
import { TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import { instantiate } from "./engine.js";
import type { Glue } from "./glue.js";
import { nodeModule } from "./node.js";

let instance: Promise<Glue> | undefined;

async function download(url: URL): Promise<BufferSource> {
  const files = nodeModule("node:fs/promises");
  if (files) return await files.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return await response.arrayBuffer();
}

/** It is loaded on first use, and again after a failure. */
function moduleAt(locate: () => URL): () => Promise<WebAssembly.Module> {
  let compiled: Promise<WebAssembly.Module> | undefined;
  return () => {
    compiled ??= download(locate())
      .then((bytes) => WebAssembly.compile(bytes))
      .catch((cause) => {
        compiled = undefined;
        throw new TxnstoreError({ kind: "unavailable", message: `cannot load ${locate()}: ${cause}`, retryable: true });
      });
    return compiled;
  };
}

export const loadModule = moduleAt(() => new URL("./txnstore.wasm", import.meta.url));
export const loadRowsModule = moduleAt(() => new URL("./rows.wasm", import.meta.url));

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
