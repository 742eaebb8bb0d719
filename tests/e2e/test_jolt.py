"""Jolt through 'culvert eval' and as a step. tests/conformance/jolt.py runs Jolt's own fixtures."""

import json

import pytest

OVERWRITE, DEFAULT, DEFINE = (f"modify-{m}-beta" for m in ("overwrite", "default", "define"))


def chain(*steps):
    """From operation, spec, operation, spec…"""
    return [{"operation": o, "spec": s} for o, s in zip(steps[::2], steps[1::2], strict=True)]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def jolt(culvert, spec, document, status=0):
    text = document if isinstance(document, str) else json.dumps(document)
    return culvert("eval", "jolt", "-f", culvert.write("spec", spec), stdin=text, status=status)


# Java's Jolt 0.1.8 gives these results.
AS_IN_JAVA = [
    ("shift", {"b": "x", "a": "x"}, {"a": 1, "b": 2}, {"x": [2, 1]}),
    ("shift", {"b": "x", "*": "x"}, {"a": 1, "b": 2}, {"x": [1, 2]}),
    ("shift", {"a": "x", "b": "x.y", "c": None}, {"a": 1, "b": 2, "c": 3}, {"x": 1}),
    ("shift", {"*-*": "&(0,2).&(0,1)", "*": "rest[]"}, {"--é-c": 1, "a-": 2},
     {"é-c": {"-": 1}, "rest": [2]}),
    ("shift", {"*": {"$": "[#2].k", "@": "[#2].v"}}, {"a": 1, 'q"': 2},
     [{"k": "a", "v": 1}, {"k": 'q"', "v": 2}]),
    ("shift", {"*": {"on": {"true": {"@2": "[&3]", "#y": "[&3].s"}}}}, [{}, {"on": True}],
     [None, {"on": True, "s": "y"}]),
    ("shift", {"*": {"v": "@(1,k).n[@(1,i)]"}}, [{"k": 7.9, "i": "1", "v": 0}, {"v": 1}],
     {"7": {"n": [None, 0]}}),
    ("shift", {"ids": {"*": {"*": {"@(3,names.&)": "out[]"}}}},
     {"ids": ["b"], "names": {"b": "B"}}, {"out": ["B"]}),
    ("shift", {"\\@a|\\*": "x\\.\\&.&"}, {"@a": 1, "*": 2, "b": 3}, {"x.&": {"@a": 1, "*": 2}}),
    ("shift", {"n": {"*": "v"}, "s": {"on": "v"}}, {"n": None, "s": "on"}, {"v": None}),
    ("default", {"*": {"n": 3}, "a|b": {"n": 2}, "c": {"n": 1}}, {"a": None, "z": {}},
     {"a": {"n": 2}, "z": {"n": 3}, "c": {"n": 1}}),
    ("default", {"2": "c", "*": "-"}, ["a"], ["a", "-", "c"]),
    ("remove", {"a|b*": {"x": ""}, "a": {"y": ""}, "l": {"0|2": ""}},
     {"a": {"x": 1, "y": 1}, "bb": {"x": 1, "y": 1}, "l": [0, 1, 2]},
     {"a": {}, "bb": {"y": 1}, "l": [1]}),
    ("sort", None, {"\uffff": 0, "😀": 0, "a": [{"b": 0, "~z": 0}]},
     {"a": [{"~z": 0, "b": 0}], "😀": 0, "\uffff": 0}),
    ("cardinality", {"a": {"@": "ONE", "b": "MANY"}, "*": "ONE"}, {"a": [{"b": None}], "c": []},
     {"a": {"b": []}, "c": None}),
    (OVERWRITE, {"a": 1, "b": "@(1,a)", "*": "=toString"}, {}, {"a": "1", "b": "1"}),
    (OVERWRITE, {"l": {"[2]": "x", "[4]?": "y"}, "m": {"n": "@(9,a)"}}, {},
     {"l": [None, None, "x"], "m": {}}),
    (DEFAULT, {"+a": 1, "_b": 2, "c?": 3, "d": "=squashNulls"}, {"a": 0, "b": None, "d": [None]},
     {"a": 1, "b": None, "d": []}),
    (DEFINE, {"[2]": "c", "*": "-"}, [None], [None, "-", "c"]),
]  # fmt: skip


