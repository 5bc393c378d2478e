import type { Backend } from "./backend.js";
import type { Closing } from "./closing.js";
import { dataCalls, type ScanOptions } from "./generated/data_calls.js";
import type {
  HistoryEntry,
  ListPartitionStatisticsArguments,
  Operations,
  Statistic,
  StatisticValueArgument,
} from "./generated/operations.js";
import { addDataCalls } from "./handle_methods.js";
import { plainCopy } from "./objects.js";
import { listed } from "./options.js";
import type { AnyRow, Filtered, Naming, Picked, Picking, Read } from "./typed.js";
import type { Integer, Mapping } from "./values.js";
import { Writer, type WriterOptions } from "./writer.js";

export type PartitionRange = Omit<ListPartitionStatisticsArguments, "table">;

type PartitionStatistics = Record<string, Record<string, Statistic>>;

/** Whichever table has a name. Each call is a transaction or a snapshot of its own, and sees the latest state. `T` is a row as a scan gives it. */
export class Table<T = AnyRow> {
  /** `[catalog.]database.table`. */
  readonly name: string;
  readonly #backend: Backend;
  readonly #ops: Operations;
  readonly #closing: Closing;

  /** @internal */
  constructor(backend: Backend, name: string, ops: Operations, closing: Closing) {
    this.name = name;
    this.#backend = backend;
    this.#ops = ops;
    this.#closing = closing;
  }

  /** The full path of its directory. */
  async location(): Promise<string> {
    return await this.#backend.ask("location");
  }

  /** The columns that it is partitioned by. */
  async partitionKeys(): Promise<string[]> {
    return (await this.#ops.table({ table: this.name })).partitionKeys;
  }

  /** The columns whose values no two rows may share. */
  async primaryKey(): Promise<string[]> {
    return (await this.#ops.table({ table: this.name })).primaryKey;
  }

  /** The columns that may hold no NULL, with those of the primary key. */
  async notNull(): Promise<string[]> {
    return (await this.#ops.table({ table: this.name })).notNull;
  }

  /** The columns that the rows of each file are sorted by. */
  async sortBy(): Promise<string[]> {
    return (await this.#ops.table({ table: this.name })).sortBy;
  }

  /** Whether an edit marks rows as deleted, and rewrites no file. */
  async mergeOnRead(): Promise<boolean> {
    return (await this.#ops.table({ table: this.name })).mergeOnRead;
  }

  /** The names and types of its columns, partition keys included. */
  async schema(): Promise<Record<string, string>> {
    return (await this.#ops.table({ table: this.name })).schema;
  }

  /** Its properties. */
  async properties(): Promise<Record<string, string>> {
    return (await this.#ops.table({ table: this.name })).properties;
  }

  /** The names of the partitions that hold files, in order. */
  async partitions(): Promise<string[]> {
    return await this.#ops.partitions({ table: this.name });
  }

  /** All its rows, or those of a scan with these options. */
  toArray<const K extends string>(options: Filtered<ScanOptions, T> & Picking<T, K>): Promise<Picked<T, K>[]>;
  toArray<R = Read<T>>(options?: Filtered<ScanOptions, T> & Naming<T, R>): Promise<R[]>;
  toArray<R>(options?: object): Promise<R[]> {
    return (this as Table).scan<R>(options).toArray();
  }

  /** The same, as an Arrow IPC stream. */
  toIPC<const K extends string = never>(
    options?: Filtered<ScanOptions, T> & (Picking<T, K> | Naming<T, T>),
  ): Promise<Uint8Array> {
    return (this as Table).scan(options as ScanOptions).toIPC();
  }

  /** Gathers many callers' small writes into shared appends. */
  writer(options?: WriterOptions): Writer<T> {
    return new Writer(this, options, this.#closing);
  }

  /** Its commits within the retention, newest first. */
  async history(limit?: Integer | { limit?: Integer }): Promise<HistoryEntry[]> {
    const given = typeof limit === "object" ? plainCopy(limit ?? {}, "options") : { limit };
    return await this.#ops.history({ ...given, table: this.name });
  }

  /** The reserved `row_count`, `file_count` and `total_size`, and the custom statistics. */
  async listStatistics(): Promise<Record<string, Statistic>> {
    return await this.#ops.listStatistics({ table: this.name });
  }

  /** Sets statistics whose names begin with `custom-`, and leaves the others. */
  async updateStatistics(values: Mapping<StatisticValueArgument>): Promise<void> {
    await this.#ops.updateStatistics({ table: this.name, values });
  }

  /** Removes custom statistics, and tells whether any existed. */
  async dropStatistics(names: string | readonly string[]): Promise<boolean> {
    return await this.#ops.dropStatistics({ table: this.name, names: listed(names) });
  }

  /** The statistics of the partitions in a range of names, which compare as plain text. `partitions` selects by typed values. */
  listPartitionStatistics(range?: PartitionRange): Promise<PartitionStatistics>;
  listPartitionStatistics(
    start?: string | null,
    end?: string | null,
    range?: PartitionRange,
  ): Promise<PartitionStatistics>;
  async listPartitionStatistics(
    start?: PartitionRange | string | null,
    end?: string | null,
    range?: PartitionRange,
  ): Promise<PartitionStatistics> {
    const isRange = start && typeof start === "object";
    const given = isRange ? plainCopy(start, "range") : { start, end, ...plainCopy(range ?? {}, "range") };
    return await this.#ops.listPartitionStatistics({ ...given, table: this.name });
  }

  /** Sets custom statistics by partition, all or none. The partitions' names are the caller's own. */
  async updatePartitionStatistics(values: Mapping<Mapping<StatisticValueArgument>>): Promise<void> {
    await this.#ops.updatePartitionStatistics({ table: this.name, values });
  }

  /** Removes custom statistics by partition, and tells whether any existed. */
  async dropPartitionStatistics(names: Mapping<readonly string[]>): Promise<boolean> {
    return await this.#ops.dropPartitionStatistics({ table: this.name, names });
  }

  /** @internal */
  protected get backend(): Backend {
    return this.#backend;
  }
}

addDataCalls(Table, dataCalls.Table);
