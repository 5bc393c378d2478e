"""The component's store on disk."""

import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hosting import ROOT, arrow_of, failure, ipc
from wasi.embedding import Failure, Fields, Instance, Table
from wasmtime.component import Variant

import txnstore

pytestmark = pytest.mark.timeout(300, func_only=True)


@pytest.fixture
def file(tmp_path):
    """The file of a closed store that the native library made."""
    with txnstore.open(tmp_path / "lake") as native:
        native.create_table("app.events").append(pa.table({"n": [3, 1, 2]}))
    return tmp_path / "lake" / "txnstore.redb"


def python(code, *arguments):
    command = [sys.executable, "-u", "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT / "examples", stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_store_moves_to_the_native_library_and_back(store, instantiate, tmp_path, exclusive):
    [txn] = store.open_txns(user="component")
    store.lock([Fields(type="exclusive", table="app.other")], txn_id=txn)
    store.create_table("app.events", location="/data/lake/inside")
    store.close()
    with txnstore.open(tmp_path / "lake", create=False, exclusive=exclusive) as native:
        assert [(lock.txn_id, lock.table) for lock in native.ops.show_locks()] == [(txn, "app.other")]
        assert native.table("app.events").location == str(tmp_path / "lake" / "inside")
        native.table("app.events").append(pa.table({"n": [3, 1, 2]}))
    again = instantiate().open("/data/lake")
    assert [value.payload for _, value in again.aggregate("app.events", ["count(*)", "max(n)"])] == [3, 3]
    again.commit_txn(txn)
    again.resource.drop(again.instance.context)
    with txnstore.open(tmp_path / "lake") as native:
        assert (native.ops.count_open_txns(), native.check()) == (0, [])


def add_file(store, tmp_path, table, content, rows):
    """Commits a Parquet file as an engine would, and gives its path."""

    def call(operation, **arguments):
        return json.loads(store.call(operation, json.dumps(arguments)))

    table_id, write = call("table", table=table)["id"], call("begin_write", table=table, partitions=[""])
    path = tmp_path / "lake" / write["location"] / write["directories"][0]["path"] / "0.parquet"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    files = {"": [{"name": path.name, "size": len(content), "row_count": rows}]}
    call("add_files", txn_id=write["txn_id"], table_id=table_id, write_id=write["write_id"], files=files)
    assert call("commit", txn_id=write["txn_id"])["rows"] == rows
    return path


def test_an_engine_can_add_its_own_files_to_a_managed_table(store, tmp_path):
    store.create_table("app.events", schema=[("n", "int64")])
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"n": [3, 1, 2]}), sink)
    add_file(store, tmp_path, "app.events", sink.getvalue().to_pybytes(), rows=3)
    store.close()
    with txnstore.open(tmp_path / "lake") as native:
        assert native.table("app.events").scan().to_arrow()["n"].to_pylist() == [3, 1, 2]


def test_what_was_acknowledged_outlives_a_kill(instantiate, tmp_path):
    code = """if True:
        import sys
        from wasi.embedding import Instance, Runtime
        store = Instance(Runtime(), {"/data": sys.argv[1]}).open("/data/lake")
        while True:
            print(*store.open_txns())
    """
    for turn in range(2):
        with python(code, tmp_path) as writer:
            lines = [writer.stdout.readline() for _ in range(20 + 7 * turn)]
            writer.kill()
            acknowledged = int((lines + writer.stdout.readlines())[-1])
        # Each kind of host repairs the file in turn.
        store = instantiate().open("/data/lake") if turn % 2 else txnstore.open(tmp_path / "lake")
        count = store.count_open_txns() if turn % 2 else store.ops.count_open_txns()
        store.close()
        assert count in (acknowledged, acknowledged + 1)


def test_it_frees_what_a_killed_native_process_held(instantiate, file):
    code = """if True:
        import sys, time, txnstore
        with txnstore.open(sys.argv[1]).transaction(["app.events"], lock="exclusive"):
            print("locked")
            time.sleep(60)
    """
    with python(code, file.parent) as holder:
        assert holder.stdout.readline() == "locked\n"
        holder.kill()
    store = instantiate().open("/data/lake")
    assert store.num_locks_in_lock_table() == 1
    store.perform_time_outs()
    assert store.num_locks_in_lock_table() == 0


