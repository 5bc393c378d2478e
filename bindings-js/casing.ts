/** JavaScript's camelCase to and from the snake_case of the wire. Users' own keys are left alone. */

import { invalid } from "./errors.js";
import { operations } from "./generated/shapes.js";
import { entriesOf, kindOf, plainCopy } from "./objects.js";

/**
 * Where a value has names that are txnstore's own: nowhere (0), in each item of a list or a
 * mapping (`[shape]`), or as these fields.
 */
export type Shape = 0 | [Shape] | { [field: string]: Shape };

type Fields = Record<string, Shape>;

const camelNames = new Map<string, string>();

export function camelCase(name: string): string {
  let camel = camelNames.get(name);
  if (camel === undefined) {
    camel = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    camelNames.set(name, camel);
  }
  return camel;
}

/** The shape of an operation's arguments, in the names of the wire. */
export function argumentsShape(operation: unknown): Shape {
  const isKnown = typeof operation === "string" && Object.hasOwn(operations, operation);
  return isKnown ? operations[operation as keyof typeof operations][0] : {};
}

/** The shape of the arguments of a handle's method, of which some hold fields of txnstore's own. */
export function methodShape({ operation }: { operation?: unknown }): Shape {
  const [createTable, files] = [operations.create_table[0], operations.add_files[0].files[0]];
  return { createTable, files, arguments: argumentsShape(operation) };
}

/** Fails on a name that is not among `known`, since ignoring a misspelt one would change what the call does. */
export function refuseUnknown(given: object, known: readonly string[], what: string): void {
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const expected = known.length > 0 ? `expected ${known.join(", ")}` : "it takes none";
  throw invalid(`${what}: unknown name ${JSON.stringify(unknown.slice(0, 100))}; ${expected}`);
}

/** A value of the wrong type passes through, for the store to refuse. */
function convert(value: unknown, shape: Shape, struct: (value: object, fields: Fields) => unknown): unknown {
  if (shape === 0) return value;
  const kind = kindOf(value);
  if (!Array.isArray(shape)) return kind === "Object" ? struct(value as object, shape) : value;
  const item = (one: unknown) => convert(one, shape[0], struct);
  const entry = ([key, one]: [string, unknown]): [string, unknown] => [key, item(one)];
  if (kind === "Array" || kind === "Set") return Array.from(value as unknown[], item);
  if (kind === "Map") return new Map(Array.from(value as Map<string, unknown>, entry));
  return kind === "Object" ? Object.fromEntries(entriesOf(value as object, "a mapping").map(entry)) : value;
}

export function toWire(value: unknown, shape: Shape, what: string): unknown {
  return convert(value, shape, (object, fields) => {
    const given = plainCopy(object, what);
    refuseUnknown(given, Object.keys(fields).map(camelCase), what);
    const wire: Record<string, unknown> = {};
    for (const [field, inner] of Object.entries(fields)) {
      wire[field] = toWire((given as Record<string, unknown>)[camelCase(field)], inner, what);
    }
    return wire;
  });
}

/** The default shape is a flat struct's. */
export function fromWire<T>(value: unknown, shape: Shape = {}): T {
  return convert(value, shape, (wire, fields) => {
    const result: Record<string, unknown> = {};
    for (const [field, inner] of Object.entries(wire)) result[camelCase(field)] = fromWire(inner, fields[field] ?? 0);
    return result;
  }) as T;
}
