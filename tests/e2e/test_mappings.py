"""Streams and stores whose request is an operation; grouping; the two classes of error."""

import json
import random
import shutil

import pytest

from support.api import Reply, in_turn
from support.binary import ROOT
from support.descriptions import document, parts
from support.lists import QUICK

FIELDS = {"id": {"type": "integer", "required": True}, "qty": "integer", "note": {"nullable": True}}
LISTING = {"offset": {"required": True}, "since": {}, "Tenant": "header", "Token": "header"}
PATHS = {
    "/orders": {
        "get": {"name": "list", "parameters": LISTING},
        "post": {"name": "place", "body": {"fields": FIELDS | {"lines": "array"}}},
        "/{id}": {"put": {"name": "put", "body": {"fields": FIELDS}}, "delete": "remove"},
    }
}
PLACE = {"from": "-", "operation": "place", "with": {"id": "{{input.id}}"}}


def pipeline(api, stream, **top):
    tree = {"base_url": api.url, "paths": PATHS, **QUICK}
    return {"api": tree, "streams": {"s": stream}, **top}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def saved(culvert, name):
    return [json.loads(line) for line in (culvert.folder / name).read_text().splitlines()]


def test_the_invoices_example(culvert, serve, postgres):
    def handler(request):
        assert request.headers["authorization"] == "Bearer hush-hush"
        (_, _, number), (_, _, total), scan = parts(request)
        assert scan == ("scan", f"{number.decode()}.pdf", b"%PDF\0" + number)
        if total.startswith(b"-"):
            return Reply({"message": f"{total.decode()} is negative"}, 422)
        return Reply({"id": len(number)}, 201, {"Location": request.path})

    shutil.copytree(ROOT / "examples/invoices", culvert.folder, dirs_exist_ok=True)
    (culvert.folder / "scans").mkdir()
    postgres.execute("CREATE TABLE invoices (number text, customer text, total numeric, scan text)")
    for number, total in ("A", "1.50"), ("BB", "-2.00"), ("CCC", "3"):
        culvert.write(f"scans/{number}.pdf", b"%PDF\0" + number.encode())
        postgres.execute(
            f"INSERT INTO invoices VALUES ('{number}', 'R/D', {total}, '{number}.pdf')"
        )
    api = serve(handler)
    culvert.env |= {"BILLING_URL": api.url, "BILLING_TOKEN": "hush-hush"}
    culvert.env["DATABASE_URL"] = postgres.url
    culvert("run", "pipeline.yaml")
    where = "/customers/R%2FD/invoices"
    assert postgres.rows("SELECT * FROM filed ORDER BY 1") == [
        {"number": "A", "id": 1, "location": where},
        {"number": "CCC", "id": 3, "location": where},
    ]
    assert postgres.rows("SELECT * FROM refused") == [
        {"number": "BB", "reason": "-2.00 is negative"}
    ]

    postgres.execute(
        "TRUNCATE invoices; INSERT INTO invoices VALUES ('D', 'x', 1, '../billing.yaml')"
    )
    assert "outside the folder scans/" in culvert("run", "pipeline.yaml", status=1).stderr
    assert (len(api.requests), len(postgres.rows("SELECT * FROM dead_letters"))) == (3, 1)


def test_a_row_that_lacks_a_required_value_is_not_sent(culvert, serve):
    api = serve(in_turn({}))
    given = {name: f"{{{{input.{name}}}}}" for name in FIELDS}
    stream = PLACE | {"with": given, "on_error": {"dead_letter": "dead.jsonl"}}
    rows = [{"id": "1", "qty": ""}, {"qty": 2}, {"id": None}, {"id": 4, "qty": None, "note": None}]
    result = culvert.run(pipeline(api, stream), "--concurrency", 1, stdin=lines(rows), status=1)
    assert [request.json for request in api.requests] == [{"id": 1}, {"id": 4, "note": None}]
    assert [letter["record"] for letter in saved(culvert, "dead.jsonl")] == rows[1:3]
    assert "place needs 'id'" in result.stderr


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("operation: plase", "4:16: s: unknown operation 'plase'; did you mean 'place'?"),
        ("operation: remove", "4:16: s: with: 'id' is missing; remove needs it in the path"),
        ("operation: place", "'id' is missing; place needs it in the body"),
        ("request: {operation: place, with: {idd: 1}}", "4:40: s: with: unknown parameter 'idd'"),
        ("request: {operation: place, with: {id: 1, body: 2}}", "which is given whole"),
        ("request: {operation: remove, with: {id: 1, path.id: 2}}", "given twice"),
        ("request: {operation: remove, url: /x}", "'url' comes from the operation"),
        ("request: {with: {}}", "'with' needs an 'operation'"),
        ("{request: /x, group: id}", "'group' needs 'from'"),
    ],
)
def test_check_holds_a_mapping_against_the_tree(culvert, stream, message):
    culvert.write("api.json", {"base_url": "http://127.0.0.1:1", "paths": PATHS})
    file = culvert.write("p.yaml", f"api: api.json\nstreams:\n  s:\n    {stream}")
    assert message in culvert("check", file, status=2).stderr


