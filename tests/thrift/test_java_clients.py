"""Hive's own Java clients, unmodified."""

import os
import subprocess

import pytest

from hive_clients import JARS, JAVA, java_command


@pytest.mark.parametrize("version", JARS if os.environ.get("TXNSTORE_SOAK") else ["4.0.1"])
def test_a_client_uses_the_catalog_transactions_locks_and_statistics(version, serve):
    server = serve("--hive-version", version[0])
    subprocess.run([*java_command(version, JAVA / "AnyVersion.java"), server.uri, version[0]], check=True)
    assert server.call("check_records") == []
