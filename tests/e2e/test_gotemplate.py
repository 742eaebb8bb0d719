"""Go templates, through `culvert eval gotemplate`."""

import json
import random

import pytest

from support.api import Reply
from support.conduit import DECODE, LINES, afters, pipeline, processor

DATA = {
    "id": 42,
    "name": "Ada Quill",
    "none": None,
    "t": 1709211909,
    "tags": ["red", "green", "red"],
    "nums": [3, 2.5, None, 1],
    "e": [],
    "a": {"x": 1, "n": {"p": 1}},
    "b": {"x": 2, "n": {"q": 2}},
}
# What Go 1.26 with sprig 3.3.0 gives, in the zone Europe/Paris.
RENDERED = [
    (
        "{{.name}} {{.a.n.p}} {{.gone.x}} {{.none}} {{.nums}} {{.a}}",
        "Ada Quill 1 <no value> <no value> [3 2.5 <nil> 1] map[n:map[p:1] x:1]",
    ),
    (
        "a {{- /* c */ -}} b {{- .id -}} c {{0x1F}} {{1e3}} {{'é'}} {{`\\n`}} {{\"\\u00e9\"}}",
        "ab42c 31 1000 233 \\n é",
    ),
    ("{{range $i, $n := .nums}}{{if not $n}}{{break}}{{else if $i}}-{{end}}{{$n}}{{end}}", "3-2.5"),
    (
        "{{range $k, $v := .b}}{{$k}}{{end}} {{range 3}}{{.}}{{end}} {{range .e}}{{else}}no{{end}}",
        "nx 012 no",
    ),
    (
        "{{with .e}}{{else with .a}}{{.x}}{{$.id}}{{end}} "
        "{{$x := 1}}{{if 1}}{{$x = 2}}{{end}}{{$x}}",
        "142 2",
    ),
    ('{{define "n"}}{{if .}}{{.}}{{template "n" sub . 1}}{{end}}{{end}}{{template "n" 3}}', "321"),
    (
        '{{and 1 0 (fail "no")}} {{or 0 .id}} {{eq .id 1 42}} {{lt "B" "a"}} {{index .tags 1}}',
        "0 42 true true green",
    ),
    (
        '{{printf "%05d %-6.2f|%#x %+q %e %U %5t" -42 2.675 255 "é" 1e21 233 true}}',
        '-0042 2.67  |0xff "\\u00e9" 1.000000e+21 U+00E9  true',
    ),
    (
        '{{printf "%[2]v %[1]*d %d %T" 4 7}} {{printf "%s" 1 2}} {{printf "%#v" .tags}}',
        "7    7 %!d(MISSING) %!T(MISSING) %!s(int=1)%!(EXTRA int=2) "
        '[]interface {}{"red", "green", "red"}',
    ),
    (
        '{{print 1 2 "a"}} {{urlquery "a b/é"}} {{html "<\'>"}} {{js "<\'>"}} {{1234567.0}}',
        "1 2a a+b%2F%C3%A9 &lt;&#39;&gt; \\u003C\\'\\u003E 1.234567e+06",
    ),
    (
        '{{snakecase "HTTP2xxOk"}} {{camelcase "a_b c"}} {{title "é-b"}} {{swapcase "aB"}}',
        "http_2xx_ok ABC É-B Ab",
    ),
    (
        '{{trimAll "-" "-a-"}} {{trunc -2 .name}} {{substr 1 3 .name}} {{abbrev 7 .name}}',
        "a ll da Ada ...",
    ),
    (
        '{{wrapWith 3 ";" .name}} {{splitn " " 2 "a b c"}} {{quote 1 .none "x"}} {{nindent 1 "a"}}',
        'Ada;Qui;ll map[_0:a _1:b c] "1" "x" \n a',
    ),
    (
        '{{add 1 "0x10" 2.9}} {{div -7 2}} {{addf 0.1 0.2}} {{divf 2 3}} '
        "{{round 2.345 2}} {{seq 3 1}}",
        "19 -3 0.3 0.6666666666666667 2.35 3 2 1",
    ),
    (
        '{{uniq .tags}} {{chunk 2 .tags}} {{slice .tags 1 2}} {{without .tags "red"}} {{rest .e}}',
        "[red green] [[red green] [red]] [green] [green] []",
    ),
    (
        "{{$a := list 1}}{{$b := append $a 2}}{{append $a 3}}{{$b}} {{sortAlpha .nums}}",
        "[1 3][1 2] [1 2.5 3]",
    ),
    (
        '{{$_ := set .a "x" 9}}{{.a.x}} {{merge .a .b | toJson}} {{dig "n" "q" 0 .b}}',
        '9 {"n":{"p":1,"q":2},"x":9} 2',
    ),
    (
        '{{$d := dict}}{{range 40}}{{$_ := set $d (print .) .}}{{end}}{{get (unset $d "3") "39"}}',
        "39",
    ),
    (
        '{{toJson (list "<" 1e-7 1e21 .e)}} {{toPrettyJson .b}} {{fromJson "[1234567]"}}',
        '["\\u003c",1e-7,1e+21,[]] {\n  "n": {\n    "q": 2\n  },\n  "x": 2\n} [1.234567e+06]',
    ),
    (
        '{{b64enc "pä" | b64dec}} {{b32enc "abc"}} {{b32dec "MFRGG==="}} {{sha1sum "a" | trunc 8}}',
        "pä MFRGG=== abc 86f7e437",
    ),
    (
        '{{regexReplaceAll "(?P<v>[aeiou])" .name "<${v}$$>"}} {{regexSplit "l*" .name -1}}',
        "Ad<a$> Q<u$><i$>ll [A d a   Q u i ]",
    ),
    (
        r'{{regexMatch `^[\w-.]+$` "a-b.c"}} {{regexFind `[:a:]+$?` "b:a"}} '
        r'{{regexMatch `\v` "\n"}}',
        "true :a false",
    ),
    (
        r'{{regexFind `\p{Letter}+\p{^upper-case letter}\P{Assigned}?` "1éA-"}} '
        r'{{regexFind `\p{Han}+` "漢字。"}} {{regexFind `((?i)\p{Lu})\p{Lu}` "abC"}}',
        "éA- 漢字 bC",
    ),
    (
        r'{{regexMatch `^\S[\S][^\s]$` "\v\v\v"}} {{regexMatch `\PL+\PN` "1-"}} '
        r'{{regexMatch `[\W[:upper:]]` "漢"}} {{regexMatch `[^\W\pN]` "漢"}}',
        "true true true false",
    ),
    ('{{regexMatch "(" "("}} {{regexMatch "*a" "a"}} {{regexMatch "[" "["}}', "false false false"),
    (
        "{{$a := prepend (list 1 2) 0}}{{$b := prepend $a 8}}{{$c := append $a 7}}"
        "{{prepend $a 9}}{{prepend (rest $b) 6}}{{append $b 5}}{{prepend $c 4}}{{$a}}{{$b}}{{$c}}",
        "[9 0 1 2][6 0 1 2][8 0 1 2 5][4 0 1 2 7][0 1 2][8 0 1 2][0 1 2 7]",
    ),
    ("{{$a := list 1}}{{$b := concat $a $a}}{{concat $a (list 3)}}{{$b}}", "[1 3][1 1]"),
    (
        '{{dateInZone "Mon _2 Jan 06 3:04PM MST" .t "Asia/Tokyo"}} {{date "-07:00" 4118000000}}',
        "Thu 29 Feb 24 10:05PM JST +02:00",
    ),
    (
        '{{$t := toDate "2006-01-02 15" "2024-03-30 12"}}{{dateModify "24h" $t}} {{$t.Month}}',
        "2024-03-31 13:00:00 +0200 CEST March",
    ),
    (
        '{{duration "3725"}} {{durationRound "49h"}} {{(toDate "2006" "x").IsZero}}',
        "1h2m5s 2d true",
    ),
    (
        '{{clean "/a/../../b/."}} {{ext "a.b/c.d"}} {{urlParse "a://u@h:1/b c?d" | urlJoin}}',
        "/b .d a://u@h:1/b%20c?d",
    ),
    (
        '{{semverCompare "~1.2 || >3" "1.2.9"}} {{(semver "v1.2-rc").IncMinor}} {{kindOf .id}}',
        "true 1.3.0 int64",
    ),
    (
        '{{randAlpha 9 | len}} {{randInt 4 5}} {{shuffle "éé"}} {{len uuidv4}} {{env "TZ"}}',
        "9 4 éé 36 Europe/Paris",
    ),
]
CYCLE = '{{$d := dict}}{{$_ := set $d "d" $d}}'
REFUSED = [
    ("a\n {{.a", 2, "2:2: unclosed action"),
    ("{{if 1}}\n{{range 1}}{{end}}", 2, "1:1: this {{if}} has no {{end}}"),
    ("{{end}}", 2, "1:3: unexpected {{end}}"),
    ("{{1 | nosuch}}", 2, '1:7: function "nosuch" not defined'),
    ('{{getHostByName "a"}}', 2, '"getHostByName" is not supported'),
    ("{{if 1}}{{$v := 1}}{{end}}{{$v}}", 2, '1:29: undefined variable "$v"'),
    ('{{.a["x"]}}', 2, "1:5: bad character"),
    ("{{break}}", 2, "outside {{range}}"),
    ("{{" + "(" * 9999, 2, "limit of 200 levels"),
    ("{{if 1}}" * 9999, 2, "limit of 200 levels"),
    ("\n {{.name.first}}", 1, "2:9: can't evaluate field first in type string"),
    ("{{upper .id}}", 1, "1:9: wrong type for argument 1 of upper: expected string, got int64"),
    ("{{trim 1 2}}", 1, "wrong number of args for trim: want 1 got 2"),
    ("{{lt .id 50.5}}", 1, "incompatible types for comparison"),
    ('{{print (fail "why")}}', 1, "1:10: error calling fail: why"),
    ('{{mustToDate "2006-01" "2024-13"}}', 1, "month out of range"),
    ('{{regexMatch "(?P<1>a)" "a"}}', 1, "regular expression '(?P<1>a)'"),
    ('{{regexMatch "a(?i)+" "a"}}', 1, "regular expression 'a(?i)+'"),
    ('{{template "x"}}', 1, 'template "x" not defined'),
    ('{{define "x"}}{{template "x"}}{{end}}{{template "x"}}', 1, "limit of 3000 levels"),
    (CYCLE + "{{$d}}", 1, "limit of 3000 levels"),
    (CYCLE + "{{toJson $d}}", 1, "limit of 3000 levels"),
    (CYCLE + "{{deepCopy $d}}", 1, "limit of 3000 levels"),
    ("{{until 9000000000000000000}}", 1, "memory limit of 512 MiB"),
    ('{{repeat 9000000000000000000 "abc"}}', 1, "limit of 128 MiB"),
]


