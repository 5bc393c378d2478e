// The ways to make a sheet. txnstore reads and writes the Parquet, so the page needs no library for it.

import { writeFile } from "txnstore-wasm";
import { Sheet } from "./sheet.js";

/** It has no schema, so it takes that of whichever file is put into it. */
const INBOX = "scratch.inbox";
const LONGEST_NAME = 50;
const SAMPLE_SCHEMA = { station: "string", day: "date", celsius: "float64", rain_mm: "decimal(5,1)", checked: "bool" };
const STATIONS = ["Bergen", "Cusco", "Dakar", "Hanoi", "Kraków", "Nuuk", "Perth", "Tromsø"];

/** The file is read within a transaction that never commits, so only its numbered copy stays. */
export async function loadParquet(store, file, onProgress) {
  await store.createTable(INBOX, { existOk: true });
  const txn = await store.transaction(INBOX);
  try {
    await writeFile(`${await txn.writeDir(INBOX)}/dropped.parquet`, file);
    const { "count(*)": count } = await txn.aggregate(INBOX, "count(*)");
    const [name, schema] = [file.name.replace(/\.[^.]*$/, ""), await txn.schema(INBOX)];
    return await newSheet(store, name, schema, txn.scan(INBOX), (done) => onProgress(done / count));
  } finally {
    await txn.abort();
    // Deletes what was aborted.
    await store.maintain();
  }
}

export function makeSample(store) {
  const rows = Array.from({ length: 1000 }, (_, row) => ({
    station: STATIONS[row % STATIONS.length],
    day: { date: new Date(Date.UTC(2024, 0, 1 + row / STATIONS.length)).toISOString().slice(0, 10) },
    celsius: Math.round(Math.random() * 450 - 100) / 10,
    rain_mm: row % 7 === 3 ? null : (Math.random() * 30).toFixed(1),
    checked: row % 3 > 0,
  }));
  return newSheet(store, "weather", SAMPLE_SCHEMA, rows);
}

async function newSheet(store, title, schema, rows, onProgress) {
  const sheet = await createUnderFreeName(store, title, schema);
  try {
    await sheet.add(rows, "Loaded the rows", onProgress);
    return sheet;
  } catch (error) {
    await store.dropTable(sheet.name);
    throw error;
  }
}

async function createUnderFreeName(store, title, schema) {
  const name = [...title.replace(/[^\p{L}\p{N}-]+/gu, "_")].slice(0, LONGEST_NAME).join("") || "table";
  for (let copy = 1; ; copy++) {
    try {
      return await Sheet.create(store, copy === 1 ? name : `${name}_${copy}`, schema);
    } catch (error) {
      if (error.kind !== "already_exists") throw error;
    }
  }
}
