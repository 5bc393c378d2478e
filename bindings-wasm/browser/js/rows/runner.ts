/** A page's end of one runner. */

import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { beforeEachSuspension } from "../lifecycle.js";
import { workerFailure } from "../link.js";
import { loadRowsModule } from "../module.js";
import { keepRunning, nodeModule } from "../node.js";
import type { Refusal } from "../protocol.js";
import { refusalOf } from "../services.js";
import { startRowsWorker } from "../workers.js";
import type { Ending, Farewell, FromRunner, NewRunner, ToRunner } from "./protocol.js";

const runners = new Set<Runner>();
let worker: Worker | undefined;
let lastNumber = 0;

function sharedWorker(): Worker {
  if (worker) return worker;
  worker = startRowsWorker();
  worker.onerror = ({ message }) => failAll(workerFailure(message));
  return worker;
}

/** The next runner gets a new worker. */
function failAll(failure: Refusal): void {
  endSharedWorker();
  for (const runner of runners) runner.fail(failure);
  runners.clear();
}

// A frozen worker would keep its files open, so that no other tab could delete them.
beforeEachSuspension(() => {
  if ([...runners].some((runner) => runner.mustOutlastSuspension)) return;
  const message = "the call was ended, since the page was frozen, or left for another";
  failAll(refusalOf(new TxnstoreError({ kind: "txn_aborted", message, retryable: true })));
});

function endSharedWorker(): void {
  worker?.terminate();
  worker = undefined;
}

export class Runner {
  /** Since when it has waited for its page, if it does. */
  waitingSince: number | undefined;
  listener: ((message: FromRunner) => void) | undefined;
  /** Whether its call can still succeed after the page has been frozen. */
  mustOutlastSuspension = false;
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
      this.fail(workerFailure((error as Error).message));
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

  /** Its worker cannot run, or has been ended. */
  fail(outcome: Refusal): void {
    this.#hear({ outcome, isSpent: true, hasDied: true } satisfies Ending);
  }

  end(): void {
    if (!this.#doorbell) this.#port.postMessage({ end: true } satisfies Farewell);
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
    own.on("error", ({ message }) => this.fail(workerFailure(message)));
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
