"""Version 0.1.0, built from git, beside this one. `make test-release` and `make soak` run these."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from serving import Server
from support import column, on_disk

RELEASED = Path(sys.prefix, "released")


class RefusedError(Exception):
    pass


class Release:
    """A process of the released package, whose variables last from one piece of code to the next."""

    def __init__(self):
        assert RELEASED.is_dir(), "`make test-release` builds it"
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("released_process.py")],
            env=os.environ | {"PYTHONPATH": str(RELEASED)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def start(self, code, **variables):
        print(json.dumps([textwrap.dedent(code), variables], default=str), file=self.process.stdin, flush=True)

    def run(self, code, **variables):
        """Gives what the code left in `result`."""
        self.start(code, **variables)
        line = self.process.stdout.readline()
        assert line, "the released process failed"
        outcome = json.loads(line)
        assert "failure" not in outcome, outcome["failure"]
        if "refusal" in outcome:
            assert outcome["refusal"] not in ["CorruptedError", "InternalError", "IoError"], outcome
            raise RefusedError(outcome["message"])
        return outcome["result"]


@pytest.fixture
def release():
    with Release() as release:
        yield release


def numbered(ids):
    """`n` falls as `id` rises, so that these are not sorted by it."""
    return [{"id": id, "n": 1000 - id, "p": id % 2} for id in ids]


def by_id(rows):
    return sorted(rows, key=lambda row: (row["id"], str(row["n"])))


def rows_of(source):
    return by_id(source.to_arrow().to_pylist())


def takes_the_new_features(store):
    table = store.table("a.t")
    ids = column(table, "id")
    table.alter(primary_key="id", merge_on_read=True, rename={"n": "m"})
    with pytest.raises(txnstore.AlreadyExistsError):
        table.append(pa.table({"id": ids[:1], "p": [0]}))
    assert table.delete({"id": ids[0]}).deleted == 1
    for upkeep in [store.maintain, table.compact, lambda: store.maintain(retention_ms=0)]:
        assert upkeep().failures == []
        assert (column(table, "m"), store.check(deep=True)) == (sorted(1000 - id for id in ids[1:]), [])
    with store.read() as snapshot:
        assert len(on_disk(table)) == len(snapshot.files("a.t"))


DEATHS = {
    "idle": "die()",
    "in an append": "table.append(dying_stream(rows))",
    "in an overwrite": "table.overwrite(dying_stream(rows), partitions='all')",
    "with files written": "txn = store.transaction(); txn.append('a.t', data(rows)); die()",
    "with an edit made": "txn = store.transaction(); txn.delete('a.t', {'id': 2}); die()",
    "with another writer's file": "txn = store.transaction(); write_file(txn, rows[:1], reports=True); die()",
    "in a compaction": "table.compact(progress=lambda _: die())",
    "with a lock and a snapshot": "snapshot = store.read()\nwith store.locked('a.t'): die()",
}


@pytest.mark.parametrize("death", DEATHS)
def test_a_store_that_it_was_killed_in_opens_whole(death, release, tmp_path):
    code = """
        store = txnstore.open(lake)
        table, result = store.create_table("a.t", partition_keys=["p"]), []

        def note(commit):
            result.append([commit.commit_number, table.scan().to_arrow().to_pylist()])

        note(table.append(data(rows[:4])))
        note(table.append(data(rows[4:6])))
        table.compact()
        note(table.delete({"id": 1}))
        note(table.upsert(data(rows[5:8]), on=["id"]))
        note(table.restore(result[1][0]))
        note(table.append(data(rows[8:])))
        table.analyze()
    """
    past = release.run(code, lake=tmp_path, rows=numbered(range(12)))
    history = release.run("result = [[entry.commit_number, entry.operation, entry.rows] for entry in table.history()]")
    release.start(DEATHS[death], rows=numbered(range(100, 110)))
    assert release.process.wait() == -signal.SIGKILL

    with txnstore.open(tmp_path) as store:
        table = store.table("a.t")
        assert (rows_of(table), store.check(deep=True)) == (by_id(past[-1][1]), [])
        assert [[entry.commit_number, entry.operation, entry.rows] for entry in table.history()] == history
        for commit, rows in past:
            with store.read(as_of=commit) as snapshot:
                assert rows_of(snapshot.scan("a.t")) == by_id(rows)
                assert snapshot.aggregate("a.t", "sum(n)") == {"sum(n)": sum(row["n"] for row in rows)}
        takes_the_new_features(store)
        assert (store.ops.count_open_txns(), store.ops.show_locks()) == (0, [])


@pytest.mark.parametrize("attempt", range(10))
def test_a_kill_at_any_moment_loses_no_commit_and_shows_no_part_of_one(attempt, release, tmp_path):
    code = """
        store = txnstore.open(lake)
        table, log = store.create_table("a.t", partition_keys=["p"]), store.create_table("a.log")
        for start in range(0, 10**6, 2):
            with store.transaction() as txn:
                txn.append("a.t", data([{"id": id, "n": 1000 - id, "p": id % 2} for id in [start, start + 1]]))
                txn.append("a.log", pa.table({"n": [start]}))
            print(start, flush=True)
            if start % 6 == 4:
                table.compact()
                store.maintain(retention_ms=0)
    """
    release.start(code, lake=tmp_path)
    told = [release.process.stdout.readline() for _ in range(3 + attempt)]
    time.sleep(attempt * 0.007)
    release.process.kill()
    told += release.process.stdout.readlines()
    assert release.process.wait() == -signal.SIGKILL

    with txnstore.open(tmp_path) as store:
        commits = len(column(store.table("a.log")))
        assert commits - len(told) in [0, 1]
        assert (rows_of(store.table("a.t")), store.check(deep=True)) == (numbered(range(2 * commits)), [])
        takes_the_new_features(store)


def test_it_holds_off_the_upgrade_and_is_refused_after_it(release, tmp_path):
    release.run("store = txnstore.open(lake); table = store.create_table('a.t')", lake=tmp_path)
    with pytest.raises(txnstore.UnavailableError, match="a process of an older release has it open"):
        txnstore.open(tmp_path)
    release.run("table.append(data(rows)); store.close()", rows=numbered([1]))

    def is_refused():
        for options in [{}, {"exclusive": True}, {"create": False}]:
            with pytest.raises(RefusedError, match="format version 2 and this release reads up to 1; upgrade txnstore"):
                release.run("txnstore.open(lake, **options)", options=options)

    # Its command too, and with the upgrade's commits still in the journal of a process that was killed.
    with Server(tmp_path) as server:
        assert server.call("tables")
    is_refused()
    command = [sys.executable, "-m", "txnstore", "show", "tables", tmp_path]
    shown = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(RELEASED)}, capture_output=True, text=True)
    assert (shown.returncode != 0, "format version 2" in shown.stderr) == (True, True)
    with txnstore.open(tmp_path) as store:
        with pytest.raises(RefusedError, match="format version 2"):
            release.run("txnstore.open(lake)")
        assert (rows_of(store.table("a.t")), store.check(deep=True)) == (numbered([1]), [])
    is_refused()


def test_it_is_refused_a_new_store(release, tmp_path):
    txnstore.open(tmp_path).close()
    with pytest.raises(RefusedError, match="format version 2"):
        release.run("txnstore.open(lake)", lake=tmp_path)


# Every kind of table comes to hold these rows. At an earlier commit, which is given too, it held the first eight.
ROWS = numbered(range(1, 13))
EARLIER = ROWS[:8]
SCHEMA = {"id": "int64", "n": "int64", "p": "int64"}


def create(store, schema=SCHEMA, **options):
    return store.create_table("a.t", schema=schema, partition_keys="p", **options)


def appended(store, **options):
    table = create(store, **options)
    earlier = table.append(pa.Table.from_pylist(EARLIER))
    table.append(pa.Table.from_pylist(ROWS[8:]))
    return earlier


def edited(store, **options):
    table = create(store, **options)
    table.append(pa.Table.from_pylist([*numbered([0]), *EARLIER[:-1], ROWS[7] | {"n": 5000}]))
    table.delete("id = 0")
    earlier = table.update({"n": ROWS[7]["n"]}, where="id = 8")
    table.append(pa.Table.from_pylist([*ROWS[8:], *numbered([99])]))
    table.delete("id = 99")
    return earlier


def renamed(store, **options):
    """Two columns swap names, so that a reader of names gets wrong values and no error."""
    table = create(store, **options)
    table.append(pa.Table.from_pylist([row | {"id": row["n"], "n": row["id"]} for row in EARLIER]))
    earlier = table.alter(rename={"id": "n", "n": "id"})
    table.append(pa.Table.from_pylist(ROWS[8:]))
    return earlier


def replaced(store):
    """The files hold a dropped column under the name that another has now."""
    table = create(store, {"id": "int64", "m": "int64", "n": "int64", "p": "int64"}, merge_on_read=True)
    table.append(pa.Table.from_pylist([row | {"m": row["n"], "n": -1} for row in EARLIER]))
    table.alter(drop="n")
    earlier = table.alter(rename={"m": "n"})
    table.append(pa.Table.from_pylist(ROWS[8:]))
    return earlier


def widened(store, **options):
    table = create(store, {"id": "int8", "n": "int16", "p": "int8"}, **options)
    table.append(pa.Table.from_pylist(EARLIER))
    earlier = table.alter(cast=SCHEMA)
    table.append(pa.Table.from_pylist(ROWS[8:]))
    return earlier


def then(make, upkeep, **options):
    def both(store):
        earlier = make(store, **options)
        upkeep(store.table("a.t"))
        return earlier

    return both


KINDS = {
    "plain": appended,
    "merge_on_read": lambda store: appended(store, merge_on_read=True),
    "edited": lambda store: edited(store, merge_on_read=True),
    "edited and analyzed": then(edited, txnstore.Table.analyze, merge_on_read=True),
    "edited and compacted": then(edited, txnstore.Table.compact, merge_on_read=True),
    "edited and copy-on-write again": then(edited, lambda table: table.alter(merge_on_read=False), merge_on_read=True),
    "keyed": lambda store: appended(store, primary_key="id"),
    "keyed and edited": lambda store: edited(store, primary_key="id"),
    "keyed and copy-on-write": lambda store: edited(store, primary_key="id", merge_on_read=False),
    "not_null": lambda store: appended(store, not_null="n"),
    "sorted": lambda store: appended(store, sort_by="n"),
    "renamed": lambda store: renamed(store, merge_on_read=True),
    "renamed and compacted": then(renamed, txnstore.Table.compact, merge_on_read=True),
    "renamed and copy-on-write": renamed,
    "dropped": replaced,
    "widened": widened,
    "widened and merge_on_read": lambda store: widened(store, merge_on_read=True),
}

NEW, NULL = numbered([20, 22]), [{"id": 20, "n": None, "p": 0}]
REPEATED, LARGE = [{"id": 2, "n": 7, "p": 0}], [{"id": 2**40, "n": 2**41, "p": 0}]
ODD = [row for row in ROWS if row["p"]]
FIGURES = {"count(*)": 12, "count(n)": 12, "min(id)": 1, "max(id)": 12, "max(n)": 999, "sum(n)": 11922}

# Code, and what it must give.
READS = {
    "scan": ("result = table.scan().to_arrow().to_pylist()", ROWS),
    "scan of a partition": ("result = table.scan(partitions={'p': 1}).to_arrow().to_pylist()", ODD),
    "dataset": ("result = table.dataset().to_table().to_pylist()", ROWS),
    "files": ("with store.read() as snapshot: result = read_files(snapshot.files('a.t'))", ROWS),
    "as_of": ("with store.read(as_of=earlier) as past: result = past.scan('a.t').to_arrow().to_pylist()", EARLIER),
    "count": ("result = table.aggregate(['count(*)'])", {"count(*)": 12}),
    "aggregate": (f"result = table.aggregate({list(FIGURES)})", FIGURES),
    "aggregate with fallback": (f"result = table.aggregate({list(FIGURES)}, fallback='scan')", FIGURES),
    "check": ("result = store.check()", []),
}

IN_TXN = "with store.transaction() as txn: "
# Code, its `rows`, and what the table must then hold.
WRITES = {
    "append": ("table.append(data(rows))", NEW, ROWS + NEW),
    "append of a key": ("table.append(data(rows))", REPEATED, ROWS + REPEATED),
    "append of NULL": ("table.append(data(rows))", NULL, ROWS + NULL),
    "append without a column": ("table.append(data(rows).drop_columns('n'))", NULL, ROWS + NULL),
    "append of large values": ("table.append(data(rows))", LARGE, ROWS + LARGE),
    "overwrite": ("table.overwrite(data(rows), partitions='all')", NEW, NEW),
    "overwrite with a key twice": ("table.overwrite(data(rows), partitions='all')", NEW * 2, NEW * 2),
    "overwrite of a partition": ("table.overwrite(data(rows), partitions='dynamic')", NEW, ODD + NEW),
    "delete": ("table.delete({'id': 1})", [], ROWS[1:]),
    "delete of a partition": ("table.delete({'p': 0})", [], ODD),
    "upsert": ("table.upsert(data(rows), on=['id'])", REPEATED + NEW, ROWS[:1] + ROWS[2:] + REPEATED + NEW),
    "upsert of NULL": ("table.upsert(data(rows), on=['id'])", NULL, ROWS + NULL),
    "restore": ("table.restore(earlier)", [], EARLIER),
    "write_dir": (IN_TXN + "write_file(txn, rows)", NEW, ROWS + NEW),
    "write_dir of a key": (IN_TXN + "write_file(txn, rows)", REPEATED, ROWS + REPEATED),
    "write_dir of NULL": (IN_TXN + "write_file(txn, rows)", NULL, ROWS + NULL),
    "write_dir that overwrites": (IN_TXN + "write_file(txn, rows, overwrite=True)", NEW, ODD + NEW),
    "add_files": (IN_TXN + "write_file(txn, rows, reports=True)", NEW, ROWS + NEW),
    "add_files of a key": (IN_TXN + "write_file(txn, rows, reports=True)", REPEATED, ROWS + REPEATED),
    "add_files of NULL": (IN_TXN + "write_file(txn, rows, reports=True)", NULL, ROWS + NULL),
    "compact": ("table.compact()", [], ROWS),
    "minor compact": ("table.compact('minor')", [], ROWS),
    "analyze": ("table.analyze()", [], ROWS),
    "maintain": ("store.ops.compact('a.t', 'major', partition='p=0'); store.maintain(retention_ms=0)", [], ROWS),
}


@pytest.fixture(scope="module")
def client():
    with Release() as release:
        yield release


@pytest.fixture
def serve(client, tmp_path):
    """Makes a table, and has the client open it through a server."""
    with ExitStack() as stack:

        def serve(make):
            store = stack.enter_context(txnstore.open(tmp_path / "lake"))
            earlier = make(store).commit_number
            server = stack.enter_context(Server(tmp_path / "lake", "--no-maintenance"))
            client.run("store = txnstore.open(url); table = store.table('a.t')", url=server.url, earlier=earlier)
            stack.callback(client.run, "store.close()")
            return store

        yield serve


def confirm(store, wanted):
    """By rows and by figures, before and after this release's own compaction."""
    table, values = store.table("a.t"), [row["n"] for row in wanted if row["n"] is not None]
    figures = {"count(*)": len(wanted), "count(n)": len(values), "max(n)": max(values, default=None)}
    figures["sum(n)"] = sum(values) if values else None
    if table.primary_key:
        assert len({row["id"] for row in wanted}) == len(wanted), "a key was repeated"
    if "n" in table.not_null:
        assert len(values) == len(wanted), "a NULL got in"
    for upkeep in [lambda: None, table.compact]:
        upkeep()
        assert (rows_of(table), store.check(deep=True)) == (by_id(wanted), [])
        assert table.aggregate(list(figures), fallback="scan") == figures
    with store.read() as snapshot:
        for file in snapshot.files("a.t") if table.sort_by else []:
            found = pq.ParquetFile(file).read()["n"].to_pylist()
            assert found == sorted(found, key=lambda n: (n is not None, n))


