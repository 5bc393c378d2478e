// Builds the Node package into `lib`: the native module with cargo, and the JavaScript with tsc.
// npm runs this when it installs from a git URL or a path. Arguments go to `cargo build`.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const profile = process.argv.length > 2 ? process.argv.slice(2) : ["--release"];

function buildNativeModule() {
  const command = ["build", "--locked", "--package", "txnstore-node", "--message-format=json-render-diagnostics"];
  const options = { cwd: here, encoding: "utf8", maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "inherit"] };
  try {
    const messages = execFileSync("cargo", [...command, ...profile], options)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return messages.findLast((message) => message.target?.kind.includes("cdylib")).filenames[0];
  } catch (error) {
    // Not the error itself, which holds all of Cargo's JSON.
    console.error(error.code === "ENOENT" ? "txnstore needs Rust 1.90 or later: https://rustup.rs" : error.message);
    process.exit(1);
  }
}

const nativeModule = buildNativeModule();
const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
rmSync(join(here, "lib"), { recursive: true, force: true });
execFileSync(process.execPath, [tsc, "--project", here], { stdio: "inherit" });
copyFileSync(nativeModule, join(here, "lib", `txnstore.${process.platform}-${process.arch}.node`));
