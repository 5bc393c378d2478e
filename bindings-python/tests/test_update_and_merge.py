"""Updates and merges. `test_against_duckdb.py` has random ones, and the data scenarios the plain cases."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import compute

import txnstore
from support import column, in_thread, on_disk, rows

ROW_GROUP = 65_536


def counts(commit):
    return commit.inserted, commit.updated, commit.deleted


def by_id(table):
    return table.to_arrow().sort_by("id").to_pylist()


@pytest.fixture
def stock(store):
    table = store.create_table("stock")
    table.append(rows(id=[1, 2], n=pa.array([10, 20], pa.int16()), spot=[{"row": 1, "shelf": "a"}, None]))
    return table


def chunks(store, name):
    """The bytes of each row group's first column."""
    with store.read() as snapshot:
        paths = snapshot.files(name)
    found = []
    for path in paths:
        footer, content = pq.read_metadata(path), Path(path).read_bytes()
        for chunk in (footer.row_group(group).column(0) for group in range(footer.num_row_groups)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            found.append(content[start : start + chunk.total_compressed_size])
    return found


@pytest.mark.parametrize("gone", [0, ROW_GROUP + 1, 2 * ROW_GROUP + 9])
def test_row_groups_with_no_match_are_copied_and_the_figures_stay_exact(store, gone):
    ids = pa.arange(0, 2 * ROW_GROUP + 10)
    data = rows(id=ids, text=compute.if_else(compute.equal(ids, 0), None, ids.cast(pa.string())))
    table = store.create_table("t")
    table.append(data)
    before = chunks(store, "t")
    table.delete(f"id = {gone}")
    assert [old == new for old, new in zip(before, chunks(store, "t"), strict=True)].count(True) == 2

    left = data.filter(compute.field("id") != gone)
    assert table.to_arrow() == left
    figures = {
        f"{name}({of})": getattr(compute, name)(left[of]).as_py()
        for name in ["min", "max", "count"]
        for of in ["id", "text"]
    }
    figures["sum(id)"] = compute.sum(left["id"]).as_py()
    assert table.aggregate(list(figures)) == figures
    assert store.check() == []


def test_expressions_all_see_the_old_row(stock):
    stock.update(expressions={"id": "n", "n": "id"}, where="true")
    assert [(row["id"], row["n"]) for row in by_id(stock)] == [(10, 1), (20, 2)]


def test_a_field_is_set_alone(stock):
    stock.update({"spot.shelf": "b"}, where="spot.row = 1")
    assert [row["spot"] for row in by_id(stock)] == [{"row": 1, "shelf": "b"}, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": {"n": 40_000}}, "40000"),
        ({"values": {"n": "ten"}}, "ten"),
        ({"expressions": {"n": "n / 4"}}, "2.5"),
        ({"expressions": {"n": "n * 2000"}}, "40000"),
        ({"values": {"m": 1}}, '"m"'),
        ({"values": {"n": 1}, "expressions": {"n": "2"}}, '"n"'),
        ({}, "column"),
    ],
)
def test_an_update_that_would_lose_a_value_changes_nothing(stock, change, message):
    before = by_id(stock), on_disk(stock)
    with pytest.raises(txnstore.InvalidArgumentError, match=message):
        stock.update(**change, where="true")
    assert (by_id(stock), on_disk(stock)) == before


@pytest.mark.parametrize(
    "expressions",
    [
        {"exact": "exact / 2"},
        {"exact": "case when big < 0 then exact / 2 else exact end"},
        {"exact": "round(exact * narrow, 2)"},
        {"big": "coalesce(big, narrow)"},
        {"big": "cast(big / 1 as bigint)"},
    ],
)
def test_no_number_loses_digits_by_meeting_a_float(store, expressions):
    table = store.create_table("t")
    table.append(rows(exact=[Decimal("1.123456789012345678")], big=[2**53 + 1], narrow=pa.array([1], pa.float32())))
    with pytest.raises(txnstore.InvalidArgumentError, match="would lose digits"):
        table.update(expressions=expressions, where="true")
    assert table.update({"narrow": 0.1}, expressions={"big": "20000002 + narrow"}, where="big / 2 > exact").updated == 1
    assert column(table, "big") == [20_000_003]


