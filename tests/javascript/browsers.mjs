// Headless Chromium and Firefox, and a server of plain files on loopback. The benchmark uses them too.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import puppeteer from "puppeteer-core";

const ROOT = resolve(import.meta.dirname, "..", "..");
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript" };
const IMPORTS = {
  "txnstore-wasm": "/bindings-wasm/browser/lib/index.js",
  "apache-arrow": "/node_modules/apache-arrow/Arrow.dom.mjs",
  flatbuffers: "/node_modules/flatbuffers/mjs/flatbuffers.js",
  "json-with-bigint": "/node_modules/json-with-bigint/json-with-bigint.js",
  tslib: "/node_modules/tslib/tslib.es6.mjs",
  hyparquet: "/node_modules/hyparquet/src/index.js",
  "hyparquet/": "/node_modules/hyparquet/",
  "hyparquet-writer": "/node_modules/hyparquet-writer/src/index.js",
};
const BLANK = `<!doctype html><link rel="icon" href="data:,">
<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;

/** Puppeteer turns off updates, telemetry and safe browsing. For what is left, no host's name resolves. */
const SETTINGS = {
  chromium: () => ({
    browser: "chrome",
    pipe: true,
    args: [
      // It has none for root.
      "--no-sandbox",
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  }),
  firefox: (profile, preferences) => ({
    browser: "firefox",
    env: { ...process.env, HOME: profile, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "browser.region.network.url": "",
      "dom.push.connection.enabled": false,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
      ...preferences,
    },
  }),
};

/** With a profile on disk, as a user's is: without one, OPFS is only memory. `preferences` are Firefox's. */
export function launch(profile, name = "chromium", preferences = {}) {
  const executablePath = execFileSync(join(ROOT, "tools/scripts/require"), [name], { encoding: "utf8" }).trim();
  return puppeteer.launch({ executablePath, userDataDir: profile, ...SETTINGS[name](profile, preferences) });
}

/**
 * Serves a directory, `/clear-site-data`, and at `/blank` a page that can import the checkout's browser package.
 * It notes the paths that are `requested`, and does not find those in `missing`.
 */
export async function serve(directory = ROOT) {
  const [requested, missing] = [new Set(), new Set()];
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    requested.add(path);
    if (missing.has(path)) return void response.writeHead(404).end();
    if (path === "/clear-site-data") return void response.writeHead(200, { "clear-site-data": '"storage"' }).end();
    const body = path === "/blank" ? BLANK : await readFile(join(directory, path)).catch(() => undefined);
    const type = TYPES[extname(path) || ".html"] ?? "application/octet-stream";
    response.writeHead(body ? 200 : 404, { "content-type": type, "access-control-allow-origin": "*" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, requested, missing, close: () => server.close().closeAllConnections() };
}

/** A tab with the globals of `shared/tab.mjs`. */
export async function newTab(browser, site) {
  const tab = await browser.newPage();
  await tab.goto(`${site.url}/blank`);
  await tab.evaluate(async () => void (await import("/tests/javascript/shared/tab.mjs")));
  return tab;
}
