"""dlt's rest_api source, from offset pages to JSON Lines files. usage: main.py URL FOLDER"""

import os
import sys
from typing import Any

# Set before dlt is imported. The last three are for speed.
os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DLT_DATA_DIR": os.path.abspath(f"{sys.argv[2]}/work"),
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
    "DATA_WRITER__BUFFER_MAX_ITEMS": "10000",
    "DLT_USE_JSON": "orjson",
}

import dlt  # noqa: E402
from dlt.sources.rest_api import rest_api_source  # noqa: E402


def mapped(ticket: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": ticket["id"],
        "subject": ticket["subject"],
        "status": ticket["status"],
        "priority": ticket["priority"],
        "requester": ticket["requester"]["email"],
        "organization": ticket["organization"]["id"],
        "score": ticket["satisfaction"]["score"],
        "updated_at": ticket["updated_at"],
    }


def main(url: str, folder: str) -> None:
    paginator = {"type": "offset", "limit": 100, "total_path": "total"}
    tickets = {
        "name": "tickets",
        "endpoint": {"path": url, "data_selector": "data", "paginator": paginator},
        "processing_steps": [{"map": mapped}],
        # Left as text, as the other clients leave it, which also saves dlt from parsing it.
        "columns": {"updated_at": {"data_type": "text"}},
    }
    source = rest_api_source({"client": {"base_url": url}, "resources": [tickets]})
    destination = dlt.destinations.filesystem(os.path.abspath(folder))
    pipeline = dlt.pipeline("bench", destination=destination, dataset_name="out")
    pipeline.run(source, loader_file_format="jsonl")


main(*sys.argv[1:])
