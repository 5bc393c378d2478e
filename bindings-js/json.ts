/** JSON that keeps every value: `JSON.stringify` drops some, and `JSON.parse` rounds large integers. */

import type { Shape } from "./casing.js";
import { invalid, TxnstoreError } from "./errors.js";
import { entriesOf, isList, kindOf } from "./objects.js";
import { taggedTime } from "./time.js";
import { base64Of, type Integers, integerOf } from "./values.js";

/** Room for a value at the store's limit inside any request. It is also what stops a cyclic one. */
const DEEPEST = 64;
const MAY_HOLD_LARGE_INTEGER = /\d{16}/;
const OPENING_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;

/** A column's value is tagged where JSON lacks it. A statistic cannot be, since a tag would pass for an object. */
type Meaning = "setting" | "columnValue" | "statistic";

/** The fields of txnstore's own that hold a caller's values, at any depth. */
const MEANINGS = new Map<string, Meaning>([
  ["partition", "columnValue"],
  ["partitions", "columnValue"],
  ["replace", "columnValue"],
  ["min", "columnValue"],
  ["max", "columnValue"],
  ["sum", "columnValue"],
  ["values", "statistic"],
  ["expect", "statistic"],
]);

/** Where a value is among a call's arguments. */
interface Place {
  /** What a message calls it. */
  name: string;
  shape: Shape;
  meaning: Meaning;
  depth: number;
  /** Within a statistic's list. */
  slot?: Slot;
}

/** The values that must have one type: a list's items, and in turn their items or their fields of one name. */
class Slot {
  hasFloat = false;
  readonly #inner = new Map<string | undefined, Slot>();

  /** That of a field, or with no name of the items. */
  inner(name?: string): Slot {
    const slot = this.#inner.get(name) ?? new Slot();
    this.#inner.set(name, slot);
    return slot;
  }

  /** JavaScript cannot tell 1 from 1.0, so a whole number is a float where another number is. */
  write(value: number): string {
    const text = numberJson(value);
    const isFloat = /[.e]/.test(text);
    this.hasFloat ||= isFloat;
    return this.hasFloat && !isFloat ? `${text}.0` : text;
  }
}

/** `shape` tells txnstore's own fields, which `undefined` leaves out, from the caller's keys, where it is refused. */
export function stringify(args: unknown, shape: Shape = {}): string {
  return write(args ?? null, { name: "arguments", shape, meaning: "setting", depth: 0 });
}

/** Gives the error, as JSON, if a list of this length is too long. */
type ListLimit = (length: number, isInFilter: boolean) => string | null | undefined;

let refusalOfList: ListLimit | undefined;

/** For a host that can ask the store's limits without a call. */
export function limitListsWith(limit: ListLimit): void {
  refusalOfList = limit;
}

/** Fails if the store would refuse a list for its length, which saves writing it out. */
export function checkList(list: Iterable<unknown>, name: string, isInFilter: boolean): void {
  const { length, size } = list as { length?: number; size?: number };
  const refusal = refusalOfList?.(length ?? size ?? 0, isInFilter);
  if (!refusal) return;
  const error = JSON.parse(refusal);
  throw new TxnstoreError({ ...error, message: `${name}: ${error.message}` });
}

export function wellFormed(text: string, name: string): string {
  if (!text.isWellFormed()) throw invalid(`${name}: text holds a lone surrogate`);
  return text;
}

export function textJson(text: string, name: string): string {
  return JSON.stringify(wellFormed(text, name));
}

/** Of a finite number. With an exponent, one too large to be an exact integer is not taken for one. */
export function numberJson(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  return Number.isSafeInteger(value) ? String(value) : value.toExponential();
}

export function fitsIn64Bits(value: bigint): boolean {
  return value >= -(2n ** 63n) && value < 2n ** 64n;
}

function write(value: unknown, place: Place): string {
  switch (typeof value) {
    case "undefined":
      throw invalid(`${place.name}: a value is undefined; null stands for NULL, or for what is absent`);
    case "boolean":
      return String(value);
    case "string":
      return textJson(value, place.name);
    case "number":
      if (value === 0 && place.meaning === "setting") return "0";
      if (!Number.isFinite(value)) return tagged("float", String(value), place);
      return place.slot ? place.slot.write(value) : numberJson(value);
    case "bigint":
      if (place.slot?.hasFloat && fitsIn64Bits(value) && BigInt(Number(value)) === value) return `${value}.0`;
      if (fitsIn64Bits(value)) return String(value);
      if (place.meaning === "columnValue") return tagged("decimal", String(value), place);
      throw invalid(`${place.name}: an integer does not fit in 64 bits`);
    default:
      if (place.depth > DEEPEST) throw invalid(`${place.name.slice(0, 100)}: the value is cyclic, or nested too deep`);
      return value === null ? "null" : writeObject(value as object, place);
  }
}

function writeObject(value: object, place: Place): string {
  const kind = kindOf(value);
  if (kind === "Object" || kind === "Map") return writeEntries(entriesOf(value, place.name), place);
  if (kind === "Date") return tagged(...taggedTime(value as Date, place.name), place);
  if (kind === "Uint8Array") return tagged("binary", base64Of(value as Uint8Array), place);
  if (!isList(value, kind)) throw invalid(`${place.name}: a ${kind} cannot be used here`);
  checkList(value, place.name, false);
  return writeList(Array.from(value), place);
}

function writeList(items: unknown[], place: Place): string {
  if (place.meaning === "statistic" && !place.slot) {
    const typed = { ...place, slot: new Slot() };
    // The first pass finds the floats.
    writeList(items, typed);
    return writeList(items, typed);
  }
  const inner = placeOfItem(place, place.name);
  return `[${items.map((item) => write(item, inner)).join()}]`;
}

function writeEntries(entries: [string, unknown][], place: Place): string {
  const fields = place.shape === 0 || Array.isArray(place.shape) ? undefined : place.shape;
  const written: string[] = [];
  for (const [key, value] of entries) {
    if (fields && value === undefined) continue;
    const inner = fields
      ? placeOfField(place, key, fields)
      : placeOfItem(place, `${place.name}: ${JSON.stringify(key.slice(0, 100))}`, key);
    written.push(`${textJson(key, place.name)}:${write(value, inner)}`);
  }
  return `{${written.join()}}`;
}

function placeOfField({ depth }: Place, name: string, fields: Record<string, Shape>): Place {
  const shape = Object.hasOwn(fields, name) ? (fields[name] as Shape) : 0;
  return { name, shape, meaning: MEANINGS.get(name) ?? "setting", depth: depth + 1 };
}

function placeOfItem({ shape, meaning, depth, slot }: Place, name: string, key?: string): Place {
  return { name, shape: Array.isArray(shape) ? shape[0] : 0, meaning, depth: depth + 1, slot: slot?.inner(key) };
}

function tagged(tag: string, text: string, { name, meaning }: Place): string {
  if (meaning === "statistic") throw invalid(`${name}: a statistic cannot hold the ${tag} ${text.slice(0, 40)}`);
  return `{"${tag}":"${text}"}`;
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
