"""An opener that writes nothing."""

import pickle
import subprocess
import sys
import textwrap

import polars
import pytest

import txnstore
from support import column, contents, in_thread, python, rows


def fill(lake):
    with txnstore.open(lake) as store:
        table = store.create_table("t", primary_key=["n"])
        table.append(rows(n=[1, 2]))
        store.tag("v1")
        table.delete("n = 1")


def test_it_reads_everything_and_changes_no_byte(lake, tmp_path):
    fill(lake)
    before = contents(lake)
    with txnstore.open(lake, read_only=True) as store:
        table = pickle.loads(pickle.dumps(store.table("t")))
        assert (column(table), column(table.changes(0))) == ([2], [1, 1, 2])
        assert column(store.read(tag="v1").scan("t")) == [1, 2]
        assert store.sql("select sum(n) from t").fetchall() == [(2,)]
        assert store.check(deep=True) == []
        assert store.backup(tmp_path / "copy").files == 1
        for change in [
            lambda: table.append(rows(n=[3])),
            lambda: table.merge(rows(n=[3])),
            lambda: table.delete("n = 2"),
            lambda: table.writer(),
            lambda: table.compact(),
            lambda: table.restore(tag="v1"),
            lambda: store.transaction().write_dir("t"),
            lambda: store.create_table("u"),
            lambda: store.drop_table("t"),
            lambda: store.tag("v2"),
            lambda: store.maintain(),
            lambda: store.mutex("m").__enter__(),
            lambda: store.ops.abort_txn(1),
        ]:
            with pytest.raises(txnstore.UnmodifiableError, match="read_only"):
                change()
    for command in [["check"], ["show", "tables"], ["history"], ["stats"]]:
        table = ["t"] * (command[0] in ("history", "stats"))
        subprocess.run([sys.executable, "-m", "txnstore", *command, lake, *table], check=True)
    assert contents(lake) == before


def test_it_reads_a_mount_that_cannot_be_written(lake):
    fill(lake)
    code = """
        import sys, txnstore
        print(txnstore.open(sys.argv[1], read_only=True).table("t").to_arrow().to_pylist())
        try:
            txnstore.open(sys.argv[1])
        except txnstore.IoError as error:
            print(error)
        """
    mount = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && exec "$2" -c "$3" "$1"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", lake, sys.executable]
    output = subprocess.run([*command, textwrap.dedent(code)], check=True, capture_output=True, text=True).stdout
    assert output.startswith("[{'n': 2}]\nonly read_only opens")


def test_it_sees_what_a_killed_writer_committed_and_then_the_next_writers_work(lake):
    with python("store.create_table('t').append(pa.table({'n': [1]})); print(); input()", lake) as writer:
        writer.stdout.readline()
        writer.kill()
    before = contents(lake)
    with txnstore.open(lake, read_only=True) as reader:
        assert (column(reader.table("t")), reader.check()) == ([1], [])
        assert contents(lake) == before
        with txnstore.open(lake) as store:
            store.table("t").append(rows(n=[2]))
            assert column(reader.table("t")) == [1, 2]


def test_a_killed_writer_starts_again_beside_it(lake):
    fill(lake)
    with txnstore.open(lake, read_only=True) as reader:
        with python("store.table('t').append(pa.table({'n': [3]})); print(); input()", lake) as writer:
            writer.stdout.readline()
            writer.kill()
        with txnstore.open(lake) as store:
            store.table("t").append(rows(n=[4]))
        assert (column(reader.table("t")), reader.check()) == ([2, 3, 4], [])


def test_a_scan_of_a_table_that_was_dropped_and_cleaned_says_so(lake, store):
    store.create_table("t").append(rows(n=[1]))
    with txnstore.open(lake, read_only=True) as reader:
        scan = reader.table("t").scan()
        store.drop_table("t")
        store.maintain(retention_ms=0)
        with pytest.raises(txnstore.NotFoundError, match="cannot hold the cleaner back"):
            scan.to_arrow()


def test_it_follows_a_live_writer(lake, store):
    table = store.create_table("t")
    with txnstore.open(lake, read_only=True) as reader:
        waiting = in_thread(lambda: reader.wait_for_commit(1, ["t"]))
        commit = table.append(rows(n=[1])).commit_number
        assert waiting.result(60) == commit
        with reader.read() as snapshot:
            table.overwrite(rows(n=[2]))
            store.maintain()
            assert (column(snapshot.scan("t")), column(reader.table("t"))) == ([1], [2])
            assert store.ops.count_open_txns() == 0


@pytest.mark.parametrize("merge_on_read", [False, True])
def test_a_snapshot_that_the_cleaner_has_passed_says_so(lake, store, merge_on_read):
    table, idle = store.create_table("t", merge_on_read=merge_on_read), store.create_table("idle")
    table.append(rows(n=[1, 2]))
    idle.append(rows(n=[7]))
    with txnstore.open(lake, read_only=True) as reader, reader.read() as snapshot:
        scan = snapshot.scan("t")
        table.delete("n = 1")
        assert store.maintain(retention_ms=0).held_back == []
        for read in [scan.to_arrow, lambda: snapshot.scan("t"), lambda: snapshot.aggregate("t", ["count(*)"])]:
            with pytest.raises(txnstore.NotFoundError, match="cannot hold the cleaner back"):
                read()
        assert column(snapshot.scan("idle")) == [7]


@pytest.mark.parametrize("merge_on_read", [False, True])
def test_engines_tell_that_the_cleaner_has_passed_their_snapshot(lake, store, merge_on_read):
    table, idle = store.create_table("t", merge_on_read=merge_on_read), store.create_table("idle")
    table.append(rows(n=[1, 2, 3]))
    table.delete("n = 3")
    idle.append(rows(n=[7]))
    with txnstore.open(lake, read_only=True) as reader, reader.read() as snapshot:
        dataset, relation, frame = snapshot.dataset("t"), snapshot.scan_duckdb("t"), snapshot.scan_polars("t")
        query, of_idle = snapshot.sql("select sum(n) from t"), snapshot.scan_duckdb("idle")
        reads = [
            lambda: sum(dataset.to_table()["n"].to_pylist()),
            lambda: sum(n for part in dataset.get_fragments() for n in part.to_table()["n"].to_pylist()),
            lambda: relation.aggregate("sum(n)").fetchall()[0][0],
            lambda: query.limit(1).fetchall()[0][0],
            lambda: frame.select(polars.col("n").sum()).collect().item(),
            lambda: frame.filter(polars.col("n") > 0).collect(engine="streaming")["n"].sum(),
        ]
        assert [read() for read in reads] == [3] * len(reads)
        assert (relation.columns, list(map(str, relation.types))) == (["n"], ["BIGINT"])
        table.overwrite(rows(n=[9]))
        store.maintain(retention_ms=0)
        for read in reads:
            with pytest.raises(Exception, match="cannot hold the cleaner back"):
                read()
        assert of_idle.fetchall() == [(7,)]


@pytest.mark.parametrize("options", [{"exclusive": True}, {"maintain": True}])
def test_options_that_write_are_refused(lake, options):
    fill(lake)
    with pytest.raises(txnstore.InvalidArgumentError, match="read_only"):
        txnstore.open(lake, read_only=True, **options)


def test_a_path_that_cannot_be_looked_at_is_not_called_missing(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(txnstore.IoError, match="symbolic links"):
        txnstore.open(tmp_path / "loop", read_only=True)


def test_it_makes_no_store(lake):
    with pytest.raises(txnstore.NotFoundError):
        txnstore.open(lake, read_only=True)
    assert not lake.exists()
