"""Runs a test in a process with a mount namespace of its own, and gives it a small file system there."""

import errno
import os
import subprocess
import sys

import pytest


def on_a_small_disk(size):
    def decorate(test):
        def run(tmp_path):
            disk = tmp_path / "disk"
            disk.mkdir()
            mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"', disk]
            module = test.__module__
            code = f"import sys, pathlib, {module}; {module}.{test.__name__}.inside(pathlib.Path(sys.argv[1]))"
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
            assert subprocess.run([*mount, sys.executable, "-c", code, disk], env=environment).returncode == 0

        run.inside = test
        return run

    return decorate


def fill(disk):
    """Takes whatever room is left, in a file named `ballast`."""
    with open(disk / "ballast", "ab", buffering=0) as ballast, pytest.raises(OSError) as failure:
        while True:
            ballast.write(bytes(1 << 16))
    assert failure.value.errno == errno.ENOSPC