@pytest.mark.parametrize(("operation", "spec", "document", "result"), AS_IN_JAVA)
def test_operations(culvert, operation, spec, document, result):
    assert jolt(culvert, chain(operation, spec), document).stdout == compact(result) + "\n"


VALUES = '{"n": [4, 1.5, "2", "x", null], "o": {"k": [1.50, null]}, "s": "a😀b", "e": []}'
NO_RESULT = "no result"
CALLS_AS_IN_JAVA = {
    "toUpper('straße',1)": ["STRASSE", 1],
    "toLower('ΟΔΟΣ Σ')": "οδος σ",
    "trim(' a ')": "a",
    "concat(@(1,o),@(1,no),1e7,0.0001,-0.001)": "{k=[1.5, null]}1.0E71.0E-4-0.001",
    "concat('alone')": NO_RESULT,
    "join('-',a,'',b,)": "a-b-",
    "split(',',',a,,b,,')": ["", "a", "", "b"],
    "split('',@(1,o.k[0]))": NO_RESULT,
    "split('','abc')": ["a", "b", "c"],
    "split('(','a(b')": NO_RESULT,
    "substring(@(1,s),1,3)": "😀",
    "substring('abc',1,4)": NO_RESULT,
    "size(@(1,s))": 4,
    "leftPad('7',3,'0')": "007",
    "rightPad('7',501,'0')": NO_RESULT,
    "min(@(1,n))": 1.5,
    "max('3',2)": 3,
    "avg(@(1,n))": 2.5,
    "intSum(@(1,n))": 7,
    "intSum(@(1,e))": NO_RESULT,
    "doubleSum(1,2)": 3.0,
    "intSubtract(3,1.0)": NO_RESULT,
    "longSubtract(5000000001,5000000000)": 1,
    "divide(1,0)": NO_RESULT,
    "divideAndRound(2,-1,8)": -0.13,
    "divideAndRound(2,1.005,1)": 1.0,
    "divideAndRound(-1,25,1)": 30.0,
    "abs(-2,'-2.5',x)": [2, 2.5, "x"],
    "toInteger(-3.9,' 12 ',true)": [-3, 12, True],
    "toBoolean('TRUE','yes')": [True, "yes"],
    "elementAt(1,@(1,n))": 1.5,
    "elementAt(-1,@(1,n))": NO_RESULT,
    "firstElement(a,b)": "a",
    "lastElement(@(1,n))": None,
    "toList(1)": [1],
    "sort(b,a,B)": ["B", "a", "b"],
    "sort(@(1,n))": NO_RESULT,
    "squashDuplicates(1,1.0,'1',1,@(1,e),@(1,e))": [1, 1.0, "1", []],
    "recursivelySquashNulls(@(1,o))": {"k": [1.5]},
    "squashNulls(1,@(1,no))": NO_RESULT,
    "recursivelySquashNulls(1,@(1,no))": NO_RESULT,
    "isNull(@(1,n[4]))": None,
    "isPresent(@(1,no))": NO_RESULT,
}
CALLS_THAT_JAVA_GETS_WRONG = {
    "toInteger(5000000000)": 5000000000,
    "toLong('123456789012345678901234')": 123456789012345678901234,
    "intSum(2147483647,1)": 2147483648,
    "max(2,2.5)": 2.5,
    "min(5000000000,6000000000)": 5000000000,
    "sort(2.5,5000000000,1)": [1, 2.5, 5000000000],
}


@pytest.mark.parametrize(
    ("call", "result"), (CALLS_AS_IN_JAVA | CALLS_THAT_JAVA_GETS_WRONG).items()
)
def test_functions(culvert, call, result):
    [record] = jolt(culvert, chain(OVERWRITE, {"r": f"={call}"}), VALUES).records
    assert compact(record.get("r", NO_RESULT)) == compact(result)


