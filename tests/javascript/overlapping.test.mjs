// Overlapping calls, under Node. `browser_rows.test.mjs` has the same on OPFS.

import { testCases } from "./hosts.mjs";
import { cases } from "./shared/overlapping.mjs";

testCases(cases);
