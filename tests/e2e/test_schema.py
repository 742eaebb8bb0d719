"""`culvert schema` and docs/reference.md, against a real validator and against `culvert check`."""

import json
import re
import subprocess

import pytest
import yaml
from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

from support.binary import BINARY, ROOT


class Loader(yaml.BaseLoader):
    """Types plain scalars as YAML 1.2 and editors do: `on` and dates are text, and so are keys."""

    def construct_object(self, node, deep=False):
        if isinstance(node, yaml.MappingNode):
            return {key.value: self.construct_object(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return list(map(self.construct_object, node.value))
        typed = re.fullmatch(r"|null|true|false|-?(0|[1-9]\d*)(\.\d+)?", node.value)
        return json.loads(node.value or "null") if typed and not node.style else node.value


@pytest.fixture(scope="module")
def complaint():
    schema = json.loads(subprocess.check_output([BINARY, "schema"]))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    return lambda text: best_match(validator.iter_errors(yaml.load(text, Loader)))


def is_native(text):
    return re.search(r"^streams:", text, re.M) is not None


def test_the_reference_is_current(culvert):
    text = culvert("schema", "--markdown").stdout
    assert (ROOT / "docs/reference.md").read_text() == text, "run `make reference`"
    titles = re.findall(r"^## (.*)", text, re.M)
    anchors = [re.sub(r"[^-\w ]", "", title).lower().replace(" ", "-") for title in titles]
    assert len(set(anchors)) == len(anchors)
    assert set(re.findall(r"\]\(#(.*?)\)", text)) == set(anchors[1:])


def test_the_pipelines_in_the_docs_are_valid(complaint):
    blocks = [
        (page.name, block)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for block in re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.M | re.S)
        if is_native(block)
    ]
    assert len(blocks) > 5
    assert [(page, str(error)) for page, block in blocks if (error := complaint(block))] == []


def test_the_examples_are_valid_and_so_is_what_convert_makes_of_them(culvert, complaint):
    converted = 0
    for path in ROOT.glob("examples/**/*.yaml"):
        text = path.read_text()
        if re.search(r"^(openapi|swagger|paths|kind|services):", text, re.M):  # no pipeline
            continue
        if not is_native(text):
            text = culvert("convert", path).stdout
            converted += 1
        assert complaint(text) is None, path
    assert converted >= 8


# The keys of a stream, first as they may be written, and then with a mistake.
PAIRS = [
    ("paginate: link-header", "paginat: link-header"),
    ("paginate: {type: page-number, page_size: 5}", "paginate: {type: page-number}"),
    ("paginate: {type: link-header}", "paginate: {type: links}"),
    ("paginate: {type: link-header}", "paginate: {type: link-header, cursor_param: a}"),
    ("paginate: {type: link-header, page_size: '${N:-5}'}", "paginate: {page_size: 5}"),
    ("poll: 1m 30s", "poll: 10"),
    ("poll: {every: 1.5h}", "poll: {every: 1 hour}"),
    ("stream: {on: true, events: [a]}", "stream: maybe"),
    ("http: {idle_timeout: 0, version: 1.1}", "http: {version: 3}"),
    ("http: {concurrency: 1}", "http: {concurrency: 0}"),
    ("http: {rate_limit: 600/5m}", "http: {rate_limit: 10}"),
    ("http: {retry: {statuses: [408, 5xx]}}", "http: {retry: {statuses: often}}"),
    ("http: {retry: {attempts: 2}}", "http: {retry: {attempts: -2}}"),
    ("http: {auth: none}", "http: {auth: bearer}"),
    ("http: {auth: {type: bearer, token: t}}", "http: {auth: {type: bearer, value: t}}"),
    ("http: {headers: {A: [1, b], B: null}}", "http: {headers: {A: {b: c}}}"),
    ("format: [json, xml]", "format: [json, html]"),
    ("items: {path: $.a, if_null: fail}", "items: [$.a]"),
    ("responses: {404: skip, 5xx: {action: fail}}", "responses: {missing: skip}"),
    ("responses: {default: retry}", "responses: {default: ignore}"),
    ("incremental: {field: a, lookback: 2.5}", "incremental: {param: a}"),
    ("on_error: all", "on_error: some"),
    ("on_error: {accept: 3, dead_letter: a.jsonl}", "on_error: {dead_letters: a.jsonl}"),
    ("steps: [filter: '@.a', map: [1]]", "steps: [{filter: '@.a', map: [1]}]"),
    ("steps: [envelope: null]", "steps: {map: 1}"),
    ("steps: [tengo: {source: a := 1, memory: 64MiB}]", "steps: [tengo: {memory: lots}]"),
    ("steps: [jolt: {spec: [operation: sort]}, jolt: [operation: sort]]", "steps: [jq: .a]"),
    ("steps: [graph: [{type: node, id: a, labels: A}]]", "steps: [graph: [{type: node, id: a}]]"),
    ("steps: [opencdc: [filter: {condition: 'true'}]]", "steps: [opencdc: [field.set: {}]]"),
    ("to: [a.csv, {url: 'sqlite:a.db', table: t}]", "to: {url: 'sqlite:a.db', tabel: t}"),
    ("to: none", "to: {windows: {start: 1d}}"),
    ("from: {windows: {start: 30d}}", "from: {windows: {size: 1d}}"),
]


@pytest.mark.parametrize(("right", "wrong"), PAIRS)
def test_the_schema_and_check_agree(culvert, complaint, right, wrong):
    for keys, status in (right, 0), (wrong, 2):
        text = f"streams: {{s: {{request: 'http://127.0.0.1/', {keys}}}}}"
        culvert("check", culvert.write("p.yaml", text), status=status)
        assert bool(complaint(text)) == bool(status), (keys, complaint(text))
