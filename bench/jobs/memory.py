"""Peak memory stays small, and does not grow with the number of records or of parents."""

import random

from bench.harness import Bench
from bench.report import Comparison
from bench.server import child_stream, stream

LIMIT_MIB = 48
# The most that the peak may grow, for 50 times the input, and still count as flat.
FLAT = 1.25


def tiny(number: int, rng: random.Random) -> dict[str, object]:
    return {"id": number, "code": f"{rng.getrandbits(32):08x}"}


def pages_and_one_reply(bench: Bench) -> None:
    data = bench.dataset()
    url = bench.serve(data)
    whole = stream(url) | {"request": {"url": f"{url}/all.json"}}
    del whole["paginate"]
    commands = {
        "in pages": bench.pipeline("pages", {"streams": {"tickets": stream(url)}})(runs=1),
        "in one reply": bench.pipeline("whole", {"streams": {"tickets": whole}})(runs=1),
    }
    case = f"{data.jsonl.stat().st_size / 1e6:.0f} MB of tickets"
    result = bench.compare(case, commands, data.count)
    for name in commands:
        result.fits(name, LIMIT_MIB)


def small_records(bench: Bench, count: int, as_parents: bool) -> Comparison:
    data = bench.dataset(count, tiny)
    url = bench.serve(data)
    streams = {"rows": stream(url, mapping={"id": "{{item.id}}", "code": "c-{{item.code}}"})}
    if as_parents:
        streams["rows"]["to"] = "none"
        streams["children"] = child_stream(url, "rows")
    case = f"{data.count:,} {'parents' if as_parents else 'small records'}"
    command = bench.pipeline("rows", {"streams": streams})(runs=1)
    return bench.compare(case, {"culvert": command}, data.count)


def run(bench: Bench) -> None:
    pages_and_one_reply(bench)
    for count, as_parents in (5_000_000, False), (1_000_000, True):
        few, many = (small_records(bench, n, as_parents) for n in (count // 50, count))
        many.fits("culvert", LIMIT_MIB)
        low, high = few.usage["culvert"], many.usage["culvert"]
        growth = high.memory / low.memory if low and high else None
        bench.report.figure(f"peak memory, {many.case} ÷ {few.case}", growth, at_most=FLAT)
