"""For the tests of the server and those of Gravitino's routes."""

from contextlib import ExitStack

import pytest

import txnstore
from serving import Server


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def store(lake):
    """An embedded opener of the directory that the server has too."""
    with txnstore.open(lake, user="ada") as store:
        yield store


@pytest.fixture
def serve(lake):
    with ExitStack() as servers:
        yield lambda *options, **more: servers.enter_context(Server(lake, *options, **more))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def token_for(store):
    def token_for(user, privilege=None, **on):
        if privilege:
            store.ops.grant(user=user, privilege=privilege, **on)
        return store.ops.create_token(user=user)

    return token_for
