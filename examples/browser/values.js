// Values as text that can be edited, and back. The store is the judge: text that fits no rule here is passed on
// as it is, and is refused with an error that names the column.

import { CalendarDate } from "txnstore-wasm";

const INTEGER = /^[-+]?\d+$/;
const NUMBER = /^([-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|Infinity)|NaN)$/;

/** A value that JSON lacks, with the tag by which the store takes it. */
function tagged(value) {
  if (value instanceof CalendarDate) return { date: value.toJSON() };
  if (value instanceof Date) return { timestamp: value.toJSON() };
  if (value instanceof Uint8Array) return { binary: value.toBase64() };
  if (typeof value === "number" && !Number.isFinite(value)) return { float: String(value) };
  return undefined;
}

function toJson(key) {
  // The replacer's own argument has been through `toJSON`.
  const value = this[key];
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  return value instanceof Map ? [...value] : (tagged(value) ?? value);
}

function fromJson(_key, value, { source }) {
  return INTEGER.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
}

/** Lists, structs and maps are JSON, and bytes are Base64. */
export function textOf(value) {
  if (value === null) return "";
  if (typeof value !== "object") return String(value);
  return Object.values(tagged(value) ?? {})[0] ?? JSON.stringify(value, toJson);
}

export function parse(text, type) {
  const [kind, trimmed] = [type.match(/^[a-z_]+/)[0], text.trim()];
  switch (kind) {
    case "bool":
      return ["true", "false"].includes(trimmed) ? trimmed === "true" : text;
    case "int":
    case "uint":
    case "duration":
      return INTEGER.test(trimmed) ? BigInt(trimmed) : text;
    case "float":
      return NUMBER.test(trimmed) ? nearest(Number(trimmed), type) : text;
    case "date":
    case "timestamp":
      return { [kind]: trimmed };
    case "binary":
    case "fixed_size_binary":
      return { binary: trimmed };
    case "list":
    case "fixed_size_list":
    case "struct":
    case "map":
      try {
        return JSON.parse(text, fromJson);
      } catch {
        return text;
      }
    default:
      return text;
  }
}

/** The store never rounds, and a narrow float has no 0.1. A number that is out of its range is left to be refused. */
function nearest(number, type) {
  const rounded = { float16: Math.f16round, float32: Math.fround }[type]?.(number);
  return Number.isFinite(rounded) && rounded !== 0 ? rounded : number;
}
