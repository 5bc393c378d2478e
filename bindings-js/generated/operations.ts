// Generated from the table of operations by `make generate`. Do not edit.

import type { CallOptions } from "../options.js";
import type { ColumnValue, Integer, Mapping, TaggedValue } from "../values.js";

export interface AbortTxnArguments {
  txnId: TxnIdArgument;
  requestId?: string;
}

export interface AbortTxnsArguments {
  txnIds: ReadonlyArray<TxnIdArgument>;
  requestId?: string;
}

export interface AcquireMutexArguments {
  key: string;
  /** Releases it when the calling process dies. The number tells that process's threads apart. */
  scope?: Integer | null;
  /** Shown with it, and to those who wait for it. */
  label?: string | null;
  requestId?: string;
}

export interface AddDynamicPartitionsArguments {
  txnId: TxnIdArgument;
  table: string;
  partitions: ReadonlyArray<PartitionArgument>;
  /** `insert`, `update` or `delete`; by default `update`, as in Hive. */
  operation?: DataOperation | null;
  requestId?: string;
}

export interface AddFilesArgument {
  txnId: TxnIdArgument;
  tableId: TableIdArgument;
  writeId: Integer;
  /** By partition name, which is "" in an unpartitioned table. */
  files: Mapping<ReadonlyArray<DataFileArgument>>;
  /** The columns written, partition keys included. The commit merges them into the table's. */
  schema?: Mapping<string> | null;
}

export interface AddFilesArguments {
  txnId: TxnIdArgument;
  tableId: TableIdArgument;
  writeId: Integer;
  /** By partition name, which is "" in an unpartitioned table. */
  files: Mapping<ReadonlyArray<DataFileArgument>>;
  /** The columns written, partition keys included. The commit merges them into the table's. */
  schema?: Mapping<string> | null;
  requestId?: string;
}

export interface AggregateArguments {
  table: string;
  /** `count(*)`, `count(c)`, `min(c)`, `max(c)` or `sum(c)`, where `"` quotes a name. */
  expressions: ReadonlyArray<string>;
  partitions?: PartitionsArgument | null;
  /** As this transaction sees the table; with none, the latest. */
  txnId?: TxnIdArgument | null;
}

/** Some aggregates, and how far the statistics go towards them. */
export interface AggregatePlan {
  expressions: Array<Expression>;
  /** The figures of the rows whose statistics answer every expression. */
  known: Figures;
  /** The files with the rest of the rows, if there are any. */
  short: FileListing | null;
}

export interface AllocateWriteIdArguments {
  txnId: TxnIdArgument;
  table: string;
  /** Gives a fresh id. The old one counts as aborted. */
  reallocate?: boolean;
  requestId?: string;
}

/** A point in the past: a commit number, or a time as a tagged timestamp with its zone. */
export type AsOfArgument = boolean | Integer | number | string | Mapping<string>;

/** Who first and last set a statistic, and when, in milliseconds since 1970. */
export interface Audit {
  creator: string | null;
  createdMs: Integer;
  lastModifier: string | null;
  lastModifiedMs: Integer;
}

export interface AuthenticateArguments {
  token: string;
}

/** With no catalog, database or table, it is on the store. */
export interface AuthorizeArguments {
  privilege: Privilege;
  catalog?: string | null;
  database?: string | null;
  table?: string | null;
}

export interface AuthorizeFileArguments {
  /** A table's location, and then a path in it. */
  path: string;
  action: FileAction;
}

export interface BeginArguments {
  /** Limits it to these tables. */
  tables?: ReadonlyArray<string> | null;
  /** A lock to take on those tables before the snapshot. */
  lock?: LockType | null;
  /** Narrows that lock to these partitions. */
  partitions?: PartitionsArgument | null;
  /** Takes its snapshot in the past, within the retention. It can then only read. */
  asOf?: AsOfArgument | null;
  /** Shown with its locks and in the history. */
  label?: string | null;
  /** Ends it when the calling process dies. The number tells that process's threads apart. */
  scope?: Integer | null;
  requestId?: string;
}

export interface BeginWriteArguments {
  table: string;
  /** With none, a transaction is opened for it. */
  txnId?: TxnIdArgument | null;
  /** The tables that such a transaction is limited to. */
  tables?: ReadonlyArray<string> | null;
  /** Such a transaction's label. */
  label?: string | null;
  /** Refuses the write if the name has come to mean another table. */
  tableId?: TableIdArgument | null;
  /** The partitions that it writes. By default the only one of an unpartitioned table. */
  partitions?: ReadonlyArray<PartitionArgument> | null;
  overwrite?: boolean;
  /** What an overwrite replaces. A partitioned table must say. */
  replace?: ReplaceArgument | null;
  /** Tells that the transaction has read the table, so that an overwrite conflicts with what came after its snapshot, and not only after its lock. */
  hasRead?: boolean;
  /** What the transaction has read. If nothing, an overwrite moves its snapshot up to its lock. With it, `lock_only` is a conflict if those partitions have changed since the snapshot. */
  read?: ReadSetArgument | null;
  /** Takes the locks and no write id, for an edit that must first read. */
  lockOnly?: boolean;
  /** Says that it is part of an edit or a restore. */
  edit?: EditArgument | null;
  /** The lock that the same call had to wait for. */
  lockId?: LockIdArgument | null;
  /** Ends a new transaction when the calling process dies. The number tells its threads apart. */
  scope?: Integer | null;
  requestId?: string;
}

/** A transaction that was just opened. */
export interface Begun {
  txnId: TxnId;
  /** Its snapshot, unless its lock is still waiting. */
  snapshot: Integer;
  lock: LockStatus | null;
}

/** A request that is in another's way. */
export interface Blocker {
  lockId: LockId;
  txnId: TxnId | null;
  state: LockState;
  user: string | null;
  host: string | null;
  pid: Integer | null;
  label: string | null;
  /** When it was granted, or if it is waiting, when it was asked for. */
  sinceMs: Integer;
}

export interface BrowsePartitionsArguments {
  table: string;
  /** The name that the page starts at, as `previous` and `next` give it. By default the first. */
  start?: string | null;
  /** In place of `start`: values as a person types them, unescaped, such as `month=2/day=14`, `month=2` or `2`. */
  goTo?: string | null;
  /** From 1 to 1,000; by default 100. */
  limit?: Integer | null;
}

/** A partition that has data or custom statistics. */
export interface BrowsedPartition {
  name: string;
  statistics: Record<string, Statistic>;
}

/** A partition that may need compacting. */
export interface Candidate {
  table: string;
  partition: string | null;
  tooManyAborts: boolean;
}

export interface ChangeHiveDatabaseArguments {
  change: HiveChange;
  database: HiveDatabaseArgument;
  /** Drops its tables with it. */
  cascade?: boolean;
  requestId?: string;
}

export interface ChangeHivePartitionsArguments {
  change: HiveChange;
  table: string;
  partitions: ReadonlyArray<HivePartitionArgument>;
  /** Passes over those that are to be created and exist, or are to be dropped and do not. */
  lenient?: boolean;
  writer?: HiveWriterArgument | null;
  requestId?: string;
}

export interface ChangeHiveStatisticsArguments {
  table: string;
  /** By partition, which is "" in an unpartitioned table, and by column. Null removes a column's. */
  columns: Mapping<Mapping<ColumnFiguresArgument | null>>;
  /** Tells that they are of added rows alone. */
  merge?: boolean;
  writer?: HiveWriterArgument | null;
  requestId?: string;
}

export interface ChangeHiveTableArguments {
  change: HiveChange;
  table: string;
  definition?: HiveTableArgument | null;
  /** Makes an alter a write conflict unless these parameters have these values. */
  expect?: Mapping<string>;
  /** Gives the altered columns to every partition. */
  cascade?: boolean;
  writer?: HiveWriterArgument | null;
  requestId?: string;
}

/** One page of a table's changes. */
export interface ChangeListing {
  /** As it was at `until`. */
  table: TableInfo;
  until: Integer;
  next: Array<Integer> | null;
}

export interface CheckFailedCompactionsArguments {
  table: string;
  partition?: PartitionArgument | null;
}

export interface CheckLockArguments {
  lockId: LockIdArgument;
  waitMs?: Integer | null;
  requestId?: string;
}

export type CheckRecordsArguments = Record<string, never>;

export interface CheckSnapshotArguments {
  txnId: TxnIdArgument;
  tableId: TableIdArgument;
}

export interface ClaimCompactionArguments {
  id: Integer;
  /** Puts the job back when the calling process dies. The number tells its threads apart. */
  scope?: Integer | null;
  requestId?: string;
}

export interface ClaimLocationArguments {
  location: string;
  /** The marks that are there, and the directories of writes and compactions. The handles find them. */
  found?: FoundInLocationArgument | null;
  requestId?: string;
}

export interface ClaimPlaceArguments {
  requestId?: string;
}

/** A location that the store has taken over. */
export interface ClaimedLocation {
  ownership: Ownership;
  /** The directories that are not the store's, relative to the location. It never reads or deletes them. */
  left: Array<string>;
}

export interface CleanEmptyAbortedTxnsArguments {
  requestId?: string;
}

export interface CleanupRecordsArguments {
  database?: string | null;
  table?: string | null;
  partitions?: ReadonlyArray<PartitionArgument> | null;
  requestId?: string;
}

