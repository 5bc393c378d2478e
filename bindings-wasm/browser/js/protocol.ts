/**
 * What passes between a page, its worker and the store's owner.
 *
 * Each opener has a worker, and the workers queue for one Web Lock. Its holder is the owner: it
 * has the file, runs everyone's calls, and announces itself. A page that hears of a new owner
 * sends its unanswered calls again, and their request ids keep them from being applied twice.
 *
 * A page that is about to be frozen ends its worker, and joins as a new opener when it runs again.
 * Each call names the store that it is meant for, since another may have taken that one's place.
 */

import { argumentsShape } from "../../../bindings-js/casing.js";
import { type ErrorFields, type ErrorKind, TxnstoreError } from "../../../bindings-js/errors.js";

/** The directory that a store in memory has among its own files. */
export const MEMORY_ROOT = "/memory";

export const WAIT_FOR_COMMIT = "wait_for_commit";

export interface Caller {
  user?: string;
  /** The user whose rights limit the call. */
  actingAs?: string;
  /** Only a read-only opener has these: its open snapshots, as the engine last gave them. */
  snapshots?: number[];
}

export interface Sender extends Caller {
  /** Random, and the name of its sign of life. */
  opener: number;
}

export interface Request {
  operation: string;
  /** JSON. */
  args: string;
  /** For `peek_lock` and `wait_for_commit`: how long the answer may wait for news. */
  watchMs?: number;
  requestId?: string;
  /** In place of an operation, asks for a backup's records. It is the store's directory. */
  backupOf?: string;
}

/** An error, like a result, is JSON. */
export type Refusal = { error: string };
export type Reply = { result: string; records?: Uint8Array<ArrayBuffer> } | Refusal;

/** What comes with a backup's `records`, for each managed table. `src/backup.rs` makes it. */
export interface TableFiles {
  table: string;
  files: FileToCopy[];
  needs_purge: boolean;
}

export interface FileToCopy {
  from: string;
  to: string;
  size: number;
}

export interface Call extends Request {
  caller: Caller;
  /** None until the opener has had an answer. */
  storeId?: string;
}

export interface Envelope extends Omit<Call, "caller"> {
  id: number;
  sender: Sender;
}

export interface Start {
  module: WebAssembly.Module;
  root: string;
  opener: number;
  isExclusive: boolean;
  /** For an opener that has had an answer, before its page was frozen. */
  storeId?: string;
  mustExist?: boolean;
  /** To be unpacked, and removed again at the close unless `keepLoaded` came first. */
  archive?: Blob;
}

/** What a worker does for its own page. */
export type Task =
  | { start: Start }
  | { sleep: number }
  | { knock: true }
  | { belongTo: string }
  | { keepLoaded: true }
  | { close: true };

export type ToWorker = { call: Envelope } | (Task & { id: number });

export type Answer = Reply & {
  id: number;
  /** The owner, in an answer to another tab. */
  from?: number;
  storeId?: string;
  /** Whether the opener's store has gone for good. */
  isLost?: boolean;
};

/** On the store's own channel: an announcement, or a request for one. */
export type Notice = { owner: number } | "who";

/** The names of a store's channels and Web Locks. */
export function namesOf(root: string) {
  const store = `txnstore:${encodeURIComponent(root)}`;
  return {
    notices: store,
    callsTo: (owner: number) => `${store}:calls:${owner}`,
    answersTo: (opener: number) => `${store}:answers:${opener}`,
    use: `${store}:use`,
    ownership: `${store}:owner`,
    signOfLife: (opener: number | "") => `${store}:opener:${opener}`,
  };
}

/** The operations that write are those that take a request id. */
export function isWrite(operation: string | undefined): boolean {
  return Object.hasOwn(argumentsShape(operation) || {}, "request_id");
}

export function refusal(kind: ErrorKind, message: string, context = {}): Refusal {
  const retryable = kind === "outcome_unknown" || kind === "unavailable";
  return { error: JSON.stringify({ kind, message, retryable, context } satisfies ErrorFields) };
}

export function refusalFor({ kind, message, context }: TxnstoreError): Refusal {
  return refusal(kind, message, context);
}

export function damagedArchive(cause: string): TxnstoreError {
  return new TxnstoreError({
    kind: "corrupted",
    message: `the archive is damaged, or is no tar of a backup: ${cause}`,
  });
}

export function lost(root: string): Refusal {
  const cause = `${root} was deleted, moved or replaced while in use, as when the site's data is cleared`;
  return refusal("io", `${cause}; close the store and open it again`, { path: root });
}