@pytest.mark.parametrize("ending", ["call", "close"])
def test_it_leaves_alone_a_store_that_another_has_written(store, tmp_path, ending):
    store.open_txns()
    with txnstore.open(tmp_path / "lake") as native:
        assert native.ops.open_txns(count=2) == [2, 3]
    for _ in range(2 if ending == "call" else 0):
        with failure("unavailable", "another process or instance has written the store"):
            store.open_txns()
    store.close()
    assert store.instance.open("/data/lake").open_txns() == [4]


def test_an_instance_opens_a_store_once_at_a_time(store):
    with failure("unavailable", "already open"):
        store.instance.open("data//./lake/")
    assert store.instance.open("/data/another").open_txns() == [1]
    store.close()
    with failure("invalid-argument", "the store is closed"):
        store.count_open_txns()
    assert store.instance.open("/data/lake").open_txns() == [1]


@pytest.mark.parametrize(
    ("name", "path", "directory"),
    [("/data", "/data", ""), ("/data", "/data/a/b", "a/b"), (".", "lake", "lake"), ("/", "./lake", "lake")],
)
def test_a_path_leads_from_a_preopened_directory(runtime, tmp_path, name, path, directory):
    Instance(runtime, {name: tmp_path}).open(path).close()
    assert list(tmp_path.rglob("txnstore.*")) == [tmp_path / directory / "txnstore.redb"]


def test_the_deepest_preopened_directory_counts(runtime, tmp_path):
    (tmp_path / "deep").mkdir()
    Instance(runtime, {"/": tmp_path, "/data": tmp_path / "deep"}).open("/data/lake").close()
    assert (tmp_path / "deep" / "lake" / "txnstore.redb").exists()


