// The round trips of values, on OPFS.

import { before, test } from "node:test";
import * as txnstore from "txnstore";
import { newTab } from "./browsers.mjs";
import { inEachBrowser, runIn } from "./each_browser.mjs";
import { casesOf } from "./shared/round_trips.mjs";
import { SEEDS } from "./support.mjs";

inEachBrowser((host) => {
  let tab;
  before(async () => {
    tab = await newTab(host.browser, host.site);
  });

  for (const seed of SEEDS) {
    for (const name of Object.keys(casesOf(txnstore, { seed }))) {
      test(name, () => runIn(tab, "round_trips", name, host.newStoreName(), { seed }));
    }
  }
});
