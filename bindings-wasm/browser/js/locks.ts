/** Web Locks. Only workers take them, so that ending a worker lets go of all that its opener holds. */

/** The locks of a worker that was ended can outlast it by a moment. */
const HOLDER_PATIENCE_MS = 500;
const KNOCK_MS = 100;

export type Release = () => Promise<unknown>;

/** Waits for the lock. With `ifAvailable` it gives nothing if it would have to. */
export function hold(name: string, options: LockOptions = {}): Promise<Release | undefined> {
  return new Promise((resolve, reject) => {
    const held: Promise<unknown> = navigator.locks.request(name, options, (lock) => {
      if (!lock) return resolve(undefined);
      return new Promise<void>((release) => {
        resolve(() => {
          release();
          return held;
        });
      });
    });
    held.catch(reject);
  });
}

export async function holdUnlessTaken(name: string, mode: LockMode): Promise<Release | undefined> {
  const atOnce = await hold(name, { mode, ifAvailable: true });
  return atOnce ?? (await hold(name, { mode, signal: AbortSignal.timeout(HOLDER_PATIENCE_MS) }).catch(() => undefined));
}

/** Chromium drops a page from the back/forward cache for a new request for its lock, but not for one that was waiting. */
export function knock(name: string): void {
  navigator.locks.request(name, { mode: "shared", signal: AbortSignal.timeout(KNOCK_MS) }, () => {}).catch(() => {});
}
