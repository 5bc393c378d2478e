//! Generated from the tables of operations and of data calls by `make generate`. Do not edit.

types! {
    record AcquireMutexOptions {
        scope = "scope",
        request_id = "request_id",
    }
    record AddDynamicPartitionsOptions {
        operation = "operation",
        request_id = "request_id",
    }
    record AggregateOptions {
        partitions = "partitions",
        txn_id = "txn_id",
    }
    record AllocateWriteIdOptions {
        reallocate = "reallocate",
        request_id = "request_id",
    }
    record Audit {
        creator = "creator",
        created_ms = "created_ms",
        last_modifier = "last_modifier",
        last_modified_ms = "last_modified_ms",
    }
    record AuthorizeOptions {
        catalog = "catalog",
        database = "database",
        table = "table",
    }
    record Blocker {
        lock_id = "lock_id",
        txn_id = "txn_id",
        state = "state",
        user = "user",
        host = "host",
        pid = "pid",
        label = "label",
        since_ms = "since_ms",
    }
    record Candidate {
        table = "table",
        partition = "partition",
        too_many_aborts = "too_many_aborts",
    }
    record CheckFailedCompactionsOptions {
        partition = "partition",
    }
    record CheckLockOptions {
        wait_ms = "wait_ms",
        request_id = "request_id",
    }
    record CleanupRecordsOptions {
        database = "database",
        table = "table",
        partitions = "partitions",
        request_id = "request_id",
    }
    record ColumnFiguresArgument {
        null_count = "null_count",
        min = "min",
        max = "max",
        bounds_exact = "bounds_exact",
        sum = "sum",
        distinct_count = "distinct_count",
        max_length = "max_length",
        avg_length = "avg_length",
        true_count = "true_count",
    }
    record ColumnStatistics {
        valid = "valid",
        null_count = "null_count",
        min = "min",
        max = "max",
        bounds_exact = "bounds_exact",
        sum = "sum",
        distinct_count = "distinct_count",
        max_length = "max_length",
        avg_length = "avg_length",
        true_count = "true_count",
    }
    record CompactOptions {
        partition = "partition",
        run_as = "run_as",
        request_id = "request_id",
    }
    record Compaction {
        id = "id",
        table = "table",
        partition = "partition",
        type_ = "type",
        state = "state",
        worker_id = "worker_id",
        run_as = "run_as",
        highest_txn_id = "highest_txn_id",
        too_many_aborts = "too_many_aborts",
        queued_ms = "queued_ms",
        started_ms = "started_ms",
        ended_ms = "ended_ms",
        error = "error",
    }
    enum CompactionState {
        Initiated = "initiated",
        Working = "working",
        ReadyForCleaning = "ready for cleaning",
        Succeeded = "succeeded",
        Failed = "failed",
        Attempted = "attempted",
    }
    enum CompactionType {
        Minor = "minor",
        Major = "major",
    }
    record CreateTableOptions {
        schema = "schema",
        partition_keys = "partition_keys",
        location = "location",
        properties = "properties",
        managed = "managed",
        exist_ok = "exist_ok",
        default_location_is_taken = "default_location_is_taken",
        adopt = "adopt",
        adopted = "adopted",
        request_id = "request_id",
    }
    record CreateTagOptions {
        as_of = "as_of",
        tables = "tables",
        hold_history = "hold_history",
        replace = "replace",
        request_id = "request_id",
    }
    record DataFileArgument {
        name = "name",
        size = "size",
        row_count = "row_count",
        columns = "columns",
        all_columns = "all_columns",
    }
    enum DataOperation {
        Select = "select",
        Insert = "insert",
        Update = "update",
        Delete = "delete",
        NoTxn = "no_txn",
    }
    record DropTableOptions {
        lock_id = "lock_id",
        request_id = "request_id",
    }
    enum ErrorKind {
        NoSuchTxn = "no_such_txn",
        TxnAborted = "txn_aborted",
        WriteConflict = "write_conflict",
        Deadlock = "deadlock",
        TxnOpen = "txn_open",
        NoSuchLock = "no_such_lock",
        LockTimeout = "lock_timeout",
        NotFound = "not_found",
        AlreadyExists = "already_exists",
        InvalidArgument = "invalid_argument",
        Unmodifiable = "unmodifiable",
        StatsUnavailable = "stats_unavailable",
        Unauthenticated = "unauthenticated",
        PermissionDenied = "permission_denied",
        LimitExceeded = "limit_exceeded",
        Unavailable = "unavailable",
        OutcomeUnknown = "outcome_unknown",
        Corrupted = "corrupted",
        Io = "io",
        Internal = "internal",
    }
    record FailedCompactions {
        too_many_failures = "too_many_failures",
    }
    record FindColumnsWithStatsOptions {
        partition = "partition",
    }
    record FindPotentialCompactionsOptions {
        max_aborted = "max_aborted",
    }
    record GetTableStatisticsOptions {
        partition = "partition",
        txn_id = "txn_id",
        valid_write_ids = "valid_write_ids",
    }
    record GetValidWriteIdsOptions {
        txn_id = "txn_id",
    }
    record GrantInfo {
        user = "user",
        privilege = "privilege",
        catalog = "catalog",
        database = "database",
        table = "table",
    }
    record GrantOptions {
        catalog = "catalog",
        database = "database",
        table = "table",
        request_id = "request_id",
    }
    record HeartbeatOptions {
        txn_id = "txn_id",
        lock_id = "lock_id",
        request_id = "request_id",
    }
    record HistoryEntry {
        commit_number = "commit_number",
        txn_id = "txn_id",
        time_ms = "time_ms",
        user = "user",
        label = "label",
        operation = "operation",
        rows = "rows",
    }
    record HistoryOptions {
        limit = "limit",
    }
    enum InvalidReason {
        WriterNotCommitted = "writer_not_committed",
        NotAccurate = "not_accurate",
        SnapshotDiffers = "snapshot_differs",
    }
    record ListPartitionStatisticsOptions {
        start = "start",
        end = "end",
        start_inclusive = "start_inclusive",
        end_inclusive = "end_inclusive",
        limit = "limit",
    }
    record ListStatisticsOptions {
        txn_id = "txn_id",
    }
    record LockComponent {
        type_ = "type",
        database = "database",
        table = "table",
        partition = "partition",
        operation = "operation",
        dynamic = "dynamic",
    }
    record LockInfo {
        lock_id = "lock_id",
        part = "part",
        txn_id = "txn_id",
        state = "state",
        type_ = "type",
        database = "database",
        table = "table",
        partition = "partition",
        mutex = "mutex",
        blocked_by = "blocked_by",
        user = "user",
        host = "host",
        pid = "pid",
        agent = "agent",
        since_ms = "since_ms",
        last_heartbeat_ms = "last_heartbeat_ms",
    }
    record LockOptions {
        txn_id = "txn_id",
        user = "user",
        host = "host",
        agent = "agent",
        scope = "scope",
        request_id = "request_id",
    }
    enum LockState {
        Acquired = "acquired",
        Waiting = "waiting",
    }
    record LockStatus {
        lock_id = "lock_id",
        state = "state",
    }
    enum LockType {
        SharedRead = "shared_read",
        SharedWrite = "shared_write",
        ExclusiveWrite = "exclusive_write",
        Exclusive = "exclusive",
    }
    record MarkCompactedOptions {
        worker_id = "worker_id",
        request_id = "request_id",
    }
    record MarkFailedOptions {
        id = "id",
        worker_id = "worker_id",
        error = "error",
        table = "table",
        partition = "partition",
        type_ = "type",
        request_id = "request_id",
    }
    record MissedHeartbeats {
        aborted = "aborted",
        nosuch = "nosuch",
    }
    record OpenTxnsOptions {
        count = "count",
        user = "user",
        host = "host",
        tables = "tables",
        request_id = "request_id",
    }
    enum Privilege {
        Read = "read",
        Modify = "modify",
        Admin = "admin",
    }
    record Queued {
        id = "id",
        state = "state",
        accepted = "accepted",
    }
    record RenameTableOptions {
        lock_id = "lock_id",
        request_id = "request_id",
    }
    record RevokeOptions {
        catalog = "catalog",
        database = "database",
        table = "table",
        request_id = "request_id",
    }
    record RevokeTokenOptions {
        token = "token",
        user = "user",
        request_id = "request_id",
    }
    record SetTableStatisticsOptions {
        partition = "partition",
        valid_write_ids = "valid_write_ids",
        row_count = "row_count",
        file_count = "file_count",
        total_size = "total_size",
        columns = "columns",
        column_stats_accurate = "column_stats_accurate",
        request_id = "request_id",
    }
    record Settings {
        txn_timeout_ms = "txn_timeout_ms",
        lock_timeout_ms = "lock_timeout_ms",
        busy_timeout_ms = "busy_timeout_ms",
        retention_ms = "retention_ms",
        warehouse = "warehouse",
        max_open_txns = "max_open_txns",
        max_open_batch = "max_open_batch",
        timeout_batch = "timeout_batch",
        target_file_size = "target_file_size",
        delta_num_threshold = "delta_num_threshold",
        delta_pct_threshold = "delta_pct_threshold",
        aborted_txn_threshold = "aborted_txn_threshold",
        aborted_txn_age_ms = "aborted_txn_age_ms",
        worker_timeout_ms = "worker_timeout_ms",
        failed_compactions_threshold = "failed_compactions_threshold",
        failed_compactions_retry_ms = "failed_compactions_retry_ms",
        history_succeeded = "history_succeeded",
        history_failed = "history_failed",
        history_attempted = "history_attempted",
        history_timeout_ms = "history_timeout_ms",
    }
    record ShowGrantsOptions {
        user = "user",
    }
    record ShowLocksOptions {
        database = "database",
        table = "table",
        partition = "partition",
        mutexes = "mutexes",
    }
    record Statistic {
        name = "name",
        value = "value",
        reserved = "reserved",
        modifiable = "modifiable",
        audit = "audit",
    }
    enum StatisticsMode {
        Merge = "merge",
        Replace = "replace",
    }
    record TableInfo {
        id = "id",
        name = "name",
        managed = "managed",
        location = "location",
        partition_keys = "partition_keys",
        properties = "properties",
        schema = "schema",
        tentative_columns = "tentative_columns",
        target_file_size = "target_file_size",
    }
    record TableOptions {
        txn_id = "txn_id",
        for_write = "for_write",
    }
    record TableStatistics {
        valid = "valid",
        reason = "reason",
        row_count = "row_count",
        file_count = "file_count",
        total_size = "total_size",
        columns = "columns",
        column_stats_accurate = "column_stats_accurate",
    }
    record TablesOptions {
        database = "database",
    }
    record TagInfo {
        name = "name",
        commit_number = "commit_number",
        tables = "tables",
        hold_history = "hold_history",
        user = "user",
        created_ms = "created_ms",
    }
    record TxnInfo {
        id = "id",
        state = "state",
        user = "user",
        host = "host",
        pid = "pid",
        label = "label",
        started_ms = "started_ms",
        last_heartbeat_ms = "last_heartbeat_ms",
    }
    record TxnList {
        high_water_mark = "high_water_mark",
        open = "open",
        aborted = "aborted",
        text = "text",
    }
    enum TxnState {
        Open = "open",
        Aborted = "aborted",
    }
    record UpdateStatisticsOptions {
        expect = "expect",
        txn_id = "txn_id",
        request_id = "request_id",
    }
    record WriteIdList {
        high_water_mark = "high_water_mark",
        open = "open",
        aborted = "aborted",
        text = "text",
    }
    record WriteOptions {
        request_id = "request_id",
    }
}

