//! What a user keeps after a right has ended, what they can reach by a chain of calls, and how much they can hold.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use txnstore_core::ErrorKind::{self, *};
use txnstore_core::{ManualClock, OpenOptions, Store};

const HOUR: i64 = 3_600_000;

/// A store with the table `db.t`, whose records must be sound when the test ends.
struct World {
    owner: Caller,
    clock: Arc<ManualClock>,
}

struct Caller(Store);

impl World {
    fn new(settings: Json) -> Self {
        let clock = Arc::new(ManualClock::new(1 << 40));
        let owner = Store::open(":memory:", OpenOptions { clock: Some(clock.clone()), ..Default::default() }).unwrap();
        let owner = Caller(owner);
        owner.call("set_conf", json!({"settings": settings}));
        owner.call("create_table", json!({"table": "db.t"}));
        Self { owner, clock }
    }

    fn user(&self, name: &str) -> Caller {
        Caller(self.owner.0.acting_as(name).unwrap())
    }

    /// A name with a dot is a table's, and an empty one the store's.
    fn change(&self, operation: &str, user: &str, privilege: &str, on: &str) -> Caller {
        let (mut grant, kind) =
            (json!({"user": user, "privilege": privilege}), if on.contains('.') { "table" } else { "database" });
        grant[kind] = json!((!on.is_empty()).then_some(on));
        self.owner.call(operation, grant);
        self.user(user)
    }

    fn grant(&self, user: &str, privilege: &str, on: &str) -> Caller {
        self.change("grant", user, privilege, on)
    }

    fn revoke(&self, user: &str, on: &str) {
        self.change("revoke", user, "read", on);
    }

    /// Runs the cleaner with no retention, and tells how many directories it got.
    fn clean(&self) -> usize {
        let garbage = self.owner.call("list_garbage", json!({"retention_ms": 0}));
        self.owner.call("forget_garbage", json!({"garbage": garbage}));
        self.owner.call("housekeep", json!({}));
        garbage.as_array().unwrap().iter().map(|table| table["directories"].as_array().unwrap().len()).sum()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.owner.call("check_records", json!({})), json!([]));
        }
    }
}

impl Caller {
    #[track_caller]
    fn call(&self, operation: &str, arguments: Json) -> Json {
        self.0.call(operation, arguments).unwrap()
    }

    #[track_caller]
    fn refusal(&self, operation: &str, arguments: Json) -> ErrorKind {
        self.0.call(operation, arguments).unwrap_err().kind()
    }

    #[track_caller]
    fn message(&self, operation: &str, arguments: Json) -> String {
        self.0.call(operation, arguments).unwrap_err().message().to_owned()
    }

    fn count(&self, listing: &str) -> usize {
        self.call(listing, json!({})).as_array().unwrap().len()
    }

    #[track_caller]
    fn open(&self) -> Json {
        self.call("open_txns", json!({}))[0].clone()
    }

    fn lock(&self, kind: &str, txn: Json) -> Json {
        self.call("lock", json!({"txn_id": txn, "components": [{"type": kind, "table": "db.t"}]}))
    }

    fn write(&self, overwrite: bool) {
        let begun = self.call("begin_write", json!({"table": "db.t", "overwrite": overwrite}));
        let (txn, files) = (&begun["txn_id"], json!({"": [{"name": "f", "size": 1}]}));
        let write = json!({"txn_id": txn, "table_id": 1, "write_id": begun["write_id"], "files": files});
        self.call("commit", json!({"txn_id": txn, "writes": [write]}));
    }

    fn rename(&self, from: &str, to: &str) -> Option<ErrorKind> {
        self.0.call("rename_table", json!({"table": from, "new_name": to})).err().map(|error| error.kind())
    }
}

fn world() -> World {
    World::new(json!({}))
}

fn files_in(txn: &Json) -> Json {
    json!({"table": "db.t", "txn_id": txn})
}

#[test]
fn a_grant_ends_with_its_table_in_the_past_too() {
    let world = world();
    let ana = world.grant("ana", "read", "db.t");
    let before = ana.open();
    world.owner.call("drop_table", json!({"table": "db.t"}));
    assert_eq!(ana.count("show_grants"), 0);
    let past = ana.call("begin", json!({"as_of": 1}))["txn_id"].clone();
    for txn in [&before, &past] {
        assert_eq!(ana.refusal("list_files", files_in(txn)), PermissionDenied);
    }
    assert_eq!(ana.refusal("authorize_file", json!({"path": "db.db/t/f", "action": "read"})), PermissionDenied);
}

