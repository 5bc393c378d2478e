"""Loads whose figures are larger than a server's limits on a body and on a call, which are made small here."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore

LIMITS = ("--max-body-mib", 1, "--no-maintenance")
COLUMNS = 100
# The names make a few files' figures large.
NAMES = [f"c{number}_".ljust(1000, "x") for number in range(COLUMNS)]
FILES = 12


def wide(values, **more):
    return pa.table({**dict.fromkeys(NAMES, pa.array(values)), **more})


def last_column(table):
    """From statistics alone."""
    return list(table.aggregate([f"{function}({NAMES[-1]})" for function in ["count", "min", "max", "sum"]]).values())


def of(values):
    return [len(values), min(values), max(values), sum(values)]


@pytest.fixture(params=["directory", "postgres"])
def server(request, serve, tmp_path):
    if request.param == "directory":
        return serve(tmp_path / "lake", *LIMITS)
    return serve(request.getfixturevalue("database"), "--directory", tmp_path, *LIMITS)


@pytest.fixture
def store(server):
    with txnstore.open(server.url) as store:
        yield store
        assert server.metric('requests_total{route="send_figures",outcome="ok"}') > 1
        assert (store.check(), store.ops.count_open_txns()) == ([], 0)


def test_an_append_and_a_transaction(store):
    table, values = store.create_table("a.t", partition_keys=["p"]), range(FILES)
    table.append(wide(values, p=values))
    assert last_column(table) == of(values)
    with store.transaction() as txn:
        txn.overwrite("a.t", wide([100] * FILES, p=values), partitions="all")
        assert txn.aggregate("a.t", [f"sum({NAMES[0]})"]) == {f"sum({NAMES[0]})": 100 * FILES}
        txn.abort()
    assert last_column(table) == of(values)


def test_an_adoption_and_its_analysis(store, tmp_path):
    (tmp_path / "old").mkdir()
    for value in range(FILES):
        pq.write_table(wide([value]), tmp_path / "old" / f"{value}.parquet")
    table = store.create_table("a.t", location=tmp_path / "old", adopt=True)
    assert list(table.aggregate([f"max({NAMES[-1]})"]).values()) == [FILES - 1]
    table.analyze()
    assert last_column(table) == of(range(FILES))
    assert store.ops.get_table_statistics(table="a.t")["columns"][NAMES[-1]]["distinct_count"] == FILES


def hand_written(directory):
    """Files whose figures say that each holds its own number."""
    directory.mkdir(parents=True, exist_ok=True)
    files = []
    for value in range(FILES):
        (directory / str(value)).write_bytes(b"x")
        figures = {"null_count": 0, "min": value, "max": value, "sum": value, "bounds_exact": True}
        files.append({"name": str(value), "size": 1, "row_count": 1, "columns": dict.fromkeys(NAMES, figures)})
    return files


def test_a_compaction(store, tmp_path):
    table = store.create_table("a.t", location=tmp_path / "t")
    for _ in range(2):
        table.append(wide([0] * (FILES // 2)))
    plan = store.ops.claim_compaction(id=store.ops.compact(table="a.t", type="major")["id"])
    outputs = [hand_written(tmp_path / "t" / plan["merges"][0]["output"])]
    assert store.ops.publish_compaction(txn_id=plan["txn_id"], outputs=outputs)
    assert last_column(table) == of(range(FILES))
    store.drop_table("a.t")


def test_a_write_with_one_bad_file_adds_none_and_a_commit_can_be_repeated(store, tmp_path):
    table = store.create_table("a.t", location=tmp_path / "t", schema=dict.fromkeys(NAMES, "int64"))
    begun = store.ops.begin_write(table="a.t")
    files = hand_written(tmp_path / "t" / begun["directories"][0]["path"])
    write = {"txn_id": begun["txn_id"], "table_id": 1, "write_id": begun["write_id"]}
    bad = {**files[-1], "columns": {NAMES[0]: {"min": 2, "max": 1}}}
    with pytest.raises(txnstore.InvalidArgumentError, match="above its max"):
        store.ops.add_files(**write, files={"": [*files[:-1], bad]})
    assert store.ops.list_files(table="a.t", txn_id=begun["txn_id"])["directories"] == []
    for _ in range(2):
        assert store.ops.commit(txn_id=begun["txn_id"], writes=[{**write, "files": {"": files}}])["rows"] == FILES
    assert last_column(table) == of(range(FILES))
    store.drop_table("a.t")


def test_a_listing_past_the_limit_comes_in_shares(serve, tmp_path):
    with txnstore.open(tmp_path) as local:
        local.create_table("a.t", partition_keys=["p"]).append(wide(range(80), p=range(80)))
        server = serve(tmp_path, "--max-call-mib", 16, *LIMITS)
        assert server.post("list_files", table="a.t", figures=True).refusal == (422, "limit_exceeded")
        with txnstore.open(server.url) as store:
            assert store.ops.list_files(table="a.t", figures=True) == local.ops.list_files(table="a.t", figures=True)


def test_a_value_larger_than_a_body(serve, tmp_path):
    with txnstore.open(serve(tmp_path, *LIMITS).url) as store:
        table = store.create_table("a.t")
        table.append(pa.table({"s": ["a", "z" * (2 << 20)]}))
        assert table.aggregate(["min(s)", "count(s)"]) == {"min(s)": "a", "count(s)": 2}


def test_a_rule_that_works_for_longer_than_postgresql_lets_a_transaction_idle(serve, database):
    server = serve(database + "?options=-cidle_in_transaction_session_timeout%3D2s", "--no-maintenance")
    server.call("create_table", table="a.t")
    names = [f"custom-{number}" for number in range(10)]
    assert not server.call("drop_partition_statistics", table="a.t", names={f"p{n}": names for n in range(30_000)})


def test_a_directory_whose_figures_pass_the_limit_is_refused(serve, tmp_path):
    server = serve(tmp_path, "--max-call-mib", 16, *LIMITS)
    server.call("create_table", table="a.t", schema={"n": "int64", "p": "int64"}, partition_keys=["p"])
    begun = server.call("begin_write", table="a.t", partitions=["p=1"])
    directory = tmp_path / begun["location"] / begun["directories"][0]["path"]
    directory.mkdir(parents=True)
    # The store gives each the figures of the key.
    files = [{"name": str(number), "size": 0, "row_count": 1} for number in range(9000)]
    for file in files:
        (directory / file["name"]).touch()
    refused = server.post("add_files", txn_id=begun["txn_id"], table_id=1, write_id=1, files={"p=1": files})
    assert refused.refusal == (422, "limit_exceeded")
    assert "one directory has too many figures" in refused.json["message"]
