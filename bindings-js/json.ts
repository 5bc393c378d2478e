/** JSON that keeps every value: `JSON.stringify` drops some, and `JSON.parse` rounds large integers. */

import { invalid } from "./errors.js";
import { taggedTime } from "./time.js";
import { type Integers, integerOf } from "./values.js";

/** Room for a value at the store's limit inside any request. It is also what stops a cyclic one. */
const DEEPEST = 64;
const BASE64_STEP = 3 * 4096;
const MAY_HOLD_LARGE_INTEGER = /\d{16}/;
const OPENING_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;

/** Unlike `instanceof`, it also knows an object from another realm. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

class Writer {
  /** In rows a tag is marked, so that no struct is taken for one. In a statistic it would pass for an object. */
  constructor(private readonly tags: "plain" | "marked" | "refused") {}

  private get isRows(): boolean {
    return this.tags === "marked";
  }

  /** Leaving a key out of one of these would widen what is deleted or replaced. */
  private selects(name: string): boolean {
    return !this.isRows && (name === "where" || name === "partitions");
  }

  /** `name` is what a message calls the value. */
  write(value: unknown, name: string, depth: number): string {
    switch (typeof value) {
      case "undefined":
        if (this.selects(name)) throw invalid(`${name}: a value is undefined; null stands for NULL`);
        return "null";
      case "boolean":
        return String(value);
      case "string":
        if (!value.isWellFormed()) throw invalid(`${name}: text holds a lone surrogate`);
        return JSON.stringify(value);
      case "number":
        if (Object.is(value, -0)) return this.isRows ? "-0.0" : "0";
        if (Number.isSafeInteger(value)) return String(value);
        // With an exponent, a number too large to be an exact integer is not taken for one.
        return Number.isFinite(value) ? value.toExponential() : this.tagged(name, "float", String(value));
      case "bigint":
        if (value >= -(2n ** 63n) && value < 2n ** 64n) return String(value);
        if (this.isRows)
          return this.tagged(name, BigInt.asIntN(128, value) === value ? "integer" : "decimal", String(value));
        throw invalid(`${name}: an integer does not fit in 64 bits`);
      default:
        if (depth > DEEPEST) throw invalid(`${name}: the value is cyclic, or nested too deep`);
        return value === null ? "null" : this.object(value as object, name, depth + 1);
    }
  }

  private object(value: object, name: string, depth: number): string {
    const kind = kindOf(value);
    switch (kind) {
      case "Object":
        return this.entries(Object.entries(value), name, depth);
      case "Map": {
        const entries = [...(value as Map<unknown, unknown>)];
        if (!this.isRows) return this.entries(entries, name, depth);
        return `{"\\u0000map":${this.write(entries.flat(), name, depth)}}`;
      }
      case "Date": {
        const time = taggedTime(value as Date);
        if (!time) throw invalid(`${name}: the Date is invalid`);
        return this.tagged(name, ...time);
      }
      case "Uint8Array":
        return this.tagged(name, "binary", base64Of(value as Uint8Array));
    }
    if (kind === "Array" || kind === "Set" || (ArrayBuffer.isView(value) && kind !== "DataView")) {
      return this.list(Array.from(value as Iterable<unknown>), name, depth);
    }
    throw invalid(`${name}: a ${kind} cannot be used here`);
  }

  private list(items: unknown[], name: string, depth: number): string {
    // A statistic's list has one type, and JavaScript cannot tell 1 from 1.0.
    const areFloats = items.every(Number.isFinite) && !items.every(Number.isSafeInteger) && !this.isRows;
    return `[${items.map((item) => (areFloats ? Number(item).toExponential() : this.write(item, name, depth))).join()}]`;
  }

  private entries(entries: [unknown, unknown][], name: string, depth: number): string {
    let text = "";
    for (const [key, value] of entries) {
      if (typeof key !== "string") throw invalid(`${name}: a mapping's keys must be text`);
      // The outermost keys are the names of arguments or columns.
      const inner = depth === 1 || name === "arguments" || key.startsWith("custom-") ? key : name;
      if (value === undefined && !this.isRows && !this.selects(name)) continue;
      text += `${text && ","}${this.write(key, name, depth)}:${this.write(value, inner, depth)}`;
    }
    return `{${text}}`;
  }

  private tagged(name: string, tag: string, text: string): string {
    if (this.tags === "refused") throw invalid(`${name}: a statistic cannot hold the ${tag} ${text.slice(0, 40)}`);
    return `{"${this.isRows ? "\\u0000" : ""}${tag}":"${text}"}`;
  }
}

function base64Of(bytes: Uint8Array): string {
  let text = "";
  for (let start = 0; start < bytes.length; start += BASE64_STEP) {
    text += btoa(String.fromCharCode(...bytes.subarray(start, start + BASE64_STEP)));
  }
  return text;
}

const [ofArguments, ofRows, ofStatistics] = [new Writer("plain"), new Writer("marked"), new Writer("refused")];

/** Fails on a value that JSON lacks. */
export function requirePlain(statistics: unknown): void {
  ofStatistics.write(statistics, "arguments", 0);
}

export function stringify(args: unknown): string {
  return ofArguments.write(args, "arguments", 0);
}

export function stringifyRow(row: object): string {
  return ofRows.write(row, "data", 0);
}

export function parse<T>(json: string, integers: Integers): T {
  if (integers === "auto" && !MAY_HOLD_LARGE_INTEGER.test(json)) return JSON.parse(json);
  // Each number is set aside, and its place in that list is parsed in its stead.
  const numbers: (number | bigint)[] = [];
  const tokens = new RegExp(OPENING_OR_NUMBER);
  let [indexed, copied] = ["", 0];
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    const [text] = token;
    if (text === '"') {
      tokens.lastIndex = endOfString(json, tokens.lastIndex);
      continue;
    }
    indexed += json.slice(copied, token.index) + numbers.length;
    copied = tokens.lastIndex;
    numbers.push(/[.eE]/.test(text) ? Number(text) : integerOf(text, integers));
  }
  return JSON.parse(indexed + json.slice(copied), (_, value) => (typeof value === "number" ? numbers[value] : value));
}

function endOfString(json: string, start: number): number {
  let place = start;
  while (place < json.length && json[place] !== '"') place += json[place] === "\\" ? 2 : 1;
  return place + 1;
}
