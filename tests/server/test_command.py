"""The command, as a person at a terminal and as a program see it."""

import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import failure, text, value

import txnstore
from serving import COMMAND, eventually, run

AWKWARD = 'a"<b>\x1b[2J\n\x9b\u202e'


@pytest.fixture
def parquet(tmp_path):
    def write(name="rows", **columns):
        pq.write_table(pa.table(columns or {"month": [1, 1, 2], "delay": [5, None, 1301]}), tmp_path / name)
        return tmp_path / name

    return write


def test_loading_and_looking(lake, parquet):
    appended = text("append", lake, "air.flights", parquet(), parquet(), "--partition-by", "month")
    assert re.fullmatch(r"Appended 6 rows to air.flights in commit \d+.\n", appended)
    [table] = value("show", "tables", lake)
    assert (table["name"], table["row_count"], table["file_count"]) == ("air.flights", 6, 2)
    assert value("stats", lake, "air.flights", "count(*)", "max(delay)") == {"count(*)": 6, "max(delay)": 1301}
    assert text("stats", lake, "air.flights", "count(*)", "max(delay)", "--partition", "month=1").splitlines() == [
        "EXPRESSION  VALUE",
        "count(*)        4",
        "max(delay)      5",
    ]
    assert text("analyze", lake, "air.flights") == "Analyzed 6 rows in 2 files.\n"
    assert ["delay", "int64", "5", "1301", "2", "~2", "valid"] in map(
        str.split, text("stats", lake, "air.flights").splitlines()
    )
    assert value("stats", lake, "air.flights", "--partition", "month=2")["row_count"] == 2


def test_editing_and_going_back(lake, parquet):
    first = value("append", lake, "t", parquet(id=[1, 2, 3], n=[10, 20, 30]), "--label", "first load")
    assert text("upsert", lake, "t", parquet(id=[3, 4], n=[300, 400]), "--on", "id").startswith("Upserted 2 rows")
    assert text("delete", lake, "t", "id < 2 or id = 9").startswith("Deleted 1 row from t")
    for wrong in ["{}", "", "id = ", '{"other": 1}']:
        assert failure("delete", lake, "t", wrong)[0] == 2
    assert failure("upsert", lake, "t", parquet(id=[1], n=[1]), parquet("other", id=[2]), "--on", "id")[0] == 2
    assert value("stats", lake, "t", "sum(n)") == {"sum(n)": 720}

    text("restore", lake, "t", first["commit_number"])
    assert value("stats", lake, "t", "sum(n)") == {"sum(n)": 60}
    assert failure("restore", lake, "t", "2001-01-01T00:00:00Z")[0] == 3
    assert failure("restore", lake, "t", "yesterday")[0] == 2
    assert [commit["operation"] for commit in value("history", lake, "t", "--limit", 3)] == [
        "restore",
        "delete",
        "upsert",
    ]
    assert text("history", lake, "t").splitlines()[-1].endswith("first load")


def test_adopting_and_backing_up(lake, parquet, tmp_path):
    assert (failure("adopt", lake, "old", "absent", cwd=tmp_path)[0], lake.exists()) == (2, False)
    pq.write_to_dataset(pq.read_table(parquet()), tmp_path / "archive", partition_cols=["month"])
    adopted = text("adopt", lake, "old", "archive", "--partition-by", "month", cwd=tmp_path)
    assert adopted == "Adopted 3 rows in 2 files as old.\n"

    text("append", lake, "new", parquet())
    text("backup", lake, "copy", cwd=tmp_path)
    text("delete", lake, "new", '{"month": 1}')
    assert value("stats", tmp_path / "copy", "new", "count(*)") == {"count(*)": 3}
    assert text("check", tmp_path / "copy") == "The store is sound.\n"
    assert "copy" in failure("backup", lake, tmp_path / "copy")[1]


def test_a_store_can_be_a_servers_url(serve, token_for, parquet, tmp_path):
    # With maintenance, the server may take the queued compaction before this client does.
    url = serve("--auth", "--no-maintenance").url
    assert failure("show", "tables", url)[0] == 4
    as_root = {"env": {**os.environ, "TXNSTORE_TOKEN": token_for("root", "admin")}}
    for _ in range(2):
        text("append", url, "t", parquet(), **as_root)
    assert value("compact", url, "t", **as_root)["files_compacted"] == 2
    assert value("history", url, "t", **as_root)[0]["user"] == "root"
    text("backup", url, tmp_path / "copy", **as_root)
    assert value("stats", tmp_path / "copy", "t", "count(*)") == {"count(*)": 6}
    assert failure("serve", url, "--http", "127.0.0.1:0", **as_root)[0] == 2


