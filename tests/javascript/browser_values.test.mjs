// The round trips of values, on OPFS.

import { before, test } from "node:test";
import * as txnstore from "txnstore";
import { newTab } from "./browsers.mjs";
import { inEachBrowser, runIn } from "./each_browser.mjs";
import { casesOf } from "./shared/round_trips.mjs";
import { SEEDS } from "./support.mjs";

/** Each case makes dozens of commits. So a browser plays one in so many, unless a seed is named or it is a soak. */
const SHARE = process.env.TXNSTORE_SEED || process.env.TXNSTORE_SOAK ? 1 : 5;

inEachBrowser((host) => {
  let tab;
  before(async () => {
    tab = await newTab(host.browser, host.site);
  });

  const turn = host.name === "firefox" ? 1 : 0;
  for (const seed of SEEDS) {
    const names = Object.keys(casesOf(txnstore, { seed })).filter((_, place) => (place + seed + turn) % SHARE === 0);
    for (const name of names) test(name, () => runIn(tab, "round_trips", name, host.newStoreName(), { seed }));
  }
});
