import type { Arguments, Backend, Context } from "./backend.js";
import { fromWire } from "./casing.js";
import { dataCalls } from "./generated/data_calls.js";
import type { Statistic } from "./generated/operations.js";
import { operations } from "./generated/shapes.js";
import { addDataCalls } from "./handle_methods.js";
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

  /** The names and types of the table's columns, partition keys included. */
  async schema(table: string): Promise<Record<string, string>> {
    return await this.ask("schema", { table });
  }

  /** The table's reserved and custom statistics, by name. */
  async listStatistics(table: string): Promise<Record<string, Statistic>> {
    return fromWire(await this.ask("listStatistics", { table }), operations.list_statistics[1]);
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

addDataCalls(Snapshot, dataCalls.Snapshot);
