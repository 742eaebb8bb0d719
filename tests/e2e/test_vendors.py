"""Every way in, against servers that behave as five vendors' APIs do."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.api import Reply, in_turn
from support.binary import ROOT
from support.descriptions import COUNT, FLAG, LIST, TEXT, document, get, members
from support.vendors import github, salesforce, shopify, shopify_graphql, stripe, twilio

QUERY = "/services/data/v61.0/query?q=SELECT+Id+FROM+Lead"
MESSAGES = "/2010-04-01/Accounts/AC1/Messages.json"
LISTS = [
    (github, "/orgs/o/repos"),
    (github, "/orgs/o/dependabot/alerts"),
    (github, "/search/issues?q=x"),
    (github, "/actions/runs?per_page=100"),
    (stripe, "/v1/charges?limit=40"),
    (stripe, "/v1/charges/search?query=x&limit=40"),
    (shopify, "/admin/api/2025-01/products.json?status=active"),
    (salesforce, QUERY),
    (salesforce, "/services/data/v61.0/jobs/query/750/results"),
    (twilio, MESSAGES),
    (twilio, "/v1/Messages?PageSize=40&Page=0"),
]


def things(count):
    return [{"id": f"x{n}"} for n in range(count)]


@pytest.mark.parametrize(("vendor", "target"), LISTS)
def test_a_url_gives_the_whole_list_also_once_it_has_grown(culvert, serve, vendor, target):
    items = []
    url = serve(vendor(items)).url + target
    pipelines = set()
    for count in 0, 3, 131:
        items[:] = things(count)
        assert culvert("run", url).records == items
        pipelines.add(culvert("init", url).stdout)
    for pipeline in pipelines:
        assert culvert.run(pipeline).records == items


def test_stripe_pages_backwards(culvert, serve):
    url = serve(stripe(things(50))).url + "/v1/events?ending_before=x35"
    assert sorted(culvert("run", url).records, key=lambda r: int(r["id"][1:])) == things(35)


def graphql(url, verb, as_store=False):
    query = {"query": verb + "($id: ID) { thing(id: $id) }", "variables": {"id": "{{item.id}}"}}
    call = {"url": url, "method": "POST", "json": query}
    stream = {"to": {"request": call}} if as_store else {"request": call}
    return {
        "http": {"retry": {"delay": "1ms", "max_delay": "20ms"}},
        "streams": {"s": {"from": "in.jsonl", **stream}},
    }


@pytest.mark.parametrize("way", [("query",), ("mutation",), ("mutation", True)])
def test_throttled_graphql_calls_wait_for_their_points(culvert, serve, way):
    accepted, items = [], things(20)
    culvert.write("in.jsonl", "\n".join(map(json.dumps, items)))
    culvert.run(graphql(serve(shopify_graphql(accepted, rate=5000)).url, *way))
    assert sorted(accepted, key=items.index) == items


@pytest.mark.parametrize(
    ("code", "data", "way", "status", "requests"),
    [
        ("INTERNAL_SERVER_ERROR", {}, ("query",), 0, 2),
        ("INTERNAL_SERVER_ERROR", {}, ("mutation", True), 0, 2),
        ("INTERNAL_SERVER_ERROR", {}, ("mutation",), 1, 1),
        ("THROTTLED", {"data": None}, ("query",), 0, 2),
        ("THROTTLED", {"data": None}, ("mutation",), 1, 1),
        ("MAX_COST_EXCEEDED", {}, ("query",), 1, 1),
    ],
)
def test_a_graphql_fault_with_status_200(culvert, serve, code, data, way, status, requests):
    api = serve(in_turn({"errors": [{"extensions": {"code": code}}]} | data, {"data": 1}))
    culvert.write("in.jsonl", '{"id": 1}')
    assert code in culvert.run(graphql(api.url, *way), status=status).stderr
    assert len(api.requests) == requests


PAGED = {"page": COUNT, "per_page": COUNT}
LINK = {"headers": {"Link": {}}}
AFTER = {"after": TEXT | {"description": "A cursor, as given in the [Link header](…)."}}
SEARCH = get("s", members(total_count=COUNT, incomplete_results=FLAG, items=LIST), PAGED)
RUNS = get("s", members(total_count=COUNT, workflow_runs=LIST), PAGED, **LINK)
STRIPE = {"data": LIST, "has_more": FLAG, "object": TEXT, "url": TEXT}
TWILIO = {"PageSize": COUNT | {"maximum": 1000}, "Page": COUNT | {"minimum": 0}, "PageToken": TEXT}
# Each operation as its vendor's document describes it.
OPERATIONS = {
    "/orgs/o/repos": (github, get("s", LIST, PAGED, **LINK)),
    "/orgs/o/dependabot/alerts": (github, get("s", LIST, AFTER | {"per_page": COUNT})),
    "/search/issues": (github, SEARCH),
    "/actions/runs": (github, RUNS),
    "/v1/charges": (
        stripe,
        get(
            "s", members(**STRIPE), {"ending_before": TEXT, "limit": COUNT, "starting_after": TEXT}
        ),
    ),
    "/v1/charges/search": (
        stripe,
        get("s", members(**STRIPE, next_page=TEXT), {"limit": COUNT, "page": TEXT}),
    ),
    MESSAGES: (twilio, get("s", members(messages=LIST, end=COUNT, next_page_uri=TEXT), TWILIO)),
    "/v1/Messages": (
        twilio,
        get("s", members(messages=LIST, meta=members(next_page_url=TEXT)), TWILIO),
    ),
}


@pytest.mark.parametrize("path", OPERATIONS)
def test_a_document_gives_the_whole_list(culvert, serve, path):
    items, (vendor, operation) = [], OPERATIONS[path]
    description = document(serve(vendor(items)).url, {path: operation})
    for count in 0, 100, 231:
        items[:] = things(count)
        assert culvert.run(description).records == items


@pytest.mark.parametrize("path", ["/search/issues", "/actions/runs"])
def test_a_list_that_github_caps_is_no_success(culvert, serve, path):
    api = serve(github(things(1001)))
    by_url = culvert("run", f"{api.url}{path}?per_page=100", status=1)
    described = culvert.run(document(api.url, {path: OPERATIONS[path][1]}), status=1)
    assert by_url.records == described.records == things(1000) and "1001" in by_url.stderr


@pytest.mark.parametrize(
    "first",
    [
        Reply({}, 202),
        Reply({"status": "pending"}, 202),
        {"total_count": 1, "incomplete_results": True, "items": things(1)},
    ],
)
def test_github_is_asked_until_it_has_the_answer(culvert, serve, first):
    assert culvert("run", serve(in_turn(first, things(2))).url).records == things(2)


@pytest.mark.parametrize(
    ("reply", "args", "words"),
    [
        (Reply({"message": "Git Repository is empty."}, 409), [], "Repository is empty"),
        ({"sha": "a", "tree": things(2), "truncated": True}, [], "$.truncated is true"),
        ({"total_commits": 251, "commits": things(2), "files": []}, [], "total_commits is 251"),
        ({"totalSize": 9, "done": True, "records": []}, [], "$.totalSize is 9"),
        ({"totalSize": 2, "done": False, "records": things(2)}, [], "$.done is false"),
    ],
)
def test_a_reply_that_is_not_the_whole_list(culvert, serve, reply, args, words):
    assert words in culvert("run", serve(in_turn(reply)).url, *args, status=1).stderr


@pytest.mark.parametrize(
    "record",
    [
        {"id": "a1", "files": {}, "history": things(1), "truncated": False},
        {"sha": "a1", "node_id": "C_1", "parents": things(1), "stats": {"total": 12}},
        {"id": "in_1", "lines": {"object": "list", "data": things(1), "has_more": True}},
        {"customer": {"id": 1, "addresses": things(2)}},
        {"attributes": {"type": "Lead"}, "Id": "00Q", "Tags__c": ["a"]},
        {"sid": "RM1", "video_codecs": ["VP8", "H264"]},
    ],
)
def test_a_record_is_not_taken_for_a_list_in_it(culvert, serve, record):
    assert culvert("run", serve(in_turn(record)).url + "/x/1").records == [record]


@pytest.mark.parametrize(
    ("vendor", "target"),
    [
        (github, "/orgs/o/repos"),
        (stripe, "/v1/customers"),
        (shopify, "/admin/api/2025-01/products.json?status=active"),
        (salesforce, QUERY),
        (twilio, MESSAGES),
    ],
)
def test_the_drasi_examples(culvert, serve, vendor, target):
    items = []
    api, config = serve(vendor(items)), ROOT / f"examples/drasi/{vendor.__name__}.yaml"
    for name in "REPOS", "CUSTOMERS", "PRODUCTS", "QUERY", "MESSAGES":
        culvert.env[f"{name}_URL"] = api.url + target
    secrets = "GITHUB_TOKEN SHOPIFY_TOKEN STRIPE_KEY TWILIO_SID TWILIO_TOKEN SALESFORCE_CLIENT_ID"
    culvert.env |= dict.fromkeys([*secrets.split(), "SALESFORCE_CLIENT_SECRET"], "hush-hush")
    culvert.env["TOKEN_URL"] = api.url + "/services/oauth2/token"
    for count in 0, 500, 501:
        more = {"owner": {"id": 1}, "attributes": {"type": "Lead"}}
        items[:] = [{"id": n, "Id": n, "sid": n, **more} for n in map(str, range(count))]
        elements = [line["element"] for line in culvert("run", config).records]
        ids = [e["id"].removeprefix("repo-") for e in elements if e["type"] == "node"]
        assert ids == [item["id"] for item in items]


def test_the_github_examples(culvert, serve):
    repos = [{"id": n, "name": f"r{n}", "owner": {"id": 1, "login": "o"}} for n in range(101)]
    issues = [{"id": n, "updated_at": "2026-03-01T00:00:00Z"} for n in range(201)]
    lists = {"/orgs/o/repos": repos, "/repos/o/r100/issues": issues}
    url = serve(lambda request: github(lists.get(request.path, []))(request)).url
    for name, value in {"GITHUB_API": url, "GITHUB_TOKEN": "hush", "GITHUB_ORG": "o"}.items():
        culvert.env |= {name: value, f"METEOR_{name}": value, "METEOR_ORG": "o"}
    culvert.run((ROOT / "examples/github-issues.yaml").read_text().replace("10/s", "9999/s"))
    with closing(sqlite3.connect(culvert.folder / "github.db")) as db:
        counts = "SELECT (SELECT count(*) FROM repos), (SELECT count(*) FROM issues)"
        assert db.execute(counts).fetchone() == (101, 201)
    (culvert.folder / "github.db").unlink()
    culvert("run", ROOT / "examples/meteor/github.yaml")
    lines = (culvert.folder / "github.ndjson").read_text().splitlines()
    assert sum(json.loads(line)["entity"]["type"] == "repository" for line in lines) == 101


def test_an_expired_query_locator_fails_the_run_and_the_next_starts_over(culvert, serve):
    items, expired = things(100), Reply([{"errorCode": "INVALID_QUERY_LOCATOR"}], 400)
    first = {"done": False, "records": items[:9], "nextRecordsUrl": "/query/0r8-9"}
    api = serve(in_turn(first, expired))
    paginate = {"type": "next-url", "next_url_path": "$.nextRecordsUrl"}
    stream = {"request": api.url + QUERY, "items": "$.records", "paginate": paginate}
    content = {"streams": {"leads": stream | {"to": "out.jsonl"}}}
    assert "INVALID_QUERY_LOCATOR" in culvert.run(content, status=1).stderr
    api.handler = lambda request: expired if "0r8" in request.path else salesforce(items)(request)
    assert "starts again" in culvert.run(content).stderr
    assert list(map(json.loads, (culvert.folder / "out.jsonl").read_text().splitlines())) == items
