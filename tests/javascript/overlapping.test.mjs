// Overlapping calls, under Node. `browser_rows.test.mjs` has the same on OPFS.

import { testCases } from "./hosts.mjs";
import { casesOf } from "./shared/overlapping.mjs";

testCases(casesOf(undefined, { orders: 25 }));
