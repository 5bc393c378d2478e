/** What a store in memory uses of Node, when it runs there. */

interface Ref {
  ref(): void;
  unref(): void;
}

interface NodeWorker extends Ref {
  on(event: "error", listener: (error: Error) => void): void;
  terminate(): unknown;
}

interface Modules {
  "node:fs/promises": { readFile(url: URL): Promise<BufferSource> };
  "node:worker_threads": {
    Worker: new (script: URL, options: { workerData: unknown; transferList: unknown[]; execArgv: [] }) => NodeWorker;
    workerData: never;
    receiveMessageOnPort(port: MessagePort): { message: never } | undefined;
  };
}

interface NodeGlobals {
  process?: { getBuiltinModule?(name: string): unknown };
}

/** Asked for in a way that bundlers do not follow. */
export function nodeModule<Name extends keyof Modules>(name: Name): Modules[Name] | undefined {
  if (!import.meta.url.startsWith("file:")) return undefined;
  return (globalThis as NodeGlobals).process?.getBuiltinModule?.(name) as Modules[Name] | undefined;
}

/** Whether a timer or a port is to keep Node running. A browser has no such thing. */
export function keepRunning(thing: unknown, keeps: boolean): void {
  (thing as Partial<Ref>)[keeps ? "ref" : "unref"]?.();
}

/** For work whose own timers let Node exit. */
export function keepingRunning<T>(work: Promise<T>): Promise<T> {
  const anchor = setInterval(() => {}, 2 ** 30);
  return work.finally(() => clearInterval(anchor));
}
