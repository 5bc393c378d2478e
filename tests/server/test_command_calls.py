"""The commands that define tables, edit rows, keep tags and hold locks."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from commands import failure, rows, text, value

from serving import COMMAND, eventually, run


def by_id(lake):
    return sorted(tuple(row.values()) for row in rows("scan", lake, "t"))


def test_creating_altering_and_dropping(lake):
    assert (failure("create", lake, "t", "id=int64", "--primary-key", "di")[0], lake.exists()) == (2, False)
    definition = ["id=int64", "total=decimal(9,2)", "old=bool", "--primary-key", "id", "--property", "owner=ada"]
    made = value("create", lake, "t", *definition, "--sort-by", "id")
    assert (made["primary_key"], made["merge_on_read"], made["properties"]) == (["id"], True, {"owner": "ada"})
    assert failure("create", lake, "t", *definition)[0] == 1
    text("create", lake, "t", *definition, "--exist-ok")
    text("append", lake, "t", "-", input="id,total\n1,2.5\n")

    assert failure("alter", lake, "t")[0] == failure("alter", lake, "t", "--cast", "total=int64")[0] == 2
    columns = ["--rename", "total=amount", "--cast", "amount=decimal(18,3)", "--add", "note=string", "--drop", "old"]
    text("alter", lake, "t", *columns, "--sort-by", "", "--drop-property", "owner", "--label", "tidy")
    assert text("scan", lake, "t") == "id,amount,note\n1,2.500,\n"
    altered = value("create", lake, "t", "--exist-ok")
    assert (altered["primary_key"], altered.get("sort_by", []), altered["properties"]) == (["id"], [], {})
    assert value("history", lake, "t")[0]["label"] == "tidy"

    assert text("drop", lake, "t") == "Dropped t.\n"
    assert failure("drop", lake, "t")[0] == 3


def test_editing_by_key_and_by_sql(lake, store):
    store.create_table("t", schema={"id": "int32", "lsn": "int64", "s": "string"}, primary_key=["id"])
    text("upsert", lake, "t", "-", input="id,lsn,s\n1,1,a\n2,1,b\n3,1,c\n")
    events = '{"id":1,"lsn":2,"op":"D"}\n{"id":2,"lsn":3}\n{"id":2,"lsn":2,"s":"stale"}\n{"id":4,"lsn":2,"s":"d"}\n'
    merged = text("merge", lake, "t", "-", "--delete-if", "source.op = 'D'", "--latest-by", "lsn", input=events)
    assert merged.startswith("Merged into t: 1 inserted, 1 updated and 1 deleted in commit")
    assert by_id(lake) == [(2, 3, "b"), (3, 1, "c"), (4, 2, "d")]

    added = ["--set", "lsn=target.lsn + source.lsn * $k", "--params", '{"k": 10}', "--update-if", "target.id > 2"]
    text("merge", lake, "t", "-", *added, "--no-insert", input="id,lsn\n2,1\n3,1\n9,1\n")
    text("merge", lake, "t", "-", "--update", "s", input="id,lsn,s\n4,0,e\n")
    text("merge", lake, "t", "-", "--no-update", input="id,lsn\n4,0\n5,0\n")
    assert by_id(lake) == [(2, 3, "b"), (3, 11, "c"), (4, 2, "e"), (5, 0, None)]

    updated = text("update", lake, "t", "--set", "lsn = -lsn", "--values", '{"s": "it\'s"}', "--where", "id = 3")
    assert updated.startswith("Updated 1 row of t")
    assert failure("update", lake, "t", "--set", "lsn=1")[0] == 2
    assert failure("update", lake, "t", "--set", "lsn=1", "--set", "lsn=2", "--where", "true")[0] == 2
    assert value("delete", lake, "t", "s = $s", "--params", '{"s": "b"}')["deleted"] == 1
    assert value("delete", lake, "t", "--keys", "-", input="id\n4\n7\n")["deleted"] == 1
    assert value("delete", lake, "t", "--keys", "-", input='{"id": 5}')["deleted"] == 1
    assert by_id(lake) == [(3, -11, "it's")]

    code, message = failure("upsert", lake, "t", "-", input='{"id": 8, "s": "x"}\n\n{"id": 1.5, "s": "y"}')
    assert (code, 'line 3: column "id"' in message) == (2, True)


def test_overwriting(lake):
    for unfit in ["p\n1\n", "p,n\n1.5,1\n"]:
        assert (failure("append", lake, "t", "-", "--partition-by", "p", input=unfit)[0], lake.exists()) == (2, False)
    text("append", lake, "t", "-", "--partition-by", "p", input="p,n\n1,1\n2,2\n3,3\n")
    assert "--dynamic" in failure("overwrite", lake, "t", "-", input="p,n\n1,10\n")[1]
    text("overwrite", lake, "t", "-", "--dynamic", input="p,n\n1,10\n")
    text("overwrite", lake, "t", "-", "--partition", "p=2", input="p,n\n")
    assert by_id(lake) == [(1, 10), (3, 3)]
    text("overwrite", lake, "t", "-", "--all", "--replace-schema", input='{"p": 4, "n": "four"}')
    assert by_id(lake) == [(4, "four")]


def test_tags_keep_what_a_restore_brings_back(lake, store):
    table = store.create_table("t")
    commit = table.append(pa.table({"n": [1]})).commit_number
    assert text("tag", lake, "q1", "--table", "t", "--hold-history") == f"Tagged commit {commit} as q1.\n"
    assert text("show", "tags", lake).splitlines()[1].split()[:4] == ["q1", str(commit), "default.t", "history"]
    table.alter(rename={"n": "m"})
    table.delete("true")
    assert failure("tag", lake, "q1")[0] == 1
    text("tag", lake, "q1", "--replace", "--as-of", commit)
    text("maintain", lake, "--table", "t", "--retention", "0s")
    text("restore", lake, "t", "--tag", "q1", "--schema")
    assert rows("scan", lake, "t") == [{"n": 1}]
    text("tag", lake, "q1", "--drop")
    assert text("show", "tags", lake) == "No tags.\n"


def test_waiting_for_a_commit(lake, store):
    table = store.create_table("t")
    last = table.append(pa.table({"n": [1]})).commit_number
    assert failure("wait", lake, last, "--timeout", "10ms") == (5, "")
    with subprocess.Popen([COMMAND, "wait", lake, str(last), "--table", "t"], stdout=subprocess.PIPE) as wait:
        later = table.append(pa.table({"n": [2]})).commit_number
        assert int(wait.stdout.read()) == later


def test_a_deep_check_reads_every_byte(lake, store):
    store.create_table("t").append(pa.table({"n": range(1000)}))
    file = next(lake.rglob("*.parquet"))
    content = bytearray(file.read_bytes())
    content[100] ^= 1
    file.chmod(0o644)
    file.write_bytes(content)
    assert (run("check", lake).returncode, run("check", lake, "--deep").returncode) == (0, 6)


def test_a_job_runs_under_its_lock_and_gives_its_exit_code(lake, store):
    store.create_table("t")
    shown = text("lock", lake, "nightly", "--label", "report", "--", COMMAND, "show", "locks", lake)
    assert ("mutex nightly" in shown, '"report"' in shown) == (True, True)
    [lock] = value("lock", lake, "t", "--table", "--type", "shared_write", "--", COMMAND, "show", "locks", lake)
    assert (lock["table"], lock["type"]) == ("default.t", "shared_write")
    assert text("lock", lake, "nightly", "--", "cat", input="passed on") == "passed on"
    assert failure("lock", lake, "nightly", "--", "sh", "-c", "exit 42") == (42, "")
    assert failure("lock", lake, "nightly", "--", "sh", "-c", "kill $$") == (128 + signal.SIGTERM, "")
    assert failure("lock", lake, "nightly", "--", lake / "absent")[0] == 2
    with store.mutex("nightly"):
        assert failure("lock", lake, "nightly", "--timeout", "0s", "--", "echo", "ran")[0] == 5
    assert value("show", "locks", lake) == []


def test_a_user_of_a_server_needs_no_more_than_modify(serve, token_for):
    url, as_etl = serve("--auth").url, {"env": os.environ | {"TXNSTORE_TOKEN": token_for("etl", "modify")}}
    text("lock", url, "nightly", "--", COMMAND, "append", url, "t", "-", input="n\n1\n", **as_etl)
    assert text("scan", url, "t", **as_etl) == "n\n1\n"


@contextmanager
def long_job(store, script="sleep 60 & echo $!; wait"):
    """The command, and a test of whether the process whose id the job prints has ended."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "lock", store, "nightly", "--", "sh", "-c", script], **pipes) as command:
        status = Path(f"/proc/{int(command.stdout.readline())}/status")

        def has_ended():
            try:
                return "zombie" in status.read_text()
            except OSError:
                return True

        try:
            yield command, has_ended
        finally:
            command.terminate()


