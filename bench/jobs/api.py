"""API descriptions: loading GitHub's document, a mapping against the HTTP store, and grouping."""

import subprocess

from bench.harness import Bench
from bench.jobs.delivery import LIMIT_MIB, Receiver, deliver

FIELDS = {"id": "integer", "subject": "string", "status": "string", "tags": "array"}


def load(bench: Bench) -> None:
    finder = bench.peer("github-openapi")
    if not finder.argv:
        bench.report.figure("GitHub's document: CPU time, check ÷ parse", None, at_most=3)
        return
    document = subprocess.check_output(list(map(str, finder.argv)), text=True).strip()
    stream = {"operation": "issues/list-for-repo", "with": {"owner": "curl", "repo": "curl"}}
    pipeline = bench.write("github.yaml", {"api": document, "streams": {"issues": stream}})
    commands = {
        "parse": bench.peer("parse")(document),
        "check": bench.culvert("check", pipeline),
        "init": bench.culvert("init", document),
    }
    quiet = {name: command(read=None, runs=10) for name, command in commands.items()}
    result = bench.compare("GitHub's document", quiet)
    result.within("check", of="parse", target=3)
    result.within("init", of="parse")


def mapping(bench: Bench) -> None:
    data = bench.dataset(50_000)
    receiver = Receiver(bench, data, 0)
    operation = {"name": "add", "body": {"fields": FIELDS}}
    api = {"base_url": receiver.url.removesuffix("/in"), "paths": {"/in": {"post": operation}}}
    commands = {"HTTP store": deliver(bench, data, receiver.url)}
    by_field = {name: f"{{{{input.{name}}}}}" for name in FIELDS}
    for name, given in {"whole rows": {"body": "{{input}}"}, "four fields": by_field}.items():
        stream = {"from": str(data.jsonl), "operation": "add", "with": given, "to": "none"}
        commands[name] = bench.pipeline(name, {"api": api, "streams": {"tickets": stream}})
    to = {
        "request": {"operation": "add", "with": {name: f"{{{{item.{name}}}}}" for name in FIELDS}}
    }
    streams = {"tickets": {"from": str(data.jsonl)}}
    commands["in the store"] = bench.pipeline("store", {"api": api, "streams": streams, "to": to})
    watched = {name: receiver.watch(command) for name, command in commands.items()}
    result = bench.compare(f"{data.count:,} calls", watched, data.count)
    for name in "whole rows", "four fields", "in the store":
        result.within(name, of="HTTP store", target=1.2)


def grouping(bench: Bench) -> None:
    data = bench.dataset(200_000)
    stream = {"from": str(data.jsonl), "group": "id"}
    command = bench.pipeline("group", {"streams": {"tickets": stream}})(runs=1)
    result = bench.compare(f"grouping {data.count:,} rows", {"culvert": command}, data.count)
    result.fits("culvert", LIMIT_MIB)


def run(bench: Bench) -> None:
    load(bench)
    mapping(bench)
    grouping(bench)
