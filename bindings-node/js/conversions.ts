/** The shared conversions, and that of the one type which only Node has. */

import { fileURLToPath } from "node:url";
import { invalid } from "../../bindings-js/errors.js";

export * from "../../bindings-js/conversions.js";

/** A `file:` URL as its path; anything else as it is. */
export function path(target: string | URL): string {
  try {
    return target instanceof URL ? (target.protocol === "file:" ? fileURLToPath(target) : target.href) : target;
  } catch (cause) {
    throw invalid((cause as Error).message);
  }
}
