"""The limits on records, replies, paths and templates, each just below and just past."""

import gzip
import json
import subprocess

import pytest

from support.api import Reply
from support.caps import capped

MIB = 2**20
RECORD = 256 * MIB
QUIET = {"stdout": subprocess.DEVNULL}


def nested(levels, opener="[", closer="]"):
    return opener * levels + "1" + closer * levels


def filled(size, head="", tail=""):
    """Chunks of exactly that many bytes."""
    count, rest = divmod(size - len(head) - len(tail), MIB)
    return [head.encode(), *[b"x" * MIB] * count, b"x" * rest, tail.encode()]


def aliases(count):
    return f"a: &a {'x' * (MIB - 1000)}\nb: [{'*a,' * count}]"


def entities(count):
    return f"<!DOCTYPE r [<!ENTITY e '{'x' * 8192}'>]><r>{'&e;' * count}</r>"


def squeezed(mebibytes):
    """Blank lines, which deflate shrinks over 1,000 times."""
    return [gzip.compress(b" " * (MIB - 1) + b"\n")] * mebibytes


def row(values):
    return ",".join(map(str, range(values))) + "\n" + "," * (values - 1) + "x\n"


# What is limited: the format, the items path, a maker of bodies, its argument just below and just
# past, the words of the error, and the MiB that a run may take.
REPLIES = {
    "JSON nesting": ("json", "$", nested, 1000, 1001, "1000 levels", 32),
    "sliced nesting": (
        *("json", "$.a", lambda n: f'{{"a":["{"x" * 3 * MIB}",{nested(n - 2)},1]}}'),
        *(1000, 1001, "1000 levels", 64),
    ),
    "nesting of lines": ("jsonl", "$", lambda n: nested(n - 1), 1000, 1001, "1000 levels", 32),
    "unclosed JSON": ("json", "$", lambda n: "[" * n if n else "[]", 0, 9 * MIB, "1000 levels", 32),
    "XML nesting": ("xml", "$", lambda n: nested(n, "<a>", "</a>"), 200, 201, "200 levels", 32),
    "YAML nesting": ("yaml", "$", nested, 200, 201, "200 levels", 32),
    "YAML aliases": ("yaml", "$", aliases, 128, 129, "128 MiB", 1024),
    "YAML size": ("yaml", "$", lambda n: filled(n, "[] #"), 16 * MIB, 16 * MIB + 1, "16 MiB", 64),
    "XML entities": ("xml", "$", entities, 1000, 1030, "100 times", 160),
    "gzip files": ("jsonl", "$", squeezed, 120, 136, "500 times", 32),
    "CSV values": ("csv", "$", row, 10**6, 10**6 + 1, "1000000 values", 512),
    "a sliced record": (
        *("json", "$", lambda n: filled(n + 2, '["', '"]')),
        *(RECORD, RECORD + 1, "256 MiB", 2560),
    ),
    "an unsliced reply": (
        *("json", "$.a[0:]", lambda n: filled(n, '{"a":[],"b":"', '"}')),
        *(RECORD, RECORD + 1, "256 MiB", 1280),
    ),
}


def pull(culvert, serve, body, caps, status, **stream):
    chunks = [body.encode()] if isinstance(body, str) else body
    api = serve(lambda _: Reply(chunks=chunks))
    pipeline = {"streams": {"s": {"request": {"url": api.url}, **stream}}, "to": "none"}
    result = culvert.run(pipeline, status=status, **capped(caps))
    assert len(api.requests) == 1  # another try could not help
    return result.stderr


@pytest.mark.parametrize("name", REPLIES)
def test_replies(culvert, serve, name):
    form, items, make, below, past, words, caps = REPLIES[name]
    stream = {"format": form, "items": items, "steps": [{"map": "{{index}}"}]}
    pull(culvert, serve, make(below), caps, 0, **stream)
    assert f"limit of {words}" in pull(culvert, serve, make(past), caps, 1, **stream)


@pytest.mark.parametrize(
    ("form", "head", "tail"),
    [
        ("jsonl", '"', '"'),
        ("sse", "data:", "\n\n"),
        ("csv", 'a\n"', '"'),
        ("xml", "<r><a>", "</a></r>"),
        ("json", '{"a":[1],"outside":"', '"}'),
    ],
)
def test_a_record_that_ends_just_in_time_or_never(culvert, serve, form, head, tail):
    stream = {"format": form, "items": "$.a" if form in ("xml", "json") else "$"}
    stream["steps"] = [{"map": "{{index}}"}]
    pull(culvert, serve, filled(RECORD - 64, head, tail), 3584, 0, **stream)

    assert "256 MiB" in pull(culvert, serve, filled(RECORD + 64, head), 640, 1, **stream)


