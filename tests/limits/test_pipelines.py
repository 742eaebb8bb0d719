"""The limits on a pipeline, each just below and just past."""

import os

import pytest

from support.api import Reply
from support.caps import capped
from support.lists import pipeline


def chain(length):
    streams = {"s0": {"from": "-", "to": "none"}}
    streams |= {f"s{n}": {"from": f"s{n - 1}", "to": "none"} for n in range(1, length)}
    del streams[f"s{length - 1}"]["to"]
    return {"streams": streams}


def test_a_chain_of_streams(culvert):
    assert culvert.run(chain(64), stdin='{"id":1}\n', **capped(64)).records == [{"id": 1}]
    assert "more than 64" in culvert.run(chain(65), status=2, **capped(64)).stderr


def padded(start, size):
    """Comments bring it to that many bytes."""
    line = "#" * 1023 + "\n"
    text = start + line * ((size - len(start)) // len(line))
    return text + "#" * (size - len(text))


@pytest.mark.parametrize(
    ("mebibytes", "start", "args"),
    [
        (128, "streams: {s: {from: '-'}}\n", ["check", "big"]),
        (16, "A=b\n", ["check", "p.yaml", "--secrets", "big"]),
        (16, "{{!", ["eval", "handlebars", "-f", "big"]),
    ],
)
def test_the_size_of_a_file(culvert, mebibytes, start, args):
    culvert.write("p.yaml", chain(1))
    for extra, status in (0, 0), (1, 2):
        culvert.write("big", padded(start, (mebibytes << 20) + extra - 2) + "}}")
        result = culvert(*args, status=status, **capped(mebibytes * 5 + 32))
    assert f"limit of {mebibytes} MiB" in result.stderr


@pytest.mark.parametrize(("failing", "stops"), [(19, False), (20, True)])
def test_outages_in_a_row(culvert, serve, failing, stops):
    api = serve(lambda r: Reply(status=500) if int(r.path[1:]) < failing else [1])
    stream = {"from": "-", "request": api.url + "/{{input}}", "http": {"retry": {"attempts": 1}}}
    inputs = "".join(f"{n}\n" for n in range(100))
    result = culvert.run({"streams": {"s": stream}}, stdin=inputs, status=1, **capped(64))
    assert len(result.records) == (0 if stops else 100 - failing)


@pytest.mark.parametrize(("failing", "stops"), [(9_999, False), (10_000, True)])
def test_the_failed_inputs_of_an_endless_stream(culvert, serve, failing, stops):
    api = serve(lambda _: [{}] * failing)
    streams = {
        "polled": {"request": api.url, "poll": "1h", "to": "none"},
        "s": {"from": "polled", "request": api.url + "/{{input.missing}}"},
    }
    with (culvert.folder / "log").open("w+") as log:
        process = culvert.start(
            "run",
            culvert.write("p.yaml", {"streams": streams}),
            "--once",
            "--state",
            "state",
            stderr=log,
            **capped(64),
        )
        assert process.wait(60) == 1
        log.seek(0)
        assert ("one input after another fails" in log.read()) == stops


@pytest.mark.parametrize(("mebibytes", "repeats"), [(15, False), (18, True)])
def test_the_rejected_items_that_the_state_keeps(culvert, serve, mebibytes, repeats):
    api = serve(lambda r: [{"at": 1}] if r.path == "/" else [{"text": "x" * 2**20}] * mebibytes)
    needs_id = [{"js": "function process(item) { throw 'no id' }"}]
    streams = {
        "parents": {"request": api.url, "incremental": {"field": "at"}},
        "s": {"from": "parents", "request": api.url + "/parts", "steps": needs_id, "to": "none"},
    }
    runs = [culvert.run({"streams": streams}, status=1, **capped(256)).records for _ in range(2)]
    assert runs == [[{"at": 1}], [{"at": 1}] * repeats]


@pytest.mark.parametrize(("empty", "found"), [(25, [1]), (26, [])])
def test_empty_pages_in_a_row(culvert, serve, empty, found):
    def page(request):
        at = int(request.query.get("after", 0))
        return {"rows": [1]} if at == empty else {"rows": [], "cursor": at + 1}

    assert culvert.run(pipeline(serve(page), "cursor"), **capped(64)).records == found


@pytest.mark.parametrize(("digits", "status"), [(27, 0), (28, 1)])
def test_the_digits_of_a_cursor(culvert, digits, status):
    config = {"streams": {"s": {"from": "-", "incremental": {"field": "at"}}}}
    result = culvert.run(config, stdin=f'{{"at":{"9" * digits}}}', status=status, **capped(64))
    assert ("at most 27 digits" in result.stderr) == bool(status)


def test_the_size_of_the_state(culvert):
    config = {"streams": {"s": {"from": "-", "incremental": {"field": "at"}}}}
    state = culvert.folder / "p.yaml.state"
    culvert.run(config, stdin='{"at":1}')
    small = state.read_bytes()
    state.write_bytes(small.ljust(900 << 20))
    assert culvert.run(config, stdin='{"at":1}\n{"at":2}', **capped(5400)).records == [{"at": 2}]
    os.truncate(state, (900 << 20) + 1)
    assert "limit of 900 MiB" in culvert.run(config, status=1, **capped(64, 1)).stderr
