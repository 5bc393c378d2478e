/// <reference lib="esnext.disposable" preserve="true" />

/**
 * The store refuses to let a scope wait for a lock that it holds itself, and tells scopes apart by
 * number. A callback lends its number to one of the calls that it makes at a time: that call then
 * cannot wait for the callback's own locks, and those that run beside it still queue behind it.
 */

/** The part of Node's `AsyncLocalStorage` that is needed. */
interface Tracker {
  getStore(): Scope | undefined;
  run<T>(scope: Scope | undefined, work: () => T): T;
}

let tracker: Tracker | undefined;
let lastNumber = 0;

/** Without one, as in a browser, every scope stands alone. */
export function trackScopesWith(given: Tracker): void {
  tracker = given;
}

export function newScopeNumber(): number {
  return ++lastNumber;
}

/** For work that many callers share, which is not the call of whichever set it off. */
export function outsideScopes<T>(work: () => T): T {
  return tracker ? tracker.run(undefined, work) : work();
}

export class Scope {
  readonly number: number;
  readonly #lender: Scope | undefined;
  #isLent = false;
  #hasEnded = false;

  private constructor(lender: Scope | undefined) {
    this.#lender = lender;
    this.number = lender?.number ?? newScopeNumber();
  }

  /** Runs `work` in a scope that lasts until it settles. */
  static async during<T>(work: (scope: Scope) => Promise<T>): Promise<T> {
    const outer = tracker?.getStore();
    const lender = outer && !outer.#isLent && !outer.#hasEnded ? outer : undefined;
    if (lender) lender.#isLent = true;
    const scope = new Scope(lender);
    try {
      return await work(scope);
    } finally {
      scope.#hasEnded = true;
      scope.#giveBack();
    }
  }

  /** Runs the user's callback, whose calls are then within this scope. */
  enter<T>(callback: () => T): T {
    return tracker ? tracker.run(this, callback) : callback();
  }

  #giveBack(): void {
    if (!this.#lender || !this.#hasEnded || this.#isLent) return;
    this.#lender.#isLent = false;
    this.#lender.#giveBack();
  }
}

/** A host that lacks `await using` has no such symbol, and compilers then use this one. */
export const asyncDispose: typeof Symbol.asyncDispose = (Symbol.asyncDispose ??
  Symbol.for("Symbol.asyncDispose")) as never;
