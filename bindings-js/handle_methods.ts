/** Makes the handles' methods from the table of data calls. Their types are in `generated/data_calls.ts`. */

import type { Arguments, Backend, Context } from "./backend.js";
import { kindOf } from "./objects.js";
import { type CallOptions, checked } from "./options.js";

/** What a data call needs of a store, table, snapshot or transaction. */
export interface CallTarget {
  backend: Backend;
  /** A snapshot's or a transaction's. */
  within?(context: Context): Context;
  /** A transaction's. */
  write(method: string, args: Arguments, context: Context): Promise<unknown>;
}

export interface Request {
  args: Arguments;
  context: Context;
}

/** Gives an argument as the backend takes it. What travels beside the arguments it puts in the request. */
export type Conversion = (value: never, request: Request, name: string) => unknown;

/** Makes the call, and gives the method's result. `request` is a function, since a scan checks nothing until read. */
export type Sender = (handle: CallTarget, method: string, request: () => Request) => unknown;

interface DataCall {
  send: Sender;
  positional: Record<string, Conversion>;
  /** Left out if the method takes no options. */
  named?: Record<string, Conversion>;
}

export type DataCalls = Record<string, DataCall>;

export function addDataCalls(kind: { prototype: object }, calls: DataCalls): void {
  for (const [name, call] of Object.entries(calls)) {
    const method = function (this: CallTarget, ...given: unknown[]) {
      return call.send(this, name, () => requestOf(call, given));
    };
    Object.defineProperty(method, "name", { value: name });
    Object.defineProperty(kind.prototype, name, { value: method, writable: true, configurable: true });
  }
}

/** A tag stands for the moment that is otherwise given by place, so its options may take that place. */
function hasTag(options: unknown): boolean {
  return kindOf(options) === "Object" && "tag" in (options as object);
}

function requestOf({ positional, named }: DataCall, given: unknown[]): Request {
  const byPlace = Object.entries(positional);
  if (named?.tag && given.length === byPlace.length && hasTag(given.at(-1))) given.splice(-1, 0, undefined);
  const last = named && (given[byPlace.length] as (CallOptions & Arguments) | undefined);
  const options = checked(last, ...Object.keys(named ?? {}));
  const request: Request = { args: {}, context: { signal: options.signal } };
  for (const [place, [name, convert]] of byPlace.entries()) {
    request.args[name] = convert(given[place] as never, request, name);
  }
  for (const [name, convert] of Object.entries(named ?? {})) {
    // An option that is null is one that was left out.
    request.args[name] = convert((options[name] ?? undefined) as never, request, name);
  }
  return request;
}
