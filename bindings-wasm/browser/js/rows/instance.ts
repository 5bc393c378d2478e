/** A runner's instance, and the imports of `browser-rows/src/host.rs`. */

import { MEMORY_ROOT, refusal } from "../protocol.js";
import { FileCalls } from "./files.js";
import { OpfsFiles } from "./opfs_files.js";
import type { Ask, Ending, FromRunner, NewRunner, Provided, Soon, Wanted } from "./protocol.js";

/** An instance's memory never shrinks, so one that has grown past this is not kept. */
const LARGEST_KEPT_BYTES = 128 << 20;
const KINDS = { text: 0, bytes: 1, error: 2 };

/** How an instance is made to wait: suspended by the browser, or with its thread blocked. */
export interface Waiting {
  /** For an import that may have to wait. */
  importing(call: (address: number) => Soon<number>): WebAssembly.ImportValue;
  /** For an export that may reach one. */
  calling(exported: Exported): (address: number) => Soon<void>;
  /** The page's next reply. */
  reply(): Soon<Provided>;
}

type Exported = (argument: number) => void;

interface Exports {
  memory: WebAssembly.Memory;
  prepare: Exported;
  run: Exported;
  attempted: Exported;
}

interface Running {
  wanted: Wanted;
  files: FileCalls | undefined;
  outcome?: Ending["outcome"];
}

export class Instance {
  isStopped = false;
  readonly #exports: Exports;
  readonly #attempted: (work: number) => Soon<void>;
  #running: Running | undefined;
  #reply: { kind: number; bytes: Uint8Array } | undefined;
  #trap: unknown;

  constructor(
    private readonly runner: NewRunner,
    private readonly waiting: Waiting,
  ) {
    const host = {
      ask: waiting.importing((request) => after(this.#answer(this.#askAt(request)), (given) => this.#hold(given))),
      take: (address: number) => this.#take(address),
      attempt: waiting.importing((work) => this.#survives(() => this.#attempted(work))),
      stopped: () => this.isStopped,
    };
    this.#exports = new WebAssembly.Instance(runner.module, { host }).exports as unknown as Exports;
    this.#attempted = waiting.calling(this.#exports.attempted);
    this.#exports.prepare(runner.number);
  }

  run(wanted: Wanted): Soon<void> {
    const files = wanted.root === undefined ? undefined : new FileCalls(new OpfsFiles(wanted.root));
    const running: Running = { wanted, files };
    [this.#running, this.isStopped] = [running, false];
    return after(
      this.#survives(() => this.waiting.calling(this.#exports.run)(0)),
      () => {
        files?.closeAll();
        this.#tell({
          outcome: running.outcome ?? refusal("internal", `unexpected fault: ${this.#trap}`),
          isSpent: this.#trap !== undefined || this.#exports.memory.buffer.byteLength > LARGEST_KEPT_BYTES,
        });
      },
    );
  }

  #answer(ask: Ask): Soon<Provided> {
    const running = this.#running as Running;
    if (ask.name === "call") {
      return { result: JSON.stringify({ ...running.wanted, root: running.wanted.root ?? MEMORY_ROOT }) };
    }
    if (ask.name === "now") return { result: String(Date.now()) };
    if (ask.name === "succeed" || ask.name === "fail") {
      running.outcome = ask.name === "succeed" ? { result: ask.args } : { error: ask.args };
      return { result: "" };
    }
    const answer = running.files?.answer(ask);
    if (answer) return answer;
    const bytes = ask.bytes.slice();
    this.#tell({ ...ask, bytes }, [bytes.buffer]);
    return this.waiting.reply();
  }

  #tell(message: FromRunner, moved: ArrayBuffer[] = []): void {
    this.runner.port.postMessage(message, moved);
  }

  /** Its bytes are the instance's own, and good only until that runs again. */
  #askAt(address: number): Ask {
    const { buffer } = this.#exports.memory;
    const numbers = new Uint32Array(buffer, address >>> 0, 6);
    const part = (place: number) => new Uint8Array(buffer, numbers[2 * place], numbers[2 * place + 1]);
    return { name: decoder.decode(part(0)), args: decoder.decode(part(1)), bytes: part(2) };
  }

  #hold(given: Provided): number {
    const [kind, reply] = "error" in given ? [KINDS.error, given.error] : [KINDS.text, given.result];
    this.#reply =
      typeof reply === "string" ? { kind, bytes: encoder.encode(reply) } : { kind: KINDS.bytes, bytes: reply };
    return this.#reply.bytes.length;
  }

  #take(address: number): number {
    const { kind, bytes } = this.#reply as { kind: number; bytes: Uint8Array };
    this.#reply = undefined;
    new Uint8Array(this.#exports.memory.buffer).set(bytes, address >>> 0);
    return kind;
  }

  /** 1 if the work returns, and 0 if it traps. */
  #survives(work: () => Soon<void>): Soon<number> {
    const trapped = (trap: unknown) => {
      this.#trap = trap;
      return 0;
    };
    try {
      const done = work();
      return done instanceof Promise ? done.then(() => 1, trapped) : 1;
    } catch (trap) {
      return trapped(trap);
    }
  }
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

function after<T, R>(value: Soon<T>, next: (value: T) => R): Soon<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}
