"""A store of each released format opens whole, and goes on working."""

import json
import re
import tarfile
from pathlib import Path

import pytest
from make_fixture import AWKWARD, rows

import txnstore
from postgres import Postgres
from serving import Server, run
from support import column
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


def check_and_use(store, expected, answers):
    for answer in answers:
        assert cut_to(answer["result"], store.call(answer["operation"], answer["arguments"])) == answer["result"]
    assert store.check() == []
    events, daily = store.table("app.events"), store.table("app.daily")
    assert store.table("app.awkward").scan().to_arrow().to_pylist() == AWKWARD.to_pylist()
    assert column(events) == [10, 11, 12, 20, 30]
    [deleted] = [commit.commit_number for commit in events.history() if commit.operation == "delete"]
    with store.read(as_of=deleted - 1) as past:
        assert column(past.scan("app.events")) == [10, 11, 12, 20, 21]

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
