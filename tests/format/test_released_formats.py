"""A store of each released format opens whole, and goes on working."""

import json
import re
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest
from make_fixture import AWKWARD, people, rows

import txnstore
from postgres import Postgres
from serving import Server, run
from support import column, contents, on_disk
from txnstore._testing import open_with_clock

CORE = Path(__file__).parents[2] / "core" / "src"
[VERSION] = re.findall(r"FORMAT_VERSION: u32 = (\d+)", (CORE / "storage" / "format.rs").read_text())
VERSIONS = range(1, int(VERSION) + 1)


def unpack(version, directory):
    with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as archive:
        archive.extractall(directory, filter="data")
    return json.loads((directory / "expected.json").read_text())


def cut_to(expected, found):
    """Without the fields that were added since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: cut_to(expected[key], found[key]) for key in expected if key in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(cut_to, expected, found))
    return found


def check_and_use_keyed(store, commits):
    """What format 2 added."""
    table, keys = store.table("app.people"), store.table("app.keys")
    assert column(table) == [10, 20, 30, 40, 50, 60, 71, 80, 90]
    assert table.scan(where="id = 3").to_arrow().to_pylist() == [
        {"id": 3, "n": 30, "day": 1, "s": {"z": 3}, "gone": None}
    ]
    assert table.aggregate("sum(n)", partitions={"day": 0}) == {"sum(n)": 200}
    with store.read(as_of=table.history()[-1].commit_number) as past:
        assert column(past.scan("app.people"), "old") == list(range(0, 80, 10))

    editor, inserter = commits
    with pytest.raises(txnstore.InvalidArgumentError, match="have not been looked for"):
        store.ops.commit_txn(inserter["txn_id"])
    # This passes only for the holder of the table's turn.
    store.call("commit", inserter)
    with pytest.raises(txnstore.AlreadyExistsError):
        keys.append(people(2))
    store.call("commit", editor)
    table.update({"score": 11}, where="id = 1")
    table.append(people(10, name="score"))
    for upkeep in [lambda: None, table.compact]:
        upkeep()
        assert (column(table, "score"), table.properties) == ([11, 30, 40, 50, 60, 71, 80, 90, 100], {"owner": "ada"})


def check_past(store):
    feed = store.table("app.kept").changes(0).to_arrow()
    assert feed["_change"].to_pylist() == ["insert", "insert", "update_before", "update_after"]
    assert feed["n"].to_pylist() == [1, 2, 2, 3]
    with store.read(tag="moment") as then:
        assert column(then.scan("app.kept")) == [1, 2]


def check_and_use(store, expected, answers):
    for answer in answers:
        assert cut_to(answer["result"], store.call(answer["operation"], answer["arguments"])) == answer["result"]
    assert store.check(deep=True) == []
    events, daily = store.table("app.events"), store.table("app.daily")
    assert store.table("app.awkward").scan().to_arrow().to_pylist() == AWKWARD.to_pylist()
    assert column(events) == [10, 11, 12, 20, 30]
    [deleted] = [commit.commit_number for commit in events.history() if commit.operation == "delete"]
    with store.read(as_of=deleted - 1) as past:
        assert column(past.scan("app.events")) == [10, 11, 12, 20, 21]

    if "commits" in expected:
        check_past(store)
        check_and_use_keyed(store, expected["commits"])
    store.ops.commit_txn(expected["writer"])
    assert (column(daily, "day"), daily.list_statistics()["custom-offset"].value) == ([1, 2], 7)
    assert store.ops.get_table_statistics("hive.t", partition="p=1").row_count == 7
    assert [(lock.table, lock.state) for lock in store.ops.show_locks()] == [("default.a", "acquired")]
    events.append(rows(1, 13))
    assert store.maintain(retention_ms=0).failures == []
    assert (events.aggregate(["sum(n)"]), store.check()) == ({"sum(n)": 96}, [])


@pytest.fixture(scope="module")
def postgres():
    with Postgres(durable=False) as server:
        yield server


def restored(postgres, directory):
    database = postgres.new_database()
    postgres.sql("set role txnstore;" + (directory / "postgresql.sql").read_text(), database)
    return database


@pytest.mark.parametrize("version", VERSIONS)
def test_a_directory(version, tmp_path):
    expected = unpack(version, tmp_path)
    with open_with_clock(tmp_path / "lake")[0] as store:
        check_and_use(store, expected, expected["answers"])


@pytest.mark.parametrize("version", VERSIONS)
def test_a_database(version, postgres, tmp_path):
    expected = unpack(version, tmp_path)
    # A server's clock cannot be held, so the request's id has lapsed.
    answers = [answer for answer in expected["answers"] if "request_id" not in answer["arguments"]]
    with (
        Server(restored(postgres, tmp_path), "--no-maintenance", "--directory", tmp_path / "lake") as server,
        txnstore.open(server.url) as store,
    ):
        # A dump is a copy. A whole claim would abort the transaction that is left to commit.
        store.call("claim_place")
        check_and_use(store, expected, answers)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_directory_is_read_without_an_upgrade(version, tmp_path):
    unpack(version, tmp_path)
    lake = tmp_path / "lake"
    before = contents(lake)
    with txnstore.open(lake, read_only=True) as store:
        assert (column(store.table("app.events")), store.check(deep=True)) == ([10, 11, 12, 20, 30], [])
    assert "app.events" in run("show", "tables", lake).stdout
    assert contents(lake) == before


def test_the_feed_of_a_table_of_format_1_begins_at_the_upgrade(tmp_path):
    unpack(1, tmp_path)
    with open_with_clock(tmp_path / "lake")[0] as store:
        events = store.table("app.events")
        with pytest.raises(txnstore.NotFoundError, match="the earliest since that works is 22"):
            events.changes(21).to_arrow()
        store.tag("upgraded")
        events.delete("n = 11")
        assert by_n(events.changes(22, columns=["n"])) == [{"n": 11, "_commit": 23, "_change": "delete"}]
        assert store.maintain(retention_ms=0).failures == []
        with store.read(tag="upgraded") as then:
            assert column(then.scan("app.events")) == [10, 11, 12, 20, 30]


def by_n(source):
    return source.to_arrow().sort_by("n").to_pylist()


@pytest.mark.parametrize("merge_on_read", [True, False])
def test_a_table_of_format_1_takes_keys_alters_and_edits_and_keeps_its_past(merge_on_read, tmp_path):
    unpack(1, tmp_path)
    # By commit. The second append was compacted with the first, and the third added a column.
    past = {5: [10, 11], 6: [10, 11, 12], 8: [10, 11, 12, 20, 21], 9: [10, 11, 12, 20], 22: [10, 11, 12, 20, 30]}
    with open_with_clock(tmp_path / "lake")[0] as store:
        events = store.table("app.events")
        history, files, first = events.history(), on_disk(events), by_n(events)

        def check(wanted):
            assert (events.to_arrow().sort_by("id").to_pylist(), store.check(deep=True)) == (wanted, [])
            assert events.aggregate(["count(*)", "sum(id)"], fallback="scan") == {
                "count(*)": len(wanted),
                "sum(id)": sum(row["id"] for row in wanted),
            }
            assert events.history()[-len(history) :] == history
            for commit, values in past.items():
                with store.read(as_of=commit) as snapshot:
                    assert column(snapshot.scan("app.events")) == values
                    assert snapshot.aggregate("app.events", "sum(n)") == {"sum(n)": sum(values)}
                    assert snapshot.schema("app.events").names == ["day", "n", "note"][: 2 if commit < 8 else 3]

        def wanted(*ids):
            return [{"day": id // 10, "id": id, "note": None} for id in ids]

        with pytest.raises(txnstore.AlreadyExistsError):
            events.alter(primary_key="day")
        with pytest.raises(txnstore.InvalidArgumentError, match="holds NULL"):
            events.alter(not_null="note")
        events.alter(primary_key="n", merge_on_read=merge_on_read)
        assert on_disk(events) == files
        with pytest.raises(txnstore.AlreadyExistsError):
            events.append(rows(3, 11))
        events.alter(rename={"n": "id"}, drop="note", add={"note": "string"}, sort_by="id")
        assert (on_disk(events) == files) == merge_on_read
        check(wanted(10, 11, 12, 20, 30))

        events.delete("id = 11")
        events.update({"id": 13}, where="id = 12")
        assert events.upsert(pa.table({"day": [3, 3], "id": [30, 31]})).updated == 1
        check(wanted(10, 13, 20, 30, 31))
        events.restore(8)
        check(wanted(10, 11, 12, 20, 21))
        events.delete("id = 10")
        assert events.compact().failures == []
        check(wanted(11, 12, 20, 21))

        events.restore(22, schema=True)
        assert (by_n(events), events.primary_key, events.merge_on_read) == (first, [], False)
        assert store.maintain(retention_ms=0).failures == []
        assert (by_n(events), store.check(deep=True)) == (first, [])


def test_columns_of_format_1_are_widened_and_nested_fields_renamed_in_place(tmp_path):
    unpack(1, tmp_path)
    with open_with_clock(tmp_path / "lake")[0] as store:
        table = store.table("app.awkward")
        files = on_disk(table)
        table.alter(merge_on_read=True)
        table.alter(cast={"price": "decimal(30,2)"}, rename={"nested.x": "y"}, add={"nested.x": "string"})
        table.delete("not flag")
        assert on_disk(table) == files
        wanted = [AWKWARD.to_pylist()[0] | {"nested": [{"y": 1, "x": None}]}]
        for upkeep in [lambda: None, table.compact]:
            upkeep()
            assert (table.to_arrow().to_pylist(), store.check(deep=True)) == (wanted, [])
        assert table.schema.field("price").type == pa.decimal128(30, 2)


def test_a_write_that_format_1_left_open_can_lose_its_rows_once_it_commits(tmp_path):
    writer = unpack(1, tmp_path)["writer"]
    with open_with_clock(tmp_path / "lake")[0] as store:
        daily = store.table("app.daily")
        store.ops.commit_txn(writer)
        daily.alter(merge_on_read=True, rename={"n": "m"})
        daily.append(pa.table({"day": [2], "m": [2]}))
        assert daily.delete("day = 2 and m = 1").deleted == 1
        assert daily.to_arrow().to_pylist() == [{"day": 1, "m": 1}, {"day": 2, "m": 2}]
        assert store.check(deep=True) == []


def test_a_write_that_format_1_left_open_cannot_pass_a_new_key(tmp_path):
    writer = unpack(1, tmp_path)["writer"]
    with open_with_clock(tmp_path / "lake")[0] as store:
        daily = store.table("app.daily")
        # Its row has the same `n` as the one that is there.
        with pytest.raises(txnstore.LockTimeoutError), store.transaction(timeout=0) as txn:
            txn.alter("app.daily", primary_key="n")
        store.ops.abort_txn(writer)
        daily.alter(primary_key="n")
        assert store.maintain(retention_ms=0).failures == []
        assert (column(daily, "day"), len(on_disk(daily)), store.check(deep=True)) == ([1], 1, [])


def test_a_database_is_upgraded_only_once_the_older_servers_have_gone(postgres, tmp_path, monkeypatch):
    unpack(1, tmp_path)
    database, stamps = restored(postgres, tmp_path), "select stamp from txnstore_log where version = 1"
    followed = postgres.sql(stamps, database)
    monkeypatch.setenv("PGAPPNAME", "txnstore")
    with postgres.holding("4711", database):
        assert "a process of an older release has it open" in run("show", "tables", database).stderr
    assert postgres.sql(stamps, database) == followed
    assert "app.events" in run("show", "tables", database).stdout
    # So one that was cut off meanwhile loads the records again, and meets their version.
    assert postgres.sql(stamps, database) != followed


def test_an_older_client_is_told_why_it_cannot_take_a_backup(tmp_path):
    with Server(tmp_path) as server:
        reply = server.request("GET", "/v1/backup/records", headers={"User-Agent": "txnstore/0.1.0"})
    assert (reply.refusal, "upgrade txnstore" in reply.json["message"]) == ((400, "invalid_argument"), True)


def test_the_latest_has_every_kind_of_record(postgres, tmp_path):
    unpack(VERSION, tmp_path)
    kinds = re.findall(r"^    (0x..) (\w+):", (CORE / "records" / "shelves.rs").read_text(), re.MULTILINE)
    stored = "select get_byte(key, 0) from txnstore_log, unnest(keys, vals) as change (key, value) where value notnull"
    held = set(map(int, postgres.sql(stored, restored(postgres, tmp_path)).split()))
    assert len(kinds) > 50
    assert [name for byte, name in kinds if int(byte, 16) not in held] == []


def test_the_latest_has_every_feature_and_checksums_that_hold(tmp_path):
    unpack(VERSION, tmp_path)
    [features] = re.findall(r"FEATURES: .* = (\[.*\]);", (CORE / "records" / "catalog.rs").read_text())
    dump = (tmp_path / "postgresql.sql").read_text()
    assert [name for name in json.loads(features) if name.encode().hex() not in dump] == []

    [file] = (tmp_path / "lake/app.db/keys").glob("delta_0000001_*/*.parquet")
    content = bytearray(file.read_bytes())
    content[10] ^= 1
    file.write_bytes(content)
    with open_with_clock(tmp_path / "lake")[0] as store, pytest.raises(txnstore.CorruptedError, match="checksum"):
        store.table("app.keys").to_arrow()
