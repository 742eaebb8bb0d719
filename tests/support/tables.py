"""The `db` fixture, which runs a test on SQLite and on PostgreSQL."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest


class Sqlite:
    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:{path}"

    def execute(self, sql):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(sql)

    def rows(self, query):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(query)]

    def column(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]


@pytest.fixture
def sqlite(tmp_path):
    return Sqlite(tmp_path / "out.db")


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    return request.getfixturevalue(request.param)


def parse(line):
    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    return json.loads(line, parse_float=Decimal, object_pairs_hook=without_repeats)


@pytest.fixture
def read(culvert):
    """read(db, query=...) gives the records that culvert reads, with every digit."""

    def run(db, **source):
        result = culvert.run({"streams": {"out": {"from": {"url": db.url, **source}}}})
        return [parse(line) for line in result.stdout.split("\n") if line]

    return run


@pytest.fixture
def load(culvert, serve):
    """load(db, records) runs a stream `t` over one page. A record in bytes is JSON text."""
    page = [b""]
    api = serve(lambda _: page[0])

    def run(db, records, *args, status=0, to=None, **stream):
        texts = (r if isinstance(r, bytes) else json.dumps(r).encode() for r in records)
        page[0] = b"[" + b",".join(texts) + b"]"
        streams = {"t": {"request": {"url": api.url}, **stream}}
        pipeline = {"streams": streams, "to": {"url": db.url, **(to or {})}}
        return culvert.run(pipeline, *args, status=status)

    return run
