"""Endless sources: splitting a stream, WebSocket messages, latency, idling, and many polls."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import Bench
from bench.measure import BenchError, Command
from tests.support.services import free_port, service

EVENTS = 1000
IDLE_SECONDS = 3
ENDPOINTS = 1000
POLLS = 3
POLL_SECONDS = 2


def lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from file


def live(bench: Bench, name: str, url: str, **keys: object) -> Command:
    return bench.pipeline(name, {"streams": {"live": {"request": url, "stream": True, **keys}}})


def splitting(bench: Bench) -> None:
    data = bench.dataset()
    url = bench.serve(data) + "/all.jsonl"
    commands = {
        "culvert": live(bench, "text", url, format="text")("--once", read=lines),
        "culvert, parsing JSON": live(bench, "json", url)("--once", read=lines),
        "curl": Command(["curl", "--silent", "--fail", url], read=lines),
    }
    result = bench.compare(f"a stream of {data.count:,} tickets", commands, data.count)
    result.within("culvert", of="curl", target=2)
    result.within("culvert, parsing JSON", of="curl")


def websocket(bench: Bench) -> None:
    data, port, node = bench.dataset(200_000), free_port(), bench.peer("node-ws")
    if not node.argv:
        bench.report.figure("WebSocket: CPU time, Node ws ÷ culvert", None, at_least=3)
        return
    url = f"ws://127.0.0.1:{port}"
    commands = {
        "culvert": live(bench, "ws-text", url, format="text")("--once", read=lines),
        "culvert, parsing JSON": live(bench, "ws-json", url)("--once", read=lines),
        "Node ws": node("print", url, read=lines),
    }
    with service(node("serve", port, data.jsonl).argv, port, bench.scratch):
        result = bench.compare(f"{data.count:,} WebSocket messages", commands, data.count)
    result.faster("culvert", than="Node ws", target=3)
    result.faster("culvert, parsing JSON", than="Node ws")


@contextmanager
def event_stream(bench: Bench) -> Iterator[tuple[subprocess.Popen[bytes], socket.socket]]:
    """A running culvert, and the server's end of its connection."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        command = live(bench, "events", f"http://127.0.0.1:{server.getsockname()[1]}")("-q")
        argv = list(map(str, command.argv))
        with subprocess.Popen(argv, stdout=subprocess.PIPE, env={}) as process:
            try:
                with server.accept()[0] as wire:
                    wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    wire.recv(65536)
                    wire.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
                    yield process, wire
            finally:
                process.terminate()


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def latency_and_idling(bench: Bench) -> None:
    delays = []
    with event_stream(bench) as (process, wire):
        assert process.stdout
        for number in range(bench.scaled(EVENTS)):
            time.sleep(0.005)
            sent = time.perf_counter()
            wire.sendall(b"id: %d\ndata: %d\n\n" % (number, number))
            line = process.stdout.readline()
            delays.append(time.perf_counter() - sent)
            if line != b"%d\n" % number:
                raise BenchError(f"event {number} came out as {line!r}")
        time.sleep(1.5)  # past the last checkpoint
        before = cpu_seconds(process.pid)
        time.sleep(IDLE_SECONDS)
        idle = cpu_seconds(process.pid) - before
    delays.sort()
    figure = bench.report.figure
    figure("a lone event to standard output: median", delays[len(delays) // 2] * 1000, " ms")
    slow = delays[len(delays) * 99 // 100] * 1000
    figure("a lone event to standard output: 99th percentile", slow, " ms", at_most=5)
    figure(f"an idle connection: CPU time in {IDLE_SECONDS} s", idle * 1000, " ms", at_most=0)


def many_polls(bench: Bench) -> None:
    """Each reply is a page of 100 tickets."""
    url, count = bench.serve(bench.dataset(20_000)), bench.scaled(ENDPOINTS)
    stream = {"items": "$.data", "poll": {"every": f"{POLL_SECONDS}s", "conditional": False}}
    streams = {
        f"e{n}": stream | {"request": f"{url}/page?page={1 + n % 2}&endpoint={n}"}
        for n in range(count)
    }
    # Not --limit, under which records are written one by one and no batch grows.
    pipeline = bench.pipeline("polls", {"streams": streams})
    stop = ["timeout", "--foreground", "--preserve-status", POLLS * POLL_SECONDS - 0.2]
    command = Command([*stop, *pipeline.argv], runs=1, read=lines)
    result = bench.compare(f"{count:,} polled endpoints", {"culvert": command}, POLLS * count * 100)
    result.fits("culvert", 64)


def run(bench: Bench) -> None:
    splitting(bench)
    websocket(bench)
    latency_and_idling(bench)
    many_polls(bench)
