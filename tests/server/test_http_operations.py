"""The operations over HTTP, with what describes and watches them."""

import json
import socket
import ssl

import pyarrow as pa
import pytest
import trustme
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import txnstore
from serving import Reply, eventually, run


def test_a_server_and_an_embedded_process_share_a_store(server, store):
    [txn] = server.call("open_txns")
    held = server.lock("air.flights", txn_id=txn)
    waiting = store.ops.lock(components=[{"type": "shared_read", "table": "air.flights"}])
    assert [blocker["lock_id"] for blocker in server.call("show_locks")[1]["blocked_by"]] == [held]

    assert server.call("commit_txn", txn_id=txn) is None
    assert store.call("check_lock", {"lock_id": waiting.lock_id})["state"] == "acquired"


def test_an_error_comes_whole_with_a_fitting_status(server):
    [txn] = server.call("open_txns")
    assert server.post("unlock", lock_id=server.lock("a.b", txn_id=txn)).refusal == (409, "txn_open")
    assert server.post("commit_txn", txn_id=99).refusal == (404, "no_such_txn")
    assert server.post("commit_txn", txn_id="1").refusal == (400, "invalid_argument")
    assert server.post("open_txns", count=10**6).refusal == (422, "limit_exceeded")
    server.call("abort_txn", txn_id=txn)
    aborted = server.post("commit_txn", txn_id=txn)
    assert (*aborted.refusal, aborted.json["retryable"]) == (409, "txn_aborted", True)
    assert aborted.json["context"]["txn_id"] == txn


def test_a_wrong_route_or_method_is_told_what_there_is(server):
    misspelt = server.post("open_txn")
    assert misspelt.status == 404
    assert 'did you mean "open_txns"' in misspelt.json["message"]
    assert server.request("GET", "/v2").refusal == (404, "not_found")
    fetched = server.request("GET", "/v1/open_txns")
    assert (*fetched.refusal, fetched.headers["Allow"]) == (405, "invalid_argument", "POST")
    assert server.call("count_open_txns") == 0


def test_a_repeated_request_gets_the_first_answer(server):
    assert [server.call("open_txns", request_id=name) for name in "aab"] == [[1], [1], [2]]


def test_numbers_keep_their_type_and_every_digit(server):
    server.call("create_table", table="t")
    values = b'{"custom-a":9223372036854775807,"custom-b":1.0,"custom-c":-0,"custom-d":"\\"-0 99999999999999999999"}'
    assert server.request("POST", "/v1/update_statistics", b'{"table":"t","values":%s}' % values).status == 200
    listed = server.call("list_statistics", table="t")
    found = [repr(listed[f"custom-{name}"]["value"]) for name in "abcd"]
    assert found == ["9223372036854775807", "1.0", "0", "'\"-0 99999999999999999999'"]
    assert server.post("update_statistics", table="t", values={"custom-a": 2**64}).refusal == (400, "invalid_argument")


def test_a_transaction_shows_its_clients_name_and_address(server):
    server.request("POST", "/v1/begin", {"scope": 1}, {"Txnstore-User": "Zo%C3%AB"})
    server.call("open_txns")
    seen = [(txn["user"], txn["host"], txn["pid"]) for txn in server.call("get_open_txns_info")]
    assert seen == [("Zoë", "127.0.0.1", None), ("anonymous", "127.0.0.1", None)]


def test_the_openapi_document_is_valid_and_true(server, store):
    document = server.request("GET", "/openapi.json").json
    validate(document)
    operations = {name for name in dir(store.ops) if not name.startswith("_")}
    posts = {path[4:] for path in document["paths"] if "post" in document["paths"][path]}
    assert posts == operations | {"iceberg/export"}

    def conforms(value, part):
        schema = {**part["content"]["application/json"]["schema"], "components": document["components"]}
        return Draft202012Validator(schema).is_valid(value)

    store.create_table("t", partition_keys=["p"]).append(pa.table({"p": [1], "x": [0.5]}))
    lock = {"components": [{"type": "exclusive", "table": "t"}], "request_id": "a"}
    of = {"table": "t"}
    for name, arguments in [("lock", lock), ("show_locks", {}), ("list_files", of), ("get_table_statistics", of)]:
        operation = document["paths"][f"/v1/{name}"]["post"]
        assert conforms(arguments, operation["requestBody"])
        assert not conforms({**arguments, "unknown": 1}, operation["requestBody"])
        assert conforms(server.call(name, **arguments), operation["responses"]["200"])
    assert conforms(server.post("table", table="none").json, document["components"]["responses"]["Error"])


