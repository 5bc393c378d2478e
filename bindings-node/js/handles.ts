/** The shared handles, with the methods that read and write Parquet. */

import type { Backend } from "../../bindings-js/backend.js";
import { addDataCalls } from "../../bindings-js/handle_methods.js";
import { plainCopy } from "../../bindings-js/objects.js";
import { Snapshot as SharedSnapshot } from "../../bindings-js/snapshot.js";
import { type CreateTableOptions as SharedCreateTableOptions, Store as SharedStore } from "../../bindings-js/store.js";
import { Table as SharedTable } from "../../bindings-js/table.js";
import { Transaction as SharedTransaction } from "../../bindings-js/transaction.js";
import { type ArrowSchema, ipcOf, isArrowSchema } from "./data.js";
import { nodeDataCalls } from "./generated/data_calls.js";
import { Native } from "./native.js";

export interface CreateTableOptions extends Omit<SharedCreateTableOptions, "schema"> {
  /** An Arrow schema, or names and type names as in `{ id: "int64" }`. With none, the first write sets it. */
  schema?: SharedCreateTableOptions["schema"] | ArrowSchema;
}

export class Snapshot extends SharedSnapshot {}

export class Transaction extends SharedTransaction {}

export class Table extends SharedTable {}

export class Store extends SharedStore<Table, Snapshot, Transaction> {
  /** @internal */
  constructor(store: Backend) {
    super(store, {
      store: (backend) => new Store(backend),
      table: (backend, name, ops) => new Table(backend, name, ops),
      snapshot: (backend, context) => new Snapshot(backend, context),
      transaction: (backend, context) => new Transaction(backend, context),
    });
  }

  /** Makes a table named `[catalog.]database.table`. A relative `location` starts at the working directory, unless it is a server's. */
  override async createTable(name: string, options?: CreateTableOptions): Promise<Table> {
    const schema = options?.schema;
    if (!isArrowSchema(schema)) return await super.createTable(name, options as SharedCreateTableOptions);
    const pairs = await new Native("auto").ask<[string, string][]>("schemaOf", { ipc: await ipcOf(schema) });
    return await super.createTable(name, { ...plainCopy(options ?? {}, "options"), schema: new Map(pairs) });
  }
}

addDataCalls(Store, nodeDataCalls.Store);
addDataCalls(Table, nodeDataCalls.Table);
addDataCalls(Snapshot, nodeDataCalls.Snapshot);
addDataCalls(Transaction, nodeDataCalls.Transaction);
