/** What a caller's object holds. `Object.entries` and spreading pass over its getters, and all that it inherits. */

import { invalid } from "./errors.js";

/** Unlike `instanceof`, it also knows an object from another realm. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** Whether it is an array, a `Set` or a typed array. */
export function isList(value: object, kind: string): value is Iterable<unknown> {
  return kind === "Array" || kind === "Set" || (ArrayBuffer.isView(value) && kind !== "DataView");
}

/** The entries of a `Map`, or the properties of an object. `what` is what a message calls it. */
export function entriesOf(value: object, what: string): [string, unknown][] {
  if (kindOf(value) !== "Map") return propertiesOf(value, what);
  const entries = [...(value as Map<string, unknown>)];
  if (entries.some(([key]) => typeof key !== "string")) throw invalid(`${what}: the keys of a Map must be text here`);
  return entries;
}

/** Fails on an object that keeps its data elsewhere, such as in private fields. */
export function propertiesOf(object: object, what: string): [string, unknown][] {
  const properties = readProperties(object, what);
  if (Symbol.iterator in object) throw invalid(`${what}: the object is iterable; pass an array or a Map of it`);
  if (showsOtherData(object, properties)) {
    throw invalid(`${what}: the object's toJSON gives what its properties do not hold; pass what it gives instead`);
  }
  if (properties.length === 0 && typeof object.constructor === "function" && object.constructor.name !== "Object") {
    throw invalid(`${what}: this instance of a class has no properties and no getters`);
  }
  return properties;
}

/** The same options in an object that can be spread. */
export function plainCopy<T extends object>(object: T, what: string): T {
  return Object.fromEntries(readProperties(object, what)) as T;
}

/** Every property that reading the object would give, but for its methods. */
function readProperties(object: object, what: string): [string, unknown][] {
  const properties: [string, unknown][] = [];
  for (const name of namesOf(object)) {
    const value = (object as Record<string, unknown>)[name];
    if (typeof value !== "function" || isOwnEnumerable(object, name)) properties.push([name, value]);
  }
  for (const symbol of Object.getOwnPropertySymbols(object)) {
    if (isOwnEnumerable(object, symbol)) throw invalid(`${what}: the key ${String(symbol)} is not text`);
  }
  return properties;
}

function isOwnEnumerable(object: object, key: PropertyKey): boolean {
  return Object.prototype.propertyIsEnumerable.call(object, key);
}

function namesOf(object: object): Iterable<string> {
  const own = Object.getOwnPropertyNames(object);
  const parent = Object.getPrototypeOf(object);
  // Each realm has an `Object.prototype` of its own.
  if (parent === null || parent === Object.prototype || Object.hasOwn(parent, "isPrototypeOf")) return own;
  return new Set([...own, ...namesOf(parent)]);
}

/** As a library's decimal or date does, whose properties are only its workings. */
function showsOtherData(object: { toJSON?: unknown }, properties: [string, unknown][]): boolean {
  if (!("toJSON" in object) || typeof object.toJSON !== "function") return false;
  const shown = object.toJSON();
  const names = new Set(properties.map(([name]) => name));
  return kindOf(shown) !== "Object" || Object.keys(shown).some((name) => !names.has(name));
}
