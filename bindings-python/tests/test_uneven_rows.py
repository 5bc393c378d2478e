"""A few large rows among many small ones are read and written in bounded batches."""

import mmap

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import rows

LARGE, SMALL, LARGE_BYTES = 150, 20_000, 1 << 18


def uneven():
    """As a dictionary, so that the test itself holds the large value once."""
    keys = pa.array([0] * 10 + [1] * LARGE + [0] * SMALL, pa.int32())
    return rows(n=range(len(keys)), blob=pa.DictionaryArray.from_arrays(keys, [b"", b"x" * LARGE_BYTES]))


def assert_read_in_bounds(table, first=0):
    numbers, sizes = [], []
    for batch in pa.RecordBatchReader.from_stream(table.scan()):
        numbers += batch["n"].to_pylist()
        sizes.append(pc.sum(pc.binary_length(batch["blob"])).as_py())
    assert numbers == list(range(first, 10 + LARGE + SMALL))
    assert sum(sizes) == LARGE * LARGE_BYTES
    assert max(sizes) <= 32 << 20


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_another_writers_file(store, tmp_path, use_dictionary):
    (tmp_path / "old").mkdir()
    pq.write_table(uneven(), tmp_path / "old/a", use_dictionary=use_dictionary, compression="none", write_batch_size=4)
    assert_read_in_bounds(store.create_table("t", location=tmp_path / "old", adopt=True))


def test_an_append_a_compaction_and_an_edit(store):
    table, data = store.create_table("t"), uneven()
    for part in [data.slice(0, 90), data.slice(90)]:
        table.append(part)
    assert_read_in_bounds(table)
    table.compact()
    assert table.delete({"n": 0}).rows == 1
    assert_read_in_bounds(table, first=1)


def test_text_that_lies_past_two_gibibytes(store):
    text = mmap.mmap(-1, 2**31 + 3)  # Untouched pages take no memory.
    text[-3:] = b"abc"
    offsets = pa.array([2**31, 2**31 + 1, 2**31 + 3]).buffers()[1]
    table = store.create_table("t")
    table.append(rows(s=pa.LargeStringArray.from_buffers(2, offsets, pa.py_buffer(text))))
    assert table.scan().to_arrow() == rows(s=["a", "bc"])
