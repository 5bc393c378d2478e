/**
 * Runs a case on a host, whose `open(options)` gives an empty store each time. The case is given:
 *
 *   store, reopen(options)          an empty store, and a way to more
 *   txnstore                        the package
 *   hasFiles                        whether the store can reach files that it did not write
 *   write(path, bytes), read(path)  for those files; `write` makes the directories
 *   inOtherRealm(code)              evaluates code among other globals
 */
export async function runCase(run, { open, ...host }) {
  const stores = [];
  const reopen = async (options) => stores[stores.push(await open(options)) - 1];
  try {
    await run({ ...host, store: await reopen(), reopen });
  } finally {
    await Promise.all(stores.map((store) => store.close()));
  }
}
