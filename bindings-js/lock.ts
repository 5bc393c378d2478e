import type { Backend } from "./backend.js";
import { asyncDispose } from "./scopes.js";
import type { Integer } from "./values.js";

/** A lock or a mutex that is held, and kept alive, until it is released, its callback ends, or it is collected. */
export class Lock {
  readonly lockId: Integer;
  readonly #backend: Backend;

  /** @internal */
  constructor(backend: Backend, lockId: Integer) {
    this.lockId = lockId;
    this.#backend = backend;
  }

  /** Rejects as `no_such_lock` unless it is held, as after a time-out or another's `unlock`. */
  async check(): Promise<void> {
    await this.#backend.ask("check");
  }

  /** Rejects as `no_such_lock` if it was lost meanwhile. So does the end of its callback, unless that has thrown. */
  async release(): Promise<void> {
    await this.#backend.ask("release");
  }

  async [asyncDispose](): Promise<void> {
    await this.release();
  }
}