@pytest.mark.parametrize(
    ("operation", "spec", "document", "result"),
    [
        ("shift", {"b": "x", "a": "x", "c": {}}, {"a": 1, "b": 2, "c": 3}, {"x": [1, 2]}),
        ("shift", {"a*": "1.&(0,1)", "ab*|c": "2.&", "c": "3"}, {"a": 1, "abc": 2, "c": 3},
         {"1": {"": 1, "bc": 2}, "3": 3}),
        ("shift", {"@(1)": "x"}, {"1": "one"}, {"x": "one"}),
        ("shift", {"*": {"on|null": "&"}}, {"a": "on", "b": None}, {"on": "on", "null": None}),
        ("shift", {"a": ["x", "y"], "b": ["x.k", "y[]"]}, {"a": 1, "b": 2},
         {"x": {"k": 2}, "y": [1, 2]}),
        ("default", {"a": 1, "b": {"c": 1}, "l[]": {"1": 1}}, {"a": None, "b": None},
         {"a": None, "b": None, "l": [None, 1]}),
        ("default", {"a": 1}, None, None),
        ("remove", {"a": None, "b": 1}, {"a": 1, "b": 1, "c": 1}, {"c": 1}),
    ],
)  # fmt: skip
def test_the_fluvio_flavor(culvert, operation, spec, document, result):
    settings = {"flavor": "fluvio", "spec": chain(operation, spec)}
    assert jolt(culvert, settings, document).stdout == compact(result) + "\n"


def test_numbers_keep_their_text_through_every_operation(culvert):
    numbers = "[1.50,1E+2,-0,123456789012345678901234567890]"
    steps = chain("shift", {"a": {"*": "b[]"}}, "default", {}, "remove", {"b": {"9": ""}})
    steps += chain("sort", None, "cardinality", {"b": "MANY"}, OVERWRITE, {"b": {"*": "@0"}})
    assert jolt(culvert, steps, f'{{"a":{numbers}}}').stdout == f'{{"b":{numbers}}}\n'


def test_a_value_in_two_places_is_two_values(culvert):
    steps = chain("shift", {"*": "o.&"}, "shift", {"o": ["a", "b"]}, OVERWRITE, {"c": "@1"})
    result = jolt(culvert, steps + chain("remove", {"a": {"k": ""}}), {"k": 1})
    assert result.records == [{"a": {}, "b": {"k": 1}, "c": {"a": {"k": 1}, "b": {"k": 1}}}]


def test_a_join_of_wide_tables(culvert):
    count = 20_000
    names = {f"k{n}": n for n in range(count)}
    join = {"ids": {"*": {"*": {"@(3,names.&)": "by.&1", "@(3,ids[&1])": "same[&2]"}}}}
    steps = chain("shift", join, "remove", {"by": {"k1*": ""}}, DEFINE, {"by": {"k10": 0, "k2": 0}})
    [result] = jolt(culvert, steps, {"ids": list(names), "names": names}).records
    kept = {key: n for key, n in names.items() if key == "k1" or not key.startswith("k1")}
    assert result == {"by": kept | {"k10": 0}, "same": list(names)}


def test_comments_and_context(culvert):
    spec = """// Why.
    {"context": {"to": {"a": "http://x/*y*/"}}, /* "quoted" */
     "spec": [{"operation": "modify-overwrite-beta", "spec": {"*": ["^to.&", "=toUper"]}}]}"""
    result = jolt(culvert, spec, {"a": 1, "b": 2})
    assert result.records == [{"a": "http://x/*y*/", "b": 2}]
    assert "warning: spec:3:79: unknown function 'toUper'" in result.stderr


