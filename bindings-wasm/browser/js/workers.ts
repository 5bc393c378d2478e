/** Starts the package's workers. Bundlers look for exactly the forms that are used here. */

/** A worker's script must be of the page's origin, but what it imports may be on a CDN. */
function fromOtherOrigin(name: string): Worker | undefined {
  const { protocol, origin } = new URL(import.meta.url);
  if (!protocol.startsWith("http") || origin === globalThis.origin) return undefined;
  const script = `import ${JSON.stringify(import.meta.url.replace(/[^/]*$/, name))};`;
  return new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
}

export function startWorker(): Worker {
  return fromOtherOrigin("worker.js") ?? new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
}

export function startRowsWorker(): Worker {
  return (
    fromOtherOrigin("rows-worker.js") ?? new Worker(new URL("./rows-worker.js", import.meta.url), { type: "module" })
  );
}
