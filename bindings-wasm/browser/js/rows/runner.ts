/** A page's end of one runner. */

import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { workerFailure } from "../link.js";
import { loadRowsModule } from "../module.js";
import { keepRunning, nodeModule } from "../node.js";
import { startRowsWorker } from "../workers.js";
import type { Ending, FromRunner, NewRunner, ToRunner } from "./protocol.js";

const runners = new Set<Runner>();
let worker: Worker | undefined;
let lastNumber = 0;

function sharedWorker(): Worker {
  if (worker) return worker;
  worker = startRowsWorker();
  worker.onerror = ({ message }) => {
    // The next runner gets a new one.
    endSharedWorker();
    for (const runner of runners) runner.fail(message);
    runners.clear();
  };
  return worker;
}

function endSharedWorker(): void {
  worker?.terminate();
  worker = undefined;
}

export class Runner {
  /** Since when it has waited for its page, if it does. */
  waitingSince: number | undefined;
  listener: ((message: FromRunner) => void) | undefined;
  readonly #port: MessagePort;
  /** Kept for a call that comes to listen only after the runner has failed. */
  #ending: Ending | undefined;
  #doorbell: Int32Array | undefined;
  #ownWorker: { terminate(): unknown } | undefined;

  static async load(): Promise<WebAssembly.Module> {
    if (!("Suspending" in WebAssembly && globalThis.Worker) && !nodeModule("node:worker_threads")) {
      const message = "data files need workers and WebAssembly's JavaScript Promise Integration; update the browser";
      throw new TxnstoreError({ kind: "unavailable", message });
    }
    return await loadRowsModule();
  }

  constructor(module: WebAssembly.Module) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    port1.onmessage = ({ data }: MessageEvent<FromRunner>) => this.#hear(data);
    runners.add(this);
    try {
      this.#start({ module, port: port2, number: ++lastNumber });
    } catch (error) {
      this.fail((error as Error).message);
    }
  }

  get isSpent(): boolean {
    return this.#ending !== undefined;
  }

  send(message: ToRunner, moved: ArrayBuffer[] = []): void {
    if (this.#ending) return void this.listener?.(this.#ending);
    if (!("stop" in message)) this.waitingSince = undefined;
    keepRunning(this.#port, true);
    this.#port.postMessage(message, moved);
    if (!this.#doorbell) return;
    Atomics.add(this.#doorbell, 0, 1);
    Atomics.notify(this.#doorbell, 0);
  }

  /** Its worker cannot run. */
  fail(cause: string | undefined): void {
    this.#hear({ outcome: workerFailure(cause), isSpent: true } satisfies Ending);
  }

  end(): void {
    this.#port.close();
    this.#ownWorker?.terminate();
    runners.delete(this);
    if (runners.size === 0) endSharedWorker();
  }

  #start(runner: NewRunner): void {
    const threads = nodeModule("node:worker_threads");
    if (!threads) return void sharedWorker().postMessage(runner, [runner.port]);
    this.#doorbell = new Int32Array(new SharedArrayBuffer(4));
    const script = new URL(import.meta.url.replace(/[^/]*$/, "rows-worker.js"));
    const workerData = { ...runner, doorbell: this.#doorbell };
    const own = new threads.Worker(script, { workerData, transferList: [runner.port], execArgv: [] });
    own.on("error", ({ message }) => this.fail(message));
    own.unref();
    this.#ownWorker = own;
  }

  #hear(message: FromRunner): void {
    this.waitingSince = performance.now();
    keepRunning(this.#port, false);
    if ("isSpent" in message && message.isSpent) this.#ending = message;
    this.listener?.(message);
  }
}
