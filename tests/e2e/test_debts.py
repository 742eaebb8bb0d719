"""What a cursor has passed and no store has: the state keeps it, and nothing else comes twice."""

import json
import signal
import threading

import pytest

from support.api import Reply, in_turn
from support.lists import STYLES, page_of, pipeline
from support.waiting import wait_until

ITEMS = [{"at": n} for n in range(1, 6)]
NOT_2 = [{"js": "function process(item) { if (item.at == 2) throw 'no'; return item }"}]
OTHER = {"from": {"records": ITEMS}, "incremental": {"field": "at"}, "to": "other.jsonl"}


def lines(culvert, name):
    return [json.loads(line) for line in (culvert.folder / name).read_text().splitlines()]


class Receiver:
    """Answers the record at 2 with a status until it is mended."""

    def __init__(self, serve, status):
        self.status, self.taken, self.api = status, [], serve(self)

    def __call__(self, request):
        if request.json["at"] == 2 and self.status:
            return Reply(status=self.status)
        self.taken.append(request.json["at"])
        return {}

    def keys(self):
        return {r.headers["idempotency-key"] for r in self.api.requests if r.json["at"] == 2}


@pytest.mark.parametrize("poll", [{}, {"poll": "1h"}])
@pytest.mark.parametrize(("status", "keys"), [(422, 3), (502, 1)])
def test_a_refused_record_is_all_that_is_sent_again(culvert, serve, status, keys, poll):
    receiver = Receiver(serve, status)
    to = ["o.jsonl", receiver.api.url]
    config = pipeline(serve(in_turn(ITEMS)), incremental={"field": "at"}, to=to, **poll)
    for _ in range(2):
        assert '{"at":2}' in culvert.run(config, "--once", status=1).stderr
    receiver.status = None
    for _ in range(2):
        culvert.run(config, "--once")
    assert sorted(receiver.taken) == [1, 2, 3, 4, 5] and lines(culvert, "o.jsonl") == ITEMS
    assert len(receiver.keys()) == keys, "the same key only where it may have landed"


def test_a_refused_record_can_be_given_up(culvert, serve):
    receiver = Receiver(serve, 422)
    config = pipeline(serve(in_turn(ITEMS)), incremental={"field": "at"}, to=receiver.api.url)
    culvert.run(config, status=1)
    culvert.run(config | {"on_error": {"accept": 1, "dead_letter": "dead.jsonl"}})
    culvert.run(config)
    assert [letter["record"] for letter in lines(culvert, "dead.jsonl")] == [{"at": 2}]
    assert sorted(receiver.taken) == [1, 3, 4, 5]


def test_a_record_that_a_full_stream_loses_holds_no_cursor_of_its_child(culvert, serve):
    receiver, api = Receiver(serve, 422), serve(in_turn(ITEMS))
    config = pipeline(api, to=receiver.api.url)
    config["streams"]["parts"] = {
        "from": "rows",
        "request": api.url + "/{{input.at}}",
        "incremental": {"field": "at"},
        "to": "o.jsonl",
    }
    culvert.run(config, status=1)
    receiver.status = None
    culvert.run(config)
    assert lines(culvert, "o.jsonl") == ITEMS * 5 and 2 in receiver.taken


def test_what_is_owed_below_an_endless_body_is_tried_again(culvert, serve):
    events = serve(in_turn(Reply('{"id":1}\n'), Reply("\n")))
    streams = {
        "events": {"request": events.url, "stream": True, "format": "jsonl", "to": "none"},
        "changes": {
            "from": "events",
            "request": serve(in_turn(ITEMS)).url,
            "incremental": {"field": "at"},
            "to": "none",
        },
        "s": {"from": "changes", "steps": NOT_2, "to": "o.jsonl"},
    }
    culvert.run({"streams": streams}, "--once", status=1)
    streams["s"]["steps"] = []
    culvert.run({"streams": streams}, "--once")
    assert [item["at"] for item in lines(culvert, "o.jsonl")] == [1, 3, 4, 5, 2]


def test_refused_text_is_sent_again_as_text(culvert, serve):
    receiver = serve(in_turn(Reply(status=400), {}))
    config = pipeline(serve(in_turn(Reply('say "hi"'))), format="text", to=receiver.url)
    culvert.run(config | {"on_error": {"dead_letter": "dead.jsonl"}}, status=1)
    culvert("redrive", "p.yaml")
    assert [r.body for r in receiver.requests] == [b'say "hi"'] * 2