def render(culvert, source, data=DATA, status=0):
    return culvert("eval", "gotemplate", source, stdin=json.dumps(data), status=status)


@pytest.mark.parametrize(("source", "text"), RENDERED)
def test_renders_as_go_does(culvert, source, text):
    culvert.env["TZ"] = "Europe/Paris"
    assert render(culvert, source).stdout == text + "\n"


@pytest.mark.parametrize(("source", "status", "message"), REFUSED, ids=range(len(REFUSED)))
def test_errors_name_the_cause_and_the_place(culvert, source, status, message):
    result = render(culvert, source, status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_struct_is_indented_like_any_value(culvert):
    culvert.write("in.txt", "{}\n")
    indent = processor("field.set", field=".Payload.After.a", value="{{toPrettyJson .Payload}}")
    result = culvert.run(pipeline(LINES, processors=[DECODE, indent]), "--once")
    assert afters(result.records) == [{"a": '{\n  "before": null,\n  "after": {}\n}'}]


def test_floats_read_back_the_same(culvert):
    rng = random.Random(1)
    numbers = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30) for _ in range(2000)]
    printed, encoded = render(culvert, '{{join " " .}}\n{{toJson .}}', numbers).stdout.splitlines()
    assert list(map(float, printed.split())) == numbers
    assert json.loads(encoded, parse_int=float) == numbers


@pytest.mark.parametrize("read", ['{{env "KEY"}}', '{{"KEY" | env}}', '{{expandenv "a$KEY"}}'])
@pytest.mark.parametrize("place", ["query", "body"])
def test_a_variable_that_a_request_sends_is_a_secret(culvert, serve, read, place):
    api = serve(lambda request: Reply(request.target + request.body.decode(), status=500))
    culvert.env["KEY"] = "canary12345"
    culvert.write("in.txt", "{}\n")
    query, body = (read, "b") if place == "query" else ("q", read)
    url = f"{api.url}/?key={query}"
    hook = processor("webhook.http", request_url=url, request_method="POST", request_body=body)
    stderr = culvert.run(pipeline(LINES, processors=[hook]), "--once", status=1).stderr
    assert "***" in stderr and "canary" not in stderr
