"""Every operation as a typed method, with the types of its arguments and results.

Generated from the table of operations by `make generate`. Do not edit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._results import Record

CompactionState: TypeAlias = Literal["initiated", "working", "ready for cleaning", "succeeded", "failed", "attempted"]
CompactionType: TypeAlias = Literal["minor", "major"]
DataOperation: TypeAlias = Literal["select", "insert", "update", "delete", "no_txn"]
EditOperation: TypeAlias = Literal["delete", "upsert", "restore", "update", "merge", "alter"]
FileAction: TypeAlias = Literal["read", "write", "delete"]
Function: TypeAlias = Literal["count", "min", "max", "sum"]
HiveChange: TypeAlias = Literal["create", "drop", "alter"]
InvalidReason: TypeAlias = Literal["writer_not_committed", "not_accurate", "snapshot_differs"]
LockState: TypeAlias = Literal["acquired", "waiting"]
LockType: TypeAlias = Literal["shared_read", "shared_write", "exclusive_write", "exclusive"]
Privilege: TypeAlias = Literal["read", "modify", "admin"]
StatisticsMode: TypeAlias = Literal["merge", "replace"]
TxnState: TypeAlias = Literal["open", "aborted"]


class LockComponentArgument(TypedDict, total=False):
    """One thing to lock: a database, a table or a partition. It need not exist."""

    type: LockType
    database: str | None
    table: str | None
    partition: str | Mapping[str, Any] | None
    operation: DataOperation | None
    """In a transaction, ``insert``, ``update`` and ``delete`` count as a write once the lock is granted."""
    dynamic: bool
    """The write's partitions will be told by ``add_dynamic_partitions``."""


class DataFileArgument(TypedDict, total=False):
    """A data file and what is known of its rows."""

    name: str
    """One path component; or, for an adopted file, its path in the table's directory."""
    size: int
    """In bytes."""
    row_count: int | None
    columns: Mapping[str, ColumnFiguresArgument]
    all_columns: bool
    """Tells that the file holds no column outside ``columns``, so that every other one is NULL in it."""


class ColumnFiguresArgument(TypedDict, total=False):
    """What is known of one column. A figure that is missing is unknown, unless every row is NULL."""

    null_count: int | None
    min: Any
    max: Any
    bounds_exact: bool
    """Whether ``min`` and ``max`` are values that the column holds. Only then do they answer aggregates."""
    sum: Any
    distinct_count: int | None
    """An estimate."""
    max_length: int | None
    """In bytes."""
    avg_length: float | None
    """In bytes, over the values that are not NULL."""
    true_count: int | None


class ReadSetArgument(TypedDict, total=False):
    """What a transaction has read."""

    snapshot: int | None
    """The snapshot that it read. None if it has read nothing."""
    tables: Sequence[str]
    """The tables whose rows or statistics it read, by their names at that snapshot."""
    all_tables: bool
    """Tells that it may have read any table."""


class EditArgument(TypedDict, total=False):
    """What a write that was worked out from the table's own rows stands for."""

    operation: EditOperation
    rows: int
    """The rows that the commit and the history count for it."""
    read_at: int
    """The commit that it read. A later write conflicts with it: for a delete or an update in the partitions that it
    replaces, and otherwise anywhere in the table."""
    inserted: int
    updated: int
    deleted: int


class AddFilesArgument(TypedDict, total=False):
    txn_id: int
    table_id: int
    write_id: int
    files: Mapping[str, Sequence[DataFileArgument]]
    """By partition name, which is "" in an unpartitioned table."""
    schema: Mapping[str, str] | None
    """The columns written, partition keys included. The commit merges them into the table's."""


class PartitionAnalysisArgument(TypedDict, total=False):
    """What the files of one partition hold."""

    partition: str
    files: Mapping[str, Sequence[DataFileArgument]]
    """By directory, as ``list_files`` names it."""
    sketches: Mapping[str, str]
    """For each column, an Apache DataSketches HLL sketch of its values, in Base64."""


class FoundInLocationArgument(TypedDict, total=False):
    marks: Sequence[str]
    directories: Sequence[str]
    """Relative to the location."""


class GarbageArgument(TypedDict, total=False):
    """What may be deleted of one table, which may be nothing."""

    table_id: int
    table: str
    location: str | None
    """The table's directory, relative to the store if inside it. None if it is not txnstore's to touch."""
    directories: Sequence[str]
    """Relative to that. Some may be gone already."""
    files: Sequence[str]
    """Adopted files, which have no directory of their own."""
    unlisted: Sequence[int]
    """Aborted write ids whose writers named no directories, which must be looked for."""
    replaced_through: int
    """The last commit whose replaced data is among them."""
    aborted: Sequence[int]
    """The transactions whose aborted writes are among them."""
    swept: Sequence[int]
    """Those among them that were deleted before, and need no further look."""
    dropped: bool
    """Whether the table was dropped, and this is the last of it."""
    more: bool
    """Whether there is more than one listing holds."""


class HiveDatabaseArgument(TypedDict, total=False):
    """A database, as Hive's clients see it."""

    name: str
    """``[catalog.]database``."""
    location: str | None
    """Where its foreign tables go by default. Relative to the store, if inside it."""
    parameters: Mapping[str, str]
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read."""


class HiveTableArgument(TypedDict, total=False):
    """A table, as Hive's clients see it. A managed one is an insert-only transactional table."""

    name: str
    """``[catalog.]database.table``. In an alter, another name renames it."""
    id: int
    managed: bool
    table_type: str
    """Such as ``EXTERNAL_TABLE`` or ``VIRTUAL_VIEW``."""
    owner: str | None
    location: str | None
    """Relative to the store, if inside it. A view has none."""
    columns: Sequence[HiveColumnArgument]
    """Without the partition keys."""
    partition_keys: Sequence[HiveColumnArgument]
    parameters: Mapping[str, str]
    """Its properties, and its basic figures under Hive's names."""
    statistics_valid: bool
    """Whether those figures are valid for the reader."""
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read."""


class HiveColumnArgument(TypedDict, total=False):
    """A column with Hive's name for its type."""

    name: str
    type: str
    comment: str | None


class HiveWriterArgument(TypedDict, total=False):
    """The write that figures belong to. They count once it commits."""

    write_id: int
    valid_write_ids: str | None
    """The writes that the figures reflect, if not those of its transaction's snapshot."""


class HivePartitionArgument(TypedDict, total=False):
    """A partition, as Hive's clients see it."""

    name: str
    """``key=value/key=value``. In a change it may be left out; if it is not that of ``key_values``, an alter
    renames it."""
    key_values: Sequence[str]
    location: str | None
    """Relative to the store, if inside it."""
    columns: Sequence[HiveColumnArgument] | None
    """By default, the table's."""
    parameters: Mapping[str, str]
    """With its basic figures under Hive's names."""
    statistics_valid: bool
    """Whether those figures are valid for the reader."""
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read. By default, the table's."""


class TxnList(Record):
    """Which transactions count as committed: those up to the mark that are in neither list."""

    high_water_mark: int
    open: list[int]
    aborted: list[int]
    text: str
    """Hive 4's form, in which five or more ids in a row are a range."""


class TxnInfo(Record):
    """A transaction that is open or aborted."""

    id: int
    state: TxnState
    user: str | None
    host: str | None
    pid: int | None
    label: str | None
    started_ms: int
    last_heartbeat_ms: int


class MissedHeartbeats(Record):
    """The ids in a range that are not open."""

    aborted: list[int]
    nosuch: list[int]
    """Committed, forgotten or never opened."""


class WriteIdList(Record):
    """Which of a table's write ids a reader sees: those up to the mark that are in neither list."""

    high_water_mark: int
    open: list[int]
    aborted: list[int]
    text: str
    """Hive's form."""


class LockStatus(Record):
    """A lock request, which is granted whole or not at all."""

    lock_id: int
    state: LockState


class LockInfo(Record):
    """One component of a lock request."""

    lock_id: int
    part: int
    """Its place in the request, from 1."""
    txn_id: int | None
    state: LockState
    type: LockType
    database: str
    """Empty for a mutex."""
    table: str | None
    partition: str | None
    mutex: str | None
    """Its key, if it is a mutex."""
    blocked_by: list[Blocker]
    """The first few requests in its way, oldest first."""
    user: str | None
    host: str | None
    pid: int | None
    agent: str | None
    """The request's agent, or its transaction's label."""
    since_ms: int
    """When it was granted, or if it is waiting, when it was asked for."""
    last_heartbeat_ms: int

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["blocked_by"] = [Blocker(item) for item in self["blocked_by"]]


class Blocker(Record):
    """A request that is in another's way."""

    lock_id: int
    txn_id: int | None
    state: LockState
    user: str | None
    host: str | None
    pid: int | None
    label: str | None
    since_ms: int
    """When it was granted, or if it is waiting, when it was asked for."""


class Queued(Record):
    """The answer to ``compact``."""

    id: int
    state: CompactionState
    accepted: bool
    """False if this is a job that was there already."""


class Compaction(Record):
    """A job in the queue or its history."""

    id: int
    table: str
    partition: str | None
    type: CompactionType
    state: CompactionState
    worker_id: str | None
    run_as: str | None
    highest_txn_id: int | None
    """The highest transaction that it covers, once it has been claimed."""
    too_many_aborts: bool
    """Whether the partition was past ``aborted_txn_threshold`` when the job was queued."""
    queued_ms: int
    started_ms: int | None
    ended_ms: int | None
    error: str | None
    took_ms: int | None
    """How long its worker took, once it has finished. ``ended_ms`` also waits for the cleaner."""


class Candidate(Record):
    """A partition that may need compacting."""

    table: str
    partition: str | None
    too_many_aborts: bool


class FailedCompactions(Record):
    too_many_failures: bool


