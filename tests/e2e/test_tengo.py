"""The Tengo language, through `culvert eval tengo`."""

import json
import random

import pytest

from support.tengo_programs import IMPORTS, program

STRESS = {"CULVERT_TENGO_STRESS": "1"}


def evaluate(culvert, source, status=0):
    return culvert("eval", "tengo", "-f", culvert.write("s.tengo", source), status=status)


# An expression, and its value as JSON.
EXPRESSIONS = {
    "operators": [
        ("[0x1F, 0b11, 0o17, 017, 1_000, .5, 0x1p4]", [31, 3, 15, 15, 1000, 0.5, 16]),
        ("[math.maxInt + 1, math.minInt / -1, math.minInt % -1]", [-(2**63), -(2**63), 0]),
        ("[-7 / 2, -7 % 2, 12 &^ 10, 1 << 64, -8 >> -1, 1 << 2 + 1]", [-3, -1, 4, 0, -1, 5]),
        ('[0 || "b", 2 && 3, !0.0, !math.nan(), !error(1)]', ["b", 3, False, True, True]),
        ("[1 == 1.0, 'a' == 97, 'a' < 98, len == len]", [True, False, True, False]),
        ("""["v" + 2.50, "" + [1, "a", 'c'], "" + 0.0 * -1]""", ["v2.5", '[1, "a", c]', "0"]),
        ('["añb"[1], "añb"[3], "añb"[1:3], len("añb"), undefined.a.b]', [241, None, "ñ", 4, None]),
        ("string({b: 1, a: 2, b: 3})", "{b: 3, a: 2}"),
    ],
    "builtins": [
        ('[int("4.5"), int(-3.9), int("x", 7), float("1e3"), char(1.0)]', [None, -3, 7, 1e3, None]),
        ("[range(5, -5, 4), len(range(math.minInt, math.maxInt, 1 << 62))]", [[5, 1, -3], 4]),
        ("[type_name(len), type_name(text.trim)]", ["builtin-function:len", "user-function:trim"]),
        ('format("%v %s %05.1f %*d", "a", 42, 2.25, 3, 1)', '"a" %!s(42=42) 002.2   1'),
        ('format("%#3v", 1)', "  1"),
        ('[bytes("hi"), time(86400), immutable([1])]', ["aGk=", "1970-01-02T00:00:00Z", [1]]),
    ],
    "modules": [
        ('[text.pad_left("a", 4, "xy"), text.pad_right("a", 4, "xy")]', ["yxya", "axyx"]),
        ('text.re_compile(`(x)|(y)`).find("y")[0][1]', {"text": "y", "begin": 0, "end": 1}),
        ('text.atoi("4x").value', 'strconv.Atoi: parsing "4x": invalid syntax'),
        ('[text.parse_int("0x1f", 0, 64), text.parse_bool("T")]', [31, True]),
        (
            "[math.pow10(3), math.max(1, 2.5), math.is_nan(math.min(1, math.nan()))]",
            [1e3, 2.5, True],
        ),
        ('times.in_location(time(0), "Asia/Tokyo")', "1970-01-01T09:00:00+09:00"),
        ('times.duration_string(times.parse_duration("90m") + times.second)', "1h30m1s"),
        (
            "json.decode(`[9007199254740993, 123456789012345678901]`)",
            [2**53 + 1, 123456789012345678901],
        ),
        ('string(json.indent(`{"a":[1.0,{}]}`, "", " "))', '{\n "a": [\n  1.0,\n  {}\n ]\n}'),
        ('string(json.html_escape(`"<\u2028"`))', '"\\u003c\\u2028"'),
        (r'string(json.encode("\b\x1b\\b\n"))', r'"\u0008\u001b\\b\n"'),
        (r'string(base64.decode("aG\nk=\r\n"))', "hi"),
        (r'text.re_match(`^[\w-.]+@[[:alpha:]-]+$?`, "a-b.c@d-e")', True),
        (
            '[text.last_index("abab", "b"), text.last_index("a", "ab"), text.last_index("a", "")]',
            [3, -1, 1],
        ),
        ('[string(hex.decode("4A")), is_error(base64.decode("QQ"))]', ["J", True]),
        (
            "[enum.chunk([1, 2, 3], 2), enum.find_key({a: 0, b: 1}, enum.value)]",
            [[[1, 2], [3]], "b"],
        ),
        ('import("rand").rand(7).perm(9) == import("rand").rand(7).perm(9)', True),
        ('import("rand").rand(7).perm(9) == import("rand").rand(8).perm(9)', False),
    ],
}


@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_expressions(culvert, topic):
    culvert.env |= STRESS
    source = IMPORTS + "".join(f"emit({expression})\n" for expression, _ in EXPRESSIONS[topic])
    assert evaluate(culvert, source).records == [value for _, value in EXPRESSIONS[topic]]


