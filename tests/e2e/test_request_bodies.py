"""Go templates, multipart bodies and files in a request, here of the HTTP store."""

import base64
import email.policy
import json

import pytest

from support.api import Reply, in_turn


@pytest.fixture
def send(culvert, serve):
    """Delivers one record, and returns the requests that came of it or, on failure, the message."""

    def run(record, request, status=0, handler=lambda _: {}):
        api = serve(handler)
        culvert.write("in.jsonl", json.dumps(record) + "\n")
        url = request.get("url", "/")
        url = url | {"go": api.url + url["go"]} if isinstance(url, dict) else api.url + url
        pipeline = {
            "http": {"retry": {"delay": "1ms"}},
            "streams": {"s": {"from": "in.jsonl"}},
            "to": {"request": request | {"url": url}},
        }
        result = culvert.run(pipeline, status=status)
        assert bool(api.requests) == (status == 0)
        return result.stderr if status else api.requests

    return run


def parts(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    return list(
        email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    )


def summary(part):
    name = part.get_param("name", header="content-disposition")
    return name, part.get_filename(), part["content-type"], part.get_payload(decode=True)


@pytest.mark.parametrize(
    ("source", "value", "target"),
    [
        ("/a/{{.v}}", "x/y?z#w é", "/a/x%2Fy%3Fz%23w%20%C3%A9"),
        ("/a/{{.v}}", "a@b&c+d%20%", "/a/a@b&c+d%20%25"),
        ("/a?q={{.v}}", "a&b+c#d/e=f", "/a?q=a%26b%2Bc%23d/e=f"),
        ("/a?q={{.v | urlquery}}", "a b&c", "/a?q=a+b%26c"),
        ("/{{.v | raw}}", "a/b?c=d", "/a/b?c=d"),
        ("/{{.v}}", 12345678901234567890, "/12345678901234567890"),
    ],
)
def test_a_go_url_escapes_for_the_place(send, source, value, target):
    assert send({"v": value}, {"url": {"go": source}})[0].target == target


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"url": {"go": "/a/{{.dots}}/b"}}, "segment"),
        ({"url": {"go": "/a/{{.dots | urlquery}}"}}, "segment"),
        ({"url": {"go": '/a/{{"%2e%2E"}}'}}, "segment"),
        ({"url": {"go": "/a/{{.absent}}"}}, "<no value>"),
        ({"url": {"go": "/?a={{.absent | urlquery}}"}}, "<no value>"),
        ({"headers": {"X": {"go": "{{.absent}}"}}}, "absent"),
        ({"headers": {"X": {"go": "{{.lines}}"}}}, "line break"),
        ({"body": {"go": "{{.Urn}}", "data": "entity"}}, "no 'entity'"),
        ({"multipart": {"a": {"value": "", "content_type": "{{item.lines}}"}}}, "line break"),
        ({"multipart": {"a": "{{item.absent}}"}}, "missing"),
    ],
)
def test_a_record_cannot_reshape_the_request(send, request_, said):
    assert said in send({"dots": "..", "lines": "a\r\nB: c"}, request_, status=1)


def test_go_templates_see_an_opencdc_record_and_give_bytes(send):
    after = bytes(range(256))
    record = {
        "operation": "update",
        "key": "aw==",
        "payload": {"after": base64.b64encode(after).decode()},
    }
    request = {
        "url": {"go": "/{{.Key}}", "data": "opencdc"},
        "headers": {"X-Op": {"go": "{{.Operation}}", "data": "opencdc"}},
        "body": {"go": '{{printf "%s" .Payload.After}}', "data": "opencdc"},
    }
    [sent] = send(record, request)
    assert (sent.target, sent.headers["x-op"], sent.body) == ("/k", "update", after)


def test_go_templates_see_an_entity(send):
    record = {"entity": {"urn": "urn:a:b", "type": "table", "properties": {"n": 1}}}
    url = {"go": "/{{.Type}}/{{.Urn}}?name={{.Name}}&n={{.Properties.n}}", "data": "entity"}
    assert send(record, {"url": url})[0].target == "/table/urn:a:b?name=&n=1"


