"""culvert preview."""

import threading

import pytest

from support.api import Reply, in_turn
from support.lists import page_of, pipeline, rows


def preview(culvert, config, *args, **options):
    return culvert("preview", culvert.write("p.yaml", config), *args, **options)


def test_one_page_of_each_stream_and_nothing_written(culvert, serve):
    child = [{"note": "hush-token \x1b[2J\x9b", "tags": [1]}, "bare"]
    api = serve(lambda r: page_of(rows(50), r) if r.path == "/rows" else child)
    config = pipeline(api, "offset-total", incremental={"field": "$.id", "param": "since"})
    config["streams"]["notes"] = {"from": "rows", "request": api.url + "/{{input.id}}/notes"}
    config["http"] = {"auth": {"type": "bearer", "token": "hush-token"}}
    config |= {"to": ["sqlite:out.db", f"{api.url}/in"], "on_error": {"dead_letter": "dead.jsonl"}}
    shown = preview(culvert, config, "--limit", 2).stdout
    assert [request.path for request in api.requests] == ["/rows", "/0/notes"]
    assert [path.name for path in culvert.folder.iterdir()] == ["p.yaml"]
    assert f"> GET {api.url}/rows?offset=0&limit=10\n> Authorization: ***\n" in shown
    assert "< HTTP/1.1 200\n" in shown and "2 of the first 10 records:\nid\n0\n1\n" in shown
    assert shown.splitlines()[-3].split() == ["note", "tags", "value"]
    assert not any(text in shown for text in ["hush", "\x1b", "\x9b"])


@pytest.mark.parametrize(
    ("more", "is_sent"),
    [
        ({"method": "POST"}, False),
        ({"method": "DELETE"}, False),
        ({"method": "PUT", "idempotent": True}, False),
        ({"json": {"query": "mutation { a }"}}, False),
        ({"json": {"query": "{ a }"}}, True),
    ],
)
def test_only_reads_are_sent(culvert, serve, more, is_sent):
    api = serve(in_turn(rows(1)))
    shown = preview(culvert, pipeline(api, request={"url": api.url, **more})).stdout
    assert len(api.requests) == is_sent
    assert ("Not sent" in shown) != is_sent


def test_a_rotated_token_is_kept_and_not_shown(culvert, serve):
    tokens = {"access_token": "hush-access", "refresh_token": "hush-second"}
    api = serve(in_turn(tokens, Reply(rows(1), headers={"set-cookie": "s=hush-cookie"})))
    auth = {"token_url": api.url, "refresh_token": "hush-first", "token_file": "t.json"}
    result = preview(
        culvert, pipeline(api, http={"auth": {"type": "oauth2-refresh-token", **auth}})
    )
    assert "hush" not in result.stdout + result.stderr
    assert "hush-second" in (culvert.folder / "t.json").read_text()


def test_a_failing_reply_is_shown(culvert, serve):
    result = preview(culvert, pipeline(serve(in_turn(Reply("go away", 410)))), status=1)
    assert "< HTTP/1.1 410" in result.stdout and "< go away" in result.stdout


def test_an_endless_stream_ends(culvert, serve):
    over = threading.Event()

    def events():
        yield b'{"n":1}\n{"n":2}\n'
        over.wait()

    api = serve(lambda _: Reply(chunks=events()))
    shown = preview(culvert, pipeline(api, stream=True), "--limit", 2).stdout
    over.set()
    assert shown.endswith("n\n1\n2\n")


def test_a_url_and_a_wide_table(culvert, serve):
    api = serve(in_turn([{f"field{n}": "漢" * 50 for n in range(30)}]))
    _, request, *_, heading, row, rest = culvert("preview", f"{api.url}/wide").stdout.splitlines()
    assert request == f"> GET {api.url}/wide"
    assert heading.index("field1") == 34 and len(row) + row.count("漢") <= 100
    assert rest.startswith("Not shown: field3, ")
    assert len(api.requests) == 1
