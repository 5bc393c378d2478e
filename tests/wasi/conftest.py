import functools

import hosting
import pytest
from wasi.embedding import Instance, Runtime


@pytest.fixture(scope="session")
def runtime():
    hosting.make("component")
    return Runtime()


@pytest.fixture
def instantiate(runtime, tmp_path):
    return functools.partial(Instance, runtime, {"/data": tmp_path})


@pytest.fixture
def store(instantiate):
    """A store in `tmp_path / "lake"`, whose instance must still answer when the test ends."""
    store = instantiate().open("/data/lake")
    yield store
    assert store.instance.open(":memory:").open_txns() == [1]
