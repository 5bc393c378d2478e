import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { open } from "txnstore";

export const ROOT = resolve(import.meta.dirname, "..", "..");

const scratch = mkdtempSync(join(tmpdir(), "txnstore-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function newDirectory() {
  return mkdtempSync(join(scratch, "d"));
}

/** An empty store on disk, closed when the test ends. */
export async function newStore(t, directory = newDirectory()) {
  const store = await open(directory);
  t.after(() => store.close());
  return store;
}

/** The program's output. Rejects, with all that it printed, unless it succeeds. */
export async function run(program, args, options) {
  return (await promisify(execFile)(program, args, { cwd: ROOT, ...options })).stdout.trim();
}

/** The arguments that make Node run this module, in which `open` is the package's and `directory` is as given. */
export function script(code, directory) {
  const prelude = `import { open } from "txnstore"; const directory = ${JSON.stringify(directory)};`;
  return ["--input-type=module", "--eval", prelude + code];
}

/** Each file's name and text. */
export function scenarios(folder = "scenarios") {
  const directory = join(ROOT, "tests", folder);
  const names = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith(".scenario"));
  if (names.length === 0) throw new Error(`there are no scenarios in ${directory}`);
  return names.sort().map((name) => [name, readFileSync(join(directory, name), "utf8")]);
}

/** The seeds of the property tests. TXNSTORE_SEED plays another, and TXNSTORE_SOAK=1 many. */
export const SEEDS = Array.from(
  { length: process.env.TXNSTORE_SOAK === "1" ? 40 : 1 },
  (_, place) => Number(process.env.TXNSTORE_SEED ?? 1) + place,
);

/** The bytes of some Parquet files, by name. */
export async function filesByPyArrow() {
  const python = resolve(ROOT, process.env.PYTHON ?? ".venv/bin/python");
  return JSON.parse(await run(python, ["tests/javascript/pyarrow_files.py"]));
}

/** A page's JavaScript examples, as one program. */
export function examplesOf(page) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^```js\n(.*?)^```/gms);
  return Array.from(blocks, ([, code]) => code).join("\n");
}
