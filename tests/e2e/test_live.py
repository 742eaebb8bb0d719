"""Polling, endless bodies, server-sent events and WebSocket."""

import base64
import itertools
import json
import os
import queue
import random
import signal
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.api import Reply, in_turn
from support.binary import NODE_MODULES, ROOT
from support.services import certificate, free_port, nginx, service
from support.sockets import BINARY, CLOSE, GOODBYE, PING, PONG, TEXT, Server, frame

DISCONNECTS = int(os.environ.get("SOAK_DISCONNECTS", "400"))
SSE = {"content-type": "text/event-stream"}


@pytest.fixture
def listen():
    """listen(script) starts a Server that lasts until the test ends."""
    started = []

    def start(script):
        started.append(Server(script))
        return started[-1]

    yield start
    for server in started:
        server.close()


def pipeline(url, http=None, **keys):
    http = {"retry": {"delay": "1ms"}, **(http or {})}
    return {"http": http, "streams": {"s": {"request": url, **keys}}}


def start(culvert, content, *args, **popen):
    # Without its quarantine, the sanitizer reuses freed memory as malloc does.
    culvert.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
    return culvert.start("run", culvert.write("p.yaml", content), "-q", *args, **popen)


def stop(process):
    process.send_signal(signal.SIGTERM)
    rest, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return rest