@pytest.mark.parametrize(
    ("operation", "spec", "message"),
    [
        ("shfit", "{a: b}", "1:14: unknown operation 'shfit'"),
        ("shift", "[]", "2:9: shift: expected a mapping"),
        ("shift", "{a: {}}", "2:13: shift: {} has no keys"),
        ("shift", "{a: [b, 5]}", "2:17: shift: expected a path"),
        ("shift", "{a: b.*}", "2:13: shift: a path cannot have '*'"),
        ("shift", "{a: 'b[x]'}", "2:14: shift: '[x]' is not an index"),
        ("shift", "{a: '&(1,x)'}", "2:14: shift: '&(1,x)' is not a reference"),
        ("shift", "{a: '@(1,b'}", "2:14: shift: '@(1,b' does not end in ')'"),
        ("shift", "{'&': a, '&(0)': b}", "2:18: shift: '&(0)' is another spelling"),
        ("shift", "{$: {a: b}}", "2:10: shift: '$' cannot have keys below it"),
        ("shift", "{a@b: c}", "2:10: shift: a key cannot have '@'"),
        ("default", "{a*: 1}", "2:10: default: '*' must be a key on its own"),
        ("default", "{'a[]': {b: 1}}", "2:18: default: 'b' is not an index"),
        ("remove", "{a: true}", '2:13: remove: expected ""'),
        ("cardinality", "{a: FEW}", "2:13: cardinality: expected ONE or MANY"),
        (DEFINE, "{a: 1, '[0]': 1}", "2:9: modify-define-beta: names and [index] keys"),
        (DEFINE, "{'&': 1}", "2:10: modify-define-beta: '&' is not a name"),
        (DEFINE, "{a: =abs(1}", "2:13: modify-define-beta: '=abs(1' does not end"),
    ],
)
def test_a_bad_spec_is_refused_with_its_place(culvert, operation, spec, message):
    result = jolt(culvert, f"- operation: {operation}\n  spec: {spec}", {}, status=2)
    assert f"spec:{message}" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("steps", "document", "message"),
    [
        (chain("shift", {"a": "&3"}), {"a": 1}, "'&3' refers to a level that is not there"),
        (chain("shift", {"a": "&(0,1)"}), {"a": 1}, "refers to a star that is not there"),
        (chain("shift", {"a": "[@0]"}), {"a": 2_000_000_000}, "nulls of padding"),
        (chain("shift", {"a": "x." * 5000}), {"a": 1}, "limit of 1000 levels"),
        (chain("default", {"a": 1}), [], "the document is a list"),
        (chain(OVERWRITE, {"a": "=longSum"}), {"a": [2**63 - 1, 1]}, "does not fit in 64 bits"),
        (chain(OVERWRITE, {"a": "=split('\\p{Punct}',@(1,a))"}), {"a": "b,c"}, "unknown property"),
    ],
    ids=["level", "star", "padding", "depth", "list", "overflow", "pattern"],
)
def test_a_record_that_cannot_be_made_is_exit_1(culvert, steps, document, message):
    result = jolt(culvert, steps, document, status=1)
    assert message in result.stderr and not result.stdout


def piped(*steps):
    return {"streams": {"s": {"from": "-", "steps": list(steps)}}}


def test_the_step_refuses_an_unknown_function(culvert):
    result = culvert.run(piped({"jolt": chain(OVERWRITE, {"a": "=toUper"})}), status=2)
    assert "did you mean 'toUpper'" in result.stderr


def test_a_rejected_record_leaves_the_others_whole(culvert):
    pipeline = piped({"jolt": chain("shift", {"i": "l[@0]"})}, {"filter": "@.l[0] == null"})
    result = culvert.run(pipeline, stdin='{"i":1}\n{"i":0}\n{"i":99999999}\n{"i":2}\n', status=1)
    assert result.stdout == '{"l":[null,1]}\n{"l":[null,null,2]}\n'
    assert "jolt: shift: the index 99999999" in result.stderr


def test_one_record_leaves_no_trace_on_the_next(culvert):
    steps = chain("default", {"l": [0]}, "shift", {"l": "l", "n": "l"})
    result = culvert.run(piped({"jolt": steps}), stdin='{"n":1}\n{"n":2}\n')
    assert result.records == [{"l": [0, 1]}, {"l": [0, 2]}]


def test_parse_drops_empty_text_and_rejects_bad_json(culvert):
    step = {"jolt": {"spec": chain("shift", {"a": "b"}), "parse": True}}
    lines = "".join(json.dumps(item) + "\n" for item in ['{ "a": 1.50 }', " ", "oops", {"a": 2}])
    result = culvert.run(piped(step), stdin=lines, status=1)
    assert result.stdout == '{"b":1.50}\n{"b":2}\n'
    assert result.stderr.count("jolt: not JSON") == 1


def test_variables_stay_text_and_input_is_in_reach(culvert, serve):
    api = serve(lambda request: [{"n": 1}])
    culvert.env["SITE"] = 'a","b":"c'
    text = json.dumps(chain(OVERWRITE, {"site": "${SITE}", "of": "^input.id"}))
    stream = {"from": "-", "request": {"url": api.url}, "steps": [{"jolt": text}]}
    result = culvert.run({"streams": {"s": stream}}, stdin='{"id":7}\n')
    assert result.records == [{"n": 1, "site": 'a","b":"c', "of": 7}]


def test_an_error_in_json_text_has_its_place_in_the_file(culvert):
    pipeline = """streams:
  s:
    from: "-"
    steps:
      - jolt: |
          [{"operation": "shift",
            "spec": {"a": 5}}]
"""
    assert "p.yaml:7:27: " in culvert.run(pipeline, status=2).stderr
