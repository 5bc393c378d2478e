/** One data call, as its page sees it: it borrows a runner, and answers what that asks until it has an outcome. */

import type { Context } from "../../../../bindings-js/backend.js";
import { TxnstoreError } from "../../../../bindings-js/errors.js";
import { parse } from "../../../../bindings-js/json.js";
import { newScopeNumber } from "../../../../bindings-js/scopes.js";
import { nextTask } from "../../../../bindings-js/tasks.js";
import { errorOf, type Opener, type Stoppable } from "../call.js";
import type { Handle } from "../glue.js";
import { refusal } from "../protocol.js";
import { refusalOf } from "../services.js";
import { FileCalls } from "./files.js";
import { borrowRunner, returnRunner } from "./pool.js";
import type { Ask, Ending, FromRunner, Provided, Target } from "./protocol.js";
import type { Runner } from "./runner.js";
import { Steps } from "./steps.js";

export interface Request {
  on: Target;
  /** The transaction or the snapshot, if that is what it is made on. */
  session?: Handle;
  method: string;
  /** JSON. */
  args: string;
  /** Where it may queue for a runner, if it holds nothing that another call can be waiting for. */
  line?: string;
}

/** JSON, or bytes. */
export type Output = string | Uint8Array;

/** The call then fails for the reason that it was stopped for. */
const STOPPED = refusal("unavailable", "interrupted");

export class DataCall implements Stoppable {
  /** Never rejects. */
  readonly ended: Promise<unknown>;
  readonly #stopper = new AbortController();
  readonly #outcome: Promise<string>;
  readonly #steps: Steps;
  readonly #files: FileCalls | undefined;
  #runner: Runner | undefined;
  /** What the user's own data or callback threw, which is then the call's error. */
  #thrown: { error: unknown } | undefined;
  #nextChunk: Promise<Provided> | undefined;
  #waiter: { resolve(output: Output): void; reject(error: unknown): void } | undefined;
  /** Answers what the runner waits for, if that is the user: the next chunk, or the wish for another part. */
  #resume: ((given: Provided) => void) | undefined;
  /** The reply that the runner is waiting for. Never rejects. */
  #replying: Promise<Provided> | undefined;
  #mayHaveCommitted = false;
  #hasEnded = false;

