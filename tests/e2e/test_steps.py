"""The filter, map and graph steps, through `culvert run`."""

import json
import random

import pytest


@pytest.fixture
def run_steps(culvert, serve):
    def run(items, *steps, **options):
        stream = {"request": {"url": serve(lambda _: items).url}, "steps": steps}
        return culvert.run({"streams": {"s": stream}}, **options)

    return run


def node(**keys):
    return {"type": "node", "id": "{{item.id}}", "labels": ["A"]} | keys


def relation(**keys):
    return node(type="relation", to="{{item.to}}") | {"from": "{{item.id}}"} | keys


@pytest.mark.parametrize("test", ["@.n > 1", "?@.n > 1", " $[?(@.n > 1)] "])
def test_filter(run_steps, test):
    assert run_steps([{"n": 1}, {"n": 2}, {}], {"filter": test}).records == [{"n": 2}]


def test_map_keeps_types_and_digits(run_steps):
    items = r'[{"n":19.90,"big":12345678901234567890123,"o":{"a b":[1,"é\"\n"]},"e":""}]'
    shape = {
        "lone": ["{{item.n}}", " {{item.big}} ", "{{item.o.[a b].0}}", "{{item.gone.x}}"],
        "text": ["={{item.n}}", "{{{item.n}}}", "{{len item.o}}", "<{{item.o.[a b].1}}>"],
        "empty": ["", "{{item.e}}", "{{item.e}}{{item.gone}}", {}, []],
        "{{key}}": [1.5, True, None, "{{index}}", "{{response.status}}"],
    }
    assert run_steps(items, {"map": shape}).stdout == (
        r'{"lone":[19.90,12345678901234567890123,1,null],"text":["=19.90","19.90","1","<é\"\n>"],'
        '"empty":["","","",{},[]],"{{key}}":[1.5,true,null,0,200]}\n'
    )


def test_steps_chain(run_steps):
    steps = {"map": {"v": "{{item}}"}}, {"filter": "@.v != 2"}, {"map": "{{item.v}}"}
    assert run_steps([1, 2, 3], *steps).records == [1, 3]


def test_a_variable_stays_text(culvert, run_steps):
    culvert.env["V"] = r"{{item}} \{{item}} {{"
    assert run_steps([1], {"map": "${V}{{item}}"}).records == [culvert.env["V"] + "1"]


def test_paths_are_found_in_records_of_any_layout(run_steps):
    rng = random.Random(1)
    names = ["a", "b", "ab", "aa", "0", "1", "é"]

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([*names, None, 3])
        if rng.random() < 0.2:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        return {name: value(depth - 1) for name in rng.sample(names, rng.randrange(7))}

    def follow(item, path):
        for name in path:
            members = {str(i): v for i, v in enumerate(item)} if isinstance(item, list) else item
            item = members.get(name) if isinstance(members, dict) else None
        return item

    items = [value(3) for _ in range(200)]
    paths = [rng.choices(names, k=rng.randint(1, 3)) for _ in range(60)]
    shape = ["{{item." + ".".join(path) + "}}" for path in paths]
    expected = [[follow(item, path) for path in paths] for item in items]
    assert run_steps(items, {"map": shape}).records == expected


def test_graph_lines(run_steps):
    properties = {"n": "{{item.n}}", "t": "{{item.[n]}}", "at": "{{item.@x}}", "e": ""}
    elements = [
        node(labels=["A", "{{item.gone}}", "{{source_id}}"], properties=properties),
        relation(operation="insert", labels="{{item.gone}}"),
        node(type="relation", operation="delete", properties={"unused": 1}),
    ]
    assert run_steps('[{"id":1,"to":"a\\"","n":2.50,"@x":3}]', {"graph": elements}).stdout == (
        '{"operation":"update","element":{"type":"node","id":"1","labels":["A","culvert"],'
        '"properties":{"n":2.50,"t":"2.50","at":3,"e":null}}}\n'
        '{"operation":"insert","element":{"type":"relation","id":"1","labels":[],'
        '"from":"1","to":"a\\"","properties":{}}}\n'
        '{"operation":"delete","id":"1","labels":["A"]}\n'
    )


def test_graph_settings(run_steps):
    graph = {
        "elements": [
            node(id="{{source_id}}{{item.id}}", labels=["A", "{{item.kind}}"]),
            relation(),
            relation(operation="delete", labels=["B"]),
        ],
        "source_id": "s",
        "numbers": "shortest",
        "node_labels": ["B", "C"],
        "relation_labels": ["R"],
    }
    records = run_steps('[{"id":1.50,"kind":"C"},{"id":2,"kind":"c"}]', {"graph": graph}).records
    assert [record["element"]["id"] for record in records] == ["s1.5"]


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (node(id="{{item.gone}}"), "the node's 'id' is empty"),
        (node(id="x-{{item}}"), "the node's 'id' is \"x-[object]\""),
        (relation(), "the relation's 'to' is empty"),
        (node(properties={"n": "{{item.list.length}}"}), "'length' is not an index"),
    ],
)
def test_a_bad_element_leaves_the_others(run_steps, element, message):
    graph = [node(id="before"), element, node(id="after")]
    result = run_steps([{"id": 1, "list": []}], {"graph": graph}, status=1)
    assert [record["element"]["id"] for record in result.records] == ["before", "after"]
    assert message in result.stderr


@pytest.mark.parametrize(
    ("step", "place", "message"),
    [
        ({"filter": "$[?@.a == ]"}, "]", "filter"),
        ({"map": {"a": "x {{nope 1}}"}}, "nope", "a: unknown helper 'nope'"),
        ({"map": "${UNSET}"}, "$", "UNSET is not set"),
        ({"graph": []}, "[", "at least one element"),
        ({"graph": [node(labels=[])]}, "[]", "labels: it is empty"),
        ({"graph": [{"type": "node", "id": "a"}]}, '{"type', "'labels' is missing"),
        ({"graph": [node(type="relation", to="a")]}, '{"type', "a relation needs 'from'"),
        ({"graph": [node(properties=7)]}, "7", "properties: expected a mapping"),
    ],
)
def test_config_errors_have_a_place(culvert, step, place, message):
    line = "    - " + json.dumps(step)
    pipeline = f"streams:\n  s:\n    request: {{url: 'http://127.0.0.1/'}}\n    steps:\n{line}"
    stderr = culvert("check", culvert.write("p.yaml", pipeline), status=2).stderr
    assert f"p.yaml:5:{line.index(place) + 1}: " in stderr
    assert message in stderr
