import pytest

import flights as flights_data
import txnstore
from support import rows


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
def events(store):
    """Two partitions, with one file each."""
    table = store.create_table("app.events", partition_keys=["day"])
    table.append(rows(day=[1, 1, 2], n=[10, 11, 20]))
    return table


@pytest.fixture(scope="session")
def flights():
    return flights_data.load()
