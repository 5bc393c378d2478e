"""Tags, a table's own retention, and what holds the cleaner back."""

import datetime

import pytest

import txnstore
from support import column, on_disk, rows
from txnstore._testing import open_with_clock

HOUR = 3600 * 1000
DAY = 24 * HOUR


@pytest.fixture
def timed(lake):
    store, clock = open_with_clock(lake)
    yield store, clock
    assert store.check() == []
    store.close()


def at(store, name="t", **when):
    with store.read(**when) as snapshot:
        return column(snapshot.scan(name))


def erase(store, **options):
    done = store.maintain(retention_ms=0, **options)
    assert done.failures == []
    return done


@pytest.mark.parametrize("merge_on_read", [False, True])
def test_a_tag_keeps_its_moment_and_only_its_files(store, merge_on_read):
    table = store.create_table("t", merge_on_read=merge_on_read)
    table.append(rows(n=[1, 2, 3]))
    table.delete("n = 1")
    table.update_statistics({"custom-place": 1})
    needed, commit = on_disk(table), store.tag("q1")
    table.delete("n = 2")
    for n in range(4, 8):
        table.overwrite(rows(n=[n]))
        table.update_statistics({"custom-place": n})
    assert [held.tag for held in erase(store).held_back] == ["q1"]
    assert store.tags() == {"q1": commit}
    assert at(store, tag="q1") == at(store, as_of=commit) == [2, 3]
    with store.read(tag="q1") as then:
        assert then.aggregate("t", ["count(*)"]) == {"count(*)": 2}
        assert then.list_statistics("t")["custom-place"].value == 1
    assert len(on_disk(table)) == 2 and set(on_disk(table)) & set(needed)
    with pytest.raises(txnstore.NotFoundError, match="past the retention"):
        store.read(as_of=commit + 1)

    store.drop_tag("q1")
    assert erase(store).held_back == []
    assert len(on_disk(table)) == 1


def test_a_tag_keeps_the_deletions_of_a_file_that_was_linked_and_then_purged(store):
    store.ops.set_conf({"target_file_size": 1024})
    table = store.create_table("t", merge_on_read=True)
    table.append(rows(n=range(5000)))
    table.delete("n = 0")
    store.tag("early")
    for n in range(12):
        table.append(rows(n=[-1 - n]))
    store.maintain()
    table.delete("n = 1")
    store.tag("late")
    table.delete("n < 100")
    erase(store)
    assert at(store, tag="late") == [*range(-12, 0), *range(2, 5000)]
    store.drop_tag("late")
    erase(store)
    assert at(store, tag="early") == list(range(1, 5000))


def test_a_tag_keeps_an_emptied_partition_and_a_dropped_table(store):
    table = store.create_table("t", partition_keys=["day"])
    table.append(rows(day=[1, 2], n=[1, 2]))
    store.tag("before")
    table.delete({"day": 1})
    table.append(rows(day=[3], n=[3]))
    erase(store)
    assert at(store, tag="before") == [1, 2]
    location = table.location
    store.drop_table("t")
    assert [held.tag for held in erase(store).held_back] == ["before"]
    assert at(store, tag="before") == [1, 2]
    assert sum(name.endswith(".parquet") for name in on_disk(location)) == 2
    store.drop_tag("before")
    store.maintain(retention_ms=0, tables=["t"])
    assert on_disk(location) == []


def test_a_tag_of_some_tables_keeps_no_other(store):
    for name in "tu":
        store.create_table(name).append(rows(n=[1]))
    store.tag("only-t", tables=["t"])
    for read in [lambda: at(store, "u", tag="only-t"), lambda: store.read(["u"], tag="only-t")]:
        with pytest.raises(txnstore.NotFoundError, match=r"keep|kept"):
            read()
    for name in "tu":
        store.table(name).overwrite(rows(n=[2]))
    assert [(held.table, held.tag) for held in erase(store).held_back] == [("default.t", "only-t")]
    assert (at(store, tag="only-t"), len(on_disk(store.table("u")))) == ([1], 1)


def test_a_restore_to_a_tag_takes_back_only_the_statistics_that_came_with_rows(store):
    table = store.create_table("t")
    with store.transaction() as txn:
        txn.append("t", rows(n=[1]))
        txn.update_statistics("t", {"custom-place": 1})
    store.tag("good")
    with store.transaction() as txn:
        txn.overwrite("t", rows(n=[2]))
        txn.update_statistics("t", {"custom-place": 2})
    table.update_statistics({"custom-owner": "ada"})
    erase(store)
    table.restore(tag="good")
    values = {name: found.value for name, found in table.list_statistics().items() if not found.reserved}
    assert (column(table), values) == ([1], {"custom-place": 1, "custom-owner": "ada"})


def test_a_tag_that_holds_history_keeps_a_consumers_place(timed):
    store, clock = timed
    table = store.create_table("t")
    place = store.tag("consumer", tables=["t"], hold_history=True)
    first = table.append(rows(n=[1])).commit_number
    table.overwrite(rows(n=[2]))
    clock.advance(3 * DAY)
    assert [held.tag for held in store.maintain().held_back] == ["consumer"]
    assert table.changes(place).to_arrow()["n"].to_pylist() == [1, 1, 2]
    assert at(store, as_of=first) == [1]
    assert len(table.history()) == 2
    store.tag("consumer", tables=["t"], hold_history=True, replace=True)
    assert store.maintain().files_deleted == 1


