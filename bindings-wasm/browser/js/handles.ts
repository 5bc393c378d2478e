/** The shared store, with the methods that only a browser has. */

import { checked, type ProgressOptions } from "../../../bindings-js/options.js";
import { Store as SharedStore } from "../../../bindings-js/store.js";

export class Store extends SharedStore {
  /** A tar of a backup, made while the store is in use. `open(name, { archive })` loads it, and unpacked it is a store for any host. */
  async exportArchive(options?: ProgressOptions): Promise<Blob> {
    const { signal, progress } = checked(options, "progress");
    return await this.backend.ask("exportArchive", {}, { signal, progress });
  }
}
