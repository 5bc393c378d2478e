//! Which writes a full disk, or a lack of memory, does not stop.

use crate::operations::Request;

impl Request {
    /// False for those that reading and making room depend on, and for those that only end or take back something.
    pub(super) fn needs_room(&self) -> bool {
        use Request::*;
        match self {
            commit(args) => !args.writes.is_empty(),
            // Snapshots and locks, whose records go when they end.
            begin(_) | open_txns(_) | commit_txn(_) | abort_txn(_) | abort_txns(_) => false,
            lock(_) | check_lock(_) | unlock(_) | acquire_mutex(_) | release_mutex(_) => false,
            heartbeat(_) | heartbeat_txn_range(_) | keep_alive(_) => false,
            // Upkeep.
            housekeep() | perform_time_outs() | perform_write_set_gc() | clean_empty_aborted_txns() => false,
            list_garbage(_) | forget_garbage(_) | cleanup_records(_) | set_conf(_) | set_timeout(_) => false,
            mark_failed(_) | mark_cleaned(_) | purge_compaction_history() => false,
            revoke_from_local_workers(_) | revoke_timedout_workers(_) => false,
            drop_tag(_) => false,
            drop_table(_) | drop_statistics(_) | drop_partition_statistics(_) | revoke(_) | revoke_token(_) => false,
            _ => true,
        }
    }

    /// Whether its rule can be stopped for its memory, since the caller can send less at once. A commit, an abort or
    /// a drop takes what the store holds, and must get through.
    pub(super) fn can_be_split(&self) -> bool {
        use Request::*;
        matches!(
            self,
            open_txns(_)
                | begin(_)
                | begin_write(_)
                | lock(_)
                | add_dynamic_partitions(_)
                | set_table_statistics(_)
                | update_statistics(_)
                | update_partition_statistics(_)
                | change_hive_partitions(_)
                | change_hive_statistics(_)
        )
    }
}
