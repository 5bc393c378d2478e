/** For txnstore's own tests. The package does not export it. */

import { Store } from "./handles.js";
import { Native } from "./native.js";

/** A store whose time moves only by `advance`. All such stores of a process share one clock. */
export async function openWithClock(target: string): Promise<{ store: Store; advance(ms: number): Promise<void> }> {
  const module = new Native("auto");
  const [backend] = await module.open("open", { target, manualClock: true });
  return { store: new Store(backend), advance: (ms) => module.ask("advanceClock", { ms }) };
}
