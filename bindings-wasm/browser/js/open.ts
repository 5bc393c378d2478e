import { invalid } from "../../../bindings-js/errors.js";
import {
  checked,
  integersOption,
  OPEN_OPTIONS,
  type OpenOptions as SharedOptions,
} from "../../../bindings-js/options.js";
import { WithPartitionDates } from "../../../bindings-js/partition_dates.js";
import { StoreBackend } from "./backend.js";
import { Connection } from "./connection.js";
import { Store } from "./handles.js";
import { loadModule } from "./module.js";
import { damagedArchive } from "./protocol.js";
import { OwnSnapshots } from "./read_only.js";
import { joinTabs } from "./tab.js";
import { inMemory } from "./transport.js";

export interface OpenOptions extends SharedOptions {
  /** A tar of a backup, gzipped or not, to make the store from. There must be none of that name yet. */
  archive?: Blob | BufferSource;
}

const MEMORY = ":memory:";
const OPTION_TYPES = {
  exclusive: "boolean",
  create: "boolean",
  readOnly: "boolean",
  maintain: "boolean",
  user: "string",
  token: "string",
} as const;

/**
 * Opens a store, which any number of tabs and workers may do at once.
 *
 * @param target A directory of OPFS, or `":memory:"` for a store that keeps nothing and runs anywhere.
 */
export async function open(target: string, options?: OpenOptions): Promise<Store> {
  const given = checked(options, ...OPEN_OPTIONS, "archive");
  for (const [name, type] of Object.entries(OPTION_TYPES)) {
    const value = given[name as keyof OpenOptions];
    if (value != null && typeof value !== type) throw invalid(`${name} must be a ${type}`);
  }
  const [integers, module] = [integersOption(given), await loadModule()];
  const { exclusive, readOnly, maintain, archive } = given;
  if (readOnly && (exclusive || maintain || archive != null || target === MEMORY)) {
    throw invalid("readOnly cannot go with exclusive, maintain, archive or :memory:");
  }
  const create = readOnly ? false : given.create;
  if (archive != null) {
    if (target === MEMORY || create === false)
      throw invalid("archive makes a store in OPFS, so it cannot go with :memory: or create: false");
    await load(module, target, archive);
  }
  const transport = target === MEMORY ? inMemory(module) : joinTabs(module, target, { exclusive, create });
  let connection = new Connection(transport, { user: given.user }, integers, readOnly ? new OwnSnapshots() : undefined);
  try {
    // The first answer shows that there is an owner, and that the store is sound.
    await connection.call("get_timeouts");
    if (given.token != null) connection = await connection.authenticated(given.token);
    if (maintain) await connection.call("authorize", { privilege: "admin" });
    const backend = await StoreBackend.over(connection, module);
    if (maintain) backend.startMaintaining();
    return new Store(new WithPartitionDates(backend));
  } catch (error) {
    await connection.close();
    throw error;
  }
}

/** The store counts only once it has passed its own check. */
async function load(module: WebAssembly.Module, target: string, archive: Blob | BufferSource): Promise<void> {
  const isBytes = archive instanceof Blob || archive instanceof ArrayBuffer || ArrayBuffer.isView(archive);
  if (!isBytes) throw invalid("archive must be a Blob, an ArrayBuffer or a typed array");
  const tab = joinTabs(module, target, { exclusive: true, archive: new Blob([archive]) });
  const store = new Store(await StoreBackend.over(new Connection(tab, {}, "auto"), module));
  try {
    const [problem] = await store.check();
    if (problem) throw damagedArchive(problem);
    await tab.perform({ keepLoaded: true });
  } finally {
    await store.close();
  }
}
