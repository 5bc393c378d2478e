/**
 * Rows and filters as the JSON that the warehouse's `cells.rs` and `sent.rs` read. A caller's keys travel in pairs with their values, and
 * a JSON object is always a tag. So neither can be taken for the other.
 */

import { hasKind, invalid, TxnstoreError } from "./errors.js";
import { checkList, wellFormed } from "./json.js";
import { entriesOf, isList, kindOf, propertiesOf } from "./objects.js";
import { plainInstant, taggedTime } from "./time.js";
import { base64Of } from "./values.js";

/** Above the limit of a column's type. It is also what stops a cyclic value. */
const DEEPEST = 40;

/** What `JSON.stringify` writes as it is. */
type Sent = null | boolean | number | string | Sent[] | { [tag: string]: Sent };

/** What a number or a bracket is taken to add to a chunk's text. */
const SMALL_VALUE_CHARS = 8;

/** What `undefined` stands for. In a filter, or in keys to delete, it is more likely a mistake than a wish to match NULL. */
export type Undefined = "null" | "absent" | "mistake";

class Writer {
  /** About how long the text of its values is. */
  chars = 0;

  constructor(private readonly undefinedIs: Undefined) {}

  /** `name` is what a message calls the value. */
  write(value: unknown, name: string, depth: number): Sent {
    this.chars += SMALL_VALUE_CHARS;
    switch (typeof value) {
      case "undefined":
        if (this.undefinedIs === "mistake") throw invalid(`${name}: a value is undefined; null stands for NULL`);
        return null;
      case "boolean":
        return value;
      case "string":
        this.chars += value.length;
        return wellFormed(value, name);
      case "number":
        if (Object.is(value, -0)) return { float: "-0" };
        // One that is too large to be an exact integer must not be taken for one.
        return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : { float: String(value) };
      case "bigint":
        if (Number.isSafeInteger(Number(value))) return Number(value);
        return BigInt.asIntN(128, value) === value ? { integer: String(value) } : { decimal: String(value) };
      default:
        if (depth > DEEPEST) throw invalid(`${name}: the value is cyclic, or nested too deep`);
        return value === null ? null : this.#object(value as object, name, depth + 1);
    }
  }

  #object(value: object, name: string, depth: number): Sent {
    const kind = kindOf(value);
    switch (kind) {
      case "Object": {
        const fields = fieldsOf(value, name);
        return { record: this.#pairs(this.undefinedIs === "absent" ? defined(fields) : fields, name, depth) };
      }
      case "Map":
        return { map: this.#pairs(value as Map<unknown, unknown>, name, depth) };
      case "Date": {
        const instant = plainInstant(value as Date);
        if (instant !== undefined) return { instant };
        const [tag, text] = taggedTime(value as Date, name);
        return { [tag]: this.write(text, name, depth) };
      }
      case "Uint8Array":
        return { binary: this.write(base64Of(value as Uint8Array), name, depth) };
    }
    if (!isList(value, kind)) throw invalid(`${name}: a ${kind} cannot be used here`);
    if (this.undefinedIs === "mistake") checkList(value, name, true);
    return Array.from(value, (item) => this.write(item, name, depth));
  }

  #pairs(pairs: Iterable<[unknown, unknown]>, name: string, depth: number): Sent {
    return Array.from(pairs, ([key, value]) => [this.write(key, name, depth), this.write(value, name, depth)]);
  }
}

function defined(fields: [string, unknown][]): [string, unknown][] {
  return fields.filter(([, value]) => value !== undefined);
}

/** An error of txnstore's own about a value, with the value's place. Rows count from 0. */
export function placed(error: unknown, row: number, column?: string): unknown {
  if (!hasKind(error, "invalid_argument")) return error;
  const message = `${column === undefined ? "" : `column ${JSON.stringify(column)}: `}row ${row}: ${error.message}`;
  return new TxnstoreError({ ...error, message, context: column === undefined ? { row } : { column, row } });
}

function columnsOf(row: unknown, name: string): [string, unknown][] {
  const kind = kindOf(row);
  if (kind !== "Object" && kind !== "Map") throw invalid(`${name} must be an object, not a ${kind}`);
  return kind === "Object" ? fieldsOf(row as object, name) : entriesOf(row as object, name);
}