  constructor(
    private readonly opener: Opener,
    request: Request,
    private readonly context: Context,
  ) {
    const { connection, calls } = opener;
    this.#steps = new Steps(opener, request.session, context.scope ?? newScopeNumber(), this.#stopper.signal);
    this.#files = connection.transport.files && new FileCalls(connection.transport.files);
    calls.add(this);
    this.#outcome = this.#run(request).finally(() => {
      this.#hasEnded = true;
      calls.delete(this);
    });
    this.ended = this.#outcome.then(
      (result) => this.#waiter?.resolve(result),
      (error) => this.#waiter?.reject(error),
    );
  }

  /** Its result. A reading gives its forms, and then a part for each call that says what is `wanted`. */
  async output(signal: AbortSignal | undefined, wanted?: string): Promise<Output> {
    if (this.#hasEnded) return await this.#outcome;
    const stop = () => this.stop(signal?.reason);
    signal?.addEventListener("abort", stop);
    try {
      if (wanted !== undefined) this.#resume?.({ result: wanted });
      return await new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }

  stop(reason: unknown): void {
    this.#stopper.abort(reason);
    this.#runner?.send({ stop: true });
    this.#resume?.(STOPPED);
  }

  async #run({ on, method, args, line }: Request): Promise<string> {
    const { transport, integers } = this.opener.connection;
    const runner = await borrowRunner(line, this.#stopper.signal);
    runner.mustOutlastSuspension = transport.root === undefined;
    const { outcome, hasDied } = await new Promise<Ending>((resolve) => {
      runner.listener = (message: FromRunner) =>
        "outcome" in message ? resolve(message) : this.#reply(runner, message);
      runner.send({ start: { root: transport.root, on, method, args } });
      if (this.#stopper.signal.aborted) runner.send({ stop: true });
      this.#runner = runner;
      // One chunk ahead, so that both threads work.
      this.#nextChunk = this.context.data && this.#readChunk();
    });
    this.#runner = undefined;
    returnRunner(runner);
    if (hasDied && "error" in outcome) await this.#stopWithoutRunner(errorOf(outcome, integers, this.#stopper.signal));
    this.#files?.closeAll();
    // Lets a source that was not read to its end close. The write's own outcome is the one to report.
    this.context.data?.return?.().catch(() => {});
    await this.#steps.endAll("error" in outcome);
    if (this.#thrown) throw this.#thrown.error;
    if ("error" in outcome) throw errorOf(outcome, integers, this.#stopper.signal);
    return outcome.result;
  }

  /** What a dead runner was waiting for must be over before anything is cleaned up. */
  async #stopWithoutRunner(cause: unknown): Promise<void> {
    const message = `the call went unanswered: ${(cause as Error).message}`;
    this.#fail(this.#mayHaveCommitted ? new TxnstoreError({ kind: "outcome_unknown", message }) : cause);
    await this.#replying;
  }

  async #reply(runner: Runner, ask: Ask): Promise<void> {
    this.#replying = this.#answer(ask).catch(refusalOf);
    runner.mustOutlastSuspension ||= this.#mayHaveCommitted;
    const reply = await this.#replying;
    this.#replying = undefined;
    const moved = "result" in reply && typeof reply.result !== "string" ? [reply.result.buffer] : [];
    if (this.#runner === runner) runner.send({ reply }, moved);
  }

  async #answer(ask: Ask): Promise<Provided> {
    const { connection } = this.opener;
    if (ask.name === "forms" || ask.name === "bytes") {
      this.#waiter?.resolve(ask.name === "forms" ? ask.args : ask.bytes);
      return await this.#fromUser();
    }
    const given = JSON.parse(ask.args);
    switch (ask.name) {
      case "operation":
        this.#mayHaveCommitted ||= given[0] === "create_table";
        return await connection.send(given[0], given[1]);
      case "step":
      case "openStep":
        this.#mayHaveCommitted ||= given[1] === "commit";
        return await this.#steps.take(given[0], given[1], given[2], ask.name === "openStep");
      case "letGo":
        return await this.#steps.letGo(given[0]);
      case "opener":
        return { result: String(await connection.transport.opener()) };
      case "isAlive":
        return { result: String(await connection.transport.isAlive(given[0])) };
      case "chunk":
        return await this.#takeChunk();
      case "progress":
        return this.#report(ask.args);
      default:
        return (await this.#files?.answer(ask)) ?? refusal("internal", `a page cannot answer ${ask.name}`);
    }
  }

  async #fromUser(answer?: Promise<Provided>): Promise<Provided> {
    if (this.#stopper.signal.aborted) return STOPPED;
    const given = await new Promise<Provided>((resolve) => {
      this.#resume = resolve;
      void answer?.then(resolve);
    });
    this.#resume = undefined;
    return given;
  }

  async #takeChunk(): Promise<Provided> {
    const chunk = await this.#fromUser(this.#nextChunk);
    // In a task of its own, so that this chunk is sent first.
    if ("result" in chunk && chunk.result !== "") this.#nextChunk = nextTask().then(() => this.#readChunk());
    return chunk;
  }

  /** Empty text at the end. */
  async #readChunk(): Promise<Provided> {
    try {
      const chunk: string | Uint8Array = (await this.context.data?.next())?.value ?? "";
      // A copy, since sending a view would take all that it is a view of.
      return { result: typeof chunk === "string" ? chunk : new Uint8Array(chunk) };
    } catch (error) {
      return this.#fail(error);
    }
  }

  #report(progress: string): Provided {
    try {
      if (!this.#thrown) this.context.progress?.(parse(progress, this.opener.connection.integers));
      return { result: "" };
    } catch (error) {
      return this.#fail(error);
    }
  }

  #fail(error: unknown): Provided {
    this.#thrown ??= { error };
    this.stop(error);
    return STOPPED;
  }
}
