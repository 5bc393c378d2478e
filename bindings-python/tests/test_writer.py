"""Many callers' small writes, in shared appends."""

import asyncio
import concurrent.futures
from decimal import Decimal

import pytest

import txnstore
import txnstore.aio
from support import column, in_thread, rows, until_waiting


@pytest.fixture
def log(store):
    return store.create_table("t", schema={"n": "int64", "note": "string"}, primary_key=["n"])


def write_all(writer, writes):
    def attempt(data):
        try:
            return writer.write(data)
        except txnstore.Error as error:
            return error

    with concurrent.futures.ThreadPoolExecutor(len(writes)) as threads:
        return list(threads.map(attempt, writes))


def test_writes_share_a_commit_once_enough_rows_wait(log):
    with log.writer(max_rows=20, max_delay=600) as writer:
        commits = write_all(writer, [[{"n": n}] if n % 2 else rows(note=["x"], n=[n]) for n in range(20)])
    assert len({commit.commit_number for commit in commits}) == 1
    assert column(log) == list(range(20))


def test_a_lone_write_commits_after_the_delay(log):
    assert log.writer().write([{"n": 1}]).rows == 1
    assert column(log) == [1]


def test_bad_rows_fail_only_their_own_call(log):
    log.append(rows(n=[100]))
    bad = [rows(n=[100]), rows(n=[0.5]), rows(n=[50], unknown=[1]), rows(n=[51, None])]
    with log.writer(max_rows=13, max_delay=600) as writer:
        outcomes = write_all(writer, [*bad, *(rows(n=[n]) for n in range(8))])
    assert [type(outcome).__name__ for outcome in outcomes] == [
        "AlreadyExistsError",
        *["InvalidArgumentError"] * 3,
        *["Commit"] * 8,
    ]
    assert "row 1" in str(outcomes[3])
    assert column(log) == [*range(8), 100]


def test_of_two_writes_of_one_key_just_one_lands(log):
    with log.writer(max_rows=2, max_delay=600) as writer:
        outcomes = write_all(writer, [[{"n": 1}], [{"n": 1}]])
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["AlreadyExistsError", "Commit"]


def test_the_first_write_gives_a_table_its_schema(store):
    log = store.create_table("t")
    with log.writer(max_rows=5, max_delay=600) as writer:
        commits = write_all(writer, [[{"n": n}] for n in range(5)])
    assert (len({commit.commit_number for commit in commits}), column(log)) == (2, list(range(5)))


def test_a_full_buffer_pushes_back(store, log):
    writer = log.writer(max_rows=2, max_delay=0)
    with store.locked("t"):
        first = in_thread(lambda: writer.write([{"n": 0}]))
        until_waiting(store)
        later = [in_thread(lambda n=n: writer.write([{"n": n}])) for n in range(1, 9)]
        assert not concurrent.futures.wait([first, *later], timeout=0.3).done
    assert max(write.result().rows for write in [first, *later]) == 2
    assert column(log) == list(range(9))


def test_closing_commits_what_waits_and_refuses_more(lake, log):
    async def main():
        async with txnstore.aio.open(lake) as store:
            async with (await store.table("t")).writer(max_delay=600) as writer:
                writes = [asyncio.create_task(writer.write([{"n": n}])) for n in [*range(300), 0]]
                await asyncio.sleep(0)
            with pytest.raises(txnstore.InvalidArgumentError, match="closed"):
                await writer.write([{"n": 1000}])
            return await asyncio.gather(*writes, return_exceptions=True)

    *good, repeated = asyncio.run(main())
    assert isinstance(repeated, txnstore.AlreadyExistsError)
    assert len({commit.commit_number for commit in good}) < 12
    assert column(log) == list(range(300))


def test_dicts_are_rows_in_every_write(log):
    log.append([{"n": 1, "note": "a"}, {"n": 2}, {"note": "c", "n": 3}])
    log.merge([{"n": 1}, {"n": 2, "note": "b"}])
    log.delete([{"n": 3}])
    assert log.append([]).rows == log.delete([]).rows == 0
    with pytest.raises(txnstore.InvalidArgumentError, match="erase a value"):
        log.upsert([{"n": 1}, {"n": 9, "note": "z"}])
    with pytest.raises(txnstore.InvalidArgumentError, match="row 1"):
        log.append([{"n": 7}, {"n": 0.5}])
    assert sorted(log.to_arrow().to_pylist(), key=str) == [{"n": 1, "note": "a"}, {"n": 2, "note": "b"}]


def test_a_locked_partition_fails_only_its_own_writes(store):
    store.ops.set_conf({"lock_timeout_ms": 100})
    table = store.create_table("t", schema={"n": "int64", "p": "int64"}, partition_keys=["p"])
    with store.locked("t", partition={"p": 1}), table.writer(max_rows=2, max_delay=600) as writer:
        locked, free = write_all(writer, [[{"n": p, "p": p}] for p in (1, 2)])
    assert (type(locked), free.rows, column(table)) == (txnstore.LockTimeoutError, 1, [2])


def test_closing_the_store_ends_the_writes_that_wait(lake, log):
    with txnstore.open(lake) as own:
        writer = own.table("t").writer(max_delay=600)
        write = in_thread(lambda: writer.write(rows(n=[1])))
        assert not concurrent.futures.wait([write], 0.2).done
    with pytest.raises(txnstore.Error, match="closed"):
        write.result(60)


def test_a_decimal_in_a_dict_makes_a_column_that_engines_read(store):
    table = store.create_table("t")
    table.append([{"price": Decimal("1.5"), "huge": Decimal(10**40)}])
    assert [field.type.precision for field in table.schema] == [38, 76]


def test_an_unknown_column_is_told_what_a_writer_can_do_about_it(store):
    with store.create_table("t", schema={"n": "int64"}).writer() as writer:
        for data in ([{"n": 1, "more": 2}], rows(n=[1], more=[2])):
            with pytest.raises(txnstore.InvalidArgumentError, match="alter the table first") as refusal:
                writer.write(data)
            assert "add_columns" not in refusal.value.message and refusal.value.context["column"] == "more"


def test_dicts_are_read_by_the_types_that_the_table_has_by_then(store):
    table = store.create_table("t", schema={"n": "int64"})
    with table.writer() as writer:
        writer.write([{"n": 1}])
        table.alter(add={"doc": "json"})
        writer.write([{"n": 2, "doc": {"a": 1}}])
        with pytest.raises(txnstore.LimitExceededError, match="64 MiB"):
            writer.write([{"doc": "1" * (1 << 20)}] * 65)
    assert table.to_arrow().sort_by("n").to_pylist() == [{"n": 1, "doc": None}, {"n": 2, "doc": '{"a":1}'}]
