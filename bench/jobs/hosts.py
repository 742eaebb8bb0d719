"""The adapters inside their hosts, beside the plugins that they replace.

No registry serves Conduit's HTTP connector: CONDUIT_HTTP_CONNECTOR may name its executable."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Bench
from bench.install import build
from bench.jobs.pull import drasi_config
from bench.measure import Command, json_lines
from bench.places import ROOT
from bench.workload import TICKETS

BUILT = ROOT / "build/hosts"
SCRIPT = """
function getRequestData(cfg, previous, position) {
    var request = new Request()
    request.URL = cfg.URL + "?offset=" + (position && position.length ? seen(position) : 0)
    return request
}
function seen(position) {
    return String.fromCharCode.apply(String, position)
}
var count = 0
function parseResponse(bytes) {
    var response = new Response()
    response.Records = JSON.parse(String.fromCharCode.apply(String, bytes)).data.map(function (t) {
        var record = new Record()
        record.Position = String(++count)
        record.Operation = "create"
        record.Key = new RawData(String(t.id))
        record.Payload.After = new RawData(JSON.stringify(t))
        return record
    })
    return response
}"""


def host(name: str) -> Command:
    build(ROOT, "hosts/run", "bench", name)
    return Command([BUILT / f"bench-{name}"], env={"LD_LIBRARY_PATH": str(ROOT / "build")})


def sizes(path: Path) -> Iterator[int]:
    """With no script, a record's key is the time."""
    return (size for _, size in json_lines(path))


def drasi(bench: Bench) -> None:
    data = bench.dataset(TICKETS / 5)
    config = bench.write("drasi.json", drasi_config(bench.serve(data), data.pages))
    bootstrap = host("drasi")
    commands = {name: bootstrap(name, config) for name in ("culvert", "upstream")}
    result = bench.compare(f"Drasi, {data.count:,} elements", commands, records=data.pages)
    result.faster("culvert", than="upstream", target=5)


def conduit(bench: Bench) -> None:
    """Times are those of the plugin and of the host that drives it, together."""
    data = bench.dataset(TICKETS / 50)
    url, script = bench.serve(data), bench.write("script.js", SCRIPT)
    drive, upstream = host("conduit"), os.environ.get("CONDUIT_HTTP_CONNECTOR")
    if not upstream:
        bench.report.note("Set CONDUIT_HTTP_CONNECTOR to the executable of Conduit's connector.")
    source = ["source", data.count, "pollingPeriod=1ns"]
    scripts = [f"script.getRequestData={script}", f"script.parseResponse={script}"]
    for case, arguments, read in [
        ("source with scripts", [*source, f"url={url}/offset", *scripts], json_lines),
        ("source", [*source, f"url={url}/accept"], sizes),
        ("destination", ["destination", data.count, f"url={url}/accept"], json_lines),
    ]:
        commands = {
            "culvert": drive(BUILT / "conduit-connector-culvert", *arguments, read=read),
            "upstream": drive(upstream, *arguments, read=read) if upstream else Command([]),
        }
        result = bench.compare(f"Conduit {case}, {data.count:,}", commands, records=data.count)
        result.faster("culvert", than="upstream", target=1)
        result.faster("culvert", than="upstream", target=1, by="wall")


def run(bench: Bench) -> None:
    drasi(bench)
    conduit(bench)
