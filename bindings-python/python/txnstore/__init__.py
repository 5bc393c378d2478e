"""Transactional Parquet tables that many processes share.

>>> import pyarrow, txnstore
>>> store = txnstore.open(":memory:")
>>> events = store.create_table("app.events")
>>> events.append(pyarrow.table({"id": [3, 1, 2]})).rows
3
>>> events.aggregate(["count(*)", "max(id)"])
{'count(*)': 3, 'max(id)': 3}
"""

from . import _native
from ._data_calls import Analysis, Backup, Claim, Export, Maintenance
from ._errors import (
    AlreadyExistsError,
    CorruptedError,
    DeadlockError,
    Error,
    InternalError,
    InvalidArgumentError,
    IoError,
    LimitExceededError,
    LockTimeoutError,
    NoSuchLockError,
    NoSuchTxnError,
    NotFoundError,
    OutcomeUnknownError,
    PermissionDeniedError,
    StatsUnavailableError,
    TxnAbortedError,
    TxnOpenError,
    UnauthenticatedError,
    UnavailableError,
    UnmodifiableError,
    WriteConflictError,
)
from ._hive import (
    Accuracy,
    Directories,
    format_column_stats_accurate,
    parse_column_stats_accurate,
    parse_valid_txns,
    parse_valid_write_ids,
    select_directories,
)
from ._results import Commit, Progress, Statistic
from ._scan import Scan
from ._snapshot import Snapshot
from ._store import Lock, Store, open
from ._table import Table
from ._transaction import Transaction
from ._writer import Writer

__version__ = _native.VERSION

__all__ = [
    "Accuracy",
    "AlreadyExistsError",
    "Analysis",
    "Backup",
    "Claim",
    "Commit",
    "CorruptedError",
    "DeadlockError",
    "Directories",
    "Error",
    "Export",
    "InternalError",
    "InvalidArgumentError",
    "IoError",
    "LimitExceededError",
    "Lock",
    "LockTimeoutError",
    "Maintenance",
    "NoSuchLockError",
    "NoSuchTxnError",
    "NotFoundError",
    "OutcomeUnknownError",
    "PermissionDeniedError",
    "Progress",
    "Scan",
    "Snapshot",
    "Statistic",
    "StatsUnavailableError",
    "Store",
    "Table",
    "Transaction",
    "TxnAbortedError",
    "TxnOpenError",
    "UnauthenticatedError",
    "UnavailableError",
    "UnmodifiableError",
    "WriteConflictError",
    "Writer",
    "format_column_stats_accurate",
    "open",
    "parse_column_stats_accurate",
    "parse_valid_txns",
    "parse_valid_write_ids",
    "select_directories",
]

# So that tracebacks, reprs and pickles show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
