import type { Backend } from "./backend.js";
import { camelCase, fromWire, type Shape, toWire } from "./casing.js";
import type { Operations } from "./generated/operations.js";
import { operations } from "./generated/shapes.js";
import { type CallOptions, checked } from "./options.js";

export function call<Result>(store: Backend, operation: string, args: unknown, options?: CallOptions): Promise<Result> {
  return store.ask("call", { operation, arguments: args }, checked(options));
}

/** A method for each operation of the table. */
export function operationsOf(store: Backend): Operations {
  const methods = Object.entries<Shape[]>(operations).map(([operation, [given = 0, result = 0]]) => {
    const name = camelCase(operation);
    const method = async (args?: unknown, options?: CallOptions) => {
      return fromWire(await call(store, operation, toWire(args, given, name), options), result);
    };
    return [name, method];
  });
  return Object.fromEntries(methods);
}
