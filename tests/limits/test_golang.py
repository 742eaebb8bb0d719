"""The limits of Tengo and of Go templates, each just below and just past; and work that must stay
in proportion to its input, under a cap on CPU time that a quadratic form would pass."""

import json

import pytest

from support.caps import capped

MIB = 1 << 20
TEXT = 't := import("text"); '


def tengo(culvert, source, status=0, mebibytes=200):
    path = culvert.write("s.tengo", source)
    return culvert("eval", "tengo", "-f", path, status=status, **capped(mebibytes, 3))


def template(culvert, source, status=0, data=None, mebibytes=700, seconds=3):
    path, stdin = culvert.write("t.txt", source), json.dumps(data)
    caps = capped(mebibytes, seconds)
    return culvert("eval", "gotemplate", "-f", path, stdin=stdin, status=status, **caps)


def nested(depth):
    return f"a := 0; for _ in range(0, {depth}) {{ a = [a] }}; "


def padded(size):
    return "//" + "x" * (size - 2)


def json_of(mebibytes):
    """It fails by adding 1 to the text of json.encode's error."""
    source = f's := t.repeat("a", {MIB}); a := []; for _ in range(0, {mebibytes}) {{ a += [s] }}; '
    return TEXT + source + 'r := import("json").encode(a); is_error(r) && 1 + r.value'


# A name, a script of size n, the largest n, and the exit status and message past it.
TENGO = [
    ("source", padded, 4 * MIB, 2, "larger than 4 MiB"),
    ("parentheses", lambda n: "(" * (n - 1) + "1" + ")" * (n - 1), 1000, 2, "1000 levels"),
    ("chain", lambda n: "1" + "+1" * (n - 1), 1000, 2, "1000 levels"),
    (
        "calls",
        lambda n: f"f := func(n) {{ return n && 1 + f(n - 1) }}; f({n - 1})",
        1024,
        1,
        "1024",
    ),
    ("printed", lambda n: nested(n) + "string(a)", 1024, 1, "1024 levels"),
    ("copied", lambda n: nested(n) + "copy(a)", 1024, 1, "1024 levels"),
    ("compared", lambda n: nested(n) + "a == a", 1024, 1, "1024 levels"),
    ("JSON depth", lambda n: nested(n) + "emit(a)", 1000, 1, "1000 levels"),
    ("JSON size", json_of, 255, 1, "int + string"),
    ("memory", lambda n: f"bytes({n} << 20)", 1023, 1, "memory limit of 1024 MiB"),
    ("digits", lambda n: TEXT + f't.format_float(1.0, "f", {n}, 64)', 10**6, 1, "precision"),
]


@pytest.mark.parametrize(
    ("name", "script", "most", "status", "message"), TENGO, ids=[t[0] for t in TENGO]
)
def test_tengo(culvert, name, script, most, status, message):
    tengo(culvert, script(most), mebibytes=1600)
    assert message in tengo(culvert, script(most + 1), status, mebibytes=600).stderr


def step(culvert, settings, status, mebibytes=100, **stream):
    stream = (stream or {"from": "-"}) | {"steps": [{"tengo": settings}]}
    return culvert.run(
        {"streams": {"s": stream}}, stdin="{}\n", status=status, **capped(mebibytes, 2)
    )


TANGLE = "a := [1]; for i in range(0, 100) { a = [a, a] }; "
SHORT, SMALL = {"timeout": "50ms"}, {"memory": "2MiB"}
RUNAWAYS = [
    ("for {}", SHORT, "time limit of 50ms exceeded"),
    ('import("times").sleep(51000000)', SHORT, "time limit"),
    ("f := func() { f() }; f()", SHORT, "time limit"),
    ("f := func(n) { return n && f(n - 1) + f(n - 1) }; f(99)", SHORT, "time limit"),
    (TANGLE + "a == a", SHORT, "time limit"),
    ("a := bytes(1 << 22); b := copy(a); for a == b {}", SHORT, "time limit"),
    (TEXT + r't.re_match(`(a+)+b\d`, t.repeat("a", 3000000) + "b")', SHORT, "time limit"),
    (
        TEXT + 'format(t.repeat("%.9999[1]e%.0[1]f", 9999), 1e-300)',
        {"timeout": "5ms"},
        "time limit",
    ),
    (
        TEXT + 'n := import("json").decode(t.repeat("1", 3000000)); for { n + 1 }',
        SHORT,
        "time limit",
    ),
    ('s := "x"; for { s += s }', SMALL, "memory limit of 2 MiB exceeded"),
    ("a := []; for { a = [a] }", SMALL, "memory limit"),
    ("m := {}; for { m[len(m)] = 1 }", SMALL, "memory limit"),
    (TANGLE + "copy(a)", SMALL, "memory limit"),
    (TANGLE + "string(a)", SMALL, "memory limit"),
    (TANGLE + "emit(a)", SMALL, "memory limit"),
    ("emit(string(bytes(500000)))", SMALL, "memory limit"),
    ('format("%999999[1]d%999999[1]d%999999[1]d", 1)', SMALL, "memory limit"),
    ('format("%999999d", bytes(100000))', SMALL, "memory limit"),
    (
        TEXT + 'import("json").indent("[[[[[[1]]]]]]", "", t.repeat(" ", 99999))',
        SMALL,
        "memory limit",
    ),
    ("bytes(1 << 31)", {"memory": "4096MiB"}, "more than 2147483647 bytes or members"),
    ("for { m := {} }", {"max_allocs": 200}, "object allocation limit exceeded"),
]