@pytest.mark.parametrize("poll", [{}, {"poll": "1h"}])
def test_a_pass_that_must_be_repeated_adds_nothing_to_a_file(culvert, serve, poll):
    receiver = Receiver(serve, 422)
    to = ["o.jsonl", receiver.api.url]
    config = pipeline(serve(in_turn(ITEMS)), incremental={"field": "at"}, key="at", to=to, **poll)
    assert "held back" in culvert.run(config, status=1).stderr
    receiver.status = None
    culvert.run(config, "--once")
    assert lines(culvert, "o.jsonl") == ITEMS and set(receiver.taken) == {1, 2, 3, 4, 5}


def test_a_line_that_is_not_json_holds_the_cursor_and_repeats_nothing(culvert):
    stream = {"from": "in.jsonl", "incremental": {"field": "at"}, "steps": [{"filter": "@.at"}]}
    for line, status in [('{"at":}', 1), ('{"at":}', 1), ('{"at":2}', 0)]:
        culvert.write("in.jsonl", f'{{"at":1}}\n{line}\n{{"at":3}}\n')
        culvert.run({"streams": {"s": stream}, "to": "o.jsonl"}, status=status)
    assert [item["at"] for item in lines(culvert, "o.jsonl")] == [1, 3, 2]


def test_the_rest_of_a_poll_is_followed_by_what_its_start_had_lost(culvert, serve):
    is_down = True

    def page(request):
        return (
            Reply(status=500)
            if is_down and "after" in request.query
            else page_of(ITEMS, request, 3)
        )

    config = pipeline(serve(page), "cursor", incremental={"field": "at"}, poll="1h", to="o.jsonl")
    config["streams"]["rows"]["steps"] = NOT_2
    culvert.run(config, "--once", status=1)
    is_down, config["streams"]["rows"]["steps"] = False, []
    culvert.run(config, "--once")
    assert [item["at"] for item in lines(culvert, "o.jsonl")] == [1, 3, 4, 5, 2]


def test_a_single_poll_that_a_signal_ends_is_not_complete(culvert, serve):
    stopped = threading.Event()
    api = serve(lambda _: stopped.wait(30) and [])
    process = culvert.start("run", culvert.write("p.yaml", pipeline(api, poll="1h")), "--once")
    wait_until(lambda: api.requests)
    process.terminate()
    assert process.wait(30) == 1
    stopped.set()


def test_a_half_published_pass_that_lost_a_record_is_followed_by_a_new_one(culvert, serve):
    receiver, obstacle = Receiver(serve, 422), culvert.folder / "o.jsonl"

    def reply(_):
        if receiver.status:
            obstacle.mkdir()  # no file can be renamed onto it
        return ITEMS

    config = pipeline(serve(reply), to=["o.jsonl", receiver.api.url])
    culvert.run(config, status=1)
    obstacle.rmdir()
    receiver.status = None
    culvert.run(config)
    assert lines(culvert, "o.jsonl") == ITEMS and 2 in receiver.taken


@pytest.mark.parametrize(("key", "keys"), [({}, 5), ({"key": "at"}, 10)])
def test_a_full_run_after_a_loss_repeats_the_keys_of_records_with_no_key(culvert, serve, key, keys):
    receiver = Receiver(serve, 422)
    config = pipeline(serve(in_turn(ITEMS)), to=receiver.api.url, **key)
    for _ in range(2):
        culvert.run(config, status=1)
    assert len({r.headers["idempotency-key"] for r in receiver.api.requests}) == keys


