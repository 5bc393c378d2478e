"""One bucket on loopback, which answers as Amazon's API reference says, and fails as a test tells it to."""

from __future__ import annotations

import itertools
import re
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from email.message import Message
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

BUCKET = "mock"
MARKS = "/_txnstore/"
LARGEST_COPY, SMALLEST_PART = 5 << 30, 5 << 20
KEYS_PER_PAGE = 3
GREATEST_SKEW = timedelta(minutes=15)
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@dataclass
class Blob:
    """An object. A piece that is a number stands for that many zeros, so it can be huge."""

    pieces: list[bytes | int]
    metadata: dict[str, str] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(piece if isinstance(piece, int) else len(piece) for piece in self.pieces)

    def cut(self, start: int, end: int) -> Blob:
        pieces: list[bytes | int] = []
        for piece in self.pieces:
            size = Blob([piece]).size
            first, last = max(start, 0), min(end, size)
            if first < last:
                pieces.append(last - first if isinstance(piece, int) else piece[first:last])
            start, end = start - size, end - size
        return Blob(pieces)

    def content(self) -> bytes:
        return b"".join(map(bytes, self.pieces))


@dataclass
class Request:
    method: str
    key: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def action(self) -> str:
        """Its name in the reference."""
        is_copy = "x-amz-copy-source" in self.headers
        for parameter, action in [
            ("list-type", "ListObjectsV2"),
            ("delete", "DeleteObjects"),
            ("uploads", "CreateMultipartUpload"),
            ("partNumber", "UploadPartCopy" if is_copy else "UploadPart"),
            ("uploadId", "CompleteMultipartUpload" if self.method == "POST" else "AbortMultipartUpload"),
        ]:
            if parameter in self.query:
                return action
        return "CopyObject" if is_copy else f"{self.method.title()}Object"

    @property
    def is_about_marks(self) -> bool:
        is_deletion = self.action == "DeleteObjects" and MARKS.encode() in self.body
        return is_deletion or MARKS in self.key + self.query.get("prefix", "")

    @property
    def metadata(self) -> dict[str, str]:
        return {name: value for name, value in self.headers.items() if name.startswith("x-amz-meta-")}


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


# The connection is closed instead.
LOST = Answer(0)


def elements(**children: object) -> str:
    return "".join(f"<{name}>{escape(str(text), {chr(34): '&quot;'})}</{name}>" for name, text in children.items())


def document(root: str, content: str) -> Answer:
    return Answer(
        200, f'{DECLARATION}<{root} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{content}</{root}>'.encode()
    )


def error(status: int, code: str) -> Answer:
    return Answer(status, f"{DECLARATION}<Error>{elements(Code=code, Message='As the test says')}</Error>".encode())