#[test]
fn a_former_name_gives_no_right_and_does_not_tell_the_new_one() {
    let world = world();
    let ana = world.grant("ana", "read", "db");
    let txn = ana.open();
    assert_eq!(world.owner.rename("db.t", "secret.plan"), None);
    assert!(ana.message("list_files", files_in(&txn)).contains("needs the read privilege on the table db.t;"));
    let at = |path| ana.message("authorize_file", json!({"path": path, "action": "read"}));
    assert_eq!(at("db.db/t/f"), at("db.db/none/f"));
}

#[test]
fn a_listing_of_locks_does_not_tell_a_stranger_the_keys_of_a_table() {
    let world = world();
    let filter = json!({"table": "db.t", "partition": "p=1"});
    assert_eq!(world.owner.refusal("show_locks", filter.clone()), InvalidArgument);
    assert_eq!(world.user("eve").call("show_locks", filter), json!([]));
}

#[test]
fn a_remembered_answer_needs_the_right_unless_it_only_says_done() {
    let world = world();
    let ana = world.grant("ana", "modify", "db");
    let create = json!({"table": "db.t", "exist_ok": true, "request_id": "a"});
    let drop = json!({"table": "db.t", "request_id": "b"});
    assert_eq!(ana.call("create_table", create.clone()), ana.call("create_table", create.clone()));
    ana.call("drop_table", drop.clone());
    world.revoke("ana", "db");
    assert_eq!(ana.refusal("create_table", create), PermissionDenied);
    ana.call("drop_table", drop);
}

#[test]
fn a_compaction_needs_the_right_when_it_ends() {
    let world = world();
    let eve = world.grant("eve", "modify", "db.t");
    (0..2).for_each(|_| world.owner.write(false));
    let job = eve.call("compact", json!({"table": "db.t", "type": "major"}))["id"].clone();
    let txn = eve.call("claim_compaction", json!({"id": job}))["txn_id"].clone();
    world.revoke("eve", "db.t");
    assert_eq!(eve.refusal("publish_compaction", json!({"txn_id": txn, "outputs": [[]]})), PermissionDenied);
    assert_eq!(eve.refusal("mark_failed", json!({"id": job})), PermissionDenied);
    assert!(world.owner.call("claim_compaction", json!({"id": job})).is_object());
}

#[test]
fn a_lock_ends_with_the_right_to_it() {
    let world = world();
    let eve = world.grant("eve", "modify", "");
    eve.call("acquire_mutex", json!({"key": "k"}));
    let (read, txn) = (eve.lock("shared_read", Json::Null), eve.open());
    eve.lock("exclusive_write", txn.clone());
    assert_eq!(world.owner.lock("shared_write", Json::Null)["state"], "waiting");
    world.grant("eve", "read", "db");
    world.revoke("eve", "");
    assert_eq!(world.owner.call("acquire_mutex", json!({"key": "k"}))["state"], "acquired");
    assert_eq!(world.owner.lock("shared_write", Json::Null)["state"], "acquired");
    assert!(eve.message("commit_txn", json!({"txn_id": txn})).contains("no longer has the modify privilege"));
    eve.call("heartbeat", json!({"lock_id": read["lock_id"]}));
}

#[test]
fn a_move_makes_nobody_an_admin() {
    for admin in ["eve", "friend"] {
        let world = world();
        let eve = world.grant("eve", "modify", "");
        assert_eq!([eve.rename("db.t", "sandbox.t"), eve.rename("sandbox.t", "db.t")], [None, None]);
        world.grant(admin, "admin", "sandbox");
        assert_eq!(eve.rename("db.t", "sandbox.t"), Some(PermissionDenied));
        eve.call("change_hive_database", json!({"change": "create", "database": {"name": "sandbox"}}));
        let alter = json!({"change": "alter", "table": "db.t", "definition": {"name": "sandbox.t", "parameters": {"transactional": "true"}}});
        assert_eq!(eve.refusal("change_hive_table", alter), PermissionDenied);
        world.grant("eve", "admin", "db");
        assert_eq!(eve.rename("db.t", "sandbox.t"), None);
    }
}

