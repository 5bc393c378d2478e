"""What a transaction reads is one snapshot and its own writes, and it removes only rows that it saw."""

import pathlib

import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, in_thread, rows, until_waiting


@pytest.fixture
def totals(store):
    table = store.create_table("app.totals")
    table.append(rows(n=[1]))
    return table


def put(directory, name="p", **columns):
    pq.write_table(rows(**columns), f"{directory}/{name}.parquet")


def delete_ten(txn):
    txn.delete("app.events", {"n": 10})


def upsert_ten(txn):
    txn.upsert("app.events", rows(day=[2], n=[10]), on=["n"])


@pytest.mark.parametrize("edit", [delete_ten, upsert_ten])
@pytest.mark.parametrize(
    "earlier",
    [
        lambda txn: txn.aggregate("app.totals", ["count(*)"]),
        lambda txn: txn.delete("app.totals", {"n": 1}),
        lambda txn: txn.schema("app.totals"),
        lambda txn: txn.commit_number,
    ],
)
def test_editing_a_table_that_changed_since_an_earlier_read_is_a_conflict(store, events, totals, earlier, edit):
    txn = store.transaction()
    earlier(txn)
    events.append(rows(day=[3], n=[30]))
    with pytest.raises(txnstore.WriteConflictError, match="day=3"):
        edit(txn)
    with pytest.raises(txnstore.WriteConflictError):
        txn.commit()
    assert (column(events), column(totals), store.ops.show_locks()) == ([10, 11, 20, 30], [1], [])


def test_locking_first_lets_a_transaction_edit_several_tables(store, events, totals):
    with store.transaction(["app.events", "app.totals"], lock="exclusive_write") as txn:
        txn.delete("app.totals", {"n": 1})
        waiting = in_thread(lambda: events.append(rows(day=[3], n=[30])))
        until_waiting(store)
        delete_ten(txn)
    waiting.result()
    assert (column(events), column(totals)) == ([11, 20, 30], [])


def test_an_edit_conflicts_with_no_other_partition_and_no_compaction(store, events, totals):
    events.append(rows(day=[1], n=[12]))
    with store.transaction() as txn:
        txn.scan("app.totals")
        events.append(rows(day=[2], n=[21]))
        events.compact()
        txn.delete("app.events", {"day": 1, "n": 10})
        assert column(txn.scan("app.events")) == [11, 12, 20]
    assert column(events) == [11, 12, 20, 21]


def test_a_transaction_that_has_read_nothing_sees_whole_commits_up_to_its_lock(store, events, totals):
    with store.transaction() as txn:
        txn.append("app.totals", rows(n=[2]))
        with store.transaction() as other:
            other.append("app.events", rows(day=[1], n=[12]))
            other.append("app.totals", rows(n=[3]))
        delete_ten(txn)
        totals.append(rows(n=[4]))
        assert (column(txn.scan("app.events")), column(txn.scan("app.totals"))) == ([11, 12, 20], [1, 2, 3])


def test_a_rename_hides_no_conflict(store, totals):
    with pytest.raises(txnstore.WriteConflictError), store.transaction() as txn:
        seen = txn.scan("app.totals").to_arrow()
        store.rename_table("app.totals", "app.sums")
        store.table("app.sums").append(rows(n=[2]))
        txn.overwrite("app.sums", seen)
    assert column(store.table("app.sums")) == [1, 2]


def test_a_name_that_has_gone_is_not_overwritten(store, events, totals):
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1], n=[12]))
        store.rename_table("app.totals", "app.sums")
        with pytest.raises(txnstore.NotFoundError, match=r"renamed to app\.sums"):
            txn.overwrite("app.totals", rows(n=[0]))
    assert (column(events), column(store.table("app.sums"))) == ([10, 11, 12, 20], [1])


def test_a_read_through_the_transactions_id_counts(store, totals):
    with pytest.raises(txnstore.WriteConflictError), store.transaction() as txn:
        count = store.ops.aggregate("app.totals", ["count(*)"], txn_id=txn.txn_id)["count(*)"]
        totals.append(rows(n=[2]))
        txn.overwrite("app.totals", rows(n=[count]))
    assert column(totals) == [1, 2]


