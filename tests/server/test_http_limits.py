"""Bad requests are refused in the shape of their route, and the server goes on."""

import select

import pytest

from serving import Reply

ROUTES = {
    "operation": ("POST", "/v1/open_txns"),
    "gravitino": ("PUT", "/api/metalakes/txnstore/objects/table/hive.a.b/statistics"),
}


@pytest.fixture
def server(serve):
    server = serve("--stall-timeout", "1s", "--max-body-mib", 1)
    yield server
    assert server.call("open_txns") == [1]


@pytest.fixture(params=ROUTES.values(), ids=ROUTES)
def route(request):
    return request.param


def assert_refused(reply, route, status, cause):
    shape = ["code", "type", "message"] if route[1].startswith("/api/") else ["kind", "message", "retryable", "context"]
    assert (reply.status, list(reply.json)) == (status, shape)
    assert cause in reply.json["message"]


def test_malformed_bodies(server, route):
    for body in [
        b"{",
        b'{"count":NaN}',
        b'{"count":1e999}',
        b'{"user":"\xff"}',
        b'{"user":"\\ud800"}',
        b"{} {}",
        b'"\\',
    ]:
        assert_refused(server.request(*route, body), route, 400, "JSON is not valid")
    assert server.request(*route, b"[]").status == 400
    assert_refused(server.request(*route, b"[" * 500_000), route, 400, "nested too deeply")
    assert_refused(server.request(*route, b"{}", {"Content-Type": "text/plain"}), route, 415, "application/json")
    chunked = {"Content-Length": "", "Transfer-Encoding": "chunked"}
    assert_refused(server.request(*route, b"zz\r\n", chunked), route, 400, "malformed")


def test_an_oversized_body(server, route):
    announced = server.request(*route, b"", {"Content-Length": str(2**50)})
    assert_refused(announced, route, 413, "over 1 MiB")
    # A client that sends it all before it reads still gets the reason.
    assert_refused(server.request(*route, b" " * (20 << 20)), route, 413, "over 1 MiB")
    chunks = (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 20
    unannounced = server.request(*route, chunks, {"Content-Length": "", "Transfer-Encoding": "chunked"})
    assert_refused(unannounced, route, 413, "over 1 MiB")


def test_a_stalled_body(server, route):
    assert_refused(server.request(*route, b"{", {"Content-Length": "2"}), route, 408, "stalled")


def test_a_body_that_only_drips(server, route):
    with server.send(*route, b"{", {"Content-Length": "300"}) as connection:
        while not select.select([connection], [], [], 0.1)[0]:
            connection.sendall(b" ")
        assert_refused(Reply.read(connection), route, 408, "stalled")


def test_stalled_headers(server, route):
    with server.connect() as connection:
        connection.sendall(f"{' '.join(route)} HTTP/1.1\r\nHos".encode())
        assert_refused(Reply.read(connection), route, 408, "stalled")


def test_oversized_or_malformed_headers(server, route):
    assert_refused(server.request(*route, b"{}", {"Padding": "x" * 100_000}), route, 431, "too large")
    assert_refused(server.request(*route, b"{}", {"Content-Length": "many"}), route, 400, "content-length")


def test_another_protocol(server):
    with server.connect() as connection:
        connection.sendall(b"\x80\x01\x00\x01 no HTTP\r\n\r\n")
        assert Reply.read(connection).refusal == (400, "invalid_argument")


def test_an_idle_connection_is_closed_without_a_word(server):
    with server.send("GET", "/health") as connection:
        assert Reply.read(connection).status == 200
        assert connection.recv(1) == b""