def test_an_open_snapshot_outlives_its_tag(store):
    table = store.create_table("t")
    table.append(rows(n=[1]))
    store.tag("v1")
    table.overwrite(rows(n=[2]))
    erase(store)
    with store.read(tag="v1") as snapshot:
        store.drop_tag("v1")
        assert [held.txn_id for held in erase(store).held_back] == [snapshot.txn_id]
        assert column(snapshot.scan("t")) == [1]


def test_a_backup_has_the_tags(store, tmp_path):
    kept, dropped = store.create_table("t", primary_key=["n"]), store.create_table("gone")
    kept.append(rows(n=[1, 2]))
    kept.append(rows(n=[3]))
    dropped.append(rows(n=[9]))
    store.tag("v1")
    kept.delete("n = 3")
    place = store.tag("consumer", tables=["t"], hold_history=True)
    kept.delete("n = 1")
    store.drop_table("gone")
    store.backup(tmp_path / "copy")
    with txnstore.open(tmp_path / "copy") as copy:
        assert copy.check(deep=True) == []
        assert (at(copy, tag="v1"), at(copy, "gone", tag="v1"), at(copy)) == ([1, 2, 3], [9], [2])
        assert column(copy.table("t").changes(place)) == [1]


def test_mistakes_with_tags_are_named(store):
    table = store.create_table("t")
    old = table.append(rows(n=[1])).commit_number
    store.tag("2025-q1")
    table.overwrite(rows(n=[2]))
    erase(store)
    for call, error, words in [
        (lambda: store.tag("2025-q1"), txnstore.AlreadyExistsError, "replace"),
        (lambda: store.tag(" "), txnstore.InvalidArgumentError, "blank"),
        (lambda: store.tag("x", tables=[]), txnstore.InvalidArgumentError, "no table"),
        (lambda: store.tag("x", as_of=old, hold_history=True), txnstore.NotFoundError, "past the retention"),
        (lambda: store.read(tag="2025-q2"), txnstore.NotFoundError, "2025-q1"),
        (lambda: store.drop_tag("x"), txnstore.NotFoundError, "no tag"),
        (lambda: store.read(as_of=old, tag="2025-q1"), txnstore.InvalidArgumentError, "not both"),
        (lambda: table.restore(), txnstore.InvalidArgumentError, "as_of or tag"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert list(store.tags()) == ["2025-q1"]


def test_a_tag_takes_the_right_to_change_its_tables(store):
    store.create_table("app.t"), store.create_table("hr.t")
    store.ops.grant("ada", "modify", database="app")
    store.tag("secret", tables=["hr.t"])
    ada = store.acting_as("ada")
    ada.tag("mine", tables=["app.t"])
    assert list(ada.tags()) == ["mine"]
    for call in [
        lambda: ada.tag("all"),
        lambda: ada.drop_tag("secret"),
        lambda: ada.tag("secret", tables=["app.t"], replace=True),
    ]:
        with pytest.raises(txnstore.PermissionDeniedError):
            call()


def test_each_table_goes_by_its_own_retention(timed):
    store, clock = timed
    retentions = {"short": "1h", "usual": None, "long": str(30 * DAY)}
    for name, retention in retentions.items():
        store.create_table(name, properties={"retention_ms": retention} if retention else {}).append(rows(n=[1]))
    then = store.read().commit_number
    time = datetime.datetime.fromtimestamp(store.table("long").history()[0].time_ms / 1000, datetime.timezone.utc)
    clock.advance(1000)
    for name in retentions:
        store.table(name).overwrite(rows(n=[2]))

    def with_a_past():
        store.maintain()
        found = [name for name in retentions if len(on_disk(store.table(name))) == 2]
        for name in retentions:
            for when in (then, time):
                if name in found:
                    assert at(store, name, as_of=when) == [1]
                else:
                    with pytest.raises(txnstore.NotFoundError):
                        at(store, name, as_of=when)
        return found

    for wait, expected in [(0, ["short", "usual", "long"]), (2 * HOUR, ["usual", "long"]), (DAY, ["long"])]:
        clock.advance(wait)
        assert with_a_past() == expected
    assert len(store.table("long").history()) == 2
    assert column(store.table("long").changes(then)) == [1, 2]
    clock.advance(30 * DAY)
    assert with_a_past() == []


def test_a_longer_retention_brings_nothing_back(timed):
    store, clock = timed
    table = store.create_table("t")
    old = table.append(rows(n=[1])).commit_number
    table.overwrite(rows(n=[2]))
    clock.advance(2 * DAY)
    store.maintain()
    table.alter(properties={"retention_ms": "30d"})
    with pytest.raises(txnstore.NotFoundError):
        at(store, as_of=old)
    with pytest.raises(txnstore.InvalidArgumentError, match="retention_ms"):
        table.alter(properties={"retention_ms": "a month"})


def test_erasing_in_one_table_leaves_the_past_of_the_others(store):
    for name in "tu":
        store.create_table(name, primary_key=["n"]).append(rows(n=[1, 2]))
    then = store.read().commit_number
    for name in "tu":
        store.table(name).delete("n = 1")
    assert erase(store, tables=["t"]).held_back == []
    assert at(store, "u", as_of=then) == [1, 2]
    for call in [
        lambda: at(store, "t", as_of=then),
        lambda: store.table("t").restore(then),
        lambda: store.tag("too-late", as_of=then),
    ]:
        with pytest.raises(txnstore.NotFoundError, match=r"retention of default\.t"):
            call()
    with pytest.raises(txnstore.NotFoundError, match="no table"):
        erase(store, tables=["typo"])