/** What is known of one column. A figure that is missing is unknown, unless every row is NULL. */
export interface ColumnFigures {
  nullCount: Integer | null;
  min: TaggedValue | null;
  max: TaggedValue | null;
  /** Whether `min` and `max` are values that the column holds. Only then do they answer aggregates. */
  boundsExact: boolean;
  sum: TaggedValue | null;
  /** An estimate. */
  distinctCount: Integer | null;
  /** In bytes. */
  maxLength: Integer | null;
  /** In bytes, over the values that are not NULL. */
  avgLength: number | null;
  trueCount: Integer | null;
}

/** What is known of one column. A figure that is missing is unknown, unless every row is NULL. */
export interface ColumnFiguresArgument {
  nullCount?: Integer | null;
  min?: ColumnValue | null;
  max?: ColumnValue | null;
  /** Whether `min` and `max` are values that the column holds. Only then do they answer aggregates. */
  boundsExact?: boolean;
  sum?: ColumnValue | null;
  /** An estimate. */
  distinctCount?: Integer | null;
  /** In bytes. */
  maxLength?: Integer | null;
  /** In bytes, over the values that are not NULL. */
  avgLength?: number | null;
  trueCount?: Integer | null;
}

/** The figures of a column. One that is missing is unknown, unless every row is NULL. */
export interface ColumnStatistics {
  /** Whether they hold for the reader. */
  valid: boolean;
  nullCount: Integer | null;
  min: TaggedValue | null;
  max: TaggedValue | null;
  /** Whether `min` and `max` are values that the column holds. */
  boundsExact: boolean;
  sum: TaggedValue | null;
  /** An estimate. */
  distinctCount: Integer | null;
  /** In bytes. */
  maxLength: Integer | null;
  /** In bytes, over the values that are not NULL. */
  avgLength: number | null;
  trueCount: Integer | null;
}

/** A transaction that has committed. */
export interface Commit {
  txnId: TxnId;
  /** Its place among the store's commits. If it wrote nothing, that of the latest one. */
  commitNumber: Integer;
  /** The rows that it wrote, and those that an edit deleted. */
  rows: Integer;
  /** The rows that it added. */
  inserted: Integer;
  /** The rows that an update, an upsert or a merge replaced. */
  updated: Integer;
  /** The rows that it removed, with those that it overwrote. */
  deleted: Integer;
}

export interface CommitArguments {
  txnId: TxnIdArgument;
  writes?: ReadonlyArray<AddFilesArgument>;
  /** An overwrite of a table that it has read conflicts with every write there since its snapshot. */
  read?: ReadSetArgument | null;
  requestId?: string;
}

export interface CommitTxnArguments {
  txnId: TxnIdArgument;
  requestId?: string;
}

export interface Compact {
  table: string;
  partition: Partition | null;
  type: CompactionType;
  runAs: string | null;
}

export interface CompactArguments {
  table: string;
  partition?: PartitionArgument | null;
  type: CompactionType;
  runAs?: string | null;
  requestId?: string;
}

/** A job in the queue or its history. */
export interface Compaction {
  id: Integer;
  table: string;
  partition: string | null;
  type: CompactionType;
  state: CompactionState;
  workerId: string | null;
  runAs: string | null;
  /** The highest transaction that it covers, once it has been claimed. */
  highestTxnId: TxnId | null;
  /** Whether the partition was past `aborted_txn_threshold` when the job was queued. */
  tooManyAborts: boolean;
  queuedMs: Integer;
  startedMs: Integer | null;
  endedMs: Integer | null;
  error: string | null;
  /** How long its worker took, once it has finished. `ended_ms` also waits for the cleaner. */
  tookMs: Integer | null;
}

/** The work of a claimed job of a managed table. */
export interface CompactionPlan {
  /** The transaction that it runs in, which needs heartbeats. */
  txnId: TxnId;
  workerId: string;
  table: TableInfo;
  merges: Array<Merge>;
}

/** The states of a job, under Hive's names. */
export type CompactionState = "initiated" | "working" | "ready for cleaning" | "succeeded" | "failed" | "attempted";

export type CompactionType = "minor" | "major";

export interface CountDeletedRowsArguments {
  table: string;
}

export type CountOpenTxnsArguments = Record<string, never>;

export interface CreateTableArguments {
  /** `[catalog.]database.table`. */
  table: string;
  /** With none, the first committed write sets it. */
  schema?: Mapping<string> | null;
  partitionKeys?: ReadonlyArray<string>;
  /** An absolute path, one relative to the store, or a URL. By default `<database>.db/<table>` in the `warehouse`. */
  location?: string | null;
  properties?: Mapping<string>;
  /** Whether txnstore keeps the table's files, as it does by default. */
  managed?: boolean | null;
  /** Gives the table if it exists and agrees with the other arguments. */
  existOk?: boolean;
  /** Tells that the default directory holds others' files, so that the table gets another. */
  defaultLocationIsTaken?: boolean;
  /** Takes over the Parquet files at `location`. */
  adopt?: boolean;
  /** Those files, by partition, already synced. The handles find them. */
  adopted?: Mapping<ReadonlyArray<DataFileArgument>> | null;
  /** The columns whose values no two rows may share. They hold no NULL. */
  primaryKey?: ReadonlyArray<string>;
  /** The columns that may hold no NULL. */
  notNull?: ReadonlyArray<string>;
  /** The columns that the rows of each file are sorted by. */
  sortBy?: ReadonlyArray<string>;
  /** Whether an edit marks rows as deleted, and rewrites no file. By default, if it has a primary key. */
  mergeOnRead?: boolean | null;
  requestId?: string;
}

export interface CreateTagArguments {
  name: string;
  /** By default the latest commit. */
  asOf?: AsOfArgument | null;
  /** By default all. */
  tables?: ReadonlyArray<string> | null;
  /** Also keeps all that comes after it, as a consumer of the change feed needs. */
  holdHistory?: boolean;
  /** Moves a tag that has this name already. */
  replace?: boolean;
  requestId?: string;
}

export interface CreateTokenArguments {
  user: string;
  requestId?: string;
}

/** A data file and what is known of its rows. */
export interface DataFile {
  /** One path component; or, for an adopted file, its path in the table's directory. */
  name: string;
  /** In bytes. */
  size: Integer;
  rowCount: Integer | null;
  columns: Record<string, ColumnFigures>;
  /** Tells that the file holds no column outside `columns`, so that every other one is NULL in it. */
  allColumns: boolean;
}

/** A data file and what is known of its rows. */
export interface DataFileArgument {
  /** One path component; or, for an adopted file, its path in the table's directory. */
  name: string;
  /** In bytes. */
  size: Integer;
  rowCount?: Integer | null;
  columns?: Mapping<ColumnFiguresArgument>;
  /** Tells that the file holds no column outside `columns`, so that every other one is NULL in it. */
  allColumns?: boolean;
}

/** What a transaction will do under a lock. */
export type DataOperation = "select" | "insert" | "update" | "delete" | "no_txn";

export interface DefaultLocationArguments {
  table: string;
}

/** The files that one write or compaction put in one partition. */
export interface Directory {
  partition: string;
  /** Relative to the table's directory. Empty for adopted files. */
  path: string;
  files: Array<DataFile>;
}

export interface DropPartitionStatisticsArguments {
  table: string;
  /** By partition. */
  names: Mapping<ReadonlyArray<string>>;
  /** By partition. Makes it a write conflict unless these statistics have these values, or with null are absent. */
  expect?: Mapping<Mapping<StatisticValueArgument | null>> | null;
  requestId?: string;
}

export interface DropStatisticsArguments {
  table: string;
  names: ReadonlyArray<string>;
  /** Makes it a write conflict unless these statistics have these values, or with null are absent. */
  expect?: Mapping<StatisticValueArgument | null> | null;
  requestId?: string;
}

export interface DropTableArguments {
  table: string;
  /** The caller's own stand-alone lock on the table, which this releases. */
  lockId?: LockIdArgument | null;
  requestId?: string;
}

export interface DropTagArguments {
  name: string;
  requestId?: string;
}

/** What a write that was worked out from the table's own rows stands for. */
export interface EditArgument {
  operation: EditOperation;
  /** The rows that the commit and the history count for it. */
  rows: Integer;
  /** The commit that it read. A later write conflicts with it: for a delete or an update in the partitions that it replaces, and otherwise anywhere in the table. */
  readAt: Integer;
  inserted?: Integer;
  updated?: Integer;
  deleted?: Integer;
}

export type EditOperation = "delete" | "upsert" | "restore" | "update" | "merge" | "alter";

/** What Iceberg metadata there is for one snapshot of a table. */
export interface ExportListing {
  table: TableInfo;
  /** A commit at which the table was just so, which is the id of Iceberg's snapshot. */
  commitNumber: Integer;
  timeMs: Integer;
  /** Those that hold it, newest first, relative to the table's directory. */
  directories: Array<string>;
  /** That of an earlier snapshot, whose files a new export may share. */
  earlier: string | null;
}

/** An aggregate, checked against a table. */
export interface Expression {
  /** As the caller wrote it. */
  text: string;
  function: Function;
  /** As the table spells it; none for `count(*)`. */
  column: string | null;
  /** The column's type; `int64` for a count. */
  dataType: string;
}

export interface FailedCompactions {
  tooManyFailures: boolean;
}

/** What is known of some files. */
export interface Figures {
  rowCount: Integer | null;
  fileCount: Integer;
  totalSize: Integer;
  columns: Record<string, ColumnFigures>;
  /** Whether every column outside `columns` is all NULL. If not, nothing is known of it. */
  allColumns: boolean;
}

