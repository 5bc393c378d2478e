import pytest

import flights as flights_data
import txnstore
from support import create_events


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def store(lake):
    """A store that must be sound when the test ends."""
    with txnstore.open(lake) as store:
        yield store
        assert store.check() == []


@pytest.fixture
def memory():
    """A store that syncs nothing, for tests that make many small tables."""
    with txnstore.open(":memory:") as store:
        yield store


@pytest.fixture
def events(store):
    return create_events(store)


@pytest.fixture(scope="session")
def flights():
    return flights_data.load()
