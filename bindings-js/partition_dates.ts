/**
 * In a row, a `Date` also stands for a day or for a local time, read in UTC. An operation's values say what they are,
 * so a `Date` that names a partition is first put in the form that its key has.
 */

import type { Arguments, Backend, Context, Opened } from "./backend.js";
import { hasKind } from "./errors.js";
import { entriesOf, isList, kindOf } from "./objects.js";
import { readingInUtc } from "./time.js";

const ARGUMENTS = ["partition", "partitions"];
/** The operation that a table's method passes its `partitions` to. */
const BEHIND_A_METHOD = "list_partition_statistics";
const GIVING_TABLES = ["table", "createTable"];
const LOCAL_TYPE = /^(date|timestamp\[\w+\])$/;

export class WithPartitionDates implements Backend {
  constructor(
    private readonly inner: Backend,
    private readonly store = inner,
    /** The name of the table, if `inner` is one. */
    private readonly table?: string,
  ) {}

  get integers() {
    return this.inner.integers;
  }

  async ask<Result>(method: string, args: Arguments = {}, context?: Context): Promise<Result> {
    const inner = args.operation === BEHIND_A_METHOD ? (args.arguments as Arguments | undefined) : undefined;
    if (inner && hasDates(inner))
      return await this.inner.ask(method, { ...args, arguments: await this.#typed(inner) }, context);
    return await this.inner.ask(method, hasDates(args) ? await this.#typed(args) : args, context);
  }

  async open<Facts>(method: string, args: Arguments, context?: Context): Promise<Opened<Facts>> {
    const [opened, facts] = await this.inner.open<Facts>(
      method,
      hasDates(args) ? await this.#typed(args) : args,
      context,
    );
    const table = GIVING_TABLES.includes(method) ? (facts as string) : undefined;
    return [new WithPartitionDates(opened, method === "actingAs" ? opened : this.store, table), facts];
  }

  async #typed(args: Arguments): Promise<Arguments> {
    const [firstTable] = Array.isArray(args.tables) ? args.tables : [];
    const localKeys = await this.#localColumns(this.table ?? args.table ?? firstTable);
    const typed = { ...args };
    for (const name of ARGUMENTS.filter((name) => name in args)) {
      typed[name] = mapDates(args[name], name, (date, key) => {
        return localKeys.has(key.toLowerCase()) ? readingInUtc(date, name) : date;
      });
    }
    return typed;
  }

  /** The store checks each value again, so one that this gets wrong is refused. */
  async #localColumns(table: unknown): Promise<Set<string>> {
    try {
      const { schema } = await this.store.ask<{ schema: object }>("call", { operation: "table", arguments: { table } });
      const local = Object.entries(schema).filter(([, type]) => LOCAL_TYPE.test(type));
      return new Set(local.map(([name]) => name.toLowerCase()));
    } catch (error) {
      // The call itself says what is wrong with its table, if anything is: a lock needs none.
      if (hasKind(error, "not_found", "permission_denied", "invalid_argument")) return new Set();
      throw error;
    }
  }
}

function hasDates(args: Arguments): boolean {
  let found = false;
  for (const name of ARGUMENTS) mapDates(args[name], name, () => (found = true));
  return found;
}

/** A partition, a list of them, or values by key, with each `Date` changed. A `CalendarDate` says what it is. */
function mapDates(given: unknown, what: string, change: (date: Date, key: string) => unknown): unknown {
  const eachOf = (value: unknown, one: (item: unknown) => unknown) => {
    const kind = kindOf(value);
    return kind !== "Uint8Array" && isList(value as object, kind) ? Array.from(value as unknown[], one) : one(value);
  };
  return eachOf(given, (partition) => {
    if (!["Object", "Map"].includes(kindOf(partition))) return partition;
    const changed = new Map<string, unknown>();
    for (const [key, values] of entriesOf(partition as object, what)) {
      const isTime = (value: unknown): value is Date => kindOf(value) === "Date" && !("epochDays" in (value as Date));
      changed.set(
        key,
        eachOf(values, (value) => (isTime(value) ? change(value, key) : value)),
      );
    }
    return changed;
  });
}