export type FileAction = "read" | "write" | "delete";

/** The data files of a table at one snapshot. */
export interface FileListing {
  table: TableInfo;
  /** By partition, and within one in the order of writing. */
  directories: Array<Directory>;
}

export interface FindColumnsWithStatsArguments {
  table: string;
  partition?: PartitionArgument | null;
}

export interface FindExportsArguments {
  table: string;
  /** As this transaction sees it; with none, the latest. */
  txnId?: TxnIdArgument | null;
  /** The same table at this commit, which a tag or an open snapshot must keep. */
  at?: Integer | null;
}

/** What a round of maintenance covers. */
export interface FindHeldBackArguments {
  /** By default all. */
  tableIds?: ReadonlyArray<TableIdArgument> | null;
  /** By default each table's own. */
  retentionMs?: Integer | null;
}

/** What a round of maintenance covers. */
export interface FindNeededAnalysesArguments {
  /** By default all. */
  tableIds?: ReadonlyArray<TableIdArgument> | null;
  /** By default each table's own. */
  retentionMs?: Integer | null;
}

export interface FindNeededCompactionsArguments {
  /** With none, whatever Hive's thresholds call for in any table, and the jobs already queued. */
  table?: string | null;
  partitions?: PartitionsArgument | null;
  type?: CompactionType | null;
}

export interface FindNextToCompactArguments {
  /** `<host>-<suffix>`. */
  workerId: string;
  requestId?: string;
}

export interface FindPotentialCompactionsArguments {
  /** More aborted transactions than this are too many; by default `aborted_txn_threshold`. */
  maxAborted?: Integer | null;
}

export type FindReadyToCleanArguments = Record<string, never>;

/** What a round of maintenance covers. */
export interface FindStaleSketchesArguments {
  /** By default all. */
  tableIds?: ReadonlyArray<TableIdArgument> | null;
  /** By default each table's own. */
  retentionMs?: Integer | null;
}

export interface FindTablesToCleanArguments {
  /** How long replaced and dropped data is kept; by default each table's retention. */
  retentionMs?: Integer | null;
  /** Adds the tables that have these locations. */
  locations?: ReadonlyArray<string>;
}

export interface ForgetGarbageArguments {
  /** As it was listed. Part of a commit, and an empty base, are forgotten only by their paths. */
  garbage: ReadonlyArray<GarbageArgument>;
  requestId?: string;
}

export interface FoundInLocationArgument {
  marks: ReadonlyArray<string>;
  /** Relative to the location. */
  directories: ReadonlyArray<string>;
}

export type Function = "count" | "min" | "max" | "sum";

/** What may be deleted of one table, which may be nothing. */
export interface Garbage {
  tableId: TableId;
  table: string;
  /** The table's directory, relative to the store if inside it. None if it is not txnstore's to touch. */
  location: string | null;
  /** Relative to that. Some may be gone already. */
  directories: Array<string>;
  /** Adopted files, which have no directory of their own. */
  files: Array<string>;
  /** Aborted write ids whose writers named no directories, which must be looked for. */
  unlisted: Array<Integer>;
  /** The last commit whose replaced data is among them. */
  replacedThrough: Integer;
  /** The transactions whose aborted writes are among them. */
  aborted: Array<TxnId>;
  /** Those among them that were deleted before, and need no further look. */
  swept: Array<TxnId>;
  /** Whether the table was dropped, and this is the last of it. */
  dropped: boolean;
  /** Whether there is more than one listing holds. */
  more: boolean;
}

/** What may be deleted of one table, which may be nothing. */
export interface GarbageArgument {
  tableId: TableIdArgument;
  table: string;
  /** The table's directory, relative to the store if inside it. None if it is not txnstore's to touch. */
  location?: string | null;
  /** Relative to that. Some may be gone already. */
  directories: ReadonlyArray<string>;
  /** Adopted files, which have no directory of their own. */
  files?: ReadonlyArray<string>;
  /** Aborted write ids whose writers named no directories, which must be looked for. */
  unlisted?: ReadonlyArray<Integer>;
  /** The last commit whose replaced data is among them. */
  replacedThrough: Integer;
  /** The transactions whose aborted writes are among them. */
  aborted: ReadonlyArray<TxnIdArgument>;
  /** Those among them that were deleted before, and need no further look. */
  swept: ReadonlyArray<TxnIdArgument>;
  /** Whether the table was dropped, and this is the last of it. */
  dropped: boolean;
  /** Whether there is more than one listing holds. */
  more: boolean;
}

export type GetConfArguments = Record<string, never>;

export type GetOpenTxnsArguments = Record<string, never>;

export type GetOpenTxnsInfoArguments = Record<string, never>;

/** One table, by its name, its id, its location or a compaction of it. With none of those, every managed table. */
export interface GetOwnershipArguments {
  table?: string | null;
  /** The transaction whose write the name is for. */
  txnId?: TxnIdArgument | null;
  tableId?: TableIdArgument | null;
  location?: string | null;
  job?: Integer | null;
}

export interface GetSnapshotArguments {
  txnId: TxnIdArgument;
}

export interface GetTableStatisticsArguments {
  table: string;
  partition?: PartitionArgument | null;
  /** Gives figures only if they are valid for this transaction. */
  txnId?: TxnIdArgument | null;
  /** In place of `txn_id`: Hive's text for the reader's write ids. With neither, the latest figures, valid or not. */
  validWriteIds?: string | null;
}

export type GetTimeoutsArguments = Record<string, never>;

export interface GetValidWriteIdsArguments {
  table: string;
  /** As this transaction sees it; with none, the latest. */
  txnId?: TxnIdArgument | null;
}

/** With no catalog, database or table, it is on the store. */
export interface GrantArguments {
  user: string;
  privilege: Privilege;
  catalog?: string | null;
  database?: string | null;
  table?: string | null;
  requestId?: string;
}

/** A grant, which is on the store if it names nothing else. */
export interface GrantInfo {
  user: string;
  privilege: Privilege;
  catalog: string | null;
  database: string | null;
  table: string | null;
}

export interface HeartbeatArguments {
  txnId?: TxnIdArgument | null;
  lockId?: LockIdArgument | null;
  requestId?: string;
}

export interface HeartbeatTxnRangeArguments {
  min: TxnIdArgument;
  max: TxnIdArgument;
  requestId?: string;
}

/** A snapshot or a tag that keeps files of a table which are past their retention. With neither, it is the `location` of a dropped table, or else the table's property that `label` names. */
export interface HeldBack {
  table: string;
  /** The commit that it sees. */
  commitNumber: Integer;
  /** None for a snapshot. */
  tag: string | null;
  /** None for a tag. */
  txnId: TxnId | null;
  user: string | null;
  host: string | null;
  pid: Integer | null;
  label: string | null;
  /** Where a dropped table's files stay, because its creator chose the place. */
  location: string | null;
}

export interface HistoryArguments {
  table: string;
  /** At most this many. */
  limit?: Integer | null;
  /** Only the commits before this one. The last of a page gives the next page. */
  before?: Integer | null;
}

/** A commit that changed a table. */
export interface HistoryEntry {
  commitNumber: Integer;
  /** None for a change that needed no transaction. */
  txnId: TxnId | null;
  /** In milliseconds since 1970. */
  timeMs: Integer;
  user: string | null;
  label: string | null;
  /** `append`, `overwrite`, `delete`, `update`, `upsert`, `merge`, `restore`, `adopt`, `rename`, `update_statistics` or `drop_statistics`. A commit with several kinds of write has them in order, as in `delete+append`. */
  operation: string;
  /** The rows that it wrote, and those that an edit deleted. */
  rows: Integer;
  /** As in a commit. These three are none where version 0.1.0 did not count them. */
  inserted: Integer | null;
  updated: Integer | null;
  deleted: Integer | null;
}

/** What to do to a database, a table or partitions. */
export type HiveChange = "create" | "drop" | "alter";

/** A column with Hive's name for its type. */
export interface HiveColumn {
  name: string;
  type: string;
  comment: string | null;
}

/** A column with Hive's name for its type. */
export interface HiveColumnArgument {
  name: string;
  type: string;
  comment?: string | null;
}

/** A database, as Hive's clients see it. */
export interface HiveDatabase {
  /** `[catalog.]database`. */
  name: string;
  /** Where its foreign tables go by default. Relative to the store, if inside it. */
  location: string | null;
  parameters: Record<string, string>;
  createdMs: Integer;
  /** Kept for the caller, and never read. */
  extra: string | null;
}

/** A database, as Hive's clients see it. */
export interface HiveDatabaseArgument {
  /** `[catalog.]database`. */
  name?: string;
  /** Where its foreign tables go by default. Relative to the store, if inside it. */
  location?: string | null;
  parameters?: Mapping<string>;
  createdMs?: Integer;
  /** Kept for the caller, and never read. */
  extra?: string | null;
}

export interface HiveDatabasesArguments {
  /** Just this one, `[catalog.]database`, which must exist. */
  database?: string | null;
  catalog?: string | null;
  /** Hive's pattern for their names: `*` is any text, and `|` separates choices. */
  pattern?: string | null;
}

