import type { Arguments, Context } from "./backend.js";
import { fromWire, toWire } from "./casing.js";
import type { Commit, DataFileArgument, PartitionArgument, StatisticValueArgument } from "./generated/operations.js";
import { operations } from "./generated/shapes.js";
import { type CallOptions, checked } from "./options.js";
import { Snapshot } from "./snapshot.js";
import type { Mapping } from "./values.js";

const [FILES] = operations.add_files[0].files;

export interface WriteDirOptions extends CallOptions {
  /** The directory's files replace the partition's. */
  overwrite?: boolean;
}

/**
 * A snapshot that sees its own writes. It commits when its callback returns, and aborts when that
 * throws. A write that fails leaves it as it was. Calls that overlap act as if made one after another.
 */
export class Transaction extends Snapshot {
  readonly #writes = new Set<Promise<unknown>>();

  /** Locks a partition, and makes a new directory in it for any Parquet writer. The commit records its files. */
  async writeDir(table: string, partition?: PartitionArgument | null, options?: WriteDirOptions): Promise<string> {
    const { overwrite, signal } = checked(options, "overwrite");
    return await this.write("writeDir", { table, partition, overwrite }, { signal });
  }

  /**
   * Records files in the partition's latest `writeDir`, with the caller's own figures. That
   * directory's other files are then no part of the table.
   */
  async addFiles(
    table: string,
    files: readonly DataFileArgument[],
    options?: CallOptions & { partition?: PartitionArgument },
  ): Promise<void> {
    const { partition, signal } = checked(options, "partition");
    await this.write("addFiles", { table, files: toWire(files, FILES, "files"), partition }, { signal });
  }

  /**
   * Sets custom statistics that commit with the data. With `expect` (`null` for absent), the commit is a
   * write conflict unless they then have those values. That makes loading exactly-once.
   */
  async updateStatistics(
    table: string,
    values: Mapping<StatisticValueArgument>,
    options?: CallOptions & { expect?: Mapping<StatisticValueArgument | null> },
  ): Promise<void> {
    const { expect, signal } = checked(options, "expect");
    await this.write("updateStatistics", { table, values, expect }, { signal });
  }

  /** Commits every write, or none, once those under way have succeeded. Repeating it tells the outcome. */
  async commit(): Promise<Commit> {
    await Promise.all(this.#writes);
    return fromWire(await this.backend.ask("commit"));
  }

  /** Undoes every write, and releases the locks. */
  async abort(): Promise<void> {
    await this.backend.ask("abort");
  }

  /** @internal For the end of a callback that went well: commits, if there is anything to commit. */
  async finish(): Promise<void> {
    await Promise.all(this.#writes);
    this.within().signal?.throwIfAborted();
    await this.backend.ask("finish");
  }

  /** @internal A call that a commit must not overtake, even if nobody awaits it. */
  protected async write<Result>(method: string, args: Arguments, context?: Context): Promise<Result> {
    const write = this.ask<Result>(method, args, context);
    this.#writes.add(write);
    try {
      return await write;
    } finally {
      this.#writes.delete(write);
    }
  }
}
