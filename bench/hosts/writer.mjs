// node bench/hosts/writer.mjs DIRECTORY WRITES: answers each line, `append` or `writer`, with the time and the outcome
// of so many one-row writes at once to a new table.

import { createInterface } from "node:readline";
import { open } from "txnstore";

const [directory, writes] = process.argv.slice(2);
const store = await open(directory);
let tables = 0;

for await (const way of createInterface(process.stdin)) {
  const table = await store.createTable(`t${++tables}`, { schema: { id: "int64", kind: "string" } });
  const writer = table.writer();
  const write = { append: (rows) => table.append(rows), writer: (rows) => writer.write(rows) }[way];
  const start = performance.now();
  const commits = await Promise.all(Array.from({ length: Number(writes) }, (_, id) => write([{ id, kind: "click" }])));
  const ms = performance.now() - start;
  const ids = (await table.toArray()).map(({ id }) => id);
  console.log(JSON.stringify({ ms, commits: new Set(commits.map((commit) => commit.commitNumber)).size, ids }));
}
await store.close();
