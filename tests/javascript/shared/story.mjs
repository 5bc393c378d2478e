// Plays one of the files in tests/data_scenarios, whose README describes their format.

import { play } from "./scenario.mjs";

const camelCase = (name) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

function renamed(object, rename) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [rename(name), value]));
}

/** With the records in its lists. */
function inSnakeCase(result) {
  if (result?.constructor !== Object) return result;
  const fields = Object.entries(result).map(([field, value]) => [
    field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    Array.isArray(value) ? value.map(inSnakeCase) : value,
  ]);
  return Object.fromEntries(fields);
}

/** Those that are given by place, and then an object of the rest. */
function argumentsOf(positional, given) {
  const options = renamed(given, camelCase);
  const named = Object.entries(options).filter(([name]) => !positional.includes(name));
  return [...positional.map((name) => options[name]), Object.fromEntries(named)];
}

/** The handles of one story. */
class Story {
  #opened = {};

  constructor(store, positionals) {
    Object.assign(this, { store, positionals });
  }

  async call(name, given) {
    const [kind, method] = name.split(".").map(camelCase);
    if (!method) return await this.store.call(name, given);
    const handle = await this.#handle(kind, given);
    if (["commit", "abort", "close"].includes(method)) delete this.#opened[kind];
    const result = await handle[method](...argumentsOf(this.positionals[kind][method] ?? [], given));
    if (result?.toArray) return await result.toArray();
    return inSnakeCase(result ?? null);
  }

  async #handle(kind, given) {
    if (kind === "store") return this.store;
    if (kind === "table") {
      const { table } = given;
      delete given.table;
      return await this.store.table(table);
    }
    this.#opened[kind] ??= await this.store[kind === "snapshot" ? "read" : kind]();
    return this.#opened[kind];
  }

  close() {
    return this.store.close();
  }
}

/** `positionals` names the arguments that are given by place, for each kind of handle and each of its methods. */
export function playStory(text, store, positionals) {
  return play(text, new Story(store, positionals));
}
