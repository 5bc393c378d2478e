// It builds the native module again, which is why it is not in `make test`.

import assert from "node:assert/strict";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newDirectory, ROOT, run, script } from "./support.mjs";

test("the Node package installs from a git URL", async () => {
  const [repository, project] = [newDirectory(), newDirectory()];
  const files = (await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])).split("\0");
  for (const file of files.filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(repository, file));
  }
  const git = (...args) => run("git", ["-c", "user.name=test", "-c", "user.email=", ...args], { cwd: repository });
  await git("init");
  await git("add", "--all");
  await git("commit", "--message", "The working tree");

  writeFileSync(join(project, "package.json"), "{}");
  await run("npm", ["install", "--cache", newDirectory(), `git+file://${repository}`], { cwd: project });
  const job = `console.log((await (await (await open(directory)).createTable("t")).append([{ id: 1 }])).rows);`;
  assert.equal(await run(process.execPath, script(job, "lake"), { cwd: project }), "1");
});
