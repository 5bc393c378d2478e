"""What Amazon's S3 and its imitators do, and SeaweedFS cannot be made to."""

import itertools
import random
import socket
import ssl
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mock_s3 import BUCKET, LOST, Answer, Blob, MockS3, document, elements, error

import txnstore
from support import column, rows

NOISE = random.Random(1).randbytes(9 << 20)
HUGE = 6 << 30


@pytest.fixture
def mock():
    with MockS3() as server:
        yield server


@pytest.fixture
def new_store(mock, tmp_path):
    """All of them have the same warehouse."""
    names = itertools.count()

    def new(**options):
        store = txnstore.open(tmp_path / f"lake{next(names)}", storage_options=mock.options | options)
        stores.enter_context(store).ops.set_conf(settings={"warehouse": f"s3://{BUCKET}/w", "retention_ms": 0})
        return store

    with ExitStack() as stores:
        yield new


def parquet(*numbers, padding=0):
    sink = pa.BufferOutputStream()
    pq.write_table(rows(n=numbers), sink)
    content = sink.getvalue().to_pybytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return Blob([content[:footer], padding, content[footer:]])


def adopt(mock, store, padding=0):
    """Deleting row 1 then copies the other file, and makes no other object."""
    mock.objects |= {"old/a.parquet": parquet(1), "old/b é+%.parquet": parquet(2, 3, padding=padding)}
    return store.create_table("t", location=f"s3://{BUCKET}/old", adopt=True)


def prepare(mock, store, way):
    """A table, a write that makes one object in this way, and the rows that it leaves."""
    if way in ["copy", "copy in parts"]:
        table = adopt(mock, store, HUGE if way == "copy in parts" else 0)
        return table, lambda: table.delete({"n": 1}), [2, 3]
    table = store.create_table("t")
    return table, lambda: table.append(rows(n=[7], noise=[NOISE if way == "upload in parts" else b""])), [7]


@contextmanager
def unmarked(mock):
    """As a store of the first release sees the bucket: it minds no marks, and leaves none."""
    hidden, mock.marks = mock.marks, {}
    yield
    mock.marks = hidden


def numbers(table):
    return sorted(table.scan(columns=["n"]).to_arrow()["n"].to_pylist())


LAST_STEPS = {
    "upload": "PutObject",
    "upload in parts": "CompleteMultipartUpload",
    "copy": "CopyObject",
    "copy in parts": "CompleteMultipartUpload",
}
FAILURES_INSIDE_200 = {
    "an error": error(200, "ServiceUnavailable"),
    "empty": Answer(200),
    "spaces": Answer(200, b'<?xml version="1.0" encoding="UTF-8"?>\n   '),
    "cut": Answer(200, b"<CopyObjectResult><ETag>e</ETag>"),
    "no result": Answer(200, b"<html><body>Welcome</body></html>"),
}


@pytest.mark.parametrize("failure", FAILURES_INSIDE_200)
@pytest.mark.parametrize(
    ("way", "action"),
    [("copy", "CopyObject"), ("copy in parts", "UploadPartCopy"), ("copy in parts", "CompleteMultipartUpload")],
)
def test_a_copy_that_fails_inside_a_200_is_sent_again(mock, new_store, way, action, failure):
    store = new_store()
    table, write, expected = prepare(mock, store, way)
    mock.fail(action, FAILURES_INSIDE_200[failure])
    write()
    assert (store.maintain().failures, numbers(table), mock.faults_left()) == ([], expected, 0)


@pytest.mark.parametrize("message", ["S3 says ServiceUnavailable", "a copy that is not there", "has 5 bytes"])
def test_a_copy_that_is_not_whole_commits_nothing(mock, new_store, message):
    def copy(request):
        if message == "S3 says ServiceUnavailable":
            return error(200, "ServiceUnavailable")
        answer = mock.carry_out(request)
        made = mock.objects.pop(request.key)
        if message == "has 5 bytes":
            mock.objects[request.key] = made.cut(0, 5)
        return answer

    store = new_store()
    table = adopt(mock, store)
    before = dict(mock.objects)
    mock.fail("CopyObject", copy, times=3)
    with pytest.raises(txnstore.Error, match=message):
        table.delete({"n": 1})
    assert (store.maintain().failures, column(table), mock.objects) == ([], [1, 2, 3], before)