function fieldsOf(object: object, name: string): [string, unknown][] {
  const fields = propertiesOf(object, name);
  if (fields.length === 0 && isProxy(object)) throw invalid(`${name} is a Proxy that lists no keys`);
  return fields;
}

/** Of an object with no properties. Only a refusal to copy it tells. */
function isProxy(empty: object): boolean {
  try {
    structuredClone(empty);
    return false;
  } catch {
    return true;
  }
}

/** A row's names and values. Most are plain objects, which need none of `columnsOf`'s care. */
function partsOf(row: unknown): [names: string[], values: unknown[]] {
  const isPlain = row && Object.getPrototypeOf(row) === Object.prototype && !("toJSON" in (row as object));
  if (isPlain && Object.getOwnPropertySymbols(row).length === 0) {
    const [names, values] = [Object.getOwnPropertyNames(row), Object.values(row)];
    if (names.length > 0 && names.length === values.length) return [names, values];
  }
  return unzipped(columnsOf(row, "a row"));
}

function unzipped(columns: [string, unknown][]): [names: string[], values: unknown[]] {
  return [columns.map(([name]) => name), columns.map(([, value]) => value)];
}

/** Rows that follow one another with the same names. */
class Run {
  count = 0;
  readonly columns: Sent[][];

  constructor(readonly names: string[]) {
    this.columns = names.map(() => []);
  }

  has(names: string[]): boolean {
    return names.length === this.names.length && names.every((name, place) => name === this.names[place]);
  }

  /** Not `toJSON`, which would take `JSON.stringify` off its fast path. */
  toSent(): Sent {
    const named = (cells: Sent[], place: number): Sent => [
      this.names[place] as string,
      { [kindOfCells(cells)]: cells },
    ];
    return [this.count, this.columns.map(named)];
  }
}

function kindOfCells(cells: Sent[]): "numbers" | "texts" | "any" {
  if (cells.every((cell) => typeof cell === "number" || cell === null)) return "numbers";
  return cells.every((cell) => typeof cell === "string" || cell === null) ? "texts" : "any";
}

/** Gathers the rows of one write into chunks. */
export class RowWriter {
  readonly #writer: Writer;
  #runs: Run[] = [];
  #count = 0;

  constructor(private readonly undefinedIs: Undefined) {
    this.#writer = new Writer(undefinedIs);
  }

  /** Gives about how long the chunk now is. */
  add(row: unknown): number {
    let column: string | undefined;
    try {
      let [names, values] = partsOf(row);
      if (this.undefinedIs === "absent" && values.includes(undefined)) {
        const columns = names.map((name, place): [string, unknown] => [name, values[place]]);
        [names, values] = unzipped(defined(columns));
      }
      let run = this.#runs.at(-1);
      if (!run?.has(names)) {
        for (column of names) this.#writer.write(column, "its name", 0);
        run = new Run(names);
        this.#runs.push(run);
      }
      for (let place = 0; place < names.length; place++) {
        column = names[place];
        run.columns[place]?.push(this.#writer.write(values[place], "its value", 0));
      }
      run.count++;
    } catch (error) {
      throw placed(error, this.#count, column);
    }
    this.#count++;
    this.#writer.chars += SMALL_VALUE_CHARS;
    return this.#writer.chars;
  }

  /** The chunk, unless it has no rows. */
  *take(): Generator<string> {
    const runs = this.#runs;
    [this.#runs, this.#writer.chars] = [[], 0];
    if (runs.length > 0) yield JSON.stringify(runs.map((run) => run.toSent()));
  }
}

/** For a mapping of columns, or for parameters. `what` is what a message calls it. */
export function valuesJson(values: unknown, what: string): string {
  const writer = new Writer("mistake");
  const pair = ([name, value]: [string, unknown]) => {
    const subject = `${what}: ${what === "params" ? "" : "column "}${JSON.stringify(name)}`;
    return [wellFormed(name, what), writer.write(value, subject, 0)];
  };
  return JSON.stringify(columnsOf(values, what).map(pair));
}
