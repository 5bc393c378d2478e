/** What the core's sessions ask of a page: operations, pauses, and the directories that are handed out. */

import { type ErrorFields, TxnstoreError } from "../../../bindings-js/errors.js";
import { parse, stringify } from "../../../bindings-js/json.js";
import type { Opener } from "./call.js";
import { openDirectory } from "./opfs.js";
import { type Refusal, type Reply, refusal } from "./protocol.js";

/** Never rejects. It gives nothing for a wait for a lock that the signal has ended. */
export async function serve(
  { connection, inspect }: Opener,
  service: string,
  name: string,
  args: string,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const { transport } = connection;
  try {
    if (name === "check_lock") return { result: stringify(await connection.checkLock(parse(args, "auto"), signal)) };
    if (service === "store") return await connection.send(name, args);
    if (service === "directory") return { result: await inspect(name, args) };
    if (name === "sleep") return (await transport.sleep(Number(args))) ?? { result: "null" };
    // What is left is `makeDirectory`, which tells whether there is one to look in.
    if (transport.root) await openDirectory(JSON.parse(args), true);
    return { result: String(Boolean(transport.root)) };
  } catch (error) {
    return signal.aborted && error === signal.reason ? undefined : refusalOf(error);
  }
}

export function refusalOf(error: unknown): Refusal {
  if (!(error instanceof TxnstoreError)) return refusal("internal", `unexpected fault: ${error}`);
  const { kind, message, retryable, context } = error;
  return { error: stringify({ kind, message, retryable, context } satisfies ErrorFields) };
}
