from console_fixtures import browser, page  # noqa: F401
from server_fixtures import lake, serve, server, store, token_for  # noqa: F401