#[test]
fn a_move_brings_no_grants_into_a_database_of_others() {
    let world = world();
    world.grant("eve", "modify", "prod");
    let eve = world.grant("eve", "admin", "db");
    eve.call("grant", json!({"user": "friend", "privilege": "read", "table": "db.t"}));
    assert_eq!(eve.rename("db.t", "prod.pay"), Some(PermissionDenied));
    world.revoke("friend", "db.t");
    assert_eq!(eve.rename("db.t", "prod.pay"), None);
}

#[test]
fn a_rename_brings_no_grants_into_the_place_of_another_table() {
    let vacate =
        [("drop_table", json!({"table": "db.t"})), ("rename_table", json!({"table": "db.t", "new_name": "db.old"}))];
    for (operation, arguments) in vacate {
        let world = world();
        world.grant("eve", "modify", "db");
        let eve = world.grant("eve", "admin", "db.mine");
        eve.call("create_table", json!({"table": "db.mine"}));
        assert_eq!(eve.rename("db.mine", "db.t"), Some(AlreadyExists));
        eve.call(operation, arguments);
        assert_eq!(eve.rename("db.mine", "db.t"), Some(PermissionDenied));
        assert_eq!(eve.rename("db.mine", "db.unused"), None);
    }
}

#[test]
fn a_writer_can_swap_a_table_for_a_new_one_and_back() {
    let world = world();
    world.grant("reader", "read", "db.t");
    let ana = world.grant("ana", "modify", "db");
    ana.call("create_table", json!({"table": "db.new"}));
    for (from, to) in [("db.t", "db.old"), ("db.new", "db.t"), ("db.t", "db.new"), ("db.old", "db.t")] {
        assert_eq!(ana.rename(from, to), None);
    }
    assert_eq!(world.user("reader").call("tables", json!({})), json!(["db.t"]));
}

#[test]
fn only_an_admin_of_the_store_stops_the_cleaning_of_a_managed_table() {
    let world = world();
    let eve = world.grant("eve", "admin", "db");
    let create = |managed| json!({"table": "db.n", "managed": managed, "properties": {"NO_CLEANUP": "True"}});
    let alter = json!({"change": "alter", "table": "db.t", "definition": {"parameters": {"transactional": "true", "no_cleanup": "true"}}});
    assert_eq!(eve.refusal("create_table", create(true)), PermissionDenied);
    assert_eq!(eve.refusal("change_hive_table", alter.clone()), PermissionDenied);
    (0..2).for_each(|_| eve.write(true));
    assert_eq!(world.clean(), 1);

    eve.call("create_table", create(false));
    world.grant("boss", "admin", "").call("change_hive_table", alter.clone());
    eve.call("change_hive_table", alter);
    eve.write(true);
    assert_eq!(world.clean(), 0);
}

#[test]
fn an_overlap_names_the_other_table_only_to_its_readers() {
    let world = world();
    world.owner.call("create_table", json!({"table": "hr.layoffs", "location": "eve.db"}));
    let (eve, create) = (world.grant("eve", "modify", "eve"), json!({"table": "eve.t"}));
    assert!(eve.message("create_table", create.clone()).ends_with("overlaps that of another table"));
    assert!(world.grant("eve", "read", "hr").message("create_table", create).ends_with("belongs to hr.layoffs"));
}

#[test]
fn a_file_goes_only_into_a_directory_that_was_handed_out() {
    let world = world();
    let ana = world.grant("ana", "modify", "db");
    ana.call("begin_write", json!({"table": "db.t"}));
    let upload = |directory| json!({"path": format!("db.db/t/{directory}/f"), "action": "write"});
    ana.call("authorize_file", upload("delta_0000001_0000001_0000"));
    for other in ["base_0000001", "delta_0000000_0000001_0000", "delta_1_1_0", "p=1/delta_0000001_0000001_0000"] {
        assert_eq!(ana.refusal("authorize_file", upload(other)), InvalidArgument, "{other}");
    }
}