def test_an_object_above_5_gb_is_copied_in_parts_inside_the_bucket(mock, new_store):
    store = new_store()
    table = adopt(mock, store, HUGE)
    size = mock.objects["old/b é+%.parquet"].size
    table.delete({"n": 1})
    assert (store.maintain().failures, column(table), store.check()) == ([], [2, 3], [])
    assert [blob.size for blob in mock.objects.values()] == [size]
    assert (mock.count("UploadPartCopy"), mock.count("UploadPart"), mock.uploads) == (13, 0, {})


def test_a_copy_that_fails_halfway_leaves_no_parts(mock, new_store):
    table = adopt(mock, new_store(), HUGE)
    mock.fail("UploadPartCopy", mock.carry_out, times=5)
    mock.fail("UploadPartCopy", error(403, "AccessDenied"))
    with pytest.raises(txnstore.PermissionDeniedError):
        table.delete({"n": 1})
    assert (column(table), mock.uploads) == ([1, 2, 3], {})


@pytest.mark.parametrize("conditions", ["honoured", "ignored", "refused"])
@pytest.mark.parametrize("way", LAST_STEPS)
def test_a_write_whose_answer_is_lost_succeeds(mock, new_store, way, conditions):
    mock.conditions, store = conditions, new_store()
    table, write, expected = prepare(mock, store, way)
    if conditions == "refused":
        mock.fail(LAST_STEPS[way], mock.carry_out)
    mock.fail(LAST_STEPS[way], mock.lose_answer)
    write()
    assert (store.maintain().failures, numbers(table), mock.faults_left()) == ([], expected, 0)
    assert (len(mock.objects), mock.uploads) == (1, {})


@pytest.mark.parametrize(
    ("conditions", "options"),
    [
        ("honoured", {"conditional_put": "etag"}),
        ("ignored", {}),
        ("refused", {}),
        ("refused", {"conditional_put": "etag"}),
        ("refused", {"conditional_put": "disabled"}),
    ],
)
@pytest.mark.parametrize("way", LAST_STEPS)
def test_another_stores_object_is_neither_overwritten_nor_cleaned_up(mock, new_store, way, conditions, options):
    mock.conditions, first, second = conditions, new_store(**options), new_store(**options)
    with unmarked(mock):
        _, same_write, _ = prepare(mock, second, way)
        seconds_marks = mock.marks
    table, write, expected = prepare(mock, first, way)
    write()
    before = dict(mock.objects)
    with unmarked(mock):
        mock.marks = seconds_marks
        with pytest.raises(txnstore.UnmodifiableError, match="another writer's files are there"):
            same_write()
        for _ in range(2):
            assert "can only be read" in second.maintain().failures[0]
    assert all(mock.objects.get(key) is blob for key, blob in before.items())
    assert (numbers(table), first.check(), mock.uploads) == (expected, [], {})


@pytest.mark.parametrize("way", LAST_STEPS)
def test_an_object_that_appears_after_the_look_is_not_overwritten(mock, new_store, way):
    def overtaken(request):
        others[request.key] = mock.objects[request.key] = parquet(9)
        return mock.carry_out(request)

    store, others = new_store(), {}
    _, write, _ = prepare(mock, store, way)
    mock.fail(LAST_STEPS[way], overtaken)
    with pytest.raises(txnstore.Error, match="another writer's files are there"):
        write()
    store.maintain()
    assert [mock.objects.get(key) for key in others] == [parquet(9)]


