/**
 * Rows and filters as the JSON that the warehouse's `sent.rs` reads. A caller's keys travel in pairs with their values, and
 * a JSON object is always a tag. So neither can be taken for the other.
 */

import { hasKind, invalid, TxnstoreError } from "./errors.js";
import { checkList, fitsIn64Bits, numberJson, textJson } from "./json.js";
import { entriesOf, isList, kindOf, propertiesOf } from "./objects.js";
import { taggedTime } from "./time.js";
import { base64Of } from "./values.js";

/** Above the limit of a column's type. It is also what stops a cyclic value. */
const DEEPEST = 40;

export interface RowOptions {
  /** A column whose value is `undefined` is then left out, and not NULL. */
  omitsUndefined: boolean;
}

class Writer {
  constructor(private readonly isFilter: boolean) {}

  /** `name` is what a message calls the value. */
  write(value: unknown, name: string, depth: number): string {
    switch (typeof value) {
      case "undefined":
        // In a filter, `undefined` is more likely a mistake than a wish to match NULL.
        if (this.isFilter) throw invalid(`${name}: a value is undefined; null stands for NULL`);
        return "null";
      case "boolean":
        return String(value);
      case "string":
        return textJson(value, name);
      case "number":
        return Number.isFinite(value) ? numberJson(value) : `{"float":"${value}"}`;
      case "bigint":
        if (fitsIn64Bits(value)) return String(value);
        return `{"${BigInt.asIntN(128, value) === value ? "integer" : "decimal"}":"${value}"}`;
      default:
        if (depth > DEEPEST) throw invalid(`${name}: the value is cyclic, or nested too deep`);
        return value === null ? "null" : this.#object(value as object, name, depth + 1);
    }
  }

  #object(value: object, name: string, depth: number): string {
    const kind = kindOf(value);
    switch (kind) {
      case "Object":
        return `{"record":${this.#pairs(fieldsOf(value, name), name, depth)}}`;
      case "Map":
        return `{"map":${this.#pairs(value as Map<unknown, unknown>, name, depth)}}`;
      case "Date": {
        const [tag, text] = taggedTime(value as Date, name);
        return `{"${tag}":"${text}"}`;
      }
      case "Uint8Array":
        return `{"binary":"${base64Of(value as Uint8Array)}"}`;
    }
    if (!isList(value, kind)) throw invalid(`${name}: a ${kind} cannot be used here`);
    if (this.isFilter) checkList(value, name, true);
    let text = "";
    for (const item of value) text += `${text && ","}${this.write(item, name, depth)}`;
    return `[${text}]`;
  }

  #pairs(pairs: Iterable<[unknown, unknown]>, name: string, depth: number): string {
    let text = "";
    for (const [key, value] of pairs) {
      text += `${text && ","}[${this.write(key, name, depth)},${this.write(value, name, depth)}]`;
    }
    return `[${text}]`;
  }
}

const [ofRows, ofFilters] = [new Writer(false), new Writer(true)];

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

/** For the rows of one write, in order. */
export class RowWriter {
  readonly #quotedNames = new Map<string, string>();
  #count = 0;

  constructor(private readonly options: RowOptions) {}

  write(row: unknown): string {
    let text = "";
    let column: string | undefined;
    try {
      for (const [name, value] of columnsOf(row, "a row")) {
        if (value === undefined && this.options.omitsUndefined) continue;
        column = name;
        text += `${text && ","}[${this.#quoted(name)},${ofRows.write(value, "its value", 0)}]`;
      }
    } catch (error) {
      throw placed(error, this.#count, column);
    }
    this.#count++;
    return `[${text}]`;
  }

  #quoted(name: string): string {
    let quoted = this.#quotedNames.get(name);
    if (quoted === undefined) {
      quoted = textJson(name, "its name");
      this.#quotedNames.set(name, quoted);
    }
    return quoted;
  }
}

export function filterJson(where: unknown): string {
  const pair = ([name, value]: [string, unknown]) =>
    `[${textJson(name, "where")},${ofFilters.write(value, `where: column ${JSON.stringify(name)}`, 0)}]`;
  return `[${columnsOf(where, "where").map(pair).join()}]`;
}
