//! The table of operations: everything that can be asked of a store.
//!
//! Each is a method of [`Ops`]. End its arguments with `..Default::default()`, so that a later
//! release can add to them.

mod define;
mod figures_ahead;
#[doc(hidden)]
pub mod json;
mod ops;

use indexmap::IndexMap;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value as Json;

use self::define::operations;
pub(crate) use self::ops::Behalf;
pub use self::ops::Ops;
#[doc(hidden)]
pub use self::{
    define::{Description, JsonText, from_json},
    ops::{Call, Client, Connection},
};
pub use crate::api::*;
use crate::db::Db;
use crate::error::{Error, ErrorKind, Result, quoted, suggestion};
use crate::ids::{TableId, TxnId, WriteId};
use crate::values::Privilege::{Admin, Modify, Read};
use crate::values::Value;
use crate::{
    access, catalog, compaction, db, lifecycle, locks, metastore, ownership, segments, statistics, tables, txns, upkeep,
};

// `needs` names the checks, from `access::checks`, that a user's call must pass first. A listing
// that needs nothing shows only what its caller may see.
operations! {
    // Transactions

    /// Opens transactions and gives their ids. Each sees the commits made before this call.
    write open_txns(args: OpenTxns) -> Vec<TxnId> = lifecycle::open::open_txns,
        needs tables(Read, &args.tables);
    /// Commits a transaction, or aborts it on a write conflict. Repeating it tells the outcome.
    write commit_txn(args: OneTxn) -> () = lifecycle::commit::commit_txn,
        needs may_commit(args.txn_id);
    /// Aborts a transaction and releases its locks.
    write abort_txn(args: OneTxn) -> () = lifecycle::abort::abort_txn,
        needs own_txns([args.txn_id]);
    /// Aborts those of the transactions that are open, and passes over the rest.
    write abort_txns(args: AbortTxns) -> () = lifecycle::abort::abort_txns,
        needs own_txns(args.txn_ids.iter().copied());
    /// The highest transaction id, and the open and the aborted ids.
    read get_open_txns() -> TxnList = txns::listing::get_open_txns,
        needs nothing();
    /// The open and the aborted transactions, with who opened each and when.
    read get_open_txns_info() -> Vec<TxnInfo> = txns::listing::get_open_txns_info,
        needs nothing();
    /// The number of open transactions.
    read count_open_txns() -> u64 = txns::listing::count_open_txns,
        needs nothing();
    /// Keeps a transaction, a stand-alone lock or both from timing out.
    write heartbeat(args: Heartbeat) -> () = locks::heartbeats::heartbeat,
        needs own_txns(args.txn_id) and own_locks(args.lock_id);
    /// Keeps the open transactions from `min` to `max` alive, and tells which of those ids are not open.
    write heartbeat_txn_range(args: HeartbeatTxnRange) -> MissedHeartbeats = locks::heartbeats::heartbeat_txn_range,
        needs own_range(args.min, args.max);
    /// Records the partitions that a transaction turned out to write. Takes no lock.
    write add_dynamic_partitions(args: AddDynamicPartitions) -> () = txns::touches::add_dynamic_partitions,
        needs table(Modify, &args.table, Some(args.txn_id));
    /// The transaction's write id for a table, which is the same on asking again.
    write allocate_write_id(args: AllocateWriteId) -> WriteId = lifecycle::writes::allocate_write_id,
        needs table(Modify, &args.table, Some(args.txn_id));
    /// The write ids of a table that a transaction sees, or with none that a new one would.
    read get_valid_write_ids(args: TableInTxn) -> WriteIdList = segments::listing::get_valid_write_ids,
        needs table(Read, &args.table, args.txn_id);
    /// Ends the transactions and stand-alone locks that timed out, or whose process died.
    write perform_time_outs() -> () = lifecycle::timeouts::perform_time_outs,
        needs store(Admin);
    /// Forgets the write sets that no open transaction can conflict with.
    write perform_write_set_gc() -> () = txns::write_sets::perform_write_set_gc,
        needs store(Admin);
    /// Forgets the aborted transactions that left nothing to clean.
    write clean_empty_aborted_txns() -> () = txns::outcomes::clean_empty_aborted_txns,
        needs store(Admin);

    // Locks

    /// Queues a request for all of the components, and grants it if nothing is in the way. Never blocks.
    write lock(args: Lock) -> LockStatus = lifecycle::locking::lock,
        needs components(&args.components, args.txn_id);
    /// The state of a lock, after waiting up to `wait_ms` for its grant. Counts as a heartbeat.
    write check_lock(args: CheckLock) -> LockStatus = lifecycle::locking::check_lock,
        needs own_locks([args.lock_id]);
    /// Releases a stand-alone lock, or withdraws a request that is waiting. An unknown id succeeds.
    write unlock(args: OneLock) -> () = lifecycle::locking::unlock,
        needs own_locks([args.lock_id]);
    /// One row for each component of each lock, held or waiting.
    read show_locks(args: ShowLocks) -> Vec<LockInfo> = locks::listing::show_locks,
        needs nothing();
    /// The number of rows that `show_locks` has.
    read num_locks_in_lock_table() -> u64 = locks::listing::num_locks_in_lock_table,
        needs nothing();
    /// Queues for a named mutex, as `lock` does. It is not re-entrant, and needs heartbeats.
    write acquire_mutex(args: AcquireMutex) -> LockStatus = lifecycle::locking::acquire_mutex,
        needs store(Modify);
    /// Releases a mutex.
    write release_mutex(args: OneLock) -> () = lifecycle::locking::unlock,
        needs own_locks([args.lock_id]);

    // The compaction queue

    /// Queues a compaction, unless the same partition has one that is `initiated` or `working`.
    write compact(args: Compact) -> Queued = compaction::queue::compact,
        needs table(Modify, &args.table, None) and may_run_as(&args.run_as);
    /// The queue and its history, by id.
    read show_compact() -> Vec<Compaction> = compaction::queue::show_compact,
        needs nothing();
    /// The partitions written since they were last compacted, and those with aborted writes.
    read find_potential_compactions(args: FindPotentialCompactions) -> Vec<Candidate> = compaction::initiator::find_potential_compactions,
        needs store(Admin);
    /// Gives the oldest waiting job of a foreign table to a worker.
    write find_next_to_compact(args: FindNextToCompact) -> Option<Compaction> = compaction::workers::find_next_to_compact,
        needs store(Admin);
    /// Stores the user that a job runs as.
    write set_run_as(args: SetRunAs) -> () = compaction::workers::set_run_as,
        needs store(Admin);
    /// Narrows a job to the transactions up to this one.
    write set_compaction_highest_txn_id(args: SetCompactionHighestTxnId) -> () = compaction::workers::set_compaction_highest_txn_id,
        needs store(Admin);
    /// Moves a `working` job to `ready for cleaning`.
    write mark_compacted(args: MarkCompacted) -> () = compaction::workers::mark_compacted,
        needs store(Admin);
    /// The jobs of foreign tables whose old files no open transaction can be reading.
    read find_ready_to_clean() -> Vec<Compaction> = compaction::workers::find_ready_to_clean,
        needs store(Admin);
    /// Ends a job as `succeeded`, and forgets the aborted writes that it covered.
    write mark_cleaned(args: OneCompaction) -> () = compaction::workers::mark_cleaned,
        needs store(Admin);
    /// Ends a job as `failed`, or records that one could not be queued.
    write mark_failed(args: MarkFailed) -> () = upkeep::compacting::mark_failed,
        needs worker_of(args.id);
    /// Whether a partition's latest compactions have failed too often to try again.
    read check_failed_compactions(args: OnePartition) -> FailedCompactions = compaction::finished::check_failed_compactions,
        needs table(Read, &args.table, None);
    /// Forgets all but the newest few finished jobs of each partition.
    write purge_compaction_history() -> () = compaction::finished::purge_compaction_history,
        needs store(Admin);
    /// Takes back the jobs of the workers on one host.
    write revoke_from_local_workers(args: RevokeFromLocalWorkers) -> () = upkeep::compacting::revoke_from_local_workers,
        needs store(Admin);
    /// Takes back the jobs that were started more than `timeout_ms` ago.
    write revoke_timedout_workers(args: RevokeTimedoutWorkers) -> () = upkeep::compacting::revoke_timedout_workers,
        needs store(Admin);
    /// Forgets the writes and compactions of a database, a table or partitions whose files are gone.
    write cleanup_records(args: CleanupRecords) -> () = compaction::cleanup::cleanup_records,
        needs store(Admin);

    // Settings

    /// Changes settings, and gives them all.
    write set_conf(args: SetConf) -> Settings = upkeep::settings::set_conf,
        needs store(Admin);
    /// All the settings.
    read get_conf() -> Settings = upkeep::settings::get_conf,
        needs store(Admin);
    /// Sets `txn_timeout_ms`, and gives its old value.
    write set_timeout(args: SetTimeout) -> u64 = upkeep::settings::set_timeout,
        needs store(Admin);

    // The catalog

    /// Makes a table.
    write create_table(args: CreateTable) -> TableInfo = tables::create::create_table,
        needs table(Modify, &args.table, None) and admin_if(args.location.is_some()) and own_txns(args.figures_txn);
    /// A table's definition.
    read table(args: DescribeTable) -> TableInfo = txns::resolve::table,
        needs table(if args.for_write { Modify } else { Read }, &args.table, args.txn_id);
    /// The names of the tables, in order.
    read tables(args: Tables) -> Vec<String> = catalog::lookup::tables,
        needs nothing();
    /// Renames a table, which keeps its location. Fails if another holds a lock on it.
    write rename_table(args: RenameTable) -> () = tables::alter::rename_table,
        needs table(Modify, &args.table, None) and table(Modify, &args.new_name, None) and own_locks(args.lock_id);
    /// Drops a table. Fails if another holds a lock on it.
    write drop_table(args: DropTable) -> () = tables::dropping::drop_table,
        needs table(Modify, &args.table, None) and own_locks(args.lock_id);
    /// A table's commits within the retention, newest first.
    read history(args: History) -> Vec<HistoryEntry> = txns::history::history,
        needs table(Read, &args.table, None);

    // Tags, and waiting for commits

    /// Keeps a commit under a name, whatever the retention, and gives its number.
    write create_tag(args: CreateTag) -> u64 = txns::tags::create_tag,
        needs tables(Modify, &args.tables) and admin_if(args.tables.is_none());
    /// The tags, by name.
    read list_tags() -> Vec<TagInfo> = txns::tags::list_tags,
        needs nothing();
    /// Removes a tag. The cleaner then deletes what only it needed.
    write drop_tag(args: DropTag) -> () = txns::tags::drop_tag,
        needs nothing();
    /// The latest commit if it is later than `after`, once there is one or `wait_ms` has passed. Compactions do not count.
    read wait_for_commit(args: WaitForCommit) -> Option<u64> = txns::history::wait_for_commit,
        needs tables(Read, &args.tables);

    // Statistics

    /// Exact aggregates from statistics, by expression, or `stats_unavailable`.
    read aggregate(args: Aggregate) -> IndexMap<String, Option<Value>> = statistics::readers::aggregate,
        needs table(Read, &args.table, args.txn_id);
    /// Stages figures of a foreign table or partition, which count once the transaction commits.
    write set_table_statistics(args: SetTableStatistics) -> () = statistics::foreign::reports::set_table_statistics,
        needs table(Modify, &args.table, Some(args.txn_id));
    /// The figures of a table or partition, and whether they are valid for the reader.
    read get_table_statistics(args: GetTableStatistics) -> TableStatistics = statistics::readers::get_table_statistics,
        needs table(Read, &args.table, args.txn_id);
    /// The columns that have figures, accurate or not.
    read find_columns_with_stats(args: OnePartition) -> Vec<String> = statistics::readers::find_columns_with_stats,
        needs table(Read, &args.table, None);
    /// A table's reserved and custom statistics, by name.
    read list_statistics(args: TableInTxn) -> Statistics = statistics::custom::list_statistics,
        needs table(Read, &args.table, args.txn_id);
    /// Sets custom statistics of a table, at once or with a transaction's commit.
    write update_statistics(args: UpdateStatistics) -> () = statistics::custom::update_statistics,
        needs table(Modify, &args.table, args.txn_id);
    /// Removes custom statistics of a table, and tells whether any existed.
    write drop_statistics(args: DropStatistics) -> bool = statistics::custom::drop_statistics,
        needs table(Modify, &args.table, None);
    /// Has a transaction's commit take back the custom statistics that were committed with a table's rows after a commit.
    write restore_statistics(args: RestoreStatistics) -> () = statistics::custom::restore_statistics,
        needs table(Modify, &args.table, Some(args.txn_id));
    /// The statistics of the partitions in a range of names, in order.
    read list_partition_statistics(args: ListPartitionStatistics) -> IndexMap<String, Statistics> = statistics::partitions::list,
        needs table(Read, &args.table, None);
    /// Sets custom statistics of partitions, all or none, at once or with a transaction's commit.
    write update_partition_statistics(args: UpdatePartitionStatistics) -> () = statistics::partitions::update,
        needs table(Modify, &args.table, args.txn_id);
    /// Removes custom statistics of partitions, and tells whether any existed.
    write drop_partition_statistics(args: DropPartitionStatistics) -> bool = statistics::partitions::drop,
        needs table(Modify, &args.table, None);

    // Access

    /// Gives a user a privilege on the store, a catalog, a database or a table, and on all below it.
    write grant(args: Grant) -> () = access::grants::grant,
        needs object(Admin, &args.catalog, &args.database, &args.table);
    /// Takes back a grant, and any higher one on the same object.
    write revoke(args: Grant) -> () = access::grants::revoke,
        needs object(Admin, &args.catalog, &args.database, &args.table);
    /// The grants to the caller, and those on what the caller administers.
    read show_grants(args: ShowGrants) -> Vec<GrantInfo> = access::grants::show_grants,
        needs nothing();
    /// Fails unless the caller has a privilege.
    read authorize(args: Authorize) -> () = access::grants::authorize,
        needs object(args.privilege, &args.catalog, &args.database, &args.table);
    /// A new token for a user. Only its hash is stored, so it cannot be shown again.
    write create_token(args: CreateToken) -> String = access::tokens::create_token,
        needs store(Admin);
    /// Ends one token, or all of a user's, and tells whether there was any.
    write revoke_token(args: RevokeToken) -> bool = access::tokens::revoke_token,
        needs store(Admin);
    /// The user that a token stands for.
    read authenticate(args: Authenticate) -> String = access::tokens::authenticate,
        needs nothing();

    // The handles' own steps

    /// Opens one transaction, with a lock if asked; its snapshot is then taken at the grant.
    write begin(args: Begin) -> Begun = lifecycle::open::begin,
        needs tables(args.lock.map_or(Read, LockType::privilege), &args.tables);
    /// An open transaction's snapshot. Fails if it has ended.
    read get_snapshot(args: OneTxn) -> u64 = txns::listing::get_snapshot,
        needs own_txns([args.txn_id]);
    /// Fails if the cleaner may have taken files that a transaction sees of a table, as it may those of a read-only opener.
    read check_snapshot(args: CheckSnapshot) -> () = txns::pins::check_snapshot,
        needs own_txns([args.txn_id]);
    /// The settings that every handle goes by.
    read get_timeouts() -> Timeouts = upkeep::settings::get_timeouts,
        needs nothing();
    /// Heartbeats all of these that are still there.
    write keep_alive(args: KeepAlive) -> () = locks::heartbeats::keep_alive,
        needs own_txns(args.txn_ids.iter().copied()) and own_locks(args.lock_ids.iter().copied());
    /// The state of a lock, without a heartbeat.
    read peek_lock(args: OneLock) -> LockDetails = locks::requests::peek_lock,
        needs own_locks([args.lock_id]);
    /// Locks a write's partitions and, once they are granted, gives its write id and directories.
    write begin_write(args: BeginWrite) -> WriteBegun = lifecycle::writes::begin_write,
        needs table(Modify, &args.table, args.txn_id) and tables(Read, &args.tables);
    /// Records the files, already synced, that a write put in its directories.
    write add_files(args: AddFiles) -> () = lifecycle::adding::add_files,
        needs may_commit(args.txn_id);
    /// Adds files and commits, in one step.
    write commit(args: CommitWrites) -> Commit = lifecycle::commit::commit,
        needs may_commit(args.txn_id);
    /// Asks for the turn to commit a transaction's new primary keys, for a host that then looks for them in the files.
    write lock_keys(args: LockKeys) -> KeysToCheck = lifecycle::keys::lock_keys,
        needs may_commit(args.txn_id);
    /// Where the files that a transaction reports must be, for a host that can look. Nothing if it has ended.
    read locate_files(args: LocateFiles) -> Vec<ReportedFiles> = lifecycle::reported::locate_files,
        needs may_commit(args.txn_id);
    /// Keeps figures for a request of this transaction that would be too large with them. They have no effect until it comes.
    write send_figures(args: SendFigures) -> () = segments::sent_figures::send_figures,
        needs may_commit(args.txn_id) and tables(Modify, &args.table.clone().map(|table| vec![table]));
    /// The data files that a transaction sees, or with none the latest. Fails unless they alone are the table.
    read list_files(args: ListFiles) -> FileListing = segments::listing::list_files,
        needs table(Read, &args.table, args.txn_id);
    /// One page of the rows that commits added to a table and removed from it, by their files.
    read list_changes(args: ListChanges) -> ChangeListing = segments::changes::list_changes,
        needs own_txns([args.txn_id]);
    /// The directories that hold Iceberg metadata for a snapshot of a table.
    read find_exports(args: FindExports) -> ExportListing = segments::exports::find_exports,
        needs table(Read, &args.table, args.txn_id);
    /// Names a new directory for a snapshot's Iceberg metadata, or records that one is finished.
    write record_export(args: RecordExport) -> String = segments::exports::record_export,
        needs table(if args.is_own { Read } else { Modify }, &args.table, Some(args.txn_id));
    /// The names of the partitions that hold files, in order.
    read partitions(args: TableInTxn) -> Vec<String> = segments::listing::partitions,
        needs table(Read, &args.table, args.txn_id);
    /// Aggregates with their types, or the files that must be read to get them.
    read plan_aggregate(args: Aggregate) -> AggregatePlan = statistics::readers::plan_aggregate,
        needs table(Read, &args.table, args.txn_id);
    /// Records the figures and sketches that were taken from a snapshot's files.
    write record_analysis(args: RecordAnalysis) -> () = statistics::managed::analysis::record_analysis,
        needs table(Modify, &args.table, Some(args.txn_id));
    /// The partitions whose figures are not exact, because rows were deleted from their files.
    read find_needed_analyses(args: Round) -> Vec<StalePartition> = statistics::managed::analysis::find_needed_analyses,
        needs store(Admin);
    /// The partitions of analyzed tables whose distinct counts lack the rows that have come since.
    read find_stale_sketches(args: Round) -> Vec<StaleSketches> = statistics::managed::sketches::find_stale_sketches,
        needs store(Admin);
    /// The compactions that are worth running: by Hive's thresholds, or of one type on one table.
    read find_needed_compactions(args: FindNeededCompactions) -> Vec<Compact> = compaction::initiator::find_needed_compactions,
        needs table_or_admin(Read, &args.table);
    /// Takes a waiting job of a managed table, and gives the merges that it consists of.
    write claim_compaction(args: ClaimCompaction) -> Option<CompactionPlan> = upkeep::compacting::claim_compaction,
        needs table_of_job(args.id);
    /// Swaps a job's inputs for its outputs. False if a writer replaced an input first.
    write publish_compaction(args: PublishCompaction) -> bool = upkeep::compacting::publish_compaction,
        needs may_commit(args.txn_id);
    /// The location that a new table of this name would get, unless it is taken.
    read default_location(args: OneTable) -> String = catalog::locations::default_location,
        needs table(Modify, &args.table, None);
    /// The location of the table that holds a data file. Fails unless the caller may do this with the file.
    read authorize_file(args: AuthorizeFile) -> String = access::files::authorize_file,
        needs nothing();
    /// What the marks in the locations of managed tables must agree with, for those that the caller may write.
    read get_ownership(args: GetOwnership) -> Vec<Ownership> = ownership::get_ownership,
        needs own_txns(args.txn_id);
    /// Takes over a location, unless it is the store's already. Its unfinished writes are aborted.
    write claim_location(args: ClaimLocation) -> Option<ClaimedLocation> = ownership::claim_location,
        needs store(Admin);
    /// Makes a store that may be a copy the original, once it has claimed its locations.
    write claim_place() -> () = db::identity::claim_place,
        needs store(Admin);
    /// The tables that the cleaner should visit: those with garbage that is due, and a few others in turn.
    read find_tables_to_clean(args: FindTablesToClean) -> Vec<TableId> = tables::leftovers::find_tables_to_clean,
        needs store(Admin);
    /// The directories of a managed table that may be deleted now. No snapshot that needs them can be opened afterwards.
    write list_garbage(args: ListGarbage) -> Vec<Garbage> = upkeep::garbage::list_garbage,
        needs store(Admin);
    /// Forgets garbage whose directories have been deleted.
    write forget_garbage(args: ForgetGarbage) -> () = upkeep::garbage::forget_garbage,
        needs store(Admin);
    /// The snapshots and tags that keep files which are past their retention.
    read find_held_back(args: Round) -> Vec<HeldBack> = upkeep::held_back::find_held_back,
        needs store(Admin);
    /// One batch of time-outs, revoking and pruning.
    write housekeep() -> Housekeeping = upkeep::housekeeping::housekeep,
        needs store(Admin);
    /// Takes the bytes of forgotten garbage out of the store's file, which it rewrites while other writers wait. False if there were none.
    read vacuum_records() -> bool = db::vacuum::is_due,
        needs store(Admin);
    /// What is wrong with the store's records; nothing if they are sound.
    read check_records() -> Vec<String> = upkeep::check::check_records,
        needs store(Admin);

    // For showing a table to people

    /// One page of the partitions with their statistics, in the order of their keys' values, and how many there are.
    read browse_partitions(args: BrowsePartitions) -> PartitionPage = statistics::browsing::browse_partitions,
        needs table(Read, &args.table, None);
    /// The rows that are marked as deleted, and that the table's live files hold until they are compacted.
    read count_deleted_rows(args: OneTable) -> u64 = segments::deleted::count_deleted_rows,
        needs table(Read, &args.table, None);

    // The catalog as Hive's clients see it

    /// The databases that were created or that hold a table, in order.
    read hive_databases(args: HiveDatabases) -> Vec<HiveDatabase> = metastore::databases::list,
        needs nothing();
    /// Creates, alters or drops a database. Naming a location needs `admin` on the store.
    write change_hive_database(args: ChangeHiveDatabase) -> () = metastore::databases::change,
        needs object(Modify, &None, &Some(args.database.name.clone()), &None);
    /// The definitions of a database's tables, in order.
    read hive_tables(args: HiveTables) -> Vec<HiveTable> = metastore::tables::list,
        needs nothing();
    /// Creates a foreign table, or alters, renames or drops a table. A location outside its database's needs `admin` on the store.
    write change_hive_table(args: ChangeHiveTable) -> () = metastore::table_changes::change,
        needs table(Modify, &args.table, None);
    /// A table's partitions, in order.
    read hive_partitions(args: HivePartitions) -> Vec<HivePartition> = metastore::partitions::list,
        needs table(Read, &args.table, None);
    /// Adds, alters, renames or drops partitions, all or none, and gives them. A location outside the table's needs `admin` on the store.
    write change_hive_partitions(args: ChangeHivePartitions) -> Vec<HivePartition> = metastore::partition_changes::change,
        needs table(Modify, &args.table, None);
    /// Sets, merges or removes figures of columns, at once or with the commit of a write id.
    write change_hive_statistics(args: ChangeHiveStatistics) -> () = metastore::figures::change,
        needs table(Modify, &args.table, None);
    /// A transaction's write ids in managed tables for which it has named no files.
    read unlisted_writes(args: OneTxn) -> Vec<UnlistedWrite> = metastore::unlisted::list,
        needs may_commit(args.txn_id);
}

fn unknown_operation(name: &str) -> Error {
    let message = format!("there is no operation {}{}", quoted(name), suggestion(name, NAMES.iter().copied()));
    Error::invalid(message).with("operation", name)
}
