//! Walks the table of operations as a stranger, a reader, a writer and an admin.

use std::collections::BTreeSet;

use schemars::SchemaGenerator;
use serde_json::{Value as Json, json};
use txnstore_core::{Client, ErrorKind, OpenOptions, Store, operations};

const USERS: [&str; 4] = ["stranger", "reader", "writer", "admin"];

/// The least of [`USERS`] who may, the operation, and its arguments. Transaction 1 is the caller's
/// own; transaction 2, lock 1 and compaction 1 are another user's.
const CASES: &str = r#"
stranger open_txns {}
reader   open_txns {"tables": ["db.t"]}
stranger commit_txn {"txn_id": 1}
admin    commit_txn {"txn_id": 2}
stranger abort_txn {"txn_id": 1}
admin    abort_txn {"txn_id": 2}
stranger abort_txns {"txn_ids": [1, 99]}
admin    abort_txns {"txn_ids": [1, 2]}
stranger get_open_txns {}
stranger get_open_txns_info {}
stranger count_open_txns {}
stranger heartbeat {"txn_id": 1}
admin    heartbeat {"txn_id": 2}
admin    heartbeat {"lock_id": 1}
stranger heartbeat_txn_range {"min": 1, "max": 1}
admin    heartbeat_txn_range {"min": 1, "max": 9}
writer   add_dynamic_partitions {"txn_id": 1, "table": "db.f", "partitions": ["p=1"]}
writer   allocate_write_id {"txn_id": 1, "table": "db.f"}
admin    allocate_write_id {"txn_id": 2, "table": "db.f"}
admin    allocate_write_id {"txn_id": 1, "table": "other.f"}
reader   get_valid_write_ids {"table": "db.t"}
admin    perform_time_outs {}
admin    perform_write_set_gc {}
admin    clean_empty_aborted_txns {}
reader   lock {"components": [{"type": "shared_read", "table": "db.t"}]}
reader   lock {"components": [{"type": "shared_read", "database": "db"}]}
writer   lock {"components": [{"type": "shared_write", "database": "db", "table": "t"}]}
writer   lock {"txn_id": 1, "components": [{"type": "shared_read", "table": "db.f", "operation": "update"}]}
admin    lock {"txn_id": 2, "components": [{"type": "shared_read", "table": "db.t"}]}
admin    check_lock {"lock_id": 1}
admin    check_lock {"lock_id": 1, "wait_ms": 1}
admin    unlock {"lock_id": 1}
stranger show_locks {}
stranger num_locks_in_lock_table {}
admin    acquire_mutex {"key": "k"}
admin    release_mutex {"lock_id": 1}
writer   compact {"table": "db.t", "type": "major"}
admin    compact {"table": "db.t", "type": "major", "run_as": "hdfs"}
stranger show_compact {}
admin    find_potential_compactions {}
admin    find_next_to_compact {"worker_id": "h-1"}
admin    set_run_as {"id": 1, "user": "u"}
admin    set_compaction_highest_txn_id {"id": 1, "highest_txn_id": 1}
admin    mark_compacted {"id": 1}
admin    find_ready_to_clean {}
admin    mark_cleaned {"id": 1}
admin    mark_failed {"id": 1}
reader   check_failed_compactions {"table": "db.t"}
admin    purge_compaction_history {}
admin    revoke_from_local_workers {"hostname": "h"}
admin    revoke_timedout_workers {"timeout_ms": 1}
admin    cleanup_records {"table": "db.f"}
admin    set_conf {"settings": {}}
admin    get_conf {}
admin    set_timeout {"timeout_ms": 1000}
writer   create_table {"table": "db.new"}
admin    create_table {"table": "db.new", "location": "elsewhere"}
reader   table {"table": "db.t"}
writer   table {"table": "db.t", "for_write": true}
stranger tables {}
reader   history {"table": "db.t"}
writer   create_tag {"name": "new", "tables": ["db.t"]}
admin    create_tag {"name": "new"}
writer   create_tag {"name": "of-t", "tables": ["db.t"], "replace": true}
admin    create_tag {"name": "of-all", "tables": ["db.t"], "replace": true}
stranger list_tags {}
writer   drop_tag {"name": "of-t"}
admin    drop_tag {"name": "of-all"}
stranger wait_for_commit {"after": 0}
reader   wait_for_commit {"after": 0, "tables": ["db.t"]}
writer   default_location {"table": "db.new"}
reader   authorize_file {"path": "db.db/t/f", "action": "read"}
writer   authorize_file {"path": "db.db/t/delta_0000001_0000001_0000/f", "action": "write"}
admin    authorize_file {"path": "db.db/t/base_0000001", "action": "delete"}
admin    authorize_file {"path": "txnstore.redb", "action": "read"}
writer   rename_table {"table": "db.t", "new_name": "db.u"}
admin    rename_table {"table": "db.t", "new_name": "other.u"}
writer   drop_table {"table": "db.t"}
reader   aggregate {"table": "db.t", "expressions": ["count(*)"]}
admin    aggregate {"table": "db.t", "expressions": ["count(*)"], "txn_id": 2}
writer   set_table_statistics {"txn_id": 1, "table": "db.f", "mode": "merge"}
reader   get_table_statistics {"table": "db.t"}
reader   find_columns_with_stats {"table": "db.t"}
reader   list_statistics {"table": "db.t"}
writer   update_statistics {"table": "db.t", "values": {"custom-a": 1}}
writer   drop_statistics {"table": "db.t", "names": ["custom-a"]}
reader   list_partition_statistics {"table": "db.t"}
reader   browse_partitions {"table": "db.t"}
reader   count_deleted_rows {"table": "db.t"}
writer   update_partition_statistics {"table": "db.t", "values": {"p": {"custom-a": 1}}}
writer   drop_partition_statistics {"table": "db.t", "names": {"p": ["custom-a"]}}
admin    grant {"user": "u", "privilege": "read", "table": "db.t"}
admin    revoke {"user": "reader", "privilege": "read", "database": "db"}
stranger show_grants {}
writer   authorize {"privilege": "modify", "table": "db.t"}
admin    create_token {"user": "u"}
admin    revoke_token {"user": "u"}
stranger authenticate {"token": "guess"}
stranger begin {}
writer   begin {"tables": ["db.t"], "lock": "exclusive_write"}
reader   begin {"tag": "of-t", "tables": ["db.t"]}
reader   begin {"as_of": 1, "table_id": 1}
reader   begin {"changes": {"table_id": 1, "since": 0}}
admin    get_snapshot {"txn_id": 2}
reader   check_snapshot {"txn_id": 1, "table_id": 1}
admin    check_snapshot {"txn_id": 2, "table_id": 1}
stranger list_changes {"txn_id": 1}
admin    list_changes {"txn_id": 2}
stranger get_timeouts {}
stranger keep_alive {"txn_ids": [1]}
admin    keep_alive {"lock_ids": [1]}
admin    peek_lock {"lock_id": 1}
writer   begin_write {"table": "db.t"}
admin    add_files {"txn_id": 2, "table_id": 1, "write_id": 1, "files": {}}
admin    locate_files {"txn_id": 2}
admin    lock_keys {"txn_id": 2}
admin    get_ownership {"table": "db.t", "txn_id": 2}
admin    commit {"txn_id": 2}
writer   send_figures {"txn_id": 1, "table": "db.t"}
admin    send_figures {"txn_id": 2, "table": "db.t"}
writer   restore_statistics {"txn_id": 1, "table": "db.t", "at": 1}
reader   list_files {"table": "db.t"}
reader   find_exports {"table": "db.t"}
admin    record_export {"table": "db.t", "txn_id": 2}
reader   partitions {"table": "db.t"}
reader   plan_aggregate {"table": "db.t", "expressions": []}
writer   record_analysis {"txn_id": 1, "table": "db.t", "partitions": []}
reader   find_needed_compactions {"table": "db.t"}
admin    find_needed_compactions {}
admin    find_needed_analyses {}
admin    find_stale_sketches {}
writer   claim_compaction {"id": 1}
admin    publish_compaction {"txn_id": 2, "outputs": []}
stranger get_ownership {"table": "db.t"}
admin    get_ownership {}
admin    claim_location {"location": "db.db/t"}
admin    claim_place {}
admin    find_tables_to_clean {}
admin    list_garbage {}
admin    forget_garbage {"garbage": []}
admin    find_held_back {}
admin    housekeep {}
admin    vacuum_records {}
admin    check_records {}
stranger hive_databases {}
writer   change_hive_database {"change": "alter", "database": {"name": "db"}}
admin    change_hive_database {"change": "alter", "database": {"name": "db", "location": "/elsewhere"}}
stranger hive_tables {"database": "db"}
writer   change_hive_table {"change": "create", "table": "db.n", "definition": {"location": "db.db/n"}}
admin    change_hive_table {"change": "create", "table": "db.n", "definition": {"location": "/elsewhere"}}
admin    change_hive_table {"change": "alter", "table": "db.t", "definition": {"name": "default.t"}}
writer   change_hive_table {"change": "drop", "table": "db.t"}
reader   hive_partitions {"table": "db.t"}
writer   change_hive_partitions {"change": "drop", "table": "db.t", "partitions": []}
writer   change_hive_statistics {"table": "db.t", "columns": {}}
admin    unlisted_writes {"txn_id": 2}
"#;