#[test]
fn a_snapshot_holds_a_table_only_while_its_user_may_read_it() {
    for declared in [Json::Null, json!(["db.t"])] {
        let world = world();
        let ana = world.grant("ana", "read", "db");
        world.owner.write(false);
        let txn = ana.call("begin", json!({"tables": declared}))["txn_id"].clone();
        world.user("nobody").open();
        world.owner.write(true);
        world.grant("ana", "read", "db");
        assert_eq!(world.clean(), 0);
        assert_eq!(ana.call("list_files", files_in(&txn))["directories"][0]["path"], "delta_0000001_0000001_0000");
        world.revoke("ana", "db");
        assert_eq!(world.clean(), 1);
        assert_eq!(ana.refusal("list_files", files_in(&txn)), PermissionDenied);
    }
}

#[test]
fn a_snapshot_that_the_cleaner_has_passed_is_refused_to_everyone() {
    let by_grant = |world: &World| drop(world.grant("eve", "read", "db.t"));
    let by_move = |world: &World| assert_eq!(world.owner.rename("db.t", "open.t"), None);
    for give_right in [&by_grant as &dyn Fn(&World), &by_move] {
        let world = world();
        let eve = world.grant("eve", "read", "open");
        world.owner.write(false);
        let txn = eve.open();
        world.owner.write(true);
        assert_eq!(world.clean(), 1);
        give_right(&world);
        for reader in [&eve, &world.owner] {
            assert!(reader.message("list_files", files_in(&txn)).contains("no longer holds"));
        }
        let name = &world.owner.call("tables", json!({}))[0];
        assert_eq!(world.owner.refusal("list_files", json!({"table": name, "at": 2})), NotFound);
    }
}

#[test]
fn a_grant_serves_an_open_snapshot_within_the_retention() {
    let world = world();
    let txn = world.user("ana").open();
    world.owner.write(false);
    assert_eq!(world.grant("ana", "read", "db").call("list_files", files_in(&txn))["directories"], json!([]));
}

#[test]
fn a_commit_is_a_conflict_if_what_it_would_be_checked_against_may_be_gone() {
    let world = world();
    let ana = world.grant("ana", "modify", "db");
    let txn = ana.open();
    ana.call("add_dynamic_partitions", json!({"txn_id": txn, "table": "db.t", "partitions": [""]}));
    world.revoke("ana", "db");
    world.owner.write(true);
    world.clean();
    world.grant("ana", "modify", "db");
    assert_eq!(ana.refusal("commit_txn", json!({"txn_id": txn})), WriteConflict);
}

#[test]
fn a_transaction_can_end_after_the_table_that_it_wrote_was_dropped_and_cleaned() {
    let world = world();
    let ana = world.grant("ana", "modify", "db.t");
    let txn = ana.open();
    ana.call("allocate_write_id", files_in(&txn));
    world.owner.call("drop_table", json!({"table": "db.t"}));
    world.clean();
    ana.call("abort_txn", json!({"txn_id": txn}));
}

#[test]
fn a_stranger_does_not_hold_back_a_foreign_cleaner() {
    let world = world();
    let reader = world.grant("ana", "read", "db");
    let txn = reader.open();
    world.user("nobody").open();
    world.owner.call("compact", json!({"table": "db.f", "type": "major"}));
    world.owner.call("find_next_to_compact", json!({"worker_id": "h-1"}));
    world.owner.call("mark_compacted", json!({"id": 1}));
    assert_eq!(world.owner.count("find_ready_to_clean"), 0);
    reader.call("commit_txn", json!({"txn_id": txn}));
    assert_eq!(world.owner.count("find_ready_to_clean"), 1);
}

#[test]
fn heartbeats_keep_a_users_transaction_for_a_limited_time() {
    let world = World::new(json!({"max_user_txn_ms": "1h", "txn_timeout_ms": "1h"}));
    let callers = [&world.user("ana"), &world.grant("boss", "admin", ""), &world.owner];
    let txns = callers.map(Caller::open);
    for _ in 0..4 {
        world.clock.advance(HOUR * 2 / 3);
        world.owner.call("keep_alive", json!({"txn_ids": txns}));
    }
    assert_eq!(world.owner.call("get_open_txns", json!({}))["open"], json!(txns[1..]));
    assert!(callers[0].message("commit_txn", json!({"txn_id": txns[0]})).contains("max_user_txn_ms"));
}

