//! The table of operations: everything that can be asked of a store.
//!
//! To add one, write its rule beside its subject's records, add a line here, and run `make generate`.

mod define;
mod ops;

use indexmap::IndexMap;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value as Json;

use self::define::operations;
pub use self::define::{Description, from_json};
pub use self::ops::{Call, Connection, Ops};
pub use crate::catalog::api::*;
pub use crate::compaction::api::*;
use crate::db::Db;
use crate::error::{Error, ErrorKind, Result, quoted, suggestion};
use crate::ids::{TxnId, WriteId};
pub use crate::locks::api::*;
pub use crate::segments::api::*;
pub use crate::settings::{SetConf, SetTimeout, Settings};
pub use crate::statistics::api::*;
pub use crate::txns::api::*;
use crate::values::Value;
use crate::{catalog, check, compaction, locks, segments, settings, statistics, txns};

operations! {
    // Transactions

    /// Opens transactions and gives their ids. Each sees the commits made before this call.
    write open_txns(args: OpenTxns) -> Vec<TxnId> = txns::open::open_txns;
    /// Commits a transaction, or aborts it on a write conflict. Repeating it tells the outcome.
    write commit_txn(args: OneTxn) -> () = txns::commit::commit_txn;
    /// Aborts a transaction and releases its locks.
    write abort_txn(args: OneTxn) -> () = txns::abort::abort_txn;
    /// Aborts those of the transactions that are open, and passes over the rest.
    write abort_txns(args: AbortTxns) -> () = txns::abort::abort_txns;
    /// The highest transaction id, and the open and the aborted ids.
    read get_open_txns() -> TxnList = txns::listing::get_open_txns;
    /// The open and the aborted transactions, with who opened each and when.
    read get_open_txns_info() -> Vec<TxnInfo> = txns::listing::get_open_txns_info;
    /// The number of open transactions.
    read count_open_txns() -> u64 = txns::listing::count_open_txns;
    /// Keeps a transaction, a stand-alone lock or both from timing out.
    write heartbeat(args: Heartbeat) -> () = txns::timeouts::heartbeat;
    /// Keeps the open transactions from `min` to `max` alive, and tells which of those ids are not open.
    write heartbeat_txn_range(args: HeartbeatTxnRange) -> MissedHeartbeats = txns::timeouts::heartbeat_txn_range;
    /// Records the partitions that a transaction turned out to write. Takes no lock.
    write add_dynamic_partitions(args: AddDynamicPartitions) -> () = txns::touches::add_dynamic_partitions;
    /// The transaction's write id for a table, which is the same on asking again.
    write allocate_write_id(args: AllocateWriteId) -> WriteId = txns::write_ids::allocate_write_id;
    /// The write ids of a table that a transaction sees, or with none that a new one would.
    read get_valid_write_ids(args: TableInTxn) -> WriteIdList = txns::write_ids::get_valid_write_ids;
    /// Ends the transactions and stand-alone locks that timed out, or whose process died.
    write perform_time_outs() -> () = txns::timeouts::perform_time_outs;
    /// Forgets the write sets that no open transaction can conflict with.
    write perform_write_set_gc() -> () = txns::write_sets::perform_write_set_gc;
    /// Forgets the aborted transactions that left nothing to clean.
    write clean_empty_aborted_txns() -> () = txns::abort::clean_empty_aborted_txns;

    // Locks

    /// Queues a request for all of the components, and grants it if nothing is in the way. Never blocks.
    write lock(args: Lock) -> LockStatus = locks::requests::lock;
    /// The state of a lock, after waiting up to `wait_ms` for its grant. Counts as a heartbeat.
    write check_lock(args: CheckLock) -> LockStatus = locks::requests::check_lock;
    /// Releases a stand-alone lock, or withdraws a request that is waiting. An unknown id succeeds.
    write unlock(args: OneLock) -> () = locks::requests::unlock;
    /// One row for each component of each lock, held or waiting.
    read show_locks(args: ShowLocks) -> Vec<LockInfo> = locks::listing::show_locks;
    /// The number of rows that `show_locks` has.
    read num_locks_in_lock_table() -> u64 = locks::listing::num_locks_in_lock_table;
    /// Queues for a named mutex, as `lock` does. It is not re-entrant, and needs heartbeats.
    write acquire_mutex(args: AcquireMutex) -> LockStatus = locks::requests::acquire_mutex;
    /// Releases a mutex.
    write release_mutex(args: OneLock) -> () = locks::requests::unlock;

    // The compaction queue

    /// Queues a compaction, unless the same partition has one that is `initiated` or `working`.
    write compact(args: Compact) -> Queued = compaction::queue::compact;
    /// The queue and its history, by id.
    read show_compact() -> Vec<Compaction> = compaction::queue::show_compact;
    /// The partitions written since they were last compacted, and those with aborted writes.
    read find_potential_compactions(args: FindPotentialCompactions) -> Vec<Candidate> = compaction::initiator::find_potential_compactions;
    /// Gives the oldest waiting job of a foreign table to a worker.
    write find_next_to_compact(args: FindNextToCompact) -> Option<Compaction> = compaction::workers::find_next_to_compact;
    /// Stores the user that a job runs as.
    write set_run_as(args: SetRunAs) -> () = compaction::workers::set_run_as;
    /// Narrows a job to the transactions up to this one.
    write set_compaction_highest_txn_id(args: SetCompactionHighestTxnId) -> () = compaction::workers::set_compaction_highest_txn_id;
    /// Moves a `working` job to `ready for cleaning`.
    write mark_compacted(args: MarkCompacted) -> () = compaction::workers::mark_compacted;
    /// The jobs of foreign tables whose old files no open transaction can be reading.
    read find_ready_to_clean() -> Vec<Compaction> = compaction::workers::find_ready_to_clean;
    /// Ends a job as `succeeded`, and forgets the aborted writes that it covered.
    write mark_cleaned(args: OneCompaction) -> () = compaction::workers::mark_cleaned;
    /// Ends a job as `failed`, or records that one could not be queued.
    write mark_failed(args: MarkFailed) -> () = compaction::workers::mark_failed;
    /// Whether a partition's latest compactions have failed too often to try again.
    read check_failed_compactions(args: OnePartition) -> FailedCompactions = compaction::history::check_failed_compactions;
    /// Forgets all but the newest few finished jobs of each partition.
    write purge_compaction_history() -> () = compaction::history::purge_compaction_history;
    /// Takes back the jobs of the workers on one host.
    write revoke_from_local_workers(args: RevokeFromLocalWorkers) -> () = compaction::workers::revoke_from_local_workers;
    /// Takes back the jobs that were started more than `timeout_ms` ago.
    write revoke_timedout_workers(args: RevokeTimedoutWorkers) -> () = compaction::workers::revoke_timedout_workers;
    /// Forgets the writes and compactions of a database, a table or partitions whose files are gone.
    write cleanup_records(args: CleanupRecords) -> () = compaction::cleanup::cleanup_records;

    // Settings

    /// Changes settings, and gives them all.
    write set_conf(args: SetConf) -> Settings = settings::set_conf;
    /// All the settings.
    read get_conf() -> Settings = settings::get_conf;
    /// Sets `txn_timeout_ms`, and gives its old value.
    write set_timeout(args: SetTimeout) -> u64 = settings::set_timeout;

    // The catalog

    /// Makes a table.
    write create_table(args: CreateTable) -> TableInfo = catalog::create::create_table;
    /// A table's definition.
    read table(args: DescribeTable) -> TableInfo = catalog::lookup::table;
    /// The names of the tables, in order.
    read tables(args: Tables) -> Vec<String> = catalog::lookup::tables;
    /// Renames a table, which keeps its location. Fails if another holds a lock on it.
    write rename_table(args: RenameTable) -> () = catalog::alter::rename_table;
    /// Drops a table. Fails if another holds a lock on it.
    write drop_table(args: DropTable) -> () = catalog::alter::drop_table;

    // Statistics

    /// Exact aggregates from statistics, by expression, or `stats_unavailable`.
    read aggregate(args: Aggregate) -> IndexMap<String, Option<Value>> = statistics::aggregate::aggregate;

    // The handles' own steps

    /// Opens one transaction, with a lock if asked; its snapshot is then taken at the grant.
    write begin(args: Begin) -> Begun = txns::open::begin;
    /// An open transaction's snapshot. Fails if it has ended.
    read get_snapshot(args: OneTxn) -> u64 = txns::listing::get_snapshot;
    /// Heartbeats all of these that are still there.
    write keep_alive(args: KeepAlive) -> () = txns::timeouts::keep_alive;
    /// The state of a lock, without a heartbeat.
    read peek_lock(args: OneLock) -> LockDetails = locks::requests::peek_lock;
    /// Locks a write's partitions and, once they are granted, gives its write id and directories.
    write begin_write(args: BeginWrite) -> WriteBegun = segments::writes::begin_write;
    /// Records the files, already synced, that a write put in its directories.
    write add_files(args: AddFiles) -> () = segments::writes::add_files;
    /// Adds files and commits, in one step.
    write commit(args: CommitWrites) -> Commit = txns::commit::commit;
    /// The data files that a transaction sees, or with none the latest.
    read list_files(args: ListFiles) -> FileListing = segments::view::list_files;
    /// The names of the partitions that hold files, in order.
    read partitions(args: TableInTxn) -> Vec<String> = segments::view::partitions;
    /// Aggregates with their types, or the files that must be read to get them.
    read plan_aggregate(args: Aggregate) -> AggregatePlan = statistics::aggregate::plan_aggregate;
    /// The compactions that are worth running: by Hive's thresholds, or of one type on one table.
    read find_needed_compactions(args: FindNeededCompactions) -> Vec<Compact> = compaction::initiator::find_needed_compactions;
    /// Takes a waiting job of a managed table, and gives the merges that it consists of.
    write claim_compaction(args: ClaimCompaction) -> Option<CompactionPlan> = compaction::merges::claim_compaction;
    /// Swaps a job's inputs for its outputs. False if a writer replaced an input first.
    write publish_compaction(args: PublishCompaction) -> bool = compaction::merges::publish_compaction;
    /// The directories of a managed table that may be deleted now.
    read list_garbage(args: ListGarbage) -> Vec<Garbage> = segments::garbage::list_garbage;
    /// Forgets garbage whose directories have been deleted.
    write forget_garbage(args: ForgetGarbage) -> () = segments::garbage::forget_garbage;
    /// One batch of time-outs, revoking and pruning.
    write housekeep() -> Housekeeping = crate::housekeeping::housekeep;
    /// What is wrong with the store's records; nothing if they are sound.
    read check_records() -> Vec<String> = check::check_records;
}

fn unknown_operation(name: &str) -> Error {
    let message = format!("there is no operation {}{}", quoted(name), suggestion(name, NAMES.iter().copied()));
    Error::invalid(message).with("operation", name)
}
