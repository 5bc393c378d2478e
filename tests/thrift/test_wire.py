"""Connections: framing, unknown calls, bad messages, time-outs and access."""

import re
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from hive_metastore import ThriftHiveMetastore
from hive_metastore import ttypes as t
from thrift.Thrift import TApplicationException
from thrift.transport.TTransport import TFramedTransport

from hive_structs import lock, open_txn, table
from serving import PATIENCE_SECONDS, Server, eventually, run


def call(name, arguments=b"\0"):
    return b"\x80\x01\0\x01" + struct.pack(">i", len(name)) + name + b"\0\0\0\x07" + arguments


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def test_framed_and_unframed_clients_share_a_port(metastore, connect):
    connect(metastore, TFramedTransport).create_table(table("t", note="x" * 500_000))
    assert len(connect(metastore).get_table("default", "t").parameters["note"]) == 500_000
    assert connect(metastore, TFramedTransport).get_all_tables("default") == ["t"]


def test_an_unknown_call_is_refused_and_the_connection_lives_on(hive):
    with pytest.raises(TApplicationException, match="create_function") as raised:
        hive.create_function(t.Function("f", "default", resourceUris=[t.ResourceUri(1, "a.jar")]))
    assert raised.value.type == TApplicationException.UNKNOWN_METHOD
    assert hive.get_all_databases() == ["default"]


def test_shutdown_gets_no_answer_and_stops_nothing(hive):
    hive.shutdown()
    assert hive.get_all_databases() == ["default"]


def test_an_exception_that_a_call_does_not_declare_is_an_internal_error(hive):
    with pytest.raises(TApplicationException, match="at least 1") as raised:
        hive.open_txns(t.OpenTxnRequest(0, "ada", "h"))
    assert raised.value.type == TApplicationException.INTERNAL_ERROR


def test_calls_sent_together_are_answered_in_order(metastore):
    with socket.create_connection(("127.0.0.1", metastore.thrift_port), PATIENCE_SECONDS) as connection:
        connection.sendall(call(b"get_database", b"\x0b\0\x01\0\0\0\x01\xff\0") + call(b"get_all_databases"))
        connection.shutdown(socket.SHUT_WR)
        assert re.search(b"not UTF-8.*default", connection.makefile("rb").read(), re.DOTALL)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (call(b"lock", b"\x0c\0\x01\x0b"), "stalled"),
        (call(b"lock", b"\x0b\0\x01\x7f\xff\xff\xff"), "too long"),
        (call(b"lock", b"\x0f\0\x01\x0c\x7f\xff\xff\xff"), "too long"),
        (b"\x7f\xff\xff\xff" + call(b"lock"), "too long"),
        (call(b"lock", b"\x0c\0\x01" * 1000), "nested too deeply"),
        (call(b"lock", b"\x63\0\x01"), "unknown type"),
        (b"GET / HTTP/1.1\r\n\r\n", "not in the binary protocol"),
    ],
    ids=["cut", "text", "list", "frame", "deep", "type", "http"],
)
def test_a_bad_message_ends_only_its_own_connection(message, cause, serve, connect):
    server = serve("--stall-timeout", "200ms")
    bystander = connect(server)
    with socket.create_connection(("127.0.0.1", server.thrift_port), PATIENCE_SECONDS) as connection:
        connection.sendall(message)
        assert is_closed(connection)
    eventually(lambda: cause in server.log())
    assert bystander.get_all_databases() == ["default"]


def test_an_endless_message_is_cut_off_at_the_limit(serve):
    server = serve("--max-body-mib", 1)
    with socket.create_connection(("127.0.0.1", server.thrift_port), PATIENCE_SECONDS) as connection:
        with pytest.raises(ConnectionError):
            connection.sendall(call(b"lock", b"\x02\0\x01\x01" * (16 << 20)))
        eventually(lambda: "too long" in server.log())


def test_a_client_that_dies_holding_a_lock_loses_it_at_the_timeout(metastore, hive):
    holder = f"""
import os
from pyiceberg.catalog.hive import _HiveClient
from hive_structs import lock
with _HiveClient({metastore.uri!r}) as hive:
    os._exit(hive.lock(lock("t")).state)
"""
    died = subprocess.run([sys.executable, "-c", holder], cwd=Path(__file__).parent, check=False)
    assert died.returncode == t.LockState.ACQUIRED
    waiting = hive.lock(lock("t"))
    assert waiting.state == t.LockState.WAITING
    metastore.call("set_timeout", timeout_ms=3000)
    assert hive.get_config_value("metastore.txn.timeout", "") == "3s"
    eventually(lambda: hive.check_lock(t.CheckLockRequest(waiting.lockid)).state == t.LockState.ACQUIRED)


def test_a_lock_that_will_not_wait_leaves_the_queue(hive):
    hive.lock(lock("t"))
    refused = hive.lock(lock("t", t.LockType.SHARED_READ, txnid=open_txn(hive), zeroWaitReadEnabled=True))
    assert refused.state == t.LockState.NOT_ACQUIRED
    assert len(hive.show_locks(t.ShowLocksRequest("default", "t")).locks) == 1


def test_with_auth_a_user_must_be_named(lake):
    refused = run("serve", lake, "--http", "127.0.0.1:0", "--thrift", "127.0.0.1:0", "--auth")
    assert refused.returncode != 0
    assert "--thrift-user" in refused.stderr
    assert not lake.exists()


def test_with_auth_every_client_has_that_users_rights(store, serve, connect):
    store.create_table("secret.t")
    store.ops.grant(user="etl", privilege="modify", database="default")
    store.ops.grant(user="root", privilege="admin")
    hive = connect(serve("--auth", "--thrift-user", "etl"))
    hive.set_ugi("root", [])
    hive.create_table(table("mine"))
    assert hive.get_all_databases() == ["default"]
    with pytest.raises(t.MetaException, match=r'"etl" needs the read privilege'):
        hive.get_table("secret", "t")
    with pytest.raises(t.MetaException, match="admin privilege"):
        hive.create_table(table("elsewhere", location="file:/srv/other"))


def test_the_log_warns_of_clients_who_are_admins(store, serve, connect):
    server, warning = serve("--auth", "--thrift-user", "etl"), '"etl", who is an admin'
    connect(server).get_all_databases()
    assert "WARN" not in server.log()
    store.ops.grant(user="etl", privilege="admin")
    for _ in range(2):
        connect(server).get_all_databases()
    assert server.log().count(warning) == 1
    later = serve("--auth", "--thrift-user", "etl")
    eventually(lambda: warning in later.log())


def test_the_log_warns_of_an_address_beyond_loopback(lake):
    with Server(lake, "--auth", "--thrift", "0.0.0.0:0", "--thrift-user", "etl") as server:
        assert 'whoever can connect has the rights of "etl"' in server.log()


def test_each_call_lists_its_exceptions_as_hives_interface_does():
    source = "".join(path.read_text() for path in Path(__file__).parents[2].glob("server/src/thrift/calls/*.rs"))
    declared = re.findall(r"^    ([\w |]+):\s+[({][^;]*?[)}]\s+throws \[(.*?)\] =>", source, re.MULTILINE)
    ours = {name: throws.lower().split(", ") for names, throws in declared for name in names.split(" | ")}
    known = {name: getattr(ThriftHiveMetastore, f"{name}_result", None) for name in ours}
    compared = [name for name, result in known.items() if result]
    assert len(compared) > 90
    for name in compared:
        hives = [field[3][0].__name__.lower().removesuffix("exception") for field in known[name].thrift_spec[1:]]
        assert ours[name] == hives[: len(ours[name])], name
