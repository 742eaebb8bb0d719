"""A job's figures, as Markdown: what was measured, then ratios beside their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench.measure import Usage

Metric = Literal["cpu", "wall", "memory"]
METRIC_NAMES = {"cpu": "CPU time", "wall": "wall time", "memory": "peak memory"}


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Report:
    def __init__(self, job: str) -> None:
        self.job = job
        self.usages: list[list[str]] = []
        self.figures: list[list[str]] = []
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def usage(self, case: str, name: str, used: Usage) -> None:
        self.usages.append(
            [case, name, f"{used.cpu:.3f}", f"{used.wall:.3f}", f"{used.memory:.1f}"]
        )

    def figure(
        self,
        label: str,
        value: float | None,
        unit: str = "x",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """A value of None was not measured."""
        value = None if value is None else round(value, 2)
        target, met = "", True
        if at_least is not None:
            target, met = f"≥ {at_least:g}{unit}", value is not None and value >= at_least
        elif at_most is not None:
            target, met = f"≤ {at_most:g}{unit}", value is not None and value <= at_most
        if value is None:
            self.figures.append([label, "not measured", target, ""])
        else:
            verdict = ("met" if met else "**missed**") if target else ""
            self.figures.append([label, f"{value:.2f}{unit}", target, verdict])

    def markdown(self) -> str:
        parts = [
            f"### {self.job}",
            table(["Case", "Program", "CPU s", "Wall s", "Peak MiB"], self.usages),
            table(["Figure", "Measured", "Target", ""], self.figures),
            *self.notes,
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


@dataclass(frozen=True)
class Comparison:
    """Commands whose outputs agreed. A peer that could not be installed has None."""

    report: Report
    case: str
    usage: dict[str, Usage | None]

    def ratio(self, name: str, other: str, by: Metric = "cpu") -> float | None:
        a, b = self.usage[name], self.usage[other]
        return getattr(a, by) / getattr(b, by) if a and b else None

    def faster(self, name: str, than: str, target: float | None = None, by: Metric = "cpu") -> None:
        label = f"{self.case}: {METRIC_NAMES[by]}, {than} ÷ {name}"
        self.report.figure(label, self.ratio(than, name, by), at_least=target)

    def within(self, name: str, of: str, target: float | None = None, by: Metric = "cpu") -> None:
        label = f"{self.case}: {METRIC_NAMES[by]}, {name} ÷ {of}"
        self.report.figure(label, self.ratio(name, of, by), at_most=target)

    def fits(self, name: str, mebibytes: float) -> None:
        used = self.usage[name]
        label = f"{self.case}: peak memory, {name}"
        self.report.figure(label, used.memory if used else None, " MiB", at_most=mebibytes)
