"""Data from other libraries, and PyArrow where a result needs it."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._errors import Error, InvalidArgumentError
from ._types import ArrowSchema, Data, Types

if TYPE_CHECKING:
    import pyarrow


def require_pyarrow(needed_for: str) -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(f"{needed_for} needs PyArrow: pip install pyarrow") from error
    return pyarrow


def to_schema(schema: ArrowSchema) -> pyarrow.Schema:
    converted: pyarrow.Schema = require_pyarrow("an Arrow schema").schema(schema)
    return converted


def types_of(types: Types | None) -> Mapping[str, str] | None:
    if types is not None and hasattr(types, "__arrow_c_schema__"):
        return _native.schema_types(types.__arrow_c_schema__())
    return types


class Source(NamedTuple):
    """Rows on their way to the native module."""

    #: A capsule with an Arrow stream. It has a stand-in for each column of objects.
    stream: object
    #: The columns of Python objects, by place. They are converted against the table's types.
    objects: dict[int, list[Any]]
    library: Literal["pandas", "polars", "other"]


def source_of(data: Data) -> Source | list[Any]:
    if isinstance(data, list):
        return data
    try:
        source = _read(data)
    except (Error, ImportError, MemoryError):
        raise
    except Exception as error:
        raise InvalidArgumentError(f"the data cannot be read as Arrow: {error}") from error
    if source is not None:
        return source
    advice = "; write several of them one by one, in one transaction" if isinstance(data, Iterator) else ""
    raise InvalidArgumentError(
        f"the data must be a pandas, Polars, PyArrow or DuckDB table, another Arrow stream or a list of dicts, "
        f"not a {type(data).__name__}{advice}"
    )


def filter_or_source(where: Any) -> Any:
    """Rows, if it is a frame. Anything else is for the native side to take as a filter, or to refuse."""
    is_frame = hasattr(where, "__arrow_c_stream__") or type(where).__name__ in ("LazyFrame", "DataFrame")
    if isinstance(where, tuple):
        return list(where)
    return source_of(where) if is_frame and not isinstance(where, Mapping) else where


def _read(data: Any) -> Source | None:
    pandas, polars, datasets = map(sys.modules.get, ["pandas", "polars", "pyarrow.dataset"])
    if pandas and isinstance(data, pandas.DataFrame):
        return _read_pandas(data)
    if pandas and isinstance(data, pandas.Series) and data.dtype == object:
        # Its stream would have PyArrow's guess at the types.
        return None
    if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        from . import _polars

        frame, objects = _polars.split_objects(data)
        return Source(frame.__arrow_c_stream__(), objects, "polars")
    if type(data).__name__ == "DuckDBPyRelation":
        for name, kind in zip(data.columns, data.types, strict=True):
            _refuse_what_duckdb_changes(name, kind)
    if datasets and isinstance(data, datasets.Dataset | datasets.Scanner):
        data = (data.scanner() if isinstance(data, datasets.Dataset) else data).to_reader()
    if not hasattr(data, "__arrow_c_stream__"):
        return None
    return Source(data.__arrow_c_stream__(), {}, "polars" if type(data).__module__.startswith("polars.") else "other")


def _read_pandas(data: Any) -> Source:
    from . import _pandas

    # A frame's own stream keeps an unnamed index, and leaves out a named one that is a range.
    flat = _pandas.with_index_as_columns(data)
    from_pandas = require_pyarrow("writing a pandas frame").Table.from_pandas
    frame, objects = _pandas.split_objects(flat)
    try:
        table = from_pandas(frame, preserve_index=False)
    except UnicodeError:
        # PyArrow names neither the column nor the row.
        frame, objects = _pandas.split_objects(flat, every=True)
        table = from_pandas(frame, preserve_index=False)
    return Source(table.__arrow_c_stream__(), objects, "pandas")


def _refuse_what_duckdb_changes(column: str, kind: Any) -> None:
    """On the way to Arrow it drops the zone of a time of day, and makes the largest unsigned integers negative."""
    if kind.id in ("time with time zone", "uhugeint"):
        message = f"column {column!r}: DuckDB does not give a {kind} exactly; cast it in the query"
        raise InvalidArgumentError(message, context={"column": column})
    if kind.id in ("list", "array", "struct", "map"):
        for _, child in kind.children:
            if isinstance(child, type(kind)):
                _refuse_what_duckdb_changes(column, child)


def proposed_type(values: list[Any], is_from_pandas: bool) -> str | None:
    """The type that PyArrow gives such a column, for one that the table has no type for.

    It knows a zone's name and a NumPy number's width. It is taken only if it holds every value exactly.
    """
    if isinstance(next((value for value in values if value is not None), None), uuid.UUID):
        return "uuid"
    try:
        pa = require_pyarrow("proposing a type")
        schema = pa.schema({"values": pa.infer_type(values, None, is_from_pandas)})
        return _native.schema_types(schema.__arrow_c_schema__())["values"]
    except Exception:
        # Without a proposal the values decide, and a bad one is then named.
        return None
