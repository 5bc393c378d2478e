// node bench/hosts/node.mjs DIRECTORY SECONDS: the medians of a durable cycle and of an aggregate in Node.

import { writeFile } from "node:fs/promises";
import { open } from "txnstore";
import { measure } from "./measure.mjs";

const [directory, seconds] = process.argv.slice(2);
console.log(JSON.stringify(await measure(await open(directory), writeFile, Number(seconds))));
