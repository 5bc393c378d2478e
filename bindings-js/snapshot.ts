import { type Answers, aggregateArguments, answersOf } from "./aggregate.js";
import type { Arguments, Backend, Context } from "./backend.js";
import { fromWire } from "./casing.js";
import type { Statistic } from "./generated/operations.js";
import { operations } from "./generated/shapes.js";
import { type AggregateOptions, checked, type SelectOptions } from "./options.js";
import { asyncDispose } from "./scopes.js";
import type { Integer } from "./values.js";

/** One consistent view of every table. Its files are kept until it is closed, its callback ends, or it is collected. */
export class Snapshot {
  readonly #backend: Backend;
  readonly #context: Context;

  /** @internal */
  constructor(backend: Backend, context: Context) {
    this.#backend = backend;
    this.#context = context;
  }

  /** The transaction that holds it, which then counts as having read every table. */
  async txnId(): Promise<Integer> {
    return await this.ask("txnId");
  }

  /** The last commit that it sees. */
  async commitNumber(): Promise<Integer> {
    return await this.ask("commitNumber");
  }

  /**
   * Exact aggregates from statistics, or `stats_unavailable`: `count(*)`, `count(c)`, `min(c)`, `max(c)`,
   * and `sum(c)` of integers and decimals. `"` quotes a name.
   */
  async aggregate<const Expression extends string>(
    table: string,
    expressions: Expression | readonly Expression[],
    options?: AggregateOptions,
  ): Promise<Answers<Expression>> {
    const args = { table, ...aggregateArguments(expressions, options) };
    return answersOf(await this.ask("aggregate", args, { signal: options?.signal }), this.#backend.integers);
  }

  /** The full paths of the visible data files. Partition columns are in the paths, not the files. */
  async files(table: string, options?: SelectOptions): Promise<string[]> {
    const { partitions, signal } = checked(options, "partitions");
    return await this.ask("files", { table, partitions }, { signal });
  }

  /** The names of the partitions that hold files, in order. */
  async partitions(table: string): Promise<string[]> {
    return await this.ask("partitions", { table });
  }

  /** The names and types of the table's columns, partition keys included. */
  async schema(table: string): Promise<Record<string, string>> {
    return await this.ask("schema", { table });
  }

  /** The table's reserved and custom statistics, by name. */
  async listStatistics(table: string): Promise<Record<string, Statistic>> {
    return fromWire(await this.ask("listStatistics", { table }), operations.list_statistics[1]);
  }

  /** The write ids that it sees of the table, in Hive's text form. */
  async validWriteIds(table: string): Promise<string> {
    return await this.ask("validWriteIds", { table });
  }

  /** Lets go of it. A transaction that has not committed is aborted. */
  async close(): Promise<void> {
    await this.#backend.ask("close");
  }

  async [asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal */
  protected get backend(): Backend {
    return this.#backend;
  }

  /** @internal A call's context within the one that this was opened with. */
  protected within(context: Context = {}): Context {
    const { scope, signal } = this.#context;
    const either = signal && context.signal ? AbortSignal.any([signal, context.signal]) : (signal ?? context.signal);
    return { ...context, scope, signal: either };
  }

  /** @internal */
  protected ask<Result>(method: string, args?: Arguments, context?: Context): Promise<Result> {
    return this.#backend.ask(method, args, this.within(context));
  }
}
