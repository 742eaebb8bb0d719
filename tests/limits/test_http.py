"""The limits on requests, replies and recordings, each just below and just past."""

import gzip
import threading

import pytest

from support.api import Reply, in_turn
from support.caps import capped
from support.lists import pipeline
from support.sockets import GOODBYE, PING, TEXT, Server, frame
from support.waiting import wait_until

KIB, MIB = 1 << 10, 1 << 20


def headers(count, size):
    return {f"x{n:04}": "v" * (size - len("x0000: \r\n")) for n in range(count)}


@pytest.mark.parametrize(
    ("below", "past", "words"),
    [
        (headers(998, 12), headers(999, 12), "1000 lines"),  # the server adds two
        (headers(255, KIB), headers(257, KIB), "256 KiB"),
        (headers(1, 99 * KIB), headers(1, 101 * KIB), "100 KiB"),
    ],
    ids=["lines", "bytes", "one header"],
)
def test_a_replys_headers(culvert, serve, below, past, words):
    api = serve(in_turn(Reply([1], headers=below), Reply([1], headers=past)))
    config = pipeline(api, steps=[{"map": "{{response.status}}"}])
    assert culvert.run(config, **capped(64, 2)).records == [200]
    assert words in culvert.run(config, status=1, **capped(64, 2)).stderr
    assert len(api.requests) == 2


def test_a_requests_url_and_headers(culvert):
    server = Server(lambda wire: wire.send(b"HTTP/1.1 204 Done\r\n\r\n"))

    def run(size, status):
        config = {"streams": {"s": {"request": f"{server.http}/{'x' * size}"}}}
        return culvert.run(config, status=status, **capped(64, 2))

    run(MIB - KIB, 0)
    run(MIB + 1, 1)
    server.close()
    assert len([wire for wire in server.wires if wire.line]) == 1


@pytest.mark.parametrize(("hops", "status"), [(10, 0), (11, 1)])
def test_redirects(culvert, serve, hops, status):
    api = serve(in_turn(*[Reply(status=302, headers={"location": "/on"})] * hops, [1]))
    result = culvert.run(pipeline(api), status=status, **capped(64, 2))
    assert ("more than 10 redirects" in result.stderr) == bool(status)


def spaces(size, level):
    """A reply that inflates to that many, in a gzip member for each MiB."""
    whole, rest = (gzip.compress(b" " * count, level) for count in (MIB, size % MIB))
    body = whole * (size // MIB) + rest
    return Reply(body, headers={"content-encoding": "gzip"})


def test_the_growth_of_a_compressed_reply(culvert, serve):
    """Spaces shrink a thousandfold, so the 500 times that is allowed doubles the free 64 MiB."""
    api = serve(in_turn(spaces(120 * MIB, 6), spaces(136 * MIB, 6)))
    config = pipeline(api, responses={"200": "skip"})
    culvert.run(config, **capped(64, 5))
    assert "500 times" in culvert.run(config, status=1, **capped(64, 5)).stderr
    assert len(api.requests) == 2


def test_a_recorded_body(culvert, serve):
    api = serve(in_turn(spaces(256 * MIB, 1), spaces(256 * MIB + 1, 1)))
    config = pipeline(api, responses={"200": "skip"})
    culvert.run(config, "--record", "tape", **capped(640, 5))
    assert "256 MiB" in culvert.run(config, "--record", "tape", status=1, **capped(64, 5)).stderr


@pytest.mark.parametrize(("size", "status"), [(MIB - KIB, 0), (MIB + 200 * KIB, 1)])
def test_a_websockets_handshake(culvert, size, status):
    def script(wire):
        send, padding = wire.send, b"X: " + b"v" * size + b"\r\n"
        wire.send = lambda head: send(head.replace(b"Upgrade:", padding + b"Upgrade:", 1))
        wire.upgrade(frame(TEXT, b"1") + GOODBYE)
        wire.wait_for_hangup()

    server = Server(script)
    config = {"streams": {"s": {"request": server.ws}}}
    result = culvert.run(config, "--once", status=status, **capped(64, 2))
    server.close()
    assert "1 MiB" in result.stderr if status else result.records == [1]


@pytest.mark.parametrize(("mebibytes", "status"), [(63, 0), (80, 1)])
def test_the_pongs_that_a_server_leaves_unread(culvert, mebibytes, status):
    def script(wire):
        wire.upgrade(frame(PING, bytes(122)) * (mebibytes * MIB // 128) + GOODBYE)
        wire.wait_for_hangup()

    server = Server(script)
    config = {"streams": {"s": {"request": server.ws}}}
    error = culvert.run(config, "--once", status=status, **capped(200, 10)).stderr
    server.close()
    assert ("64 MiB" in error) == bool(status)


@pytest.mark.parametrize(("size", "held"), [(KIB, 8), (5 * MIB, 4), (6 * MIB, 3)])
def test_what_a_delivery_holds(culvert, serve, size, held):
    """16 MiB, and the record that passes it."""
    go_on = threading.Event()
    api = serve(lambda _: go_on.wait(30))
    culvert.write("in.jsonl", f'"{"x" * size}"\n' * 9)
    config = {"streams": {"s": {"from": "in.jsonl"}}, "to": api.url}
    process = culvert.start("run", culvert.write("p.yaml", config), **capped(160, 5))
    wait_until(lambda: len(api.requests) >= held)
    assert not go_on.wait(0.2) and len(api.requests) == held
    go_on.set()
    assert process.wait(30) == 0 and len(api.requests) == 9


@pytest.mark.parametrize(("refusals", "status"), [(51, 0), (52, 1)])
def test_retries_that_lose_their_turn_to_others(culvert, serve, refusals, status):
    def handler(request):
        asked, page = sum(r.path == "/unlucky" for r in api.requests), len(api.requests)
        if request.path == "/other":
            more = asked < 52 and page < 5000
            return Reply([page], headers={"link": f"<?p={page}>; rel=next"} if more else {})
        return Reply([], 429 if asked <= refusals else 200)

    api = serve(handler)
    other = {"request": f"{api.url}/other", "paginate": {"type": "link-header"}}
    http = {"concurrency": 1, "retry": {"attempts": 2, "delay": "1ms", "max_delay": "1ms"}}
    streams = {"unlucky": {"request": f"{api.url}/unlucky"}, "other": other}
    culvert.run({"http": http, "to": "none", "streams": streams}, status=status, **capped(64, 2))
    assert sum(r.path == "/unlucky" for r in api.requests) == 52
