"""culvert against servers and recordings that other people wrote."""

import base64
import hashlib
import json
from urllib.request import ProxyHandler, build_opener

import pytest

from support.api import Reply
from support.binary import NODE_MODULES
from support.services import certificate, free_port, nginx, service

POSTS = [{"id": n, "title": f'post "{n}" é🙂 <&>', "score": n / 4} for n in range(1, 238)]
COMMENTS = [{"id": n, "postId": 1 + n % 9, "body": f"comment {n}"} for n in range(1, 60)]


def pipeline(http, url, **stream):
    return {"http": http, "streams": {"rows": {"request": {"url": url}, **stream}}}


# GitHub's recorded traffic


@pytest.fixture
def github(serve):
    """github(scenario) replays it, with GitHub's origin changed to this server's throughout."""

    def start(scenario):
        def answer(request):
            asked = (request.method.lower(), request.target, request.json if request.body else "")
            for call in api.calls:
                if asked != (call["method"], call["path"], call["body"]):
                    continue
                if request.headers["authorization"] != call["reqheaders"]["authorization"]:
                    return Reply({"message": "Bad credentials"}, 401)
                headers = {name: str(value) for name, value in call["headers"].items()}
                return Reply(call["response"], call["status"], headers)
            return Reply({"message": "Not Found"}, 404)

        api = serve(answer)
        folder = NODE_MODULES / "@octokit/fixtures/scenarios/api.github.com" / scenario
        recording = (folder / "normalized-fixture.json").read_text()
        api.calls = json.loads(recording.replace("https://api.github.com", api.url))
        token = api.calls[0]["reqheaders"]["authorization"]
        auth = {"type": "api-key", "location": "header", "name": "Authorization", "value": token}
        api.http = {"base_url": api.url, "auth": auth}
        return api

    return start


def test_github_link_pages_lead_to_another_path(culvert, github):
    api = github("paginate-issues")
    paginate = {"type": "link-header", "page_size_param": "per_page", "page_size": 3}
    url = "/repos/octokit-fixture-org/paginate-issues/issues"
    issues = culvert.run(pipeline(api.http, url, paginate=paginate)).records
    assert [issue["number"] for issue in issues] == list(range(13, 0, -1))
    assert issues == [issue for call in api.calls for issue in call["response"]]


def test_github_link_pages_through_a_drasi_config(culvert, github):
    api = github("paginate-issues")
    culvert.env["TOKEN"] = api.http["auth"].pop("value")
    template = {"id": "{{item.number}}", "labels": ["Issue"], "properties": {"t": "{{item.title}}"}}
    endpoint = {
        "url": api.url + api.calls[0]["path"],
        "auth": api.http["auth"] | {"value_env": "TOKEN"},
        "pagination": {"type": "link-header"},
        "response": {"mappings": [{"elementType": "node", "template": template}]},
    }
    nodes = [line["element"] for line in culvert.run({"endpoints": [endpoint]}).records]
    assert [(node["id"], node["properties"]) for node in nodes] == [
        (str(number), {"t": f"Test issue {number}"}) for number in range(13, 0, -1)
    ]


def test_github_search_query_is_encoded_as_recorded(culvert, github):
    api = github("search-issues")
    query = {"q": "sesame repo:octokit-fixture-org/search-issues"}
    request = {"url": "/search/issues", "query": query}
    result = culvert.run(pipeline(api.http, "", request=request, items="$.items"))
    assert result.records == api.calls[0]["response"]["items"]


@pytest.mark.parametrize("index, status", [(1, 301), (3, 307)])
def test_github_redirects_keep_the_token_and_the_body(culvert, github, index, status):
    api = github("rename-repository")
    moved, final = api.calls[index : index + 2]
    assert moved["status"] == status
    request = {"url": moved["path"], "method": moved["method"].upper()}
    request |= {"json": moved["body"]} if moved["body"] else {}
    assert culvert.run(pipeline(api.http, "", request=request)).records == [final["response"]]


