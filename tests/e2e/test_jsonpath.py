"""JSONPath through 'culvert eval'. tests/conformance/jsonpath.py runs the RFC's own suite."""

import json
import random

import pytest

SHOP = """{"limit": 10, "re": "[a-f]+", "a-b": 1, "items": [
    {"id": 9007199254740993, "name": "bolt", "price": 1.50, "tags": ["m4", "zinc"]},
    {"id": 9007199254740992, "name": "café", "price": 1e1, "tags": []},
    {"id": -0, "name": "face", "price": 12, "note": null, "size": {"w": 1, "h": 2.0}}]}"""


@pytest.mark.parametrize(
    ("path", "matches"),
    [
        ("$.items[-1].name", '"face"'),
        ("$['a-b']", "1"),
        ("$.items[3]", ""),
        ("$.items[-4]", ""),
        ("$.limit.x", ""),
        ("$.items[*].price", "1.50,1e1,12"),
        ("$.items[2,0,0].name", '"face","bolt","bolt"'),
        ("$..[0]..[1]", '"zinc"'),
        ("$..['h', \"\\u0077\"]", "2.0,1"),
        ("$.items[?@.id == 9007199254740993].name", '"bolt"'),
        ("$.items[?@.id < 9007199254740993 && @.id != 0].name", '"café"'),
        ("$.items[?@.price == $.limit].name", '"café"'),
        ("$.items[?@.price >= 10 && !(@.name > 'd')].name", '"café"'),
        ("$.items[?@.note].name", '"face"'),
        ("$.items[?@.note == null || @.tags[1]].name", '"bolt","face"'),
        (
            "$.items[?@.no == @.nor && length(@.name) == 4].id",
            "9007199254740993,9007199254740992,-0",
        ),
        ("$.items[?count(@.tags.*) == 2].name", '"bolt"'),
        ("$.items[?value(@..h) == 2].name", '"face"'),
        ("$.items[?match(@.name, $.re)].name", '"face"'),
        ("$.items[?search(@.name, $.re)].name", '"bolt","café","face"'),
    ],
)
def test_matches(culvert, path, matches):
    assert culvert("eval", "jsonpath", path, stdin=SHOP).stdout == f"[{matches}]\n"


@pytest.mark.parametrize(
    ("pattern", "fits", "others"),
    [
        ("a|ab", ["a", "ab"], ["abc", "a\n"]),
        ("a.c", ["a😀c", "a\u2028c"], ["a\nc", "a\rc"]),
        ("\\p{Lu}[^\\P{Ll}x]{1,2}", ["Éa", "Aéb"], ["Ax", "Aabc"]),
        ("\\P{L}+\\P{N}", ["1-"], ["11"]),
        ("[-a\\]][+-]", ["-+", "]-"], ["b+"]),
        ("(ab|c)*", ["", "abc" * 100_000], ["a"]),
        *((bad, [], ["1", "a", "aa"]) for bad in ["\\d", "(?i)a", "a+?", "a{2,1}", "[b-a]", "(a"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_patterns_are_i_regexp(culvert, pattern, fits, others):
    document = json.dumps({"pattern": pattern, "texts": others + fits})
    for written in (json.dumps(pattern), "$.pattern"):
        path = f"$.texts[?match(@, {written})]"
        assert culvert("eval", "jsonpath", path, stdin=document).records == [fits]


def test_slices_agree_with_python(culvert):
    rng = random.Random(1)
    bounds, items = [None, *range(-7, 8)], [[n] for n in range(5)]
    cuts = [(*rng.choices(bounds, k=2), rng.choice([None, -3, -1, 1, 2])) for _ in range(500)]
    path = ",".join(":".join("" if n is None else str(n) for n in cut) for cut in cuts)
    result = culvert("eval", "jsonpath", f"$[{path}]", stdin=json.dumps(items))
    assert result.records == [[item for cut in cuts for item in items[slice(*cut)]]]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("items", "1:1: JSONPath: expected '$'"),
        ("$.é.next-page", "1:9: JSONPath: a name with '-' in it is written as ['a-b']"),
        ("$.a[01]", "1:5: JSONPath: '01' is not an index"),
        ("$['a", "1:5: JSONPath: expected a closing quote"),
        ("$['\\ud800']", "1:4: JSONPath: half of a surrogate pair"),
        ("$[?@.a = 1]", "1:8: JSONPath: compare with '=='"),
        ("$[?@.a == open]", "1:11: JSONPath: 'open' is not a value"),
        ("$[?@.* == 1]", "1:4: JSONPath: one value is needed"),
        ("$[?length(@)]", "1:4: JSONPath: this value must be compared"),
        ("$[?size(@) > 1]", "1:4: JSONPath: unknown function 'size'"),
        ("$[?match(@, 'a{99999}')]", "1:13: JSONPath: regular expression"),
    ],
)
def test_a_bad_path_is_refused_with_its_column(culvert, path, message):
    result = culvert("eval", "jsonpath", path, stdin="{}", status=2)
    assert message in result.stderr and not result.stdout


def test_a_filter_works_out_a_root_query_once(culvert):
    rows = json.dumps([[n] for n in range(100_000)])  # or else it would pass the limit of visits
    path = "$[?@[0] == $[-1][0] && count($.*) == 100000 || count($..*) == 0]"
    assert culvert("eval", "jsonpath", path, stdin=rows).stdout == "[[99999]]\n"


def test_the_filter_step_tests_each_item_afresh(culvert):
    stream = {"from": "-", "steps": [{"filter": " $.n > 1 && !@.hidden "}]}
    items = '{"n":1}\n{"n":2}\n{"n":3,"hidden":false}\n{"n":0}\n'
    assert culvert.run({"streams": {"s": stream}}, stdin=items).records == [{"n": 2}]
    stream["steps"] = [{"filter": r"match(@.n, '\\d')"}]
    assert "not an I-Regexp" in culvert.run({"streams": {"s": stream}}, status=2).stderr


def test_the_deepest_path_fits_the_stack(culvert):
    path = "$" + (".*" * 990 + "[?$") * 4 + "]" * 4
    assert culvert("eval", "jsonpath", path, stdin="[" * 992 + "]" * 992).stdout == "[[]]\n"


@pytest.mark.parametrize(
    ("path", "document", "message"),
    [
        ("$[?match(@, '(a+)+[bc]')]", json.dumps(["a" * 60]), "takes too long"),
        ("$[?search(@, '(a|b)*[cd]')]", json.dumps(["ab" * 100_000]), "takes too long"),
        ("$[?search(@, '(ab)?[a-z]*[^a-z]')]", json.dumps(["ab" * 200_000]), "takes too long"),
        ("$", "", "no JSON on standard input"),
        ("$", "[" * 500, "not JSON"),
    ],
    ids=[
        "pattern",
        "steps from each start",
        "scans from each start",
        "input",
        "unclosed",
    ],
)
def test_failures_are_exit_1(culvert, path, document, message):
    result = culvert("eval", "jsonpath", path, stdin=document, status=1)
    assert message in result.stderr and not result.stdout


def test_a_search_finds_a_match_wherever_it_lies_in_a_long_text(culvert):
    texts = ["é" * n + "x" * odd + "a€b" + "é" * 900 for n in range(505, 520) for odd in (0, 1)]
    texts.append("ab" * 5000 + "a€b")
    for pattern, expected in [("(a|b)*a€b", texts), ("^a€b", [])]:
        path = f"$[?search(@, '{pattern}')]"
        result = culvert("eval", "jsonpath", path, stdin=json.dumps(texts))
        assert json.loads(result.stdout) == expected
