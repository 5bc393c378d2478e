"""Temporary files are private, and those of a dead process are removed."""

import os
import stat
from pathlib import Path

import pytest

import txnstore
from serving import Server
from support import python, rows, until_waiting

IN_MEMORY = """
    os.umask(0)
    table = (memory := txnstore.open(":memory:")).create_table("t")
    table.append(pa.table({"n": [1]}))
    print(table.location)
    input()
    print(table.scan().to_arrow().num_rows)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def modes(directory):
    return [stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()]


def test_a_store_in_memory_is_private_and_goes_after_its_process(store, lake, temporary):
    with python(IN_MEMORY, lake) as living, python(IN_MEMORY, lake) as dying:
        kept, lost = (Path(process.stdout.readline().strip()) for process in [living, dying])
        assert modes(temporary) == [0o700, 0o700]
        dying.kill()
        dying.wait()
        # With no `maintain`: the next process that needs a directory does it.
        with python("txnstore.open(':memory:').close()", lake) as newcomer:
            assert newcomer.wait() == 0
        store.maintain()
        assert (kept.exists(), lost.exists()) == (True, False)
        assert living.communicate("\n")[0] == "1\n"


def test_a_clients_drafts_are_private_and_maintain_removes_them(store, lake, events, temporary):
    append = "os.umask(0); store.table('app.events').append(pa.table({'day': [1], 'n': [1]}))"
    with Server(lake, "--no-maintenance") as server, store.locked("app.events"), python(append, server.url) as client:
        until_waiting(store)
        store.maintain()
        assert (modes(temporary), len(list(temporary.rglob("*.parquet")))) == ([0o700], 1)
        client.kill()
    store.maintain()
    assert modes(temporary) == []


def test_a_forked_child_leaves_its_parents_directory(temporary):
    with txnstore.open(":memory:") as memory:
        memory.create_table("t").append(rows(n=[1]))
        if (child := os.fork()) == 0:
            try:
                memory.close()
                txnstore.open(":memory:").maintain()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        assert memory.table("t").scan().to_arrow().num_rows == 1


def test_only_this_users_own_directories_are_removed(store, tmp_path, temporary):
    def leftover(path):
        path.mkdir()
        (path / ".alive").touch()
        (path / "rows").touch()
        return path

    elsewhere, unrelated = leftover(tmp_path / "elsewhere"), leftover(temporary / "txnstore-demo")
    (temporary / ".txnstore-temporary-link").symlink_to(elsewhere)
    (leftover(temporary / ".txnstore-temporary-dead") / "link").symlink_to(elsewhere)
    (leftover(temporary / ".txnstore-temporary-half-removed") / ".alive").unlink()
    (temporary / ".txnstore-temporary-just-made").mkdir()
    store.maintain()
    assert sorted(os.listdir(temporary)) == [".txnstore-temporary-link", "txnstore-demo"]
    assert sorted(os.listdir(elsewhere)) == sorted(os.listdir(unrelated)) == [".alive", "rows"]


def test_a_datasets_copies_have_no_name(lake, events, temporary):
    look = """
        def look_while(work):
            return lambda *arguments: (work(*arguments), print(os.listdir(os.environ["TMPDIR"])))[0]
        pa.memory_map = look_while(pa.memory_map)
        print(sum(fragment.to_table().num_rows for fragment in store.table("app.events").dataset().get_fragments()))
    """
    with Server(lake) as server, python(look, server.url) as client:
        *listings, count = client.stdout.read().splitlines()
    assert (set(listings), count) == ({"[]"}, "3")