def test_github_error_is_quoted_and_not_retried(culvert, github):
    api = github("errors")
    request = {"url": api.calls[0]["path"], "method": "POST", "json": api.calls[0]["body"]}
    result = culvert.run(pipeline(api.http, "", request=request), status=1)
    assert "422" in result.stderr and "Validation Failed" in result.stderr
    assert len(api.requests) == 1


# json-server


@pytest.fixture(scope="module")
def json_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("json-server"), free_port()
    (folder / "db.json").write_text(json.dumps({"posts": POSTS, "comments": COMMENTS}))
    program = NODE_MODULES / ".bin/json-server"
    with service([program, "db.json", "-q", "-H", "127.0.0.1", "-p", port], port, folder):
        yield {"base_url": f"http://127.0.0.1:{port}"}


@pytest.mark.parametrize("size", [10, 79, 500])  # the last page is short, full, or the only one
@pytest.mark.parametrize(
    "url, paginate",
    [
        ("/posts", {"type": "offset-limit", "offset_param": "_start", "limit_param": "_limit"}),
        ("/posts", {"type": "page-number", "page_param": "_page", "page_size_param": "_limit"}),
        ("/posts?_page=1", {"type": "link-header", "page_size_param": "_limit"}),
    ],
    ids=["offset", "page", "link"],
)
def test_json_server_paging(culvert, json_server, url, paginate, size):
    result = culvert.run(pipeline(json_server, url, paginate=paginate | {"page_size": size}))
    assert result.records == POSTS


def test_json_server_ignoring_a_wrong_paging_parameter_fails_the_run(culvert, json_server):
    paginate = {"type": "page-number", "page_param": "pg", "page_size_param": "_limit"}
    wrong = pipeline(json_server, "/posts", paginate=paginate | {"page_size": 10})
    assert culvert.run(wrong, status=1).records == POSTS[:10]


def test_json_server_children_keep_their_parents_order(culvert, json_server):
    streams = {
        "posts": {"request": {"url": "/posts", "query": {"id_lte": "12"}}, "to": "none"},
        "comments": {
            "from": "posts",
            "request": {"url": "/posts/{{input.id}}/comments?_page=1&_limit=2"},
            "paginate": {"type": "link-header"},
        },
    }
    result = culvert.run({"http": json_server, "streams": streams})
    assert result.records == sorted(COMMENTS, key=lambda comment: comment["postId"])


# oauth2-mock-server


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("oauth2"), free_port()
    program = NODE_MODULES / ".bin/oauth2-mock-server"
    with service([program, "-a", "127.0.0.1", "-p", port], port, folder):
        yield f"http://127.0.0.1:{port}"


def verified_claims(issuer, authorization):
    def decode(text):
        return base64.urlsafe_b64decode(text + "==")

    with build_opener(ProxyHandler({})).open(f"{issuer}/jwks") as reply:
        key = json.load(reply)["keys"][0]
    signed, signature = authorization.removeprefix("Bearer ").rsplit(".", 1)
    s, e, n = (int.from_bytes(decode(part)) for part in (signature, key["e"], key["n"]))
    assert pow(s, e, n).to_bytes(256).endswith(hashlib.sha256(signed.encode()).digest())
    return json.loads(decode(signed.split(".")[1]))


def test_oauth2_token_is_signed_scoped_and_kept_secret(culvert, serve, issuer):
    api = serve(lambda request: POSTS[int(request.query["offset"]) :][:100])
    auth = {
        "type": "oauth2-client-credentials",
        "token_url": f"{issuer}/token",
        "client_id": "culvert",
        "client_secret": "s3cret&=+ word",
        "scopes": ["posts:read", "a&b"],
    }
    paginate = {"type": "offset-limit", "page_size": 100}
    result = culvert.run(pipeline({"auth": auth}, api.url, paginate=paginate), "-v")
    assert result.records == POSTS
    (authorization,) = {request.headers["authorization"] for request in api.requests}
    assert verified_claims(issuer, authorization)["scope"] == "posts:read a&b"
    assert authorization[-40:] not in result.stderr and "s3cret" not in result.stderr


