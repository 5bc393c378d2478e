/** The ways to a store's engine: in this thread, or in whichever tab owns it. */

import { MemoryFile } from "./bytes.js";
import { Engine } from "./engine.js";
import { keepRunning } from "./node.js";
import type { Caller, Reply, Request } from "./protocol.js";
import type { Files } from "./rows/files.js";
import { MemoryFiles } from "./rows/memory_files.js";

const ONLY_OPENER = 1;

export interface Transport {
  /** The store's directory in OPFS; none for one in memory. */
  readonly root: string | undefined;
  /** The data files of a store in memory. */
  readonly files?: Files;
  /** Never rejects. */
  send(caller: Caller, request: Request): Promise<Reply>;
  /** The sign of life that it now shows to the others. */
  opener(): Promise<number>;
  isAlive(opener: number): Promise<boolean>;
  /** A pause that keeps no process running, and that a hidden tab does not draw out. It gives an error if it cannot. */
  sleep(ms: number): Promise<Reply | undefined>;
  close(): Promise<void>;
}

export function inMemory(module: WebAssembly.Module): Transport {
  const engine = new Engine(module, new MemoryFile(), () => true);
  return {
    root: undefined,
    files: new MemoryFiles(),
    send: (caller, request) => engine.call({ ...caller, opener: ONLY_OPENER }, request),
    opener: async () => ONLY_OPENER,
    isAlive: async () => true,
    sleep: (ms) => new Promise((resolve) => keepRunning(setTimeout(resolve, ms, undefined), false)),
    close: async () => engine.close(),
  };
}
