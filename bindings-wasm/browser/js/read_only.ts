/** A read-only opener's snapshots are in no record. It keeps them itself, so they outlive the store's owner. */

import { type Caller, isWrite, type Reply, type Request } from "./protocol.js";
import type { Transport } from "./transport.js";

export class OwnSnapshots {
  #saved: number[] = [];
  /** The calls that open and end them go one at a time. */
  #turn: Promise<unknown> = Promise.resolve();

  /** Never rejects. */
  send(transport: Transport, caller: Caller, request: Request): Promise<Reply> {
    const send = () => transport.send({ ...caller, snapshots: this.#saved }, request);
    if (!isWrite(request.operation)) return send();
    const answered = this.#turn.then(send).then((reply) => {
      if ("error" in reply) return reply;
      const [result, saved]: [string, number[]] = JSON.parse(reply.result);
      this.#saved = saved;
      return { result };
    });
    this.#turn = answered;
    return answered;
  }
}