@pytest.mark.parametrize(
    ("path", "kind", "words"),
    [
        ("/elsewhere/lake", "not-found", r'no preopened directory \(the host gave \["/data"\]\)'),
        ("/database", "not-found", "no preopened directory"),
        ("/data/../lake", "invalid-argument", "not the path"),
        ("", "invalid-argument", "not the path"),
        ("/data/a\0b", "invalid-argument", "not the path"),
        ("/data" + "/a" * 1000, "invalid-argument", "not the path"),
        ("http://localhost/", "invalid-argument", "not the path"),
        ("/data/file", "invalid-argument", "is a file"),
        ("/data/" + "a" * 300, "io", "name-too-long"),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_wrong_path_makes_nothing(instantiate, tmp_path, path, kind, words):
    (tmp_path / "file").touch()
    with failure(kind, words):
        instantiate().open(path)
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


@pytest.mark.parametrize("path", ["/data/lake", "/data/new"])
def test_a_read_only_directory_is_an_error(instantiate, file, path):
    with failure("io", "not-permitted"):
        instantiate(writable=False).open(path)


@pytest.mark.parametrize("length", [0, 5, 100, 320, 4096, 10_000, -4096, -1])
def test_a_cut_file_is_refused_untouched_as_it_is_natively(instantiate, file, length):
    cut = file.read_bytes()[:length]
    file.write_bytes(cut)
    with failure("corrupted", "cannot open /data/lake/txnstore.redb"):
        instantiate().open("/data/lake")
    assert file.read_bytes() == cut
    with pytest.raises(txnstore.CorruptedError):
        txnstore.open(file.parent)


def test_no_damage_traps_or_changes_an_answer(instantiate, file):
    sound, instance, chance, refused = file.read_bytes(), instantiate(), random.Random(1), 0
    pages = [start for start in range(0, len(sound), 4096) if any(sound[start : start + 4096])]
    for place in [*range(0, 320, 3), *(start + chance.randrange(24) for start in pages * 4)]:
        damaged = bytearray(sound)
        damaged[place] ^= chance.randrange(1, 256)
        file.write_bytes(damaged)
        try:
            store = instance.open("/data/lake")
        except Failure as error:
            assert error.kind == "corrupted", f"byte {place}: {error}"
            refused += 1
        else:
            assert store.aggregate("app.events", ["sum(n)"])[0][1].payload == 6
            store.open_txns()
            store.close()
    assert refused > 20


NUMBERS = [None if row % 5 == 3 else row * row % 23 for row in range(40)]
TEXTS = [None if number is None else "é" * (number % 4 + 1) for number in NUMBERS]
LISTS = [[number] * (row % 3) for row, number in enumerate(NUMBERS)]


def damage(sound, end, seed):
    """A flipped bit, another byte, or a run of zeros or of ones, which begins before `end`."""
    chance = random.Random(seed)
    start, length = chance.randrange(end), chance.randrange(1, 17)
    flipped = sound[start] ^ 1 << chance.randrange(8)
    new = chance.choice([bytes([flipped]), chance.randbytes(1), bytes(length), b"\xff" * length])
    return (sound[:start] + new + sound[start + len(new) :])[: len(sound)]


def parquet(rows, encoding, version):
    """A file with two pages of values, and where its pages end."""
    sink = pa.BufferOutputStream()
    options = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
    pages = {"data_page_version": version, "data_page_size": 1, "write_batch_size": 20}
    pq.write_table(rows, sink, compression="none", write_statistics=False, **pages, **options)
    whole = sink.getvalue().to_pybytes()
    return whole, len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")


# Each of these seeds gives damage that the Parquet library does not check for.
@pytest.mark.parametrize(
    ("values", "encoding", "version", "seeds"),
    [
        (NUMBERS, "PLAIN", "1.0", [2107]),
        (NUMBERS, "DELTA_BINARY_PACKED", "2.0", [22, 63]),
        (NUMBERS, "BYTE_STREAM_SPLIT", "1.0", [98, 236]),
        (TEXTS, "DELTA_BYTE_ARRAY", "1.0", [4, 146]),
        (LISTS, None, "2.0", [195]),
    ],
)
def test_a_damaged_data_file_is_refused_and_the_handles_go_on(store, tmp_path, values, encoding, version, seeds):
    rows = pa.table({"c": values})
    sound, end_of_pages = parquet(rows, encoding, version)
    table = Table.create(store, "t")
    table.append(Variant("arrow", ipc(rows.slice(0, 2))))
    path = add_file(store, tmp_path, "t", sound, len(rows))
    for seed in seeds:
        path.write_bytes(damage(sound, end_of_pages, seed))
        with failure("corrupted", path.name):
            arrow_of(table.scan())
    path.write_bytes(sound)
    assert arrow_of(table.scan())["c"].to_pylist() == values[:2] + values


def test_text_that_is_cut_inside_a_character_is_refused(store, tmp_path):
    halves = pa.table({"c": pa.array([b"\xc3", b"\xa9"]).view(pa.string())})
    table = Table.create(store, "t", schema={"c": "string"})
    add_file(store, tmp_path, "t", parquet(halves, "DELTA_LENGTH_BYTE_ARRAY", "1.0")[0], rows=2)
    with failure("corrupted", "not UTF-8"):
        table.scan().next_json()


def test_damaged_arrow_is_refused_and_the_handles_go_on(store):
    rows, sink = pa.table({"c": pa.array([b"ab", None], pa.binary(2))}), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, rows.schema) as writer:
        writer.write_table(rows)
    file, table = sink.getvalue().to_pybytes(), Table.create(store, "t")
    union = pa.UnionArray.from_dense(pa.array([0], pa.int8()), pa.array([0], pa.int32()), [pa.array([1])])
    # These seeds give a block of no length, and offsets that are not aligned.
    for sound, seed, words in [(file, 135, "cut short"), (ipc(pa.table({"c": union})), 25595, "cannot hold its type")]:
        with failure("invalid-argument", words):
            table.append(Variant("arrow", damage(sound, len(sound), seed)))
    table.append(Variant("arrow", file))
    assert arrow_of(table.scan())["c"].to_pylist() == [b"ab", None]


def test_a_store_recovers_from_a_full_disk(tmp_path):
    code = """if True:
        import resource, signal, sys
        from wasi.embedding import Failure, Instance, Runtime
        store = Instance(Runtime(), {"/data": sys.argv[1]}).open("/data/lake")
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, resource.RLIM_INFINITY))
        try:
            for made in range(100):
                store.create_table(f"app.t{made}", properties=[("filler", "x" * 200_000)])
        except Failure as failure:
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
            store.create_table("app.last")
            print(failure.kind, len(store.tables()) - made, store.call("check_records", ""))
    """
    with python(code, tmp_path) as process:
        assert process.stdout.read() in ("io 1 []\n", "outcome-unknown 1 []\n")
