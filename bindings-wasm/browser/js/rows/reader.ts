import type { Arguments, Backend, Context } from "../../../../bindings-js/backend.js";
import { invalid } from "../../../../bindings-js/errors.js";
import type { Integers } from "../../../../bindings-js/values.js";
import type { DataCall } from "./data_call.js";

const end = (reading: DataCall) => reading.stop(invalid("the reading has ended"));
const collected = new FinalizationRegistry(end);

/** One reading of a scan. It has a runner to itself until it is closed or collected. */
export class ReaderBackend implements Backend {
  constructor(
    private readonly reading: DataCall,
    readonly integers: Integers,
  ) {
    collected.register(this, reading);
  }

  async ask<Result>(method: string, args: Arguments = {}, { signal }: Context = {}): Promise<Result> {
    if (method === "close") {
      end(this.reading);
      return (await this.reading.ended) as Result;
    }
    signal?.throwIfAborted();
    return (await this.reading.output(signal, JSON.stringify(args))) as Result;
  }

  open(): never {
    throw invalid("a reading opens nothing");
  }
}
