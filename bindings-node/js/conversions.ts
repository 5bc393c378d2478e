/** The shared conversions, and those for the types that only Node has. */

import { fileURLToPath } from "node:url";
import { invalid } from "../../bindings-js/errors.js";
import type { Request, Sender } from "../../bindings-js/handle_methods.js";
import { chunksOf, type Data } from "./data.js";
import { Scan } from "./scan.js";

export * from "../../bindings-js/conversions.js";
export { filterJson as filter } from "./given.js";

export function rows(data: Data, { args, context }: Request, omitsUndefined = false): void {
  args.isStream = !Array.isArray(data);
  context.data = chunksOf(data, { omitsUndefined });
}

export function keyedRows(data: Data, request: Request): void {
  rows(data, request, true);
}

/** A `file:` URL as its path; anything else as it is. */
export function path(target: string | URL): string {
  try {
    return target instanceof URL ? (target.protocol === "file:" ? fileURLToPath(target) : target.href) : target;
  } catch (cause) {
    throw invalid((cause as Error).message);
  }
}

export const scanning: Sender = (handle, method, request) => {
  return new Scan(async (form) => {
    const { args, context: own } = request();
    const context = handle.within?.(own) ?? own;
    const [reader, facts] = await handle.backend.open(method, { ...args, ...form }, context);
    return { reader, facts, context };
  });
};