# nginx


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The folder of certificates and logs, and the port of each HTTPS server."""
    folder = tmp_path_factory.mktemp("nginx")
    certificate(folder, "ca")
    certificate(folder, "other-ca")
    certificate(folder, "server", "ca", "IP:127.0.0.1")
    certificate(folder, "misnamed", "ca", "DNS:elsewhere.invalid")
    certificate(folder, "client", "ca")
    certificate(folder, "stranger", "other-ca")
    for page, first in enumerate(range(0, len(POSTS), 10), 1):
        (folder / f"page-{page}").write_text(json.dumps(POSTS[first : first + 10]))

    servers = {
        "plain": ("server", ""),
        "mutual": ("server", "ssl_client_certificate ca.pem; ssl_verify_client on;"),
        "misnamed": ("misnamed", ""),
    }
    ports = {name: free_port() for name in servers}
    seen = '{"protocol":"$server_protocol","client":"$ssl_client_s_dn"}'
    http = "gzip on; gzip_types *; log_format seen '$connection $status $gzip_ratio';"
    for name, (identity, extra) in servers.items():
        http += f"""
            server {{
                listen 127.0.0.1:{ports[name]} ssl http2; root {folder}; {extra}
                ssl_certificate {identity}.pem; ssl_certificate_key {identity}.key;
                location = /seen {{ return 200 '{seen}'; }}
                location = /posts {{ access_log posts.log seen; try_files /page-$arg_page =404; }}
            }}"""
    # This server ends each connection after three requests: a GOAWAY, under HTTP/2.
    ports["brief"] = free_port()
    http += f"""
        server {{
            listen 127.0.0.1:{ports["brief"]} ssl http2; root {folder}; keepalive_requests 3;
            ssl_certificate server.pem; ssl_certificate_key server.key;
            location = /posts {{ try_files /page-$arg_page =404; }}
        }}"""
    with nginx(http, ports["plain"], folder):
        yield folder, ports


def over_tls(tls, server, path, files, version=None, **stream):
    folder, ports = tls
    http = {"tls": {key: str(folder / name) for key, name in files.items()}} if files else {}
    http |= {"version": version} if version else {}
    return pipeline(http, f"https://127.0.0.1:{ports[server]}{path}", **stream)


CA = {"ca": "ca.pem"}
PAGES = {"type": "page-number", "page_size": 10}


@pytest.mark.parametrize(
    "version, protocol",
    [(None, "HTTP/2.0"), ("2", "HTTP/2.0"), ("1.1", "HTTP/1.1"), ("1.0", "HTTP/1.0")],
)
def test_nginx_http_versions(culvert, tls, version, protocol):
    seen = culvert.run(over_tls(tls, "plain", "/seen", CA, version)).records
    assert seen == [{"protocol": protocol, "client": ""}]
    pages = over_tls(tls, "brief", "/posts", CA, version, paginate=PAGES)
    assert culvert.run(pages).records == POSTS


def test_nginx_pages_come_gzipped_on_one_http2_connection(culvert, tls):
    assert culvert.run(over_tls(tls, "plain", "/posts", CA, paginate=PAGES)).records == POSTS
    log = [line.split() for line in (tls[0] / "posts.log").read_text().splitlines()]
    assert len({connection for connection, _, _ in log}) == 1
    assert sum(status == "200" and ratio != "-" for _, status, ratio in log) == 24


def test_nginx_sees_the_client_certificate(culvert, tls):
    files = CA | {"cert": "client.pem", "key": "client.key"}
    assert culvert.run(over_tls(tls, "mutual", "/seen", files)).records[0]["client"] == "CN=client"


@pytest.mark.parametrize(
    "server, files, cause",
    [
        ("plain", {}, "certificate"),
        ("plain", {"ca": "other-ca.pem"}, "certificate"),
        ("misnamed", CA, "subject name"),
        ("mutual", CA, "No required SSL certificate"),
        ("mutual", CA | {"cert": "stranger.pem", "key": "stranger.key"}, "certificate error"),
    ],
)
def test_nginx_tls_refusals_name_the_cause(culvert, tls, server, files, cause):
    result = culvert.run(over_tls(tls, server, "/seen", files), status=1)
    assert result.records == [] and cause in result.stderr
