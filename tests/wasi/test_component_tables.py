"""Rows in the component: in pieces, between hosts, and when things go wrong."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hosting import arrow_data, arrow_of, failure, ipc, runtime_and_clock
from wasi.embedding import Failure, Instance, Rows, Snapshot, Table, Transaction, call, on_store
from wasmtime.component import Variant

import txnstore

pytestmark = pytest.mark.timeout(300, func_only=True)


@pytest.fixture
def table(store):
    table = Table.create(store, "t", schema={"n": "int64"})
    table.append([{"n": 1}])
    return table


def numbers(scan):
    return sorted(row["n"] for row in scan)


def test_python_and_the_component_carry_on_with_each_others_rows(store, instantiate, tmp_path):
    table = Table.create(store, "t", partition_keys=["p"])
    table.append([{"p": "a/b", "n": 1}, {"p": None, "n": 2}, {"p": "a/b", "n": 3}])
    table.delete(where={"n": 3})
    store.close()
    with txnstore.open(tmp_path / "lake") as native:
        assert native.check() == []
        assert native.table("t").scan().to_arrow().sort_by("n").to_pydict() == {"p": ["a/b", None], "n": [1, 2]}
        native.table("t").upsert(pa.table({"p": ["c", "a/b"], "n": [2, 4]}), on=["n"])
    store = instantiate().open("/data/lake")
    table = Table.open(store, "t")
    assert table.compact()["compactions"] > 0
    assert on_store(store, "maintain", retention_ms=0)["failures"] == on_store(store, "check") == []
    assert sorted((row["n"], row["p"]) for row in table.scan()) == [(1, "a/b"), (2, "c"), (4, "a/b")]
    assert len(list(tmp_path.rglob("*.parquet"))) == 2


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "lz4", "zstd", "brotli"])
def test_it_adopts_and_reads_every_codec(store, tmp_path, codec):
    (tmp_path / "files").mkdir()
    pq.write_table(pa.table({"n": range(1000)}), tmp_path / "files" / "0.parquet", compression=codec)
    assert numbers(Table.create(store, "t", location="/data/files", adopt=True).scan()) == list(range(1000))


def test_another_writer_can_fill_a_directory(store, table, tmp_path):
    with Transaction.open(store) as txn:
        pq.write_table(pa.table({"n": [2]}), tmp_path / txn.write_dir("t").removeprefix("/data/") / "0.parquet")
        assert txn.commit()["rows"] == 1
    assert numbers(table.scan()) == [1, 2]


def test_a_large_write_waits_in_a_file_with_no_name(store, tmp_path):
    table, wanted = Table.create(store, "t"), [{"n": n, "text": f"{n:8}" * 5000} for n in range(300)]
    data = Rows.gather(store, (json.dumps(wanted[start : start + 30]) for start in range(0, 300, 30)))
    assert [path.name for path in tmp_path.glob("lake/*")] == ["txnstore.redb"]
    assert table.append(data)["rows"] == 300
    pages = list(iter(table.scan().next_json, None))
    assert len(pages) > 5
    assert [row for page in pages for row in page] == wanted


def test_arrow_may_be_cut_anywhere(store, table):
    whole = ipc(pa.table({"n": range(2, 50)}))
    table.append(Rows.gather(store, (whole[start : start + 7] for start in range(0, len(whole), 7))))
    assert arrow_of(table.scan())["n"].to_pylist() == list(range(1, 50))


def test_arrow_goes_through_files(store, tmp_path):
    rows, table = pa.table({"n": range(400_000)}), Table.create(store, "t")
    (tmp_path / "in.arrows").write_bytes(ipc(rows))
    table.append(Variant("arrow-file", "/data/in.arrows"))
    table.scan().save_arrow("/data/out.arrows")
    assert pa.ipc.open_stream(tmp_path / "out.arrows").read_all()["n"] == rows["n"]
    with failure("io", "cannot create /data/in.arrows"):
        table.scan().save_arrow("/data/in.arrows")
    assert (tmp_path / "in.arrows").read_bytes() == ipc(rows)


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        (Variant("json", ""), "invalid-argument", "not valid"),
        (Variant("json", '{"n": 1}'), "invalid-argument", "a JSON list of objects"),
        (Variant("json", "[1]"), "invalid-argument", "a JSON list of objects"),
        (Variant("json", "[" * 100_000), "invalid-argument", "not valid"),
        (Variant("json", '[{"n": ' + "[" * 120 + "]" * 120 + "}]"), "invalid-argument", "row 0"),
        (Variant("json", '[{"n": 2}, {"n": "x"}]'), "invalid-argument", 'column "n": row 1'),
        (Variant("arrow", b""), "invalid-argument", "no schema"),
        (Variant("arrow", ipc(pa.table({"n": [2]}))[:-12]), "invalid-argument", "not uncompressed Arrow"),
        (Variant("arrow-file", "/data/missing"), "not-found", "/data/missing"),
        (Variant("arrow-file", "/elsewhere"), "io", "no preopened directory"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_bad_rows_change_nothing(table, tmp_path, data, kind, words):
    with failure(kind, words):
        table.append(data)
    assert numbers(table.scan()) == [1]
    assert not list(tmp_path.rglob(".staging-*"))


def test_no_damage_to_arrow_traps(runtime, tmp_path):
    table, chance, refused = Table.create(Instance(runtime, {"/": tmp_path}).open(":memory:"), "t"), random.Random(1), 0
    sound = ipc(pa.table({"s": ["x", None], "l": [[1], None], "d": pa.array(["a", None]).dictionary_encode()}))
    for _ in range(300):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] ^= chance.randrange(1, 256)
        (tmp_path / "rows").write_bytes(damaged)
        try:
            table.append(Variant("arrow-file", "/rows"))
        except Failure as error:
            assert error.kind == "invalid-argument"
            refused += 1
    assert refused > 50


def test_rows_that_lost_a_piece_are_refused(store, table):
    rows = Rows(store.instance, call(store.instance, "[constructor]rows", store.resource))
    rows.add('[{"n": 2}]')
    with failure("invalid-argument", "mixes JSON and Arrow"):
        rows.add(b"x")
    with failure("invalid-argument", "mixes JSON and Arrow"):
        table.append(Variant("pieces", rows.resource))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({}, "where must be"), ({"where": 1}, "where: expected"), ({"where": {}}, "no column"), ({"wher": 1}, "wher")],
)
def test_bad_arguments_delete_nothing(table, arguments, words):
    with failure("invalid-argument", words):
        table.delete(**arguments)
    assert numbers(table.scan()) == [1]


def test_a_scan_has_one_form_and_ends_with_its_snapshot(store, table):
    scan = table.scan()
    assert scan.next_json() == [{"n": 1}]
    with failure("invalid-argument", "not as both"):
        scan.next_arrow()
    assert store.count_open_txns() == 1
    assert [scan.next_json(), scan.next_json(), store.count_open_txns()] == [None, None, 0]


@pytest.mark.parametrize("damage", [lambda whole: whole[:-1], lambda whole: bytes(len(whole))])
def test_a_damaged_file_fails_its_scan_every_time(store, table, tmp_path, damage):
    [file] = tmp_path.rglob("*.parquet")
    file.write_bytes(damage(file.read_bytes()))
    scan = table.scan()
    for _ in range(2):
        with failure("corrupted", file.name):
            scan.next_arrow()
    assert len(on_store(store, "check")) == 1


@pytest.mark.parametrize("location", ["/elsewhere/t", "s3://bucket/t"])
def test_a_table_out_of_reach_is_refused_though_operations_work(store, location):
    store.create_table("t", location=location)
    with pytest.raises(Failure, match=r"no preopened directory|cannot be reached"):
        Table.open(store, "t").append([{"n": 1}])
    assert store.allocate_write_id(store.open_txns()[0], "t") == 1


def test_a_transaction_ends_with_its_handle_or_its_store(store, table, instantiate):
    with Transaction.open(store) as dropped:
        dropped.append("t", [{"n": 2}])
    left = Transaction.open(store)
    left.append("t", arrow_data(pa.table({"n": [3]})))
    store.close()
    for use in [left.commit, table.scan]:
        with failure("invalid-argument", "closed"):
            use()
    again = instantiate().open("/data/lake")
    assert (again.count_open_txns(), numbers(Table.open(again, "t").scan())) == (0, [1])


def test_what_a_lost_instance_held_is_freed_at_once(store, table, instantiate):
    Transaction.open(store).overwrite("t", [{"n": 2}])
    again = Table.open(instantiate().open("/data/lake"), "t")
    assert again.delete(where={"n": 1})["rows"] == 1


def test_a_handle_that_would_wait_for_another_fails(store, table):
    with Transaction.open(store, tables=["t"], lock="exclusive"), failure("deadlock", "lock"):
        table.append([{"n": 2}])
    table.append([{"n": 3}])
    assert numbers(table.scan()) == [1, 3]


def test_handles_outlast_the_timeout_and_bare_transactions_do_not():
    runtime, clock = runtime_and_clock()
    store = Instance(runtime, {}).open(":memory:")
    table = Table.create(store, "t")
    table.append([{"n": 1}])
    snapshot, txn, [bare] = Snapshot.open(store), Transaction.open(store), store.open_txns()
    txn.overwrite("t", [{"n": 2}])
    clock.advance(3_600_000)
    store.perform_time_outs()
    txn.commit()
    on_store(store, "maintain", retention_ms=0)
    assert (numbers(snapshot.scan("t")), numbers(table.scan())) == ([1], [2])
    with failure("txn-aborted", "aborted"):
        store.commit_txn(bare)


@pytest.mark.parametrize(
    "arguments",
    ['{"where": "n = 9", "where": "true"}', '{"where": "n = $n", "params": {"n": 9, "n": 1}}'],
)
def test_an_argument_that_is_given_twice_is_refused(table, arguments):
    with failure("invalid-argument", "given twice"):
        table.delete(arguments)
    assert numbers(table.scan()) == [1]


def test_a_long_number_reaches_sql_with_all_its_digits(store):
    table = Table.create(store, "long", schema={"id": "int64", "exact": "decimal(38,9)"})
    table.append([{"id": 1}])
    events = Variant("json", '[{"id": 1, "new": 1700000000.123456789}, {"id": 1, "new": 1700000000.123456788}]')
    table.merge(events, on="id", latest_by="new", update={"exact": "new"})
    table.update('{"expressions": {"exact": "exact + $n"}, "where": "true", "params": {"n": 1000000000.000000002}}')
    assert list(table.scan()) == [{"id": 1, "exact": {"decimal": "2700000000.123456791"}}]
