"""Stands between a client and a local S3 or server, and spoils the requests that a test chooses."""

import http.client
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Answer(NamedTuple):
    """The proxy's own, whether or not it has sent the request on."""

    status: int
    body: bytes = b"<html>proxy</html>"
    headers: tuple[tuple[str, str], ...] = ()
    is_sent_on: bool = False
    # Whether it echoes the request as only a txnstore server would.
    is_disguised: bool = False


@contextmanager
def faulty_proxy(port, fault_for, stripped_headers=()):
    """``fault_for(method, path)`` gives None, a status, an Answer, "dropped" (never sent on), "unanswered" or "cut"."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self):
            # A client may hang up on an answer that it has no use for.
            with suppress(ConnectionError):
                super().handle()

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = fault_for(self.command, self.path)
            self.close_connection = isinstance(fault, str)
            if isinstance(fault, int):
                # As S3's own refusals can, it quotes the request's credentials.
                said = f"<Error><Code>Injected</Code><Message>{self.headers['Authorization']}</Message></Error>"
                self.answer(fault, [("Content-Length", len(said))], said.encode())
            elif isinstance(fault, Answer):
                if fault.is_sent_on:
                    self.send_on(body)
                echo = [("Txnstore-Echoed", self.headers["Txnstore-Echo"])] if fault.is_disguised else []
                self.answer(fault.status, [*fault.headers, *echo, ("Content-Length", len(fault.body))], fault.body)
            elif fault != "dropped":
                reply, content = self.send_on(body)
                stripped = ["transfer-encoding", *stripped_headers]
                headers = [header for header in reply.getheaders() if header[0].lower() not in stripped]
                headers += [] if reply.getheader("Content-Length") else [("Content-Length", len(content))]
                if fault != "unanswered":
                    self.answer(reply.status, headers, content[: len(content) // 2] if fault == "cut" else content)

        def send_on(self, body):
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                return reply, reply.read()

        def answer(self, status, headers, body):
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