@pytest.mark.parametrize(("source", "limit", "message"), RUNAWAYS)
def test_a_step_stops_at_its_limit(culvert, source, limit, message):
    assert message in step(culvert, {"source": source, **limit}, 1).stderr


def test_a_step_may_use_all_its_allocations(culvert):
    source = "for i := 0; i < 200; i++ { m := {} }"
    step(culvert, {"source": source, "max_allocs": 200}, 0)
    step(culvert, {"source": source, "max_allocs": 199}, 1)


def test_a_page_is_converted_once_for_all_its_items(culvert, serve):
    api = serve(lambda request: [{"id": n} for n in range(20000)])
    result = step(culvert, "emit(len(response.body))", 0, request={"url": api.url})
    assert result.records == [20000] * 20000


LOOP = "for i := 0; i < 200000; i++ "
KEYED = (
    "{ if is_undefined(m[k]) || m[k] == undefined { m[k] = [] }; m[k] = append(m[k], t.itoa(i)); "
    "m[k] += [i]; m[k][0] = i; m[k] = m[k][:len(m[k]) - 1] }; a := m[k]"
)
PROPORTIONATE = [
    ('m := {}; k := "a"; ' + LOOP + KEYED, 200000),
    ("m := [[]]; k := 0; " + LOOP + KEYED, 200000),
    ("a := []; " + LOOP + "{ a = append(a, i); a = append(a, i); a = a[:len(a) - 1] }", 200000),
    ("a := []; " + LOOP + "{ a = append(a, i, i); splice(a, len(a) - 1) }", 200000),
    ("a := []; " + LOOP + "{ a += [i, i]; a = a[:len(a) - 1] }", 200000),
    ("a := {}; " + LOOP + "{ a[i] = 1; delete(a, string(i - 50000)) }", 50000),
    ('a := ""; ' + LOOP + '{ a += "x"; a[i] }', 200000),
    ('a := t.repeat("é", 200001); ' + LOOP + "{ a[0]; a = a[2:] }", 2),
    ('a := t.trim(t.repeat("é", 200000) + "x", t.repeat("ü", 200000) + "é")', 1),
    ('s := t.repeat("a", 1000000); a := string(t.last_index(s + s, s + "b"))', len("-1")),
]


@pytest.mark.parametrize(("source", "length"), PROPORTIONATE)
def test_tengo_work_is_in_proportion(culvert, source, length):
    assert tengo(culvert, TEXT + source + "; emit(len(a))").records == [length]


def calls(depth):
    """The template is a level, and so is each call of r and the `if` in it."""
    body = '{{if .}}{{template "r" sub . 1}}{{end}}'
    return '{{define "r"}}' + body + '{{end}}{{template "r" ' + str(depth // 2 - 1) + "}}"


TEMPLATES = [
    ("blocks", lambda n: "{{if 1}}" * n + "{{end}}" * n, 200, 2, "limit of 200 levels"),
    ("parentheses", lambda n: "{{" + "(" * n + "1" + ")" * n + "}}", 200, 2, "limit of 200 levels"),
    ("calls", calls, 2999, 1, "limit of 3000 levels"),
    ("string", lambda n: f'{{{{$s := repeat {n} (repeat {MIB} "a")}}}}', 128, 1, "of 128 MiB"),
    ("values", lambda n: f"{{{{$l := until {n * MIB // 32}}}}}", 511, 1, "limit of 512 MiB"),
]


@pytest.mark.parametrize(
    ("name", "source", "most", "status", "message"), TEMPLATES, ids=[t[0] for t in TEMPLATES]
)
def test_templates(culvert, name, source, most, status, message):
    template(culvert, source(most))
    assert message in template(culvert, source(most + 1), status, mebibytes=100).stderr


def test_a_template_stops_at_its_output_limit(culvert):
    source = '{{$s := repeat 999999 "a"}}{{range 999}}{{$s}}{{end}}'
    assert "limit of 128 MiB" in template(culvert, source, 1, mebibytes=300).stderr


def test_a_template_stops_at_its_time_limit_inside_a_search(culvert):
    """The search's own limit would be 21 seconds."""
    source = r'{{regexMatch `(a+)+b\d` (print (repeat 20000000 "a") "b")}}'
    assert "time limit of 5 seconds" in template(culvert, source, 1, seconds=7).stderr


@pytest.mark.parametrize(
    ("longer", "length"), [("prepend $l .", 200000), ("append (prepend $l .) .", 400000)]
)
def test_prepending_stays_in_proportion(culvert, longer, length):
    source = "{{$l := list}}{{range 200000}}{{$l = " + longer + "}}{{end}}{{len $l}}"
    assert template(culvert, source, mebibytes=200).stdout == f"{length}\n"


def test_template_loops_that_gather_stay_in_proportion(culvert):
    source = """{{$l := list}}{{$c := list}}{{$d := dict}}{{$s := ""}}{{$t := "t" -}}
        {{range $k, $_ := . -}}
            {{$l = append $l (index $ $k)}}{{$c = concat $c (list $k)}}{{$_ := set $d $k 1 -}}
            {{$s = print $s $k}}{{$t = print $t $k -}}
        {{end}}{{len (uniq $l)}} {{len $c}} {{len $d}} {{len $s}} {{len $t}}"""
    data = {f"{n:05}": n % 15000 for n in range(20000)}
    result = template(culvert, source, data=data, mebibytes=100)
    assert result.stdout == "15000 20000 20000 100000 100001\n"
