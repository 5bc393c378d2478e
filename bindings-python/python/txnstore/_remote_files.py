"""Lets PyArrow read data files that are behind a server or in a bucket, through the store's own connection."""

from __future__ import annotations

import io
from typing import Any, NoReturn

import pyarrow as pa
from pyarrow import fs

from . import _native


def file_system(store: _native.Store, sizes: dict[str, int]) -> fs.FileSystem:
    return fs.PyFileSystem(_Handler(store, sizes))


class _File(io.RawIOBase):
    def __init__(self, store: _native.Store, url: str, size: int) -> None:
        self._store, self._url, self._size, self._position = store, url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        data = self._store.read_file(self._url, self._position, end)
        self._position += len(data)
        return data


def _read_only(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("a dataset's files can only be read")


class _Handler(fs.FileSystemHandler):
    def __init__(self, store: _native.Store, sizes: dict[str, int]) -> None:
        self._store, self._sizes = store, sizes

    def get_type_name(self) -> str:
        return "txnstore"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: Any) -> Any:
        return [fs.FileInfo(path, fs.FileType.File, size=self._sizes[path]) for path in paths]

    def open_input_file(self, path: str) -> Any:
        file: Any = _File(self._store, path, self._sizes[path])
        return pa.PythonFile(file, mode="r")

    open_input_stream = open_input_file
    get_file_info_selector = open_output_stream = open_append_stream = _read_only
    create_dir = delete_dir = delete_dir_contents = delete_root_dir_contents = _read_only
    delete_file = move = copy_file = _read_only
