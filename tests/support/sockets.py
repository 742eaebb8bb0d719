"""Servers that work on the bare connection: for WebSocket frames, resets and proxying."""

import base64
import hashlib
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable
from email.parser import BytesParser
from socketserver import StreamRequestHandler, ThreadingTCPServer

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10


def frame(opcode: int, payload: bytes = b"", fin: bool = True) -> bytes:
    size = len(payload)
    if size < 126:
        length = bytes([size])
    else:
        length = struct.pack("!BH", 126, size) if size < 65536 else struct.pack("!BQ", 127, size)
    return bytes([opcode | fin << 7]) + length + payload


GOODBYE = frame(CLOSE, b"\x03\xe8")


class Wire(StreamRequestHandler):
    """One connection, whose request head has been read."""

    disable_nagle_algorithm = True
    server: "Server"

    def handle(self) -> None:
        self.line = self.rfile.readline().decode().strip()
        head = b"".join(iter(lambda: self.rfile.readline().lstrip(b"\r\n"), b""))
        self.headers = BytesParser().parsebytes(head)
        self.number = len(self.server.wires)
        self.server.wires.append(self)
        self.server.script(self)

    def send(self, data: bytes) -> None:
        self.connection.sendall(data)

    def start_events(self) -> None:
        self.send(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")

    def upgrade(self, then: bytes = b"") -> None:
        key = self.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        self.send(head + b"Sec-WebSocket-Accept: " + accept + b"\r\n\r\n" + then)

    def frames_until_closed(self) -> list[tuple[int, bytes]]:
        """The client's frames, which must be short and masked."""
        frames = []
        while head := self.rfile.read(6):
            payload = self.rfile.read(head[1] - 128)
            frames.append((head[0] & 15, bytes(b ^ head[2 + i % 4] for i, b in enumerate(payload))))
        return frames

    def wait_for_hangup(self) -> None:
        self.rfile.read()

    def reset(self) -> None:
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def tunnel(self, port: int) -> None:
        """Answers a CONNECT with that port of the loopback."""
        with socket.create_connection(("127.0.0.1", port)) as far:
            self.send(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                other[end].sendall(data)


class Server(ThreadingTCPServer):
    """Runs the script on each connection."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, script: Callable[[Wire], object]) -> None:
        super().__init__(("127.0.0.1", 0), Wire)
        self.script = script
        self.wires: list[Wire] = []
        self.http = f"http://127.0.0.1:{self.server_address[1]}"
        self.ws = self.http.replace("http", "ws")
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up
            raise

    def close(self) -> None:
        self.shutdown()
        self.server_close()