def test_a_day_is_not_taken_for_24_hours_where_clocks_change(store):
    table, noon = store.create_table("t"), dt.datetime(2025, 3, 29, 11, tzinfo=dt.UTC)
    table.append(rows(due=pa.array([noon], pa.timestamp("us", "Europe/Paris"))))
    for later in ["due + interval '1 day'", "interval '1 week' + due", "due - interval '1 month'"]:
        with pytest.raises(txnstore.InvalidArgumentError, match="in hours"):
            table.update(expressions={"due": later}, where="true")
    table.update(expressions={"due": "due + interval '24 hours'"}, where="due < now() - interval '1 day'")
    assert column(table, "due") == [noon + dt.timedelta(days=1)]


def test_a_row_moves_to_a_new_partition_and_to_the_null_one(events):
    events.update(expressions={"day": "case when n = 10 then 7 end"}, where="day = 1")
    assert [column(events.scan(partitions={"day": day})) for day in (1, 2, 7, None)] == [[], [20], [10], [11]]


def test_a_frame_holds_the_keys_to_delete(events):
    assert counts(events.delete(pd.DataFrame({"day": [1, 2, 2], "n": [10, 11, 11]}))) == (0, 0, 1)
    assert column(events) == [11, 20]


def test_change_events_apply_in_any_order_and_again(stock):
    events = rows(id=[1, 3, 2, 1, 4, 4], n=[12, 30, 21, 11, 40, 41], op=list("uuduud"))
    apply = {"on": "id", "latest_by": "n", "delete_if": "source.op = $gone", "params": {"gone": "d"}}
    assert counts(stock.merge(events, **apply)) == (1, 1, 1)
    assert counts(stock.merge(events, **apply)) == (0, 0, 0)
    assert by_id(stock) == [{"id": 1, "n": 12, "spot": {"row": 1, "shelf": "a"}}, {"id": 3, "n": 30, "spot": None}]


@pytest.mark.parametrize("update", [["v"], {"v": "source.v"}])
def test_an_older_event_never_undoes_a_newer_one(store, update):
    table = store.create_table("t")
    table.append(rows(id=[1], v=[0], version=[5]))
    for version in (9, 7):
        event = rows(id=[1], v=[version], version=[version], unused=[0])
        table.merge(event, on="id", update=update, insert=False, latest_by="version")
    assert by_id(table) == [{"id": 1, "v": 9, "version": 9}]


def test_a_batch_of_no_events_changes_nothing(stock):
    assert counts(stock.merge(pd.DataFrame({"id": [], "op": []}), on="id", delete_if="op = 'd'")) == (0, 0, 0)
    assert stock.to_arrow().column_names == ["id", "n", "spot"]


def test_a_fraction_in_a_parameter_is_added_to_a_decimal_as_it_is_written(store):
    table = store.create_table("t")
    table.append(rows(n=[Decimal("1.10")]))
    table.update(expressions={"n": "n + $more"}, where="true", params={"more": 0.1})
    assert column(table) == [Decimal("1.20")]


def test_a_merge_adds_columns_only_on_request(stock):
    data = rows(id=[1], colour=["red"], op=["u"])
    with pytest.raises(txnstore.InvalidArgumentError, match="colour"):
        stock.merge(data, on="id", update_if="source.op = 'u'")
    stock.merge(data, on="id", update_if="source.op = 'u'", add_columns=True)
    assert stock.to_arrow().column_names == ["id", "n", "spot", "colour"]
    assert column(stock, "colour") == ["red", None]


def test_a_source_that_fails_changes_nothing(stock):
    def batches():
        yield pa.record_batch({"id": [1], "n": [0]})
        raise OSError("the line went down")

    before = by_id(stock), on_disk(stock)
    with pytest.raises(Exception, match="the line went down"):
        stock.merge(pa.RecordBatchReader.from_batches(rows(id=[1], n=[0]).schema, batches()), on="id")
    assert (by_id(stock), on_disk(stock)) == before


def test_the_history_says_what_each_edit_did(stock):
    stock.update({"n": 0}, where="id = 1", label="recount")
    stock.merge(rows(id=[2, 3, 4], n=[1, 1, 1]), on="id")
    stock.delete("id > 1")
    entries = [(entry.operation, counts(entry)) for entry in stock.history()[:4]]
    assert entries == [("delete", (0, 0, 3)), ("merge", (2, 1, 0)), ("update", (0, 1, 0)), ("append", (2, 0, 0))]
    assert stock.history()[2].label == "recount"


def test_a_write_waits_for_a_lock_no_longer_than_its_timeout(store, stock):
    with store.transaction() as other:
        other.delete("stock", "id = 1")
        with pytest.raises(txnstore.LockTimeoutError):
            in_thread(lambda: stock.update({"n": 0}, where="true", timeout=0.01)).result()
    assert column(stock) == [20]