#[test]
fn one_user_leaves_room_for_the_transactions_of_others() {
    for settings in [json!({"max_user_txns": 3}), json!({"max_open_txns": 6})] {
        let world = World::new(settings);
        let eve = world.user("eve");
        assert_eq!(eve.refusal("open_txns", json!({"count": 4})), LimitExceeded);
        eve.call("open_txns", json!({"count": 3}));
        assert_eq!(eve.refusal("begin", json!({})), LimitExceeded);
        world.user("ana").open();
        eve.call("commit_txn", json!({"txn_id": 1}));
        eve.open();
        world.grant("eve", "admin", "").open();
    }
}

#[test]
fn locks_and_declared_tables_are_limited() {
    let world = World::new(json!({"max_user_locks": 2}));
    let eve = world.grant("eve", "read", "db");
    let txn = eve.call("open_txns", json!({"count": 2, "tables": ["db.t"]}))[0].clone();
    assert_eq!(eve.refusal("begin", json!({"tables": ["db.t"]})), LimitExceeded);
    let two = json!({"txn_id": txn, "components": [{"type": "shared_read", "table": "db.t"}, {"type": "shared_read", "database": "db"}]});
    let held = eve.lock("shared_read", Json::Null);
    assert_eq!(eve.refusal("lock", two.clone()), LimitExceeded);
    eve.call("unlock", json!({"lock_id": held["lock_id"]}));
    eve.call("lock", two);
    eve.call("abort_txn", json!({"txn_id": txn}));
    eve.call("begin", json!({"tables": ["db.t"], "lock": "shared_read"}));
}

#[test]
fn the_oldest_aborts_are_forgotten_and_those_with_writes_must_be_cleaned() {
    let world = World::new(json!({"max_user_backlog": 2}));
    let eve = world.grant("eve", "modify", "db");
    for _ in 0..5 {
        eve.call("abort_txn", json!({"txn_id": eve.open()}));
    }
    assert_eq!(eve.call("get_open_txns", json!({}))["aborted"], json!([4, 5]));
    for _ in 0..2 {
        eve.call("abort_txn", json!({"txn_id": eve.call("begin_write", json!({"table": "db.t"}))["txn_id"]}));
    }
    assert_eq!(eve.refusal("begin", json!({})), LimitExceeded);
    world.clean();
    eve.open();
}

#[test]
fn a_never_created_name_is_kept_only_while_it_is_in_use() {
    let world = World::new(json!({"max_user_backlog": 2}));
    let eve = world.grant("eve", "modify", "db");
    let declare = |names: &[&str]| json!({"tables": names});
    for name in ["db.a", "db.b", "db.c"] {
        eve.call("commit_txn", json!({"txn_id": eve.call("open_txns", declare(&[name]))[0]}));
    }
    let txn = eve.call("open_txns", declare(&["db.b", "db.d"]))[0].clone();
    assert_eq!(eve.refusal("open_txns", declare(&["db.e"])), LimitExceeded);
    eve.call("allocate_write_id", json!({"txn_id": txn, "table": "db.b"}));
    eve.call("commit_txn", json!({"txn_id": txn}));
    assert_eq!(eve.refusal("open_txns", declare(&["db.e", "db.f"])), LimitExceeded);
    assert_eq!(eve.call("get_valid_write_ids", json!({"table": "db.b"}))["high_water_mark"], 1);
    eve.call("create_table", json!({"table": "db.b"}));
    eve.call("open_txns", declare(&["db.e", "db.f"]));
}

#[test]
fn requests_for_compaction_are_limited() {
    let world = World::new(json!({"max_user_backlog": 2}));
    let eve = world.grant("eve", "modify", "db");
    let request = |partition| json!({"table": "db.f", "partition": partition, "type": "minor"});
    eve.call("compact", request("p=1"));
    eve.call("compact", request("p=2"));
    assert_eq!(eve.refusal("compact", request("p=3")), LimitExceeded);
    world.owner.call("mark_failed", json!({"id": 1}));
    eve.call("compact", request("p=3"));
    assert_eq!(eve.count("show_compact"), 2);
}

#[test]
fn a_published_compaction_does_not_count_while_it_waits_for_the_cleaner() {
    let world = World::new(json!({"max_user_backlog": 2}));
    let ana = world.grant("ana", "modify", "db");
    ana.write(false);
    for _ in 0..4 {
        ana.write(false);
        let job = ana.call("compact", json!({"table": "db.t", "type": "major"}))["id"].clone();
        let txn = ana.call("claim_compaction", json!({"id": job}))["txn_id"].clone();
        ana.call("publish_compaction", json!({"txn_id": txn, "outputs": [[{"name": "f", "size": 1}]]}));
    }
    assert_eq!(world.clean(), 8);
}