def test_a_read_after_the_overwrite_counts(store, events, totals):
    with pytest.raises(txnstore.WriteConflictError), store.transaction() as txn:
        txn.scan("app.events")
        totals.append(rows(n=[2]))
        directory = txn.write_dir("app.totals", overwrite=True)
        pq.write_table(txn.scan("app.totals").to_arrow(), f"{directory}/p.parquet")
    assert column(totals) == [1, 2]


def test_a_rewrite_through_write_dir_reads_what_it_waited_for(store, totals):
    def rewrite():
        with store.transaction() as txn:
            directory = txn.write_dir("app.totals", overwrite=True)
            pq.write_table(txn.scan("app.totals").to_arrow(), f"{directory}/p.parquet")

    with store.transaction() as appender:
        appender.append("app.totals", rows(n=[2]))
        rewritten = in_thread(rewrite)
        until_waiting(store)
    rewritten.result()
    assert column(totals) == [1, 2]


def test_rows_that_were_adopted_after_the_snapshot_are_not_overwritten_unseen(store, lake, tmp_path, totals):
    (tmp_path / "theirs").mkdir()
    put(tmp_path / "theirs", n=[5])
    with pytest.raises(txnstore.WriteConflictError, match="adopted"), store.transaction() as txn:
        txn.scan("app.totals")
        adopted = store.create_table("app.theirs", location=tmp_path / "theirs", adopt=True)
        txn.append("app.theirs", rows(n=[6]))
        txn.overwrite("app.theirs", txn.scan("app.theirs"))
    assert column(adopted) == [5]


@pytest.mark.parametrize(("overwrite", "left"), [(False, [11, 13, 20]), (True, [13, 20])])
def test_an_edit_sees_the_files_of_its_own_write_dir(store, events, overwrite, left):
    with store.transaction() as txn:
        put(txn.write_dir("app.events", {"day": 1}, overwrite=overwrite), n=[12, 13])
        txn.delete("app.events", {"n": [10, 12]})
    assert column(events) == left


def test_a_read_sees_the_files_of_its_own_write_dir_and_more_can_follow(store, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1})
        assert txn.aggregate("app.events", ["count(*)"]) == {"count(*)": 3}
        put(directory, n=[12])
        assert txn.aggregate("app.events", ["count(*)"]) == {"count(*)": 4}
        put(directory, "q", n=[13])
    assert column(events) == [10, 11, 12, 13, 20]


def test_a_read_of_another_partition_leaves_a_directory_alone(store, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1}, overwrite=True)
        put(directory, n=[1])
        assert column(txn.scan("app.events", partitions={"day": 2})) == [20]
        put(directory, "q", n=[2])
    assert column(events) == [1, 2, 20]


def test_add_files_can_name_the_files_that_a_read_found(store, lake, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1})
        put(directory, n=[12])
        (path,) = [path for path in txn.files("app.events") if path.startswith(directory)]
        with pytest.raises(txnstore.InvalidArgumentError, match="left out"):
            txn.add_files("app.events", [], partition={"day": 1})
        txn.add_files("app.events", [{"name": "p.parquet", "size": (lake / path).stat().st_size}], partition={"day": 1})
    assert column(events) == [10, 11, 12, 20]


@pytest.mark.parametrize(
    ("overwrite", "look", "name", "words"),
    [
        (False, delete_ten, "q", "after txnid:.* had edited it"),
        (False, lambda txn: txn.scan("app.events"), "p", "was changed"),
        (True, lambda txn: txn.scan("app.events"), "q", "joined other files"),
    ],
)
def test_a_file_that_comes_too_late_is_refused(store, events, overwrite, look, name, words):
    with pytest.raises(txnstore.InvalidArgumentError, match=words), store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1}, overwrite=overwrite)
        put(directory, n=[12])
        look(txn)
        put(directory, name, n=[13, 14, 15])
    assert column(events) == [10, 11, 20]


def test_an_edit_under_an_empty_directory_that_overwrites_is_refused(store, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1}, overwrite=True)
        with pytest.raises(txnstore.InvalidArgumentError, match="has no file yet"):
            delete_ten(txn)
        txn.delete("app.events", {"day": 2})
        put(directory, n=[1])
    assert column(events) == [1]