/** A partition, as Hive's clients see it. */
export interface HivePartition {
  /** `key=value/key=value`. In a change it may be left out; if it is not that of `key_values`, an alter renames it. */
  name: string;
  keyValues: Array<string>;
  /** Relative to the store, if inside it. */
  location: string | null;
  /** By default, the table's. */
  columns: Array<HiveColumn> | null;
  /** With its basic figures under Hive's names. */
  parameters: Record<string, string>;
  /** Whether those figures are valid for the reader. */
  statisticsValid: boolean;
  createdMs: Integer;
  /** Kept for the caller, and never read. By default, the table's. */
  extra: string | null;
}

/** A partition, as Hive's clients see it. */
export interface HivePartitionArgument {
  /** `key=value/key=value`. In a change it may be left out; if it is not that of `key_values`, an alter renames it. */
  name?: string;
  keyValues?: ReadonlyArray<string>;
  /** Relative to the store, if inside it. */
  location?: string | null;
  /** By default, the table's. */
  columns?: ReadonlyArray<HiveColumnArgument> | null;
  /** With its basic figures under Hive's names. */
  parameters?: Mapping<string>;
  /** Whether those figures are valid for the reader. */
  statisticsValid?: boolean;
  createdMs?: Integer;
  /** Kept for the caller, and never read. By default, the table's. */
  extra?: string | null;
}

export interface HivePartitionsArguments {
  table: string;
  /** Just those of these names that exist. */
  names?: ReadonlyArray<string> | null;
  /** The values of the first keys, where an empty one matches any. */
  keyValues?: ReadonlyArray<string>;
  /** Hive's filter, such as `year >= 2013 and origin like "J.*"`. */
  filter?: string | null;
  limit?: Integer | null;
  /** Gives only names and values. */
  brief?: boolean;
  /** Hive's text for the reader's write ids, which the figures are judged by. */
  validWriteIds?: string | null;
}

/** A table, as Hive's clients see it. A managed one is an insert-only transactional table. */
export interface HiveTable {
  /** `[catalog.]database.table`. In an alter, another name renames it. */
  name: string;
  id: TableId;
  managed: boolean;
  /** Such as `EXTERNAL_TABLE` or `VIRTUAL_VIEW`. */
  tableType: string;
  owner: string | null;
  /** Relative to the store, if inside it. A view has none. */
  location: string | null;
  /** Without the partition keys. */
  columns: Array<HiveColumn>;
  partitionKeys: Array<HiveColumn>;
  /** Its properties, and its basic figures under Hive's names. */
  parameters: Record<string, string>;
  /** Whether those figures are valid for the reader. */
  statisticsValid: boolean;
  createdMs: Integer;
  /** Kept for the caller, and never read. */
  extra: string | null;
}

/** A table, as Hive's clients see it. A managed one is an insert-only transactional table. */
export interface HiveTableArgument {
  /** `[catalog.]database.table`. In an alter, another name renames it. */
  name?: string;
  id?: TableIdArgument;
  managed?: boolean;
  /** Such as `EXTERNAL_TABLE` or `VIRTUAL_VIEW`. */
  tableType?: string;
  owner?: string | null;
  /** Relative to the store, if inside it. A view has none. */
  location?: string | null;
  /** Without the partition keys. */
  columns?: ReadonlyArray<HiveColumnArgument>;
  partitionKeys?: ReadonlyArray<HiveColumnArgument>;
  /** Its properties, and its basic figures under Hive's names. */
  parameters?: Mapping<string>;
  /** Whether those figures are valid for the reader. */
  statisticsValid?: boolean;
  createdMs?: Integer;
  /** Kept for the caller, and never read. */
  extra?: string | null;
}

export interface HiveTablesArguments {
  /** `[catalog.]database`. */
  database: string;
  /** Just this one, which must exist. */
  table?: string | null;
  /** Just those of these names that exist. */
  names?: ReadonlyArray<string> | null;
  /** Hive's pattern for their names: `*` is any text, and `|` separates choices. */
  pattern?: string | null;
  /** Hive's filter, such as `hive_filter_field_params__table_type = "ICEBERG"`. */
  filter?: string | null;
  limit?: Integer | null;
  /** Leaves out columns, figures and `extra`. */
  brief?: boolean;
  /** Tells that the caller reads insert-only tables by their write ids. If not, it gets none of them in full. */
  readsInsertOnly?: boolean;
  /** Hive's text for the reader's write ids, which the figures are judged by. */
  validWriteIds?: string | null;
}

/** The write that figures belong to. They count once it commits. */
export interface HiveWriterArgument {
  writeId: Integer;
  /** The writes that the figures reflect, if not those of its transaction's snapshot. */
  validWriteIds?: string | null;
}

export interface HousekeepArguments {
  requestId?: string;
}

/** What one round of housekeeping did. */
export interface Housekeeping {
  /** The transactions and stand-alone locks that it ended. */
  timedOut: Integer;
  /** Whether another round would find more to do. */
  more: boolean;
}

/** Why figures are not valid for a reader. */
export type InvalidReason = "writer_not_committed" | "not_accurate" | "snapshot_differs";

export interface KeepAliveArguments {
  txnIds?: ReadonlyArray<TxnIdArgument>;
  lockIds?: ReadonlyArray<LockIdArgument>;
  requestId?: string;
}

/** The turn to commit new primary keys, and once it is granted the files to look in. */
export interface KeysToCheck {
  lock: LockStatus | null;
}

/** For a transaction that was opened on a range of changes. */
export interface ListChangesArguments {
  txnId: TxnIdArgument;
  /** What the page before gave as `next`. */
  start?: ReadonlyArray<Integer> | null;
}

export interface ListFilesArguments {
  table: string;
  txnId?: TxnIdArgument | null;
  partitions?: PartitionsArgument | null;
  /** Lists the same table at this commit, which an open snapshot must keep from the cleaner. */
  at?: Integer | null;
  /** Gives each file's column figures too. */
  figures?: boolean;
}

export interface ListGarbageArguments {
  /** How long replaced and dropped data is kept; by default each table's retention. */
  retentionMs?: Integer | null;
  /** Lists one page of these, with an entry for each. By default the tables that are due, and whole commits. */
  tableIds?: ReadonlyArray<TableIdArgument> | null;
  requestId?: string;
}

export interface ListPartitionStatisticsArguments {
  table: string;
  /** Names compare as plain text. */
  start?: string | null;
  end?: string | null;
  /** True by default. */
  startInclusive?: boolean | null;
  /** False by default. */
  endInclusive?: boolean | null;
  /** At most this many partitions. */
  limit?: Integer | null;
  /** Only these, chosen by the typed values of their keys. */
  partitions?: PartitionsArgument | null;
}

export interface ListStatisticsArguments {
  table: string;
  /** As this transaction sees it; with none, the latest. */
  txnId?: TxnIdArgument | null;
}

export type ListTagsArguments = Record<string, never>;

/** What a later call will report. */
export interface LocateFilesArguments {
  txnId: TxnIdArgument;
  writes?: ReadonlyArray<AddFilesArgument>;
  /** A compaction's files, for each of its merges. */
  outputs?: ReadonlyArray<ReadonlyArray<DataFileArgument>>;
  /** Also gives the files that the transaction has added already. */
  addedBefore?: boolean;
}

export interface LockArguments {
  components: ReadonlyArray<LockComponentArgument>;
  /** With none the lock stands alone, and needs heartbeats of its own. */
  txnId?: TxnIdArgument | null;
  user?: string | null;
  host?: string | null;
  agent?: string | null;
  /** Releases it when the calling process dies. The number tells that process's threads apart. */
  scope?: Integer | null;
  requestId?: string;
}

/** One thing to lock: a database, a table or a partition. It need not exist. */
export interface LockComponentArgument {
  type: LockType;
  database?: string | null;
  table?: string | null;
  partition?: PartitionArgument | null;
  /** In a transaction, `insert`, `update` and `delete` count as a write once the lock is granted. */
  operation?: DataOperation | null;
  /** The write's partitions will be told by `add_dynamic_partitions`. */
  dynamic?: boolean;
}

/** A lock request as its waiter sees it. */
export interface LockDetails {
  state: LockState;
  /** Whether `check_lock` has work to do: a heartbeat is due, or someone in the way has lapsed. */
  needsCheck: boolean;
  blockedBy: Array<Blocker>;
}

/** A lock request, with all its components. */
export type LockId = Integer;

/** A lock request, with all its components. */
export type LockIdArgument = Integer;

/** One component of a lock request. */
export interface LockInfo {
  lockId: LockId;
  /** Its place in the request, from 1. */
  part: Integer;
  txnId: TxnId | null;
  state: LockState;
  type: LockType;
  /** Empty for a mutex. */
  database: string;
  table: string | null;
  partition: string | null;
  /** Its key, if it is a mutex. */
  mutex: string | null;
  /** The first few requests in its way, oldest first. */
  blockedBy: Array<Blocker>;
  user: string | null;
  host: string | null;
  pid: Integer | null;
  /** The request's agent, or its transaction's label. */
  agent: string | null;
  /** When it was granted, or if it is waiting, when it was asked for. */
  sinceMs: Integer;
  lastHeartbeatMs: Integer;
}

export interface LockKeysArguments {
  txnId: TxnIdArgument;
  /** The lock that the same call had to wait for. */
  lockId?: LockIdArgument | null;
  /** Tells the caller's threads apart. */
  scope?: Integer | null;
  requestId?: string;
}

export type LockState = "acquired" | "waiting";

/** A lock request, which is granted whole or not at all. */
export interface LockStatus {
  lockId: LockId;
  state: LockState;
}