def test_paging_and_cursors_apply_to_each_input(culvert, serve):
    def handler(request):
        at = {"a": 5, "b": 9}[request.headers["tenant"]]
        return [{"at": at}] if request.query["offset"] == "0" else []

    api = serve(handler)
    stream = {
        "from": culvert.write("in.jsonl", lines([{"t": "a"}, {"t": "b"}])),
        "request": {"operation": "list", "with": {"tenant": "{{input.t}}", "Token": "${TOKEN}"}},
        "paginate": {"type": "offset-limit", "page_size": 1},
        "incremental": {"field": "$.at", "param": "since"},
    }
    for token, expected in ("first", [{"at": 5}, {"at": 9}]), ("second", []):
        api.requests.clear()
        culvert.env["TOKEN"] = token
        assert culvert.run(pipeline(api, stream)).records == expected
    assert {(r.headers["tenant"], r.query["since"]) for r in api.requests} == {
        ("a", "5"),
        ("b", "9"),
    }


@pytest.mark.parametrize("trusted", [False, True])
def test_auth_goes_to_another_server_only_if_it_is_trusted(culvert, serve, trusted):
    home, other = serve(in_turn([])), serve(in_turn([]))
    paths = {"/a": {"get": {}}, "/b": {"get": {"servers": [{"url": other.url}]}}}
    http = {"auth": {"type": "bearer", "token": "t"}, "also_trust": [other.url] * trusted}
    streams = {"a": {"operation": "GET /a"}, "b": {"operation": "GET /b"}}
    culvert.run({"api": document(home.url, paths), "http": http, "streams": streams})
    assert "authorization" in home.requests[0].headers
    assert ("authorization" in other.requests[0].headers) == trusted


def test_settings_lie_in_layers(culvert, serve):
    api = serve(in_turn([]))
    paths = {"/x": {"get": {"http": {"headers": {"C": "op", "D": "op"}}}}}
    tree = {"base_url": "${UNSET}", "headers": dict.fromkeys("ABCD", "api"), "paths": paths}
    http = {"base_url": api.url, "headers": dict.fromkeys("bcd", "top")}
    stream = {"operation": "GET /x", "http": {"headers": {"D": "own"}}}
    culvert.run({"api": tree, "http": http, "streams": {"s": stream}})
    assert [api.requests[0].headers[name] for name in "abcd"] == ["api", "top", "op", "own"]


@pytest.mark.parametrize(
    ("operation", "more", "body"),
    [
        ("put", {}, b'{"id":7,"x":"2"}'),
        ("put", {"body.id": "{{item.x}}"}, b'{"id":2}'),
        ("remove", {}, b""),
    ],
)
def test_the_http_store_calls_an_operation(culvert, serve, operation, more, body):
    api = serve(in_turn({}))
    to = {"request": {"operation": operation, "with": {"id": "{{item.id}}", **more}}}
    culvert.run(pipeline(api, {"from": "-"}, to=to), stdin='{"id":7,"x":"2"}')
    assert [(request.path, request.body) for request in api.requests] == [("/orders/7", body)]


def test_groups_are_whole_in_any_order_and_across_runs(culvert, serve):
    chance = random.Random(8)
    rows = [{"id": chance.randrange(60), "n": n, "pad": "x" * 200} for n in range(2000)]
    expected = {}
    for row in rows:
        expected.setdefault(row["id"], []).append({"n": row["n"]})
    refusals = [Reply("later", 400)]
    api = serve(lambda r: refusals.pop() if refusals and r.json["id"] == rows[20]["id"] else r.json)
    stream = {
        "from": culvert.write("in.jsonl", lines(rows)),
        "group": {"by": "id", "into": "all", "each": {"n": "{{item.n}}"}},
        "operation": "place",
        "with": {"id": "{{input.id}}", "lines": "{{input.all}}"},
        "on_error": {"accept": 0},
    }
    config = pipeline(api, stream, to="out.jsonl")
    culvert.run(config, status=1)
    culvert.run(config)
    assert saved(culvert, "out.jsonl") == [{"id": id, "lines": all} for id, all in expected.items()]
    assert len(api.requests) == len(expected) + 1


def test_null_keys_join_nothing_and_a_missing_key_stops_all(culvert):
    rows = [{"a": 1, "b": None}, {"a": 1, "b": 2}, {"a": 1, "b": None}, {"a": 1, "b": 2}]
    config = {"streams": {"s": {"from": "-", "group": ["a", "b"]}}}
    groups = culvert.run(config, stdin=lines(rows)).records
    assert groups == [rows[n] | {"rows": [rows[n]] * size} for n, size in enumerate((1, 2, 1))]
    result = culvert.run(config, stdin=lines([*rows, {"a": 1}]), status=1)
    assert (result.stdout, "row 5: it has no field 'b'" in result.stderr) == ("", True)


@pytest.mark.parametrize(
    ("on_error", "status"),
    [
        ({}, 1),
        ({"accept": "all"}, 0),
        ({"accept": "all", "accept_no_answer": 1}, 1),
        ({"accept": 1, "accept_no_answer": 2}, 0),
        ({"accept": 0, "accept_no_answer": "all"}, 1),
    ],
)
def test_refusals_and_silences_are_counted_apart(culvert, serve, on_error, status):
    replies = {1: Reply("no", 500), 2: Reply(fault="reset"), 3: Reply(fault="reset"), 4: {}}
    api = serve(lambda request: replies[request.json["id"]])
    retry = {"attempts": 2, "no_answer": {"attempts": 4, "delay": "1ms"}}
    stream = PLACE | {"request": {"idempotent": True}, "http": {"retry": retry, "version": "1.0"}}
    config = pipeline(api, stream, on_error=on_error | {"dead_letter": "dead.jsonl"})
    culvert.run(config, stdin=lines({"id": id} for id in replies), status=status)
    if status == 0:
        assert sorted(r.json["id"] for r in api.requests) == [1] * 2 + [2] * 4 + [3] * 4 + [4]
        assert len(saved(culvert, "dead.jsonl")) == 3
