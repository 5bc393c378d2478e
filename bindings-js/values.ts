/** Column values in JavaScript's own types. */

import { CalendarDate, parseDays, parseSeconds, parseTimestamp } from "./time.js";

const BASE64_STEP = 3 * 4096;

/** A `number` when that is exact and a `bigint` otherwise, or always a `bigint` with `integers: "bigint"`. */
export type Integer = number | bigint;

export type Integers = "auto" | "bigint";

/** Names that are the user's own, which are never renamed. A `Map` keeps the order of names such as `"2"`. */
export type Mapping<T> = Readonly<Record<string, T>> | ReadonlyMap<string, T>;

/** A column value as operations give it. One that JSON lacks is tagged, as in `{ decimal: "1.50" }`. */
export type TaggedValue = boolean | number | bigint | string | Record<string, string>;

/** A column value as an argument. */
export type ColumnValue = TaggedValue | Date | Uint8Array;

/** A column value as the handles give it. Decimals, times of day and UUIDs are text; durations, nanoseconds. */
export type Value = boolean | number | bigint | string | Date | Uint8Array | null;

export function integerOf(value: number | string | bigint, integers: Integers): Integer {
  return integers === "auto" && Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value);
}

export function bytesOf(base64: string): Uint8Array {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
}

export function base64Of(bytes: Uint8Array): string {
  let text = "";
  for (let start = 0; start < bytes.length; start += BASE64_STEP) {
    text += btoa(String.fromCharCode(...bytes.subarray(start, start + BASE64_STEP)));
  }
  return text;
}

export function uuidOf(base64: string): string {
  const digits = Array.from(bytesOf(base64), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** A value from the wire, of a column whose type has this name. */
export function untag(value: TaggedValue | null, type: string, integers: Integers): Value {
  if (value === null || typeof value !== "object") return value;
  const [tag, text = ""] = Object.entries(value)[0] ?? [];
  switch (tag) {
    case "float":
      return Number(text);
    case "decimal":
      // A sum of integers is tagged so once it outgrows 64 bits.
      return type.startsWith("decimal") ? text : integerOf(text, integers);
    case "binary":
      return type === "uuid" ? uuidOf(text) : bytesOf(text);
    case "date":
      return new CalendarDate(parseDays(text));
    case "timestamp":
      return parseTimestamp(text);
    case "duration":
      return integerOf(parseSeconds(text), integers);
    default:
      return text;
  }
}