/** Hive 4's four types of lock. */
export type LockType = "shared_read" | "shared_write" | "exclusive_write" | "exclusive";

export interface MarkCleanedArguments {
  id: Integer;
  requestId?: string;
}

export interface MarkCompactedArguments {
  id: Integer;
  /** Refuses a worker that the job was taken back from. */
  workerId?: string | null;
  requestId?: string;
}

export interface MarkFailedArguments {
  id?: Integer | null;
  /** Refuses a worker that the job was taken back from. */
  workerId?: string | null;
  error?: string | null;
  /** In place of `id`: records that a job for this table could not be queued. */
  table?: string | null;
  partition?: PartitionArgument | null;
  type?: CompactionType | null;
  requestId?: string;
}

/** Directories of one partition, whose rows are to be written again in one. */
export interface Merge {
  inputs: Array<Directory>;
  /** Relative to the table's directory. */
  output: string;
}

/** The ids in a range that are not open. */
export interface MissedHeartbeats {
  aborted: Array<TxnId>;
  /** Committed, forgotten or never opened. */
  nosuch: Array<TxnId>;
}

export type NumLocksInLockTableArguments = Record<string, never>;

/** What a key may be. `None` is NULL. */
export type OneOrManyArgument = ReadonlyArray<ColumnValue | null> | ColumnValue | null;

export interface OpenTxnsArguments {
  /** How many; one by default. */
  count?: Integer | null;
  user?: string | null;
  host?: string | null;
  /** Limits them to these tables, so that they hold back the cleaning of no others. */
  tables?: ReadonlyArray<string> | null;
  requestId?: string;
}

/** What the marks in a managed table's location must agree with. */
export interface Ownership {
  tableId: TableId;
  table: string;
  /** Relative to the store, if inside it. */
  location: string;
  isDropped: boolean;
  /** The names that stand for this store there. It marks with the first. */
  owners: Array<string>;
  /** Whether the location is this store's if it has no mark. It is not if the store may be a copy. */
  ownsUnmarked: boolean;
  lastWriteId: Integer;
  /** The last commit that made the table or changed its files. */
  lastCommit: Integer;
}

/** One partition: Hive's name for it, or a value for each key. */
export type Partition = string | Record<string, TaggedValue | null>;

/** What the files of one partition hold. */
export interface PartitionAnalysisArgument {
  partition: string;
  /** By directory, as `list_files` names it. */
  files: Mapping<ReadonlyArray<DataFileArgument>>;
  /** For each column, an Apache DataSketches HLL sketch of its values, in Base64. */
  sketches: Mapping<string>;
}

/** One partition: Hive's name for it, or a value for each key. */
export type PartitionArgument = string | Mapping<ColumnValue | null>;

/** Some partitions, in the order of their keys' values. NULL comes last, and then names that are not made of the keys. */
export interface PartitionPage {
  /** How many the table has. */
  total: Integer;
  /** How many come before these. */
  offset: Integer;
  partitions: Array<BrowsedPartition>;
  /** The `start` of the page before, if there is one. */
  previous: string | null;
  /** The `start` of the page after, if there is one. */
  next: string | null;
}

/** Some partitions: a list of them, or those whose keys have these values. */
export type PartitionsArgument = ReadonlyArray<PartitionArgument> | Mapping<OneOrManyArgument>;

export interface PartitionsArguments {
  table: string;
  /** As this transaction sees it; with none, the latest. */
  txnId?: TxnIdArgument | null;
}

export interface PeekLockArguments {
  lockId: LockIdArgument;
}

export interface PerformTimeOutsArguments {
  requestId?: string;
}

export interface PerformWriteSetGcArguments {
  requestId?: string;
}

export interface PlanAggregateArguments {
  table: string;
  /** `count(*)`, `count(c)`, `min(c)`, `max(c)` or `sum(c)`, where `"` quotes a name. */
  expressions: ReadonlyArray<string>;
  partitions?: PartitionsArgument | null;
  /** As this transaction sees the table; with none, the latest. */
  txnId?: TxnIdArgument | null;
}

/** Each includes the one before. */
export type Privilege = "read" | "modify" | "admin";

export interface PublishCompactionArguments {
  txnId: TxnIdArgument;
  /** The files, already synced, of each of the plan's merges. */
  outputs: ReadonlyArray<ReadonlyArray<DataFileArgument>>;
  requestId?: string;
}

export interface PurgeCompactionHistoryArguments {
  requestId?: string;
}

/** The answer to `compact`. */
export interface Queued {
  id: Integer;
  state: CompactionState;
  /** False if this is a job that was there already. */
  accepted: boolean;
}

/** What a transaction has read. */
export interface ReadSetArgument {
  /** The snapshot that it read. None if it has read nothing. */
  snapshot?: Integer | null;
  /** The tables whose rows or statistics it read, by their names at that snapshot. */
  tables?: ReadonlyArray<string>;
  /** Tells that it may have read any table. */
  allTables?: boolean;
}

export interface RecordAnalysisArguments {
  /** The transaction whose snapshot was read. */
  txnId: TxnIdArgument;
  table: string;
  partitions: ReadonlyArray<PartitionAnalysisArgument>;
  requestId?: string;
}

export interface RecordExportArguments {
  table: string;
  /** The cleaner deletes the directory if this transaction ends before it is finished. */
  txnId: TxnIdArgument;
  /** As in `find_exports`. */
  at?: Integer | null;
  /** The directory that an earlier call gave, once its files are durable. */
  finished?: string | null;
  requestId?: string;
}

export interface ReleaseMutexArguments {
  lockId: LockIdArgument;
  requestId?: string;
}

export interface RenameTableArguments {
  table: string;
  newName: string;
  /** The caller's own stand-alone lock on the table, which this releases. */
  lockId?: LockIdArgument | null;
  requestId?: string;
}

/** The partitions that an overwrite replaces. */
export type ReplaceArgument = "all" | "dynamic" | PartitionsArgument;

/** Files that must be in one directory. */
export interface ReportedFiles {
  /** The table's directory, relative to the store if inside it. */
  location: string;
  directory: Directory;
}

export interface RestoreStatisticsArguments {
  table: string;
  txnId: TxnIdArgument;
  /** The commit to go back to, which an open snapshot must keep from the cleaner. */
  at: Integer;
  requestId?: string;
}

/** With no catalog, database or table, it is on the store. */
export interface RevokeArguments {
  user: string;
  privilege: Privilege;
  catalog?: string | null;
  database?: string | null;
  table?: string | null;
  requestId?: string;
}

export interface RevokeFromLocalWorkersArguments {
  hostname: string;
  requestId?: string;
}

export interface RevokeTimedoutWorkersArguments {
  timeoutMs: Integer;
  requestId?: string;
}

export interface RevokeTokenArguments {
  token?: string | null;
  /** In place of `token`: all of this user's. */
  user?: string | null;
  requestId?: string;
}

/** txnstore's clients make these themselves. Each key is a digest of where in the later request its value belongs. */
export interface SendFiguresArguments {
  txnId: TxnIdArgument;
  /** The table of an analysis or an adoption. */
  table?: string | null;
  /** Only their figures count. */
  files?: Mapping<DataFileArgument>;
  sketches?: Mapping<string>;
  requestId?: string;
}

export interface SetCompactionHighestTxnIdArguments {
  id: Integer;
  highestTxnId: TxnIdArgument;
  requestId?: string;
}

export interface SetConfArguments {
  /** Values by txnstore's names or Hive's. A time may carry a unit, as in `"300s"`. */
  settings: Mapping<unknown>;
  requestId?: string;
}

export interface SetRunAsArguments {
  id: Integer;
  user: string;
  requestId?: string;
}

export interface SetTableStatisticsArguments {
  txnId: TxnIdArgument;
  table: string;
  /** A partitioned table must say which. */
  partition?: PartitionArgument | null;
  mode: StatisticsMode;
  /** For `replace`: the writes that the figures reflect, if not those of the transaction's snapshot. */
  validWriteIds?: string | null;
  rowCount?: Integer | null;
  fileCount?: Integer | null;
  totalSize?: Integer | null;
  columns?: Mapping<ColumnFiguresArgument>;
  /** Hive's `COLUMN_STATS_ACCURATE`: which of these figures are accurate. By default, all. */
  columnStatsAccurate?: string | null;
  requestId?: string;
}

export interface SetTimeoutArguments {
  timeoutMs: Integer;
  requestId?: string;
}

