// Headless Chromium, and a server of plain files on loopback. The benchmark uses them too.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import { chromium } from "playwright-core";

const ROOT = resolve(import.meta.dirname, "..", "..");
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript" };
const BLANK = `<!doctype html><link rel="icon" href="data:,">
<script type="importmap">{ "imports": { "txnstore-wasm": "/bindings-wasm/browser/lib/index.js" } }</script>`;

/** With a profile on disk, as a user's is: without one, OPFS is only memory. */
export function launch(profile) {
  const executablePath = execFileSync(join(ROOT, "tools/scripts/require"), ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launchPersistentContext(profile, { executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Serves a directory, and at `/blank` a page that can import the checkout's browser package. */
export async function serve(directory = ROOT) {
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    const body = path === "/blank" ? BLANK : await readFile(join(directory, path)).catch(() => undefined);
    const type = TYPES[extname(path) || ".html"] ?? "application/octet-stream";
    response.writeHead(body ? 200 : 404, { "content-type": type, "access-control-allow-origin": "*" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** A tab in which `txnstore` is the package, and the functions of `shared/expect.mjs` are global. */
export async function newTab(browser, site) {
  const tab = await browser.newPage();
  await tab.goto(`${site.url}/blank`);
  await tab.evaluate(async () => {
    globalThis.txnstore = await import("txnstore-wasm");
    Object.assign(globalThis, await import("/tests/javascript/shared/expect.mjs"));
  });
  return tab;
}
