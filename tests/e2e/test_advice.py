"""Errors say what to do next."""

import socket
import ssl

import pytest

from support.api import Reply, in_turn
from support.lists import pipeline, rows
from support.services import certificate

HTML = {"content-type": "text/html"}
AUTH = {"http": {"auth": {"type": "bearer", "token": "hush-token"}}}


@pytest.mark.parametrize(
    ("reply", "stream", "words", "requests"),
    [
        (Reply(status=401), {}, "set http.auth", 1),
        (Reply(status=401), AUTH, "have not expired", 1),
        (Reply(status=403), AUTH, "scopes", 1),
        (Reply("<html><h1>Sign in</h1>", headers=HTML), {}, "HTML login page", 1),
        (Reply("<html><h1>Back soon</h1>", headers=HTML), {}, "the URL is the API's", 3),
        ({"a": [], "b": {"c d": []}}, {"items": "$.z"}, 'arrays at $.a, $.b["c d"]', 1),
        (rows(1), {"items": "$.z"}, "itself an array", 1),
    ],
)
def test_replies(culvert, serve, reply, stream, words, requests):
    api = serve(in_turn(reply))
    assert words in culvert.run(pipeline(api, **stream), status=1).stderr
    assert len(api.requests) == requests


def test_nothing_listens(culvert):
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        result = culvert("run", f"http://127.0.0.1:{idle.getsockname()[1]}/", status=1)
    assert "the server is running" in result.stderr and "trying again" not in result.stderr


def test_an_unknown_host(culvert):
    """The label is too long for DNS, so the resolver refuses it without asking anyone."""
    assert "spelling of the host" in culvert("run", f"http://{'x' * 70}.invalid/", status=1).stderr


def test_an_unknown_authority(culvert, serve):
    certificate(culvert.folder, "own", host="IP:127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(culvert.folder / "own.pem", culvert.folder / "own.key")
    api = serve(in_turn(rows(1)))
    accept = api.socket.accept
    api.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
    url = api.url.replace("http", "https")
    assert "--cacert" in culvert("run", url, status=1).stderr
    assert culvert("run", url, "--cacert", "own.pem").records == rows(1)