@pytest.mark.parametrize("kind", KINDS)
def test_as_a_client_it_reads_the_right_rows_or_is_refused(kind, client, serve):
    store = serve(KINDS[kind])
    for is_compacted in [False, True]:
        for call, (code, wanted) in READS.items():
            try:
                found = client.run(code)
            except RefusedError as refusal:
                print(f"refused: {kind}: {call}: {refusal}")
                assert kind != "plain"
                # The refusal's advice works, for all but the past.
                assert not is_compacted or call == "as_of"
            else:
                assert (by_id(found) if isinstance(found, list) and call != "check" else found) == wanted, call
        confirm(store, ROWS)


@pytest.mark.parametrize("call", WRITES)
@pytest.mark.parametrize("kind", KINDS)
def test_as_a_client_it_writes_the_right_rows_or_is_refused(kind, call, client, serve):
    store, (code, rows, wanted) = serve(KINDS[kind]), WRITES[call]
    try:
        client.run(code, rows=rows)
    except RefusedError as refusal:
        print(f"refused: {kind}: {call}: {refusal}")
        assert kind != "plain"
        wanted = ROWS
    confirm(store, wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_as_a_client_it_is_refused_a_backup(kind, client, serve, tmp_path):
    store = serve(KINDS[kind])
    with pytest.raises(RefusedError, match="upgrade txnstore"):
        client.run("store.backup(copy)", copy=tmp_path / "copy")
    confirm(store, ROWS)


@pytest.mark.parametrize("merge_on_read", [True, False])
@pytest.mark.parametrize("change", [{"rename": {"id": "n", "n": "id"}}, {"primary_key": "id"}, {"not_null": "n"}])
def test_as_a_client_it_cannot_write_past_an_alter_that_its_snapshot_lacks(change, merge_on_read, client, serve):
    store = serve(lambda store: appended(store, merge_on_read=merge_on_read))
    table = store.table("a.t")
    client.run("txn = store.transaction(); txn.scan('a.t').to_arrow()")
    table.alter(**change)
    wanted = rows_of(table)
    with pytest.raises(RefusedError):
        client.run("with txn: txn.append('a.t', data(rows))", rows=REPEATED + NULL)
    confirm(store, wanted)


@pytest.mark.parametrize("edit", ["txn.delete('a.t', {'id': 4})", "txn.upsert('a.t', data(rows), on=['id'])"])
def test_as_a_client_it_cannot_bring_back_a_row_that_was_deleted_after_its_snapshot(edit, client, serve):
    store = serve(KINDS["merge_on_read"])
    client.run("txn = store.transaction(); txn.scan('a.t').to_arrow()")
    store.table("a.t").delete("id = 6")
    with pytest.raises(RefusedError):
        client.run(f"with txn: {edit}", rows=REPEATED)
    confirm(store, [row for row in ROWS if row["id"] != 6])


# What the table held, the alter that came after, and what those rows are in the columns that it left.
PASTS = {
    "a swap of names": (ROWS, {"rename": {"id": "n", "n": "id"}}, [{**r, "id": r["n"], "n": r["id"]} for r in ROWS]),
    "a drop": (ROWS, {"drop": "n", "add": {"n": "int64"}}, [row | {"n": None} for row in ROWS]),
    "a narrowing": (ROWS + LARGE, {"cast": {"id": "int32"}}, None),
    "not_null": (ROWS + NULL, {"not_null": "n"}, None),
    "a key": (ROWS + REPEATED, {"primary_key": "id"}, None),
    "sort_by": (ROWS, {"sort_by": "n"}, ROWS),
}


@pytest.mark.parametrize("merge_on_read", [True, False])
@pytest.mark.parametrize("past", PASTS)
def test_as_a_client_it_reads_and_restores_the_time_before_an_alter_or_is_refused(past, merge_on_read, client, serve):
    held, change, restored = PASTS[past]

    def make(store):
        table = create(store, merge_on_read=merge_on_read)
        earlier = table.append(pa.Table.from_pylist(held))
        table.overwrite(pa.Table.from_pylist(NEW), partitions="all")
        table.alter(**change)
        table.overwrite(pa.Table.from_pylist(NEW), partitions="all")
        return earlier

    store = serve(make)
    assert by_id(client.run(READS["as_of"][0])) == by_id(held)
    try:
        client.run("table.restore(earlier)")
    except RefusedError:
        restored = NEW
    assert restored, "rows that break a rule came back"
    confirm(store, restored)
