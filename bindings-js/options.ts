/** The options that the handles share, and their checking. */

import { refuseUnknown } from "./casing.js";
import { invalid } from "./errors.js";
import type { PartitionsArgument } from "./generated/operations.js";
import { kindOf, plainCopy } from "./objects.js";
import type { Integer, Integers } from "./values.js";

export interface CallOptions {
  /** Stops a wait or long work, which then rejects with the signal's reason. A lock request is withdrawn. */
  signal?: AbortSignal;
}

export interface WaitOptions extends CallOptions {
  /** How long to wait for each lock; by default the store's `lock_timeout_ms`. */
  timeoutMs?: number;
}

/** For a table's write, which is a transaction of its own. */
export interface CommitOptions extends WaitOptions {
  /** Shown with its locks, and kept with its commit. */
  label?: string;
}

export interface SelectOptions extends CallOptions {
  /** A list of partitions, or a value or a list of values for any of the keys; by default all. */
  partitions?: PartitionsArgument;
}

/** How far long work has come. */
export interface Progress {
  stage: "compact" | "clean" | "analyze" | "backup";
  table: string;
  /** The stage's finished steps, which are partitions or, when cleaning, tables. */
  done: Integer;
  total: Integer;
  /** From 0 to 1, counting what is done of the current step. */
  fraction: number;
}

export interface ProgressOptions extends CallOptions {
  /** Called at each step. An exception from it stops the work. */
  progress?: (progress: Progress) => void;
}

export interface OpenOptions {
  /** Keeps every other opener out. */
  exclusive?: boolean;
  /** Makes the store if it is missing. The default. */
  create?: boolean;
  /** Refuses every write, as `unmodifiable`. The store must exist. */
  readOnly?: boolean;
  /** Keeps the store compacted and cleaned in the background. Of many such openers, one at a time works. Its failures are warnings. */
  maintain?: boolean;
  /** The label on its transactions, locks and commits. */
  user?: string;
  /** Limits it to the rights of this token's user. */
  token?: string;
  /** With `"bigint"`, every integer comes back as one. */
  integers?: Integers;
}

/** @internal */
export const OPEN_OPTIONS = ["exclusive", "create", "readOnly", "maintain", "user", "token", "integers"] as const;

/** A plain copy of the options, unless they hold a name that is neither `signal` nor one of `known`. */
export function checked<T extends object>(options: T | null | undefined, ...known: (keyof T & string)[]): T {
  if (options === undefined || options === null) return {} as T;
  if (kindOf(options) !== "Object") throw invalid(`options must be an object, not a ${kindOf(options)}`);
  const given = plainCopy(options, "options");
  refuseUnknown(given, [...known, "signal"], "options");
  const { signal, progress } = given as ProgressOptions;
  if (signal != null && typeof signal.throwIfAborted !== "function") throw invalid("signal must be an AbortSignal");
  if (progress != null && typeof progress !== "function") throw invalid("progress must be a function");
  return given;
}

export function wholeMilliseconds(timeoutMs: unknown): number | undefined {
  return timeoutMs === undefined || timeoutMs === null ? undefined : milliseconds(timeoutMs, "timeoutMs");
}

export function milliseconds(given: unknown, name: string): number {
  if ((typeof given !== "number" && typeof given !== "bigint") || !(given >= 0)) {
    throw invalid(`${name} must be a number of milliseconds that is not negative`);
  }
  return Math.min(Math.ceil(Number(given)), Number.MAX_SAFE_INTEGER);
}

export function integersOption({ integers = "auto" }: OpenOptions): Integers {
  if (integers !== "auto" && integers !== "bigint") throw invalid('integers must be "auto" or "bigint"');
  return integers;
}

/** One name stands for a list of it. */
export function listed<T>(names: T | string): T | string[] {
  return typeof names === "string" ? [names] : names;
}
