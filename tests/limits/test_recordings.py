"""The size of a recording's index, just below and just past."""

import os

from support.api import Reply
from support.caps import capped

GIB = 1 << 30


def test_what_can_be_recorded_can_be_replayed(culvert, serve):
    api = serve(lambda _: Reply([1], headers=dict.fromkeys(["a", "b", "c"], "v" * (80 << 10))))
    config = {"streams": {"s": {"from": "-", "request": api.url + "/{{input}}"}}}
    config["on_error"] = {"accept": 0}
    inputs = [f"{n}\n" for n in range(4400)]
    result = culvert.run(
        config, "--record", "tape", stdin="".join(inputs), status=1, **capped(128, 20)
    )
    index = culvert.folder / "tape/index.jsonl"
    assert "limit of 1024 MiB" in result.stderr and GIB * 0.999 < index.stat().st_size <= GIB

    good = "".join(inputs[: len(result.records)])
    replay = culvert.run(config, "--replay", "tape", stdin=good, **capped(1280, 20))
    assert replay.records == result.records

    os.truncate(index, GIB + 1)
    refusal = culvert.run(config, "--replay", "tape", status=2, **capped(64, 1))
    assert "limit of 1024 MiB" in refusal.stderr
    index.unlink()
