"""Tokens and grants with ``--auth``; without it, loopback and the server's own pages only."""

import pytest

from serving import Reply, run

GUARDED = [
    ("POST", "/v1/tables"),
    ("GET", "/v1/backup/records"),
    ("GET", "/metrics"),
    ("GET", "/openapi.json"),
    ("GET", "/api/version"),
    ("GET", "/x"),
]


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_an_open_address_needs_auth_or_so_many_words(lake, address):
    refused = run("serve", lake, "--http", address, timeout=30)
    assert (refused.returncode, lake.exists()) == (2, False)
    assert "add --auth, or --allow-anyone" in refused.stderr


def test_every_route_with_data_needs_a_token(serve, store, token_for):
    server, token = serve("--auth"), token_for("root", "admin")
    revoked = token_for("root")
    store.ops.revoke_token(token=revoked)
    for method, path in GUARDED:
        for header in ["", "Bearer", "Bearer wrong", f"Bearer {revoked}", f"Basic {token}", "Basic cm9vdDpkdW1teQ=="]:
            refused = server.request(method, path, b"", {"Authorization": header, "Txnstore-User": "root"})
            assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer"), (path, header)
        allowed = server.request(method, path, b"", {"Authorization": f"bearer {token}"})
        assert allowed.status == (404 if path == "/x" else 200)
    assert server.request("GET", "/health").json == {"status": "ok"}
    assert token not in server.log()
    assert revoked not in server.log()


def test_a_token_meant_for_other_commands_does_not_limit_the_server(serve, token_for, monkeypatch):
    monkeypatch.setenv("TXNSTORE_TOKEN", token_for("nobody"))
    assert serve().call("create_table", table="t")["name"] == "default.t"


def test_a_user_has_only_their_grants(serve, store, token_for):
    store.create_table("air.flights"), store.create_table("hr.salaries")
    server, reader, other = serve("--auth"), token_for("reader", "read", database="air"), token_for("other")

    assert server.call("tables", reader) == ["air.flights"]
    assert server.post("table", reader, table="hr.salaries").refusal == (403, "permission_denied")
    assert server.post("drop_table", reader, table="air.flights").refusal == (403, "permission_denied")
    assert server.post("create_token", reader, user="root").refusal == (403, "permission_denied")
    [txn] = server.call("open_txns", reader)
    assert server.post("abort_txn", other, txn_id=txn).refusal == (403, "permission_denied")
    assert [info.user for info in store.ops.get_open_txns_info()] == ["reader"]

    lock = server.call("lock", reader, components=[{"type": "shared_read", "table": "air.flights"}])["lock_id"]
    assert server.post("check_lock", other, lock_id=lock, wait_ms=5).refusal == (403, "permission_denied")

    def scrape():
        return server.request("GET", "/metrics", b"", {"Authorization": f"Bearer {other}"})

    assert scrape().refusal == (403, "permission_denied")
    store.ops.grant(user="other", privilege="read")
    assert b'txnstore_transactions{state="open"} 1' in scrape().body


def test_only_an_admin_acts_as_another_user(serve, store, token_for):
    store.create_table("air.flights"), store.create_table("hr.salaries")
    server, admin, reader = serve("--auth"), token_for("root", "admin"), token_for("reader", "read", database="air")

    def tables(token, user):
        return server.request(
            "POST", "/v1/tables", {}, {"Authorization": f"Bearer {token}", "Txnstore-Acting-As": user}
        )

    assert tables(admin, "reader").json == ["air.flights"]
    assert tables(reader, "root").refusal == (403, "permission_denied")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Host": "127.0.0.1.other.test"},
    ],
    ids=str,
)
def test_a_page_from_another_origin_is_refused(server, headers):
    for method, path in [("POST", "/v1/open_txns"), ("OPTIONS", "/v1/open_txns"), *GUARDED]:
        refused = server.request(method, path, b"{}", headers)
        assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert server.call("count_open_txns") == 0


def test_the_server_answers_to_its_own_names(serve):
    server = serve("--allow-host", "lake.test")
    for host in ["localhost:8090", "[::1]:8090", "LAKE.test"]:
        assert server.request("POST", "/v1/tables", {}, {"Host": host, "Origin": f"https://{host}"}).json == []


def test_a_request_that_was_begun_before_its_token_was_revoked_has_no_effect(serve, store, token_for):
    store.create_table("db.t")
    server, body = serve("--auth"), b'{"table": "db.t"}'
    headers = {"Content-Length": len(body), "Expect": "100-continue"}
    for operation in ["drop_table", "table"]:
        token = token_for("eve", "modify")
        with server.send("POST", f"/v1/{operation}", b"", {**headers, "Authorization": f"Bearer {token}"}) as request:
            assert b"100 Continue" in request.recv(100)
            store.ops.revoke_token(token=token)
            request.sendall(body)
            assert Reply.read(request).refusal == (401, "unauthenticated")
    assert store.tables() == ["db.t"]


def test_revoking_a_token_ends_its_waits(serve, store, token_for):
    server, token = serve("--auth"), token_for("eve", "modify")
    store.ops.acquire_mutex("key")
    wait = {"lock_id": server.call("acquire_mutex", token, key="key")["lock_id"], "wait_ms": 600_000}
    with server.send("POST", "/v1/check_lock", wait, {"Authorization": f"Bearer {token}"}) as request:
        store.ops.revoke_token(token=token)
        assert Reply.read(request).refusal == (401, "unauthenticated")
    assert len(store.ops.show_locks(mutexes=True)) == 1


def test_a_file_that_a_user_changed_after_adding_it_is_not_committed(serve, store, token_for):
    table = store.ops.table(store.create_table("db.t").name)
    server, token = serve("--auth"), token_for("eve", "modify")
    begun, headers = server.call("begin_write", token, table="db.t"), {"Authorization": f"Bearer {token}"}
    directory = f"/v1/files/store/{begun['location']}/{begun['directories'][0]['path']}"
    write = {"txn_id": begun["txn_id"], "table_id": table.id, "write_id": begun["write_id"]}
    write["files"] = {"": [{"name": "f", "size": 3}]}
    assert server.post("add_files", token, **write).refusal == (400, "invalid_argument")
    server.request("PUT", f"{directory}/f", b"abc", headers)
    server.call("add_files", token, **write)
    for method, path, words in [("PUT", f"{directory}/f", "has 0 bytes, not 3"), ("DELETE", directory, "no file")]:
        assert server.request(method, path, b"", headers).status == 200
        for commit in ["commit", "commit_txn"]:
            assert words in server.post(commit, token, txn_id=begun["txn_id"]).json["message"]
    assert store.table("db.t").history() == []