class MockS3:
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.objects: dict[str, Blob] = {}
        # The store's marks are kept apart, and their requests meet only the faults of the action "marks".
        self.marks: dict[str, Blob] = {}
        self.uploads: dict[str, tuple[dict[str, str], dict[int, Blob]]] = {}
        self.requests: list[Request] = []
        # What it does with If-None-Match: "honoured" as by Amazon, or "ignored" or "refused" as by some others.
        self.conditions = "honoured"
        # How far its clock is ahead of this machine's.
        self.lead = timedelta()
        self._faults: dict[str, list[Answer | Callable[[Request], Answer]]] = {}
        self._lock, self._upload_ids = threading.RLock(), itertools.count()
        self._server = _Server(self)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.options = {
            "endpoint": f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}",
            "access_key_id": "key",
            "secret_access_key": "secret",
            "max_retries": "2",
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._server:
            self._server.shutdown()

    def fail(self, action: str, fault: Answer | Callable[[Request], Answer], times: int = 1) -> None:
        """Answers the next such requests so. A function may have the request carried out first."""
        self._faults.setdefault(action, []).extend([fault] * times)

    def now(self) -> datetime:
        return datetime.now(timezone.utc) + self.lead

    def faults_left(self) -> int:
        return sum(map(len, self._faults.values()))

    def count(self, action: str) -> int:
        return sum(request.action == action for request in self.requests)

    def lose_answer(self, request: Request) -> Answer:
        self.carry_out(request)
        return LOST

    def answer(self, request: Request) -> Answer:
        with self._lock:
            self.requests.append(request)
            faults = self._faults.get("marks" if request.is_about_marks else request.action)
            fault = faults.pop(0) if faults else self.carry_out
        return fault(request) if callable(fault) else fault

    def carry_out(self, request: Request) -> Answer:
        signed = request.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
        if any(name.startswith("x-amz-") and name not in signed for name in request.headers):
            return error(403, "AccessDenied")
        if abs(datetime.strptime(request.headers["x-amz-date"], "%Y%m%dT%H%M%S%z") - self.now()) > GREATEST_SKEW:
            return error(403, "RequestTimeTooSkewed")
        with self._lock:
            if "uploadId" in request.query and request.query["uploadId"] not in self.uploads:
                return error(404, "NoSuchUpload")
            if request.headers["if-none-match"] == "*":
                if self.conditions == "refused":
                    return error(501, "NotImplemented")
                if self.conditions == "honoured" and request.key in self.objects:
                    return error(412, "PreconditionFailed")
            return {
                "ListObjectsV2": self._list,
                "DeleteObjects": self._delete,
                "GetObject": self._get,
                "HeadObject": self._get,
                "PutObject": self._put,
                "CopyObject": self._copy,
                "CreateMultipartUpload": self._begin,
                "UploadPart": self._upload_part,
                "UploadPartCopy": self._copy_part,
                "CompleteMultipartUpload": self._complete,
                "AbortMultipartUpload": self._abort,
            }[request.action](request)

    def _list(self, request: Request) -> Answer:
        prefix, after = request.query.get("prefix", ""), request.query.get("continuation-token", "")
        everything = self.objects | self.marks
        keys = sorted(key for key in everything if key.startswith(prefix) and key > after)
        page, is_truncated = keys[:KEYS_PER_PAGE], len(keys) > KEYS_PER_PAGE
        content = elements(Name=BUCKET, Prefix=prefix, IsTruncated=str(is_truncated).lower())
        for key in page:
            entry = elements(Key=key, LastModified="2026-01-01T00:00:00.000Z", ETag='"e"', Size=everything[key].size)
            content += f"<Contents>{entry}</Contents>"
        return document(
            "ListBucketResult", content + (elements(NextContinuationToken=page[-1]) if is_truncated else "")
        )

    def _delete(self, request: Request) -> Answer:
        keys = [key.text or "" for key in ElementTree.fromstring(request.body).iterfind(".//{*}Key")]
        for key in keys:
            (self.marks if MARKS in key else self.objects).pop(key, None)
        return document("DeleteResult", "".join(f"<Deleted>{elements(Key=key)}</Deleted>" for key in keys))

    def _get(self, request: Request) -> Answer:
        if (blob := self.objects.get(request.key)) is None:
            return error(404, "NoSuchKey")
        if request.method == "HEAD":
            return Answer(200, b"", {"Content-Length": str(blob.size), **blob.metadata})
        first, last = request.headers["range"].removeprefix("bytes=").split("-")
        start = int(first) if first else max(blob.size - int(last), 0)
        end = min(int(last) + 1, blob.size) if first else blob.size
        if start >= blob.size:
            return error(416, "InvalidRange")
        return Answer(206, blob.cut(start, end).content(), {"Content-Range": f"bytes {start}-{end - 1}/{blob.size}"})

    def _put(self, request: Request) -> Answer:
        (self.marks if request.is_about_marks else self.objects)[request.key] = Blob([request.body], request.metadata)
        return Answer(200, b"", {"ETag": '"e"'})

    def _source(self, request: Request) -> Blob:
        return self.objects[unquote(request.headers["x-amz-copy-source"]).removeprefix(f"{BUCKET}/")]

    def _copy(self, request: Request) -> Answer:
        source = self._source(request)
        if source.size > LARGEST_COPY:
            return error(400, "InvalidRequest")
        replaces = request.headers["x-amz-metadata-directive"] == "REPLACE"
        self.objects[request.key] = Blob(source.pieces, request.metadata if replaces else source.metadata)
        return document("CopyObjectResult", elements(ETag='"e"'))

    def _begin(self, request: Request) -> Answer:
        upload_id = str(next(self._upload_ids))
        self.uploads[upload_id] = (request.metadata, {})
        return document("InitiateMultipartUploadResult", elements(Bucket=BUCKET, Key=request.key, UploadId=upload_id))

    def _add_part(self, request: Request, part: Blob) -> str:
        self.uploads[request.query["uploadId"]][1][int(request.query["partNumber"])] = part
        return f'"part{request.query["partNumber"]}"'

    def _upload_part(self, request: Request) -> Answer:
        return Answer(200, b"", {"ETag": self._add_part(request, Blob([request.body]))})

    def _copy_part(self, request: Request) -> Answer:
        source = self._source(request)
        first, last = map(int, re.findall(r"\d+", request.headers["x-amz-copy-source-range"]))
        if last >= source.size or last - first >= LARGEST_COPY or int(request.query["partNumber"]) > 10_000:
            return error(400, "InvalidArgument")
        return document("CopyPartResult", elements(ETag=self._add_part(request, source.cut(first, last + 1))))

    def _complete(self, request: Request) -> Answer:
        metadata, uploaded = self.uploads[request.query["uploadId"]]
        parts = []
        for part in ElementTree.fromstring(request.body):
            number = int(part.findtext("{*}PartNumber", ""))
            if number not in uploaded or part.findtext("{*}ETag") != f'"part{number}"':
                return error(400, "InvalidPart")
            parts.append(uploaded[number])
        if any(part.size < SMALLEST_PART for part in parts[:-1]):
            return error(400, "EntityTooSmall")
        del self.uploads[request.query["uploadId"]]
        self.objects[request.key] = Blob([piece for part in parts for piece in part.pieces], metadata)
        answer = document("CompleteMultipartUploadResult", elements(Bucket=BUCKET, Key=request.key, ETag='"e"'))
        # It sends spaces while it works, to keep the connection open.
        return Answer(200, answer.body.replace(b"?>\n", b"?>\n   "))

    def _abort(self, request: Request) -> Answer:
        del self.uploads[request.query["uploadId"]]
        return Answer(204)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, s3: MockS3) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.s3 = s3


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def respond(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        key = unquote(url.path).removeprefix(f"/{BUCKET}").removeprefix("/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        answer = self.server.s3.answer(Request(self.command, key, query, self.headers, body))
        if answer is LOST:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        date = format_datetime(self.server.s3.now(), usegmt=True)
        for name, value in {"Content-Length": str(len(answer.body)), "Date": date, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else answer.body)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = respond
