"""Replies in each format, as records."""

import gzip
import json

import pytest

from support.api import Reply, in_turn

ROWS = [{"a": "1", "b": "é"}, {"a": "2", "b": ""}]
JSONL = '{"a":"1","b":"é"}\r\n\r\n{"a":"2","b":""}'.encode()
CSV = "a,b\r\n1,é\r\n2,\r\n"


@pytest.fixture
def pull(culvert, serve):
    def run(content_type, *bodies, path="/", status=0, **stream):
        api = serve(in_turn(*(Reply(b, headers={"content-type": content_type}) for b in bodies)))
        pipeline = {
            "http": {"retry": {"attempts": 2, "delay": "1ms"}},
            "streams": {"s": {"request": {"url": api.url + path}, **stream}},
        }
        result = culvert.run(pipeline, status=status)
        result.requests = len(api.requests)
        return result

    return run


@pytest.mark.parametrize(
    ("content_type", "path", "body"),
    [
        ("application/vnd.api+json", "/x.csv", "\ufeff" + json.dumps(ROWS)),
        ("text/plain", "/", " " + json.dumps(ROWS)),
        ("application/x-ndjson", "/", JSONL),
        ("application/gzip", "/x.JSONL.gz", gzip.compress(JSONL[:15]) + gzip.compress(JSONL[15:])),
        ("Text/CSV; charset=latin1", "/", CSV.encode("cp1252")),
        ("application/octet-stream", "/x.tsv", CSV.replace(",", "\t").encode("utf-16")),
        ("application/yaml", "/", "- {a: '1', b: é}\n- {a: '2', b: ''}"),
        ("text/event-stream", "/", "".join(f": hi\ndata: {json.dumps(r)}\n\n" for r in ROWS)),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" in value else "",
)
def test_each_format_gives_the_same_records(pull, content_type, path, body):
    assert pull(content_type, body, path=path).records == ROWS


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<r a="1"><b k="v"> x </b><c/></r>', {"@a": "1", "b": {"@k": "v", "$text": "x"}, "c": {}}),
        ("<r>a<b/>c<d/><b>1</b></r>", {"$text": ["a", "c"], "b": [{}, {"$text": "1"}], "d": {}}),
        ('<r xmlns:p="u" p:k="v"><p:b/></r>', {"@xmlns:p": "u", "@k": "v", "b": {}}),
        ("<r> a<!-- -->&amp; <![CDATA[<b> ]]> </r>", {"$text": "a& <b> "}),
        (b"<?xml version='1.0' encoding='windows-1252'?><r>\x80</r>", {"$text": "€"}),
    ],
)
def test_xml(pull, body, expected):
    assert pull("application/atom+xml", body).records == [expected]


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("text/plain", b"\xef\xbb\xbfa\xff\nb", "a\ufffd\nb\n"),
        ('text/plain; charset="ISO-8859-1"', b"\x80", "€\n"),
        ("text/plain", b"", "\n"),
        ("text/csv", b"", ""),
        ("application/jsonl", b"", ""),
    ],
)
def test_text_and_empty_bodies(pull, content_type, body, expected):
    assert pull(content_type, body).stdout == expected


ENTITIES = "<!ENTITY e0 'lol'>" + "".join(
    f"<!ENTITY e{i + 1} '{f'&e{i};' * 30}'>" for i in range(9)
)
FAULTS = {
    "not JSON": ("application/json", "", 2),
    "line 2": ("application/jsonl", "1\n{\n3\n", 2),
    "line 3 has 1 value": ("text/csv", "a,b\n1,2\n3\n", 2),
    "mismatched tag": ("text/xml", "<a><b></a>", 2),
    "external entity": ("text/xml", '<!DOCTYPE r [<!ENTITY e SYSTEM "p.yaml">]><r>&e;</r>', 2),
    "2 documents": ("text/yaml", "a: 1\n---\na: 2\n", 2),
    "cut short": ("application/json", gzip.compress(b"[1]")[:-3], 2),
    "leads to a number": ("application/json", "5", 1),
    "limit of 1000 levels": ("application/json", "[" * 5000 + "]" * 5000, 1),
    "limit of 200 levels": ("text/xml", "<a>" * 5000, 1),
    "limit of 100 times": ("text/xml", f"<!DOCTYPE r [{ENTITIES}]><r>&e9;</r>", 1),
    "limit of 500 times": ("application/json", gzip.compress(b" " * 2**22) * 40, 1),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_body_gives_no_record_and_only_a_malformed_one_is_retried(pull, message):
    content_type, body, requests = FAULTS[message]
    result = pull(content_type, body, status=1)
    assert message in result.stderr
    assert (result.stdout, result.requests) == ("", requests)


@pytest.mark.parametrize(
    ("content_type", "items", "head", "row", "between", "tail"),
    [
        ("application/json", "$.a[1].b", '{"a":[0,{"b":[', '{"@n":"%s"}', " ,\n", "]}]}"),
        ("application/jsonl", "$", "", '{"@n":"%s"}', "\n", ""),
        ("text/csv", "$[*]", "@n\n", '"%s"', "\r\n", ""),
        ("text/xml", "$.b", "<a>", '<b n="%s"/>', "", "</a>"),
    ],
)
def test_a_huge_reply_is_checked_before_use(pull, content_type, items, head, row, between, tail):
    values = [f"{n}],{'é' * (n % 900)}" for n in range(4000)]
    rows = [row % value for value in values]
    broken = [*rows[:-9], rows[-9].replace('"', '""', 1), *rows[-8:]]
    bodies = [head + between.join(them) + tail for them in (broken, rows)]
    result = pull(content_type, *bodies, items=items)
    assert (result.records, result.requests) == ([{"@n": value} for value in values], 2)
