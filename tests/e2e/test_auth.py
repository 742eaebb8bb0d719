"""Each kind of auth, checked as a server would check it."""

import base64
import hashlib
import hmac
import json
import re
import struct
import subprocess
from urllib.parse import quote

import pytest

from support.api import Reply, in_turn
from support.lists import page_of, pipeline, rows

SECRET = 'can4ry/+ "sécret'


def with_auth(api, auth, *args, **stream):
    return pipeline(api, *args, http={"auth": auth}, **stream)


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


def oauth(kind, server, **more):
    return {"type": kind, "token_url": server.url, "client_id": "app", **more}


def issuer(serve, **fields):
    server = serve(lambda _: {"access_token": f"issued-{len(server.requests)}", **fields})
    return server


@pytest.mark.parametrize(
    "http",
    [
        {"auth": {"type": "bearer", "token": "${S}"}},
        {"auth": {"type": "basic", "username": "ann", "password": "${S}"}},
        {"auth": {"type": "api-key", "name": "X-K", "value": "${S}"}},
        {"auth": {"type": "api-key", "location": "query", "name": "k", "value": "${S}"}},
        {"headers": {"X-Any": "a ${S}"}},
        {"headers": {"Authorization": f"Token {SECRET}"}},
    ],
)
def test_a_secret_that_the_server_echoes_is_masked(culvert, serve, http):
    def echo(request):
        seen = [
            request.target,
            request.headers.get("authorization", "").encode("latin-1").decode(),
            SECRET,
            quote(SECRET, "").lower(),
        ]
        return Reply(
            json.dumps(seen, ensure_ascii=False).encode()
            + b" " * 130
            + json.dumps(SECRET * 9).encode(),
            500,
        )

    culvert.env["S"] = SECRET
    error = culvert.run(pipeline(serve(echo), http=http), "-v", status=1).stderr
    assert "***" in error and "can4" not in error and "YW5uOmNhbjRye" not in error


@pytest.mark.parametrize("secret", ["can4ry%2500x", "can4ry%41x", "can4ry\tx"])
def test_a_secret_with_escapes_of_its_own_is_masked(culvert, serve, secret):
    echo = json.dumps([secret, quote(secret), quote(quote(secret))]).encode()
    culvert.env["S"] = secret
    http = {"auth": {"type": "basic", "username": "ann", "password": "${S}"}}
    error = culvert.run(pipeline(serve(lambda _: Reply(echo, 400)), http=http), status=1).stderr
    assert '["***", "***", "***"]' in error


def test_a_saved_link_holds_no_secret(culvert, serve):
    def handler(request):
        if "page" not in request.query:
            return {"rows": [1], "next": f"/rows?page=2&k={quote(SECRET, '')}"}
        return {"rows": [2]} if healthy else Reply(status=500)

    api, healthy = serve(handler), False
    culvert.env["S"] = SECRET
    config = pipeline(
        api, "next-url", request={"url": api.url, "query": {"k": "${S}"}}, to="o.jsonl"
    )
    culvert.run(config, status=1)
    assert "can4" not in (culvert.folder / "p.yaml.state").read_text()
    api.requests.clear()
    healthy = True
    culvert.run(config)
    assert [request.query for request in api.requests] == [{"page": "2", "k": SECRET}]
    assert (culvert.folder / "o.jsonl").read_text() == "1\n2\n"


def test_a_password_in_the_url_reaches_every_page(culvert, serve):
    api = serve(in_turn(None))
    api.handler = in_turn({"rows": [1], "next": f"{api.url}/2"}, Reply(status=400))
    url = api.url.replace("//", "//ann:p%40ssword@")
    assert (
        "ssword" not in culvert.run(pipeline(api, "next-url", request=url), "-v", status=1).stderr
    )
    assert [r.headers["authorization"] for r in api.requests] == [basic("ann:p@ssword")] * 2


def test_a_refused_token_is_renewed_once_for_all_the_pages(culvert, serve):
    def handler(request):
        expired = request.headers["authorization"] == "Bearer issued-1" and len(api.requests) > 1
        return Reply(status=401) if expired else page_of(rows(200), request)

    tokens, api = issuer(serve), serve(handler)
    auth = oauth("oauth2-client-credentials", tokens, client_secret="s")
    assert culvert.run(with_auth(api, auth, "offset-total")).records == rows(200)
    assert len(tokens.requests) == 2


