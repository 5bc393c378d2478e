// What browser_rows.py measures, in a page. Each timing is of one call, and its result is checked afterwards.

import { parquetReadObjects } from "hyparquet";
import { ByteWriter, parquetWriteBuffer, parquetWriteRows } from "hyparquet-writer";
import { open, readFile, writeFile } from "txnstore-wasm";

const { DataType, tableFromIPC } = globalThis.Arrow;
const [INPUT, PEER_OUTPUT, TABLE] = ["/input", "/hyparquet.parquet", "bench.flights"];
const SMALL_APPENDS = 100;
const PIECE_BYTES = 1 << 20;

const store = await open("bench");
/** The input, in each form that a writer takes. */
let flights;

/** Copies an Arrow IPC stream into OPFS. */
export async function fetchInput(url) {
  const file = await (await navigator.storage.getDirectory()).getFileHandle(INPUT.slice(1), { create: true });
  await (await fetch(url)).body.pipeTo(await file.createWritable());
}

export async function decodeInput() {
  const ipc = new Uint8Array(await (await readFile(INPUT)).arrayBuffer());
  const columns = columnsOf(ipc);
  const rowAt = (_, row) => Object.fromEntries(columns.map(({ name, data }) => [name, data[row]]));
  flights = { ipc, columns, rows: columns[0].data.map(rowAt) };
}

/** As a page would hold them: arrays of numbers, strings and dates. */
function columnsOf(ipc) {
  const table = tableFromIPC(ipc);
  return table.schema.fields.map(({ name, type }) => {
    const values = [...table.getChild(name)];
    const each = (convert) => values.map((value) => (value === null ? null : convert(value)));
    if (DataType.isInt(type)) return { name, type: "INT32", data: each(Number) };
    if (DataType.isTimestamp(type)) return { name, type: "TIMESTAMP", data: each((ms) => new Date(ms)) };
    return { name, type: "STRING", data: values };
  });
}

/** `columnOf(name)` gives the values that were found. */
function requireFlights(columnOf) {
  for (const { name, data } of flights.columns) {
    const found = columnOf(name);
    if (found.length !== data.length) throw new Error(`found ${found.length} rows, expected ${data.length}`);
    const row = data.findIndex((value, row) => value?.valueOf() !== found[row]?.valueOf());
    if (row >= 0) throw new Error(`${name} of row ${row}: found ${found[row]}, expected ${data[row]}`);
  }
}

function requireRows(rows) {
  requireFlights((name) => rows.map((row) => row[name]));
}

async function requirePeerOutput() {
  requireRows(await parquetReadObjects({ file: await (await readFile(PEER_OUTPUT)).arrayBuffer() }));
}

async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { ms: performance.now() - start, result };
}

/** It also has a runner started, which a page that has been idle for a while does not have. */
export async function newTable() {
  if ((await store.tables()).includes(TABLE)) await store.dropTable(TABLE);
  const table = await store.createTable(TABLE);
  await store.maintain({ retentionMs: 0 });
  return table;
}

/** They share one buffer, so that the page's own garbage does not count as the load's. */
async function* piecesOf(file) {
  const reader = file.stream().getReader({ mode: "byob" });
  for (let buffer = new ArrayBuffer(PIECE_BYTES), left = file.size; left > 0; ) {
    const { value } = await reader.read(new Uint8Array(buffer), { min: Math.min(left, PIECE_BYTES) });
    [buffer, left] = [value.buffer, left - value.length];
    yield value;
  }
}

/** Streams the input from its file, and gives the table's count of rows. */
export async function load() {
  const table = await store.table(TABLE);
  await table.append(piecesOf(await readFile(INPUT)));
  return (await table.aggregate("count(*)"))["count(*)"];
}

export async function loadAndScan() {
  const table = await newTable();
  const loading = await timed(load);
  const scanning = await timed(() => Array.fromAsync(table.scan().ipcChunks()));
  const columns = columnsOf(scanning.result);
  requireFlights((name) => columns.find((column) => column.name === name).data);
  return [loading.ms, scanning.ms];
}

/** `form` is "ipc" or "rows". */
export async function write(form) {
  const table = await newTable();
  const { ms } = await timed(() => table.append(flights[form]));
  requireRows(await table.scan().toArray());
  return ms;
}

/** `form` is "columns" or "rows". */
export async function writeWithPeer(form) {
  const encode = () => {
    if (form === "columns") return parquetWriteBuffer({ columnData: flights.columns });
    const writer = new ByteWriter();
    parquetWriteRows({
      writer,
      rows: flights.rows,
      columns: flights.columns.map(({ name, type }) => ({ name, type })),
    });
    return writer.getBuffer();
  };
  const { ms } = await timed(() => writeFile(PEER_OUTPUT, encode()));
  await requirePeerOutput();
  return ms;
}

/** The time of each. */
export async function smallAppends(rowCount) {
  const [table, rows, times] = [await newTable(), flights.rows.slice(0, Number(rowCount)), []];
  while (times.length < SMALL_APPENDS) times.push((await timed(() => table.append(rows))).ms);
  const found = (await table.scan().toArray()).length;
  if (found !== SMALL_APPENDS * rows.length) throw new Error(`found ${found} rows after the small appends`);
  return times;
}
