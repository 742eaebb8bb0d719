"""Streams that make their request once for each input record."""

import json
import random
import threading
import time

import pytest

from support.api import Reply, in_turn
from support.lists import QUICK, STYLES, page_of, rows


def family(api, **child):
    parents = {"request": "/parents", "items": "$.rows", "paginate": STYLES["offset"]}
    children = {"from": "parents", "request": "/of/{{input.id}}", **child}
    return {
        "http": QUICK | {"base_url": api.url},
        "streams": {"parents": parents, "children": children},
    }


def ask_for(culvert, serve, request, record, status=0):
    api = serve(in_turn([]))
    config = {"http": {"base_url": api.url}, "streams": {"s": {"from": "-", "request": request}}}
    return api.requests, culvert.run(config, stdin=json.dumps(record), status=status).stderr


def test_three_generations_print_in_file_then_input_then_page_order(culvert, serve):
    chance = random.Random(1)

    def handler(request):
        time.sleep(chance.random() / 200)
        name = request.path.rpartition("/")[2]
        items = {
            "parents": rows(15),
            "of": [{"id": f"{name}.{n}"} for n in range(12)],
            "leaf": [name],
        }
        return page_of(items[request.path.split("/")[1]], request)

    config = family(serve(handler), items="$.rows", paginate=STYLES["link"])
    config["streams"]["leaves"] = {
        "from": "children",
        "request": "/leaf/{{input.id}}",
        "items": "$.rows",
    }
    names = [f"{parent}.{n}" for parent in range(15) for n in range(12)]
    streams = {"parents": rows(15), "children": [{"id": name} for name in names], "leaves": names}
    want = [{"stream": name, "record": record} for name in streams for record in streams[name]]
    assert culvert.run(config).records == want


def test_children_are_fetched_eight_at_a_time_and_no_more(culvert, serve):
    together, slots = threading.Barrier(8, timeout=30), threading.Semaphore(8)

    def handler(request):
        if request.path == "/parents":
            return page_of(rows(40), request, 100)
        had_slot = slots.acquire(blocking=False)
        together.wait()
        slots.release()
        return [had_slot]

    assert culvert.run(family(serve(handler)), "--stream", "children").records == [True] * 40


def test_a_child_with_no_request_takes_its_parents_records(culvert):
    streams = {
        "all": {"from": "-", "steps": [{"map": {"n": "{{item}}"}}], "to": "all.jsonl"},
        "big": {"from": "all", "steps": [{"filter": "@.n > 1"}]},
    }
    assert culvert.run({"streams": streams}, stdin="1\n2\n").records == [{"n": 2}]
    assert (culvert.folder / "all.jsonl").read_text() == '{"n":1}\n{"n":2}\n'


def test_a_records_text_stays_text(culvert, serve):
    text = 'a/b?c=d&e#f "<é>%41'
    request = {
        "url": "/{{input.v}}/{{{input.raw}}}?q={{input.v}}",
        "query": {"list": "{{input.list}}", "none": "{{input.none}}"},
        "headers": {"Content-Type": "application/json"},
        "body": '{"v": "{{input.v}}"}',
    }
    (got,), _ = ask_for(
        culvert, serve, request, {"v": text, "raw": "x/y", "list": [1, "&"], "none": None}
    )
    encoded = "a%2Fb%3Fc%3Dd%26e%23f%20%22%3C%C3%A9%3E%2541"
    assert got.target == f"/{encoded}/x/y?q={encoded}&list=1&list=%26"
    assert got.json == {"v": text}


@pytest.mark.parametrize(
    ("request_", "value", "words"),
    [
        ("/a/{{input.v}}/b", "..", "segment"),
        ("/a/.{{input.v}}", ".", "segment"),
        ("/a/{{input.typo}}", "x", "empty or missing"),
        ("{{input.v}}", "file:///dev/null", "not an http"),
        ({"url": "/", "query": {"q": "{{input.typo}}"}}, "x", "missing"),
        ({"url": "/", "headers": {"X-A": "{{input.v}}"}}, "a\r\nX-B: b", "line break"),
    ],
)
def test_a_record_cannot_reshape_the_request(culvert, serve, request_, value, words):
    requests, error = ask_for(culvert, serve, request_, {"v": value}, status=1)
    assert not requests and words in error


def test_writes_to_one_resource_keep_their_order(culvert, serve):
    stored = {}

    def handler(request):
        time.sleep(0.05 if request.json == 1 else 0)
        stored[request.path] = request.json
        return Reply(status=204)

    request = {"url": serve(handler).url + "/{{input.id}}", "method": "PUT", "json": "{{input.v}}"}
    lines = "".join(json.dumps({"id": n, "v": v}) + "\n" for v in (1, 2) for n in "ab")
    culvert.run({"streams": {"s": {"from": "-", "request": request}}}, stdin=lines)
    assert stored == {"/a": 2, "/b": 2}


def test_a_limit_sends_no_write_that_it_would_not_record(culvert, serve):
    api = serve(lambda request: [request.json])
    config = {"streams": {"s": {"from": "-", "request": {"url": api.url, "json": "{{input}}"}}}}
    assert culvert.run(config, "--limit", 2, stdin="1\n2\n3\n4\n").records == [1, 2]
    assert len(api.requests) == 2


@pytest.mark.parametrize(
    ("windows", "want"),
    [
        (
            {"start": "2026-02-26", "end": "2026-03-03", "size": "2d", "inclusive": True},
            [
                ["2026-02-26", "2026-02-27"],
                ["2026-02-28", "2026-03-01"],
                ["2026-03-02", "2026-03-02"],
            ],
        ),
        (
            {"start": "2026-01-01T23:00:00+01:00", "end": "2026-01-01T23:30:00Z", "size": "1h"},
            [
                ["2026-01-01T23:00:00+01:00", "2026-01-02T00:00:00+01:00"],
                ["2026-01-02T00:00:00+01:00", "2026-01-02T00:30:00+01:00"],
            ],
        ),
        ({"start": "1970-01-02", "end": "1970-01-03", "format": "epoch"}, [[86400, 172800]]),
    ],
)
def test_time_windows(culvert, windows, want):
    stream = {"from": {"windows": windows}, "steps": [{"map": ["{{item.start}}", "{{item.end}}"]}]}
    assert culvert.run({"streams": {"s": stream}}).records == want


def test_a_bad_line_is_named_and_the_others_pass(culvert):
    config = {"streams": {"s": {"from": "-", "steps": [{"map": "{{item.a}}"}]}}}
    result = culvert.run(config, stdin='{"a":1}\r\n{"a":,}\n{"a":3}', status=1)
    assert result.records == [1, 3] and "record 2 of standard input: not JSON" in result.stderr
