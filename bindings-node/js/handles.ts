/** The shared handles, with the methods that only Node has. */

import { addDataCalls } from "../../bindings-js/handle_methods.js";
import { Snapshot } from "../../bindings-js/snapshot.js";
import { Store as SharedStore } from "../../bindings-js/store.js";
import { Table } from "../../bindings-js/table.js";
import { nodeDataCalls } from "./generated/data_calls.js";

export class Store extends SharedStore {}

addDataCalls(Store, nodeDataCalls.Store);
addDataCalls(Table, nodeDataCalls.Table);
addDataCalls(Snapshot, nodeDataCalls.Snapshot);