def test_a_streams_go_template_sees_its_input(culvert, serve):
    api = serve(lambda request: {"at": request.target, "x": request.headers["x"], "t": 1})
    request = {"url": {"go": "/{{upper .id}}"}, "headers": {"X": {"go": "{{.id}}"}}}
    stream = {"from": culvert.write("in.jsonl", '{"id":"a/b"}\n'), "request": request}
    result = culvert.run({"http": {"base_url": api.url}, "streams": {"s": stream}})
    assert result.records == [{"at": "/A%2FB", "x": "a/b", "t": 1}]


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"body": {"go": "{{nope}}"}}, "nope"),
        ({"body": {"go": "${TRICKY}"}}, "TRICKY"),
        ({"body": {"go": "", "data": "other"}}, "opencdc"),
        ({"multipart": {"a": {"value": "x", "file": "y"}}}, "one of value, json and file"),
        ({"multipart": {}}, "at least one part"),
        ({"multipart": {"a": "b"}, "file": "c"}, "one body"),
    ],
)
def test_bad_requests_are_refused_with_their_place(culvert, send, request_, said):
    culvert.env["TRICKY"] = "{{1}}"
    message = send({}, request_, status=2)
    assert said in message
    assert "p.yaml:" in message


def test_multipart_is_sent_whole_on_each_attempt(culvert, send):
    (culvert.folder / "docs").mkdir()
    binary = bytes(range(256)) * 5000
    culvert.write("docs/a.bin", binary)
    culvert.write("docs/b.pdf", b"%PDF")
    record = {"id": 7, "tags": ["x", "é"], "none": None, "files": ["docs/a.bin"], "n": 'q"\r\n'}
    multipart = {
        "id": "{{item.id}}",
        "tag": "{{item.tags}}",
        "none": "{{item.none}}",
        "list": ["", {"go": "{{.id}}!"}],
        "meta": {"json": {"id": "{{item.id}}"}, "headers": {"X-Part": "p{{item.id}}"}},
        "all": {"file": "{{item.files}}"},
        "doc": {"file": "docs/b.pdf", "filename": "{{item.n}}", "content_type": "a/b"},
    }
    requests = send(record, {"multipart": multipart}, handler=in_turn(Reply(status=500), {}))
    assert len(requests) == 2
    for request in requests:
        assert request.headers.get_content_type() == "multipart/form-data"
        assert parts(request)[5]["x-part"] == "p7"
        assert [summary(part) for part in parts(request)] == [
            ("id", None, None, b"7"),
            ("tag", None, None, b"x"),
            ("tag", None, None, "é".encode()),
            ("list", None, None, b""),
            ("list", None, None, b"7!"),
            ("meta", None, "application/json", b'{"id":7}'),
            ("all", "a.bin", "application/octet-stream", binary),
            ("doc", "q%22%0D%0A", "a/b", b"%PDF"),
        ]


def test_a_header_chooses_another_kind_of_multipart(send):
    [sent] = send({}, {"multipart": {"a": "b"}, "headers": {"Content-Type": "multipart/related"}})
    assert sent.headers.get_content_type() == "multipart/related"
    assert [part.get_payload() for part in parts(sent)] == ["b"]


@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 5000], ids=["empty", "large"])
def test_a_file_is_the_body_also_after_a_redirect(culvert, send, content):
    culvert.write("a.bin", content)
    moved = in_turn(Reply(status=307, headers={"Location": "/b"}), {})
    requests = send({"f": "a"}, {"method": "PUT", "file": "{{item.f}}.bin"}, handler=moved)
    assert [(r.method, r.headers["content-type"], r.body) for r in requests] == [
        ("PUT", "application/octet-stream", content)
    ] * 2


@pytest.mark.parametrize("in_part", [False, True])
@pytest.mark.parametrize(
    ("template", "name", "said"),
    [
        ("docs/{{item.f}}", "../private", "outside"),
        ("docs/{{item.f}}", "../docs2/a", "outside"),
        ("docs/{{item.f}}", "link", "outside"),
        ("docs/{{item.f}}", "absent", "No such file"),
        ("docs/{{item.f}}", ".", "not a regular file"),
        ("docs/{{item.f}}", "a\0b", "NUL"),
        ("{{item.f}}", __file__, "outside"),
    ],
)
def test_a_records_file_stays_in_the_folder(culvert, send, template, name, said, in_part):
    for folder in ("docs", "docs2"):
        (culvert.folder / folder).mkdir()
        culvert.write(f"{folder}/a", "text")
    (culvert.folder / "docs/link").symlink_to(culvert.folder / culvert.write("private", "text"))
    request = {"multipart": {"a": {"file": template}}} if in_part else {"file": template}
    assert said in send({"f": name}, request, status=1)
