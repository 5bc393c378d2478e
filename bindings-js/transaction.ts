import type { Arguments, Context } from "./backend.js";
import { fromWire } from "./casing.js";
import { dataCalls } from "./generated/data_calls.js";
import type { Commit, StatisticValueArgument } from "./generated/operations.js";
import { addDataCalls } from "./handle_methods.js";
import { type CallOptions, checked } from "./options.js";
import { Snapshot } from "./snapshot.js";
import type { Mapping } from "./values.js";

/**
 * A snapshot that sees its own writes. It commits when its callback returns, and aborts when that
 * throws. A write that fails leaves it as it was. Calls that overlap act as if made one after another.
 */
export class Transaction extends Snapshot {
  readonly #writes = new Set<Promise<unknown>>();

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

  /** The same, by partition. The partitions' names are the caller's own. */
  async updatePartitionStatistics(
    table: string,
    values: Mapping<Mapping<StatisticValueArgument>>,
    options?: CallOptions & { expect?: Mapping<Mapping<StatisticValueArgument | null>> },
  ): Promise<void> {
    const { expect, signal } = checked(options, "expect");
    await this.write("updatePartitionStatistics", { table, values, expect }, { signal });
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

addDataCalls(Transaction, dataCalls.Transaction);