#[test]
fn a_users_oldest_answers_give_way_and_those_of_others_stay() {
    let world = World::new(json!({"max_user_reply_bytes": 1000}));
    let (eve, ana) = (world.user("eve"), world.user("ana"));
    let open = |user: &Caller, id: u32| user.call("open_txns", json!({"request_id": id.to_string()}));
    let (hers, answers) = (open(&ana, 0), Vec::from_iter((0..20).map(|id| open(&eve, id))));
    assert_eq!([open(&ana, 0), open(&eve, 19), open(&eve, 16)], [hers, answers[19].clone(), answers[16].clone()]);
    assert_ne!(open(&eve, 0), answers[0]);
    world.clock.advance(2 * HOUR);
    world.clean();
}

fn sketch(txn: &Json, key: &str, bytes: usize) -> Json {
    json!({"txn_id": txn, "table": "db.t", "sketches": {key: "x".repeat(bytes)}})
}

#[test]
fn what_open_transactions_hold_is_limited_until_they_end() {
    let world = World::new(json!({"max_user_staged_bytes": 1000}));
    let eve = world.grant("eve", "modify", "db");
    for end in ["commit_txn", "abort_txn"] {
        let (first, second) = (eve.open(), eve.open());
        // What is replaced counts once.
        (0..3).for_each(|_| drop(eve.call("send_figures", sketch(&first, "a", 600))));
        assert!(eve.message("send_figures", sketch(&second, "a", 600)).contains("max_user_staged_bytes"));
        eve.call(end, json!({"txn_id": first}));
        eve.call("send_figures", sketch(&second, "a", 900));
        eve.call("send_figures", sketch(&second, "a", 1));
        eve.call("send_figures", sketch(&second, "b", 900));
        eve.call(end, json!({"txn_id": second}));
    }
    eve.call("send_figures", sketch(&eve.open(), "a", 900));
    world.grant("ana", "modify", "db").write(false);
    for free in [&world.owner, &world.grant("boss", "admin", "")] {
        free.call("send_figures", sketch(&free.open(), "a", 2000));
    }
}

#[test]
fn files_partitions_and_statistics_count_as_staged() {
    let world = World::new(json!({"max_user_staged_bytes": 1000}));
    let eve = world.grant("eve", "modify", "db");
    let begun = eve.call("begin_write", json!({"table": "db.t"}));
    let txn = &begun["txn_id"];
    let files = Vec::from_iter((0..200).map(|name| json!({"name": name.to_string(), "size": 1})));
    let write = json!({"txn_id": txn, "table_id": 1, "write_id": begun["write_id"], "files": {"": files}});
    let partitions = Vec::from_iter((0..200).map(|value| format!("p={value}")));
    for (operation, arguments) in [
        ("add_files", write.clone()),
        ("add_dynamic_partitions", json!({"txn_id": txn, "table": "db.f", "partitions": partitions})),
        ("update_statistics", json!({"txn_id": txn, "table": "db.t", "values": {"custom-note": "x".repeat(1000)}})),
    ] {
        let message = eve.message(operation, arguments);
        assert!(message.contains("max_user_staged_bytes"), "{operation}: {message}");
    }
    eve.call("commit", json!({"txn_id": txn, "writes": [write]}));
}

#[test]
fn a_user_with_no_room_can_end_a_transaction_that_another_of_theirs_waits_for() {
    let world = World::new(json!({"max_user_staged_bytes": 1}));
    let eve = world.grant("eve", "modify", "db");
    let (first, second) = (eve.open(), eve.open());
    eve.call("lock", json!({"txn_id": first, "components": [{"type": "exclusive", "table": "db.f"}]}));
    let update = json!({"type": "shared_write", "table": "db.f", "operation": "update"});
    let waiting = eve.call("lock", json!({"txn_id": second, "components": [update]}));
    eve.call("abort_txn", json!({"txn_id": first}));
    assert_eq!(eve.call("check_lock", json!({"lock_id": waiting["lock_id"]}))["state"], "acquired");
}