fn call(store: &Store, operation: &str, arguments: Json) -> Json {
    store.call(operation, arguments).unwrap()
}

fn kind(store: &Store, operation: &str, arguments: Json) -> Option<ErrorKind> {
    store.call(operation, arguments).err().map(|error| error.kind())
}

/// The owner's store, and the user's.
fn prepared(user: &str) -> (Store, Store) {
    let store = Store::open(":memory:", OpenOptions::default()).unwrap();
    call(&store, "create_table", json!({"table": "db.t"}));
    call(&store, "create_tag", json!({"name": "of-t", "tables": ["db.t"]}));
    call(&store, "create_tag", json!({"name": "of-all"}));
    call(&store, "grant", json!({"user": "reader", "privilege": "read", "database": "db"}));
    call(&store, "grant", json!({"user": "writer", "privilege": "modify", "database": "db"}));
    call(&store, "grant", json!({"user": "other", "privilege": "modify", "catalog": "hive"}));
    call(&store, "grant", json!({"user": "admin", "privilege": "admin"}));
    let (own, other) = (store.acting_as(user).unwrap(), store.acting_as("other").unwrap());
    call(&own, "open_txns", json!({}));
    // The label gives no right to it.
    call(&other, "open_txns", json!({"user": user}));
    call(&other, "lock", json!({"components": [{"type": "shared_read", "table": "db.f"}], "user": user}));
    call(&other, "compact", json!({"table": "db.f", "type": "minor"}));
    (store, own)
}

