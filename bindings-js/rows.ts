/** Makes objects of the pages of a scan. `src/rows/pages.rs` writes them. */

import { invalid } from "./errors.js";
import { placed } from "./given.js";
import { CalendarDate, timestampOf } from "./time.js";
import { bytesOf, type Integer, type Integers, integerOf, uuidOf } from "./values.js";

/** A row as a scan gives it. Lists are arrays, structs are objects, and maps are `Map`s. */
export type Row = Record<string, unknown>;

export type Page = [count: number, columns: unknown[][]];

type Form =
  | { kind: "plain" | "integer" | "float" | "binary" | "uuid" | "date" }
  | { kind: "timestamp"; nanos: Integer; zoned: boolean }
  | { kind: "duration"; nanos: Integer }
  | { kind: "list"; item: Form }
  | { kind: "struct"; fields: Fields }
  | { kind: "map"; key: Form; value: Form };

type Fields = [name: string, form: Form][];
type Read = (cell: never) => unknown;

function reader(form: Form, integers: Integers): (cell: unknown) => unknown {
  const read = presentReader(form, integers);
  return (cell) => (cell === null ? null : read(cell as never));
}

function presentReader(form: Form, integers: Integers): Read {
  switch (form.kind) {
    case "plain":
      return (cell) => cell;
    case "integer":
      return (cell) => integerOf(cell, integers);
    case "float":
      return Number;
    case "binary":
      return bytesOf;
    case "uuid":
      return uuidOf;
    case "date":
      return (days) => new CalendarDate(Number(days));
    case "timestamp":
      return (count) => timestampOf(BigInt(count) * BigInt(form.nanos), form.zoned);
    case "duration":
      return (count) => integerOf(BigInt(count) * BigInt(form.nanos), integers);
    case "list": {
      const item = reader(form.item, integers);
      return (items: unknown[]) => items.map(item);
    }
    case "struct": {
      const struct = structReader(form.fields, integers);
      return (cells: unknown[]) => struct((place) => cells[place]);
    }
    case "map": {
      const [key, value] = [reader(form.key, integers), reader(form.value, integers)];
      return (pairs: unknown[][]) => mapOf(pairs.map((pair) => [key(pair[0]), value(pair[1])]));
    }
  }
}

/** Fails where a `Map` would lose an entry, or make a key 0 of -0. */
function mapOf(entries: [unknown, unknown][]): Map<unknown, unknown> {
  const map = new Map(entries);
  if (map.size === entries.length && !entries.some(([key]) => Object.is(key, -0))) return map;
  const cause = map.size === entries.length ? "has the key -0" : "repeats a key";
  throw invalid(`its map ${cause}, which a Map cannot hold; read it with toIPC, or leave the column out`);
}

/** `about` has the last word on the error of a field. */
function structReader(
  fields: Fields,
  integers: Integers,
  about = (error: unknown, _name: string) => error,
): (cellAt: (place: number) => unknown) => Row {
  const readers = fields.map(([name, form], place) => ({ name, place, read: reader(form, integers) }));
  // A copy of this has each name as its own, so that even `__proto__` is only a column.
  const blank: Row = Object.fromEntries(fields.map(([name]) => [name, null]));
  return (cellAt) => {
    const row = { ...blank };
    for (const { name, place, read } of readers) {
      try {
        row[name] = read(cellAt(place));
      } catch (error) {
        throw about(error, name);
      }
    }
    return row;
  };
}

/** For the pages of one reading, in order. */
export function rowReader(fields: Fields, integers: Integers): (page: Page) => Row[] {
  let rowNumber = -1;
  const struct = structReader(fields, integers, (error, name) => placed(error, rowNumber, name));
  return ([count, columns]) =>
    Array.from({ length: count }, (_, row) => {
      rowNumber++;
      return struct((at) => columns[at]?.[row]);
    });
}
