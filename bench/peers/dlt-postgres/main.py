"""dlt's rest_api source, into the table dlt.tickets through COPY. usage: main.py URL DATABASE"""

import os
import sys
import tempfile
from functools import reduce
from operator import getitem
from typing import Any

RENAMED = {
    "requester": ["requester", "email"],
    "organization": ["organization", "id"],
    "score": ["satisfaction", "score"],
}
NAMES = "id subject status priority requester organization score updated_at"
PATHS = {name: RENAMED.get(name, [name]) for name in NAMES.split()}


def mapped(ticket: Any) -> dict[str, Any]:
    return {name: reduce(getitem, path, ticket) for name, path in PATHS.items()}


with tempfile.TemporaryDirectory() as folder:
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    os.environ["DLT_DATA_DIR"] = folder
    os.environ["DATA_WRITER__DISABLE_COMPRESSION"] = "true"
    import dlt
    from dlt.sources.rest_api import rest_api_resources

    url, database = sys.argv[1:]
    pages = {"type": "offset", "limit": 100, "total_path": "total"}
    endpoint = {"path": url, "data_selector": "data", "paginator": pages}
    [tickets] = rest_api_resources(
        {"client": {"base_url": url}, "resources": [{"name": "tickets", "endpoint": endpoint}]}
    )
    tickets.add_map(mapped).apply_hints(columns={"updated_at": {"data_type": "text"}})
    dlt.pipeline("bench", destination=dlt.destinations.postgres(database), dataset_name="dlt").run(
        tickets, loader_file_format="csv"
    )
