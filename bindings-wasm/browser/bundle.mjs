// Completes `lib`, in which `xtask browser` has left the modules and the glue: one script for the
// page, one for each worker, and the types.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";

const here = import.meta.dirname;
const glue = join(here, "lib", "glue.js");

// The names of functions and classes stay, for stack traces.
const minify = { compress: false, mangle: { keepNames: true } };

for (const [script, entry] of Object.entries({ index: "index", worker: "worker", "rows-worker": "rows/worker" })) {
  await build({
    input: join(here, "js", `${entry}.ts`),
    external: ["apache-arrow"],
    plugins: [{ name: "glue", resolveId: (id) => (id === "./glue.js" ? glue : null) }],
    output: { file: join(here, "lib", `${script}.js`), format: "es", comments: false, minify },
  });
}
// It is no part of the package, but a test bundles it with the source.
copyFileSync(glue, join(here, "..", "..", "target", "glue.js"));
rmSync(glue);
execFileSync("npx", ["--no", "--", "tsc", "--project", here], { stdio: "inherit" });
copyFileSync(join(here, "..", "..", "LICENSE"), join(here, "lib", "LICENSE"));
// The page's script and the worker's have this library in them.
copyFileSync(join(here, "..", "..", "node_modules", "modern-tar", "LICENSE"), join(here, "lib", "LICENSE.modern-tar"));
