// A table of temperature readings: hyparquet writes and reads the files, and txnstore keeps track of them.

import { parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { readFile, writeFile } from "txnstore-wasm";

export const TABLE = "weather.readings";
export const SCHEMA = { station: "int32", celsius: "float64" };

/** Writes some made-up readings in a transaction, with the figures that answer aggregates. */
export async function writeReadings(txn, rowCount, { overwrite = false } = {}) {
  const stations = Array.from({ length: rowCount }, (_, row) => row % 20);
  const celsius = stations.map(() => Math.round(Math.random() * 450 - 100) / 10);
  const parquet = parquetWriteBuffer({
    columnData: [
      { name: "station", data: stations, type: "INT32" },
      { name: "celsius", data: celsius, type: "DOUBLE" },
    ],
  });

  const name = "part-0.parquet";
  await writeFile(`${await txn.writeDir(TABLE, null, { overwrite })}/${name}`, parquet);
  const figures = { min: Math.min(...celsius), max: Math.max(...celsius), nullCount: 0, boundsExact: true };
  await txn.addFiles(TABLE, [{ name, size: parquet.byteLength, rowCount, columns: { celsius: figures } }]);
}

export async function readReadings(snapshot) {
  const read = async (path) => await parquetReadObjects({ file: await (await readFile(path)).arrayBuffer() });
  return (await Promise.all((await snapshot.files(TABLE)).map(read))).flat();
}
