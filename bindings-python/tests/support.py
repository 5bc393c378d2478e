import contextlib
import fcntl
import os
import struct
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import pyarrow as pa

SOAK = bool(os.environ.get("TXNSTORE_SOAK"))


def rows(**columns):
    return pa.table(columns)


def column(source, name="n"):
    """One column of a Table, or of a Scan, sorted with NULLs last."""
    scan = source.scan() if hasattr(source, "scan") else source
    return sorted(scan.to_arrow()[name].to_pylist(), key=lambda value: (value is None, value))


def create_events(store):
    """Two partitions, with one file each."""
    table = store.create_table("app.events", partition_keys=["day"])
    table.append(rows(day=[1, 1, 2], n=[10, 11, 20]))
    return table


def objects_below(url):
    """Tests that have a bucket put its listing in this one's place."""
    raise LookupError(url)


def on_disk(table):
    """Every file under a table's directory, hidden ones too, but for the store's marks."""
    location = table if isinstance(table, str | Path) else table.location
    if "://" in str(location):
        files = objects_below(location)
    else:
        # Unlike `rglob`, it passes over a directory that a cleaner deletes meanwhile.
        paths = (Path(directory, name) for directory, _, names in os.walk(location) for name in names)
        files = sorted(str(path.relative_to(location)) for path in paths if path.is_file())
    return [file for file in files if not file.startswith("_txnstore/")]


def directories(store, name):
    """The directories that the latest snapshot reads."""
    return [directory.path for directory in store.ops.list_files(name).directories]


def in_thread(work):
    future = Future()

    def run():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def contents(lake):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [lake, *lake.rglob("*")]}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


def until_waiting(store, requests=1):
    until(lambda: len({lock.lock_id for lock in store.ops.show_locks() if lock.state == "waiting"}) >= requests)


@contextlib.contextmanager
def no_commits(lake):
    """Stands in the gate at which writers queue, as a process does in the middle of a commit."""
    with open(lake / "txnstore.redb", "r+b") as file:
        gate = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, (1 << 62) + 960, 1, 0)
        fcntl.fcntl(file, fcntl.F_OFD_SETLKW, gate)
        yield


def python(code, *arguments, **options):
    """Starts another interpreter, in which `store` is open on the first argument."""
    prelude = "import os, sys, time\nimport pyarrow as pa\nimport txnstore\nstore = txnstore.open(sys.argv[1])\n"
    command = [sys.executable, "-u", "-c", prelude + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)


def output_of(code, *arguments):
    with python(code, *arguments) as process:
        output = process.stdout.read()
    assert process.returncode == 0
    return output.strip()
