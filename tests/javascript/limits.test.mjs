// Input past a limit is refused before it is converted.

import assert from "node:assert/strict";
import { test } from "node:test";
import { newStore } from "./support.mjs";

test("a list is refused by its length", async (t) => {
  const store = await newStore(t);
  const table = await store.createTable("t", { schema: { id: "int64" } });
  // It takes no memory as it is, and its first item would be refused as undefined.
  const endless = new Array(2 ** 32 - 1);
  for (const where of [{ id: endless }, { id: { any_of: endless } }]) {
    await assert.rejects(table.delete(where), { kind: "invalid_argument", message: /where may list 1000000 values/ });
  }
  await assert.rejects(store.ops.abortTxns({ txnIds: endless }), { kind: "limit_exceeded", message: /too many items/ });
});

test("nested fields count as columns", async (t) => {
  const table = await (await newStore(t)).createTable("t");
  const struct = Object.fromEntries(Array.from({ length: 5001 }, (_, number) => [`f${number}`, 1]));
  await assert.rejects(table.append([{ a: struct, b: struct }]), { kind: "limit_exceeded", message: /nested fields/ });
});
