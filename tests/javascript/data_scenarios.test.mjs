// Plays the files in tests/data_scenarios under Node. `browser_rows.test.mjs` plays them on OPFS.

import { describe, test } from "node:test";
import { inMemory, onDisk } from "./hosts.mjs";
import { playStory } from "./shared/story.mjs";
import { BROWSER_STORIES, POSITIONALS, STORIES } from "./stories.mjs";
import { newDirectory } from "./support.mjs";

describe(onDisk.name, () => {
  for (const [name, text] of STORIES) {
    test(name, async () => {
      process.chdir(newDirectory());
      await playStory(text, await onDisk.txnstore.open("lake"), POSITIONALS);
    });
  }
});

describe(inMemory.name, () => {
  for (const [name, text] of BROWSER_STORIES)
    test(name, async () => playStory(text, await inMemory.open(), POSITIONALS));
});