def test_a_bad_file_appends_nothing(lake, parquet, tmp_path):
    (tmp_path / "notes.txt").write_text("no Parquet")
    code, message = failure("append", lake, "t", parquet(), tmp_path / "notes.txt")
    assert (code, "notes.txt as a Parquet file" in message, lake.exists()) == (2, True, False)
    code, message = failure("append", lake, "t", parquet(), "--partition-by", "year")
    assert (code, '"year"' in message, lake.exists()) == (2, True, False)

    text("append", lake, "t", parquet())
    code, message = failure("append", lake, "t", parquet(), parquet("wider", month=[3], carrier=["UA"]))
    assert (code, "wider" in message, "carrier" in message) == (2, True, True)
    assert value("stats", lake, "t", "count(*)") == {"count(*)": 3}
    assert value("append", lake, "t", tmp_path / "wider", "--add-columns")["rows"] == 1


@pytest.mark.parametrize(
    "command", ["show tables _", "stats _ t", "abort _ 1", "maintain _", "check _", "call _ tables"]
)
def test_a_mistyped_store_is_not_made(lake, command):
    code, message = failure(*(lake if word == "_" else word for word in command.split()))
    assert (code, "there is no store" in message, "hint:" in message, lake.exists()) == (3, True, True, False)


def test_who_blocks_whom_and_how_to_end_it(lake, store):
    [txn] = store.ops.open_txns(user="etl", host="worker-1")
    exclusive = [{"type": "exclusive", "table": "air.flights"}]
    held = store.ops.lock(components=exclusive, txn_id=txn, agent="nightly").lock_id
    waiting = store.ops.lock(components=exclusive).lock_id

    heading, holder, waiter = text("show", "locks", lake).splitlines()
    assert holder.index("acquired") == waiter.index("waiting") == heading.index("STATE")
    assert re.search(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", waiter)
    assert re.search(rf'lock {held} \(txn {txn}, etl@worker-1 "nightly", held \d+s\)$', waiter)
    assert text("show", "locks", lake, "air.other") == "No locks.\n"

    code, message = failure("unlock", lake, held)
    assert (code, "txnstore abort" in message) == (1, True)
    assert failure("abort", lake, txn, 99)[0] == 3
    assert [(info["id"], info["state"]) for info in value("show", "txns", lake)] == [(txn, "open")]
    assert text("abort", lake, f"txnid:{txn}") == f"Aborted txnid:{txn}.\n"
    assert [(lock["lock_id"], lock["state"]) for lock in value("show", "locks", lake)] == [(waiting, "acquired")]
    assert value("unlock", lake, waiting) == {"unlocked": waiting}
    assert failure("unlock", lake, waiting)[0] == 3

    mutex = store.ops.acquire_mutex("nightly").lock_id
    assert re.search(rf"{mutex} .* acquired .* mutex nightly", text("show", "locks", lake))


def test_compacting_cleaning_and_checking(lake, parquet):
    for _ in range(3):
        text("append", lake, "t", parquet(), "--partition-by", "month")
    assert text("compact", lake, "t", "--partition", "month=1") == "Merged 3 files into 1 file in 1 compaction.\n"
    assert [job["partition"] for job in value("show", "compactions", lake)] == ["month=1"]
    assert value("maintain", lake, "--retention", "0s")["files_deleted"] == 3
    assert text("maintain", lake) == "Nothing to do.\n"
    assert text("check", lake) == "The store is sound.\n"

    lost = next(lake.rglob("*.parquet"))
    lost.unlink()
    checked = run("check", lake)
    assert (checked.returncode, lost.name in checked.stdout) == (6, True)


def test_watching_goes_on_until_it_is_stopped(lake, store):
    table = store.create_table("t")
    with subprocess.Popen(
        [COMMAND, "maintain", lake, "--watch", "--every", "20ms", "--json"], stdout=subprocess.PIPE
    ) as watch:
        try:
            for _ in range(2):
                table.append(pa.table({"n": [1]}))
                table.append(pa.table({"n": [2]}))
                store.ops.compact(table="t", type="major")
                assert json.loads(watch.stdout.readline())["compactions"] == 1
        finally:
            watch.terminate()
    assert watch.returncode == 0


def test_calling_any_operation(lake, store):
    assert json.loads(text("call", lake, "open_txns", '{"count": 2}')) == [1, 2]
    assert value("call", lake, "open_txns", "-", input='{"count": 1}') == [3]
    assert failure("call", lake, "open_txns", "{")[0] == 2
    code, message = failure("call", lake, "commit_txn", '{"txn_id": 9}', "--json")
    assert (code, json.loads(message)["kind"]) == (3, "no_such_txn")


def test_tokens_and_grants(lake, store):
    store.create_table("air.flights"), store.create_table("hr.salaries")
    token = text("token", "create", lake, "eve").strip()
    as_eve = {"env": {**os.environ, "TXNSTORE_TOKEN": token}}
    assert text("grant", lake, "eve", "read", "--database", "air") == "Granted read on database air to eve.\n"
    assert text("show", "grants", lake).splitlines()[1].split() == ["eve", "read", "database", "air"]
    assert [table["name"] for table in value("show", "tables", lake, **as_eve)] == ["air.flights"]
    assert token not in text("check", "--help", **as_eve)

    text("revoke", lake, "eve", "read", "--database", "air")
    assert failure("stats", lake, "air.flights", **as_eve)[0] == 4
    text("token", "revoke", lake, token)
    assert failure("show", "tables", lake, **as_eve)[0] == 4
    assert failure("token", "revoke", lake, "--user", "eve")[0] == 3


def test_names_cannot_drive_the_terminal(lake, store):
    table = store.create_table("t", partition_keys=["p"])
    table.append(pa.table({"p": [AWKWARD], AWKWARD: [AWKWARD]}))
    table.update_statistics({f"custom-{AWKWARD}": AWKWARD})
    store.ops.lock(components=[{"type": "exclusive", "table": "t"}], txn_id=store.ops.open_txns(user=AWKWARD)[0])
    for command in [
        ("show", "txns", lake),
        ("show", "locks", lake),
        ("stats", lake, "t"),
        ("call", lake, "show_locks"),
    ]:
        for shown in [text(*command), text(*command, "--json")]:
            assert "[2J" in shown
            assert shown.replace("\n", "").isprintable()
    assert len(text("show", "txns", lake).splitlines()) == 2
    assert value("show", "txns", lake)[0]["user"] == AWKWARD
    assert failure("check", lake / AWKWARD)[1].replace("\n", "").isprintable()
    assert failure("abort", lake, AWKWARD)[1].replace("\n", "").isprintable()


def test_wide_characters_stay_aligned(lake, store):
    store.create_table("a.航班"), store.create_table("a.abcd")
    narrow, wide = text("show", "tables", lake).splitlines()[1:]
    assert narrow.index("managed") == wide.index("managed") + 2


def test_ctrl_c_at_a_terminal_ends_a_wait_and_leaves_nothing(lake, store, parquet):
    store.create_table("t")
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 100, 0, 0))
    command, shown = [COMMAND, "append", lake, "t", parquet()], b""
    with store.locked("t"), subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as append:
        os.close(terminal)
        while b"3/3 rows" not in shown:
            shown += os.read(screen, 4096)
        eventually(lambda: len(store.ops.show_locks()) == 2)
        append.send_signal(signal.SIGINT)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert (append.returncode, shown.endswith(b"error: interrupted\r\n")) == (130, True), shown
    assert (store.ops.count_open_txns(), store.ops.show_locks(), list(lake.rglob("*.parquet"))) == (0, [], [])