@pytest.mark.parametrize(
    ("source", "records"),
    [
        # An operand is read before a later call changes its variable.
        ("a := 1; f := func() { a = 10; return 1 }; emit(a + f())", [2]),
        ("a := 1; a = {k: a}; b := 2; b = 0 || b; emit([a, b])", [[{"k": 1}, 2]]),
        ("f := func(n) { emit(n); return 0 }; a := [[0]]; a[f(1)][f(2)] = f(3)", [3, 2, 1]),
        ("fs := []; for i in [1, 2] { fs += [func() { return i }] }; emit(fs[0]())", [2]),
        (
            "func() { fs := []; for i in [1, 2] { fs += [func() { return i }] }; emit(fs[0]()) }()",
            [1],
        ),
        ("f := func(n, ...r) { return n ? f(n - 1, [n]...) : r }; emit(f(5000))", [[1]]),
        ("f := func(n) { return n ? 1 + f(n - 1) : 0 }; emit(f(1000))", [1000]),
        ("emit(func(...r) { return len(r) }(range(0, 100000)...))", [100000]),
        ('m := {a: 1, b: 2}; for k, v in m { delete(m, "b"); m.c = 3; emit(v) }', [1, None]),
        (
            's := "abc" + 1; a := s + "x"; b := s + "y"; emit([s, a, b])',
            [["abc1", "abc1x", "abc1y"]],
        ),
        (
            's := "ab"; s[0]; s += "é"; l := s; for _ in range(0, 5) { l += l }'
            "; emit([s[2], l[5], l[8], l[:40][29]])",
            [[233, 233, 233, 233]],
        ),
        ("a := [1, 2, 3]; s := a[1:]; s[0] = 9; b := append(a, 4); b[0] = 0; emit(a)", [[1, 9, 3]]),
    ],
)
def test_statements(culvert, source, records):
    culvert.env |= STRESS
    assert evaluate(culvert, source).records == records


def test_fmt_prints_to_standard_error(culvert):
    result = evaluate(
        culvert, 'f := import("fmt"); f.print("a", 1); f.println([2]); f.printf("%d", 3)'
    )
    assert (result.stdout, result.stderr) == ("", "culvert: a1[2]\nculvert: 3\n")


CYCLE = "a := [0]; a[0] = a\n"
FAULTS = [
    ("x := 1 +\n  y", 2, "2:3: unresolved reference 'y'"),
    ("len := 1", 2, "1:1: 'len' redeclared in this block"),
    ("len = 1", 2, "cannot assign to the builtin 'len'"),
    ("for { func() { break } }", 2, "1:16: break not allowed outside loop"),
    ('x := import("os")', 2, "1:6: module 'os' not found"),
    ("x := [1,]", 2, "1:9: expected an operand, found ']'"),
    ("x := {error: 1}", 2, "1:7: expected a map key"),
    ("x := 9223372036854775808", 2, "1:6: number out of range"),
    ('x := "a\\', 2, "1:6: string literal not terminated"),
    ("x := 1 /*", 2, "1:8: comment not terminated"),
    ("x := " + "(" * 100_000, 2, "nests more than 1000 levels"),
    ("x := 1" + "+1" * 100_000, 2, "nests more than 1000 levels"),
    ("x := " + "!" * 100_000, 2, "nests more than 1000 levels"),
    ("func() {" * 100_000, 2, "nests more than 1000 levels"),
    ("if 1 {} else " * 100_000, 2, "nests more than 1000 levels"),
    ('f := func() {\n  return 1 + "a"\n}\nf()', 1, "2:10: invalid operation: int + string"),
    ('e := import("enum")\nx := e.map([1], 5)', 1, "2:6: not callable: int"),
    ("if 1 < [] {}", 1, "1:4: invalid operation: int < array"),
    ("func(a, ...b) {}()", 1, "wrong number of arguments: want>=1, got=0"),
    ("len(1 ...)", 1, "not an array: int"),
    ("append(1, 2)", 1, "invalid type for argument 'first' in call to 'builtin-function:append'"),
    ("error(1).code", 1, "invalid index on error"),
    ("f := func() { return [f()] }; f()", 1, "1:23: stack overflow"),
    (CYCLE + "string(a)", 1, "2:1: a value contains itself"),
    (CYCLE + "copy(a)", 1, "2:1: a value contains itself"),
    (CYCLE + "a == a", 1, "2:1: a value contains itself"),
    (CYCLE + "emit(a)", 1, "2:1: emit: the value contains itself"),
    ("emit({a: {b: len}})", 1, "emit: a: b: a value of type builtin-function cannot be written"),
    ("range(0, 1 << 60)", 1, "memory limit of 1024 MiB exceeded"),
    ("bytes(1 << 40)", 1, "memory limit"),
    ('import("text").repeat("ab", 1 << 62)', 1, "memory limit"),
    ('import("times").sleep(1 << 60)', 1, "time limit of 30s exceeded"),
]