operations! {
    open_txns() with OpenTxnsOptions -> Vec<u64>;
    commit_txn(txn_id: u64 = "txn_id") with WriteOptions -> ();
    abort_txn(txn_id: u64 = "txn_id") with WriteOptions -> ();
    abort_txns(txn_ids: Vec<u64> = "txn_ids") with WriteOptions -> ();
    get_open_txns() -> TxnList;
    get_open_txns_info() -> Vec<TxnInfo>;
    count_open_txns() -> u64;
    heartbeat() with HeartbeatOptions -> ();
    heartbeat_txn_range(min: u64 = "min", max: u64 = "max") with WriteOptions -> MissedHeartbeats;
    add_dynamic_partitions(txn_id: u64 = "txn_id", table: String = "table", partitions: Vec<Partition> = "partitions") with AddDynamicPartitionsOptions -> ();
    allocate_write_id(txn_id: u64 = "txn_id", table: String = "table") with AllocateWriteIdOptions -> u64;
    get_valid_write_ids(table: String = "table") with GetValidWriteIdsOptions -> WriteIdList;
    perform_time_outs() with WriteOptions -> ();
    perform_write_set_gc() with WriteOptions -> ();
    clean_empty_aborted_txns() with WriteOptions -> ();
    lock(components: Vec<LockComponent> = "components") with LockOptions -> LockStatus;
    check_lock(lock_id: u64 = "lock_id") with CheckLockOptions -> LockStatus;
    unlock(lock_id: u64 = "lock_id") with WriteOptions -> ();
    show_locks() with ShowLocksOptions -> Vec<LockInfo>;
    num_locks_in_lock_table() -> u64;
    acquire_mutex(key: String = "key") with AcquireMutexOptions -> LockStatus;
    release_mutex(lock_id: u64 = "lock_id") with WriteOptions -> ();
    compact(table: String = "table", type_: CompactionType = "type") with CompactOptions -> Queued;
    show_compact() -> Vec<Compaction>;
    find_potential_compactions() with FindPotentialCompactionsOptions -> Vec<Candidate>;
    find_next_to_compact(worker_id: String = "worker_id") with WriteOptions -> Option<Compaction>;
    set_run_as(id: u64 = "id", user: String = "user") with WriteOptions -> ();
    set_compaction_highest_txn_id(id: u64 = "id", highest_txn_id: u64 = "highest_txn_id") with WriteOptions -> ();
    mark_compacted(id: u64 = "id") with MarkCompactedOptions -> ();
    find_ready_to_clean() -> Vec<Compaction>;
    mark_cleaned(id: u64 = "id") with WriteOptions -> ();
    mark_failed() with MarkFailedOptions -> ();
    check_failed_compactions(table: String = "table") with CheckFailedCompactionsOptions -> FailedCompactions;
    purge_compaction_history() with WriteOptions -> ();
    revoke_from_local_workers(hostname: String = "hostname") with WriteOptions -> ();
    revoke_timedout_workers(timeout_ms: u64 = "timeout_ms") with WriteOptions -> ();
    cleanup_records() with CleanupRecordsOptions -> ();
    set_conf(settings: Vec<(String, String)> = "settings") with WriteOptions -> Settings;
    get_conf() -> Settings;
    set_timeout(timeout_ms: u64 = "timeout_ms") with WriteOptions -> u64;
    create_table(table: String = "table") with CreateTableOptions -> TableInfo;
    table(table: String = "table") with TableOptions -> TableInfo;
    tables() with TablesOptions -> Vec<String>;
    rename_table(table: String = "table", new_name: String = "new_name") with RenameTableOptions -> ();
    drop_table(table: String = "table") with DropTableOptions -> ();
    history(table: String = "table") with HistoryOptions -> Vec<HistoryEntry>;
    create_tag(name: String = "name") with CreateTagOptions -> u64;
    list_tags() -> Vec<TagInfo>;
    drop_tag(name: String = "name") with WriteOptions -> ();
    aggregate(table: String = "table", expressions: Vec<String> = "expressions") with AggregateOptions -> Vec<(String, Option<Value>)>;
    set_table_statistics(txn_id: u64 = "txn_id", table: String = "table", mode: StatisticsMode = "mode") with SetTableStatisticsOptions -> ();
    get_table_statistics(table: String = "table") with GetTableStatisticsOptions -> TableStatistics;
    find_columns_with_stats(table: String = "table") with FindColumnsWithStatsOptions -> Vec<String>;
    list_statistics(table: String = "table") with ListStatisticsOptions -> Vec<(String, Statistic)>;
    update_statistics(table: String = "table", values: Vec<(String, StatisticValue)> = "values") with UpdateStatisticsOptions -> ();
    drop_statistics(table: String = "table", names: Vec<String> = "names") with WriteOptions -> bool;
    restore_statistics(table: String = "table", txn_id: u64 = "txn_id", at: u64 = "at") with WriteOptions -> ();
    list_partition_statistics(table: String = "table") with ListPartitionStatisticsOptions -> Vec<(String, Vec<(String, Statistic)>)>;
    update_partition_statistics(table: String = "table", values: Vec<(String, Vec<(String, StatisticValue)>)> = "values") with WriteOptions -> ();
    drop_partition_statistics(table: String = "table", names: Vec<(String, Vec<String>)> = "names") with WriteOptions -> bool;
    grant(user: String = "user", privilege: Privilege = "privilege") with GrantOptions -> ();
    revoke(user: String = "user", privilege: Privilege = "privilege") with RevokeOptions -> ();
    show_grants() with ShowGrantsOptions -> Vec<GrantInfo>;
    authorize(privilege: Privilege = "privilege") with AuthorizeOptions -> ();
    create_token(user: String = "user") with WriteOptions -> String;
    revoke_token() with RevokeTokenOptions -> bool;
    authenticate(token: String = "token") -> String;
}

data_calls! {
    store {
        maintain() -> String;
        check() -> String;
        claim() -> String;
    }
    table {
        append(data) -> String;
        overwrite(data) -> String;
        delete() -> String;
        update() -> String;
        upsert(data) -> String;
        merge(data) -> String;
        alter() -> String;
        restore() -> String;
        scan() -> tables::Scan;
        head() -> tables::Scan;
        changes() -> tables::Scan;
        aggregate() -> String;
        export() -> String;
        export_iceberg() -> String;
        compact() -> String;
        analyze() -> String;
    }
    snapshot {
        scan() -> tables::Scan;
        head() -> tables::Scan;
        changes() -> tables::Scan;
        aggregate() -> String;
        files() -> String;
        partitions() -> String;
        valid_write_ids() -> String;
        export() -> String;
        export_iceberg() -> String;
    }
    transaction {
        append(data) -> String;
        overwrite(data) -> String;
        delete() -> String;
        update() -> String;
        upsert(data) -> String;
        merge(data) -> String;
        alter() -> String;
        write_dir() -> String;
        add_files() -> String;
    }
}
