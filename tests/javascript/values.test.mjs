// The round trips of values, under Node. `browser_values.test.mjs` has the same on OPFS.

import { inMemory, onDisk, testCases } from "./hosts.mjs";
import { casesOf } from "./shared/round_trips.mjs";
import { SEEDS } from "./support.mjs";

const native = { ...onDisk, open: (options) => onDisk.txnstore.open(":memory:", options) };

for (const host of [native, inMemory]) for (const seed of SEEDS) testCases(casesOf(host.txnstore, { seed }), [host]);
