"""A graph into Neo4j: the default batches against a statement, and its commit, for each element."""

from functools import cache

from bench.harness import Bench
from bench.measure import Command
from bench.server import stream
from bench.workload import Dataset
from tests.support.neo4j import Neo4j

GRAPH = [
    {
        "type": "node",
        "id": "ticket-{{item.id}}",
        "labels": ["Ticket"],
        "properties": {"subject": "{{item.subject}}", "status": "{{item.status}}"},
    },
    {
        "type": "relation",
        "id": "filed-{{item.id}}",
        "labels": ["FILED"],
        "from": "organization-{{item.organization.id}}",
        "to": "ticket-{{item.id}}",
    },
]
STORED = """MATCH (a)-[:FILED]->(t:Ticket) RETURN a._element_id, t
            ORDER BY toInteger(split(t._element_id, '-')[1])"""


def run(bench: Bench) -> None:
    db = bench.enter_context(Neo4j(bench.scratch).running())
    many, few = bench.dataset(20_000), bench.dataset(500)

    def load(data: Dataset, batch: int | None) -> Command:
        tickets = stream(bench.serve(data)) | {"steps": [{"graph": GRAPH}]}
        pipeline = {"streams": {"tickets": tickets}, "to": {"url": db.url, "batch": batch}}
        return bench.pipeline(f"graph-{batch}", pipeline)

    @cache
    def left_by_batches() -> list[object]:
        return db.query(STORED)

    def keep_and_clear() -> None:
        left_by_batches()
        db.clear()

    commands = {
        "in batches": load(many, None)(before=db.clear, read=lambda _: left_by_batches()),
        "one at a time": load(few, 1)(
            before=keep_and_clear, read=lambda _: db.query(STORED), share=few.count / many.count
        ),
    }
    result = bench.compare(f"{2 * many.count:,} graph elements", commands, many.count)
    result.faster("in batches", than="one at a time", target=10, by="wall")