/** A store's settings. */
export interface Settings {
  /** How long a transaction or a stand-alone lock lives without a heartbeat. */
  txnTimeoutMs: Integer;
  /** How long a handle waits for a lock, unless it is given a timeout. */
  lockTimeoutMs: Integer;
  /** How long a write waits for a process that is stopped in the middle of a commit. */
  busyTimeoutMs: Integer;
  /** How long replaced and dropped data, and the history of commits, are kept. */
  retentionMs: Integer;
  /** The directory, or the `s3://` URL, in which new tables go. With none, inside the store. */
  warehouse: string | null;
  /** How many transactions may be open at once. */
  maxOpenTxns: Integer;
  /** How many transactions one call may open. */
  maxOpenBatch: Integer;
  /** How many transactions one user may have open, and never more than half of `max_open_txns`. */
  maxUserTxns: Integer;
  /** How long heartbeats keep a user's transaction open. */
  maxUserTxnMs: Integer;
  /** How many lock components one user may hold or wait for, and how many tables their transactions may declare. */
  maxUserLocks: Integer;
  /** How many aborted transactions, never-created names and compaction requests one user may leave, of each. */
  maxUserBacklog: Integer;
  /** How many bytes of answers are remembered for one user's `request_id`s. */
  maxUserReplyBytes: Integer;
  /** How many bytes one user's open transactions may hold in the records. */
  maxUserStagedBytes: Integer;
  /** How many timed-out transactions and locks one `perform_time_outs` ends. */
  timeoutBatch: Integer;
  /** The size in bytes at which a writer or a compaction starts another file. */
  targetFileSize: Integer;
  /** A partition with more deltas than this is compacted. */
  deltaNumThreshold: Integer;
  /** A partition whose deltas outweigh this share of its base gets a major compaction. */
  deltaPctThreshold: number;
  /** A foreign partition with more aborted transactions than this gets a major compaction. */
  abortedTxnThreshold: Integer;
  /** A foreign partition with an aborted transaction older than this gets a minor compaction. */
  abortedTxnAgeMs: Integer;
  /** How long a worker may hold a job of a foreign table. */
  workerTimeoutMs: Integer;
  /** After this many failures in a row, `maintain` stops compacting a partition. */
  failedCompactionsThreshold: Integer;
  /** How long after the last of those failures it tries again; 0 for never. */
  failedCompactionsRetryMs: Integer;
  /** How many succeeded compactions are remembered for each partition. */
  historySucceeded: Integer;
  /** How many failed ones. */
  historyFailed: Integer;
  /** How many that could not be queued. */
  historyAttempted: Integer;
  /** How long a failure or an attempt is remembered once a later compaction has made up for it. */
  historyTimeoutMs: Integer;
}

export type ShowCompactArguments = Record<string, never>;

export interface ShowGrantsArguments {
  /** Only this user's. */
  user?: string | null;
}

/** Each filter is an exact match, so one on a table hides a lock on its database. */
export interface ShowLocksArguments {
  database?: string | null;
  table?: string | null;
  partition?: PartitionArgument | null;
  /** Lists the mutexes too, which Hive does not. Any filter hides them. */
  mutexes?: boolean;
}

/** A partition whose files have lost rows since their figures were taken. */
export interface StalePartition {
  table: string;
  partition: string;
}

/** An analyzed table that has been written since. */
export interface StaleSketches {
  table: string;
  /** Each with the commit up to which its sketches hold its rows, or 0 if it has none. */
  partitions: Record<string, Integer>;
}

/** A named statistic, as in Gravitino. */
export interface Statistic {
  name: string;
  /** None for a reserved one while it is stale. */
  value: StatisticValue | null;
  reserved: boolean;
  modifiable: boolean;
  audit: Audit;
}

/** A boolean, a long, a double, text, or a list or an object of those. */
export type StatisticValue = boolean | Integer | number | string | Array<unknown> | Record<string, unknown>;

/** A boolean, a long, a double, text, or a list or an object of those. */
export type StatisticValueArgument = boolean | Integer | number | string | ReadonlyArray<unknown> | Mapping<unknown>;

/** What reported figures are of. */
export type StatisticsMode = "merge" | "replace";

export interface TableArguments {
  table: string;
  /** As this transaction sees it; with none, the latest. */
  txnId?: TxnIdArgument | null;
  /** Gives the latest schema, which is the one that a write has to fit. */
  forWrite?: boolean;
}

/** A table, whatever it is renamed to. */
export type TableId = Integer;

/** A table, whatever it is renamed to. */
export type TableIdArgument = Integer;

/** A table's definition. */
export interface TableInfo {
  id: TableId;
  name: string;
  managed: boolean;
  /** Relative to the store, if inside it. */
  location: string;
  partitionKeys: Array<string>;
  properties: Record<string, string>;
  schema: Record<string, string>;
  /** The columns that have held only NULLs, whose type the first value may still change. */
  tentativeColumns: Array<string>;
  /** The size in bytes at which its writers start another file. */
  targetFileSize: Integer;
  primaryKey: Array<string>;
  /** The columns that may hold no NULL, with those of the primary key. */
  notNull: Array<string>;
  sortBy: Array<string>;
  mergeOnRead: boolean;
}

/** The figures of a table or a partition. */
export interface TableStatistics {
  /** Whether the three figures are exact for the reader. */
  valid: boolean;
  reason: InvalidReason | null;
  rowCount: Integer | null;
  fileCount: Integer | null;
  totalSize: Integer | null;
  columns: Record<string, ColumnStatistics>;
  /** What is valid, in the form of Hive's `COLUMN_STATS_ACCURATE`. */
  columnStatsAccurate: string;
}

export interface TablesArguments {
  /** `[catalog.]database`; with none, all of them. */
  database?: string | null;
}

/** A commit that is kept under a name. */
export interface TagInfo {
  name: string;
  commitNumber: Integer;
  /** By their latest names. None if it is of all tables. */
  tables: Array<string> | null;
  holdHistory: boolean;
  user: string | null;
  createdMs: Integer;
}

/** The settings that any user may see. */
export interface Timeouts {
  txnTimeoutMs: Integer;
  lockTimeoutMs: Integer;
}

/** A transaction. */
export type TxnId = Integer;

/** A transaction. */
export type TxnIdArgument = Integer;

/** A transaction that is open or aborted. */
export interface TxnInfo {
  id: TxnId;
  state: TxnState;
  user: string | null;
  host: string | null;
  pid: Integer | null;
  label: string | null;
  startedMs: Integer;
  lastHeartbeatMs: Integer;
}

/** Which transactions count as committed: those up to the mark that are in neither list. */
export interface TxnList {
  highWaterMark: TxnId;
  open: Array<TxnId>;
  aborted: Array<TxnId>;
  /** Hive 4's form, in which five or more ids in a row are a range. */
  text: string;
}

export type TxnState = "open" | "aborted";

/** A write id in a managed table, whose directories must be listed before its commit. */
export interface UnlistedWrite {
  table: TableInfo;
  writeId: Integer;
  /** The partitions that its transaction said it writes; none if it may be any. */
  partitions: Array<string> | null;
}

export interface UnlistedWritesArguments {
  txnId: TxnIdArgument;
}

export interface UnlockArguments {
  lockId: LockIdArgument;
  requestId?: string;
}

export interface UpdatePartitionStatisticsArguments {
  table: string;
  /** By partition, under names of the caller's own. */
  values: Mapping<Mapping<StatisticValueArgument>>;
  /** By partition. Makes it a write conflict unless these statistics have these values, or with null are absent. */
  expect?: Mapping<Mapping<StatisticValueArgument | null>> | null;
  /** Sets them, and tests `expect`, with this transaction's commit. */
  txnId?: TxnIdArgument | null;
  requestId?: string;
}

export interface UpdateStatisticsArguments {
  table: string;
  /** Each name begins with `custom-`. */
  values: Mapping<StatisticValueArgument>;
  /** Makes it a write conflict unless these statistics have these values, or with null are absent. */
  expect?: Mapping<StatisticValueArgument | null> | null;
  /** Sets them, and tests `expect`, with this transaction's commit. */
  txnId?: TxnIdArgument | null;
  requestId?: string;
}

export type VacuumRecordsArguments = Record<string, never>;

export interface WaitForCommitArguments {
  after: Integer;
  /** Counts only the commits that changed one of these. */
  tables?: ReadonlyArray<string> | null;
  /** How long to wait for one; by default not at all. */
  waitMs?: Integer | null;
}

/** A write that has its lock, or is waiting for it. */
export interface WriteBegun {
  txnId: TxnId;
  snapshot: Integer;
  /** The store's latest commit. */
  latest: Integer;
  lock: LockStatus | null;
  /** None while the lock is waiting: once it is granted, call again with `txn_id` and `lock_id`. */
  writeId: Integer | null;
  /** The table's directory, relative to the store if inside it. */
  location: string;
  /** One for each partition asked for, in order, and then one for each that an overwrite empties. */
  directories: Array<WriteDirectory>;
}

/** Where a write puts the files of one partition. */
export interface WriteDirectory {
  partition: string;
  /** Relative to the table's directory. */
  path: string;
  /** Whether the partition has no committed file, so that the directories above need syncing too. */
  isFirst: boolean;
}

/** Which of a table's write ids a reader sees: those up to the mark that are in neither list. */
export interface WriteIdList {
  highWaterMark: Integer;
  open: Array<Integer>;
  aborted: Array<Integer>;
  /** Hive's form. */
  text: string;
}

/**
 * A store's operations, as `store.ops`. With a `requestId`, a write is safe to send again: for an
 * hour, a repeat gets the first answer.
 */
