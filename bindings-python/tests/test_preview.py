"""A table shows its first rows, and gives all of them, without a scan being spelt out."""

import polars as pl
import pyarrow as pa

import awkward
from support import rows


def test_a_table_gives_its_rows_in_each_form(store, events):
    expected = {"day": [1, 1, 2], "n": [10, 11, 20]}
    assert events.to_arrow().to_pydict() == pa.table(events).to_pydict() == expected
    assert events.to_pandas().to_dict("list") == expected
    assert events.to_polars().to_dict(as_series=False) == pl.DataFrame(events).to_dict(as_series=False) == expected
    with store.read() as snapshot:
        events.append(rows(day=[3], n=[30]))
        frames = [read("app.events") for read in [snapshot.to_arrow, snapshot.to_pandas, snapshot.to_polars]]
    assert [len(frame) for frame in frames] == [3, 3, 3]


def test_head_is_a_scan_of_the_first_rows(store):
    table = store.create_table("t")
    table.append(rows(n=range(3)))
    table.append(rows(n=range(3, 20)))
    assert table.head().to_arrow()["n"].to_pylist() == list(range(10))
    assert [table.head(n).to_arrow().num_rows for n in [0, 4, 99]] == [0, 4, 20]


def test_repr_shows_the_size_the_schema_and_the_first_rows(store):
    table = store.create_table("t", partition_keys=["k"])
    table.append(rows(k=[1] * 1200, text=["NULL", None, "a, b"] * 400))
    _, summary, *columns = repr(table).splitlines()
    assert summary.startswith("1,200 rows, 1 file, ")
    assert summary.endswith(", 2 columns, partitioned by k")
    assert columns == ["  k     int64   1, 1, 1, 1, 1", "  text  string  'NULL', NULL, 'a, b', 'NULL', NULL"]
    assert table._repr_html_().count("<tr>") == 6


def test_a_users_text_acts_on_neither_a_page_nor_a_terminal(store):
    table = store.create_table("t", partition_keys=["<i>"])
    table.append(pa.table({"<i>": ["<script>"], "a\nb": ["\x1b[2J\u202e"], "s": [{"<b>": "<img>"}]}))
    page, text = table._repr_html_(), repr(table)
    assert not any(tag in page for tag in ["<i>", "<script>", "<b>", "<img>"])
    assert "&lt;script&gt;" in page
    assert len(text.splitlines()) == 5
    assert all(line.isprintable() for line in text.splitlines())


def test_wide_tables_and_long_values_are_cut_short(store):
    table = store.create_table("t")
    long = {"text": ["x" * 100_000], "bytes": [b"x" * 100_000], "list": [list(range(10_000))], "n" * 200: [1]}
    table.append(pa.table({**long, **{f"c{place}": [place] for place in range(96)}}))
    _, *lines = repr(table).splitlines()
    assert (len(lines), lines[-1]) == (32, "and 70 more columns")
    assert max(map(len, lines)) <= 120
    assert len(table._repr_html_()) < 3000


def test_every_type_is_shown(store):
    columns = [awkward.array(values[:1], given) for given, _, values in awkward.TYPES]
    for start in range(0, len(columns), 30):
        table = store.create_table(f"t{start}")
        table.append(pa.table({f"c{place}": column for place, column in enumerate(columns[start : start + 30])}))
        assert table._repr_html_().count("<td>") == len(columns[start : start + 30])


def test_a_table_with_no_rows_or_that_is_gone_is_still_shown(store):
    table = store.create_table("t", schema={"n": "int64"})
    assert repr(table).splitlines()[1:] == ["0 rows, 0 files, 0 bytes, 1 column", "  n  int64"]
    store.drop_table("t")
    assert "It cannot be shown: there is no table default.t" in repr(table)
    assert "It cannot be shown" in table._repr_html_()
