// Runs the same tests in Chromium and in Firefox. `TXNSTORE_BROWSERS=firefox` chooses one.

import { after, before, describe } from "node:test";
import { launch, newTab, serve } from "./browsers.mjs";
import { newDirectory } from "./support.mjs";

const NAMES = process.env.TXNSTORE_BROWSERS?.split(",") ?? ["chromium", "firefox"];
const IS_QUICK = !process.env.TXNSTORE_BROWSERS && !process.env.TXNSTORE_SOAK;

/** Opens the store of this name in a tab, as its global `store`. */
export function openIn(tab, name, options) {
  const opening = async (name, options) => {
    globalThis.store = await txnstore.open(name, options);
  };
  return tab.evaluate(opening, name, options);
}

/** Runs a case of a module in `shared`, with stores in the directory `prefix`. Some make their cases from what is `given`. */
export function runIn(tab, module, name, prefix, given) {
  const running = async (module, name, prefix, given) => {
    const { cases, casesOf } = await import(`/tests/javascript/shared/${module}.mjs`);
    await runOnOpfs((cases ?? casesOf(txnstore, given))[name], prefix);
  };
  return tab.evaluate(running, module, name, prefix, given);
}

/** A browser and a site. They are there once the suite has begun. */
class Host {
  #stores = 0;

  constructor(name) {
    this.name = name;
  }

  newStoreName() {
    return `store${++this.#stores}`;
  }

  /** It is closed when the test ends. */
  async newTab(t, site = this.site) {
    const tab = await newTab(this.browser, site);
    t.after(() => tab.isClosed() || tab.close());
    return tab;
  }

  /** Tabs that share a new store, of which the first is the owner. */
  async sharing(t, count, site = this.site) {
    const [storeName, tabs] = [this.newStoreName(), []];
    while (tabs.length < count) {
      tabs.push(Object.assign(await this.newTab(t, site), { storeName }));
      await openIn(tabs.at(-1), storeName);
    }
    return tabs;
  }
}

/** `define` is given a `Host`, and declares its tests. `preferences` are Firefox's. */
export function inEachBrowser(define, preferences, names = NAMES) {
  for (const name of names) {
    describe(`in ${name}`, () => {
      const host = new Host(name);
      before(async () => {
        host.browser = await launch(newDirectory(), name, preferences);
        host.site = await serve();
      });
      after(async () => {
        host.site?.close();
        await host.browser?.close();
      });
      define(host);
    });
  }
}

/** For tests that take long in Firefox. They run there in a soak, or when it is chosen. */
export function inChromiumOrSoak(define, preferences) {
  inEachBrowser(define, preferences, IS_QUICK ? ["chromium"] : NAMES);
}
