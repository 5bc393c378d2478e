// Makes global what the tests use inside a tab.

import * as txnstore from "txnstore-wasm";
import * as expect from "./expect.mjs";

let latestWorker;

globalThis.Worker = class extends Worker {
  constructor(url, options) {
    const isOurs = String(url) === `${origin}/bindings-wasm/browser/lib/worker.js`;
    latestWorker = crypto.randomUUID();
    super(isOurs ? "/tests/javascript/shared/worker.mjs" : url, { ...options, name: latestWorker });
  }
};

/** Runs a function in the worker of the store that was opened last. */
function inWorker(code, ...args) {
  const channel = new BroadcastChannel(latestWorker);
  channel.postMessage({ code: String(code), args });
  return new Promise((resolve) => (channel.onmessage = ({ data }) => resolve(data))).finally(() => channel.close());
}

Object.assign(globalThis, expect, { txnstore, inWorker });
