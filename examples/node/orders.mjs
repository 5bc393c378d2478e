// Four worker threads load orders into one table, each batch exactly once; run it again and nothing is added.
//
//     npm install && node examples/node/orders.mjs [DIRECTORY]

import { once } from "node:events";
import { isMainThread, Worker, workerData } from "node:worker_threads";
import { open } from "txnstore";

const REGIONS = ["north", "south", "east", "west"];
const [BATCHES, BATCH_ROWS] = [10, 100];

function batchOf(region, batch) {
  return Array.from({ length: BATCH_ROWS }, (_, row) => {
    const id = (REGIONS.indexOf(region) * BATCHES + batch) * BATCH_ROWS + row;
    return { id, region, price: `${id % 90}.99`, placedAt: new Date(Date.UTC(2024, 0, 1, 0, id)) };
  });
}

/** The count of loaded batches commits with the rows, so a crash or a second loader cannot repeat one. */
async function load({ directory, region }) {
  const store = await open(directory, { user: `loader-${region}` });
  const loaded = `custom-batches-${region}`;
  const statistics = await (await store.table("shop.orders")).listStatistics();
  for (let batch = statistics[loaded]?.value ?? 0; batch < BATCHES; batch++) {
    await store.transaction(async (txn) => {
      await txn.append("shop.orders", batchOf(region, batch));
      await txn.updateStatistics("shop.orders", { [loaded]: batch + 1 }, { expect: { [loaded]: batch || null } });
    });
  }
  await store.close();
}

async function main(directory) {
  const store = await open(directory);
  const orders = await store.createTable("shop.orders", {
    schema: { id: "int64", region: "string", price: "decimal(9,2)", placedAt: "timestamp[ms,UTC]" },
    partitionKeys: ["region"],
    existOk: true,
  });
  const loaders = REGIONS.map((region) => new Worker(new URL(import.meta.url), { workerData: { directory, region } }));
  await Promise.all(loaders.map((loader) => once(loader, "exit")));

  const totals = await orders.aggregate(["count(*)", "sum(price)", "max(placedAt)"]);
  const [count, sum, latest] = Object.values(totals);
  console.log(`${count} orders worth ${sum}, the latest at ${latest.toISOString()}; no file was read`);

  const { filesCompacted, filesWritten } = await orders.compact();
  console.log(`compacted ${filesCompacted} files into ${filesWritten}`);
  console.table((await orders.scan({ partitions: { region: "west" } }).toArray()).slice(0, 3));
  await store.close();
}

await (isMainThread ? main(process.argv[2] ?? "lake") : load(workerData));
