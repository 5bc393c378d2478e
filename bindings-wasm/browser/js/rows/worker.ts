/** The worker of a page's runners. Under Node each has one of its own. */

import { nodeModule } from "../node.js";
import { refusal } from "../protocol.js";
import { Instance, type Waiting } from "./instance.js";
import type { Ending, Farewell, NewRunner, Provided, ToRunner } from "./protocol.js";

/** JavaScript Promise Integration. */
interface Jspi {
  Suspending: new (call: unknown) => WebAssembly.ImportValue;
  promising(exported: unknown): (address: number) => Promise<void>;
}

function start(runner: NewRunner, waiting: Waiting): Instance | undefined {
  try {
    return new Instance(runner, waiting);
  } catch (error) {
    const outcome = refusal("unavailable", `cannot start the WebAssembly module: ${error}`);
    runner.port.postMessage({ outcome, isSpent: true } satisfies Ending);
    return undefined;
  }
}

function runSuspending(runner: NewRunner): void {
  const { Suspending, promising } = WebAssembly as unknown as Jspi;
  let resume: ((given: Provided) => void) | undefined;
  const instance = start(runner, {
    importing: (call) => new Suspending(call),
    calling: promising,
    reply: () => new Promise((resolve) => (resume = resolve)),
  });
  if (!instance) return;
  runner.port.onmessage = ({ data }: MessageEvent<ToRunner | Farewell>) => {
    if ("start" in data) void instance.run(data.start);
    else if ("reply" in data) resume?.(data.reply);
    else if ("stop" in data) instance.isStopped = true;
    else release(runner.port);
  };
}

/** A port that listens keeps its instance from being collected, and a browser has room for only so many. */
function release(port: MessagePort): void {
  port.onmessage = null;
  port.close();
}

function runBlocking(runner: NewRunner, receive: (port: MessagePort) => { message: ToRunner } | undefined): void {
  const doorbell = runner.doorbell as Int32Array;
  const next = (): Exclude<ToRunner, { stop: true }> => {
    for (;;) {
      const rings = Atomics.load(doorbell, 0);
      const message = receive(runner.port)?.message;
      if (!message) Atomics.wait(doorbell, 0, rings);
      else if (!("stop" in message)) return message;
      else if (instance) instance.isStopped = true;
    }
  };
  const instance = start(runner, {
    importing: (call) => call,
    calling: (exported) => exported,
    reply: () => (next() as { reply: Provided }).reply,
  });
  while (instance) instance.run((next() as Extract<ToRunner, { start: unknown }>).start);
}

const threads = nodeModule("node:worker_threads");
if (threads) runBlocking(threads.workerData, threads.receiveMessageOnPort);
else addEventListener("message", ({ data }: MessageEvent<NewRunner>) => runSuspending(data));
