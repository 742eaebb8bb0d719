"""Tengo against its reference implementation: the same results from random programs, then speed.

TENGO_PROGRAMS may name a folder of more *.tengo programs to time."""

import json
import os
import subprocess
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from statistics import geometric_mean

from bench.harness import Bench
from bench.measure import BenchError, Command
from bench.places import ROOT
from tests.support.tengo_programs import program

RANDOM_PROGRAMS = 1000
Outcome = list[object]  # the records, then "ok" or "failed"


def output_of(command: Command) -> tuple[list[str], int]:
    argv = list(map(str, command.argv))
    done = subprocess.run(argv, capture_output=True, env={**os.environ, "TZ": "UTC"})
    return done.stdout.decode().split("\n")[:-1], done.returncode


def reference_outcomes(reference: Command, paths: list[Path]) -> Iterator[Outcome]:
    outcome: Outcome = []
    for line in output_of(reference(*paths))[0]:
        if line in ("ok", "failed"):
            yield [*outcome, line]
            outcome = []
        else:
            outcome.append(json.loads(line))


def check_random_programs(bench: Bench, reference: Command) -> None:
    count = max(2, bench.scaled(RANDOM_PROGRAMS))
    paths = [bench.write(f"seed-{seed}.tengo", program(seed)) for seed in range(count)]
    finished = 0
    for path, wanted in zip(paths, reference_outcomes(reference, paths), strict=True):
        lines, status = output_of(bench.culvert("eval", "tengo", "-f", path))
        got = [*map(json.loads, lines), {0: "ok", 1: "failed"}.get(status, f"exit {status}")]
        for index, (a, b) in enumerate(zip_longest(got, wanted)):
            if a != b:
                raise BenchError(f"{path.name}, record {index}: culvert {a!r}, reference {b!r}")
        finished += status == 0
    bench.report.note(
        f"{count:,} random programs gave the reference's results; {finished:,} ran to their end"
        " and the rest stopped at the same place."
    )


def run(bench: Bench) -> None:
    reference = bench.peer("tengo")
    if reference.argv:
        check_random_programs(bench, reference)

    folders = filter(None, [ROOT / "bench/tengo", os.environ.get("TENGO_PROGRAMS")])
    ratios = []
    for path in [p.resolve() for folder in folders for p in sorted(Path(folder).glob("*.tengo"))]:
        commands = {"culvert": bench.culvert("eval", "tengo", "-f", path), "Go": reference(path)}
        result = bench.compare(path.stem, commands)
        result.faster("culvert", than="Go", target=1)
        if ratio := result.ratio("Go", "culvert"):
            ratios.append(ratio)
    mean = geometric_mean(ratios) if ratios else None
    bench.report.figure("Geometric mean: CPU time, Go ÷ culvert", mean, at_least=3)