def test_a_refused_write_takes_back_its_own_objects_and_spares_every_directory(mock, new_store):
    first, second = new_store(), new_store()
    other = second.create_table("t", partition_keys=["day"])
    with unmarked(mock):
        table = first.create_table("t", partition_keys=["day"])
        table.append(rows(day=range(1, 30), n=range(1, 30)))
    before = dict(mock.objects)
    with pytest.raises(txnstore.Error, match="another writer's files are there"):
        other.append(rows(day=range(30), n=[0] * 30))
    second.drop_table("t")
    second.maintain()
    assert (mock.objects, column(table)) == (before, list(range(1, 30)))


def test_marks_that_cannot_be_read_stop_a_write_and_one_that_cannot_be_moved_does_not(mock, new_store):
    table = new_store().create_table("t")
    mock.fail("marks", error(403, "AccessDenied"))
    with pytest.raises(txnstore.PermissionDeniedError):
        table.append(rows(n=[1]))
    mock.fail("marks", mock.carry_out)
    mock.fail("marks", error(403, "AccessDenied"))
    table.append(rows(n=[2]))
    assert (column(table), mock.faults_left()) == ([2], 0)


def test_a_server_that_is_known_to_honour_conditions_gets_one_request_an_upload(mock, new_store):
    table = new_store(conditional_put="etag").create_table("t")
    mock.requests.clear()
    table.append(rows(n=[1]))
    requests = [(request.action, request.is_about_marks) for request in mock.requests]
    assert requests == [("ListObjectsV2", True), ("PutObject", True), ("PutObject", False)]


def test_a_write_dir_whose_upload_failed_halfway_can_be_mended_and_recorded(mock, new_store):
    store = new_store()
    table = store.create_table("t", schema=rows(n=[1]).schema)
    with store.transaction() as txn:
        paths = [Path(directory, name) for directory in [txn.write_dir("t")] for name in ["a.parquet", "b.parquet"]]

        def record(*values):
            for path, value in zip(paths, values, strict=True):
                pq.write_table(rows(n=[value]), path)
            txn.add_files("t", [{"name": path.name, "size": path.stat().st_size, "row_count": 1} for path in paths])

        mock.fail("PutObject", mock.carry_out)
        mock.fail("PutObject", error(403, "AccessDenied"))
        with pytest.raises(txnstore.PermissionDeniedError):
            record(1, 2)
        assert len(mock.objects) == 1
        record(3, 4)
    assert column(table) == [3, 4]


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "RequestTimeout"),
        (400, "BadDigest"),
        (400, "ThrottlingException"),
        (403, "RequestThrottled"),
        (403, "RequestTimeTooSkewed"),
        (409, "ConditionalRequestConflict"),
        (503, "SlowDown"),
    ],
)
def test_what_amazons_sdks_retry_is_retried_up_to_the_limit(mock, new_store, status, code):
    store = new_store()
    for action in ["ListObjectsV2", "PutObject", "GetObject", "DeleteObjects"]:
        mock.fail(action, error(status, code))
    table = store.create_table("t")
    table.append(rows(n=[1]))
    table.overwrite(rows(n=[2]))
    assert (store.maintain().failures, column(table), mock.faults_left()) == ([], [2], 0)
    mock.fail("PutObject", error(status, code), times=4)
    with pytest.raises(txnstore.Error, match=f"S3 says {code}"):
        table.append(rows(n=[3]))
    assert mock.faults_left() == 1


@pytest.mark.parametrize(("status", "code"), [(400, "InvalidArgument"), (403, "AccessDenied")])
def test_a_refusal_is_not_retried(mock, new_store, status, code):
    table = new_store().create_table("t")
    mock.fail("PutObject", error(status, code))
    with pytest.raises(txnstore.Error, match=f"S3 says {code}"):
        table.append(rows(n=[1]))


def test_an_error_inside_a_200_is_no_empty_listing_and_no_deletion(mock, new_store):
    store = new_store()
    mock.fail("ListObjectsV2", error(200, "InternalError"))
    table = adopt(mock, store)
    table.overwrite(rows(n=[4]))
    failed = elements(Key="old/a.parquet", Code="InternalError", Message="Try again")
    mock.fail("DeleteObjects", document("DeleteResult", f"<Error>{failed}</Error>"))
    assert (store.maintain().failures, len(mock.objects), mock.faults_left()) == ([], 1, 0)


