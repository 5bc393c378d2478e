"""Requests of a given size whose shapes cost a server the most memory, for its tests and its benchmark."""

from __future__ import annotations

import itertools
import re
import socket
import struct
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import txnstore
from hive_clients import Metastore
from serving import Reply, Server

TABLE = "a.b"
STATISTICS = f"/api/metalakes/txnstore/objects/table/hive.{TABLE}/statistics"
LONGEST_LIST = 100_000
PATIENCE_SECONDS = 600


class Body(NamedTuple):
    """With no path, it is a Thrift message."""

    path: str | None
    content: bytes


def filled(size: int, start: bytes, items: Iterable[bytes], end: bytes) -> bytes:
    """As many items as fit, and then spaces."""
    content = bytearray(start)
    for item in items:
        if len(content) + len(item) + len(end) > size:
            break
        content += item + b","
    return bytes(content.removesuffix(b",") + end).ljust(size)


def repeated(item: bytes, size: int) -> bytes:
    """A list of it, which leaves room for several such in the body."""
    return b"[" + b",".join([item] * min(LONGEST_LIST, size // 8 // (len(item) + 1))) + b"]"


def named(prefix: bytes, value: bytes) -> Iterable[bytes]:
    return (b'"%s%x":%s' % (prefix, number, value) for number in itertools.count())


def listed(operation: str, start: bytes, item: bytes, end: bytes) -> Callable[[int], Body]:
    def body(size: int) -> Body:
        count = (size - len(start) - len(end)) // (len(item) + 1)
        return Body(f"/v1/{operation}", (start + b",".join([item] * count) + end).ljust(size))

    return body


def statistics(value: Callable[[int], bytes]) -> Callable[[int], Body]:
    start = b'{"request_id":"r","table":"%s","values":{' % TABLE.encode()
    return lambda size: Body("/v1/update_statistics", filled(size, start, named(b"custom-", value(size)), b"}}"))


def files(file: Callable[[int], bytes]) -> Callable[[int], Body]:
    start = b'{"request_id":"r","txn_id":1,"table_id":1,"write_id":1,"files":{'
    return lambda size: Body("/v1/add_files", filled(size, start, named(b"p=", file(size)), b"}}"))


def with_columns(count: int, figures: bytes) -> bytes:
    return b'{"name":"f","size":1,"columns":{%s}}' % b",".join(itertools.islice(named(b"c", figures), count))


def types(size: int) -> Body:
    struct_type = b'"struct<%s>"' % b",".join([b"a:int"] * (size // 128))
    return Body("/v1/create_table", filled(size, b'{"table":"a.c","schema":{', named(b"c", struct_type), b"}}"))


def long_text(operation: str, start: bytes, character: bytes, end: bytes) -> Callable[[int], Body]:
    def body(size: int) -> Body:
        count = (size - len(start) - len(end)) // len(character)
        return Body(f"/v1/{operation}", (start + character * count + end).ljust(size))

    return body


def locks(size: int) -> Body:
    name = b"x" * (size // LONGEST_LIST // 3 + 1)
    components = (
        b'{"type":"shared_read","table":"a.d","partition":"p=%x%s/q=%s/r=%s"}' % (number, name, name, name)
        for number in range(LONGEST_LIST)
    )
    return Body("/v1/lock", filled(size, b'{"components":[', components, b"]}"))


def exclusive_locks(size: int) -> Body:
    name = b"x" * min(120, size // LONGEST_LIST)
    component = b'{"type":"exclusive","table":"%s%x.%s.%s","partition":"p=%s"}'
    components = (component % (name, number, name, name, name * 2) for number in range(LONGEST_LIST))
    return Body("/v1/lock", filled(size, b'{"components":[', components, b"]}"))


def long_partitions(size: int) -> Body:
    """Each statistic's record repeats its partition's name."""
    values = b"{%s}" % b",".join(itertools.islice(named(b"custom-", b"0"), 1000))
    partitions = itertools.islice(named(b"p" * 1000, values), 1000)
    start = b'{"table":"%s","values":{' % TABLE.encode()
    return Body("/v1/update_partition_statistics", filled(size, start, partitions, b"}}"))


def gravitino(size: int) -> Body:
    return Body(STATISTICS, filled(size, b'{"updates":{', named(b"custom-", repeated(b'{"a":1}', size)), b"}}"))


def thrift(name: bytes, field: int, item_type: int, item: bytes) -> Callable[[int], Body]:
    def body(size: int) -> Body:
        head = b"\x80\x01\0\x01" + struct.pack(">i", len(name)) + name + b"\0\0\0\x07"
        count = (size - len(head) - 9) // len(item)
        return Body(None, head + struct.pack(">bhbi", 15, field, item_type, count) + item * count + b"\0")

    return body


FULL_FIGURES = (
    b'{"null_count":0,"min":1000000000,"max":2000000000,"bounds_exact":true,"sum":3000000000,'
    b'"distinct_count":null,"max_length":null,"avg_length":null,"true_count":null}'
)

SHAPES: dict[str, Callable[[int], Body]] = {
    "tiny lists where ids belong": listed("abort_txns", b'{"txn_ids":[', b"[0]", b"]}"),
    "ids": listed("abort_txns", b'{"txn_ids":[', b"0", b"]}"),
    "statistics of numbers": statistics(lambda size: repeated(b"0", size)),
    "statistics of tiny lists": statistics(lambda size: repeated(b"[0]", size)),
    "statistics of tiny objects": statistics(lambda size: repeated(b'{"":0}', size)),
    "statistics nested 120 deep": statistics(lambda size: b"[" * 120 + b"0" + b"]" * 120),
    "statistics of text, which are stored": statistics(lambda size: b'"%s"' % (b"x" * (size // 100))),
    "one long key": long_text("tables", b'{"', b"k", b'":1}'),
    "one name of dots": long_text("drop_table", b'{"table":"', b".", b'"}'),
    "one text of escapes": long_text("table", b'{"table":"', b"\\n", b'"}'),
    "files with no figures": files(lambda size: repeated(b'{"name":"","size":0}', size)),
    "files with one empty figure": files(lambda size: repeated(with_columns(1, b"{}"), size)),
    "files with many empty figures": files(lambda size: b"[%s]" % with_columns(1000, b"{}")),
    "files with full figures": files(lambda size: b"[%s]" % with_columns(250, FULL_FIGURES)),
    "types of many fields": types,
    "shared lock components": locks,
    "exclusive lock components, on many tables": exclusive_locks,
    "statistics of partitions with long names": long_partitions,
    "Gravitino's statistics": gravitino,
    "Thrift: empty structs": thrift(b"add_partitions", 1, 12, b"\0"),
    "Thrift: tiny strings": thrift(b"get_partitions_by_names", 3, 11, b"\0\0\0\x01x"),
}


class Clients:
    """Eight users with every right, since each user has a share of a server's memory."""

    OPTIONS = ("--no-maintenance", "--auth", "--thrift-user", "user0")

    def __init__(self, store: txnstore.Store, server: Metastore) -> None:
        users = [f"user{number}" for number in range(8)]
        for user in users:
            store.ops.grant(user=user, privilege="admin")
        self.server, self.tokens = server, [store.ops.create_token(user=user) for user in users]

    def send(self, bodies: Sequence[Body]) -> list[str]:
        """Eight at a time. Gives the status of each answer."""
        with ThreadPoolExecutor(len(self.tokens)) as threads:
            return list(threads.map(self._send, bodies, itertools.cycle(self.tokens)))

    def _send(self, body: Body, token: str) -> str:
        port = self.server.port if body.path else self.server.thrift_port
        with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as client:
            if body.path is None:
                client.sendall(body.content)
                return {2: "reply", 3: "exception"}[client.makefile("rb").read(4)[3]]
            lines = [
                f"{'PUT' if body.path == STATISTICS else 'POST'} {body.path} HTTP/1.1",
                "Host: 127.0.0.1",
                f"Authorization: Bearer {token}",
                "Content-Type: application/json",
                f"Content-Length: {len(body.content)}",
            ]
            client.sendall("\r\n".join([*lines, "", ""]).encode())
            client.sendall(body.content)
            return str(Reply.read(client).status)


def peak_mib(server: Server) -> float:
    """The most memory that it has had resident, which is what a container's limit counts."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]) / 1024