def test_a_job_and_its_children_are_stopped_when_the_lock_is_lost(lake, store):
    with long_job(lake) as (command, has_ended):
        text("unlock", lake, value("show", "locks", lake)[0]["lock_id"])
        assert (command.wait(), has_ended(), "the command was stopped" in command.stderr.read()) == (3, True, True)


@contextmanager
def disposition(number, handler):
    """What a child inherits for this signal."""
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGQUIT])
def test_a_hang_up_stops_the_children_of_a_job(lake, store, ending):
    with disposition(ending, signal.SIG_DFL), long_job(lake) as (command, has_ended):
        command.send_signal(ending)
        assert (command.wait(), has_ended()) == (130, True)


def test_an_ignored_hang_up_stays_ignored(lake, store):
    with disposition(signal.SIGHUP, signal.SIG_IGN):
        assert text("lock", lake, "nightly", "--", "sh", "-c", "kill -HUP $PPID $$; sleep 0.1; echo on") == "on\n"


def test_a_job_is_stopped_when_the_server_no_longer_answers(store, server):
    store.ops.set_conf(settings={"txn_timeout_ms": 2000})
    with long_job(server.url) as (command, has_ended):
        server.process.send_signal(signal.SIGSTOP)
        try:
            eventually(has_ended)
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert (command.wait(), "has not confirmed the lock" in command.stderr.read()) == (3, True)


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_job_does_not_outlive_the_command(lake, store, ending, code):
    with long_job(lake, "echo $$; exec sleep 60") as (command, has_ended):
        command.send_signal(ending)
        assert command.wait() == code
        eventually(has_ended)
    with store.mutex("nightly", timeout=10):
        pass