class Settings(Record):
    """A store's settings."""

    txn_timeout_ms: int
    """How long a transaction or a stand-alone lock lives without a heartbeat."""
    lock_timeout_ms: int
    """How long a handle waits for a lock, unless it is given a timeout."""
    busy_timeout_ms: int
    """How long a write waits for a process that is stopped in the middle of a commit."""
    retention_ms: int
    """How long replaced and dropped data, and the history of commits, are kept."""
    warehouse: str | None
    """The directory, or the ``s3://`` URL, in which new tables go. With none, inside the store."""
    max_open_txns: int
    """How many transactions may be open at once."""
    max_open_batch: int
    """How many transactions one call may open."""
    max_user_txns: int
    """How many transactions one user may have open, and never more than half of ``max_open_txns``."""
    max_user_txn_ms: int
    """How long heartbeats keep a user's transaction open."""
    max_user_locks: int
    """How many lock components one user may hold or wait for, and how many tables their transactions may declare."""
    max_user_backlog: int
    """How many aborted transactions, never-created names and compaction requests one user may leave, of each."""
    max_user_reply_bytes: int
    """How many bytes of answers are remembered for one user's ``request_id``s."""
    max_user_staged_bytes: int
    """How many bytes one user's open transactions may hold in the records."""
    timeout_batch: int
    """How many timed-out transactions and locks one ``perform_time_outs`` ends."""
    target_file_size: int
    """The size in bytes at which a writer or a compaction starts another file."""
    delta_num_threshold: int
    """A partition with more deltas than this is compacted."""
    delta_pct_threshold: float
    """A partition whose deltas outweigh this share of its base gets a major compaction."""
    aborted_txn_threshold: int
    """A foreign partition with more aborted transactions than this gets a major compaction."""
    aborted_txn_age_ms: int
    """A foreign partition with an aborted transaction older than this gets a minor compaction."""
    worker_timeout_ms: int
    """How long a worker may hold a job of a foreign table."""
    failed_compactions_threshold: int
    """After this many failures in a row, ``maintain`` stops compacting a partition."""
    failed_compactions_retry_ms: int
    """How long after the last of those failures it tries again; 0 for never."""
    history_succeeded: int
    """How many succeeded compactions are remembered for each partition."""
    history_failed: int
    """How many failed ones."""
    history_attempted: int
    """How many that could not be queued."""
    history_timeout_ms: int
    """How long a failure or an attempt is remembered once a later compaction has made up for it."""


class TableInfo(Record):
    """A table's definition."""

    id: int
    name: str
    managed: bool
    location: str
    """Relative to the store, if inside it."""
    partition_keys: list[str]
    properties: dict[str, str]
    schema: dict[str, str]
    tentative_columns: list[str]
    """The columns that have held only NULLs, whose type the first value may still change."""
    target_file_size: int
    """The size in bytes at which its writers start another file."""
    primary_key: list[str]
    not_null: list[str]
    """The columns that may hold no NULL, with those of the primary key."""
    sort_by: list[str]
    merge_on_read: bool


class HistoryEntry(Record):
    """A commit that changed a table."""

    commit_number: int
    txn_id: int | None
    """None for a change that needed no transaction."""
    time_ms: int
    """In milliseconds since 1970."""
    user: str | None
    label: str | None
    operation: str
    """``append``, ``overwrite``, ``delete``, ``update``, ``upsert``, ``merge``, ``restore``, ``adopt``, ``rename``,
    ``update_statistics`` or ``drop_statistics``. A commit with several kinds of write has them in order, as in
    ``delete+append``."""
    rows: int
    """The rows that it wrote, and those that an edit deleted."""
    inserted: int | None
    """As in a commit. These three are none where version 0.1.0 did not count them."""
    updated: int | None
    deleted: int | None


class TagInfo(Record):
    """A commit that is kept under a name."""

    name: str
    commit_number: int
    tables: list[str] | None
    """By their latest names. None if it is of all tables."""
    hold_history: bool
    user: str | None
    created_ms: int


class TableStatistics(Record):
    """The figures of a table or a partition."""

    valid: bool
    """Whether the three figures are exact for the reader."""
    reason: InvalidReason | None
    row_count: int | None
    file_count: int | None
    total_size: int | None
    columns: dict[str, ColumnStatistics]
    column_stats_accurate: str
    """What is valid, in the form of Hive's ``COLUMN_STATS_ACCURATE``."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["columns"] = {key: ColumnStatistics(item) for key, item in self["columns"].items()}


class ColumnStatistics(Record):
    """The figures of a column. One that is missing is unknown, unless every row is NULL."""

    valid: bool
    """Whether they hold for the reader."""
    null_count: int | None
    min: Any
    max: Any
    bounds_exact: bool
    """Whether ``min`` and ``max`` are values that the column holds."""
    sum: Any
    distinct_count: int | None
    """An estimate."""
    max_length: int | None
    """In bytes."""
    avg_length: float | None
    """In bytes, over the values that are not NULL."""
    true_count: int | None


class Statistic(Record):
    """A named statistic, as in Gravitino."""

    name: str
    value: Any
    """None for a reserved one while it is stale."""
    reserved: bool
    modifiable: bool
    audit: Audit

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["audit"] = Audit(self["audit"])


class Audit(Record):
    """Who first and last set a statistic, and when, in milliseconds since 1970."""

    creator: str | None
    created_ms: int
    last_modifier: str | None
    last_modified_ms: int


class GrantInfo(Record):
    """A grant, which is on the store if it names nothing else."""

    user: str
    privilege: Privilege
    catalog: str | None
    database: str | None
    table: str | None


class Begun(Record):
    """A transaction that was just opened."""

    txn_id: int
    snapshot: int
    """Its snapshot, unless its lock is still waiting."""
    lock: LockStatus | None

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["lock"] = None if self["lock"] is None else LockStatus(self["lock"])


class Timeouts(Record):
    """The settings that any user may see."""

    txn_timeout_ms: int
    lock_timeout_ms: int


class LockDetails(Record):
    """A lock request as its waiter sees it."""

    state: LockState
    needs_check: bool
    """Whether ``check_lock`` has work to do: a heartbeat is due, or someone in the way has lapsed."""
    blocked_by: list[Blocker]

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["blocked_by"] = [Blocker(item) for item in self["blocked_by"]]


class WriteBegun(Record):
    """A write that has its lock, or is waiting for it."""

    txn_id: int
    snapshot: int
    latest: int
    """The store's latest commit."""
    lock: LockStatus | None
    write_id: int | None
    """None while the lock is waiting: once it is granted, call again with ``txn_id`` and ``lock_id``."""
    location: str
    """The table's directory, relative to the store if inside it."""
    directories: list[WriteDirectory]
    """One for each partition asked for, in order, and then one for each that an overwrite empties."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["lock"] = None if self["lock"] is None else LockStatus(self["lock"])
        self["directories"] = [WriteDirectory(item) for item in self["directories"]]


class WriteDirectory(Record):
    """Where a write puts the files of one partition."""

    partition: str
    path: str
    """Relative to the table's directory."""
    is_first: bool
    """Whether the partition has no committed file, so that the directories above need syncing too."""


class Commit(Record):
    """A transaction that has committed."""

    txn_id: int
    commit_number: int
    """Its place among the store's commits. If it wrote nothing, that of the latest one."""
    rows: int
    """The rows that it wrote, and those that an edit deleted."""
    inserted: int
    """The rows that it added."""
    updated: int
    """The rows that an update, an upsert or a merge replaced."""
    deleted: int
    """The rows that it removed, with those that it overwrote."""


class KeysToCheck(Record):
    """The turn to commit new primary keys, and once it is granted the files to look in."""

    lock: LockStatus | None

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["lock"] = None if self["lock"] is None else LockStatus(self["lock"])


class ReportedFiles(Record):
    """Files that must be in one directory."""

    location: str
    """The table's directory, relative to the store if inside it."""
    directory: Directory

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["directory"] = Directory(self["directory"])


class Directory(Record):
    """The files that one write or compaction put in one partition."""

    partition: str
    path: str
    """Relative to the table's directory. Empty for adopted files."""
    files: list[DataFile]

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["files"] = [DataFile(item) for item in self["files"]]


class DataFile(Record):
    """A data file and what is known of its rows."""

    name: str
    """One path component; or, for an adopted file, its path in the table's directory."""
    size: int
    """In bytes."""
    row_count: int | None
    columns: dict[str, ColumnFigures]
    all_columns: bool
    """Tells that the file holds no column outside ``columns``, so that every other one is NULL in it."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["columns"] = {key: ColumnFigures(item) for key, item in self["columns"].items()}


class ColumnFigures(Record):
    """What is known of one column. A figure that is missing is unknown, unless every row is NULL."""

    null_count: int | None
    min: Any
    max: Any
    bounds_exact: bool
    """Whether ``min`` and ``max`` are values that the column holds. Only then do they answer aggregates."""
    sum: Any
    distinct_count: int | None
    """An estimate."""
    max_length: int | None
    """In bytes."""
    avg_length: float | None
    """In bytes, over the values that are not NULL."""
    true_count: int | None


class FileListing(Record):
    """The data files of a table at one snapshot."""

    table: TableInfo
    directories: list[Directory]
    """By partition, and within one in the order of writing."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["table"] = TableInfo(self["table"])
        self["directories"] = [Directory(item) for item in self["directories"]]


class ChangeListing(Record):
    """One page of a table's changes."""

    table: TableInfo
    """As it was at ``until``."""
    until: int
    next: list[int] | None

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["table"] = TableInfo(self["table"])


class ExportListing(Record):
    """What Iceberg metadata there is for one snapshot of a table."""

    table: TableInfo
    commit_number: int
    """A commit at which the table was just so, which is the id of Iceberg's snapshot."""
    time_ms: int
    directories: list[str]
    """Those that hold it, newest first, relative to the table's directory."""
    earlier: str | None
    """That of an earlier snapshot, whose files a new export may share."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["table"] = TableInfo(self["table"])


class AggregatePlan(Record):
    """Some aggregates, and how far the statistics go towards them."""

    expressions: list[Expression]
    known: Figures
    """The figures of the rows whose statistics answer every expression."""
    short: FileListing | None
    """The files with the rest of the rows, if there are any."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["expressions"] = [Expression(item) for item in self["expressions"]]
        self["known"] = Figures(self["known"])
        self["short"] = None if self["short"] is None else FileListing(self["short"])


