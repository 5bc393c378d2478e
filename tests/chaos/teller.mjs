// As teller.py's transfers, from Node.

import { writeSync } from "node:fs";
import { open } from "txnstore";

const store = await open(process.argv[3]);
writeSync(1, "ready\n");
for (let id = Number(process.argv[4]); ; id++) {
  try {
    await store.transaction(async (txn) => {
      await txn.append("bank.checking", [{ id, branch: id % 3, amount: -7 }]);
      await txn.append("bank.savings", [{ id, branch: id % 3, amount: 7 }]);
    });
    writeSync(1, `${id}\n`);
  } catch (error) {
    if (!error.retryable) throw error;
  }
}
