"""One exception for each kind of error."""

from __future__ import annotations

from typing import Any, ClassVar

_BY_KIND: dict[str, type[Error]] = {}


class Error(Exception):
    """The base of every error that txnstore raises.

    Attributes:
        kind: What went wrong, as every host names it.
        message: The cause, and what to do next.
        retryable: Whether the same work may succeed if it is done again.
        context: The ids and names that the message mentions.
    """

    kind: ClassVar[str] = "internal"

    def __init__(self, message: str, retryable: bool = False, context: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retryable = retryable
        self.context = context or {}

    def __init_subclass__(cls) -> None:
        _BY_KIND.setdefault(cls.kind, cls)


class NoSuchTxnError(Error):
    """The transaction is unknown, or it has already committed."""

    kind = "no_such_txn"


class TxnAbortedError(Error):
    """The transaction was aborted. Redo the work in a new one."""

    kind = "txn_aborted"


class WriteConflictError(TxnAbortedError):
    """The transaction was aborted because another one changed the same data first."""

    kind = "write_conflict"


class DeadlockError(TxnAbortedError):
    """Waiting for the lock could never have ended."""

    kind = "deadlock"


class TxnOpenError(Error):
    """The lock belongs to an open transaction, and is released when that ends."""

    kind = "txn_open"


class NoSuchLockError(Error):
    """The lock is unknown, released or timed out."""

    kind = "no_such_lock"


class LockTimeoutError(Error):
    """The lock was not granted in time. ``context["blocked_by"]`` tells who has it."""

    kind = "lock_timeout"


class NotFoundError(Error):
    """There is no such store, table or job."""

    kind = "not_found"


class AlreadyExistsError(Error):
    """The name or location is taken."""

    kind = "already_exists"


class InvalidArgumentError(Error):
    """The request is malformed or does not fit the table. Nothing changed."""

    kind = "invalid_argument"


class UnmodifiableError(Error):
    """The statistic is txnstore's own, and cannot be set."""

    kind = "unmodifiable"


class StatsUnavailableError(Error):
    """The statistics cannot answer exactly."""

    kind = "stats_unavailable"


class UnauthenticatedError(Error):
    """The token is missing or wrong."""

    kind = "unauthenticated"


class PermissionDeniedError(Error):
    """The user lacks a privilege."""

    kind = "permission_denied"


class LimitExceededError(Error):
    """The request is past a stated limit."""

    kind = "limit_exceeded"


class UnavailableError(Error):
    """The store cannot be used just now. Nothing changed."""

    kind = "unavailable"


class OutcomeUnknownError(Error):
    """A commit may or may not have landed. Repeat it to learn which."""

    kind = "outcome_unknown"


class CorruptedError(Error):
    """A file is damaged, or is not what it should be."""

    kind = "corrupted"


class IoError(Error):
    """The operating system refused a read or a write."""

    kind = "io"


class InternalError(Error):
    """A fault in txnstore itself."""

    kind = "internal"


def from_native(error: dict[str, Any]) -> Error:
    return _BY_KIND.get(error["kind"], Error)(error["message"], error["retryable"], error["context"])
