"""An HTTP server on loopback whose answers come from a Python function."""

import json
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str  # the path and query, as sent
    headers: Message
    body: bytes
    time: float = field(default_factory=time.monotonic)

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass
class Reply:
    body: Any = b""  # bytes and text go as they are, anything else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    chunks: Iterable[bytes] | None = None  # sent one by one, in place of body
    fault: str | None = None  # "reset": no answer; "cut": the body ends early


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Api"

    def log_message(self, *_: Any) -> None:
        pass

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.handler(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        self.close_connection = self.close_connection or reply.fault is not None
        if reply.fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif reply.chunks is not None:
            self.send_chunks(reply, reply.chunks)
        else:
            self.send_whole(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def send_head(self, reply: Reply, framing: dict[str, str]) -> None:
        self.send_response_only(reply.status)
        named = {name.lower(): value for name, value in reply.headers.items()}
        for name, value in {"content-type": "application/json", **named, **framing}.items():
            self.send_header(name, value)
        self.end_headers()

    def send_whole(self, reply: Reply) -> None:
        body = reply.body if isinstance(reply.body, bytes | str) else json.dumps(reply.body)
        data = body if isinstance(body, bytes) else body.encode()
        self.send_head(reply, {"content-length": str(len(data))})
        if self.command != "HEAD":
            self.wfile.write(data[: len(data) // 2] if reply.fault else data)

    def send_chunks(self, reply: Reply, chunks: Iterable[bytes]) -> None:
        self.send_head(reply, {"transfer-encoding": "chunked"})
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if not reply.fault:
            self.wfile.write(b"0\r\n\r\n")


class Api(ThreadingHTTPServer):
    """The handler takes a Request and returns a Reply, or just its body."""

    request_queue_size = 256

    def __init__(self, handler: Callable[[Request], Any]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.handler = handler
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def server_bind(self) -> None:
        """Binds without the base class's reverse DNS look-up."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up
            super().handle_error(request, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def in_turn(*replies: Any) -> Callable[[Request], Any]:
    """A handler that gives each reply once, and then the last one for ever."""
    rest = list(replies)
    return lambda _: rest.pop(0) if len(rest) > 1 else rest[0]
