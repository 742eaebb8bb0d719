"""Prism validates each request against the document that culvert made it from.

Every schema allows only the value that is sent, so Prism must read that value back."""

import json

import pytest

from support.binary import ROOT
from support.descriptions import document
from support.services import free_port, service

PRISM = ROOT / ".deps/tests/services/prism/node_modules/.bin/prism"
VALUES = {"text": "a b", "number": 5, "list": [3, 4], "object": {"a": 1, "b": 2}}
# The styles that Prism reads, and the kinds of value that OpenAPI defines for each.
STYLES = [
    ("path", "simple", VALUES),
    ("path", "label", VALUES),
    ("path", "matrix", VALUES),
    ("query", "form", VALUES),
    ("header", "simple", VALUES),
    ("query", "spaceDelimited", ["list"]),
    ("query", "pipeDelimited", ["list"]),
    ("query", "deepObject", ["object"]),
]
FIELDS = {"name": "R&D é", "age": 7}
BODIES = {
    "application/json": FIELDS | {"tags": ["x", "y"], "owner": {"id": 1}},
    "application/x-www-form-urlencoded": FIELDS,
    "multipart/form-data": FIELDS | {"scan": "the bytes"},
    "text/plain": "some words",
    "application/octet-stream": "the bytes",
}


def only(value):
    if isinstance(value, dict):
        properties = {key: only(member) for key, member in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        items = only(value[0]) | {"enum": value}
        return {"type": "array", "items": items, "minItems": len(value)}
    schema = {"type": "string" if isinstance(value, str) else "integer", "enum": [value]}
    return schema | ({"format": "binary"} if value == "the bytes" else {})


def prism_reads(place, style, kind, explode):
    """Prism crashes on a comma in a path, parts a label's members at commas and not at dots, and
    looks for %20 in a query that it has decoded."""
    if place == "path" and kind in ("list", "object"):
        return explode and (style == "matrix" or (style, kind) == ("label", "list"))
    return {"deepObject": explode, "spaceDelimited": explode}.get(style, True)


def cases():
    """A name, a path, an operation, and its arguments."""
    for place, style, kinds in STYLES:
        for kind in kinds:
            for explode in (e for e in (False, True) if prism_reads(place, style, kind, e)):
                name = f"{place}-{style}-{kind}-{explode}"
                parameter = {"name": "p", "in": place, "style": style, "explode": explode}
                parameter |= {"required": True, "schema": only(VALUES[kind])}
                path = f"/{name}/{{p}}" if place == "path" else f"/{name}"
                yield name, path, {"parameters": [parameter]}, {"p": VALUES[kind]}
    for type, value in BODIES.items():
        body = {"required": True, "content": {type: {"schema": only(value)}}}
        arguments = value if isinstance(value, dict) else {"body": value}
        yield type, f"/{type}", {"requestBody": body}, arguments


CASES = {name: rest for name, *rest in cases()}


@pytest.fixture(scope="module")
def prism(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prism"), free_port()
    responses = {"204": {"description": "accepted"}}
    paths = {
        path: {"post": operation | {"operationId": name, "responses": responses}}
        for name, (path, operation, _) in CASES.items()
    }
    file = folder / "api.json"
    file.write_text(json.dumps(document(f"http://127.0.0.1:{port}", paths)))
    pipeline = folder / "pipeline.json"
    pipeline.write_text(json.dumps({"api": str(file), "http": {"retry": {"attempts": 1}}}))
    with service([PRISM, "mock", "--host", "127.0.0.1", "--port", port, file], port, folder):
        yield pipeline


def argument(name, value):
    text = value if isinstance(value, str) else json.dumps(value)
    return f"{name}={'@file' if value == 'the bytes' else text}"


@pytest.mark.parametrize("name", CASES)
def test_prism_accepts(culvert, prism, name):
    culvert.write("file", "the bytes")
    culvert("call", prism, name, *(argument(*pair) for pair in CASES[name][2].items()))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("path-matrix-list-True", ["p=[3,5]"]),
        ("query-deepObject-object-True", ['p={"a":1}']),
        ("header-simple-text-False", ["p=ab"]),
        ("multipart/form-data", ["name=RD", "scan=@file"]),
    ],
)
def test_prism_refuses_other_values(culvert, prism, name, values):
    culvert.write("file", "the bytes")
    assert "status 422" in culvert("call", prism, name, *values, status=1).stderr
