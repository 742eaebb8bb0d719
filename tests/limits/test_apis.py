"""The limits on API descriptions, bare URLs and the library, each just below and just past."""

import json
import signal
import subprocess
import sys

import pytest

from support.api import in_turn
from support.binary import BINARY
from support.caps import capped
from support.descriptions import COUNT, LIST, document, get, members

MIB = 1 << 20


def taking(schema, server="http://127.0.0.1:1", **components):
    body = {"content": {"application/json": {"schema": schema}}}
    return document(server, {"/x": {"post": {"requestBody": body}}}, **components)


def hops(culvert, count):
    links = {str(n): {"$ref": f"#/components/schemas/{n + 1}"} for n in range(count)}
    return taking({"$ref": "#/components/schemas/0"}, schemas=links | {str(count): COUNT})


def files(culvert, count):
    empty = culvert.folder / culvert.write("empty.json", "{}")
    for link in (culvert.folder / f"{n}.json" for n in range(1, count)):
        if not link.exists():
            link.hardlink_to(empty)  # much quicker than a file each
    return taking({"allOf": [{"$ref": f"{n}.json"} for n in range(1, count)]})


def size(culvert, count):
    return json.dumps(taking(COUNT)).ljust(count)


@pytest.mark.parametrize(
    ("make", "most", "words", "mebibytes"),
    [
        (hops, 64, "more than 64", 64),
        (files, 10_000, "10000 files", 64),
        (size, 128 * MIB, "128 MiB", 900),
    ],
)
def test_a_document(culvert, make, most, words, mebibytes):
    culvert("call", culvert.write("api.json", make(culvert, most)), **capped(mebibytes, 5))
    file = culvert.write("api.json", make(culvert, most + 1))
    assert words in culvert("call", file, status=2, **capped(mebibytes, 5)).stderr
    (culvert.folder / file).unlink()


@pytest.mark.parametrize(("depth", "status"), [(64, 0), (65, 2)])
def test_schemas_that_are_parts_of_each_other(culvert, serve, depth, status):
    schema = members(n=COUNT)
    for _ in range(depth):
        schema = {"allOf": [schema]}
    file = culvert.write("api.json", taking(schema, serve(in_turn({})).url))
    culvert("call", file, "POST /x", "n=1", status=status, **capped(64))


@pytest.mark.parametrize(("depth", "expected"), [(64, 7), (65, "7")])
def test_the_depth_to_which_text_is_converted(culvert, serve, depth, expected):
    api, schema, value = serve(in_turn({})), COUNT, "7"
    for _ in range(depth):
        schema, value, expected = members(a=schema), {"a": value}, {"a": expected}
    file = culvert.write("api.json", taking(schema, api.url))
    culvert("call", file, "POST /x", f"body={json.dumps(value)}", **capped(64))
    assert api.requests[0].json == expected


def test_a_with_of_very_many_keys(culvert, serve):
    api, names = serve(in_turn({})), [f"k{n}" for n in range(40_000)]
    description = taking(members(**dict.fromkeys(names, COUNT)), api.url)
    parameters = [{"name": name, "in": "query"} for name in [*names, "q"]]
    description["paths"]["/x"]["post"]["parameters"] = [*parameters, {"name": "H", "in": "header"}]
    values = {f"body.{name}": "1" for name in names} | {"q": "2", "h": "3"}
    stream = {"operation": "POST /x", "with": values}
    content = {"api": culvert.write("api.json", json.dumps(description)), "streams": {"s": stream}}
    culvert("run", culvert.write("p.json", json.dumps(content)), **capped(256, 2))
    (sent,) = api.requests
    assert (sent.json, sent.query, sent.headers["h"]) == (dict.fromkeys(names, 1), {"q": "2"}, "3")


def deep(levels):
    return {"data": deep(levels - 1)} if levels else [{"n": 1}]


def wide(count):
    return {str(n): 0 for n in range(count - 1)} | {"page": deep(1)}


@pytest.mark.parametrize(("make", "most"), [(deep, 6), (wide, 200)])
def test_where_a_url_s_items_are_looked_for(culvert, serve, make, most):
    api = serve(in_turn(make(most), make(most + 1)))
    assert culvert("run", api.url, **capped(64)).records == [{"n": 1}]
    assert culvert("run", api.url, **capped(64)).records == [make(most + 1)]


@pytest.mark.parametrize(("levels", "found"), [(3, True), (4, False)])
def test_how_deep_a_document_s_items_are_looked_for(culvert, levels, found):
    schema = LIST
    for _ in range(levels):
        schema = members(data=schema)
    description = document("http://127.0.0.1:1", {"/x": get("x", schema, {"page": COUNT})})
    pipeline = culvert("init", culvert.write("api.json", description), **capped(64)).stdout
    assert ("items:" in pipeline) == found


def test_a_host_that_runs_out_of_memory_is_told_and_keeps_its_state(culvert, serve):
    rows = [{"id": 1}]
    api = serve(lambda request: [r for r in rows if r["id"] >= int(request.query.get("since", 0))])
    stream = {"request": api.url, "incremental": {"field": "$.id", "param": "since"}}
    culvert.write("p.yaml", {"streams": {"rows": stream}})

    def pull(mebibytes):
        command = [BINARY.parent / "example-pull", "p.yaml", "state"]
        return subprocess.run(command, cwd=culvert.folder, capture_output=True, **capped(mebibytes))

    assert pull(48).stdout == b'rows\t{"id":1}\n'
    rows.append({"id": 2, "text": "x" * 40 * MIB})
    starved = pull(48)
    assert starved.returncode == -signal.SIGABRT and b"out of memory" in starved.stderr
    again = pull(900)
    assert (again.returncode, again.stdout.count(b"\n")) == (0, 1)
    assert again.stdout.startswith(b'rows\t{"id":2,')


PUSH = """
import ctypes as c, sys
library, size = c.CDLL(sys.argv[1]), int(sys.argv[2])
library.culvert_new.restype = c.c_void_p
pipeline, text = c.c_void_p(library.culvert_new()), b"streams: {a: {from: '-', to: none}}"
library.culvert_load(pipeline, b"p", text, c.c_size_t(len(text)))
class Record(c.Structure):
    _fields_ = list(zip("abcd", (c.c_char_p, c.c_size_t, c.c_char_p, c.c_bool)))
record, failure = Record(b"x" * size, size, None, True), c.c_char_p()
library.culvert_push(pipeline, c.byref(record), c.c_size_t(1), c.byref(failure))
print(failure.value)
"""


@pytest.mark.parametrize(("size", "words"), [(256 * MIB, "None"), (256 * MIB + 1, "256 MiB")])
def test_a_pushed_record(size, words):
    command = [sys.executable, "-c", PUSH, BINARY.parent / "libculvert.so", str(size)]
    assert words in subprocess.check_output(command, text=True, **capped(1200, 5))
