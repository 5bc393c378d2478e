/** Housekeeping, the cleaner and the check, on OPFS. Compaction needs Parquet code, so it is not here. */

import type { Context } from "../../../bindings-js/backend.js";
import { hasKind } from "../../../bindings-js/errors.js";
import { type Integer, integerOf } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";
import { entriesOf, readFile, remove, removeIfEmpty, unlessMissing } from "./opfs.js";
import { type FileListing, pathsOf, type TableInfo } from "./records.js";

const TABLES_PER_LISTING = 64;

interface Garbage {
  table_id: Integer;
  table: string;
  location: string | null;
  directories: string[];
  files: string[];
  dropped: boolean;
  more: boolean;
}

type Counts = Record<"timed_out" | "files_deleted" | "bytes_deleted", number>;

export async function maintain(connection: Connection, retentionMs: unknown, context: Context): Promise<unknown> {
  const counts = {
    timed_out: 0,
    compactions: 0,
    files_compacted: 0,
    files_written: 0,
    files_deleted: 0,
    bytes_deleted: 0,
  };
  await housekeep(connection, counts);
  const failures = await clean(connection, retentionMs, counts, context);
  // Again, to forget the aborts that the cleaner has just finished with.
  await housekeep(connection, counts);
  if (retentionMs === 0 || retentionMs === 0n) {
    await connection.call("vacuum_records").catch((error) => {
      if (!hasKind(error, "io")) throw error;
      failures.push(`cannot vacuum the records: ${error.message}`);
    });
  }
  const integers = Object.entries(counts).map(([name, count]) => [name, integerOf(count, connection.integers)]);
  return { ...Object.fromEntries(integers), failures };
}

async function housekeep(connection: Connection, counts: Counts): Promise<void> {
  for (let more = true; more; ) {
    const round = await connection.call<{ timed_out: Integer; more: boolean }>("housekeep");
    counts.timed_out += Number(round.timed_out);
    more = round.more;
  }
}

/** Deletes first and forgets after, so a tab that is closed halfway loses track of nothing. */
async function clean(
  connection: Connection,
  retention_ms: unknown,
  counts: Counts,
  context: Context,
): Promise<string[]> {
  const failures: string[] = [];
  const tables = await connection.call<Integer[]>("find_tables_to_clean", { retention_ms });
  const total = tables.length;
  let done = 0;
  // At least once, since a listing is what ends the past.
  do {
    const table_ids = tables.splice(0, TABLES_PER_LISTING);
    const deleted: Garbage[] = [];
    for (const garbage of await connection.call<Garbage[]>("list_garbage", { retention_ms, table_ids })) {
      context.signal?.throwIfAborted();
      await removeGarbage(connection, garbage, counts).then(
        () => deleted.push(garbage),
        (error) => failures.push(`cannot clean ${garbage.table}: ${error.message}`),
      );
      if (garbage.more && deleted.includes(garbage)) tables.push(garbage.table_id);
      else done += 1;
      context.progress?.({
        stage: "clean",
        table: garbage.table,
        done: integerOf(done, connection.integers),
        total: integerOf(total, connection.integers),
        fraction: done / total,
      });
    }
    await connection.call("forget_garbage", { garbage: deleted });
  } while (tables.length > 0);
  return failures;
}

async function removeGarbage(connection: Connection, garbage: Garbage, counts: Counts): Promise<void> {
  if (garbage.location === null || connection.transport.root === undefined) return;
  const root = connection.resolve(garbage.location);
  for (const directory of garbage.directories) {
    const entries = await entriesOf(`${root}/${directory}`);
    await remove(`${root}/${directory}`);
    counts.files_deleted += entries.length;
    for (const { size = 0 } of entries) counts.bytes_deleted += size;
    await removeEmptyParents(root, directory);
  }
  for (const path of garbage.files) {
    const file = await unlessMissing(readFile(`${root}/${path}`));
    counts.files_deleted += file ? 1 : 0;
    counts.bytes_deleted += file?.size ?? 0;
    await remove(`${root}/${path}`);
    await removeEmptyParents(root, path);
  }
  if (garbage.dropped) await removeIfEmpty(root);
}

/** A partition's directory has its values in its name. */
async function removeEmptyParents(root: string, path: string): Promise<void> {
  for (const above = path.split("/").slice(0, -1); above.length > 0; above.pop()) {
    await removeIfEmpty([root, ...above].join("/"));
  }
}

/** What is wrong with the live files of the managed tables that this transaction sees. */
export async function checkFiles(connection: Connection, txn_id: Integer, signal?: AbortSignal): Promise<string[]> {
  const problems: string[] = [];
  for (const table of await connection.call<string[]>("tables")) {
    const info = await connection.call<TableInfo>("table", { table, txn_id }).catch((error) => {
      if (!hasKind(error, "not_found")) throw error;
    });
    if (!info?.managed) continue;
    for (const { path, size } of pathsOf(
      await connection.call<FileListing>("list_files", { table, txn_id }),
      connection,
    )) {
      signal?.throwIfAborted();
      const file = await unlessMissing(readFile(path));
      if (!file) problems.push(`${table}: ${path} is missing`);
      else if (file.size !== Number(size)) problems.push(`${table}: ${path} has ${file.size} bytes, not ${size}`);
    }
  }
  return problems;
}
