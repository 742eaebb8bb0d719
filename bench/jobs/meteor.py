"""A Meteor recipe that pages with execute_request: its memory, and its CPU time beside a native
pipeline that writes the same entities."""

from bench.harness import Bench
from bench.jobs.memory import FLAT, LIMIT_MIB, tiny
from bench.report import Comparison
from bench.server import stream
from bench.workload import FIELDS, TICKETS, Maker, ticket
from tests.support.recipes import recipe

SCRIPT = """
    for page := response.body; true; page = execute_request(request)[0].body {
      for it in page.data {
        emit({urn: "urn:row:" + it.id, type: "row", properties: {%s}})
      }
      if !page.next_cursor { exit() }
      request.QueryParams = [{key: "cursor", value: page.next_cursor}]
    }
"""


def compare(bench: Bench, count: int, make: Maker, fields: dict[str, str], kind: str) -> Comparison:
    data = bench.dataset(count, make)
    url = bench.serve(data)
    script = SCRIPT % ", ".join(f"{name}: it.{path}" for name, path in fields.items())
    properties = {name: "{{item." + fields[name] + "}}" for name in sorted(fields)}
    entity = {"urn": "urn:row:{{item.id}}", "type": "row", "properties": properties}
    commands = {
        "native": bench.pipeline(
            "native", {"streams": {"rows": stream(url, "cursor", {"entity": entity})}}
        ),
        "recipe": bench.pipeline("recipe", recipe(f"{url}/cursor", script)),
    }
    result = bench.compare(f"{data.count:,} {kind}", commands, data.count)
    native, scripted = result.usage["native"], result.usage["recipe"]
    ratio = scripted.cpu / native.cpu if native and scripted and native.cpu else None
    bench.report.figure(f"CPU time, recipe ÷ native, {result.case}", ratio)
    result.fits("recipe", LIMIT_MIB)
    return result


def run(bench: Bench) -> None:
    fields = {"id": "id", "code": "code"}
    few, many = (compare(bench, n, tiny, fields, "small records") for n in (100_000, 1_000_000))
    low, high = few.usage["recipe"], many.usage["recipe"]
    growth = high.memory / low.memory if low and high else None
    bench.report.figure(f"peak memory, {many.case} ÷ {few.case}", growth, at_most=FLAT)
    compare(bench, TICKETS // 5, ticket, FIELDS, "tickets")
