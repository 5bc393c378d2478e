/** Tells those who wait that their store has been closed. */
export class Closing {
  readonly #waiters = new Set<() => void>();
  #hasCome = false;

  /** A store that acts as a user closes with its parent. */
  constructor(private readonly parent?: Closing) {}

  get hasCome(): boolean {
    return this.#hasCome || this.parent?.hasCome === true;
  }

  announce(): void {
    this.#hasCome = true;
    for (const wake of [...this.#waiters]) wake();
  }

  listen(wake: () => void): void {
    this.#waiters.add(wake);
    this.parent?.listen(wake);
  }

  forget(wake: () => void): void {
    this.#waiters.delete(wake);
    this.parent?.forget(wake);
  }
}
