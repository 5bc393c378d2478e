/** What `xtask browser` makes of `src/lib.rs`. Errors are thrown as their JSON. */

import type { Bytes } from "./bytes.js";
import type { Connection } from "./connection.js";

export interface World {
  now(): number;
  isAlive(opener: number): boolean;
  hasRoom(): boolean;
  fillRandom(bytes: Uint8Array<ArrayBuffer>): void;
  reportPanic(message: string): void;
}

export interface Database {
  call(sender: string, operation: string, args: string, requestId: string | undefined): string;
  copyRecords(sender: string, root: string, into: Bytes): string;
  free(): void;
}

export interface Handle {
  start(method: string, args: string, scope: number): Job;
  startStep(name: string, args: string, scope: number, opens: boolean): Job;
  free(): void;
}

export interface Job {
  /** Its result, or nothing while it waits. */
  poll(port: Port, isStopped: boolean): string | undefined;
  free(): void;
}

/** What a job calls. `src/job.rs` says why. */
export interface Port {
  readonly caller: number;
  request(service: string, name: string, args: string): void;
  takeReply(): string | undefined;
  wake(): void;
  keep(handle: Handle): void;
  spawn(job: Job): void;
}

export interface Glue {
  (source: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  Database: new (bytes: Bytes, world: World) => Database;
  Handle: new (connection: Connection) => Handle;
  compute(name: string, args: string): string;
  refusalOfList(length: number, isInFilter: boolean): string | undefined;
  reportPanics(listener: Pick<World, "reportPanic">): void;
}

export default function createGlue(): Glue;