export interface Operations {
  /** Opens transactions and gives their ids. Each sees the commits made before this call. */
  openTxns(args?: OpenTxnsArguments, options?: CallOptions): Promise<Array<TxnId>>;
  /** Commits a transaction, or aborts it on a write conflict. Repeating it tells the outcome. */
  commitTxn(args: CommitTxnArguments, options?: CallOptions): Promise<null>;
  /** Aborts a transaction and releases its locks. */
  abortTxn(args: AbortTxnArguments, options?: CallOptions): Promise<null>;
  /** Aborts those of the transactions that are open, and passes over the rest. */
  abortTxns(args: AbortTxnsArguments, options?: CallOptions): Promise<null>;
  /** The highest transaction id, and the open and the aborted ids. */
  getOpenTxns(args?: GetOpenTxnsArguments, options?: CallOptions): Promise<TxnList>;
  /** The open and the aborted transactions, with who opened each and when. */
  getOpenTxnsInfo(args?: GetOpenTxnsInfoArguments, options?: CallOptions): Promise<Array<TxnInfo>>;
  /** The number of open transactions. */
  countOpenTxns(args?: CountOpenTxnsArguments, options?: CallOptions): Promise<Integer>;
  /** Keeps a transaction, a stand-alone lock or both from timing out. */
  heartbeat(args?: HeartbeatArguments, options?: CallOptions): Promise<null>;
  /** Keeps the open transactions from `min` to `max` alive, and tells which of those ids are not open. */
  heartbeatTxnRange(args: HeartbeatTxnRangeArguments, options?: CallOptions): Promise<MissedHeartbeats>;
  /** Records the partitions that a transaction turned out to write. Takes no lock. */
  addDynamicPartitions(args: AddDynamicPartitionsArguments, options?: CallOptions): Promise<null>;
  /** The transaction's write id for a table, which is the same on asking again. */
  allocateWriteId(args: AllocateWriteIdArguments, options?: CallOptions): Promise<Integer>;
  /** The write ids of a table that a transaction sees, or with none that a new one would. */
  getValidWriteIds(args: GetValidWriteIdsArguments, options?: CallOptions): Promise<WriteIdList>;
  /** Ends the transactions and stand-alone locks that timed out, or whose process died. */
  performTimeOuts(args?: PerformTimeOutsArguments, options?: CallOptions): Promise<null>;
  /** Forgets the write sets that no open transaction can conflict with. */
  performWriteSetGc(args?: PerformWriteSetGcArguments, options?: CallOptions): Promise<null>;
  /** Forgets the aborted transactions that left nothing to clean. */
  cleanEmptyAbortedTxns(args?: CleanEmptyAbortedTxnsArguments, options?: CallOptions): Promise<null>;
  /** Queues a request for all of the components, and grants it if nothing is in the way. Never blocks. */
  lock(args: LockArguments, options?: CallOptions): Promise<LockStatus>;
  /** The state of a lock, after waiting up to `wait_ms` for its grant. Counts as a heartbeat. */
  checkLock(args: CheckLockArguments, options?: CallOptions): Promise<LockStatus>;
  /** Releases a stand-alone lock, or withdraws a request that is waiting. An unknown id succeeds. */
  unlock(args: UnlockArguments, options?: CallOptions): Promise<null>;
  /** One row for each component of each lock, held or waiting. */
  showLocks(args?: ShowLocksArguments, options?: CallOptions): Promise<Array<LockInfo>>;
  /** The number of rows that `show_locks` has. */
  numLocksInLockTable(args?: NumLocksInLockTableArguments, options?: CallOptions): Promise<Integer>;
  /** Queues for a named mutex, as `lock` does. It is not re-entrant, and needs heartbeats. */
  acquireMutex(args: AcquireMutexArguments, options?: CallOptions): Promise<LockStatus>;
  /** Releases a mutex. */
  releaseMutex(args: ReleaseMutexArguments, options?: CallOptions): Promise<null>;
  /** Queues a compaction, unless the same partition has one that is `initiated` or `working`. */
  compact(args: CompactArguments, options?: CallOptions): Promise<Queued>;
  /** The queue and its history, by id. */
  showCompact(args?: ShowCompactArguments, options?: CallOptions): Promise<Array<Compaction>>;
  /** The partitions written since they were last compacted, and those with aborted writes. */
  findPotentialCompactions(args?: FindPotentialCompactionsArguments, options?: CallOptions): Promise<Array<Candidate>>;
  /** Gives the oldest waiting job of a foreign table to a worker. */
  findNextToCompact(args: FindNextToCompactArguments, options?: CallOptions): Promise<Compaction | null>;
  /** Stores the user that a job runs as. */
  setRunAs(args: SetRunAsArguments, options?: CallOptions): Promise<null>;
  /** Narrows a job to the transactions up to this one. */
  setCompactionHighestTxnId(args: SetCompactionHighestTxnIdArguments, options?: CallOptions): Promise<null>;
  /** Moves a `working` job to `ready for cleaning`. */
  markCompacted(args: MarkCompactedArguments, options?: CallOptions): Promise<null>;
  /** The jobs of foreign tables whose old files no open transaction can be reading. */
  findReadyToClean(args?: FindReadyToCleanArguments, options?: CallOptions): Promise<Array<Compaction>>;
  /** Ends a job as `succeeded`, and forgets the aborted writes that it covered. */
  markCleaned(args: MarkCleanedArguments, options?: CallOptions): Promise<null>;
  /** Ends a job as `failed`, or records that one could not be queued. */
  markFailed(args?: MarkFailedArguments, options?: CallOptions): Promise<null>;
  /** Whether a partition's latest compactions have failed too often to try again. */
  checkFailedCompactions(args: CheckFailedCompactionsArguments, options?: CallOptions): Promise<FailedCompactions>;
  /** Forgets all but the newest few finished jobs of each partition. */
  purgeCompactionHistory(args?: PurgeCompactionHistoryArguments, options?: CallOptions): Promise<null>;
  /** Takes back the jobs of the workers on one host. */
  revokeFromLocalWorkers(args: RevokeFromLocalWorkersArguments, options?: CallOptions): Promise<null>;
  /** Takes back the jobs that were started more than `timeout_ms` ago. */
  revokeTimedoutWorkers(args: RevokeTimedoutWorkersArguments, options?: CallOptions): Promise<null>;
  /** Forgets the writes and compactions of a database, a table or partitions whose files are gone. */
  cleanupRecords(args?: CleanupRecordsArguments, options?: CallOptions): Promise<null>;
  /** Changes settings, and gives them all. */
  setConf(args: SetConfArguments, options?: CallOptions): Promise<Settings>;
  /** All the settings. */
  getConf(args?: GetConfArguments, options?: CallOptions): Promise<Settings>;
  /** Sets `txn_timeout_ms`, and gives its old value. */
  setTimeout(args: SetTimeoutArguments, options?: CallOptions): Promise<Integer>;
  /** Makes a table. */
  createTable(args: CreateTableArguments, options?: CallOptions): Promise<TableInfo>;
  /** A table's definition. */
  table(args: TableArguments, options?: CallOptions): Promise<TableInfo>;
  /** The names of the tables, in order. */
  tables(args?: TablesArguments, options?: CallOptions): Promise<Array<string>>;
  /** Renames a table, which keeps its location. Fails if another holds a lock on it. */
  renameTable(args: RenameTableArguments, options?: CallOptions): Promise<null>;
  /** Drops a table. Fails if another holds a lock on it. */
  dropTable(args: DropTableArguments, options?: CallOptions): Promise<null>;
  /** A table's commits within the retention, newest first. */
  history(args: HistoryArguments, options?: CallOptions): Promise<Array<HistoryEntry>>;
  /** Keeps a commit under a name, whatever the retention, and gives its number. */
  createTag(args: CreateTagArguments, options?: CallOptions): Promise<Integer>;
  /** The tags, by name. */
  listTags(args?: ListTagsArguments, options?: CallOptions): Promise<Array<TagInfo>>;
  /** Removes a tag. The cleaner then deletes what only it needed. */
  dropTag(args: DropTagArguments, options?: CallOptions): Promise<null>;
  /** The latest commit if it is later than `after`, once there is one or `wait_ms` has passed. Compactions do not count. */
  waitForCommit(args: WaitForCommitArguments, options?: CallOptions): Promise<Integer | null>;
  /** Exact aggregates from statistics, by expression, or `stats_unavailable`. */
  aggregate(args: AggregateArguments, options?: CallOptions): Promise<Record<string, TaggedValue | null>>;
  /** Stages figures of a foreign table or partition, which count once the transaction commits. */
  setTableStatistics(args: SetTableStatisticsArguments, options?: CallOptions): Promise<null>;
  /** The figures of a table or partition, and whether they are valid for the reader. */
  getTableStatistics(args: GetTableStatisticsArguments, options?: CallOptions): Promise<TableStatistics>;
  /** The columns that have figures, accurate or not. */
  findColumnsWithStats(args: FindColumnsWithStatsArguments, options?: CallOptions): Promise<Array<string>>;
  /** A table's reserved and custom statistics, by name. */
  listStatistics(args: ListStatisticsArguments, options?: CallOptions): Promise<Record<string, Statistic>>;
  /** Sets custom statistics of a table, at once or with a transaction's commit. */
  updateStatistics(args: UpdateStatisticsArguments, options?: CallOptions): Promise<null>;
  /** Removes custom statistics of a table, and tells whether any existed. */
  dropStatistics(args: DropStatisticsArguments, options?: CallOptions): Promise<boolean>;
  /** Has a transaction's commit take back the custom statistics that were committed with a table's rows after a commit. */
  restoreStatistics(args: RestoreStatisticsArguments, options?: CallOptions): Promise<null>;
  /** The statistics of the partitions in a range of names, in order. */
  listPartitionStatistics(args: ListPartitionStatisticsArguments, options?: CallOptions): Promise<Record<string, Record<string, Statistic>>>;
  /** Sets custom statistics of partitions, all or none, at once or with a transaction's commit. */
  updatePartitionStatistics(args: UpdatePartitionStatisticsArguments, options?: CallOptions): Promise<null>;
  /** Removes custom statistics of partitions, and tells whether any existed. */
  dropPartitionStatistics(args: DropPartitionStatisticsArguments, options?: CallOptions): Promise<boolean>;
  /** Gives a user a privilege on the store, a catalog, a database or a table, and on all below it. */
  grant(args: GrantArguments, options?: CallOptions): Promise<null>;
  /** Takes back a grant, and any higher one on the same object. */
  revoke(args: RevokeArguments, options?: CallOptions): Promise<null>;
  /** The grants to the caller, and those on what the caller administers. */
  showGrants(args?: ShowGrantsArguments, options?: CallOptions): Promise<Array<GrantInfo>>;
  /** Fails unless the caller has a privilege. */
  authorize(args: AuthorizeArguments, options?: CallOptions): Promise<null>;
  /** A new token for a user. Only its hash is stored, so it cannot be shown again. */
  createToken(args: CreateTokenArguments, options?: CallOptions): Promise<string>;
  /** Ends one token, or all of a user's, and tells whether there was any. */
  revokeToken(args?: RevokeTokenArguments, options?: CallOptions): Promise<boolean>;
  /** The user that a token stands for. */
  authenticate(args: AuthenticateArguments, options?: CallOptions): Promise<string>;
  /** Opens one transaction, with a lock if asked; its snapshot is then taken at the grant. */
  begin(args?: BeginArguments, options?: CallOptions): Promise<Begun>;
  /** An open transaction's snapshot. Fails if it has ended. */
  getSnapshot(args: GetSnapshotArguments, options?: CallOptions): Promise<Integer>;
  /** Fails if the cleaner may have taken files that a transaction sees of a table, as it may those of a read-only opener. */
  checkSnapshot(args: CheckSnapshotArguments, options?: CallOptions): Promise<null>;
  /** The settings that every handle goes by. */
  getTimeouts(args?: GetTimeoutsArguments, options?: CallOptions): Promise<Timeouts>;
  /** Heartbeats all of these that are still there. */
  keepAlive(args?: KeepAliveArguments, options?: CallOptions): Promise<null>;
  /** The state of a lock, without a heartbeat. */
  peekLock(args: PeekLockArguments, options?: CallOptions): Promise<LockDetails>;
  /** Locks a write's partitions and, once they are granted, gives its write id and directories. */
  beginWrite(args: BeginWriteArguments, options?: CallOptions): Promise<WriteBegun>;
  /** Records the files, already synced, that a write put in its directories. */
  addFiles(args: AddFilesArguments, options?: CallOptions): Promise<null>;
  /** Adds files and commits, in one step. */
  commit(args: CommitArguments, options?: CallOptions): Promise<Commit>;
  /** Asks for the turn to commit a transaction's new primary keys, for a host that then looks for them in the files. */
  lockKeys(args: LockKeysArguments, options?: CallOptions): Promise<KeysToCheck>;
  /** Where the files that a transaction reports must be, for a host that can look. Nothing if it has ended. */
  locateFiles(args: LocateFilesArguments, options?: CallOptions): Promise<Array<ReportedFiles>>;
  /** Keeps figures for a request of this transaction that would be too large with them. They have no effect until it comes. */
  sendFigures(args: SendFiguresArguments, options?: CallOptions): Promise<null>;
  /** The data files that a transaction sees, or with none the latest. Fails unless they alone are the table. */
  listFiles(args: ListFilesArguments, options?: CallOptions): Promise<FileListing>;
  /** One page of the rows that commits added to a table and removed from it, by their files. */
  listChanges(args: ListChangesArguments, options?: CallOptions): Promise<ChangeListing>;
  /** The directories that hold Iceberg metadata for a snapshot of a table. */
  findExports(args: FindExportsArguments, options?: CallOptions): Promise<ExportListing>;
  /** Names a new directory for a snapshot's Iceberg metadata, or records that one is finished. */
  recordExport(args: RecordExportArguments, options?: CallOptions): Promise<string>;
  /** The names of the partitions that hold files, in order. */
  partitions(args: PartitionsArguments, options?: CallOptions): Promise<Array<string>>;
  /** Aggregates with their types, or the files that must be read to get them. */
  planAggregate(args: PlanAggregateArguments, options?: CallOptions): Promise<AggregatePlan>;
  /** Records the figures and sketches that were taken from a snapshot's files. */
  recordAnalysis(args: RecordAnalysisArguments, options?: CallOptions): Promise<null>;
  /** The partitions whose figures are not exact, because rows were deleted from their files. */
  findNeededAnalyses(args?: FindNeededAnalysesArguments, options?: CallOptions): Promise<Array<StalePartition>>;
  /** The partitions of analyzed tables whose distinct counts lack the rows that have come since. */
  findStaleSketches(args?: FindStaleSketchesArguments, options?: CallOptions): Promise<Array<StaleSketches>>;
  /** The compactions that are worth running: by Hive's thresholds, or of one type on one table. */
  findNeededCompactions(args?: FindNeededCompactionsArguments, options?: CallOptions): Promise<Array<Compact>>;
  /** Takes a waiting job of a managed table, and gives the merges that it consists of. */
  claimCompaction(args: ClaimCompactionArguments, options?: CallOptions): Promise<CompactionPlan | null>;
  /** Swaps a job's inputs for its outputs. False if a writer replaced an input first. */
  publishCompaction(args: PublishCompactionArguments, options?: CallOptions): Promise<boolean>;
  /** The location that a new table of this name would get, unless it is taken. */
  defaultLocation(args: DefaultLocationArguments, options?: CallOptions): Promise<string>;
  /** The location of the table that holds a data file. Fails unless the caller may do this with the file. */
  authorizeFile(args: AuthorizeFileArguments, options?: CallOptions): Promise<string>;
  /** What the marks in the locations of managed tables must agree with, for those that the caller may write. */
  getOwnership(args?: GetOwnershipArguments, options?: CallOptions): Promise<Array<Ownership>>;
  /** Takes over a location, unless it is the store's already. Its unfinished writes are aborted. */
  claimLocation(args: ClaimLocationArguments, options?: CallOptions): Promise<ClaimedLocation | null>;
  /** Makes a store that may be a copy the original, once it has claimed its locations. */
  claimPlace(args?: ClaimPlaceArguments, options?: CallOptions): Promise<null>;
  /** The tables that the cleaner should visit: those with garbage that is due, and a few others in turn. */
  findTablesToClean(args?: FindTablesToCleanArguments, options?: CallOptions): Promise<Array<TableId>>;
  /** The directories of a managed table that may be deleted now. No snapshot that needs them can be opened afterwards. */
  listGarbage(args?: ListGarbageArguments, options?: CallOptions): Promise<Array<Garbage>>;
  /** Forgets garbage whose directories have been deleted. */
  forgetGarbage(args: ForgetGarbageArguments, options?: CallOptions): Promise<null>;
  /** The snapshots and tags that keep files which are past their retention. */
  findHeldBack(args?: FindHeldBackArguments, options?: CallOptions): Promise<Array<HeldBack>>;
  /** One batch of time-outs, revoking and pruning. */
  housekeep(args?: HousekeepArguments, options?: CallOptions): Promise<Housekeeping>;
  /** Takes the bytes of forgotten garbage out of the store's file, which it rewrites while other writers wait. False if there were none. */
  vacuumRecords(args?: VacuumRecordsArguments, options?: CallOptions): Promise<boolean>;
  /** What is wrong with the store's records; nothing if they are sound. */
  checkRecords(args?: CheckRecordsArguments, options?: CallOptions): Promise<Array<string>>;
  /** One page of the partitions with their statistics, in the order of their keys' values, and how many there are. */
  browsePartitions(args: BrowsePartitionsArguments, options?: CallOptions): Promise<PartitionPage>;
  /** The rows that are marked as deleted, and that the table's live files hold until they are compacted. */
  countDeletedRows(args: CountDeletedRowsArguments, options?: CallOptions): Promise<Integer>;
  /** The databases that were created or that hold a table, in order. */
  hiveDatabases(args?: HiveDatabasesArguments, options?: CallOptions): Promise<Array<HiveDatabase>>;
  /** Creates, alters or drops a database. Naming a location needs `admin` on the store. */
  changeHiveDatabase(args: ChangeHiveDatabaseArguments, options?: CallOptions): Promise<null>;
  /** The definitions of a database's tables, in order. */
  hiveTables(args: HiveTablesArguments, options?: CallOptions): Promise<Array<HiveTable>>;
  /** Creates a foreign table, or alters, renames or drops a table. A location outside its database's needs `admin` on the store. */
  changeHiveTable(args: ChangeHiveTableArguments, options?: CallOptions): Promise<null>;
  /** A table's partitions, in order. */
  hivePartitions(args: HivePartitionsArguments, options?: CallOptions): Promise<Array<HivePartition>>;
  /** Adds, alters, renames or drops partitions, all or none, and gives them. A location outside the table's needs `admin` on the store. */
  changeHivePartitions(args: ChangeHivePartitionsArguments, options?: CallOptions): Promise<Array<HivePartition>>;
  /** Sets, merges or removes figures of columns, at once or with the commit of a write id. */
  changeHiveStatistics(args: ChangeHiveStatisticsArguments, options?: CallOptions): Promise<null>;
  /** A transaction's write ids in managed tables for which it has named no files. */
  unlistedWrites(args: UnlistedWritesArguments, options?: CallOptions): Promise<Array<UnlistedWrite>>;
}
