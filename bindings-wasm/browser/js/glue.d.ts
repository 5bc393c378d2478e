/** What `xtask browser` makes of `src/lib.rs`. Errors are thrown as their JSON. */

import type { Bytes } from "./bytes.js";

export interface World {
  now(): number;
  isAlive(opener: number): boolean;
  fillRandom(bytes: Uint8Array<ArrayBuffer>): void;
  reportPanic(message: string): void;
}

export interface Database {
  call(sender: string, operation: string, args: string, requestId: string | undefined): string;
  free(): void;
}

export interface Glue {
  (source: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  Database: new (bytes: Bytes, world: World) => Database;
  compute(name: string, args: string): string;
  reportPanics(world: World): void;
}

export default function createGlue(): Glue;
