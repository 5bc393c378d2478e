"""A Python environment that has never seen the checkout."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

WITHOUT_PYARROW = """
import asyncio, importlib.resources, importlib.util, sys
import txnstore, txnstore.aio

assert txnstore.__file__.startswith(sys.prefix) and importlib.util.find_spec("pyarrow") is None
assert importlib.resources.files("txnstore").joinpath("py.typed").is_file()

async def count_open():
    async with txnstore.aio.open("lake") as store:
        return await store.ops.count_open_txns()

txnstore.open("lake").ops.open_txns(count=2)
print(asyncio.run(count_open()))
"""

WITH_PYARROW = """
import pyarrow, txnstore

events = txnstore.open("lake").create_table("app.events")
events.append(pyarrow.table({"n": [3, 1, 2]}))
print(events.aggregate(["sum(n)"]), events.scan().to_arrow().num_rows)
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    finished = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def install_and_use(requirement, project):
    python = project / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", "venv", cwd=project)
    run(python, "-m", "pip", "install", requirement, cwd=project)
    assert run(python, "-c", WITHOUT_PYARROW, cwd=project) == "2"
    run(python, "-m", "pip", "install", f"pyarrow=={importlib.metadata.version('pyarrow')}", cwd=project)
    assert run(python, "-c", WITH_PYARROW, cwd=project) == "{'sum(n)': 6} 3"
    assert run(python.with_name("txnstore"), "call", "lake", "count_open_txns", cwd=project) == "2"


def build_sdist(directory):
    run(sys.executable, "-m", "maturin", "sdist", "--out", directory, cwd=ROOT)
    [sdist] = directory.glob("txnstore-*.tar.gz")
    return sdist
