/** The methods that hold something for as long as a callback runs. */

import type { Arguments, Backend, Context } from "./backend.js";
import { invalid } from "./errors.js";
import { plainCopy } from "./objects.js";
import { asyncDispose, newScopeNumber, Scope } from "./scopes.js";

export type Callback<Handle, Result> = (handle: Handle) => Result | PromiseLike<Result>;

/** Parts `main?, options?, callback?`, and gives the options with `main` among them. */
export function parted<Options>(given: unknown[], main?: string): [Options, Callback<never, unknown> | undefined] {
  const callback = typeof given.at(-1) === "function" ? (given.pop() as Callback<never, unknown>) : undefined;
  const hasMain = main && (typeof given[0] === "string" || Array.isArray(given[0]) || given.length > 1);
  const [value, options, ...rest] = hasMain ? given : [undefined, ...given];
  if (rest.length > 0 || (value != null && options != null && typeof options !== "object")) {
    throw invalid("expected an object of options, and a callback last");
  }
  if (value == null) return [options as Options, callback];
  return [{ ...plainCopy(options ?? {}, "options"), [main as string]: value } as Options, callback];
}

/** Opens a handle for the callback and ends it afterwards. With no callback, the handle is the caller's. */
export async function holding<Handle extends AsyncDisposable>(
  open: (scope: number) => Promise<Handle>,
  callback: Callback<never, unknown> | undefined,
  finish = (handle: Handle) => handle[asyncDispose](),
): Promise<unknown> {
  if (!callback) return await open(newScopeNumber());
  return await Scope.during(async (scope) => {
    const handle = await open(scope.number);
    try {
      const result = await scope.enter(() => callback(handle as never));
      await finish(handle);
      return result;
    } catch (error) {
      // The first error is the one to report. What cannot be ended now is tried again in the background.
      await handle[asyncDispose]().then(undefined, () => {});
      throw error;
    }
  });
}

/** For a call that takes locks and releases them itself. */
export function askInScope<Result>(
  backend: Backend,
  method: string,
  args: Arguments,
  context: Context,
): Promise<Result> {
  return Scope.during((scope) => backend.ask(method, args, { ...context, scope: scope.number }));
}