def resident_kib(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4


def descriptors(process):
    """Other than those of a checkpoint, which come and go."""
    counts = []
    for _ in range(5):
        counts.append(len(os.listdir(f"/proc/{process.pid}/fd")))
        time.sleep(0.005)
    return min(counts)


def event(number):
    return b'id: %d\ndata: {"n":%d}\n\n' % (number, number)


def numbers(result):
    return [record["n"] for record in result.records]


# Polling


def test_a_slow_poll_is_not_overlapped_and_its_missed_ticks_are_skipped(culvert, serve):
    def answer(_):
        count = len(api.requests)
        time.sleep(0.35 if count == 1 else 0)
        return {"n": count}

    api = serve(answer)
    assert numbers(culvert.run(pipeline(api.url, poll="50ms"), "--limit", 5)) == [1, 2, 3, 4, 5]
    times = [request.time for request in api.requests]
    assert times[1] - times[0] >= 0.35
    assert times[4] - times[0] >= 0.35 + 2 * 0.05


def test_each_poll_pages_from_its_cursor_also_after_a_restart(culvert, serve):
    rows = []

    def answer(request):
        if request.query["offset"] == "0":
            rows.extend([{"n": len(rows) + i} for i in (1, 2, 3)])
        newer = [row for row in rows if row["n"] >= int(request.query.get("since", 0))]
        return {"data": newer[int(request.query["offset"]) :][:2], "total": len(newer)}

    api = serve(answer)
    content = pipeline(
        api.url,
        poll="5ms",
        items="$.data",
        paginate={"type": "offset-limit", "page_size": 2, "total_path": "$.total"},
        incremental={"field": "$.n", "param": "since"},
    )
    assert numbers(culvert.run(content, "--limit", 8)) == list(range(1, 9))
    assert {request.query.get("since") for request in api.requests} == {None, "3", "6"}
    assert numbers(culvert.run(content, "--once")) == list(range(9, 13))


@pytest.mark.parametrize(
    ("validator", "condition", "form"),
    [
        ("etag", "if-none-match", 'W/"%d"'),
        ("last-modified", "if-modified-since", "Tue, 0%d Jan 2030 00:00:00 GMT"),
    ],
)
def test_an_unchanged_resource_gives_no_records(culvert, serve, validator, condition, form):
    def answer(request):
        version = 1 + (len(api.requests) - 1) // 3
        if request.headers[condition] == form % version:
            return Reply(status=304)
        return Reply({"n": version}, headers={validator: form % version})

    api = serve(answer)
    assert numbers(culvert.run(pipeline(api.url, poll="2ms"), "--limit", 3)) == [1, 2, 3]
    assert len(api.requests) == 7


def test_polling_outlasts_failures(culvert, serve):
    api = serve(in_turn(Reply(status=404), Reply(fault="reset"), Reply("{"), {"n": 1}))
    result = culvert.run(pipeline(api.url, {"retry": {"attempts": 1}}, poll="2ms"), "--limit", 1)
    assert numbers(result) == [1]
    assert "404" in result.stderr


# Endless bodies and events


@pytest.mark.parametrize("delimiter", ["\n", "\r\n", "aab", "\x1e", "é"])
def test_a_body_is_split_wherever_its_chunks_break(culvert, serve, delimiter):
    rng = random.Random(delimiter)
    text = "".join(rng.choices(["a", "b", "\r", "🙂", delimiter], k=3000)) + "end"
    data, cuts = text.encode(), sorted(rng.sample(range(3000), 600))
    chunks = [data[a:b] for a, b in itertools.pairwise([0, *cuts, len(data)])]
    api = serve(lambda _: Reply(chunks=chunks))
    content = pipeline(api.url, stream={"delimiter": delimiter}, format="text")
    assert culvert.run(content, "--once").stdout == text.replace(delimiter, "\n") + "\n"


def test_a_bad_line_is_named_and_the_others_arrive(culvert, serve):
    api = serve(lambda _: Reply(chunks=[b'{"n":1}\n\r\noops\n{"n":2}\n']))
    result = culvert.run(pipeline(api.url, stream=True), "--once", status=1)
    assert numbers(result) == [1, 2]
    assert "oops" in result.stderr


def test_a_line_past_the_limit_ends_only_its_connection(culvert, serve):
    endless = Reply(chunks=itertools.repeat(b"x" * 2**20))
    api = serve(in_turn(endless, Reply(chunks=[b'{"n":1}\n'])))
    result = culvert.run(pipeline(api.url, stream=True), "--limit", 1)
    assert numbers(result) == [1]
    assert "limit of 256 MiB" in result.stderr


def events_after(request):
    last = int(request.headers["last-event-id"] or 0)
    return Reply(chunks=[b"".join(map(event, range(last + 1, last + 6)))], headers=SSE)


def test_events_resume_after_a_restart(culvert, serve):
    api = serve(events_after)
    request = {"url": api.url, "headers": {"Last-Event-ID": "100"}}
    runs = [culvert.run(pipeline(request, stream=True), "--limit", n) for n in (3, 7, 1)]
    assert [n for run in runs for n in numbers(run)] == list(range(101, 112))
    sent = [request.headers.get_all("last-event-id") for request in api.requests]
    assert sent == [["100"], ["103"], ["108"], ["110"]]


@pytest.mark.parametrize("to", ["out.jsonl", "sqlite:out.db"])
def test_events_arrive_once_however_often_the_run_is_killed(culvert, serve, to):
    api = serve(events_after)
    content = pipeline(api.url, stream=True) | {"to": to, "checkpoint": "10ms"}
    for _ in range(3):
        process, enough = start(culvert, content), len(api.requests) + 25
        while len(api.requests) < enough:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.kill()
        process.wait()
    culvert.run(content, "--once")
    if to == "out.jsonl":
        got = [json.loads(line)["n"] for line in (culvert.folder / to).read_text().splitlines()]
    else:
        with closing(sqlite3.connect(culvert.folder / "out.db")) as db:
            got = [n for (n,) in db.execute("select n from s")]
    assert len(got) > 5
    assert got == list(range(1, len(got) + 1))


def test_events_are_chosen_by_type_and_steps_see_it(culvert, serve):
    body = b"event: ping\ndata: hi\n\nid: a\nevent: add\ndata: [1,\ndata: 2]\n\ndata: [3]\n\n"
    api = serve(lambda _: Reply(chunks=[body], headers=SSE))
    steps = [{"map": ["{{item}}", "{{response.event.type}}", "{{response.event.id}}"]}]
    content = pipeline(api.url, stream={"events": ["add", "message"]}, items="$", steps=steps)
    records = culvert.run(content, "--once").records
    assert records == [[1, "add", "a"], [2, "add", "a"], [3, "message", "a"]]


def test_204_ends_an_event_stream(culvert, serve):
    api = serve(in_turn(Reply(chunks=[event(1)], headers=SSE), Reply(status=204)))
    assert numbers(culvert.run(pipeline(api.url, stream=True))) == [1]


def test_events_through_nginx_over_http2(culvert, serve, tmp_path):
    def answer(request):
        last = int(request.headers["last-event-id"] or 0)
        chunks = [event(last + 1), event(last + 2), event(last + 3)[:-4]]
        return Reply(chunks=chunks, headers=SSE, fault="cut")

    api, port = serve(answer), free_port()
    certificate(tmp_path, "ca")
    certificate(tmp_path, "site", "ca", "IP:127.0.0.1")
    site = f"""server {{
        listen 127.0.0.1:{port} ssl http2; ssl_certificate site.pem; ssl_certificate_key site.key;
        location / {{ proxy_pass {api.url}; proxy_http_version 1.1; proxy_buffering off; }}
    }}"""
    steps = [{"map": {"n": "{{item.n}}", "version": "{{response.version}}"}}]
    content = pipeline(
        f"https://127.0.0.1:{port}", {"tls": {"ca": "ca.pem"}}, stream=True, steps=steps
    )
    with nginx(site, port, tmp_path):
        result = culvert.run(content, "--limit", 20)
    assert result.records == [{"n": n, "version": "2"} for n in range(1, 21)]


# Either kind of connection


def opening(kind, wire):
    wire.upgrade() if kind == "ws" else wire.start_events()


def message(kind, number):
    return frame(TEXT, b'{"n":%d}' % number) if kind == "ws" else event(number)


both_kinds = pytest.mark.parametrize("kind", ["http", "ws"])


@both_kinds
def test_soak(culvert, listen, kind):
    """Connections end at a random byte, by a close or a reset. Events go on from Last-Event-ID."""
    rng, parked, go_on = random.Random(4), queue.Queue(), threading.Event()
    count = DISCONNECTS if kind == "http" else DISCONNECTS // 4

    def script(wire):
        last = int(wire.headers["last-event-id"] or 0)
        data = b"".join(message(kind, last + n) for n in (1, 2, 3))
        opening(kind, wire)
        if wire.number in (count // 4, count):
            parked.put(last)
            go_on.wait()
            go_on.clear()
        wire.send(data[: rng.randrange(len(data) // 4, len(data))])
        if rng.random() < 0.5:
            wire.reset()

    server = listen(script)
    with (culvert.folder / "out").open("wb") as out:
        content = pipeline(getattr(server, kind), {"retry": {"delay": 0}}, stream=True)
        process = start(culvert, content, stdout=out)
    parked.get(timeout=600)
    early = resident_kib(process), descriptors(process)
    go_on.set()
    last = parked.get(timeout=600)
    late = resident_kib(process), descriptors(process)
    stop(process)
    go_on.set()
    print(f"{count} disconnects, {last} events; KiB and descriptors: {early}, then {late}")
    assert late[0] - early[0] < 1024
    assert late[1] == early[1]
    got = [json.loads(line)["n"] for line in (culvert.folder / "out").read_text().splitlines()]
    assert len(got) > count // 2
    assert kind == "ws" or got == list(range(1, last + 1))


@both_kinds
def test_silence_ends_a_connection(culvert, listen, kind):
    def script(wire):
        opening(kind, wire)
        wire.send(message(kind, wire.number))
        wire.wait_for_hangup()

    url = getattr(listen(script), kind)
    result = culvert.run(pipeline(url, {"idle_timeout": "200ms"}, stream=True), "--limit", 2)
    assert len(result.records) == 2
    assert "nothing came for 200ms" in result.stderr


@both_kinds
def test_a_lone_event_is_printed_and_sigterm_ends_the_run(culvert, listen, kind):
    goodbyes = queue.Queue()

    def script(wire):
        opening(kind, wire)
        wire.send(message(kind, 7))
        goodbyes.put(wire.frames_until_closed()[-1:])

    process = start(culvert, pipeline(getattr(listen(script), kind), stream=True))
    assert process.stdout.readline() == b'{"n":7}\n'
    assert stop(process) == b""
    assert goodbyes.get(timeout=60) == ([(CLOSE, b"\x03\xe8")] if kind == "ws" else [])


@both_kinds
def test_a_blocked_sink_holds_the_server_back_and_is_not_silence(culvert, listen, kind):
    text, total, stalled = b"x" * 99_999, 1000, queue.Queue()
    data = frame(TEXT, text) if kind == "ws" else b"data: %s\n\n" % text

    def script(wire):
        opening(kind, wire)
        wire.connection.settimeout(0.6)
        for number in range(total):
            rest = memoryview(data)
            while rest:
                try:
                    rest = rest[wire.connection.send(rest) :]
                except TimeoutError:
                    stalled.put(number)
        wire.wait_for_hangup()

    server = listen(script)
    content = pipeline(getattr(server, kind), {"idle_timeout": "500ms"}, stream=True, format="text")
    process = start(culvert, content, "--limit", total)
    assert process.stdout.readline() == text + b"\n"
    before = resident_kib(process)
    assert stalled.get(timeout=60) < total // 2
    assert resident_kib(process) - before < 16 * 1024
    assert sum(line == text + b"\n" for line in process.stdout) == total - 1
    assert (process.wait(), len(server.wires)) == (0, 1)


@both_kinds
def test_waiting_for_an_http_sink_is_not_silence(culvert, listen, serve, kind):
    text, total = b"x" * 500_000, 80

    def script(wire):
        opening(kind, wire)
        for _ in range(total):
            wire.send(frame(TEXT, text) if kind == "ws" else b"data: %s\n\n" % text)
        wire.wait_for_hangup()

    server, sink = listen(script), serve(lambda _: time.sleep(max(0, ready - time.monotonic())))
    source = {"stream": True, "format": "text"}
    content = pipeline(getattr(server, kind), **source) | {"to": sink.url}
    content["streams"]["s"]["http"] = {"idle_timeout": "400ms"}
    ready = time.monotonic() + 0.8
    assert "nothing came" not in culvert.run(content, "--limit", total).stderr
    assert (len(sink.requests), len(server.wires)) == (total, 1)


@both_kinds
def test_many_connections_feed_a_child_stream_each(culvert, listen, serve, kind):
    def script(wire):
        opening(kind, wire)
        for half in (0, 1):
            wire.send(message(kind, 2 * int(wire.line.split()[1][1:]) + half))
            everyone.wait(timeout=60)
        wire.wait_for_hangup()

    count = 300  # more than libcurl's cache of connections holds
    everyone, server = threading.Barrier(count), listen(script)
    api = serve(lambda request: {"n": int(request.path[1:])})
    content = {"tag_streams": False, "streams": {}}
    for n in range(count):
        source = {"request": f"{getattr(server, kind)}/{n}", "stream": True, "to": "none"}
        child = {"from": f"s{n}", "request": api.url + "/{{input.n}}"}
        content["streams"] |= {f"s{n}": source, f"c{n}": child}
    assert sorted(numbers(culvert.run(content, "--limit", 2 * count))) == list(range(2 * count))
    assert len(server.wires) == count


@both_kinds
def test_refusals_back_off_unless_a_rule_fails_them(culvert, serve, kind):
    api = serve(in_turn(*[Reply(status=500)] * 4, Reply("expired", 401)))
    http = {"retry": {"delay": "4ms", "max_delay": "16ms"}}
    content = pipeline(api.url.replace("http", kind), http, stream=True, responses={"401": "fail"})
    errors = culvert.run(content, status=1).stderr
    assert errors.count("connecting again in 16ms") == 2
    assert "status 401" in errors


# WebSocket


@pytest.mark.parametrize("through_proxy", [False, True])
def test_npm_ws_with_tls_and_auth(culvert, listen, tmp_path, through_proxy):
    port = free_port()
    certificate(tmp_path, "ca")
    certificate(tmp_path, "site", "ca", "IP:127.0.0.1")
    proxy = listen(lambda wire: wire.tunnel(port))
    http = {"tls": {"ca": "ca.pem"}, "auth": {"type": "bearer", "token": "s3cret-token"}}
    if through_proxy:
        http["proxy"] = proxy.http.replace("//", "//me:pw@")
    url, keys = f"wss://127.0.0.1:{port}/feed?a=1", {"send": "hi", "heartbeat": "♥", "ping": "20ms"}
    with service(
        ["node", ROOT / "tests/support/ws_server.cjs", NODE_MODULES, port], port, tmp_path
    ):
        result = culvert.run(pipeline(url, http, websocket=keys), "--once")
        for without, error in ("auth", "status 401"), ("tls", "certificate"):
            content = pipeline(url, {k: v for k, v in http.items() if k != without})
            assert error in culvert.run(content, "--once", status=1).stderr
    assert result.records == [
        {"path": "/feed?a=1", "subscription": "hi"},
        {"fragments": "é🙂"},
        {"binary": True},
        {"large": "x" * 300_000},
        {"pong": "still there?", "heartbeat": "♥"},
    ]
    asked = (f"CONNECT 127.0.0.1:{port} HTTP/1.1", f"Basic {base64.b64encode(b'me:pw').decode()}")
    seen = [(wire.line, wire.headers["proxy-authorization"]) for wire in proxy.wires]
    assert seen == [asked] * 3 * through_proxy


def test_a_socket_follows_a_redirect_with_an_issued_token(culvert, serve, listen):
    def script(wire):
        if "/new" in wire.line:
            wire.upgrade(frame(TEXT, wire.headers["authorization"][7:].upper().encode()) + GOODBYE)
            wire.wait_for_hangup()
        else:
            wire.send(b"HTTP/1.1 307 Moved\r\nLocation: /new\r\nContent-Length: 0\r\n\r\n")

    issuer = serve(lambda _: {"access_token": "issued-token", "expires_in": 3600})
    auth = {"type": "oauth2-client-credentials", "token_url": issuer.url}
    http = {"auth": auth | {"client_id": "me", "client_secret": "hush"}}
    result = culvert.run(pipeline(listen(script).ws, http, format="text"), "--once")
    assert result.stdout == "ISSUED-TOKEN\n"


def test_frames_are_read_wherever_the_bytes_break(culvert, listen):
    rng, replies = random.Random(1), queue.Queue()
    sizes = [0, 1, 125, 126, 4094, 4096, 65535, 65536, 200_000] * 3
    texts = [("é" * (size // 2) + "x" * (size % 2)).encode() for size in sizes]
    data = b""
    for text in texts:
        cut, opcode = rng.randint(0, len(text)), rng.choice([TEXT, BINARY])
        pieces = frame(opcode, text[:cut], False) + frame(PING, b"%d" % cut) + frame(0, text[cut:])
        data += rng.choice([pieces, frame(opcode, text)]) + frame(PONG, b"unasked")

    def script(wire):
        wire.upgrade()
        cuts = sorted([*range(40), *rng.sample(range(len(data)), 100), len(data)])
        for a, b in itertools.pairwise(cuts):
            wire.send(data[a:b])
            time.sleep(0.0002)
        wire.send(frame(PING, b"last") + GOODBYE)
        replies.put(wire.frames_until_closed())

    result = culvert.run(pipeline(listen(script).ws, format="text"), "--once")
    assert result.stdout.encode() == b"".join(text + b"\n" for text in texts)
    assert replies.get(timeout=60)[-2:] == [(PONG, b"last"), (CLOSE, b"\x03\xe8")]


def test_a_binary_message_that_is_no_text_is_not_lost_in_silence(culvert, listen):
    def script(wire):
        wire.upgrade(frame(BINARY, b"\xff\x00") + frame(TEXT, b"1") + GOODBYE)
        wire.wait_for_hangup()

    url, letters = listen(script).ws, {"dead_letter": "dead.jsonl"}
    content = pipeline(url, on_error=letters)
    assert culvert.run(content, "--once", status=1).records == [1]
    assert json.loads((culvert.folder / "dead.jsonl").read_text())["record"] == "/wA="
    assert culvert.run(pipeline(url, websocket={"skip_binary": True}), "--once").records == [1]


BAD_FRAMES = [
    (frame(TEXT, b"x" * 101), "limit of 100 bytes", 1009),
    (frame(TEXT, b"x" * 60, False) + frame(0, b"x" * 60), "limit of 100 bytes", 1009),
    (b"\x82\x7f\x7f" + b"\xff" * 7 + b"x", "limit of 100 bytes", 1009),
    (b"\x82\x7f" + b"\xff" * 8, "length is malformed", 1002),
    (frame(TEXT, b"\xff"), "not UTF-8", 1007),
    (frame(TEXT | 0x40, b"x"), "reserved bit", 1002),
    (b"\x81\x81abcdx", "masked", 1002),
    (frame(3), "opcode", 1002),
    (frame(11), "opcode", 1002),
    (frame(0, b"x"), "continues no message", 1002),
    (frame(TEXT, b"x", False) + frame(TEXT, b"y"), "inside another", 1002),
    (frame(PING, fin=False), "control frame", 1002),
    (frame(PING, b"x" * 126), "control frame", 1002),
    (frame(CLOSE, b"x"), "malformed close", 1002),
    (frame(CLOSE, b"\x03\xe8\xff"), "not UTF-8", 1007),
    (frame(TEXT, b"x", False) + GOODBYE, "inside a message", 1000),
    (frame(CLOSE, b"\x0f\xa1bad key"), "code 4001: bad key", 1000),
]


def test_a_bad_frame_is_named_and_ends_only_its_connection(culvert, listen):
    closes = queue.Queue()

    def script(wire):
        bad = BAD_FRAMES[wire.number][0] if wire.number < len(BAD_FRAMES) else b""
        wire.upgrade(message("ws", wire.number) + bad + message("ws", -1))
        closes.put((wire.number, wire.frames_until_closed()[-1]))

    content = pipeline(listen(script).ws, websocket={"max_message_size": 100})
    result = culvert.run(content, "--limit", len(BAD_FRAMES) + 1)
    assert numbers(result) == list(range(len(BAD_FRAMES) + 1))
    sent = dict(closes.get(timeout=60) for _ in result.records)
    for number, (_, words, code) in enumerate(BAD_FRAMES):
        assert words in result.stderr.splitlines()[number]
        assert sent[number] == (CLOSE, code.to_bytes(2))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: no\r\n\r\n", "wrong key"),
        (b"HTTP/1.1 200 OK\r\n\r\n", "refused; status 200"),
        (b"HTTP/1.1 10", "no reply to the WebSocket handshake"),
    ],
)
def test_a_bad_handshake_is_named(culvert, listen, reply, words):
    server = listen(lambda wire: wire.send(reply))
    assert words in culvert.run(pipeline(server.ws), "--once", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("HTTP", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP", ""),
        (": Upgrade", ": keep-alive, upgrade\r\nSec-WebSocket-Protocol: v2", ""),
        (": Upgrade", ": Upgrade\r\nSec-WebSocket-Protocol: v3", "subprotocol"),
        (": Upgrade", ": Upgrade\r\nSec-WebSocket-Extensions: permessage-deflate", "extension"),
        (": Upgrade", ": close", "lacks"),
        (": websocket", ": h2c", "lacks"),
    ],
)
def test_the_handshake_is_held_to_what_was_offered(culvert, listen, old, new, words):
    def script(wire):
        send = wire.send
        wire.send = lambda data: send(data.replace(old.encode(), new.encode()))
        wire.upgrade(frame(TEXT, b"1") + GOODBYE)
        wire.wait_for_hangup()

    server = listen(script)
    headers = {"Sec-WebSocket-Protocol": "v1, v2", "Sec-WebSocket-Extensions": "permessage-deflate"}
    content = pipeline(server.ws, {"headers": headers})
    result = culvert.run(content, "--once", status=1 if words else 0)
    assert words in result.stderr and result.records == ([] if words else [1])
    assert "sec-websocket-extensions" not in server.wires[0].headers


def test_the_events_example(culvert, serve):
    changes = [{"type": kind, "wiki": "w", "title": "T", "user": "U"} for kind in ("log", "edit")]
    chunks = [b"data: %s\n\n" % json.dumps(change).encode() for change in changes]
    culvert.env["EVENTS_URL"] = serve(lambda _: Reply(chunks=chunks, headers=SSE)).url
    result = culvert.run((ROOT / "examples/events.yaml").read_text(), "--once")
    assert result.records == [{"wiki": "w", "page": "T", "user": "U"}]