def rewrite_day_one(txn):
    txn.overwrite("app.events", txn.scan("app.events", partitions={"day": 1}), partitions="dynamic")


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "replace",
    [
        rewrite_day_one,
        lambda txn: txn.overwrite("app.events", rows(day=[2], n=[1]), partitions="all"),
        lambda txn: txn.write_dir("app.events", {"day": 1}, overwrite=True),
    ],
)
def test_a_file_that_comes_after_its_partition_was_overwritten_is_refused(store, events, overwrite, replace):
    with pytest.raises(txnstore.InvalidArgumentError, match="had overwritten"), store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1}, overwrite=overwrite)
        replace(txn)
        put(directory, n=[12])
    assert column(events) == [10, 11, 20]


def test_an_overwrite_replaces_the_files_that_came_before_it_and_closes_no_other_directory(store, events):
    with store.transaction() as txn:
        put(txn.write_dir("app.events", {"day": 1}), n=[12])
        txn.write_dir("app.events", {"day": 1}, overwrite=True)
        other = txn.write_dir("app.events", {"day": 2})
        txn.overwrite("app.events", rows(day=[1, 1], n=[1, 2]), partitions="dynamic")
        txn.delete("app.events", {"n": 2})
        put(other, n=[21])
    assert column(events) == [1, 20, 21]


@pytest.mark.parametrize(
    "add",
    [
        lambda txn: txn.append("app.totals", rows(n=[2])),
        lambda txn: put(txn.write_dir("app.totals"), n=[2]),
    ],
)
def test_a_rewrite_is_not_shown_rows_that_it_does_not_replace(store, totals, add):
    with store.transaction() as txn:
        directory = txn.write_dir("app.totals", overwrite=True)
        add(txn)
        with pytest.raises(txnstore.InvalidArgumentError, match="added after it"):
            txn.scan("app.totals")
        put(directory, n=[5])
        assert column(txn.scan("app.totals")) == [2, 5]
    assert column(totals) == [2, 5]


def test_a_change_that_keeps_a_recorded_files_size_is_refused(store, totals):
    with pytest.raises(txnstore.InvalidArgumentError, match="was changed after"), store.transaction() as txn:
        directory = txn.write_dir("app.totals")
        put(directory, n=[2])
        txn.scan("app.totals")
        put(directory, n=[3])
    assert column(totals) == [1]


def test_a_commit_that_is_tried_again_takes_the_files_that_came_since(store, events):
    with store.transaction() as txn:
        empty = txn.write_dir("app.events", {"day": 1}, overwrite=True)
        begun, unfinished = (txn.write_dir("app.events", {"day": day}) for day in (2, 3))
        put(begun, n=[21])
        pathlib.Path(unfinished, "p.parquet").write_bytes(b"PAR1")
        with pytest.raises(txnstore.InvalidArgumentError):
            txn.commit()
        put(empty, n=[12])
        put(unfinished, n=[30])
        put(begun, n=[29])
        with pytest.raises(txnstore.InvalidArgumentError, match="was changed after"):
            txn.commit()
        put(begun, n=[21])
        put(begun, "q", n=[22])
    assert column(events) == [12, 20, 21, 22, 30]


@pytest.mark.parametrize(
    ("edit", "left"),
    [
        (lambda txn: txn.delete("t", {"n": 1}), [2]),
        (lambda txn: txn.upsert("t", rows(n=[1.0, 3.0]), on=["n"]), [1, 2, 3]),
    ],
)
def test_an_edit_finds_the_columns_that_its_own_write_dir_gives_a_new_table(store, edit, left):
    table = store.create_table("t")
    with store.transaction() as txn:
        put(txn.write_dir("t"), n=[1, 2])
        edit(txn)
    assert column(table) == left


def test_a_statistic_and_rows_under_one_name_go_to_one_table(store, events, totals):
    with pytest.raises(txnstore.WriteConflictError, match="has taken its name"), store.transaction() as txn:
        txn.update_statistics("app.totals", {"custom-offset": 1})
        store.rename_table("app.totals", "app.sums")
        store.create_table("app.totals")
        delete_ten(txn)
        txn.append("app.totals", rows(n=[2]))
    assert "custom-offset" not in store.table("app.sums").list_statistics()
