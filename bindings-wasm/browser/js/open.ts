import type { Backend } from "../../../bindings-js/backend.js";
import { invalid } from "../../../bindings-js/errors.js";
import { checked, integersOption, type OpenOptions } from "../../../bindings-js/options.js";
import { WithPartitionDates } from "../../../bindings-js/partition_dates.js";
import { Snapshot } from "../../../bindings-js/snapshot.js";
import { Store } from "../../../bindings-js/store.js";
import { Table } from "../../../bindings-js/table.js";
import { Transaction } from "../../../bindings-js/transaction.js";
import { StoreBackend } from "./backend.js";
import { Connection } from "./connection.js";
import { loadModule } from "./module.js";
import { joinTabs } from "./tab.js";
import { inMemory } from "./transport.js";

const MEMORY = ":memory:";
const OPTION_TYPES = { exclusive: "boolean", create: "boolean", user: "string", token: "string" } as const;

/**
 * Opens a store, which any number of tabs and workers may do at once.
 *
 * @param target A directory of OPFS, or `":memory:"` for a store that keeps nothing and runs anywhere.
 */
export async function open(target: string, options?: OpenOptions): Promise<Store> {
  const given = checked(options, "exclusive", "create", "user", "token", "integers");
  for (const [name, type] of Object.entries(OPTION_TYPES)) {
    const value = given[name as keyof OpenOptions];
    if (value != null && typeof value !== type) throw invalid(`${name} must be a ${type}`);
  }
  const [integers, module] = [integersOption(given), await loadModule()];
  const opener = randomOpener();
  const transport = target === MEMORY ? inMemory(module) : await joinTabs(module, target, opener, given);
  let connection = new Connection(transport, { opener, user: given.user }, integers);
  try {
    // The first answer shows that there is an owner, and that the store is sound.
    await connection.call("get_timeouts");
    if (given.token != null) connection = await connection.authenticated(given.token);
  } catch (error) {
    await connection.close();
    throw error;
  }
  return storeOver(new WithPartitionDates(new StoreBackend(connection)));
}

function randomOpener(): number {
  const [bits = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return Number(BigInt.asUintN(52, bits));
}

function storeOver(store: Backend): Store {
  return new Store(store, {
    store: storeOver,
    table: (backend, name, ops) => new Table(backend, name, ops),
    snapshot: (backend, context) => new Snapshot(backend, context),
    transaction: (backend, context) => new Transaction(backend, context),
  });
}
