"""The main job: offset pages of tickets, mapped to 8 fields and written as JSON Lines."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.measure import Command, json_lines
from bench.server import PAGINATE, stream
from bench.workload import MAPPING, TICKETS


def drasi_config(url: str, pages: int) -> dict[str, object]:
    template = {"id": "{{item.id}}", "labels": ["Ticket"], "properties": MAPPING}
    response = {"itemsPath": "$.data", "mappings": [{"elementType": "node", "template": template}]}
    endpoint = {"url": f"{url}/offset", "pagination": PAGINATE["offset"], "response": response}
    return {"endpoints": [endpoint], "maxPages": pages + 1}


def node_properties(path: Path) -> Iterator[Any]:
    """The properties of each node. A line that is wrong elsewhere stays whole, and so differs."""
    for line in json_lines(path):
        properties = line["element"].pop("properties")
        node = {"type": "node", "id": str(properties["id"]), "labels": ["Ticket"]}
        yield properties if line == {"operation": "update", "element": node} else line


def dlt(bench: Bench, url: str) -> Command:
    folder = bench.scratch / "dlt"

    def rows(_: Path) -> Iterator[Any]:
        for file in sorted(folder.glob("out/tickets/*.jsonl")):
            for row in json_lines(file):
                yield {name: value for name, value in row.items() if not name.startswith("_dlt")}

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)

    return bench.peer("dlt")(f"{url}/offset", folder, read=rows, before=clear, runs=1)


def run(bench: Bench) -> None:
    data = bench.dataset()
    url = bench.serve(data)
    config = bench.write("drasi.json", drasi_config(url, data.pages))
    # The slow peers get the first fifth of the tickets.
    part = bench.dataset(TICKETS / 5)
    part_url, share = bench.serve(part), part.count / data.count
    part_config = bench.write("drasi-part.json", drasi_config(part_url, part.pages))
    native, dialect = "culvert", "culvert (Drasi config)"
    commands = {
        native: bench.pipeline("tickets", {"streams": {"tickets": stream(url)}}),
        dialect: bench.culvert("run", config, read=node_properties),
        "floor": bench.peer("floor")(f"{url}/offset", read=None),
        "Node": bench.peer("node-pull")(f"{url}/offset"),
        "Drasi": bench.peer("drasi")(part_config, read=node_properties, runs=1, share=share),
        "dlt": dlt(bench, part_url)(share=share),
    }
    result = bench.compare(f"{data.count:,} tickets", commands, records=data.count)
    for name in native, dialect:
        result.within(name, of="floor", target=1.5)
        result.faster(name, than="Node", target=8)
        result.faster(name, than="Drasi", target=10)
        result.faster(name, than="dlt", target=10)
        result.fits(name, 48)
