// node bench/hosts/browser_rows.mjs PROFILE INPUT: Chromium, with the Arrow IPC stream INPUT copied into OPFS.
// Each line names a function, here or in rows_page.mjs, and its arguments. It is answered with a line of JSON.

import { basename, dirname } from "node:path";
import { createInterface } from "node:readline";
import { launch, serve } from "../../tests/javascript/browsers.mjs";

const [profile, input] = process.argv.slice(2);
const [browser, site, inputs] = await Promise.all([launch(profile), serve(), serve(dirname(input))]);
const tab = await browser.newPage();

function inPage(name, ...args) {
  return tab.evaluate(async (name, args) => (await import("/bench/hosts/rows_page.mjs"))[name](...args), name, args);
}

const commands = {
  /** The ids of the processes that run pages and their workers. */
  async renderers() {
    const { processInfo } = await (await browser.target().createCDPSession()).send("SystemInfo.getProcessInfo");
    return processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
  },

  /** The largest WebAssembly memory of the worker that handles rows. One never shrinks, so this is its peak. */
  async loadForWasmBytes() {
    // Or the worker would end with an instance that has grown large.
    await tab.evaluate("Worker.prototype.terminate = () => {}");
    const worker = tab.workers().findLast((worker) => worker.url().endsWith("/rows-worker.js"));
    const prototype = await worker.evaluateHandle("WebAssembly.Memory.prototype");
    const { objects } = await worker.client.send("Runtime.queryObjects", { prototypeObjectId: prototype.id });
    const rows = await inPage("load");
    const { result } = await worker.client.send("Runtime.callFunctionOn", {
      objectId: objects.objectId,
      functionDeclaration: "function () { return Math.max(...this.map(({ buffer }) => buffer.byteLength)); }",
    });
    return { rows, bytes: result.value };
  },
};

try {
  await tab.goto(`${site.url}/bench/hosts/rows.html`);
  await inPage("fetchInput", `${inputs.url}/${basename(input)}`);
  // Or what that left would hide what a load takes.
  await (await tab.createCDPSession()).send("HeapProfiler.collectGarbage");
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...args] = line.split(" ");
    console.log(JSON.stringify((await (commands[name]?.() ?? inPage(name, ...args))) ?? null));
  }
} finally {
  await browser.close();
  site.close();
  inputs.close();
}
