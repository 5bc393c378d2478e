// The shared cases and the scenarios, on the Node package and on the browser package in memory.

import { describe, test } from "node:test";
import { openWithClock } from "../../bindings-node/lib/bindings-node/js/testing.js";
import { testCases } from "./hosts.mjs";
import { cases } from "./shared/behaviour.mjs";
import { play } from "./shared/scenario.mjs";
import { scenarios } from "./support.mjs";

testCases(cases);

describe("scenarios", () => {
  for (const [name, text] of scenarios()) {
    test(name, async () => {
      const { store, advance } = await openWithClock(":memory:");
      await play(text, store, advance);
    });
  }
});