fn cases() -> impl Iterator<Item = (usize, &'static str, Json)> {
    CASES.trim().lines().map(|line| {
        let (least, rest) = line.split_once(' ').unwrap();
        let (operation, arguments) = rest.trim().split_once(' ').unwrap();
        (USERS.iter().position(|user| *user == least).unwrap(), operation, serde_json::from_str(arguments).unwrap())
    })
}

#[test]
fn each_operation_is_refused_to_exactly_those_who_lack_the_right() {
    for (least, operation, arguments) in cases() {
        operations::Call::from_json(operation, arguments.clone()).unwrap();
        for (rank, user) in USERS.iter().enumerate() {
            let is_denied = kind(&prepared(user).1, operation, arguments.clone()) == Some(ErrorKind::PermissionDenied);
            assert_eq!(is_denied, rank < least, "{user}: {operation} {arguments}");
        }
    }
}

#[test]
fn every_operation_has_a_case() {
    let all = operations::describe(&mut SchemaGenerator::default(), &mut SchemaGenerator::default());
    let all: BTreeSet<_> = all.iter().map(|operation| operation.name).collect();
    assert_eq!(cases().map(|(_, operation, _)| operation).collect::<BTreeSet<_>>(), all);
}

#[test]
fn listings_hide_what_the_user_may_not_see() {
    for (user, lengths) in
        [("stranger", [0, 0, 0, 1, 0, 1]), ("reader", [1, 1, 1, 1, 1, 2]), ("admin", [1, 1, 1, 2, 4, 2])]
    {
        let (_store, own) = prepared(user);
        let listings = ["tables", "show_locks", "show_compact", "get_open_txns_info", "show_grants", "list_tags"];
        assert_eq!(listings.map(|listing| call(&own, listing, json!({})).as_array().unwrap().len()), lengths, "{user}");
    }
}

#[test]
fn a_mutex_is_listed_for_those_who_may_read_the_whole_store() {
    for (user, rows) in [("reader", 1), ("admin", 2)] {
        let (store, own) = prepared(user);
        call(&store, "acquire_mutex", json!({"key": "k"}));
        assert_eq!(call(&own, "show_locks", json!({"mutexes": true})).as_array().unwrap().len(), rows, "{user}");
    }
}

