"""Jolt from JSON text to JSON text, against Java's once it is warm."""

from bench.harness import Bench
from bench.workload import FIELDS

# The collector that takes the least CPU time.
JAVA = {"JAVA_TOOL_OPTIONS": "-XX:+UseSerialGC"}

CHAINS: dict[str, dict[str, object]] = {
    "pick 8 fields": {
        "shift": {f"@(0,{path})" if "." in path else path: name for name, path in FIELDS.items()}
    },
    "wildcards": {
        "shift": {
            "*_id": "ids.&(0,1)",
            "*_at": "times.&(0,1)",
            "requester|organization": {"*": "&1_&"},
            "tags": {"*": "labels[&].name"},
            "custom_fields": {"*": {"value": "custom.@(1,id)"}},
            "*": "rest.&",
        }
    },
    "edit in place": {
        "default": {"due_at": "never", "via": {"source": "unknown"}, "origin": "helpdesk"},
        "remove": {"url": "", "*_id": "", "requester": {"email": ""}},
        "modify-overwrite-beta": {
            "status": "=toUpper",
            "label": "=concat(@(1,type),' #',@(1,id))",
            "tags": "=join(',',@(1,tags))",
            "day": "=substring(@(1,created_at),0,10)",
            "satisfaction": {"percent": "=divideAndRound(1,@(1,score),0.05)"},
        },
    },
}


def run(bench: Bench) -> None:
    data = bench.dataset()
    java = bench.peer("jolt")
    for case, operations in CHAINS.items():
        chain = [{"operation": name, "spec": spec} for name, spec in operations.items()]
        stream = {"from": "-", "steps": [{"jolt": chain}]}
        times = bench.write("times", "")
        commands = {
            "culvert": bench.pipeline("jolt", {"streams": {"tickets": stream}})(stdin=data.jsonl),
            "Java, with its warm-up": java(
                bench.write("chain.json", chain), data.jsonl, times, env=JAVA, runs=1
            ),
        }
        culvert = bench.compare(case, commands, records=data.count).usage["culvert"]
        warm = times.read_text()
        ratio = float(warm) / culvert.cpu if warm and culvert else None
        bench.report.figure(f"{case}: CPU time, warm Java ÷ culvert", ratio, at_least=3)
