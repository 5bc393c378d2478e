"""history, as_of and restore."""

import datetime as dt
import os

import pytest

import txnstore
from support import column, rows
from txnstore._testing import open_with_clock

HOUR = 3_600_000


def at(ms):
    return dt.datetime.fromtimestamp(ms / 1000, dt.UTC)


def test_the_history_lists_a_tables_own_commits(store, events):
    other = store.create_table("other")
    with store.transaction(label="fix") as txn:
        txn.delete("app.events", {"n": [10, 20]})
        txn.append("other", rows(n=[1]))
    events.compact()
    commit = events.upsert(rows(day=[1], n=[5]), on="n")
    listed = events.history()
    assert [(entry.operation, entry.rows, entry.label) for entry in listed] == [
        ("upsert", 1, None),
        ("delete", 2, "fix"),
        ("append", 3, None),
    ]
    assert (listed[0].commit_number, listed[0].txn_id) == (commit.commit_number, commit.txn_id)
    assert (events.history(1), events.history(0), len(other.history())) == (listed[:1], [], 1)


def test_a_past_snapshot_has_the_names_schemas_and_statistics_of_its_moment(store, events):
    events.update_statistics({"custom-a": 1})
    then = events.history()[0].commit_number
    events.append(rows(day=[3], n=[30], note=["new"]), add_columns=True)
    events.update_statistics({"custom-a": 2})
    events.compact()
    store.rename_table("app.events", "app.renamed")
    store.drop_table("app.renamed")
    store.create_table("app.events").append(rows(other=[1]))
    store.maintain()
    for tables in [None, ["app.events"]]:
        with store.read(tables, as_of=then) as past:
            assert (past.commit_number, past.schema("app.events").names) == (then, ["day", "n"])
            assert column(past.scan("app.events")) == [10, 11, 20]
            assert past.aggregate("app.events", ["max(n)"]) == {"max(n)": 20}
            assert past.list_statistics("app.events")["custom-a"].value == 1
            with pytest.raises(txnstore.InvalidArgumentError, match="as_of"):
                store.ops.allocate_write_id(past.txn_id, "app.events")


def test_a_time_means_the_last_commit_up_to_it(lake):
    store, clock = open_with_clock(lake)
    table = store.create_table("t")
    for n in range(20):
        clock.advance(HOUR)
        table.append(rows(n=[n]))
    times = [entry.time_ms for entry in reversed(table.history())]
    for count, time in enumerate(times, 1):
        for ms, expected in [(time, count), (time - 1, count - 1)]:
            assert store.read(as_of=at(ms)).aggregate("t", "count(*)") == {"count(*)": expected}
    with pytest.raises(txnstore.InvalidArgumentError, match="future"):
        store.read(as_of=at(times[-1] + 1))

    clock.advance(14 * HOUR + 1)
    oldest = table.history()[10].commit_number
    for too_old in [oldest - 1, at(times[9])]:
        with pytest.raises(txnstore.NotFoundError, match=f"oldest available is commit {oldest}") as refusal:
            store.read(as_of=too_old)
    oldest_time = at(refusal.value.context["oldest_time_ms"])
    assert store.read(as_of=oldest).commit_number == store.read(as_of=oldest_time).commit_number == oldest


@pytest.mark.parametrize("as_of", [-1, 10**6, 1.5, "yesterday", True, dt.datetime(2020, 1, 1), dt.date(2020, 1, 1)])
def test_a_bad_point_is_refused(store, events, as_of):
    for use in [lambda: store.read(as_of=as_of), lambda: events.restore(as_of)]:
        with pytest.raises(txnstore.InvalidArgumentError, match="as_of"):
            use()
    assert (len(events.history()), store.ops.count_open_txns()) == (1, 0)


def test_cleaning_early_ends_the_past_but_spares_a_snapshot_of_it(store, events):
    then = events.history()[0].commit_number
    events.overwrite(rows(day=[1], n=[1]), partitions="all")
    with store.read(as_of=then) as past:
        assert store.maintain(retention_ms=0).files_deleted == 0
        assert column(past.scan("app.events")) == [10, 11, 20]
    # Two data files, and the marker in the empty base of the partition that has gone.
    assert store.maintain(retention_ms=0).files_deleted == 3
    with pytest.raises(txnstore.NotFoundError, match="retention"):
        events.restore(then)


def test_a_restore_links_files_leaves_the_unchanged_and_can_be_undone(store, events):
    good, files = events.history()[0].commit_number, store.read().files("app.events")
    bad = events.overwrite(rows(day=[1, 3], n=[0, 0], note=["x", "y"]), partitions="dynamic", add_columns=True)
    store.rename_table("app.events", "app.renamed")
    table = store.table("app.renamed")
    assert table.restore(good).rows == 2
    restored = store.read().files("app.renamed")
    assert restored[1] == files[1] and os.path.samefile(restored[0], files[0])
    assert table.aggregate(["sum(n)", "count(note)"]) == {"sum(n)": 41, "count(note)": 0}
    assert (table.partitions(), table.history()[0].operation) == (["day=1", "day=2"], "restore")
    table.restore(bad.commit_number)
    store.maintain(retention_ms=0)
    assert column(table) == [0, 0, 20]


def test_a_table_cannot_be_restored_to_before_it_was_made(store, events):
    with pytest.raises(txnstore.NotFoundError, match="did not exist yet"):
        store.create_table("later").restore(events.history()[0].commit_number)


def test_the_history_names_each_kind_of_write_that_did_something(store, events):
    def described(*calls):
        with store.transaction() as txn:
            for method, *arguments, options in calls:
                getattr(txn, method)("app.events", *arguments, **options)
        (entry,) = events.history(1)
        return entry.operation, entry.rows

    append, delete_none = ("append", rows(day=[1], n=[7]), {}), ("delete", {"n": -1}, {})
    upsert = ("upsert", rows(day=[1, 1], n=[7, 8]), {"on": ["n"]})
    overwrite = ("overwrite", rows(day=[2], n=[9]), {"partitions": "dynamic"})
    assert described(upsert, delete_none) == ("upsert", 2)
    assert described(delete_none) == ("delete", 0)
    assert described(("delete", {"n": [10, 11]}, {}), append, append) == ("delete+append", 4)
    assert described(overwrite, append) == ("overwrite+append", 2)
    assert described(overwrite, ("append", rows(day=[2], n=[7]), {})) == ("overwrite", 2)


def test_a_restore_takes_back_the_statistics_that_were_committed_with_rows(store, events):
    def load(**values):
        with store.transaction() as txn:
            txn.append("app.events", rows(day=[1], n=[0]))
            txn.update_statistics("app.events", {f"custom-{name}": value for name, value in values.items()})
            return txn.commit().commit_number

    def custom():
        return {name[7:]: found.value for name, found in events.list_statistics().items() if name.startswith("custom-")}

    first = load(offset=1)
    events.update_statistics({"custom-owner": "ana"})
    with store.transaction() as txn:
        txn.update_statistics("app.events", {"custom-checked": True})
    last = load(offset=2, source="s3")
    events.restore(first)
    assert custom() == {"offset": 1, "owner": "ana", "checked": True}
    events.restore(last)
    assert custom() == {"offset": 2, "source": "s3", "owner": "ana", "checked": True}
