/** What only a worker can do in OPFS: hold a file, and so make it durable. */

import type { SyncFile } from "./bytes.js";

interface SyncFileHandle {
  createSyncAccessHandle(): Promise<SyncFile>;
}

/** Tries again for as long as another holds what it needs. */
export async function onceFree<T>(work: () => Promise<T>, patienceMs: number): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if ((error as Error).name !== "NoModificationAllowedError" || performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
}

export function takeFile(handle: FileSystemFileHandle, patienceMs: number): Promise<SyncFile> {
  return onceFree(() => (handle as unknown as SyncFileHandle).createSyncAccessHandle(), patienceMs);
}
