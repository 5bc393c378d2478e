"""What is particular to data files in a bucket. test_s3_faults.py and test_data_suite.py have the rest."""

import itertools
import logging
import multiprocessing
import pickle
import random
import subprocess
import time
from email.utils import formatdate
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from faulty_proxy import Answer, faulty_proxy

import txnstore
from postgres import free_port
from seaweed import ACCESS_KEY, SECRET_KEY
from serving import eventually, run
from support import column, rows


@pytest.fixture
def lake(s3, tmp_path):
    with txnstore.open(tmp_path / "lake") as store:
        store.ops.set_conf(settings={"warehouse": s3.new_prefix()})
        store.create_table("t", partition_keys=["day"]).append(rows(day=[1], n=[0]))
    return tmp_path / "lake"


def large():
    chance = random.Random(1)
    return rows(day=[1] * 20, n=range(1, 21), noise=[chance.randbytes(1 << 20) for _ in range(20)])


def assert_no_secret(*texts):
    assert [text for text in map(str, texts) if "not-for-any-log" in text] == []


def test_options_take_the_place_of_the_variables_and_are_never_stored(s3, lake, monkeypatch, caplog):
    for name in ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]:
        monkeypatch.setenv(name, "wrong")
    options = {"access_key_id": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY, "allow_http": True}
    with caplog.at_level(logging.DEBUG), txnstore.open(lake, storage_options=options) as store:
        with pickle.loads(pickle.dumps(store)) as copy:
            copy.table("t").append(rows(day=[2], n=[1]))
        assert column(store.table("t")) == [0, 1]
        assert_no_secret(store, store.ops.get_conf(), caplog.text, (lake / "txnstore.redb").read_bytes())
    assert list(lake.rglob("*.parquet")) == []