@pytest.mark.parametrize("action", ["PutObject", "ListObjectsV2", "DeleteObjects"])
@pytest.mark.parametrize("body", [b"<html><body>Sign in</body></html>", error(200, "InternalError").body])
def test_a_200_that_is_no_success_loses_no_row(mock, new_store, action, body):
    def every_first_attempt(request):
        attempts[request.key, str(request.query), request.body] += 1
        is_first = attempts[request.key, str(request.query), request.body] % 2
        return Answer(200, body, {"ETag": '"page"'}) if is_first else mock.carry_out(request)

    store, attempts = new_store(), Counter()
    mock.objects |= {f"old/{n}.parquet": parquet(n) for n in range(7)}
    mock.fail(action, every_first_attempt, times=1000)
    table = store.create_table("t", location=f"s3://{BUCKET}/old", adopt=True)
    table.append(rows(n=[7]))
    assert (column(table), store.maintain().failures) == (list(range(8)), [])
    table.overwrite(rows(n=[8]))
    assert (store.maintain().failures, column(table)) == ([], [8])
    assert {count % 2 for count in attempts.values()} == {0}


def test_a_listing_that_cannot_be_continued_is_not_taken_for_the_whole(mock, new_store):
    def of_version_1(request):
        return Answer(200, mock.carry_out(request).body.replace(b"NextContinuationToken", b"NextMarker"))

    store = new_store()
    mock.objects |= {f"old/{n}.parquet": parquet(n) for n in range(7)}
    mock.fail("ListObjectsV2", of_version_1, times=9)
    with pytest.raises(txnstore.Error, match="only a part of the listing"):
        store.create_table("t", location=f"s3://{BUCKET}/old", adopt=True)
    assert store.tables() == []


@pytest.mark.parametrize("action", ["HeadObject", "CopyObject"], ids=["refused without a code", "with one"])
@pytest.mark.parametrize("hours", [30, -30])
def test_requests_are_signed_by_the_servers_clock_when_ours_is_wrong(mock, new_store, action, hours):
    def after_a_jump(request):
        mock.lead = timedelta(hours=hours)
        return mock.carry_out(request)

    table = adopt(mock, new_store(max_retries="0"))
    mock.fail(action, after_a_jump)
    table.delete({"n": 1})
    assert (column(table), mock.faults_left()) == ([2, 3], 0)
    mock.lead = timedelta()
    assert column(table) == [2, 3]


@pytest.mark.parametrize("word", ["InternalError", "SlowDown"])
def test_a_key_may_hold_an_error_code(mock, new_store, word):
    store = new_store(max_retries="0")
    table = store.create_table("t", partition_keys=["code"])
    table.append(rows(code=[word], n=[1], noise=[NOISE]))
    table.append(rows(code=[word], n=[2], noise=[b""]))
    table.delete({"n": 2})
    assert (store.maintain().failures, numbers(table), len(mock.objects)) == ([], [1], 1)
    assert mock.count("CompleteMultipartUpload") == mock.count("CopyObject") == 1


def test_directory_markers_are_passed_over(mock, new_store):
    store = new_store()
    markers = ["old/", "old//", "old/p=0/", "old/p=1/", "old/p=1_$folder$", "old/p=2/", "old/p=2/q/", "new/", "new/a/"]
    mock.objects |= {key: Blob([]) for key in markers} | {"old/p=3/a.parquet": parquet(1), "old/p=3": Blob([])}
    assert column(store.create_table("old", location=f"s3://{BUCKET}/old", adopt=True)) == [1]
    store.create_table("new", location=f"s3://{BUCKET}/new")

    mock.objects |= {f"full/{name}/": Blob([]) for name in "abcdefg"} | {"full/z.parquet": Blob([])}
    with pytest.raises(txnstore.InvalidArgumentError, match="not empty"):
        store.create_table("full", location=f"s3://{BUCKET}/full")
    with pytest.raises(txnstore.Error, match=r"z\.parquet"):
        store.create_table("full", location=f"s3://{BUCKET}/full", adopt=True)


