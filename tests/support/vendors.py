"""Handlers that page, cap and refuse as five vendors' APIs do. Each serves a list that may grow."""

import base64
import json
import threading
import time
from urllib.parse import urlencode

from support.api import Reply


def origin(request):
    return f"http://{request.headers['host']}"


def with_query(request, **changes):
    return f"{request.path}?{urlencode(request.query | changes)}"


def linked(request, body, **targets):
    links = [f'<{origin(request)}{to}>; rel="{rel}"' for rel, to in targets.items() if to]
    return Reply(body, headers={"link": ", ".join(links)} if links else {})


def github(items):
    """Lists by page number, or by cursor under /alerts. Searches and runs stop at 1,000."""

    def handler(request):
        size = min(int(request.query.get("per_page", 30)), 100)
        if request.path.endswith("/alerts"):  # it ignores 'page'
            start = int(request.query.get("after", "Y0")[1:])
            following = start + size < len(items) and with_query(request, after=f"Y{start + size}")
            return linked(request, items[start : start + size], next=following)
        wrapper = {"search": "items", "actions": "workflow_runs"}.get(request.path.split("/")[1])
        shown, number = items[:1000] if wrapper else items, int(request.query.get("page", 1))
        if wrapper == "items" and (number - 1) * size >= 1000:
            return Reply({"message": "Only the first 1000 search results are available"}, 422)
        body, last = shown[(number - 1) * size : number * size], -(-len(shown) // size)
        if wrapper:
            body = {"total_count": len(items), "incomplete_results": False, wrapper: body}
        more = number < last
        return linked(
            request,
            body,
            prev=number > 1 and with_query(request, page=number - 1),
            next=more and with_query(request, page=number + 1),
            last=more and with_query(request, page=last),
        )

    return handler


def stripe(items):
    """Lists go on after or before an id, and searches by a token. Other parameters are a 400."""

    def handler(request):
        query, ids = request.query, [item["id"] for item in items]
        is_search, size = request.path.endswith("/search"), int(query.get("limit", 10))
        positions = {"page"} if is_search else {"starting_after", "ending_before"}
        if set(query) - positions - {"limit", "query"} or len(set(query) & positions) > 1:
            return Reply({"error": {"type": "invalid_request_error"}}, 400)
        start = ids.index(query["starting_after"]) + 1 if "starting_after" in query else 0
        start += int(query.get("page", "W0")[1:])
        data, more = items[start : start + size], start + size < len(items)
        if "ending_before" in query:
            end = ids.index(query["ending_before"])
            data, more = items[max(end - size, 0) : end], end > size
        body = {"object": "list", "data": data, "has_more": more, "url": request.path}
        token = {"object": "search_result", "next_page": f"W{start + size}" if more else None}
        return body | token if is_search else body

    return handler


def shopify(items):
    """page_info is opaque, and goes with no other parameter but limit and fields."""

    def handler(request):
        query, size = request.query, min(int(request.query.get("limit", 50)), 250)
        if "page" in query or ("page_info" in query and set(query) - {"page_info", "limit"}):
            return Reply({"errors": {"page_info": "Invalid value."}}, 400)
        start = json.loads(base64.b64decode(query["page_info"])) if "page_info" in query else 0

        def at(place):
            token = base64.b64encode(f"{place:9}".encode()).decode()
            return f"{request.path}?limit={size}&page_info={token}"

        return linked(
            request,
            {"products": items[start : start + size]},
            previous=start and at(start - size),
            next=start + size < len(items) and at(start + size),
        )

    return handler


def shopify_graphql(accepted, rate):
    """Each query costs 100 points, of 100 that come back at a rate. A refusal has status 200."""
    lock, full_at = threading.Lock(), 0.0

    def handler(request):
        nonlocal full_at
        with lock:
            lacking = (full_at - time.monotonic()) * rate
            if lacking <= 0:
                full_at = time.monotonic() + 100 / rate
                accepted.append(request.json["variables"])
                return {"data": request.json["variables"]}
        status = {"currentlyAvailable": int(100 - lacking), "restoreRate": rate}
        return {
            "errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}],
            "extensions": {"cost": {"requestedQueryCost": 100, "throttleStatus": status}},
        }

    return handler


def salesforce(items):
    """Queries come in batches of uneven size. Bulk results are CSV, with a header for a cursor."""

    def handler(request):
        if request.path.endswith("/token"):
            return {"access_token": "issued", "token_type": "Bearer"}
        if request.path.endswith("/results"):
            start = int(request.query.get("locator", "M0")[1:])
            locator = f"M{start + 40}" if start + 40 < len(items) else "null"
            lines = ["id", *(item["id"] for item in items[start : start + 40]), ""]
            headers = {"content-type": "text/csv", "sforce-locator": locator}
            return Reply("\n".join(lines), headers=headers)
        start = int(request.path.partition("/query/01g-")[2] or 0)
        if start and start >= len(items):
            return Reply([{"errorCode": "INVALID_QUERY_LOCATOR"}], 400)
        end = start + (25 if start == 80 else 40)
        body = {"totalSize": len(items), "done": end >= len(items), "records": items[start:end]}
        following = {"nextRecordsUrl": f"/services/data/v61.0/query/01g-{end}"}
        return body if body["done"] else body | following

    return handler


def twilio(items):
    """The 2010 API has a relative link, and later ones a whole one in meta. Page alone is idle."""

    def handler(request):
        size, number = int(request.query.get("PageSize", 50)), int(request.query.get("Page", 0))
        start = int(request.query.get("PageToken", "PA0")[2:], 16)
        target = with_query(
            request, PageSize=size, Page=number + 1, PageToken=f"PA{start + size:x}"
        )
        more, messages = start + size < len(items), items[start : start + size]
        meta = {"page": number, "page_size": size}
        if request.path.startswith("/2010-04-01"):
            meta |= {"start": start, "end": start + len(messages) - 1, "uri": request.target}
            return meta | {"messages": messages, "next_page_uri": target if more else None}
        meta |= {"key": "messages", "next_page_url": origin(request) + target if more else None}
        return {"messages": messages, "meta": meta}

    return handler