def test_a_lock_that_is_not_had_in_time_is_worth_another_try(lake, store, parquet):
    store.create_table("t")
    store.ops.set_conf(settings={"lock_timeout_ms": 10})
    with store.locked("t"):
        code, message = failure("append", lake, "t", parquet())
    assert (code, 'user "ada"' in message, "txnstore show locks" in message) == (5, True, True)


def test_a_reader_may_stop_reading(lake, store):
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run([COMMAND, "show", "txns", lake], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (0, b"")


def test_help_version_and_completion():
    assert text("--version") == f"txnstore {txnstore.__version__}\n"
    commands = re.findall(r"^  (\w+)  ", text("-h"), re.MULTILINE)
    assert "serve" in commands
    for command in set(commands) - {"help"}:
        assert f"txnstore {command} " in text(command, "--help").partition("Examples:")[2]
    code, message = failure("shwo")
    assert (code, "'show'" in message) == (2, True)

    complete = "COMP_WORDS=(txnstore show lo); COMP_CWORD=2; _txnstore txnstore lo show; echo $COMPREPLY"
    assert subprocess.check_output(["bash"], input=text("completions", "bash") + complete, text=True) == "locks\n"


def test_bounds_that_no_row_need_reach_are_marked(lake):
    with txnstore.open(lake) as store:
        table = store.create_table("t", primary_key="id")
        table.append(pa.table({"id": range(10)}))
        table.delete("id in (0, 9)")
    assert "id int64 >= 0 <= 9" in " ".join(text("stats", lake, "t").split())
