/** How each type of argument reaches a backend, and how each type of result comes back. */

import { answersOf } from "./aggregate.js";
import type { Context } from "./backend.js";
import { askInScope } from "./callbacks.js";
import { fromWire, type Shape, toWire } from "./casing.js";
import { chunksOf, type Data, isData } from "./data.js";
import { invalid } from "./errors.js";
import { operations } from "./generated/shapes.js";
import { type Undefined, valuesJson } from "./given.js";
import type { CallTarget, Request, Sender } from "./handle_methods.js";
import { kindOf } from "./objects.js";
import { Scan } from "./scan.js";

export { listed as names, wholeMilliseconds as milliseconds } from "./options.js";

export function plain(value: unknown): unknown {
  return value;
}

export function fallback(value: unknown): unknown {
  if (value !== undefined && value !== "scan") throw invalid('fallback must be "scan", or left out');
  return value;
}

export function files(value: unknown): unknown {
  return toWire(value, operations.add_files[0].files[0], "files");
}

export function rows(data: Data, request: Request): void {
  sendRows(data, request, "null");
}

function sendRows(data: Data, { args, context }: Request, undefinedIs: Undefined): void {
  args.isStream = !Array.isArray(data);
  context.data = chunksOf(data, undefinedIs);
}

export function keyedRows(data: Data, request: Request): void {
  sendRows(data, request, "absent");
}

export function filter(where: unknown): unknown {
  if (where === undefined || where === null) return undefined;
  if (typeof where === "string") return { sql: where };
  if (isData(where) || !["Object", "Map"].includes(kindOf(where))) {
    throw invalid(`where must be SQL text or an object of columns, not a ${kindOf(where)}`);
  }
  return { columns: valuesJson(where, "where") };
}

export function filterOrKeys(where: unknown, request: Request): unknown {
  return isData(where) ? sendRows(where, request, "mistake") : filter(where);
}

export function values(given: unknown, _: Request, name: string): unknown {
  return given === undefined || given === null ? undefined : valuesJson(given, name);
}

export function progress(callback: Context["progress"], { context }: Request): void {
  context.progress = callback;
}

function ask<Result>(handle: CallTarget, method: string, { args, context }: Request): Promise<Result> {
  return handle.backend.ask(method, args, handle.within?.(context) ?? context);
}

export function asking(shape: Shape): Sender {
  return async (handle, method, request) => fromWire(await ask(handle, method, request()), shape) ?? undefined;
}

export const answering: Sender = async (handle, method, request) => {
  return answersOf(await ask(handle, method, request()), handle.backend.integers);
};

/** For a transaction's write. */
export function writing(shape: Shape): Sender {
  return async (handle, method, request) => {
    const { args, context } = request();
    return fromWire(await handle.write(method, args, context), shape) ?? undefined;
  };
}

/** For a table's write. */
export const committing: Sender = async (handle, method, request) => {
  const { args, context } = request();
  return fromWire(await askInScope(handle.backend, method, args, context));
};

export const scanning: Sender = (handle, method, request) => {
  return new Scan(async (form) => {
    const { args, context: own } = request();
    const context = handle.within?.(own) ?? own;
    const [reader, facts] = await handle.backend.open(method, { ...args, ...form }, context);
    return { reader, facts, context };
  });
};