class Expression(Record):
    """An aggregate, checked against a table."""

    text: str
    """As the caller wrote it."""
    function: Function
    column: str | None
    """As the table spells it; none for ``count(*)``."""
    data_type: str
    """The column's type; ``int64`` for a count."""


class Figures(Record):
    """What is known of some files."""

    row_count: int | None
    file_count: int
    total_size: int
    columns: dict[str, ColumnFigures]
    all_columns: bool
    """Whether every column outside ``columns`` is all NULL. If not, nothing is known of it."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["columns"] = {key: ColumnFigures(item) for key, item in self["columns"].items()}


class StalePartition(Record):
    """A partition whose files have lost rows since their figures were taken."""

    table: str
    partition: str


class StaleSketches(Record):
    """An analyzed table that has been written since."""

    table: str
    partitions: dict[str, int]
    """Each with the commit up to which its sketches hold its rows, or 0 if it has none."""


class Compact(Record):
    table: str
    partition: str | dict[str, Any] | None
    type: CompactionType
    run_as: str | None


class CompactionPlan(Record):
    """The work of a claimed job of a managed table."""

    txn_id: int
    """The transaction that it runs in, which needs heartbeats."""
    worker_id: str
    table: TableInfo
    merges: list[Merge]

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["table"] = TableInfo(self["table"])
        self["merges"] = [Merge(item) for item in self["merges"]]


class Merge(Record):
    """Directories of one partition, whose rows are to be written again in one."""

    inputs: list[Directory]
    output: str
    """Relative to the table's directory."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["inputs"] = [Directory(item) for item in self["inputs"]]


class Ownership(Record):
    """What the marks in a managed table's location must agree with."""

    table_id: int
    table: str
    location: str
    """Relative to the store, if inside it."""
    is_dropped: bool
    owners: list[str]
    """The names that stand for this store there. It marks with the first."""
    owns_unmarked: bool
    """Whether the location is this store's if it has no mark. It is not if the store may be a copy."""
    last_write_id: int
    last_commit: int
    """The last commit that made the table or changed its files."""


class ClaimedLocation(Record):
    """A location that the store has taken over."""

    ownership: Ownership
    left: list[str]
    """The directories that are not the store's, relative to the location. It never reads or deletes them."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["ownership"] = Ownership(self["ownership"])


class Garbage(Record):
    """What may be deleted of one table, which may be nothing."""

    table_id: int
    table: str
    location: str | None
    """The table's directory, relative to the store if inside it. None if it is not txnstore's to touch."""
    directories: list[str]
    """Relative to that. Some may be gone already."""
    files: list[str]
    """Adopted files, which have no directory of their own."""
    unlisted: list[int]
    """Aborted write ids whose writers named no directories, which must be looked for."""
    replaced_through: int
    """The last commit whose replaced data is among them."""
    aborted: list[int]
    """The transactions whose aborted writes are among them."""
    swept: list[int]
    """Those among them that were deleted before, and need no further look."""
    dropped: bool
    """Whether the table was dropped, and this is the last of it."""
    more: bool
    """Whether there is more than one listing holds."""


class HeldBack(Record):
    """A snapshot or a tag that keeps files of a table which are past their retention. With neither, it is the
    ``location`` of a dropped table, or else the table's property that ``label`` names."""

    table: str
    commit_number: int
    """The commit that it sees."""
    tag: str | None
    """None for a snapshot."""
    txn_id: int | None
    """None for a tag."""
    user: str | None
    host: str | None
    pid: int | None
    label: str | None
    location: str | None
    """Where a dropped table's files stay, because its creator chose the place."""


class Housekeeping(Record):
    """What one round of housekeeping did."""

    timed_out: int
    """The transactions and stand-alone locks that it ended."""
    more: bool
    """Whether another round would find more to do."""


class PartitionPage(Record):
    """Some partitions, in the order of their keys' values. NULL comes last, and then names that are not made of the
    keys."""

    total: int
    """How many the table has."""
    offset: int
    """How many come before these."""
    partitions: list[BrowsedPartition]
    previous: str | None
    """The ``start`` of the page before, if there is one."""
    next: str | None
    """The ``start`` of the page after, if there is one."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["partitions"] = [BrowsedPartition(item) for item in self["partitions"]]


class BrowsedPartition(Record):
    """A partition that has data or custom statistics."""

    name: str
    statistics: dict[str, Statistic]

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["statistics"] = {key: Statistic(item) for key, item in self["statistics"].items()}


class HiveDatabase(Record):
    """A database, as Hive's clients see it."""

    name: str
    """``[catalog.]database``."""
    location: str | None
    """Where its foreign tables go by default. Relative to the store, if inside it."""
    parameters: dict[str, str]
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read."""


class HiveTable(Record):
    """A table, as Hive's clients see it. A managed one is an insert-only transactional table."""

    name: str
    """``[catalog.]database.table``. In an alter, another name renames it."""
    id: int
    managed: bool
    table_type: str
    """Such as ``EXTERNAL_TABLE`` or ``VIRTUAL_VIEW``."""
    owner: str | None
    location: str | None
    """Relative to the store, if inside it. A view has none."""
    columns: list[HiveColumn]
    """Without the partition keys."""
    partition_keys: list[HiveColumn]
    parameters: dict[str, str]
    """Its properties, and its basic figures under Hive's names."""
    statistics_valid: bool
    """Whether those figures are valid for the reader."""
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["columns"] = [HiveColumn(item) for item in self["columns"]]
        self["partition_keys"] = [HiveColumn(item) for item in self["partition_keys"]]


class HiveColumn(Record):
    """A column with Hive's name for its type."""

    name: str
    type: str
    comment: str | None


class HivePartition(Record):
    """A partition, as Hive's clients see it."""

    name: str
    """``key=value/key=value``. In a change it may be left out; if it is not that of ``key_values``, an alter
    renames it."""
    key_values: list[str]
    location: str | None
    """Relative to the store, if inside it."""
    columns: list[HiveColumn] | None
    """By default, the table's."""
    parameters: dict[str, str]
    """With its basic figures under Hive's names."""
    statistics_valid: bool
    """Whether those figures are valid for the reader."""
    created_ms: int
    extra: str | None
    """Kept for the caller, and never read. By default, the table's."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["columns"] = [HiveColumn(item) for item in self["columns"]]


class UnlistedWrite(Record):
    """A write id in a managed table, whose directories must be listed before its commit."""

    table: TableInfo
    write_id: int
    partitions: list[str] | None
    """The partitions that its transaction said it writes; none if it may be any."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["table"] = TableInfo(self["table"])


