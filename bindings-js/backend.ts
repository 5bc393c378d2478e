/** What a host gives the handles: its own store, tables, snapshots and locks, with methods by name. */

import type { Progress } from "./options.js";
import type { Integers } from "./values.js";

export type Arguments = Record<string, unknown>;

/** What travels beside a call. */
export interface Context {
  signal?: AbortSignal;
  /** Takes the place of a thread: calls in one scope are not let wait for each other. */
  scope?: number;
  progress?: (progress: Progress) => void;
  /** A write's rows as JSON, or its IPC bytes. */
  data?: AsyncIterator<string | Uint8Array>;
}

/** A backend that a call made, with what the handle shows without asking, such as a table's name. */
export type Opened<Facts> = [Backend, Facts];

/** Arguments have JavaScript's names and types. Results are as on the wire. */
export interface Backend {
  readonly integers: Integers;
  ask<Result>(method: string, args?: Arguments, context?: Context): Promise<Result>;
  open<Facts>(method: string, args: Arguments, context?: Context): Promise<Opened<Facts>>;
}
