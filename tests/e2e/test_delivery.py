"""The HTTP store."""

import json
import random
import re
import signal
import threading
import time
import urllib.request
from collections import defaultdict

import pytest

from support.api import Reply, in_turn
from support.binary import NODE_MODULES
from support.services import free_port, service

QUICK = {"retry": {"attempts": 3, "delay": "1ms"}}


def source(culvert, records):
    return culvert.write("in.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def deliver(culvert, records, to, status=0, http=QUICK, **stream):
    streams = {"s": {"from": source(culvert, records), **stream}}
    return culvert.run({"http": http, "streams": streams, "to": to}, status=status)


def numbered(count):
    return [{"id": i} for i in range(count)]


def ids(api):
    return [request.json["id"] for request in api.requests]


def letters(culvert):
    return [json.loads(line) for line in (culvert.folder / "dead.jsonl").read_text().splitlines()]


def test_a_url_gets_a_post_for_each_record_with_a_key_of_its_own(culvert, serve):
    api = serve(lambda _: Reply(status=204))
    records = [{"id": 2**70, "name": "é"}] * 20
    for _ in range(2):
        deliver(culvert, records, api.url + "/in")
    assert [r.json for r in api.requests] == records * 2
    assert {(r.method, r.headers["content-type"]) for r in api.requests} == {
        ("POST", "application/json")
    }
    assert len({r.headers["idempotency-key"] for r in api.requests}) == 40


JSON, TEXT, LINES = "application/json", "text/plain; charset=utf-8", "application/x-ndjson"


@pytest.mark.parametrize(
    ("record", "request_", "batch", "sent"),
    [
        ({"a": 1}, {"method": "PUT"}, None, ("PUT", JSON, b'{"a":1}')),
        ({"a": 1}, {"method": "DELETE"}, None, ("DELETE", None, b"")),
        ({"a": 1}, {"method": "GET"}, None, ("GET", None, b"")),
        ({"a": 1}, {"body": ""}, None, ("POST", None, b"")),
        ({"a": 1}, {"headers": {"Content-Type": None}}, None, ("POST", None, b'{"a":1}')),
        ({"a": 1}, {"headers": {"Content-Type": "a/b"}}, None, ("POST", "a/b", b'{"a":1}')),
        ({"a": 1}, {"json": ["{{item.a}}", "{{stream}}"]}, None, ("POST", JSON, b'[1,"s"]')),
        ({"a": 1}, {}, {}, ("POST", JSON, b'[{"a":1}]')),
        ({"a": 1}, {}, {"format": "jsonl"}, ("POST", LINES, b'{"a":1}\n')),
        ({"a": 1}, {"json": {"all": "{{item}}"}}, {}, ("POST", JSON, b'{"all":[{"a":1}]}')),
        ('say "hi"', {}, None, ("POST", TEXT, b'say "hi"')),
        ("hi", {}, {}, ("POST", JSON, b'["hi"]')),
    ],
)
def test_bodies(culvert, serve, record, request_, batch, sent):
    origin, api = serve(lambda _: record), serve(lambda _: {})
    stream = {"request": origin.url, "format": "text" if isinstance(record, str) else "json"}
    to = {"request": {"url": api.url, **request_}, "batch": batch}
    culvert.run({"streams": {"s": stream}, "to": to})
    assert [(r.method, r.headers["content-type"], r.body) for r in api.requests] == [sent]


@pytest.mark.parametrize(
    ("batch", "sizes"),
    [({"count": 4}, [4, 4, 2]), ({"size": 28}, [3, 3, 3, 1]), ({"size": 1}, [1] * 10)],
)
def test_batches_are_cut_by_count_and_size(culvert, serve, batch, sizes):
    api = serve(lambda _: {})
    deliver(culvert, numbered(10), {"url": api.url, "batch": batch, "http": {"concurrency": 1}})
    assert [len(r.json) for r in api.requests] == sizes
    assert [record for r in api.requests for record in r.json] == numbered(10)


def test_a_batch_that_does_not_fill_goes_in_time(culvert, serve):
    arrived = threading.Event()
    origin, api = serve(lambda _: [{"id": 1}]), serve(lambda _: arrived.set() or {})
    pipeline = {
        "streams": {"s": {"request": origin.url, "poll": "1h"}},
        "to": {"url": api.url, "batch": {"every": "20ms"}},
    }
    process = culvert.start("run", culvert.write("p.yaml", pipeline))
    assert arrived.wait(30)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
    assert [r.json for r in api.requests] == [[{"id": 1}]]


@pytest.mark.parametrize("tie", ["key", "url", "batch"])
def test_calls_overlap_but_tied_records_keep_their_order(culvert, serve, tie):
    chance, stored, flying, peaks = random.Random(1), defaultdict(list), [], []

    def receive(request):
        flying.append(request)
        peaks.append(len(flying))
        time.sleep(chance.random() / 300)
        flying.remove(request)
        if chance.random() < 0.1:
            return Reply(status=500)
        for record in request.json if tie == "batch" else [request.json]:
            stored[record["k"]].append(record["id"])
        return {}

    api = serve(receive)
    records = [{"id": i, "k": chance.randrange(20)} for i in range(200)]
    to = {
        "key": api.url,
        "url": {"request": {"url": api.url + "/{{item.k}}", "method": "PUT"}},
        "batch": {"url": api.url, "batch": {"count": 2}},
    }[tie]
    patient = {"retry": {"attempts": 20, "delay": "2ms"}}
    deliver(culvert, records, to, http=patient, key=None if tie == "url" else "k")
    assert stored == {k: [r["id"] for r in records if r["k"] == k] for k in range(20)}
    assert 1 < max(peaks) <= 8


@pytest.mark.parametrize(
    ("reply", "success", "tries", "said"),
    [
        (Reply("no such user", 422), None, 1, "422: no such user"),
        (Reply(status=500), None, 3, "after 3 attempts"),
        (Reply(fault="reset"), None, 3, "after 3 attempts"),
        (Reply(status=302, headers={"Location": "/b"}), None, 1, "into a GET"),
        (Reply(status=201), 200, 1, "'success'"),
    ],
)
def test_what_is_not_a_success_is_a_dead_letter(culvert, serve, reply, success, tries, said):
    api = serve(lambda _: reply)
    to = {"url": api.url, "success": success}
    deliver(culvert, numbered(1), to, status=1, on_error={"dead_letter": "dead.jsonl"})
    [letter] = letters(culvert)
    assert letter["record"] == {"id": 0}
    assert said in letter["error"]
    assert len(api.requests) == tries
    assert len({r.headers["idempotency-key"] for r in api.requests}) == 1


def test_any_status_can_be_a_success(culvert, serve):
    api = serve(in_turn(Reply(status=409), {}))
    deliver(culvert, numbered(2), {"url": api.url, "success": ["2xx", 409]})
    assert len(api.requests) == 2


def test_a_success_counts_though_its_body_breaks_off(culvert, serve):
    api = serve(lambda _: Reply("thank you", fault="cut"))
    deliver(culvert, numbered(1), api.url)
    assert len(api.requests) == 1


def test_a_record_that_makes_no_request_is_rejected_alone(culvert, serve):
    api = serve(lambda _: {})
    records = [{"id": "a/b"}, {}, {"id": ".."}, {"id": 1}]
    deliver(culvert, records, api.url + "/x/{{item.id}}", status=1)
    assert sorted(r.target for r in api.requests) == ["/x/1", "/x/a%2Fb"]


def test_one_at_a_time_sends_nothing_after_the_record_that_stops_the_run(culvert, serve):
    api = serve(lambda r: Reply(status=400 if r.json["id"] in (2, 5) else 200))
    to = {"url": api.url, "http": {"concurrency": 1}}
    on_error = {"accept": 1, "dead_letter": "dead.jsonl"}
    deliver(culvert, numbered(50), to, status=1, on_error=on_error)
    assert ids(api) == [0, 1, 2, 3, 4, 5]
    assert [letter["record"] for letter in letters(culvert)] == [{"id": 2}]


def test_a_receiver_that_is_down_gets_one_try_a_call_until_it_answers(culvert, serve):
    api = serve(lambda r: Reply(status=200 if r.json["id"] == 8 else 502))
    result = deliver(culvert, numbered(10), {"url": api.url, "http": {"concurrency": 1}}, status=1)
    assert [ids(api).count(i) for i in range(10)] == [3, 3, 3, 1, 1, 1, 1, 1, 1, 3]
    assert "seems to be down" in result.stderr


def test_a_receiver_that_stays_down_ends_the_run(culvert, serve):
    api = serve(lambda _: time.sleep(0.005) or Reply(status=502))
    result = deliver(culvert, numbered(5000), {"url": api.url, "wait": "50ms"}, status=1)
    assert "has been down for 50ms" in result.stderr
    assert len(api.requests) < 5000


@pytest.mark.parametrize(
    ("probe", "answer", "status"), [(True, 200, 0), (True, 405, 0), (True, 404, 1), ("2xx", 405, 1)]
)
def test_the_probe_comes_before_any_record(culvert, serve, probe, answer, status):
    api = serve(lambda r: Reply(status=answer if r.method == "HEAD" else 200))
    to = {"request": {"url": api.url, "headers": {"X-A": "b"}}, "probe": probe}
    deliver(culvert, numbered(1), to, status=status)
    assert [r.method for r in api.requests] == ["HEAD", "POST"][: 2 - status]
    assert api.requests[0].headers["x-a"] == "b"


def test_the_sources_credentials_do_not_reach_another_origin(culvert, serve):
    origin, api = serve(lambda _: numbered(1)), serve(lambda _: {})
    http = {"base_url": origin.url, "auth": {"type": "bearer", "token": "sesame-123"}}
    culvert.run({"http": http, "streams": {"s": {"request": "/"}}}, "--to", api.url)
    assert [r.headers["authorization"] for r in api.requests] == [None]


def test_failures_and_a_kill_lose_nothing_and_repeats_keep_their_key(culvert, serve):
    chance, delivered, reached, killed = (
        random.Random(5),
        set(),
        threading.Event(),
        threading.Event(),
    )

    def receive(request):
        if len(delivered) >= 450 and not killed.is_set():
            reached.set()
            killed.wait(30)
        if chance.random() < 0.1:
            return chance.choice([Reply(status=500), Reply(status=503), Reply(fault="reset")])
        delivered.add(request.json["id"])
        return {}

    def has_checkpoint():
        return re.search(r'"s in [^"]*":[1-9]', (culvert.folder / "p.yaml.state").read_text())

    def page(request):
        start = int(request.query.get("offset", 0))
        while start >= 300 and not reached.is_set() and not has_checkpoint():
            time.sleep(0.005)
        return numbered(800)[start : start + 100]

    origin, api = serve(page), serve(receive)
    pipeline = {
        "checkpoint": "1ms",
        "http": {"retry": {"attempts": 20, "delay": "1ms"}},
        "streams": {
            "s": {"request": origin.url, "paginate": {"type": "offset-limit", "page_size": 100}}
        },
        "to": api.url,
    }
    process = culvert.start("run", culvert.write("p.yaml", pipeline))
    assert reached.wait(30)
    process.kill()
    process.wait()
    before = ids(api)
    killed.set()
    culvert.run(pipeline)
    after = ids(api)[len(before) :]
    assert delivered == set(range(800))
    assert set(before) & set(after), "some were sent by both runs"
    assert 0 not in after, "the second run went on from a checkpoint"
    keys = {(r.json["id"], r.headers["idempotency-key"]) for r in api.requests}
    assert len(keys) == len({key for _, key in keys}) == 800


def test_equal_records_of_later_polls_get_new_keys(culvert, serve):
    origin, api = serve(lambda _: {"up": True}), serve(lambda _: {})
    pipeline = {"streams": {"s": {"request": origin.url, "poll": "1h"}}, "to": api.url}
    for _ in range(3):
        culvert.run(pipeline, "--once", "--state", "state")
    assert len({r.headers["idempotency-key"] for r in api.requests}) == 3


@pytest.mark.parametrize(
    ("record", "reply", "store", "status"),
    [
        ({}, Reply({"data": None, "errors": [{"message": "Access denied"}]}), {}, 1),
        ({}, Reply({"errors": True, "items": []}), {}, 1),
        ({}, Reply({"errors": False}), {}, 0),
        ({}, Reply({"errors": []}), {}, 0),
        ({}, Reply('"errors"!'), {}, 0),
        ({"errors": [1]}, Reply({"errors": [1]}), {}, 0),
        ({}, Reply({"errors": [1]}, 409), {"success": ["2xx", 409]}, 0),
        ({}, Reply({"errors": [1]}), {"fail_when": False}, 0),
        ({"errors": [1]}, Reply({"ok": False}), {"fail_when": "@.ok == false"}, 1),
        ({}, Reply(status=204), {"fail_when": "@.ok == false"}, 0),
    ],
)
def test_a_reply_that_reports_an_error_is_no_delivery(culvert, serve, record, reply, store, status):
    api = serve(in_turn(reply))
    result = deliver(culvert, [record], {"url": api.url, **store}, status=status)
    assert ("reports an error" in result.stderr) == bool(status) and len(api.requests) == 1


def test_redrive_delivers_the_dead_letters(culvert, serve):
    api = serve(in_turn(Reply(status=400), {}))
    deliver(culvert, numbered(1), api.url, status=1, on_error={"dead_letter": "dead.jsonl"})
    culvert("redrive", "p.yaml")
    assert ids(api) == [0, 0]


@pytest.mark.parametrize(
    ("to", "said"),
    [
        ({"url": "http://127.0.0.1:1/{{item.a}}", "probe": True}, "same for every record"),
        ({"url": "http://127.0.0.1:1", "request": "http://127.0.0.1:1"}, "only one"),
        ({"url": "http://127.0.0.1:1", "batch": {"cont": 1}}, "did you mean 'count'"),
        ({"request": "/relative"}, "base_url"),
        ({"request": None}, "empty"),
    ],
)
def test_bad_settings(culvert, to, said):
    pipeline = {"streams": {"s": {"from": "in.jsonl"}}, "to": to}
    assert said in culvert("check", culvert.write("p.yaml", pipeline), status=2).stderr


def test_json_server_takes_posts_patches_and_deletes(culvert):
    port = free_port()
    url = f"http://127.0.0.1:{port}/users"
    command = [NODE_MODULES / ".bin/json-server", "--host", "127.0.0.1", "--port", port, "--quiet"]
    users = [{"id": i, "name": f"é{i}"} for i in range(1, 21)]
    with service([*command, culvert.write("db.json", {"users": []})], port, culvert.folder):
        deliver(culvert, users, url)
        for method, records in (("PATCH", [{"id": 1, "age": 7}]), ("DELETE", users[10:])):
            deliver(culvert, records, {"request": {"url": url + "/{{item.id}}", "method": method}})
        with urllib.request.urlopen(url + "?_sort=id") as reply:
            assert json.load(reply) == [users[0] | {"age": 7}, *users[1:10]]


def test_a_redirect_to_a_login_page_is_no_delivery(culvert, serve):
    moved = Reply(status=303, headers={"location": "/login"})
    api = serve(in_turn(moved, Reply("<html>Sign in</html>")))
    assert "login page" in deliver(culvert, [1], api.url, status=1).stderr
