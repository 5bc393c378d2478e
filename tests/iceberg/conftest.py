import os

from iceberg_readers import readers  # noqa: F401
from server_fixtures import lake, serve, server, store, token_for  # noqa: F401

# Spark is a large download, and a slow start.
collect_ignore = [] if os.environ.get("TXNSTORE_SOAK") else ["test_iceberg_in_spark.py"]
