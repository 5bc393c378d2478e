import os
from contextlib import ExitStack

import pytest
from hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from hive_clients import Metastore
from server_fixtures import lake, store  # noqa: F401

# Spark is a large download, and a slow start.
collect_ignore = [] if os.environ.get("TXNSTORE_SOAK") else ["test_spark.py"]


@pytest.fixture
def serve(lake):  # noqa: F811
    with ExitStack() as servers:
        yield lambda *options: servers.enter_context(Metastore(lake, "--no-maintenance", *options))


@pytest.fixture
def metastore(serve):
    return serve()


@pytest.fixture
def connect():
    """The client that Thrift generated from Hive 4's interface definition, which PyIceberg ships."""
    with ExitStack() as transports:

        def connect(server, wrap=TBufferedTransport):
            transport = wrap(TSocket("127.0.0.1", server.thrift_port))
            transport.open()
            transports.callback(transport.close)
            return ThriftHiveMetastore.Client(TBinaryProtocol(transport))

        yield connect


@pytest.fixture
def hive(connect, metastore):
    return connect(metastore)