@pytest.mark.parametrize("source", [{"url": "in", "format": "text"}, {"lines": "in"}])
def test_a_line_of_a_file(culvert, source):
    pipeline = {"streams": {"s": {"from": source}}, "to": "none"}
    for size, status in [(RECORD, 0), (RECORD + 1, 1)]:
        with (culvert.folder / "in").open("wb") as sparse:
            sparse.seek(size)
            sparse.write(b"\n")
        result = culvert.run(pipeline, "--once", "--restart", status=status, **capped(1280))
        assert ("limit of 256 MiB" in result.stderr) == bool(status)


def wildcards(count):
    return "$[" + ",".join("*" * count) + "]"


def looking_in_vain(count):
    return "$[" + ",".join(["1000000"] * count) + "]"


def each_twice(body):
    return lambda _: "{{#each a}}{{#each @root.b}}" + body + "{{/each}}{{/each}}"


def lists(a, b, text=""):
    return {"a": [0] * a, "b": [0] * b, "s": text}


# The language, makers of its source and of the input, their argument just below and just past, and
# the status and words of the error.
PROGRAMS = {
    "filters": ("jsonpath", lambda n: "$" + "[?@" * n + "]" * n, None, 100, 101, 2, "100 levels"),
    "parentheses": (
        *("jsonpath", lambda n: f"$[?{'(' * (n - 1)}@{')' * (n - 1)}]", None),
        *(100, 101, 2, "100 levels"),
    ),
    "segments": ("jsonpath", lambda n: "$" + ".*" * n, None, 4000, 4001, 2, "4000 segments"),
    "repeats": (
        *("jsonpath", lambda n: f"$[?match(@, 'a{{{n}}}')]", None),
        *(65535, 65536, 2, "too big"),
    ),
    "visits": ("jsonpath", looking_in_vain, lambda _: [0] * 99_999, 1100, 1101, 1, "may visit"),
    "matches": ("jsonpath", wildcards, lambda _: [0] * 10**5, 500, 501, 1, "50000000 matches"),
    "blocks": (
        *("handlebars", lambda n: nested(n, "{{#if a}}", "{{/if}}"), None),
        *(256, 257, 2, "256 levels"),
    ),
    "else ifs": (
        *("handlebars", lambda n: "{{#if a}}" + "{{else if a}}" * (n - 1) + "{{/if}}", None),
        *(256, 257, 2, "256 levels"),
    ),
    "calls": (
        *("handlebars", lambda n: "{{" + nested(n, "(not ", ")") + "}}", None),
        *(256, 257, 2, "256 levels"),
    ),
    "rounds": ("handlebars", each_twice(""), lambda n: lists(n, 4999), 4000, 4001, 1, "rounds"),
    "text": (
        *("handlebars", each_twice("{{@root.s}}"), lambda n: lists(1, n, "x" * MIB)),
        *(256, 257, 1, "256 MiB"),
    ),
    "output": ("jsonpath", wildcards, lambda _: ["x" * (MIB - 4)], 512, 513, 1, "512 MiB"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_paths_and_templates(culvert, name):
    language, source, document, below, past, status, words = PROGRAMS[name]

    def run(size, **options):
        stdin = json.dumps(document(size) if document else {})
        caps = capped(1280 if document else 32)
        return culvert("eval", language, source(size), stdin=stdin, **options, **QUIET, **caps)

    run(below)
    assert words in run(past, status=status).stderr


@pytest.mark.parametrize(
    "member", ["lookup ../list @index", "lookup ../table this.[0]", "../table.[199999]"]
)
def test_lookups_in_a_loop_stay_in_proportion(culvert, member):
    names = [str(n) for n in range(200_000)]
    document = json.dumps({"list": [[n] for n in names], "table": {n: [n] for n in names}})
    source = "{{#each list}}{{" + member + "}}{{/each}}"
    result = culvert("eval", "handlebars", source, stdin=document, **capped(200, 2))
    assert (
        result.stdout == "".join(f"[{n if 'lookup' in member else 199999}]" for n in names) + "\n"
    )


def test_the_memory_of_a_pattern(culvert):
    """Each turn of this group takes 24 bytes. Patterns from the document share the memory."""

    def run(mebibytes, status):
        patterns = [f"(a|b{n})*" for n in range(3)]
        document = json.dumps({"text": "a" * (mebibytes * MIB // 24), "patterns": patterns})
        path = "$.patterns[?match($.text, @)]"
        return culvert("eval", "jsonpath", path, stdin=document, status=status, **capped(400, 5))

    assert len(run(255, 0).records[0]) == 3
    assert "limit of 256 MiB" in run(257, 1).stderr
