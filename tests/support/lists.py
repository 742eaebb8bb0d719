"""One list of rows, served in every paging style."""

from support.api import Reply

STYLES = {
    "offset": {"type": "offset-limit", "page_size": 10},
    "offset-total": {"type": "offset-limit", "page_size": 10, "total_path": "$.total"},
    "page": {"type": "page-number", "page_size": 10},
    "page-total": {"type": "page-number", "page_size": 10, "total_pages_path": "$.pages"},
    "cursor": {"type": "cursor", "cursor_param": "after", "cursor_path": "$.cursor"},
    "link": {"type": "link-header"},
    "next-url": {"type": "next-url", "next_url_path": "$.next"},
}
QUICK = {"retry": {"attempts": 3, "delay": "1ms"}}


def rows(count, start=0):
    return [{"id": n} for n in range(start, start + count)]


def page_of(items, request, cap=10):
    """The page of items that a request in any of STYLES asks for."""
    query = request.query
    size = min(cap, int(query.get("limit", query.get("per_page", cap))))
    start = int(query.get("offset", query.get("after", "c0")[1:]))
    start += (int(query.get("page", 1)) - 1) * size
    end = start + size
    body = {"rows": items[start:end], "total": len(items), "pages": -(-len(items) // size)}
    if end >= len(items):
        return Reply(body)
    link = f"{request.path}?page={end // size + 1}"
    return Reply(
        body | {"cursor": f"c{end}", "next": link}, headers={"link": f"<{link}>; rel=next"}
    )


def pipeline(api, style=None, top=None, **stream):
    """A pipeline of one stream, rows, that retries quickly."""
    paging = {"items": "$.rows", "paginate": STYLES[style]} if style else {}
    streams = {"rows": {"request": {"url": f"{api.url}/rows"}, **paging, **stream}}
    return {"http": QUICK, "streams": streams, **(top or {})}
