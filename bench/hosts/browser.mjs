// node bench/hosts/browser.mjs DIRECTORY SECONDS: the medians of a durable cycle and of an aggregate in
// Chromium, in the tab that owns the store. DIRECTORY becomes the browser's profile, and so holds OPFS.

import { launch, newTab, serve } from "../../tests/javascript/browsers.mjs";

const [directory, seconds] = process.argv.slice(2);
const [browser, site] = await Promise.all([launch(directory), serve()]);
try {
  const inTab = async (seconds) => {
    const { measure } = await import("/bench/hosts/measure.mjs");
    return await measure(await txnstore.open("bench"), txnstore.writeFile, seconds);
  };
  console.log(JSON.stringify(await (await newTab(browser, site)).evaluate(inTab, Number(seconds))));
} finally {
  await browser.close();
  site.close();
}
