/** The transaction behind a snapshot or a transaction. */

import type { Arguments, Context } from "../../../bindings-js/backend.js";
import { hasKind, invalid, TxnstoreError } from "../../../bindings-js/errors.js";
import type { Integer } from "../../../bindings-js/values.js";
import { type Connection, type LockStatus, unlessAborted } from "./connection.js";
import type { Keeper, Kept } from "./keeper.js";
import { Methods } from "./methods.js";
import { compute } from "./module.js";
import { openDirectory } from "./opfs.js";
import { type FileListing, pathsOf, type TableInfo } from "./records.js";
import { type NamedFile, WriteDir } from "./write_dir.js";

/** How often a commit whose outcome is unknown is sent. */
const COMMIT_ATTEMPTS = 3;
const ABORTS = ["txn_aborted", "write_conflict", "deadlock"] as const;

interface Begun {
  txn_id: Integer;
  snapshot: Integer;
  lock: LockStatus | null;
}

interface WriteBegun extends Begun {
  write_id: Integer | null;
  location: string;
  directories: [{ partition: string; path: string }];
}

interface Commit {
  txn_id: Integer;
  commit_number: Integer;
  rows: Integer;
}

interface ReadSet {
  snapshot: Integer | null;
  tables: string[];
  all_tables: boolean;
}

export class Session extends Methods {
  readonly #keeper: Keeper;
  readonly #begin: Arguments;
  readonly #timeoutMs: number | undefined;
  readonly #read: ReadSet = { snapshot: null, tables: [], all_tables: false };
  readonly #writeDirs: WriteDir[] = [];
  #opening: Promise<Begun> | undefined;
  #kept: Kept | undefined;
  /** Settles when every call so far has ended. */
  #turns: Promise<unknown> = Promise.resolve();
  #hasWritten = false;
  /** Whether a request that moves the snapshot has been sent since the store last gave it. */
  #mayHaveMoved = false;
  /** The commit, or the error that using it now gives. */
  #ended: Commit | TxnstoreError | undefined;
  /** The error of a commit that may have landed. Only the outcome itself takes its place. */
  #unknown: unknown;

  constructor(
    connection: Connection,
    keeper: Keeper,
    { timeoutMs, asOf, ...begin }: Arguments,
    scope: number | undefined,
  ) {
    super(connection);
    connection.requireOpen();
    this.#keeper = keeper;
    this.#begin = { ...begin, as_of: asOf, scope };
    this.#timeoutMs = timeoutMs as number | undefined;
  }