def test_rows_that_join_a_short_page_before_the_next_try_are_not_passed(culvert, serve):
    items = ITEMS[:2]

    def page(request):
        is_down = len(items) == 2 and request.query["page"] != "1"
        return Reply(status=500) if is_down else page_of(items, request, 3)

    config = pipeline(serve(page), "page", incremental={"field": "at"}, to="o.jsonl")
    culvert.run(config, status=1)
    items += ITEMS[2:]
    culvert.run(config)
    assert lines(culvert, "o.jsonl") == ITEMS


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_limit_between_a_record_and_its_child_repeats_neither(culvert, serve, limit):
    config = pipeline(serve(in_turn(ITEMS)), incremental={"field": "at"}, to="rows.jsonl")
    config["streams"]["copy"] = {"from": "rows", "to": "copy.jsonl"}
    culvert.run(config, "--limit", limit)
    culvert.run(config)
    assert lines(culvert, "rows.jsonl") == lines(culvert, "copy.jsonl") == ITEMS


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_redrive_of_a_poll_adds_nothing(culvert, serve, how):
    mended, released = threading.Event(), threading.Event()

    def part(request):
        if mended.is_set() and request.path == "/5":
            released.wait(30)
        return [int(request.path[1:])] if mended.is_set() else Reply(status=404)

    api, top = serve(part), {"checkpoint": "0", "on_error": {"dead_letter": "dead.jsonl"}}
    config = pipeline(serve(in_turn(ITEMS)), top=top, incremental={"field": "at"}, poll="1h")
    config["streams"]["s"] = {"from": "rows", "request": api.url + "/{{input.at}}", "to": "o.jsonl"}
    culvert.run(config, "--once", status=1)
    mended.set()
    process = culvert.start("redrive", "p.yaml")
    wait_until(lambda: len(api.requests) == 10)
    process.send_signal(how)
    assert process.wait(30) != 0
    released.set()
    culvert("redrive", "p.yaml")
    assert lines(culvert, "o.jsonl") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("between", ["a limit that another stream reaches", "other paging"])
def test_a_poll_that_was_cut_short_remembers_what_it_wrote(culvert, serve, between):
    items, is_down = [{"at": n} for n in range(25)], True

    def page(request):
        is_later = request.query.get("offset", "0") != "0"
        return Reply(status=503) if is_down and is_later else page_of(items, request)

    config = pipeline(serve(page), "offset", incremental={"field": "at"}, poll="1h", to="o.jsonl")
    culvert.run(config, "--once", status=1)
    is_down = False
    if between == "other paging":
        config["streams"]["rows"]["paginate"] = STYLES["page"]
    else:
        first = {"first": {"from": {"records": [1, 2]}}}
        culvert.run(config | {"streams": first | config["streams"]}, "--once", "--limit", 1)
    culvert.run(config, "--once")
    assert lines(culvert, "o.jsonl") == items


@pytest.mark.parametrize("options", [["--limit", 1], ["--stream", "other"]])
def test_a_part_of_a_run_does_not_drop_a_half_published_pass(culvert, serve, options):
    obstacle = culvert.folder / "b.jsonl"

    def reply(_):
        if len(api.requests) == 1:
            obstacle.mkdir()  # no file can be renamed onto it
        return ITEMS

    api = serve(reply)
    config = pipeline(api, incremental={"field": "at"}, to=["a.jsonl", "b.jsonl"])
    config["streams"]["other"] = OTHER
    culvert.run(config, "--stream", "rows", status=1)
    obstacle.rmdir()
    assert "rows did not finish" in culvert.run(config, *options, status=1).stderr
    culvert.run(config)
    assert lines(culvert, "a.jsonl") == lines(culvert, "b.jsonl") == ITEMS


def test_a_part_of_a_run_does_not_drop_what_a_killed_poll_had_staged(culvert, serve):
    config = pipeline(serve(in_turn(ITEMS)), incremental={"field": "at"}, poll="1h", to="o.jsonl")
    config["streams"]["other"] = OTHER
    process = culvert.start("run", culvert.write("p.yaml", config), "--stream", "rows")
    wait_until(lambda: (culvert.folder / "o.jsonl").exists() and lines(culvert, "o.jsonl"))
    process.kill()
    process.wait()
    assert "rows did not finish" in culvert.run(config, "--stream", "other", status=1).stderr
    culvert.run(config, "--once")
    culvert.run(config, "--stream", "other")
    assert lines(culvert, "o.jsonl") == ITEMS


def test_a_run_of_another_stream_brings_no_idempotency_key_back(culvert, serve):
    receiver = Receiver(serve, None)
    config = pipeline(serve(in_turn(ITEMS)), poll="1h", to=receiver.api.url)
    config["streams"]["other"] = OTHER
    for stream in ["rows", "other", "rows"]:
        culvert.run(config, "--once", "--stream", stream, "--state", "state")
    assert len(receiver.keys()) == 2