#[test]
fn an_aborted_transaction_is_told_who_asked() {
    let (store, writer) = prepared("writer");
    call(&store.acting_as("admin").unwrap(), "abort_txn", json!({"txn_id": 1}));
    let error = writer.call("commit_txn", json!({"txn_id": 1})).unwrap_err();
    assert!(error.message().contains(r#"an abort was asked for by user "admin""#), "{error}");
}

#[test]
fn a_refusal_does_not_tell_whether_the_table_exists() {
    let (store, stranger) = prepared("stranger");
    assert_eq!(kind(&stranger, "table", json!({"table": "db.missing"})), Some(ErrorKind::PermissionDenied));
    call(&store, "grant", json!({"user": "stranger", "privilege": "read", "table": "db.tt"}));
    assert_eq!(stranger.table("db.tt").err().unwrap().message(), "there is no table db.tt");
}

#[test]
fn a_right_that_is_revoked_before_the_commit_stops_it() {
    let (store, writer) = prepared("writer");
    call(&writer, "update_statistics", json!({"txn_id": 1, "table": "db.t", "values": {"custom-a": 1}}));
    call(&store, "revoke", json!({"user": "writer", "privilege": "read", "database": "db"}));
    assert_eq!(kind(&writer, "commit_txn", json!({"txn_id": 1})), Some(ErrorKind::PermissionDenied));
    call(&writer, "abort_txn", json!({"txn_id": 1}));
}

#[test]
fn a_right_that_is_revoked_ends_the_reading_of_changes() {
    let (store, reader) = prepared("reader");
    let txn_id = call(&reader, "begin", json!({"changes": {"table_id": 1, "since": 0}}))["txn_id"].clone();
    call(&reader, "list_changes", json!({"txn_id": txn_id}));
    call(&store, "revoke", json!({"user": "reader", "privilege": "read", "database": "db"}));
    assert_eq!(kind(&reader, "list_changes", json!({"txn_id": txn_id})), Some(ErrorKind::PermissionDenied));
}

#[test]
fn a_tag_opens_no_table_to_a_stranger_and_names_none() {
    let (_store, stranger) = prepared("stranger");
    for tag in ["of-t", "of-all"] {
        let txn_id = call(&stranger, "begin", json!({"tag": tag}))["txn_id"].clone();
        let listed = kind(&stranger, "list_files", json!({"table": "db.t", "txn_id": txn_id}));
        assert_eq!(listed, Some(ErrorKind::PermissionDenied), "{tag}");
    }
    for name in ["of-t", "of-tt"] {
        let error = stranger.call("drop_tag", json!({"name": name})).unwrap_err();
        assert!(!error.message().contains("db.t") && !error.message().contains(r#""of-t""#), "{error}");
    }
}

#[test]
fn an_outcome_and_a_remembered_answer_are_their_users_own() {
    let (store, writer) = prepared("writer");
    let reader = store.acting_as("reader").unwrap();
    call(&writer, "abort_txn", json!({"txn_id": 1}));
    assert_eq!(kind(&reader, "commit_txn", json!({"txn_id": 1})), Some(ErrorKind::PermissionDenied));
    let open = |store| call(store, "open_txns", json!({"request_id": "same"}));
    assert_eq!([open(&writer), open(&reader), open(&writer)], [json!([3]), json!([4]), json!([3])]);
}

#[test]
fn only_an_admin_can_become_someone_else() {
    let (store, writer) = prepared("writer");
    let as_client = writer.for_client(Client { user: Some("admin".into()), host: None });
    for limited in [&writer, &as_client] {
        assert_eq!(limited.acting_as("admin").err().unwrap().kind(), ErrorKind::PermissionDenied);
    }
    let demoted = store.acting_as("admin").unwrap().acting_as("reader").unwrap();
    assert_eq!(kind(&demoted, "get_conf", json!({})), Some(ErrorKind::PermissionDenied));
}

#[test]
fn a_token_opens_the_store_as_its_user_and_is_not_stored() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), OpenOptions::default()).unwrap();
    let token = call(&store, "create_token", json!({"user": "ana"})).as_str().unwrap().to_owned();
    let open = || Store::open(directory.path(), OpenOptions { token: Some(token.clone()), ..Default::default() });
    assert_eq!(kind(&open().unwrap(), "create_table", json!({"table": "t"})), Some(ErrorKind::PermissionDenied));
    assert_eq!(
        kind(&store, "create_token", json!({"user": "ana", "request_id": "r"})),
        Some(ErrorKind::InvalidArgument)
    );
    let stored = std::fs::read(directory.path().join("txnstore.redb")).unwrap();
    assert!(!stored.windows(token.len()).any(|bytes| bytes == token.as_bytes()));
    assert_eq!(call(&store, "revoke_token", json!({"token": token})), json!(true));
    assert_eq!(open().err().unwrap().kind(), ErrorKind::Unauthenticated);
}