@pytest.mark.parametrize(("source", "status", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_faults(culvert, source, status, message):
    assert message in evaluate(culvert, source, status).stderr


def test_a_long_chain_is_collected_without_recursion(culvert):
    source = "a := []; for i := 0; i < 200000; i++ { a = [a] }; emit(len(a))"
    assert evaluate(culvert, source).records == [1]


@pytest.mark.parametrize("place", ["stack", "m.stack", "m[k]", "a[0]"])
def test_no_append_changes_another_array(culvert, place):
    """Pushes and pops go in place only while nothing else has seen the array."""
    rng = random.Random(1)
    keeps = ["X", "X[:]", "immutable(X)", "X || []", "func() { return X }()", "X + []"]
    first = "func() { for v in ALL { return v } }()"
    if place.startswith("m"):
        keeps += ['m["st" + "ack"]', "m.stack", first.replace("ALL", "m")]
    if place == "a[0]":
        keeps += [first.replace("ALL", outer) for outer in ("a", "immutable(a)")]
        keeps += ["func(v) { return v }(a...)"]
    lines = ['stack := []; m := {stack: []}; k := "stack"; a := [[]]; kept := []']
    stack, kept = [], []
    for n in range(1500):
        roll = rng.random()
        if roll < 0.4 or not stack:
            line, stack = f"X = append(X, {n})", [*stack, n]
        elif roll < 0.48:
            push = rng.choice(["X += [N, 0]", "X = append(X, N, 0)", "X = append(X, [N, 0]...)"])
            line, stack = push.replace("N", str(n)), [*stack, n, 0]
        elif roll < 0.75:
            line, stack = "X = X[:len(X) - 1]", stack[:-1]
        elif roll < 0.8:
            line, stack = "X = X[1:]", stack[1:]
        elif roll < 0.9:
            # The new window keeps splice from changing an array that was kept.
            at = rng.randrange(len(stack))
            line = f"X = X[:]; splice(X, {at}, 2, -1)"
            stack = [*stack[:at], -1, *stack[at + 2 :]]
        else:
            line = f"kept += [{rng.choice(keeps)}]"
            kept.append(stack)
        lines.append(line.replace("X", place))
    culvert.env |= STRESS
    assert evaluate(culvert, "\n".join([*lines, "emit(kept)"])).records == [kept]


@pytest.mark.parametrize(
    "keep",
    [
        "b = a + [0]",
        "b = [] + a",
        "b = a[:]; splice(b, 0, 0, 0); b = b[1:]",
        "b = a; a[k] = append(a[k], func() { k = 1; return 3 }())",
        "b = a; a[k] = a[k][: func() { k = 1; return 2 }()]",
    ],
)
def test_a_stack_that_stays_in_another_place_is_not_changed(culvert, keep):
    source = "a := [[], []]; b := 0; k := 0; a[k] += [1, 2]; a[k] += [3]; "
    source += "a[k] = a[k][:2]; " + keep
    source += "; a[k] = a[k][:1]; a[k] = append(a[k], 9); emit([a[k], b[0]])"
    assert evaluate(culvert, source).records == [[[1, 9], [1, 2]]]


def test_maps_agree_with_a_dictionary(culvert):
    rng = random.Random(2)
    lines, model, expected = ["m := {}"], {}, []
    for n in range(4000):
        key = str(rng.randrange(120))
        if rng.random() < (0.1 if n // 1000 % 2 == 0 else 0.95):
            lines.append(f'delete(m, "{key}")')
            model.pop(key, None)
        else:
            lines.append(f"m[{key}] = {n}")
            model[key] = n
        if n % 100 == 0:
            lines.append("emit(string(m))")
            expected.append(json.dumps(model).replace('"', ""))
    assert evaluate(culvert, "\n".join(lines)).records == expected


def test_random_programs_survive_a_collection_at_every_allocation(culvert):
    """The benchmark job compares the same programs with the reference."""

    def outcome(seed):
        process = culvert.start("eval", "tengo", "-f", culvert.write("s.tengo", program(seed)))
        return process.communicate(), process.returncode

    plain = [outcome(seed) for seed in range(20)]
    culvert.env |= STRESS
    assert [outcome(seed) for seed in range(20)] == plain
    statuses = [status for _, status in plain]
    assert set(statuses) <= {0, 1} and statuses.count(0) > 10
