// Plays the files in tests/scenarios on OPFS.

import { before, test } from "node:test";
import { newTab } from "./browsers.mjs";
import { inEachBrowser } from "./each_browser.mjs";
import { scenarios } from "./support.mjs";

async function playInTab(text, storeName) {
  const { play } = await import("/tests/javascript/shared/scenario.mjs");
  const store = await txnstore.open(storeName);
  let now = Date.now();
  const advance = (ms) => {
    now += ms;
    return inWorker((now) => {
      Date.now = () => now;
    }, now);
  };
  await advance(0);
  await play(text, store, advance);
}

inEachBrowser((host) => {
  let tab;
  before(async () => {
    tab = await newTab(host.browser, host.site);
  });

  for (const [name, text] of scenarios()) test(name, () => tab.evaluate(playInTab, text, host.newStoreName()));
});
