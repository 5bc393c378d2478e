/** What went wrong, split by what the caller should do next. */
export type ErrorKind =
  | "no_such_txn"
  | "txn_aborted"
  | "write_conflict"
  | "deadlock"
  | "txn_open"
  | "no_such_lock"
  | "lock_timeout"
  | "not_found"
  | "already_exists"
  | "invalid_argument"
  | "unmodifiable"
  | "stats_unavailable"
  | "unauthenticated"
  | "permission_denied"
  | "limit_exceeded"
  | "unavailable"
  | "outcome_unknown"
  | "corrupted"
  | "io"
  | "internal";

/** An error as every host shows it. */
export interface ErrorFields {
  kind: ErrorKind;
  message: string;
  retryable?: boolean;
  context?: Record<string, unknown>;
}

/** Every failure of txnstore's. Match on `kind`. */
export class TxnstoreError extends Error {
  readonly kind: ErrorKind;
  /** Whether doing the same work again, in a new transaction if this one ended, may succeed. */
  readonly retryable: boolean;
  /** The ids and names that the message mentions, under the same keys on every host. */
  readonly context: Record<string, unknown>;

  constructor({ kind, message, retryable = false, context = {} }: ErrorFields) {
    super(message);
    this.kind = kind;
    this.retryable = retryable;
    this.context = context;
  }

  static {
    TxnstoreError.prototype.name = "TxnstoreError";
  }
}

export function invalid(message: string): TxnstoreError {
  return new TxnstoreError({ kind: "invalid_argument", message });
}

export function closed(): TxnstoreError {
  return invalid("the store is closed; open it again");
}

export function hasKind(error: unknown, ...kinds: ErrorKind[]): error is TxnstoreError {
  return error instanceof TxnstoreError && kinds.includes(error.kind);
}