/// Properties of 700,000 bytes each, so that three pass the limit on a definition.
fn properties(count: usize) -> Json {
    Json::Object((0..count).map(|key| (key.to_string(), json!("x".repeat(700_000)))).collect())
}

fn long_columns(count: usize) -> Json {
    Json::Object((0..count).map(|number| (format!("c{number:x<999}"), json!("int64"))).collect())
}

#[test]
fn the_size_of_a_users_definition_is_limited() {
    let world = world();
    let (eve, boss) = (world.grant("eve", "modify", ""), world.grant("boss", "admin", ""));
    eve.call("create_table", json!({"table": "db.fits", "properties": properties(2)}));
    eve.call("change_hive_database", json!({"change": "create", "database": {"name": "hive"}}));
    let columns = |name| json!([{"name": name, "type": "int"}]);
    let table = json!({"name": "hive.t", "table_type": "EXTERNAL_TABLE", "columns": columns("n"), "partition_keys": columns("p")});
    eve.call("change_hive_table", json!({"change": "create", "table": "hive.t", "definition": table}));
    let partition = json!({"key_values": ["1"], "parameters": properties(3)});
    for (operation, arguments) in [
        ("create_table", json!({"table": "db.a", "properties": properties(3)})),
        ("create_table", json!({"table": "db.b", "schema": long_columns(2100)})),
        ("change_hive_database", json!({"change": "create", "database": {"name": "big", "parameters": properties(3)}})),
        ("change_hive_partitions", json!({"change": "create", "table": "hive.t", "partitions": [partition]})),
    ] {
        let message = eve.message(operation, arguments.clone());
        assert!(message.contains("at most 2000000 in one definition"), "{operation}: {message}");
        boss.call(operation, arguments);
    }
}

#[test]
fn a_definition_past_the_limit_can_be_used_shrunk_and_dropped() {
    let world = world();
    let eve = world.grant("eve", "modify", "db");
    let alter = |count| {
        let mut parameters = properties(count);
        parameters["transactional"] = json!("true");
        json!({"change": "alter", "table": "db.t", "definition": {"parameters": parameters}})
    };
    world.owner.call("change_hive_table", alter(4));
    eve.write(false);
    assert_eq!(eve.refusal("change_hive_table", alter(5)), LimitExceeded);
    eve.call("change_hive_table", alter(3));
    assert_eq!(eve.rename("db.t", "db.longer"), None);
    eve.call("drop_table", json!({"table": "db.longer"}));

    world.owner.call("create_table", json!({"table": "db.wide", "schema": long_columns(2100)}));
    let begun = eve.call("begin_write", json!({"table": "db.wide"}));
    let (txn, files) = (&begun["txn_id"], json!({"": [{"name": "f", "size": 1}]}));
    let write = json!({"txn_id": txn, "table_id": 2, "write_id": 1, "files": files, "schema": {"added": "int64"}});
    eve.call("commit", json!({"txn_id": txn, "writes": [write]}));
}

#[test]
fn revoking_the_last_token_frees_all_that_a_user_had() {
    let world = world();
    let records = || {
        let mut count = 0;
        let mut add = |page: Vec<_>| {
            count += page.len();
            Ok(())
        };
        world.owner.0.ops().connection().export(&mut add).unwrap();
        count
    };
    let eve = world.grant("eve", "modify", "");
    let before = records();
    let tokens = [(); 2].map(|()| world.owner.call("create_token", json!({"user": "eve"})));
    eve.call("abort_txn", json!({"txn_id": eve.open(), "request_id": "a"}));
    let txn = eve.call("open_txns", json!({"tables": ["db.t", "db.never"], "request_id": "b"}))[0].clone();
    eve.call("send_figures", sketch(&txn, "a", 10));
    eve.lock("exclusive", txn.clone());
    eve.lock("exclusive", Json::Null);
    eve.call("acquire_mutex", json!({"key": "k"}));
    eve.call("compact", json!({"table": "db.other", "type": "minor"}));

    world.owner.call("revoke_token", json!({"token": tokens[0]}));
    assert_eq!(world.owner.count("show_locks"), 2);
    world.owner.call("revoke_token", json!({"token": tokens[1]}));
    assert!(eve.message("commit_txn", json!({"txn_id": txn})).contains("token was revoked"));
    world.owner.call("clean_empty_aborted_txns", json!({}));
    assert_eq!(records(), before);
}
