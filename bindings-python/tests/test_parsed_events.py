"""A list of dicts takes rows as a JSON parser gives them."""

import datetime as dt
from decimal import Decimal

import pytest

import txnstore

UTC = dt.timezone.utc


def written(store, type_name, value):
    table = store.create_table("t", schema={"v": type_name})
    table.append([{"v": None}, {"v": value}])
    return table.to_arrow()["v"].to_pylist()[1]


@pytest.mark.parametrize(
    ("type_name", "text", "expected"),
    [
        ("date", "2025-03-01", dt.date(2025, 3, 1)),
        ("date", "2025-03-01T00:00:00.000Z", dt.date(2025, 3, 1)),
        ("time[us]", "09:30:00.25", dt.time(9, 30, 0, 250_000)),
        ("timestamp[us]", "2025-03-01 09:30", dt.datetime(2025, 3, 1, 9, 30)),
        ("timestamp[us]", "2025-03-01T09:30:00Z", dt.datetime(2025, 3, 1, 9, 30)),
        ("timestamp[us]", "2025-03-01T09:30:00+0000", dt.datetime(2025, 3, 1, 9, 30)),
        ("timestamp[us]", "2025-03-01T09:30:00+00", dt.datetime(2025, 3, 1, 9, 30)),
        ("timestamp[us]", "2025-03-01T09:30:00-00:00", dt.datetime(2025, 3, 1, 9, 30)),
        ("timestamp[us,UTC]", "2025-03-01T09:30:00+05:30", dt.datetime(2025, 3, 1, 4, tzinfo=UTC)),
        ("timestamp[us,UTC]", "2025-03-01T09:30:00+0530", dt.datetime(2025, 3, 1, 4, tzinfo=UTC)),
        ("timestamp[us,UTC]", "2025-03-01T09:30:00-02", dt.datetime(2025, 3, 1, 11, 30, tzinfo=UTC)),
        ("duration[us]", "-P1DT2H3M4.5S", -dt.timedelta(days=1, hours=2, minutes=3, seconds=4.5)),
        ("list<struct<on:date>>", [{"on": "2025-03-01"}], [{"on": dt.date(2025, 3, 1)}]),
        ("map<date,date>", {"2025-03-01": "2025-03-02"}, [(dt.date(2025, 3, 1), dt.date(2025, 3, 2))]),
        ("string", "2025-03-01", "2025-03-01"),
    ],
)
def test_a_declared_time_takes_iso_text(memory, type_name, text, expected):
    assert written(memory, type_name, text) == expected


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": [1, 2.0, None, {}], "a": 'é"'}, '{"b":[1,2.0,null,{}],"a":"é\\""}'),
        ([2**70, Decimal("1.50"), 1e300, True], f"[{2**70},1.50,1e300,true]"),
        ({"on": dt.date(2025, 3, 1)}, '{"on":"2025-03-01"}'),
        (7, "7"),
        ('{"as": "text"}', '{"as": "text"}'),
    ],
)
def test_a_json_column_takes_what_its_text_would_hold(memory, value, text):
    assert written(memory, "json", value) == text


@pytest.mark.parametrize(
    ("type_name", "value", "words"),
    [
        ("date", "01-03-25", "as in 2025-03-01"),
        ("date", "2025-02-30", "as in 2025-03-01"),
        ("date", "2025-03-01T09:00:00Z", "not a date"),
        ("timestamp[us,UTC]", "2025-03-01T09:30:00", "it has no zone"),
        ("timestamp[us,UTC]", "2025-03-01T09:30:00+530", "write it as in"),
        ("timestamp[us]", "2025-03-01T09:30:00+02:00", "its offset would be lost"),
        ("date", "2025-03-01T01:00:00+01:00", "its offset would be lost"),
        ("timestamp[ms]", "2025-03-01T09:30:00.0001", "fraction of a second is too fine"),
        ("duration[ms]", "PT0.0001S", "fraction of a second is too fine"),
        ("duration[us]", "P1M", "as in PT1H30M"),
        ("duration[us]", "PT", "as in PT1H30M"),
        ("json", {"a": float("nan")}, "not a value of type json"),
        ("json", {"a": b"bytes"}, "not a value of type json"),
        ("json", {1: 2}, "must be text"),
        ("json", "plain words", "is not JSON"),
    ],
)
def test_what_would_be_changed_or_guessed_is_refused(memory, type_name, value, words):
    with pytest.raises(txnstore.InvalidArgumentError, match=words) as refusal:
        written(memory, type_name, value)
    assert (refusal.value.context["column"], refusal.value.context["row"]) == ("v", 1)
    assert memory.table("t").to_arrow().num_rows == 0


def test_a_filter_and_an_update_take_what_a_row_does(memory):
    table = memory.create_table("t", schema={"p": "date", "d": "date", "j": "json"}, partition_keys=["p"])
    midnight = "2025-03-01T00:00:00Z"
    table.append([{"p": midnight, "d": "2025-03-01", "j": j} for j in ({"date": "2025-03-01"}, [1, 2], 1)])
    table.update({"d": "2025-03-02", "j": {"a": 2}}, where={"p": midnight, "j": {"date": "2025-03-01"}})
    assert table.scan(where={"d": "2025-03-02"}).to_arrow()["j"].to_pylist() == ['{"a":2}']
    with pytest.raises(txnstore.InvalidArgumentError, match="any_of"):
        table.delete({"j": [1, 2]})
    assert table.scan(where={"j": {"any_of": [[1, 2]]}}).to_arrow()["j"].to_pylist() == ["[1,2]"]
    assert table.delete({"j": ["1", "[1,2]"]}).rows == 2