def test_a_token_that_is_always_refused_fails_the_run(culvert, serve):
    tokens, api = issuer(serve), serve(lambda r: Reply(r.headers["authorization"], 401))
    result = culvert.run(
        with_auth(api, oauth("oauth2-client-credentials", tokens, client_secret="s")), status=1
    )
    assert len(api.requests) == 2 and "401" in result.stderr and "issued-" not in result.stderr


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({"error": "invalid_client"}, 400), "invalid_client"),
        (Reply({"error": "invalid_client"}, 401), "client_auth"),
        ({"id_token": "can4ry"}, "access_token"),
    ],
)
def test_a_bad_reply_for_a_token_is_named(culvert, serve, reply, words):
    api = serve(in_turn([]))
    auth = oauth("oauth2-client-credentials", serve(in_turn(reply)), client_secret="s")
    error = culvert.run(with_auth(api, auth), status=1).stderr
    assert words in error and "can4ry" not in error and not api.requests


def test_password_grant(culvert, serve):
    tokens, api = issuer(serve), serve(in_turn([]))
    auth = oauth("oauth2-password", tokens, username="ann", password=SECRET, client_secret="a b")
    culvert.run(with_auth(api, auth | {"client_auth": "header", "params": {"audience": "x"}}))
    form = {"grant_type": "password", "username": "ann", "password": SECRET, "audience": "x"}
    assert tokens.requests[0].form == form
    assert tokens.requests[0].headers["authorization"] == basic("app:a%20b")
    assert api.requests[0].headers["authorization"] == "Bearer issued-1"


def test_a_token_request_has_no_field_twice_and_no_empty_client(culvert, serve):
    tokens, params = issuer(serve), {"grant_type": "own", "scope": "b"}
    auth = {"type": "oauth2-password", "token_url": tokens.url, "username": "u", "password": "p"}
    auth |= {"client_auth": "header", "scopes": ["a"], "params": params}
    culvert.run(with_auth(serve(in_turn([])), auth))
    assert tokens.requests[0].body == b"grant_type=own&scope=b&username=u&password=p"
    assert "authorization" not in tokens.requests[0].headers


def test_a_rotated_refresh_token_is_kept_before_it_is_used(culvert, serve):
    def handler(_):
        (kept,) = culvert.folder.glob("*.token")
        return [[json.loads(kept.read_text())["refresh_token"], kept.stat().st_mode & 0o777]]

    tokens = serve(lambda r: {"access_token": "a", "refresh_token": r.form["refresh_token"] + "+"})
    config = with_auth(serve(handler), oauth("oauth2-refresh-token", tokens, refresh_token="first"))
    assert culvert.run(config).records == [["first+", 0o600]]
    assert culvert.run(config).records == [["first++", 0o600]]


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"token_path": "$.session.id"}, "authorization", "Bearer s-1"),
        ({"token_header": "Set-Cookie", "header": "Cookie"}, "cookie", "sid=s-2"),
    ],
)
def test_login(culvert, serve, settings, header, value):
    api = serve(
        in_turn(Reply({"session": {"id": "s-1"}}, headers={"set-cookie": "sid=s-2; Path=/"}), [])
    )
    login = {"url": f"{api.url}/login", "json": {"password": SECRET}}
    culvert.run(with_auth(api, {"type": "login", "request": login, **settings}))
    assert api.requests[0].json == {"password": SECRET}
    assert api.requests[1].headers[header] == value


