/** The shared store, with the methods that only Node has. */

import { addDataCalls } from "../../bindings-js/handle_methods.js";
import { Store as SharedStore } from "../../bindings-js/store.js";
import { nodeDataCalls } from "./generated/data_calls.js";

export class Store extends SharedStore {}

addDataCalls(Store, nodeDataCalls.Store);