def test_node_takes_the_options_too(s3, lake, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    program = """
        const [lake, secret_access_key] = process.argv.slice(1);
        const store = await (await import("txnstore")).open(lake, { storageOptions: { secret_access_key } });
        const table = await store.table("t");
        await table.append([{ day: 2, n: 5 }]);
        await table.delete({ n: 0 });
        for await (const row of table.scan()) console.log(row.n);"""
    command = ["node", "--input-type=module", "--eval", program, lake, SECRET_KEY]
    assert subprocess.check_output(command, cwd=Path(__file__).parent, text=True) == "5\n"


def test_a_wrong_key_bucket_or_endpoint_fails_at_the_start_and_says_which(s3, lake, monkeypatch):
    def refusals(**variables):
        with pytest.raises(txnstore.Error) as failure:
            txnstore.open(lake, storage_options=s3.options | variables)
        with monkeypatch.context() as environment:
            for name, value in variables.items():
                environment.setenv(name, value)
            served = run("serve", lake, "--http", "127.0.0.1:0", timeout=60)
        assert served.returncode != 0
        assert_no_secret(failure.value, failure.value.context, served.stderr)
        assert failure.value.message[:40] in served.stderr
        return failure.value.message

    assert "secret key is wrong" in refusals(AWS_SECRET_ACCESS_KEY=SECRET_KEY + "x")
    assert "access key is unknown" in refusals(AWS_ACCESS_KEY_ID=ACCESS_KEY + "x")
    assert "stray text" in refusals(AWS_ACCESS_KEY_ID=ACCESS_KEY + "\n")
    assert (closed := f"127.0.0.1:{free_port()}") in refusals(AWS_ENDPOINT_URL=f"http://{closed}")
    assert "must be a URL" in refusals(AWS_ENDPOINT_URL=closed)
    with pytest.raises(txnstore.InvalidArgumentError, match='"secret" is no option'):
        txnstore.open(lake, storage_options={"secret": SECRET_KEY})
    with txnstore.open(lake) as store:
        with pytest.raises(txnstore.InvalidArgumentError, match="no such bucket"):
            store.create_table("u", location="s3://absent/u")
        store.ops.set_conf(settings={"warehouse": "s3://absent"})
    assert "no such bucket" in refusals()


@pytest.mark.parametrize(
    "url",
    [
        f"s3://key:{SECRET_KEY}@lake/t",
        f"s3://key:a/{SECRET_KEY}@lake",
        f"s3://lake/t?sig={SECRET_KEY}",
        "s3://",
        "gs://a",
    ],
)
def test_a_location_that_is_no_plain_s3_url_is_refused_unquoted(lake, url):
    with txnstore.open(lake) as store:
        for use in [
            lambda: store.create_table("u", location=url),
            lambda: store.ops.create_table("u", location=url),
            lambda: store.ops.set_conf(settings={"warehouse": url}),
        ]:
            with pytest.raises(txnstore.InvalidArgumentError) as failure:
                use()
            assert_no_secret(failure.value, failure.value.context)
        assert store.tables() == ["default.t"]


@pytest.mark.parametrize("fault", [503, 429, 500, "dropped", "unanswered", "cut"])
def test_a_throttled_or_dropped_request_is_sent_again(s3, lake, fault, caplog):
    seen = set()

    def the_first_time(method, path):
        is_new = (method, path) not in seen
        seen.add((method, path))
        return fault if is_new else None

    with (
        caplog.at_level(logging.DEBUG),
        faulty_proxy(s3.port, the_first_time) as endpoint,
        txnstore.open(lake, storage_options={"endpoint": endpoint}) as store,
    ):
        table = store.table("t")
        table.append(large(), add_columns=True)
        table.delete({"n": 0})
        assert store.maintain(retention_ms=0).failures == []
        assert table.scan().to_arrow()["noise"] == large()["noise"]
        assert len(s3.objects(table.location)) == 1
    assert {method for method, _ in seen} >= {"GET", "PUT", "POST"}
    assert_no_secret(caplog.text)


def test_a_signature_by_the_servers_clock_is_valid(s3, lake):
    """SeaweedFS checks signatures, and takes any time within 15 minutes of its own."""
    refusals = []
    with (
        faulty_proxy(s3.port, lambda *_: refusals.pop() if refusals else None) as endpoint,
        txnstore.open(lake, storage_options={"endpoint": endpoint}) as store,
    ):
        refusals.append(Answer(403, b"", (("Date", formatdate(time.time() + 600, usegmt=True)),)))
        table = store.create_table("odd", partition_keys=["p"])
        for n, noise in enumerate([b"", random.Random(1).randbytes(9 << 20)]):
            table.append(rows(p=["a b+é&=~"], n=[n], noise=[noise]))
        table.delete({"n": 0})
        assert (store.maintain(retention_ms=0).failures, column(table), refusals) == ([], [1], [])
        assert sum(key.endswith(".parquet") for key in s3.objects(table.location)) == 1


@pytest.mark.parametrize("can_clean_up", [True, False])
@pytest.mark.parametrize("data", [rows(day=[1, 2, 3], n=[1, 2, 3]), large()], ids=["small", "in parts"])
def test_a_failed_upload_leaves_the_table_as_it_was_and_is_cleaned_up(s3, lake, data, can_clean_up):
    uploads, failed, methods = itertools.count(1), [], []

    def from_the_third_upload(method, _):
        methods.append(method)
        failed.extend([True] * (method == "PUT" and next(uploads) >= 3))
        return 500 if failed and (method == "PUT" or not can_clean_up) else None

    with txnstore.open(lake) as store:
        table = store.table("t")
        before = s3.objects(table.location)
        with (
            faulty_proxy(s3.port, from_the_third_upload) as endpoint,
            txnstore.open(lake, storage_options={"endpoint": endpoint, "max_retries": 1}) as unlucky,
            pytest.raises(txnstore.Error, match=r"cannot write s3://.*S3 says Injected") as failure,
        ):
            unlucky.table("t").append(data, add_columns=True)
        assert_no_secret(failure.value)
        assert (column(table), table.schema.names, store.ops.show_locks()) == ([0], ["day", "n"], [])
        assert ("DELETE" in methods) == ("noise" in data.column_names)
        if not can_clean_up:
            store.maintain()
        assert s3.objects(table.location) == before


@pytest.mark.parametrize("options", [{}, {"conditional_put": "etag"}], ids=["by a look", "by a condition"])
@pytest.mark.parametrize("data", [rows(n=[1]), large()], ids=["small", "in parts"])
def test_a_second_store_in_the_warehouse_harms_no_object_of_the_first(s3, tmp_path, data, options):
    with (
        txnstore.open(tmp_path / "first") as first,
        txnstore.open(tmp_path / "second", storage_options=options) as second,
    ):
        warehouse = s3.new_prefix()
        for store in [first, second]:
            store.ops.set_conf(settings={"warehouse": warehouse})
            store.create_table("t")
        first.table("t").append(rows(n=[0]))
        second.table("t").append(data)
        assert second.maintain(retention_ms=0).failures == []
        assert (column(first.table("t")), first.check()) == ([0], [])

        # As a store that minds no marks would leave it.
        key = "delta_0000002_0000002_0000/part-00000.parquet"
        theirs = f"{second.table('t').location}/{key}".removeprefix("s3://")
        pq.write_table(rows(n=[9]), theirs, filesystem=s3.files)
        with pytest.raises(txnstore.UnmodifiableError, match="another writer's files are there"):
            second.table("t").append(data)
        second.maintain(retention_ms=0)
        assert pq.read_table(theirs, filesystem=s3.files) == rows(n=[9])


def test_a_prefix_is_adopted_backed_up_and_checked(s3, lake, tmp_path):
    location = s3.new_prefix()
    bare = location.removeprefix("s3://")
    pq.write_to_dataset(rows(city=["a/b", "é ü"], n=[1, 2]), bare, partition_cols=["city"], filesystem=s3.files)
    s3.files.open_output_stream(f"{bare}/_SUCCESS").close()
    with txnstore.open(lake) as store:
        with pytest.raises(txnstore.InvalidArgumentError, match="not empty"):
            store.create_table("old", location=location)
        table = store.create_table("old", location=location, adopt=True)
        assert column(table, "city") == ["a/b", "é ü"]
        with store.transaction() as txn:
            pq.write_table(rows(n=[3]), Path(txn.write_dir("old", {"city": "a/b"}), "own.parquet"))
        table.compact()
        store.maintain(retention_ms=0)
        store.backup(tmp_path / "copy")
        with store.read() as snapshot:
            files = snapshot.files("old")
        assert sorted(f"{location}/{name}" for name in s3.objects(location)) == sorted([f"{location}/_SUCCESS", *files])

        s3.files.delete_file(files[0].removeprefix("s3://"))
        s3.files.open_output_stream(files[1].removeprefix("s3://")).close()
        missing, cut = store.check()
        assert f"{files[0]} is missing" in missing
        assert f"{files[1]} has 0 bytes" in cut
    with txnstore.open(tmp_path / "copy") as copy:
        assert column(copy.table("old")) == [1, 2, 3]


def test_forked_children_write_over_connections_of_their_own(lake):
    with txnstore.open(lake) as store:
        table, fork = store.table("t"), multiprocessing.get_context("fork")
        assert column(table) == [0]
        children = [fork.Process(target=table.append, args=[rows(day=[1], n=[n])]) for n in range(1, 5)]
        for child in children:
            child.start()
        for child in children:
            child.join()
        assert column(table) == [0, 1, 2, 3, 4]


def test_a_worker_that_shares_nothing_with_the_server_compacts_and_cleans(s3, database, serve, tmp_path):
    server = serve(database, "--no-maintenance")
    with txnstore.open(server.url) as store:
        store.ops.set_conf(settings={"warehouse": s3.new_prefix()})
        table = store.create_table("t")
        for n in range(12):
            table.append(rows(n=[n]))
        eventually(lambda: len(s3.objects(table.location)) == 12)
        assert run("maintain", server.url, "--retention", "0s", cwd=tmp_path).returncode == 0
        assert (len(s3.objects(table.location)), column(table)) == (1, list(range(12)))
