/** The ways to a store's engine: in this thread, or in whichever tab owns it. */

import { MemoryFile } from "./bytes.js";
import { Engine } from "./engine.js";
import type { Caller, Reply, Request } from "./protocol.js";

const ONLY_OPENER = 1;

export interface Transport {
  /** The store's directory in OPFS; none for one in memory. */
  readonly root: string | undefined;
  /** Never rejects. */
  send(caller: Caller, request: Request): Promise<Reply>;
  /** Makes the files in a directory durable. */
  flush(directory: string): Promise<void>;
  /** A pause that keeps no process running, and that a hidden tab does not draw out. It gives an error if it cannot. */
  sleep(ms: number): Promise<Reply | undefined>;
  close(): Promise<void>;
}

export function inMemory(module: WebAssembly.Module): Transport {
  const engine = new Engine(module, new MemoryFile(), () => true);
  return {
    root: undefined,
    send: (caller, request) => engine.call({ ...caller, opener: ONLY_OPENER }, request),
    flush: async () => {},
    sleep: (ms) => new Promise((resolve) => (setTimeout(() => resolve(undefined), ms) as { unref?(): void }).unref?.()),
    close: async () => engine.close(),
  };
}