def test_prometheus_can_read_the_metrics(server):
    server.call("open_txns", count=3)
    server.lock("a.b"), server.lock("a.b")
    server.post("commit_txn", txn_id=99)
    server.post("made_up_by_a_caller")

    page = server.request("GET", "/metrics").body.decode()
    families = text_string_to_metric_families(page)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["txnstore_transactions", "open"] == 3
    assert samples["txnstore_locks", "waiting"] == 1
    assert samples["txnstore_requests_total", "lock", "ok"] == 2
    assert samples["txnstore_requests_total", "commit_txn", "no_such_txn"] == 1
    assert samples["txnstore_request_duration_seconds_count", "lock"] == 2
    assert "made_up" not in page


def test_the_server_compacts_in_the_background(serve, store):
    table = store.create_table("t")
    for number in range(12):
        table.append(pa.table({"n": [number]}))
    server = serve("--maintain-every", "50ms")
    eventually(lambda: server.metric("maintenance_compacted_files_total") == 12)
    assert table.list_statistics()["file_count"].value == 1


def test_a_queued_compaction_does_not_wait_for_the_next_round(serve, store):
    server = serve("--maintain-every", "1h")
    eventually(lambda: server.metric("maintenance_timestamp_seconds"))
    table = store.create_table("t")
    for number in range(3):
        table.append(pa.table({"n": [number]}))
    server.call("compact", table="t", type="major")
    eventually(lambda: table.list_statistics()["file_count"].value == 1)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_name_cannot_forge_a_line_of_the_log(serve, as_json):
    server = serve("--log", "debug", *(["--json"] if as_json else []))
    headers = {"Txnstore-User": "eve%0AFORGED%1B%5B2J%C2%9B%E2%80%AE"}
    server.request("POST", "/v1/lock", {"un\nFORGED\x1b\u202e": 1}, headers)
    [line] = [line for line in server.log().splitlines() if "FORGED" in line]
    assert line.isprintable()
    if as_json:
        assert json.loads(line)["user"] == "eve\nFORGED\x1b[2J\x9b\u202e"
    else:
        assert "POST /v1/lock status=400" in line


def test_tls(serve, lake, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    for name in ["own", "other"]:
        issued = authority.issue_cert("localhost")
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")

    mismatched = run("serve", lake, "--tls-cert", tmp_path / "own.pem", "--tls-key", tmp_path / "other.key")
    assert (mismatched.returncode, "other.key" in mismatched.stderr, lake.exists()) == (2, True, False)

    server = serve("--tls-cert", tmp_path / "own.pem", "--tls-key", tmp_path / "own.key", "--stall-timeout", "1s")
    assert server.url.startswith("https://")
    with server.connect() as silent, context.wrap_socket(server.connect(), server_hostname="localhost") as secure:
        secure.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert Reply.read(secure).json == {"status": "ok"}
        assert silent.recv(1) == b""

    url = f"https://localhost:{server.port}"
    with pytest.raises(txnstore.Error, match="certificate"):
        txnstore.open(url)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with pytest.raises(txnstore.Error, match="certificate"):
        txnstore.open(server.url)
    with txnstore.open(url) as remote:
        table = remote.create_table("t")
        table.append(pa.table({"n": range(500_000)}))
        assert table.scan().to_arrow()["n"].to_pylist() == list(range(500_000))


def test_an_address_that_is_taken_is_named(lake):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refused = run("serve", lake, "--http", address)
    assert (refused.returncode, f"cannot listen on {address}" in refused.stderr, lake.exists()) == (1, True, False)