@pytest.mark.parametrize("name", ["timeout", "read_timeout", "AWS_TIMEOUT"])
def test_a_request_that_times_out_is_sent_again(mock, new_store, monkeypatch, name):
    def stall(_):
        gave_up.append(not has_ended.wait(30))
        return LOST

    has_ended, gave_up = threading.Event(), []
    if name.startswith("AWS_"):
        monkeypatch.setenv(name, "500ms")
    table = new_store(**({} if name.startswith("AWS_") else {name: "500ms"})).create_table("t")
    mock.fail("PutObject", stall)
    table.append(rows(n=[1]))
    has_ended.set()
    assert (column(table), any(gave_up), mock.faults_left()) == ([1], False, 0)


def test_connect_timeout_ends_a_handshake_that_is_never_answered(new_store):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"https://127.0.0.1:{silent.getsockname()[1]}"
        store = new_store(endpoint=endpoint, connect_timeout="100ms", timeout="4s", max_retries="0")
        with pytest.raises(txnstore.Error, match="timeout: connect"):
            store.create_table("t")


@pytest.mark.parametrize("value", ["30", "soon", "0s", "9999years"])
def test_a_timeout_that_is_no_time_is_refused(new_store, value):
    with pytest.raises(txnstore.InvalidArgumentError, match="timeout must be a time such as 30s"):
        new_store(timeout=value)


def test_a_ca_bundle_says_whom_to_trust(new_store, certificate, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    with MockS3(tls) as secure:
        with pytest.raises(txnstore.Error, match="invalid peer certificate"):
            new_store(**secure.options).create_table("t")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate[0]))
        new_store(**secure.options).create_table("by_variable").append(rows(n=[1]))
        for path, why in [(tmp_path / "absent.pem", "No such file"), (certificate[1], "no PEM certificate")]:
            monkeypatch.setenv("AWS_CA_BUNDLE", str(path))
            with pytest.raises(txnstore.InvalidArgumentError, match=f"{path.name}.*{why}"):
                new_store(**secure.options).create_table("t")
        new_store(**secure.options, ca_bundle=str(certificate[0])).create_table("by_option").append(rows(n=[1]))
        assert len(secure.objects) == 2


def test_a_reported_object_must_exist(mock, new_store):
    store = new_store()
    table = store.create_table("t")
    begun = store.ops.begin_write("t")
    files, table_id = {"": [{"name": "f", "size": 3}]}, store.ops.table("t").id
    key = f"{table.location}/{begun.directories[0].path}/f".removeprefix(f"s3://{BUCKET}/")
    for content, words in [(b"a", "there is no file"), (b"abc", "has 1 bytes, not 3")]:
        with pytest.raises(txnstore.InvalidArgumentError, match=words):
            store.ops.add_files(begun.txn_id, table_id, begun.write_id, files)
        mock.objects[key] = Blob([content])
    store.ops.add_files(begun.txn_id, table_id, begun.write_id, files)


def test_a_temporary_directory_whose_name_is_not_text_loses_no_row(new_store, monkeypatch, tmp_path):
    (temporary := tmp_path / "\udcff").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    store = new_store()
    table = store.create_table("t", partition_keys=["p"])
    # More partitions than have an open file, and more bytes than are gathered, so that some rows are set aside.
    batch = pa.record_batch({"p": range(40), "text": ["x" * (1 << 19)] * 40})
    table.append(pa.RecordBatchReader.from_batches(batch.schema, [batch] * 3))
    with store.transaction() as txn, pytest.raises(txnstore.InvalidArgumentError, match="not UTF-8; set TMPDIR"):
        txn.write_dir("t", {"p": 1}, overwrite=True)
    assert table.scan(columns=["p"]).to_arrow().num_rows == 120
