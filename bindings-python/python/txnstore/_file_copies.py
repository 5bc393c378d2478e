"""Lets PyArrow's own reader at files that it cannot reach or would misread, by giving it temporary copies.

Only fragments come here, never a query on the dataset. A thread of Arrow's that asks for the GIL while Python exits
ends the process, so a copy is a native buffer: Python is needed to open it, and not to read it.
"""

from __future__ import annotations

import atexit
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NoReturn

import pyarrow as pa
from pyarrow import fs, parquet

from ._file_reader import File, FileReader

_BYTES_AT_ONCE = 8 << 20

# PyArrow opens a file again for its footer, and for each fragment that it was split into.
_COPIES_KEPT = 4

# How long no file must have been opened for Arrow's reading ahead to count as over.
_QUIET_SECONDS = 0.2


def file_system_of_copies(reader: FileReader, files: list[File], schema: pa.Schema) -> fs.FileSystem:
    return fs.PyFileSystem(_Handler(reader, {file.path: file for file in files}, schema))


class _Openings:
    """Holds Python's exit back until Arrow's threads have stopped opening files."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._exiting_thread: int | None = None
        self._threads: set[int] = set()
        self._was_active = threading.Event()

    def is_too_late(self) -> bool:
        return self._exiting_thread not in (None, threading.get_ident())

    @contextmanager
    def one(self) -> Iterator[None]:
        self._threads.add(threading.get_ident())
        try:
            yield
        finally:
            self._was_active.set()
            self._threads.discard(threading.get_ident())

    def drain(self) -> None:
        self._exiting_thread = threading.get_ident()
        while self._threads or self._was_active.is_set():
            self._was_active.clear()
            self._was_active.wait(_QUIET_SECONDS)


_OPENINGS = _Openings()
atexit.register(_OPENINGS.drain)
os.register_at_fork(after_in_child=_OPENINGS.reset)


def _read_only(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("a dataset's files can only be read")


class _Handler(fs.FileSystemHandler):
    def __init__(self, reader: FileReader, files: dict[str, File], schema: pa.Schema) -> None:
        self._reader, self._files, self._schema = reader, files, schema
        self._recent: list[tuple[str, pa.Buffer]] = []

    def __reduce__(self) -> Any:
        return _Handler, (self._reader, self._files, self._schema)

    def get_type_name(self) -> str:
        return "txnstore"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: Any) -> Any:
        return [fs.FileInfo(path, fs.FileType.File) for path in paths]

    def open_input_file(self, path: str) -> Any:
        with _OPENINGS.one():
            if _OPENINGS.is_too_late():
                # This fails the scan. An exception would too, but needs the GIL again when it is dropped.
                return pa.BufferReader(pa.allocate_buffer(0))
            copy = dict(self._recent).get(path)
            if copy is None:
                copy = self._copy(self._files[path])
                self._recent = [(path, copy), *self._recent][:_COPIES_KEPT]
            return pa.BufferReader(copy)

    def _copy(self, file: File) -> pa.Buffer:
        store = self._reader.store
        # It has no name, so nothing is left of it if the process dies.
        with tempfile.TemporaryFile() as copy:
            if store is not None and self._reader.pyarrow_can_read([file], set(self._schema.names)):
                for start in range(0, file.size, _BYTES_AT_ONCE):
                    copy.write(store.read_file(file.path, start, min(start + _BYTES_AT_ONCE, file.size)))
            else:
                self._rewrite(file, copy)
            copy.flush()
            with pa.memory_map(f"/dev/fd/{copy.fileno()}") as mapped:
                return mapped.read_buffer()

    def _rewrite(self, file: File, copy: IO[bytes]) -> None:
        # PyArrow may fail on a NULL fixed-size list, but reads it as a list if it is not told the type, and casts that.
        has_vectors = any("fixed_size_list" in str(data_type) for data_type in self._schema.types)
        with parquet.ParquetWriter(copy, self._schema, write_statistics=False, store_schema=not has_vectors) as writer:
            for batch in self._reader.read([file], self._schema.names):
                writer.write_batch(batch)

    open_input_stream = open_input_file
    get_file_info_selector = open_output_stream = open_append_stream = _read_only
    create_dir = delete_dir = delete_dir_contents = delete_root_dir_contents = _read_only
    delete_file = move = copy_file = _read_only