class Operations:
    """A store's operations, as ``store.ops``.

    A result is a dict whose fields can also be read as attributes. With a ``request_id``, a write
    is safe to send again: for an hour, a repeat gets the first answer.
    """

    def __init__(self, call: Callable[[str, Mapping[str, Any]], Any]) -> None:
        self._call = call

    def open_txns(
        self,
        *,
        count: int | None = None,
        user: str | None = None,
        host: str | None = None,
        tables: Sequence[str] | None = None,
        request_id: str | None = None,
    ) -> list[int]:
        """Opens transactions and gives their ids. Each sees the commits made before this call.

        Args:
            count: How many; one by default.
            tables: Limits them to these tables, so that they hold back the cleaning of no others.
        """
        result: list[int] = self._call("open_txns", {
            "count": count,
            "user": user,
            "host": host,
            "tables": tables,
            "request_id": request_id,
        })
        return result

    def commit_txn(
        self,
        txn_id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Commits a transaction, or aborts it on a write conflict. Repeating it tells the outcome."""
        self._call("commit_txn", {
            "txn_id": txn_id,
            "request_id": request_id,
        })

    def abort_txn(
        self,
        txn_id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Aborts a transaction and releases its locks."""
        self._call("abort_txn", {
            "txn_id": txn_id,
            "request_id": request_id,
        })

    def abort_txns(
        self,
        txn_ids: Sequence[int],
        *,
        request_id: str | None = None,
    ) -> None:
        """Aborts those of the transactions that are open, and passes over the rest."""
        self._call("abort_txns", {
            "txn_ids": txn_ids,
            "request_id": request_id,
        })

    def get_open_txns(
        self,
    ) -> TxnList:
        """The highest transaction id, and the open and the aborted ids."""
        result = self._call("get_open_txns", {})
        return TxnList(result)

    def get_open_txns_info(
        self,
    ) -> list[TxnInfo]:
        """The open and the aborted transactions, with who opened each and when."""
        result = self._call("get_open_txns_info", {})
        return [TxnInfo(item) for item in result]

    def count_open_txns(
        self,
    ) -> int:
        """The number of open transactions."""
        result: int = self._call("count_open_txns", {})
        return result

    def heartbeat(
        self,
        *,
        txn_id: int | None = None,
        lock_id: int | None = None,
        request_id: str | None = None,
    ) -> None:
        """Keeps a transaction, a stand-alone lock or both from timing out."""
        self._call("heartbeat", {
            "txn_id": txn_id,
            "lock_id": lock_id,
            "request_id": request_id,
        })

    def heartbeat_txn_range(
        self,
        min: int,
        max: int,
        *,
        request_id: str | None = None,
    ) -> MissedHeartbeats:
        """Keeps the open transactions from ``min`` to ``max`` alive, and tells which of those ids are not open."""
        result = self._call("heartbeat_txn_range", {
            "min": min,
            "max": max,
            "request_id": request_id,
        })
        return MissedHeartbeats(result)

    def add_dynamic_partitions(
        self,
        txn_id: int,
        table: str,
        partitions: Sequence[str | Mapping[str, Any]],
        *,
        operation: DataOperation | None = None,
        request_id: str | None = None,
    ) -> None:
        """Records the partitions that a transaction turned out to write. Takes no lock.

        Args:
            operation: ``insert``, ``update`` or ``delete``; by default ``update``, as in Hive.
        """
        self._call("add_dynamic_partitions", {
            "txn_id": txn_id,
            "table": table,
            "partitions": partitions,
            "operation": operation,
            "request_id": request_id,
        })

    def allocate_write_id(
        self,
        txn_id: int,
        table: str,
        *,
        reallocate: bool | None = None,
        request_id: str | None = None,
    ) -> int:
        """The transaction's write id for a table, which is the same on asking again.

        Args:
            reallocate: Gives a fresh id. The old one counts as aborted.
        """
        result: int = self._call("allocate_write_id", {
            "txn_id": txn_id,
            "table": table,
            "reallocate": reallocate,
            "request_id": request_id,
        })
        return result

    def get_valid_write_ids(
        self,
        table: str,
        *,
        txn_id: int | None = None,
    ) -> WriteIdList:
        """The write ids of a table that a transaction sees, or with none that a new one would.

        Args:
            txn_id: As this transaction sees it; with none, the latest.
        """
        result = self._call("get_valid_write_ids", {
            "table": table,
            "txn_id": txn_id,
        })
        return WriteIdList(result)

    def perform_time_outs(
        self,
        *,
        request_id: str | None = None,
    ) -> None:
        """Ends the transactions and stand-alone locks that timed out, or whose process died."""
        self._call("perform_time_outs", {
            "request_id": request_id,
        })

    def perform_write_set_gc(
        self,
        *,
        request_id: str | None = None,
    ) -> None:
        """Forgets the write sets that no open transaction can conflict with."""
        self._call("perform_write_set_gc", {
            "request_id": request_id,
        })

    def clean_empty_aborted_txns(
        self,
        *,
        request_id: str | None = None,
    ) -> None:
        """Forgets the aborted transactions that left nothing to clean."""
        self._call("clean_empty_aborted_txns", {
            "request_id": request_id,
        })

    def lock(
        self,
        components: Sequence[LockComponentArgument],
        *,
        txn_id: int | None = None,
        user: str | None = None,
        host: str | None = None,
        agent: str | None = None,
        scope: int | None = None,
        request_id: str | None = None,
    ) -> LockStatus:
        """Queues a request for all of the components, and grants it if nothing is in the way. Never blocks.

        Args:
            txn_id: With none the lock stands alone, and needs heartbeats of its own.
            scope: Releases it when the calling process dies. The number tells that process's threads apart.
        """
        result = self._call("lock", {
            "components": components,
            "txn_id": txn_id,
            "user": user,
            "host": host,
            "agent": agent,
            "scope": scope,
            "request_id": request_id,
        })
        return LockStatus(result)

    def check_lock(
        self,
        lock_id: int,
        *,
        wait_ms: int | None = None,
        request_id: str | None = None,
    ) -> LockStatus:
        """The state of a lock, after waiting up to ``wait_ms`` for its grant. Counts as a heartbeat."""
        result = self._call("check_lock", {
            "lock_id": lock_id,
            "wait_ms": wait_ms,
            "request_id": request_id,
        })
        return LockStatus(result)

    def unlock(
        self,
        lock_id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Releases a stand-alone lock, or withdraws a request that is waiting. An unknown id succeeds."""
        self._call("unlock", {
            "lock_id": lock_id,
            "request_id": request_id,
        })

    def show_locks(
        self,
        *,
        database: str | None = None,
        table: str | None = None,
        partition: str | Mapping[str, Any] | None = None,
        mutexes: bool | None = None,
    ) -> list[LockInfo]:
        """One row for each component of each lock, held or waiting.

        Args:
            mutexes: Lists the mutexes too, which Hive does not. Any filter hides them.
        """
        result = self._call("show_locks", {
            "database": database,
            "table": table,
            "partition": partition,
            "mutexes": mutexes,
        })
        return [LockInfo(item) for item in result]

    def num_locks_in_lock_table(
        self,
    ) -> int:
        """The number of rows that ``show_locks`` has."""
        result: int = self._call("num_locks_in_lock_table", {})
        return result

    def acquire_mutex(
        self,
        key: str,
        *,
        scope: int | None = None,
        label: str | None = None,
        request_id: str | None = None,
    ) -> LockStatus:
        """Queues for a named mutex, as ``lock`` does. It is not re-entrant, and needs heartbeats.

        Args:
            scope: Releases it when the calling process dies. The number tells that process's threads apart.
            label: Shown with it, and to those who wait for it.
        """
        result = self._call("acquire_mutex", {
            "key": key,
            "scope": scope,
            "label": label,
            "request_id": request_id,
        })
        return LockStatus(result)

    def release_mutex(
        self,
        lock_id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Releases a mutex."""
        self._call("release_mutex", {
            "lock_id": lock_id,
            "request_id": request_id,
        })

    def compact(
        self,
        table: str,
        type: CompactionType,
        *,
        partition: str | Mapping[str, Any] | None = None,
        run_as: str | None = None,
        request_id: str | None = None,
    ) -> Queued:
        """Queues a compaction, unless the same partition has one that is ``initiated`` or ``working``."""
        result = self._call("compact", {
            "table": table,
            "type": type,
            "partition": partition,
            "run_as": run_as,
            "request_id": request_id,
        })
        return Queued(result)

    def show_compact(
        self,
    ) -> list[Compaction]:
        """The queue and its history, by id."""
        result = self._call("show_compact", {})
        return [Compaction(item) for item in result]

    def find_potential_compactions(
        self,
        *,
        max_aborted: int | None = None,
    ) -> list[Candidate]:
        """The partitions written since they were last compacted, and those with aborted writes.

        Args:
            max_aborted: More aborted transactions than this are too many; by default ``aborted_txn_threshold``.
        """
        result = self._call("find_potential_compactions", {
            "max_aborted": max_aborted,
        })
        return [Candidate(item) for item in result]

    def find_next_to_compact(
        self,
        worker_id: str,
        *,
        request_id: str | None = None,
    ) -> Compaction | None:
        """Gives the oldest waiting job of a foreign table to a worker.

        Args:
            worker_id: ``<host>-<suffix>``.
        """
        result = self._call("find_next_to_compact", {
            "worker_id": worker_id,
            "request_id": request_id,
        })
        return None if result is None else Compaction(result)

    def set_run_as(
        self,
        id: int,
        user: str,
        *,
        request_id: str | None = None,
    ) -> None:
        """Stores the user that a job runs as."""
        self._call("set_run_as", {
            "id": id,
            "user": user,
            "request_id": request_id,
        })

    def set_compaction_highest_txn_id(
        self,
        id: int,
        highest_txn_id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Narrows a job to the transactions up to this one."""
        self._call("set_compaction_highest_txn_id", {
            "id": id,
            "highest_txn_id": highest_txn_id,
            "request_id": request_id,
        })

    def mark_compacted(
        self,
        id: int,
        *,
        worker_id: str | None = None,
        request_id: str | None = None,
    ) -> None:
        """Moves a ``working`` job to ``ready for cleaning``.

        Args:
            worker_id: Refuses a worker that the job was taken back from.
        """
        self._call("mark_compacted", {
            "id": id,
            "worker_id": worker_id,
            "request_id": request_id,
        })

    def find_ready_to_clean(
        self,
    ) -> list[Compaction]:
        """The jobs of foreign tables whose old files no open transaction can be reading."""
        result = self._call("find_ready_to_clean", {})
        return [Compaction(item) for item in result]

    def mark_cleaned(
        self,
        id: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Ends a job as ``succeeded``, and forgets the aborted writes that it covered."""
        self._call("mark_cleaned", {
            "id": id,
            "request_id": request_id,
        })

    def mark_failed(
        self,
        *,
        id: int | None = None,
        worker_id: str | None = None,
        error: str | None = None,
        table: str | None = None,
        partition: str | Mapping[str, Any] | None = None,
        type: CompactionType | None = None,
        request_id: str | None = None,
    ) -> None:
        """Ends a job as ``failed``, or records that one could not be queued.

        Args:
            worker_id: Refuses a worker that the job was taken back from.
            table: In place of ``id``: records that a job for this table could not be queued.
        """
        self._call("mark_failed", {
            "id": id,
            "worker_id": worker_id,
            "error": error,
            "table": table,
            "partition": partition,
            "type": type,
            "request_id": request_id,
        })

    def check_failed_compactions(
        self,
        table: str,
        *,
        partition: str | Mapping[str, Any] | None = None,
    ) -> FailedCompactions:
        """Whether a partition's latest compactions have failed too often to try again."""
        result = self._call("check_failed_compactions", {
            "table": table,
            "partition": partition,
        })
        return FailedCompactions(result)

    def purge_compaction_history(
        self,
        *,
        request_id: str | None = None,
    ) -> None:
        """Forgets all but the newest few finished jobs of each partition."""
        self._call("purge_compaction_history", {
            "request_id": request_id,
        })

    def revoke_from_local_workers(
        self,
        hostname: str,
        *,
        request_id: str | None = None,
    ) -> None:
        """Takes back the jobs of the workers on one host."""
        self._call("revoke_from_local_workers", {
            "hostname": hostname,
            "request_id": request_id,
        })

    def revoke_timedout_workers(
        self,
        timeout_ms: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Takes back the jobs that were started more than ``timeout_ms`` ago."""
        self._call("revoke_timedout_workers", {
            "timeout_ms": timeout_ms,
            "request_id": request_id,
        })

    def cleanup_records(
        self,
        *,
        database: str | None = None,
        table: str | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | None = None,
        request_id: str | None = None,
    ) -> None:
        """Forgets the writes and compactions of a database, a table or partitions whose files are gone."""
        self._call("cleanup_records", {
            "database": database,
            "table": table,
            "partitions": partitions,
            "request_id": request_id,
        })

    def set_conf(
        self,
        settings: Mapping[str, Any],
        *,
        request_id: str | None = None,
    ) -> Settings:
        """Changes settings, and gives them all.

        Args:
            settings: Values by txnstore's names or Hive's. A time may carry a unit, as in ``"300s"``.
        """
        result = self._call("set_conf", {
            "settings": settings,
            "request_id": request_id,
        })
        return Settings(result)

    def get_conf(
        self,
    ) -> Settings:
        """All the settings."""
        result = self._call("get_conf", {})
        return Settings(result)

    def set_timeout(
        self,
        timeout_ms: int,
        *,
        request_id: str | None = None,
    ) -> int:
        """Sets ``txn_timeout_ms``, and gives its old value."""
        result: int = self._call("set_timeout", {
            "timeout_ms": timeout_ms,
            "request_id": request_id,
        })
        return result

    def create_table(
        self,
        table: str,
        *,
        schema: Mapping[str, str] | None = None,
        partition_keys: Sequence[str] | None = None,
        location: str | None = None,
        properties: Mapping[str, str] | None = None,
        managed: bool | None = None,
        exist_ok: bool | None = None,
        default_location_is_taken: bool | None = None,
        adopt: bool | None = None,
        adopted: Mapping[str, Sequence[DataFileArgument]] | None = None,
        primary_key: Sequence[str] | None = None,
        not_null: Sequence[str] | None = None,
        sort_by: Sequence[str] | None = None,
        merge_on_read: bool | None = None,
        request_id: str | None = None,
    ) -> TableInfo:
        """Makes a table.

        Args:
            table: ``[catalog.]database.table``.
            schema: With none, the first committed write sets it.
            location: An absolute path, one relative to the store, or a URL. By default ``<database>.db/<table>`` in
                the ``warehouse``.
            managed: Whether txnstore keeps the table's files, as it does by default.
            exist_ok: Gives the table if it exists and agrees with the other arguments.
            default_location_is_taken: Tells that the default directory holds others' files, so that the table gets
                another.
            adopt: Takes over the Parquet files at ``location``.
            adopted: Those files, by partition, already synced. The handles find them.
            primary_key: The columns whose values no two rows may share. They hold no NULL.
            not_null: The columns that may hold no NULL.
            sort_by: The columns that the rows of each file are sorted by.
            merge_on_read: Whether an edit marks rows as deleted, and rewrites no file. By default, if it has a
                primary key.
        """
        result = self._call("create_table", {
            "table": table,
            "schema": schema,
            "partition_keys": partition_keys,
            "location": location,
            "properties": properties,
            "managed": managed,
            "exist_ok": exist_ok,
            "default_location_is_taken": default_location_is_taken,
            "adopt": adopt,
            "adopted": adopted,
            "primary_key": primary_key,
            "not_null": not_null,
            "sort_by": sort_by,
            "merge_on_read": merge_on_read,
            "request_id": request_id,
        })
        return TableInfo(result)

    def table(
        self,
        table: str,
        *,
        txn_id: int | None = None,
        for_write: bool | None = None,
    ) -> TableInfo:
        """A table's definition.

        Args:
            txn_id: As this transaction sees it; with none, the latest.
            for_write: Gives the latest schema, which is the one that a write has to fit.
        """
        result = self._call("table", {
            "table": table,
            "txn_id": txn_id,
            "for_write": for_write,
        })
        return TableInfo(result)

    def tables(
        self,
        *,
        database: str | None = None,
    ) -> list[str]:
        """The names of the tables, in order.

        Args:
            database: ``[catalog.]database``; with none, all of them.
        """
        result: list[str] = self._call("tables", {
            "database": database,
        })
        return result

    def rename_table(
        self,
        table: str,
        new_name: str,
        *,
        lock_id: int | None = None,
        request_id: str | None = None,
    ) -> None:
        """Renames a table, which keeps its location. Fails if another holds a lock on it.

        Args:
            lock_id: The caller's own stand-alone lock on the table, which this releases.
        """
        self._call("rename_table", {
            "table": table,
            "new_name": new_name,
            "lock_id": lock_id,
            "request_id": request_id,
        })

    def drop_table(
        self,
        table: str,
        *,
        lock_id: int | None = None,
        request_id: str | None = None,
    ) -> None:
        """Drops a table. Fails if another holds a lock on it.

        Args:
            lock_id: The caller's own stand-alone lock on the table, which this releases.
        """
        self._call("drop_table", {
            "table": table,
            "lock_id": lock_id,
            "request_id": request_id,
        })

    def history(
        self,
        table: str,
        *,
        limit: int | None = None,
        before: int | None = None,
    ) -> list[HistoryEntry]:
        """A table's commits within the retention, newest first.

        Args:
            limit: At most this many.
            before: Only the commits before this one. The last of a page gives the next page.
        """
        result = self._call("history", {
            "table": table,
            "limit": limit,
            "before": before,
        })
        return [HistoryEntry(item) for item in result]

    def create_tag(
        self,
        name: str,
        *,
        as_of: bool | int | float | str | Mapping[str, str] | None = None,
        tables: Sequence[str] | None = None,
        hold_history: bool | None = None,
        replace: bool | None = None,
        request_id: str | None = None,
    ) -> int:
        """Keeps a commit under a name, whatever the retention, and gives its number.

        Args:
            as_of: By default the latest commit.
            tables: By default all.
            hold_history: Also keeps all that comes after it, as a consumer of the change feed needs.
            replace: Moves a tag that has this name already.
        """
        result: int = self._call("create_tag", {
            "name": name,
            "as_of": as_of,
            "tables": tables,
            "hold_history": hold_history,
            "replace": replace,
            "request_id": request_id,
        })
        return result

    def list_tags(
        self,
    ) -> list[TagInfo]:
        """The tags, by name."""
        result = self._call("list_tags", {})
        return [TagInfo(item) for item in result]

    def drop_tag(
        self,
        name: str,
        *,
        request_id: str | None = None,
    ) -> None:
        """Removes a tag. The cleaner then deletes what only it needed."""
        self._call("drop_tag", {
            "name": name,
            "request_id": request_id,
        })

    def wait_for_commit(
        self,
        after: int,
        *,
        tables: Sequence[str] | None = None,
        wait_ms: int | None = None,
    ) -> int | None:
        """The latest commit if it is later than ``after``, once there is one or ``wait_ms`` has passed. Compactions
        do not count.

        Args:
            tables: Counts only the commits that changed one of these.
            wait_ms: How long to wait for one; by default not at all.
        """
        result: int | None = self._call("wait_for_commit", {
            "after": after,
            "tables": tables,
            "wait_ms": wait_ms,
        })
        return result

    def aggregate(
        self,
        table: str,
        expressions: Sequence[str],
        *,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        txn_id: int | None = None,
    ) -> dict[str, Any]:
        """Exact aggregates from statistics, by expression, or ``stats_unavailable``.

        Args:
            expressions: ``count(*)``, ``count(c)``, ``min(c)``, ``max(c)`` or ``sum(c)``, where ``"`` quotes a
                name.
            txn_id: As this transaction sees the table; with none, the latest.
        """
        result: dict[str, Any] = self._call("aggregate", {
            "table": table,
            "expressions": expressions,
            "partitions": partitions,
            "txn_id": txn_id,
        })
        return result

    def set_table_statistics(
        self,
        txn_id: int,
        table: str,
        mode: StatisticsMode,
        *,
        partition: str | Mapping[str, Any] | None = None,
        valid_write_ids: str | None = None,
        row_count: int | None = None,
        file_count: int | None = None,
        total_size: int | None = None,
        columns: Mapping[str, ColumnFiguresArgument] | None = None,
        column_stats_accurate: str | None = None,
        request_id: str | None = None,
    ) -> None:
        """Stages figures of a foreign table or partition, which count once the transaction commits.

        Args:
            partition: A partitioned table must say which.
            valid_write_ids: For ``replace``: the writes that the figures reflect, if not those of the transaction's
                snapshot.
            column_stats_accurate: Hive's ``COLUMN_STATS_ACCURATE``: which of these figures are accurate. By
                default, all.
        """
        self._call("set_table_statistics", {
            "txn_id": txn_id,
            "table": table,
            "mode": mode,
            "partition": partition,
            "valid_write_ids": valid_write_ids,
            "row_count": row_count,
            "file_count": file_count,
            "total_size": total_size,
            "columns": columns,
            "column_stats_accurate": column_stats_accurate,
            "request_id": request_id,
        })

    def get_table_statistics(
        self,
        table: str,
        *,
        partition: str | Mapping[str, Any] | None = None,
        txn_id: int | None = None,
        valid_write_ids: str | None = None,
    ) -> TableStatistics:
        """The figures of a table or partition, and whether they are valid for the reader.

        Args:
            txn_id: Gives figures only if they are valid for this transaction.
            valid_write_ids: In place of ``txn_id``: Hive's text for the reader's write ids. With neither, the
                latest figures, valid or not.
        """
        result = self._call("get_table_statistics", {
            "table": table,
            "partition": partition,
            "txn_id": txn_id,
            "valid_write_ids": valid_write_ids,
        })
        return TableStatistics(result)

    def find_columns_with_stats(
        self,
        table: str,
        *,
        partition: str | Mapping[str, Any] | None = None,
    ) -> list[str]:
        """The columns that have figures, accurate or not."""
        result: list[str] = self._call("find_columns_with_stats", {
            "table": table,
            "partition": partition,
        })
        return result

    def list_statistics(
        self,
        table: str,
        *,
        txn_id: int | None = None,
    ) -> dict[str, Statistic]:
        """A table's reserved and custom statistics, by name.

        Args:
            txn_id: As this transaction sees it; with none, the latest.
        """
        result = self._call("list_statistics", {
            "table": table,
            "txn_id": txn_id,
        })
        return {key: Statistic(item) for key, item in result.items()}

    def update_statistics(
        self,
        table: str,
        values: Mapping[str, Any],
        *,
        expect: Mapping[str, Any] | None = None,
        txn_id: int | None = None,
        request_id: str | None = None,
    ) -> None:
        """Sets custom statistics of a table, at once or with a transaction's commit.

        Args:
            values: Each name begins with ``custom-``.
            expect: Makes it a write conflict unless these statistics have these values, or with null are absent.
            txn_id: Sets them, and tests ``expect``, with this transaction's commit.
        """
        self._call("update_statistics", {
            "table": table,
            "values": values,
            "expect": expect,
            "txn_id": txn_id,
            "request_id": request_id,
        })

    def drop_statistics(
        self,
        table: str,
        names: Sequence[str],
        *,
        expect: Mapping[str, Any] | None = None,
        request_id: str | None = None,
    ) -> bool:
        """Removes custom statistics of a table, and tells whether any existed.

        Args:
            expect: Makes it a write conflict unless these statistics have these values, or with null are absent.
        """
        result: bool = self._call("drop_statistics", {
            "table": table,
            "names": names,
            "expect": expect,
            "request_id": request_id,
        })
        return result

    def restore_statistics(
        self,
        table: str,
        txn_id: int,
        at: int,
        *,
        request_id: str | None = None,
    ) -> None:
        """Has a transaction's commit take back the custom statistics that were committed with a table's rows after
        a commit.

        Args:
            at: The commit to go back to, which an open snapshot must keep from the cleaner.
        """
        self._call("restore_statistics", {
            "table": table,
            "txn_id": txn_id,
            "at": at,
            "request_id": request_id,
        })

    def list_partition_statistics(
        self,
        table: str,
        *,
        start: str | None = None,
        end: str | None = None,
        start_inclusive: bool | None = None,
        end_inclusive: bool | None = None,
        limit: int | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
    ) -> dict[str, dict[str, Statistic]]:
        """The statistics of the partitions in a range of names, in order.

        Args:
            start: Names compare as plain text.
            start_inclusive: True by default.
            end_inclusive: False by default.
            limit: At most this many partitions.
            partitions: Only these, chosen by the typed values of their keys.
        """
        result = self._call("list_partition_statistics", {
            "table": table,
            "start": start,
            "end": end,
            "start_inclusive": start_inclusive,
            "end_inclusive": end_inclusive,
            "limit": limit,
            "partitions": partitions,
        })
        return {key: {key: Statistic(item) for key, item in item.items()} for key, item in result.items()}

    def update_partition_statistics(
        self,
        table: str,
        values: Mapping[str, Mapping[str, Any]],
        *,
        expect: Mapping[str, Mapping[str, Any]] | None = None,
        txn_id: int | None = None,
        request_id: str | None = None,
    ) -> None:
        """Sets custom statistics of partitions, all or none, at once or with a transaction's commit.

        Args:
            values: By partition, under names of the caller's own.
            expect: By partition. Makes it a write conflict unless these statistics have these values, or with null
                are absent.
            txn_id: Sets them, and tests ``expect``, with this transaction's commit.
        """
        self._call("update_partition_statistics", {
            "table": table,
            "values": values,
            "expect": expect,
            "txn_id": txn_id,
            "request_id": request_id,
        })

    def drop_partition_statistics(
        self,
        table: str,
        names: Mapping[str, Sequence[str]],
        *,
        expect: Mapping[str, Mapping[str, Any]] | None = None,
        request_id: str | None = None,
    ) -> bool:
        """Removes custom statistics of partitions, and tells whether any existed.

        Args:
            names: By partition.
            expect: By partition. Makes it a write conflict unless these statistics have these values, or with null
                are absent.
        """
        result: bool = self._call("drop_partition_statistics", {
            "table": table,
            "names": names,
            "expect": expect,
            "request_id": request_id,
        })
        return result

    def grant(
        self,
        user: str,
        privilege: Privilege,
        *,
        catalog: str | None = None,
        database: str | None = None,
        table: str | None = None,
        request_id: str | None = None,
    ) -> None:
        """Gives a user a privilege on the store, a catalog, a database or a table, and on all below it."""
        self._call("grant", {
            "user": user,
            "privilege": privilege,
            "catalog": catalog,
            "database": database,
            "table": table,
            "request_id": request_id,
        })

    def revoke(
        self,
        user: str,
        privilege: Privilege,
        *,
        catalog: str | None = None,
        database: str | None = None,
        table: str | None = None,
        request_id: str | None = None,
    ) -> None:
        """Takes back a grant, and any higher one on the same object."""
        self._call("revoke", {
            "user": user,
            "privilege": privilege,
            "catalog": catalog,
            "database": database,
            "table": table,
            "request_id": request_id,
        })

    def show_grants(
        self,
        *,
        user: str | None = None,
    ) -> list[GrantInfo]:
        """The grants to the caller, and those on what the caller administers.

        Args:
            user: Only this user's.
        """
        result = self._call("show_grants", {
            "user": user,
        })
        return [GrantInfo(item) for item in result]

    def authorize(
        self,
        privilege: Privilege,
        *,
        catalog: str | None = None,
        database: str | None = None,
        table: str | None = None,
    ) -> None:
        """Fails unless the caller has a privilege."""
        self._call("authorize", {
            "privilege": privilege,
            "catalog": catalog,
            "database": database,
            "table": table,
        })

    def create_token(
        self,
        user: str,
        *,
        request_id: str | None = None,
    ) -> str:
        """A new token for a user. Only its hash is stored, so it cannot be shown again."""
        result: str = self._call("create_token", {
            "user": user,
            "request_id": request_id,
        })
        return result

    def revoke_token(
        self,
        *,
        token: str | None = None,
        user: str | None = None,
        request_id: str | None = None,
    ) -> bool:
        """Ends one token, or all of a user's, and tells whether there was any.

        Args:
            user: In place of ``token``: all of this user's.
        """
        result: bool = self._call("revoke_token", {
            "token": token,
            "user": user,
            "request_id": request_id,
        })
        return result

    def authenticate(
        self,
        token: str,
    ) -> str:
        """The user that a token stands for."""
        result: str = self._call("authenticate", {
            "token": token,
        })
        return result

    def begin(
        self,
        *,
        tables: Sequence[str] | None = None,
        lock: LockType | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        as_of: bool | int | float | str | Mapping[str, str] | None = None,
        label: str | None = None,
        scope: int | None = None,
        request_id: str | None = None,
    ) -> Begun:
        """Opens one transaction, with a lock if asked; its snapshot is then taken at the grant.

        Args:
            tables: Limits it to these tables.
            lock: A lock to take on those tables before the snapshot.
            partitions: Narrows that lock to these partitions.
            as_of: Takes its snapshot in the past, within the retention. It can then only read.
            label: Shown with its locks and in the history.
            scope: Ends it when the calling process dies. The number tells that process's threads apart.
        """
        result = self._call("begin", {
            "tables": tables,
            "lock": lock,
            "partitions": partitions,
            "as_of": as_of,
            "label": label,
            "scope": scope,
            "request_id": request_id,
        })
        return Begun(result)

    def get_snapshot(
        self,
        txn_id: int,
    ) -> int:
        """An open transaction's snapshot. Fails if it has ended."""
        result: int = self._call("get_snapshot", {
            "txn_id": txn_id,
        })
        return result

    def check_snapshot(
        self,
        txn_id: int,
        table_id: int,
    ) -> None:
        """Fails if the cleaner may have taken files that a transaction sees of a table, as it may those of a
        read-only opener."""
        self._call("check_snapshot", {
            "txn_id": txn_id,
            "table_id": table_id,
        })

    def get_timeouts(
        self,
    ) -> Timeouts:
        """The settings that every handle goes by."""
        result = self._call("get_timeouts", {})
        return Timeouts(result)

    def keep_alive(
        self,
        *,
        txn_ids: Sequence[int] | None = None,
        lock_ids: Sequence[int] | None = None,
        request_id: str | None = None,
    ) -> None:
        """Heartbeats all of these that are still there."""
        self._call("keep_alive", {
            "txn_ids": txn_ids,
            "lock_ids": lock_ids,
            "request_id": request_id,
        })

    def peek_lock(
        self,
        lock_id: int,
    ) -> LockDetails:
        """The state of a lock, without a heartbeat."""
        result = self._call("peek_lock", {
            "lock_id": lock_id,
        })
        return LockDetails(result)

    def begin_write(
        self,
        table: str,
        *,
        txn_id: int | None = None,
        tables: Sequence[str] | None = None,
        label: str | None = None,
        table_id: int | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | None = None,
        overwrite: bool | None = None,
        replace: Literal["all"] | Literal["dynamic"] | Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        has_read: bool | None = None,
        read: ReadSetArgument | None = None,
        lock_only: bool | None = None,
        edit: EditArgument | None = None,
        lock_id: int | None = None,
        scope: int | None = None,
        request_id: str | None = None,
    ) -> WriteBegun:
        """Locks a write's partitions and, once they are granted, gives its write id and directories.

        Args:
            txn_id: With none, a transaction is opened for it.
            tables: The tables that such a transaction is limited to.
            label: Such a transaction's label.
            table_id: Refuses the write if the name has come to mean another table.
            partitions: The partitions that it writes. By default the only one of an unpartitioned table.
            replace: What an overwrite replaces. A partitioned table must say.
            has_read: Tells that the transaction has read the table, so that an overwrite conflicts with what came
                after its snapshot, and not only after its lock.
            read: What the transaction has read. If nothing, an overwrite moves its snapshot up to its lock. With
                it, ``lock_only`` is a conflict if those partitions have changed since the snapshot.
            lock_only: Takes the locks and no write id, for an edit that must first read.
            edit: Says that it is part of an edit or a restore.
            lock_id: The lock that the same call had to wait for.
            scope: Ends a new transaction when the calling process dies. The number tells its threads apart.
        """
        result = self._call("begin_write", {
            "table": table,
            "txn_id": txn_id,
            "tables": tables,
            "label": label,
            "table_id": table_id,
            "partitions": partitions,
            "overwrite": overwrite,
            "replace": replace,
            "has_read": has_read,
            "read": read,
            "lock_only": lock_only,
            "edit": edit,
            "lock_id": lock_id,
            "scope": scope,
            "request_id": request_id,
        })
        return WriteBegun(result)

    def add_files(
        self,
        txn_id: int,
        table_id: int,
        write_id: int,
        files: Mapping[str, Sequence[DataFileArgument]],
        *,
        schema: Mapping[str, str] | None = None,
        request_id: str | None = None,
    ) -> None:
        """Records the files, already synced, that a write put in its directories.

        Args:
            files: By partition name, which is "" in an unpartitioned table.
            schema: The columns written, partition keys included. The commit merges them into the table's.
        """
        self._call("add_files", {
            "txn_id": txn_id,
            "table_id": table_id,
            "write_id": write_id,
            "files": files,
            "schema": schema,
            "request_id": request_id,
        })

    def commit(
        self,
        txn_id: int,
        *,
        writes: Sequence[AddFilesArgument] | None = None,
        read: ReadSetArgument | None = None,
        request_id: str | None = None,
    ) -> Commit:
        """Adds files and commits, in one step.

        Args:
            read: An overwrite of a table that it has read conflicts with every write there since its snapshot.
        """
        result = self._call("commit", {
            "txn_id": txn_id,
            "writes": writes,
            "read": read,
            "request_id": request_id,
        })
        return Commit(result)

    def lock_keys(
        self,
        txn_id: int,
        *,
        lock_id: int | None = None,
        scope: int | None = None,
        request_id: str | None = None,
    ) -> KeysToCheck:
        """Asks for the turn to commit a transaction's new primary keys, for a host that then looks for them in the
        files.

        Args:
            lock_id: The lock that the same call had to wait for.
            scope: Tells the caller's threads apart.
        """
        result = self._call("lock_keys", {
            "txn_id": txn_id,
            "lock_id": lock_id,
            "scope": scope,
            "request_id": request_id,
        })
        return KeysToCheck(result)

    def locate_files(
        self,
        txn_id: int,
        *,
        writes: Sequence[AddFilesArgument] | None = None,
        outputs: Sequence[Sequence[DataFileArgument]] | None = None,
        added_before: bool | None = None,
    ) -> list[ReportedFiles]:
        """Where the files that a transaction reports must be, for a host that can look. Nothing if it has ended.

        Args:
            outputs: A compaction's files, for each of its merges.
            added_before: Also gives the files that the transaction has added already.
        """
        result = self._call("locate_files", {
            "txn_id": txn_id,
            "writes": writes,
            "outputs": outputs,
            "added_before": added_before,
        })
        return [ReportedFiles(item) for item in result]

    def send_figures(
        self,
        txn_id: int,
        *,
        table: str | None = None,
        files: Mapping[str, DataFileArgument] | None = None,
        sketches: Mapping[str, str] | None = None,
        request_id: str | None = None,
    ) -> None:
        """Keeps figures for a request of this transaction that would be too large with them. They have no effect
        until it comes.

        Args:
            table: The table of an analysis or an adoption.
            files: Only their figures count.
        """
        self._call("send_figures", {
            "txn_id": txn_id,
            "table": table,
            "files": files,
            "sketches": sketches,
            "request_id": request_id,
        })

    def list_files(
        self,
        table: str,
        *,
        txn_id: int | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        at: int | None = None,
        figures: bool | None = None,
    ) -> FileListing:
        """The data files that a transaction sees, or with none the latest. Fails unless they alone are the table.

        Args:
            at: Lists the same table at this commit, which an open snapshot must keep from the cleaner.
            figures: Gives each file's column figures too.
        """
        result = self._call("list_files", {
            "table": table,
            "txn_id": txn_id,
            "partitions": partitions,
            "at": at,
            "figures": figures,
        })
        return FileListing(result)

    def list_changes(
        self,
        txn_id: int,
        *,
        start: Sequence[int] | None = None,
    ) -> ChangeListing:
        """One page of the rows that commits added to a table and removed from it, by their files.

        Args:
            start: What the page before gave as ``next``.
        """
        result = self._call("list_changes", {
            "txn_id": txn_id,
            "start": start,
        })
        return ChangeListing(result)

    def find_exports(
        self,
        table: str,
        *,
        txn_id: int | None = None,
        at: int | None = None,
    ) -> ExportListing:
        """The directories that hold Iceberg metadata for a snapshot of a table.

        Args:
            txn_id: As this transaction sees it; with none, the latest.
            at: The same table at this commit, which a tag or an open snapshot must keep.
        """
        result = self._call("find_exports", {
            "table": table,
            "txn_id": txn_id,
            "at": at,
        })
        return ExportListing(result)

    def record_export(
        self,
        table: str,
        txn_id: int,
        *,
        at: int | None = None,
        finished: str | None = None,
        request_id: str | None = None,
    ) -> str:
        """Names a new directory for a snapshot's Iceberg metadata, or records that one is finished.

        Args:
            txn_id: The cleaner deletes the directory if this transaction ends before it is finished.
            at: As in ``find_exports``.
            finished: The directory that an earlier call gave, once its files are durable.
        """
        result: str = self._call("record_export", {
            "table": table,
            "txn_id": txn_id,
            "at": at,
            "finished": finished,
            "request_id": request_id,
        })
        return result

    def partitions(
        self,
        table: str,
        *,
        txn_id: int | None = None,
    ) -> list[str]:
        """The names of the partitions that hold files, in order.

        Args:
            txn_id: As this transaction sees it; with none, the latest.
        """
        result: list[str] = self._call("partitions", {
            "table": table,
            "txn_id": txn_id,
        })
        return result

    def plan_aggregate(
        self,
        table: str,
        expressions: Sequence[str],
        *,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        txn_id: int | None = None,
    ) -> AggregatePlan:
        """Aggregates with their types, or the files that must be read to get them.

        Args:
            expressions: ``count(*)``, ``count(c)``, ``min(c)``, ``max(c)`` or ``sum(c)``, where ``"`` quotes a
                name.
            txn_id: As this transaction sees the table; with none, the latest.
        """
        result = self._call("plan_aggregate", {
            "table": table,
            "expressions": expressions,
            "partitions": partitions,
            "txn_id": txn_id,
        })
        return AggregatePlan(result)

    def record_analysis(
        self,
        txn_id: int,
        table: str,
        partitions: Sequence[PartitionAnalysisArgument],
        *,
        request_id: str | None = None,
    ) -> None:
        """Records the figures and sketches that were taken from a snapshot's files.

        Args:
            txn_id: The transaction whose snapshot was read.
        """
        self._call("record_analysis", {
            "txn_id": txn_id,
            "table": table,
            "partitions": partitions,
            "request_id": request_id,
        })

    def find_needed_analyses(
        self,
        *,
        table_ids: Sequence[int] | None = None,
        retention_ms: int | None = None,
    ) -> list[StalePartition]:
        """The partitions whose figures are not exact, because rows were deleted from their files.

        Args:
            table_ids: By default all.
            retention_ms: By default each table's own.
        """
        result = self._call("find_needed_analyses", {
            "table_ids": table_ids,
            "retention_ms": retention_ms,
        })
        return [StalePartition(item) for item in result]

    def find_stale_sketches(
        self,
        *,
        table_ids: Sequence[int] | None = None,
        retention_ms: int | None = None,
    ) -> list[StaleSketches]:
        """The partitions of analyzed tables whose distinct counts lack the rows that have come since.

        Args:
            table_ids: By default all.
            retention_ms: By default each table's own.
        """
        result = self._call("find_stale_sketches", {
            "table_ids": table_ids,
            "retention_ms": retention_ms,
        })
        return [StaleSketches(item) for item in result]

    def find_needed_compactions(
        self,
        *,
        table: str | None = None,
        partitions: Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None = None,
        type: CompactionType | None = None,
    ) -> list[Compact]:
        """The compactions that are worth running: by Hive's thresholds, or of one type on one table.

        Args:
            table: With none, whatever Hive's thresholds call for in any table, and the jobs already queued.
        """
        result = self._call("find_needed_compactions", {
            "table": table,
            "partitions": partitions,
            "type": type,
        })
        return [Compact(item) for item in result]

    def claim_compaction(
        self,
        id: int,
        *,
        scope: int | None = None,
        request_id: str | None = None,
    ) -> CompactionPlan | None:
        """Takes a waiting job of a managed table, and gives the merges that it consists of.

        Args:
            scope: Puts the job back when the calling process dies. The number tells its threads apart.
        """
        result = self._call("claim_compaction", {
            "id": id,
            "scope": scope,
            "request_id": request_id,
        })
        return None if result is None else CompactionPlan(result)

    def publish_compaction(
        self,
        txn_id: int,
        outputs: Sequence[Sequence[DataFileArgument]],
        *,
        request_id: str | None = None,
    ) -> bool:
        """Swaps a job's inputs for its outputs. False if a writer replaced an input first.

        Args:
            outputs: The files, already synced, of each of the plan's merges.
        """
        result: bool = self._call("publish_compaction", {
            "txn_id": txn_id,
            "outputs": outputs,
            "request_id": request_id,
        })
        return result

    def default_location(
        self,
        table: str,
    ) -> str:
        """The location that a new table of this name would get, unless it is taken."""
        result: str = self._call("default_location", {
            "table": table,
        })
        return result

    def authorize_file(
        self,
        path: str,
        action: FileAction,
    ) -> str:
        """The location of the table that holds a data file. Fails unless the caller may do this with the file.

        Args:
            path: A table's location, and then a path in it.
        """
        result: str = self._call("authorize_file", {
            "path": path,
            "action": action,
        })
        return result

    def get_ownership(
        self,
        *,
        table: str | None = None,
        txn_id: int | None = None,
        table_id: int | None = None,
        location: str | None = None,
        job: int | None = None,
    ) -> list[Ownership]:
        """What the marks in the locations of managed tables must agree with, for those that the caller may write.

        Args:
            txn_id: The transaction whose write the name is for.
        """
        result = self._call("get_ownership", {
            "table": table,
            "txn_id": txn_id,
            "table_id": table_id,
            "location": location,
            "job": job,
        })
        return [Ownership(item) for item in result]

    def claim_location(
        self,
        location: str,
        *,
        found: FoundInLocationArgument | None = None,
        request_id: str | None = None,
    ) -> ClaimedLocation | None:
        """Takes over a location, unless it is the store's already. Its unfinished writes are aborted.

        Args:
            found: The marks that are there, and the directories of writes and compactions. The handles find them.
        """
        result = self._call("claim_location", {
            "location": location,
            "found": found,
            "request_id": request_id,
        })
        return None if result is None else ClaimedLocation(result)

    def claim_place(
        self,
        *,
        request_id: str | None = None,
    ) -> None:
        """Makes a store that may be a copy the original, once it has claimed its locations."""
        self._call("claim_place", {
            "request_id": request_id,
        })

    def find_tables_to_clean(
        self,
        *,
        retention_ms: int | None = None,
        locations: Sequence[str] | None = None,
    ) -> list[int]:
        """The tables that the cleaner should visit: those with garbage that is due, and a few others in turn.

        Args:
            retention_ms: How long replaced and dropped data is kept; by default each table's retention.
            locations: Adds the tables that have these locations.
        """
        result: list[int] = self._call("find_tables_to_clean", {
            "retention_ms": retention_ms,
            "locations": locations,
        })
        return result

    def list_garbage(
        self,
        *,
        retention_ms: int | None = None,
        table_ids: Sequence[int] | None = None,
        request_id: str | None = None,
    ) -> list[Garbage]:
        """The directories of a managed table that may be deleted now. No snapshot that needs them can be opened
        afterwards.

        Args:
            retention_ms: How long replaced and dropped data is kept; by default each table's retention.
            table_ids: Lists one page of these, with an entry for each. By default the tables that are due, and
                whole commits.
        """
        result = self._call("list_garbage", {
            "retention_ms": retention_ms,
            "table_ids": table_ids,
            "request_id": request_id,
        })
        return [Garbage(item) for item in result]

    def forget_garbage(
        self,
        garbage: Sequence[GarbageArgument],
        *,
        request_id: str | None = None,
    ) -> None:
        """Forgets garbage whose directories have been deleted.

        Args:
            garbage: As it was listed. Part of a commit, and an empty base, are forgotten only by their paths.
        """
        self._call("forget_garbage", {
            "garbage": garbage,
            "request_id": request_id,
        })

    def find_held_back(
        self,
        *,
        table_ids: Sequence[int] | None = None,
        retention_ms: int | None = None,
    ) -> list[HeldBack]:
        """The snapshots and tags that keep files which are past their retention.

        Args:
            table_ids: By default all.
            retention_ms: By default each table's own.
        """
        result = self._call("find_held_back", {
            "table_ids": table_ids,
            "retention_ms": retention_ms,
        })
        return [HeldBack(item) for item in result]

    def housekeep(
        self,
        *,
        request_id: str | None = None,
    ) -> Housekeeping:
        """One batch of time-outs, revoking and pruning."""
        result = self._call("housekeep", {
            "request_id": request_id,
        })
        return Housekeeping(result)

    def vacuum_records(
        self,
    ) -> bool:
        """Takes the bytes of forgotten garbage out of the store's file, which it rewrites while other writers wait.
        False if there were none."""
        result: bool = self._call("vacuum_records", {})
        return result

    def check_records(
        self,
    ) -> list[str]:
        """What is wrong with the store's records; nothing if they are sound."""
        result: list[str] = self._call("check_records", {})
        return result

    def browse_partitions(
        self,
        table: str,
        *,
        start: str | None = None,
        go_to: str | None = None,
        limit: int | None = None,
    ) -> PartitionPage:
        """One page of the partitions with their statistics, in the order of their keys' values, and how many there
        are.

        Args:
            start: The name that the page starts at, as ``previous`` and ``next`` give it. By default the first.
            go_to: In place of ``start``: values as a person types them, unescaped, such as ``month=2/day=14``,
                ``month=2`` or ``2``.
            limit: From 1 to 1,000; by default 100.
        """
        result = self._call("browse_partitions", {
            "table": table,
            "start": start,
            "go_to": go_to,
            "limit": limit,
        })
        return PartitionPage(result)

    def count_deleted_rows(
        self,
        table: str,
    ) -> int:
        """The rows that are marked as deleted, and that the table's live files hold until they are compacted."""
        result: int = self._call("count_deleted_rows", {
            "table": table,
        })
        return result

    def hive_databases(
        self,
        *,
        database: str | None = None,
        catalog: str | None = None,
        pattern: str | None = None,
    ) -> list[HiveDatabase]:
        """The databases that were created or that hold a table, in order.

        Args:
            database: Just this one, ``[catalog.]database``, which must exist.
            pattern: Hive's pattern for their names: ``*`` is any text, and ``|`` separates choices.
        """
        result = self._call("hive_databases", {
            "database": database,
            "catalog": catalog,
            "pattern": pattern,
        })
        return [HiveDatabase(item) for item in result]

    def change_hive_database(
        self,
        change: HiveChange,
        database: HiveDatabaseArgument,
        *,
        cascade: bool | None = None,
        request_id: str | None = None,
    ) -> None:
        """Creates, alters or drops a database. Naming a location needs ``admin`` on the store.

        Args:
            cascade: Drops its tables with it.
        """
        self._call("change_hive_database", {
            "change": change,
            "database": database,
            "cascade": cascade,
            "request_id": request_id,
        })

    def hive_tables(
        self,
        database: str,
        *,
        table: str | None = None,
        names: Sequence[str] | None = None,
        pattern: str | None = None,
        filter: str | None = None,
        limit: int | None = None,
        brief: bool | None = None,
        reads_insert_only: bool | None = None,
        valid_write_ids: str | None = None,
    ) -> list[HiveTable]:
        """The definitions of a database's tables, in order.

        Args:
            database: ``[catalog.]database``.
            table: Just this one, which must exist.
            names: Just those of these names that exist.
            pattern: Hive's pattern for their names: ``*`` is any text, and ``|`` separates choices.
            filter: Hive's filter, such as ``hive_filter_field_params__table_type = "ICEBERG"``.
            brief: Leaves out columns, figures and ``extra``.
            reads_insert_only: Tells that the caller reads insert-only tables by their write ids. If not, it gets
                none of them in full.
            valid_write_ids: Hive's text for the reader's write ids, which the figures are judged by.
        """
        result = self._call("hive_tables", {
            "database": database,
            "table": table,
            "names": names,
            "pattern": pattern,
            "filter": filter,
            "limit": limit,
            "brief": brief,
            "reads_insert_only": reads_insert_only,
            "valid_write_ids": valid_write_ids,
        })
        return [HiveTable(item) for item in result]

    def change_hive_table(
        self,
        change: HiveChange,
        table: str,
        *,
        definition: HiveTableArgument | None = None,
        expect: Mapping[str, str] | None = None,
        cascade: bool | None = None,
        writer: HiveWriterArgument | None = None,
        request_id: str | None = None,
    ) -> None:
        """Creates a foreign table, or alters, renames or drops a table. A location outside its database's needs
        ``admin`` on the store.

        Args:
            expect: Makes an alter a write conflict unless these parameters have these values.
            cascade: Gives the altered columns to every partition.
        """
        self._call("change_hive_table", {
            "change": change,
            "table": table,
            "definition": definition,
            "expect": expect,
            "cascade": cascade,
            "writer": writer,
            "request_id": request_id,
        })

    def hive_partitions(
        self,
        table: str,
        *,
        names: Sequence[str] | None = None,
        key_values: Sequence[str] | None = None,
        filter: str | None = None,
        limit: int | None = None,
        brief: bool | None = None,
        valid_write_ids: str | None = None,
    ) -> list[HivePartition]:
        """A table's partitions, in order.

        Args:
            names: Just those of these names that exist.
            key_values: The values of the first keys, where an empty one matches any.
            filter: Hive's filter, such as ``year >= 2013 and origin like "J.*"``.
            brief: Gives only names and values.
            valid_write_ids: Hive's text for the reader's write ids, which the figures are judged by.
        """
        result = self._call("hive_partitions", {
            "table": table,
            "names": names,
            "key_values": key_values,
            "filter": filter,
            "limit": limit,
            "brief": brief,
            "valid_write_ids": valid_write_ids,
        })
        return [HivePartition(item) for item in result]

    def change_hive_partitions(
        self,
        change: HiveChange,
        table: str,
        partitions: Sequence[HivePartitionArgument],
        *,
        lenient: bool | None = None,
        writer: HiveWriterArgument | None = None,
        request_id: str | None = None,
    ) -> list[HivePartition]:
        """Adds, alters, renames or drops partitions, all or none, and gives them. A location outside the table's
        needs ``admin`` on the store.

        Args:
            lenient: Passes over those that are to be created and exist, or are to be dropped and do not.
        """
        result = self._call("change_hive_partitions", {
            "change": change,
            "table": table,
            "partitions": partitions,
            "lenient": lenient,
            "writer": writer,
            "request_id": request_id,
        })
        return [HivePartition(item) for item in result]

    def change_hive_statistics(
        self,
        table: str,
        columns: Mapping[str, Mapping[str, ColumnFiguresArgument | None]],
        *,
        merge: bool | None = None,
        writer: HiveWriterArgument | None = None,
        request_id: str | None = None,
    ) -> None:
        """Sets, merges or removes figures of columns, at once or with the commit of a write id.

        Args:
            columns: By partition, which is "" in an unpartitioned table, and by column. Null removes a column's.
            merge: Tells that they are of added rows alone.
        """
        self._call("change_hive_statistics", {
            "table": table,
            "columns": columns,
            "merge": merge,
            "writer": writer,
            "request_id": request_id,
        })

    def unlisted_writes(
        self,
        txn_id: int,
    ) -> list[UnlistedWrite]:
        """A transaction's write ids in managed tables for which it has named no files."""
        result = self._call("unlisted_writes", {
            "txn_id": txn_id,
        })
        return [UnlistedWrite(item) for item in result]
