"""Runs JavaClient.java against a server: ``python tests/gravitino/java_client.py CLASS_PATH``.

The class path holds Gravitino's Java client and what it needs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa

import txnstore

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "server"))

from serving import Server  # noqa: E402


def main(class_path):
    with tempfile.TemporaryDirectory() as lake, txnstore.open(lake) as store, Server(Path(lake)) as server:
        table = store.create_table("shop.new orders", partition_keys=["d"])
        table.append(pa.table({"key": [b"a", b"b", b"c"], "tags": [["x"], [], None], "d": [1, 1, 2]}))
        subprocess.run(["java", "-cp", class_path, HERE / "JavaClient.java", server.url], check=True)
        assert table.list_statistics()["custom-ü"].value == '"\n😀'
        assert table.list_partition_statistics()["d=2 +/"]["custom-a"].value == 8
    print("Gravitino's Java client agrees with the server")


if __name__ == "__main__":
    main(*sys.argv[1:])
