"""The way to a PyArrow dataset, which can be imported without PyArrow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._arrow import require_pyarrow
from ._file_reader import Listing, only_batch

if TYPE_CHECKING:
    import pyarrow.dataset


def to_dataset(
    listing: Listing,
    store: _native.Store,
    chosen: list[int] | None = None,
    snapshot: _native.Snapshot | None = None,
) -> pyarrow.dataset.FileSystemDataset:
    """Of the files at these places; by default of all."""
    pa = require_pyarrow("a dataset")
    from ._table_dataset import TableDataset

    files, bounds = listing.files, only_batch(listing.facts.bounds())
    if chosen is not None:
        files, bounds = [files[place] for place in chosen], bounds.take(pa.array(chosen, pa.int64()))
    return TableDataset(pa.schema(listing.facts.schema()), listing.definition, files, bounds, store, snapshot)
