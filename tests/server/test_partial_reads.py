"""Python exits cleanly while Arrow's threads are still reading ahead through a server."""

import signal
import subprocess
import sys
import textwrap

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import txnstore
from serving import Server

PRELUDE = """
import sys, txnstore
table = txnstore.open(sys.argv[1]).table("t")
rows = table.dataset()
"""

# What is done, and the status that Python should end with.
ENDINGS = {
    "head": ("rows.head(1)", 0),
    "batches": ("batches = rows.to_batches(); next(batches)", 0),
    "reader": ("reader = rows.scanner().to_reader(); reader.read_next_batch()", 0),
    "exception": ("for batch in rows.to_batches(): raise ValueError", 1),
    "ctrl-c": ("import signal\nfor batch in rows.to_batches(): signal.raise_signal(signal.SIGINT)", -signal.SIGINT),
    "duckdb limit": ("import duckdb; duckdb.sql('from rows limit 1').fetchall()", 0),
    "duckdb cursor": ("import duckdb; cursor = duckdb.execute('from rows'); cursor.fetchone()", 0),
    "duckdb scan": ("import duckdb; scan = table.scan(); cursor = duckdb.execute('from scan'); cursor.fetchone()", 0),
    "polars": ("import polars; polars.scan_pyarrow_dataset(rows).head(1).collect()", 0),
    "fragment": ("batches = next(rows.get_fragments()).to_batches(); next(batches)", 0),
    "union": ("import pyarrow.dataset; pyarrow.dataset.dataset([rows, rows]).head(1)", 0),
    "asyncio": (
        """
        import asyncio, txnstore.aio
        async def main():
            table = await (await txnstore.aio.open(sys.argv[1])).table("t")
            await asyncio.to_thread((await table.dataset()).head, 1)
        asyncio.run(main())
        """,
        0,
    ),
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    lake = tmp_path_factory.mktemp("partial") / "lake"
    with txnstore.open(lake) as store:
        table = store.create_table("t")
        for file in range(12):
            table.append(pa.table({"file": [file] * 50_000, "n": range(50_000)}))
    with Server(lake, "--no-maintenance") as server:
        yield server.url


@pytest.mark.parametrize("ending", ENDINGS)
def test_python_exits_cleanly(url, ending):
    code, status = ENDINGS[ending]
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr


def test_an_exit_handler_reads_new_streams_whole_and_is_refused_older_ones(url):
    handler = """
        import atexit

        @atexit.register
        def last():
            print(txnstore.open(sys.argv[1]).table("t").dataset().to_table().num_rows)
            begun.read_all()
    """
    begin = "import pyarrow; begun = pyarrow.RecordBatchReader.from_stream(table.scan())"
    command = [sys.executable, "-c", textwrap.dedent(handler) + PRELUDE + begin, url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout == "600000\n", done.stderr
    assert "Python is exiting" in done.stderr


def test_no_thread_of_arrows_runs_python_for_a_query(url, monkeypatch):
    with txnstore.open(url) as store:
        rows = store.table("t").dataset()
        monkeypatch.delattr(type(rows.filesystem.handler), "_copy")
        assert rows.to_table(["n"], ds.field("file") == 3).num_rows == 50_000
        with pytest.raises(AttributeError, match="_copy"):
            next(rows.get_fragments()).to_table()


def test_fragments_are_the_files_themselves(url):
    with txnstore.open(url) as store:
        rows = store.table("t").dataset()
        [fragment] = rows.get_fragments(ds.field("file") == 3)
        assert fragment.path == rows.files[3]
        assert fragment.metadata.row_group(0).column(0).statistics.max == 3
        assert fragment.to_table()["n"].to_pylist() == list(range(50_000))