@pytest.mark.parametrize(
    ("algorithm", "key"), [("RS256", "RSA"), ("ES256", "EC -pkeyopt ec_paramgen_curve:P-256")]
)
def test_jwt_bearer(culvert, serve, algorithm, key):
    def openssl(words):
        subprocess.run(
            ["openssl", *words.split()], cwd=culvert.folder, check=True, capture_output=True
        )

    openssl(f"genpkey -out key.pem -algorithm {key}")
    tokens = issuer(serve)
    auth = {"type": "jwt-bearer", "token_url": tokens.url, "issuer": "robot", "scopes": ["a", "b"]}
    culvert.run(with_auth(serve(in_turn([])), auth | {"private_key_file": "key.pem"}))
    jwt = tokens.requests[0].form["assertion"]
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in jwt.split("."))
    assert json.loads(header)["alg"] == algorithm
    assert json.loads(claims).items() >= {"iss": "robot", "aud": tokens.url, "scope": "a b"}.items()
    if algorithm == "ES256":
        halves = (int.from_bytes(half) for half in (signature[:32], signature[32:]))
        numbers = (n.to_bytes(n.bit_length() // 8 + 1) for n in halves)
        body = b"".join(bytes([2, len(n)]) + n for n in numbers)
        signature = bytes([0x30, len(body)]) + body
    culvert.write("signature", signature)
    culvert.write("signed", jwt.rpartition(".")[0])
    openssl("dgst -sha256 -prverify key.pem -signature signature signed")


@pytest.mark.parametrize("service", ["s3", "execute-api"])
def test_sigv4(culvert, serve, service):
    def sha(data):
        return hashlib.sha256(data).hexdigest()

    api = serve(in_turn([]))
    auth = {
        "type": "aws-sigv4",
        "access_key_id": "AKID",
        "secret_access_key": "key",
        "region": "eu-west-1",
    }
    auth |= {"service": service, "session_token": "session"}
    culvert.run(with_auth(api, auth, request={"url": f"{api.url}/b?z=1&a-b=x/y+z&a", "json": [1]}))
    request = api.requests[0]
    fields = dict(re.findall(r"(\w+)=([^, ]+)", request.headers["authorization"]))
    names, scope = fields["SignedHeaders"], fields["Credential"].removeprefix("AKID/")
    lines = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = "\n".join(["POST", "/b", "a=&a-b=x%2Fy%20z&z=1", lines, names, sha(b"[1]")])
    text = "\n".join(
        ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, sha(canonical.encode())]
    )
    key = b"AWS4key"
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    assert fields["Signature"] == key.hex()
    assert scope.endswith(f"/eu-west-1/{service}/aws4_request") and "x-amz-security-token" in names
    assert ("x-amz-content-sha256" in names) == (service == "s3")


def test_digest(culvert, serve):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    challenge = {"www-authenticate": 'Digest realm="r", nonce="n", qop="auth"'}
    api = serve(in_turn(Reply(b"", 401, challenge), [1]))
    auth = {"type": "digest", "username": "ann", "password": "pw"}
    assert culvert.run(
        with_auth(api, auth, request={"url": f"{api.url}/d", "json": 1})
    ).records == [1]
    got = dict(re.findall(r'(\w+)="?([^",]+)', api.requests[1].headers["authorization"]))
    want = md5(md5("ann", "r", "pw"), "n", got["nc"], got["cnonce"], "auth", md5("POST", "/d"))
    assert got["response"] == want


def test_ntlm(culvert, serve):
    message = b"NTLMSSP\0" + struct.pack("<IHHII8s", 2, 0, 0, 0, 0x201, b"12345678")
    challenge = {"www-authenticate": "NTLM " + base64.b64encode(message).decode()}
    api = serve(in_turn(Reply(b"", 401, challenge), [1]))
    auth = {"type": "ntlm", "username": "CORP\\ann", "password": "pw"}
    assert culvert.run(with_auth(api, auth)).records == [1]
    answer = base64.b64decode(api.requests[1].headers["authorization"].removeprefix("NTLM "))
    assert answer[8] == 3 and "CORPann".encode("utf-16-le") in answer


@pytest.mark.parametrize(
    ("file", "words"), [("no/such/folder", "could not be kept"), ("later", "newer culvert")]
)
def test_a_refresh_token_is_not_spent_if_its_file_is_unusable(culvert, serve, file, words):
    culvert.write("later", {"version": 2, "refresh_token": "second"})
    tokens = issuer(serve, refresh_token="next")
    auth = oauth("oauth2-refresh-token", tokens, refresh_token="first", token_file=file)
    error = culvert.run(with_auth(serve(in_turn([])), auth), status=1).stderr
    assert words in error and not tokens.requests