  /** Calls run one at a time. An abort does not wait, so it also ends a call that is waiting for a lock. */
  override ask<Result>(method: string, args?: Arguments, context?: Context): Promise<Result> {
    this.#hasWritten ||= method === "writeDir" || method === "updateStatistics";
    if (method === "abort" || (method === "close" && this.#hasWritten)) return super.ask(method, args, context);
    const earlier = this.#turns;
    const call = unlessAborted(earlier, context?.signal).then(() => super.ask<Result>(method, args, context));
    this.#turns = Promise.allSettled([earlier, call]).then(() => {});
    return call;
  }

  /** Opens it, and waits for the lock that it asked for. */
  async start(signal: AbortSignal | undefined): Promise<void> {
    if (this.#begin.lock) await this.#keeper.endAbandoned();
    const begun = await this.#opened();
    if (begun.lock?.state !== "waiting") return;
    try {
      await this.#waitFor(begun.lock, begun.txn_id, String(this.#begin.tables).replaceAll(",", ", "), signal);
      begun.snapshot = await this.connection.call("get_snapshot", { txn_id: begun.txn_id });
    } catch (error) {
      await this.close().catch(() => {});
      throw error;
    }
  }

  async txnId(): Promise<Integer> {
    await this.commitNumber();
    this.#read.all_tables = true;
    return (await this.#opened()).txn_id;
  }

  /** The snapshot, which from now on stays where it is. */
  async commitNumber(): Promise<Integer> {
    const begun = await this.#opened();
    if (this.#mayHaveMoved && !this.#ended) {
      begun.snapshot = await this.connection.call("get_snapshot", { txn_id: begun.txn_id });
      this.#mayHaveMoved = false;
    }
    this.#read.snapshot = begun.snapshot;
    return begun.snapshot;
  }

  async schema({ table }: Arguments): Promise<unknown> {
    await this.commitNumber();
    return (await this.#describe(table)).schema;
  }

  async aggregate(args: Arguments): Promise<unknown> {
    return await this.answers(await this.#reading(args));
  }

  async files(args: Arguments): Promise<string[]> {
    const listing = await this.connection.call<FileListing>("list_files", await this.#reading(args));
    return pathsOf(listing, this.connection).map(({ path }) => path);
  }

  async partitions(args: Arguments): Promise<unknown> {
    return await this.connection.call("partitions", await this.#reading(args));
  }

  async validWriteIds(args: Arguments): Promise<string> {
    return (await this.connection.call<{ text: string }>("get_valid_write_ids", await this.#reading(args))).text;
  }

  async listStatistics(args: Arguments): Promise<unknown> {
    return await this.connection.call("list_statistics", await this.#reading(args));
  }

  async updateStatistics(args: Arguments): Promise<void> {
    const txn_id = await this.#live();
    await this.connection.call("update_statistics", { ...args, txn_id });
  }

  async writeDir({ table, partition, overwrite }: Arguments, { signal }: Context): Promise<string> {
    const { id: table_id, name } = await this.#describe(table, true);
    const [txn_id, partitions] = [await this.#live(), [partition ?? ""]];
    const replace = overwrite ? partitions : undefined;
    const request = { table: name, txn_id, table_id, partitions, overwrite, replace, read: this.#read };
    await this.#keeper.endAbandoned();
    this.#mayHaveMoved ||= overwrite === true && this.#read.snapshot === null;
    let begun = await this.connection.call<WriteBegun>("begin_write", request);
    while (begun.write_id === null) {
      const lock = begun.lock as LockStatus;
      await this.#waitFor(lock, txn_id, name, signal);
      begun = await this.connection.call("begin_write", { ...request, lock_id: lock.lock_id });
    }
    (await this.#opened()).snapshot = begun.snapshot;
    const [directory] = begun.directories;
    const path = `${this.connection.resolve(begun.location)}/${directory.path}`;
    if (this.#hasFiles) await openDirectory(path, true);
    const write = { txn_id, table_id, write_id: begun.write_id };
    const given = new WriteDir(write, directory.partition, path, overwrite === true);
    for (const replaced of this.#writeDirs.filter((earlier) => given.overwrites && earlier.isBeside(given))) {
      await this.#record(replaced);
      replaced.isClosed = true;
    }
    this.#writeDirs.push(given);
    return path;
  }

  async addFiles({ table, files, partition }: Arguments): Promise<void> {
    const info = await this.#describe(table, true);
    const name = await compute("partitionName", { table: info, partition: partition ?? "" }, this.integers);
    const directory = this.#writeDirs.findLast((given) => given.write.table_id === info.id && given.partition === name);
    if (!directory) throw invalid(`this transaction has no directory there in ${info.name}; call writeDir first`);
    await this.connection.call("add_files", directory.adding(files as NamedFile[]));
    directory.isFilled = true;
  }

  async commit(): Promise<Commit> {
    const { txn_id, snapshot } = await this.#opened();
    if (this.#ended instanceof TxnstoreError) throw this.#ended;
    if (this.#ended) return this.#ended;
    const writes = await this.#sealWriteDirs().catch((error) => Promise.reject(this.#unknown ?? error));
    for (let attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
      try {
        return this.#end(await this.connection.call<Commit>("commit", { txn_id, writes, read: this.#read }));
      } catch (error) {
        if (hasKind(error, ...ABORTS)) throw this.#end(error);
        // The store keeps no outcome of a commit that wrote nothing.
        if (hasKind(error, "no_such_txn") && this.#unknown && !this.#hasWritten) {
          return this.#end({ txn_id, commit_number: snapshot, rows: this.integers === "bigint" ? 0n : 0 });
        }
        if (!hasKind(error, "outcome_unknown")) throw this.#unknown ?? error;
        this.#unknown = error;
      }
    }
    throw this.#unknown;
  }

  /** Makes their files durable, and gives the writes that are still to be recorded. */
  async #sealWriteDirs(): Promise<unknown[]> {
    await Promise.all(this.#writeDirs.map(({ path }) => this.connection.transport.flush(path)));
    const seal = async (directory: WriteDir) => directory.adding(this.#hasFiles ? await directory.present() : []);
    return await Promise.all(this.#writeDirs.filter((given) => !given.isFilled).map(seal));
  }

  async abort(): Promise<void> {
    if (this.#ended instanceof TxnstoreError) return;
    const message = "the transaction was aborted; redo the work in a new one";
    let reason = new TxnstoreError({ kind: "txn_aborted", message, retryable: true });
    if (this.#opening) {
      const txn_id = await this.#live();
      try {
        await this.connection.call("abort_txn", { txn_id });
      } catch (error) {
        if (this.#kept) this.#keeper.abandon(this.#kept);
        throw error;
      }
      const stored = await this.connection.call("get_snapshot", { txn_id }).catch((error) => error);
      if (hasKind(stored, ...ABORTS)) reason = stored;
    }
    this.#end(reason);
  }

  async finish(): Promise<void> {
    await (this.#opening && !this.#ended ? this.commit() : this.close());
  }

  async close(): Promise<void> {
    if (this.#ended || this.connection.isClosed) return;
    try {
      // A reader commits, since that leaves no record behind.
      await (this.#opening && !this.#hasWritten ? this.commit() : this.abort());
    } catch (error) {
      if (this.#kept) this.#keeper.abandon(this.#kept);
      if (!hasKind(error, ...ABORTS, "no_such_txn")) throw error;
    }
  }

  get #hasFiles(): boolean {
    return this.connection.transport.root !== undefined;
  }

  async #opened(): Promise<Begun> {
    if (!this.#opening && this.#ended) throw this.#ended;
    this.#opening ??= this.connection.call<Begun>("begin", this.#begin).then(
      (begun) => {
        this.#kept = this.#keeper.keep(this, "txn", begun.txn_id);
        return begun;
      },
      (error) => {
        this.#opening = undefined;
        throw error;
      },
    );
    return await this.#opening;
  }

  /** The transaction, opened now if it has not been. Fails if it has ended. */
  async #live(): Promise<Integer> {
    const { txn_id } = await this.#opened();
    if (this.#ended instanceof TxnstoreError) throw this.#ended;
    if (!this.#ended) return txn_id;
    const message = `txnid:${txn_id} has ended; open a new transaction or snapshot`;
    throw new TxnstoreError({ kind: "no_such_txn", message, context: { txn_id } });
  }

  async #describe(table: unknown, for_write = false): Promise<TableInfo> {
    return await this.connection.call("table", { table, txn_id: await this.#live(), for_write });
  }

  /** The arguments of a read. It is noted, so that a later overwrite conflicts with what came after the snapshot. */
  async #reading(args: Arguments): Promise<Arguments> {
    const txn_id = await this.#live();
    await this.commitNumber();
    // A name that is no table's is for the read itself to refuse, or to answer.
    const table = await this.#describe(args.table).catch((error) => {
      if (!hasKind(error, "not_found")) throw error;
    });
    if (table && !this.#read.tables.includes(table.name)) this.#read.tables.push(table.name);
    if (table) await this.#recordWriteDirs(table);
    return { ...args, txn_id };
  }

  /** What is in a directory counts as written, so a read shows it. */
  async #recordWriteDirs(table: TableInfo): Promise<void> {
    const directories = this.#writeDirs.filter((given) => given.write.table_id === table.id);
    for (const directory of directories) await this.#record(directory);
    const hasRows = (given: WriteDir) => given.isFilled || given.found.length > 0;
    for (const [place, given] of directories.entries()) {
      // An empty one leaves the old rows in sight, to be copied into it. Later rows would then be there twice.
      if (!given.overwrites || given.isClosed || hasRows(given)) continue;
      if (directories.slice(place + 1).some((later) => later.isBeside(given) && hasRows(later))) {
        throw invalid(`${given.path} has no file yet; fill it before reading the rows that were added after it`);
      }
    }
  }

  async #record(directory: WriteDir): Promise<void> {
    if (directory.isFilled || !this.#hasFiles) return;
    const present = await directory.present();
    const adding = directory.adding(present);
    if (present.length > directory.found.length) await this.connection.call("add_files", adding);
    directory.found = present;
  }

  #waitFor(lock: LockStatus, txnId: Integer, what: string, signal: AbortSignal | undefined): Promise<void> {
    return this.connection.waitFor(lock, { what, txnId, timeoutMs: this.#timeoutMs, signal });
  }

  #end<Outcome extends Commit | TxnstoreError>(outcome: Outcome): Outcome {
    if (this.#kept) this.#keeper.forget(this.#kept);
    this.#ended ??= outcome;
    return outcome;
  }
}
