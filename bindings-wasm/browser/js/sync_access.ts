/** What only a worker can do in OPFS: hold a file, and make it durable. */

import { invalid } from "../../../bindings-js/errors.js";
import type { SyncFile } from "./bytes.js";
import { entriesOf, failureTo, openDirectory } from "./opfs.js";

/** A writer's hold on a data file can outlast its `close` by a moment. */
const WRITER_PATIENCE_MS = 1000;

interface SyncFileHandle {
  createSyncAccessHandle(): Promise<SyncFile>;
}

export async function takeFile(handle: FileSystemFileHandle, patienceMs: number): Promise<SyncFile> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    try {
      return await (handle as unknown as SyncFileHandle).createSyncAccessHandle();
    } catch (error) {
      if ((error as Error).name !== "NoModificationAllowedError" || performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
}

/** Closing a file promises nothing about the disk, so a commit flushes its directories' files. */
export async function flushFilesIn(directory: string): Promise<void> {
  let path = directory;
  try {
    for (const { name, size } of await entriesOf(directory)) {
      if (size === undefined || name.endsWith(".crswap")) continue;
      path = `${directory}/${name}`;
      const file = await takeFile(await (await openDirectory(directory)).getFileHandle(name), WRITER_PATIENCE_MS);
      try {
        file.flush();
      } finally {
        file.close();
      }
    }
  } catch (error) {
    if ((error as Error).name === "NoModificationAllowedError") {
      throw invalid(`${path} is still open; close it before the commit`);
    }
    throw failureTo("flush", path, error);
  }
}
