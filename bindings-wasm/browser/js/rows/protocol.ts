/**
 * What passes between a page and a runner, which is one instance of the second module, in a worker.
 *
 * A runner has one data call at a time. It asks its page for all but the files of OPFS, and waits for each reply.
 */

import type { Refusal } from "../protocol.js";

export type Soon<T> = T | Promise<T>;

export interface NewRunner {
  module: WebAssembly.Module;
  port: MessagePort;
  /** Tells it from the page's other runners. */
  number: number;
  /** Under Node, where a runner blocks its thread. It counts the messages that have been sent to it. */
  doorbell?: Int32Array;
}

/** What a data call is made on. */
export type Target = "store" | { table: string } | "session" | "directory";

export interface Wanted {
  /** The store's directory in OPFS; none for one in memory. */
  root: string | undefined;
  on: Target;
  method: string;
  /** JSON. */
  args: string;
}

export interface Ask {
  name: string;
  /** JSON. */
  args: string;
  bytes: Uint8Array<ArrayBuffer>;
}

export type Provided = { result: string | Uint8Array<ArrayBuffer> } | Refusal;

export interface Ending {
  outcome: { result: string } | Refusal;
  /** Whether the instance is not to be used again. */
  isSpent: boolean;
  /** Whether its worker went, at whatever point the call had reached. */
  hasDied?: boolean;
}

export type ToRunner = { start: Wanted } | { reply: Provided } | { stop: true };
/** Under Node a runner's thread is ended instead. */
export type Farewell = { end: true };
export type FromRunner = Ask | Ending;
