/** A page stops running while it is frozen, or in the back/forward cache. It is told just before, and just after. */

const sleepers = new Set<() => void>();
let suspension: { ended: Promise<void>; end(): void } | undefined;

function suspend(): void {
  if (suspension) return;
  let end = () => {};
  const ended = new Promise<void>((resolve) => (end = resolve));
  suspension = { ended, end };
  for (const sleeper of sleepers) sleeper();
}

function resume(): void {
  suspension?.end();
  suspension = undefined;
}

if (globalThis.document) {
  const first = { capture: true };
  addEventListener("freeze", suspend, first);
  addEventListener("pagehide", ({ persisted }) => persisted && suspend(), first);
  addEventListener("resume", resume, first);
  addEventListener("pageshow", resume, first);
}

/** `sleeper` must do its work at once, since no later task may run. Gives the function that takes it back. */
export function beforeEachSuspension(sleeper: () => void): () => void {
  sleepers.add(sleeper);
  return () => sleepers.delete(sleeper);
}

/** Settles when the page runs again. There is none unless it has been told that it will stop. */
export function resumption(): Promise<void> | undefined {
  return suspension?.ended;
}
