"""At 50 ms a request: the default settings against one request at a time."""

from bench.harness import Bench
from bench.measure import Command
from bench.server import child_stream, stream

DELAY = 0.05
# Route, what it is, and the target.
STYLES = [
    ("offset", "offsets with a total", 7),
    ("page", "page numbers, no total", 6),
    ("link", "numbered Link pages", 6),
    ("cursor", "opaque cursors", 1),
]


def children(bench: Bench, url: str, count: int) -> Command:
    lines = "".join(f'{{"id":{number}}}\n' for number in range(count))
    parents = bench.write(f"parents-{count}.jsonl", lines)
    streams = {"children": child_stream(url, str(parents))}
    return bench.pipeline(f"children-{count}", {"streams": streams})


def run(bench: Bench) -> None:
    data = bench.dataset(20_000)
    url = bench.serve(data, DELAY)

    # These runs are nearly all waiting, so one of each is enough.
    def compare(case: str, default: Command, serial: Command, records: int, target: int) -> None:
        commands = {"default": default(runs=1), "one at a time": serial("--concurrency", 1, runs=1)}
        result = bench.compare(case, commands, records)
        result.faster("default", than="one at a time", target=target, by="wall")

    for route, style, target in STYLES:
        pull = bench.pipeline(route, {"streams": {"tickets": stream(url, route)}})
        compare(f"{data.pages} pages, {style}", pull, pull, data.count, target)

    tenth = bench.scaled(200)
    count = 10 * tenth
    serial = children(bench, url, tenth)(share=0.1)
    compare(f"{count:,} child requests", children(bench, url, count), serial, count, 7)
