from iceberg_readers import readers  # noqa: F401
from server_fixtures import lake, serve, server, store, token_for  # noqa: F401
