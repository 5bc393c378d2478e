// Looks at a table's directory, to show what compaction and cleaning do there.

async function* filesUnder(directory, path) {
  for await (const [name, entry] of directory) {
    try {
      if (entry.kind === "directory") yield* filesUnder(entry, `${path}/${name}`);
      else yield { path: `${path}/${name}`, size: (await entry.getFile()).size };
    } catch (error) {
      // Another tab has just cleaned it, or is still writing it.
      if (!["NotFoundError", "NoModificationAllowedError"].includes(error.name)) throw error;
    }
  }
}

export async function filesOf({ store, table }) {
  const live = new Set(await store.read(table.name, (snapshot) => snapshot.files(table.name)));
  const location = await table.location();
  let directory = await navigator.storage.getDirectory();
  // A table that has no files may have no directory.
  for (const name of location.split("/").slice(1))
    directory = await directory?.getDirectoryHandle(name).catch(() => {});
  const files = directory ? await Array.fromAsync(filesUnder(directory, location)) : [];
  files.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  return files.map((file) => ({ ...file, isLive: live.has(file.path) }));
}
