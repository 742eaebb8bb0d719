"""--metrics and --log-format."""

import json
import socket
from datetime import datetime

import pytest

from support.api import Reply, in_turn
from support.monitor import Monitor
from support.waiting import wait_until


def test_requests_retries_waits_and_records(culvert, serve):
    busy = Reply(status=429, headers={"retry-after": "0.2"})
    parents = serve(in_turn(Reply(fault="reset"), busy, [{"id": 1}, {"id": 2}, {"id": 3}]))
    children = serve(lambda request: [{"path": request.path}])
    culvert.env["TOKEN"] = "very-secret"
    pipeline = {
        "http": {"auth": {"type": "bearer", "token": "${TOKEN}"}, "retry": {"delay": "10ms"}},
        "streams": {
            "parents": {
                "request": {"url": parents.url},
                "poll": "1h",
                "steps": [{"filter": "@.id < 3"}],
            },
            "children": {
                "from": "parents",
                "request": {"url": children.url + "/{{input.id}}", "route": '/"a\\/${TOKEN}'},
            },
        },
    }
    monitor = Monitor(culvert.start("run", culvert.write("p.yaml", pipeline), "--metrics", 0))
    expected = {
        'culvert_requests_total{route="parents",status="error"}': 1,
        'culvert_requests_total{route="parents",status="429"}': 1,
        'culvert_requests_total{route="parents",status="200"}': 1,
        r'culvert_requests_total{route="/\"a\\/***",status="200"}': 2,
        'culvert_retries_total{route="parents"}': 2,
        'culvert_records_total{stream="parents",outcome="received"}': 3,
        'culvert_records_total{stream="parents",outcome="filtered"}': 1,
        'culvert_records_total{stream="children",outcome="written"}': 2,
        'culvert_inputs_total{stream="children",outcome="taken"}': 2,
    }
    wait_until(lambda: expected.items() <= monitor.samples().items())
    assert any(name.startswith("culvert_wait_seconds_total") for name in monitor.samples())
    assert monitor.url.startswith("http://127.0.0.1:")
    assert [monitor.get(path)[0] for path in ("/health", "/ready", "/x")] == [200, 200, 404]


def test_it_answers_while_a_sink_blocks(culvert, serve):
    api = serve(lambda _: ["x" * 1000] * 2000)
    pipeline = culvert.write("p.yaml", {"streams": {"s": {"request": {"url": api.url}}}})
    process = culvert.start("run", pipeline, "--metrics", "127.0.0.1:0")
    monitor = Monitor(process)
    process.stdout.read(1)  # and no more, so the pipe fills
    assert monitor.samples()['culvert_requests_total{route="s",status="200"}'] == 1
    assert monitor.get("/health") == (200, "ok\n")
    assert process.poll() is None


@pytest.mark.parametrize(
    ("address", "error"), [("127.0.0.1:{}", "cannot listen"), ("x", "PORT"), ("70000", "PORT")]
)
def test_a_bad_address_is_found_before_any_request(culvert, serve, address, error):
    api = serve(lambda _: [])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        option = "--metrics=" + address.format(taken.getsockname()[1])
        result = culvert.run({"streams": {"s": {"request": {"url": api.url}}}}, option, status=2)
    assert error in result.stderr and not api.requests


def test_json_logs(culvert, serve):
    api = serve(lambda _: Reply('no "such"\nthing', status=400))
    pipeline = {"streams": {"s": {"request": {"url": api.url}}}}
    stderr = culvert.run(pipeline, "--log-format", "json", "-v", status=1).stderr
    entries = [json.loads(line) for line in stderr.splitlines()]
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)
    assert entries[0]["level"] == "debug"
    assert any(it["level"] == "error" and 'no "such" thing' in it["message"] for it in entries)
