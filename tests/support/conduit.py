"""Builds Conduit pipeline files, and reads OpenCDC records."""

import base64
from typing import Any


def connector(kind: str, plugin: str, settings: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"id": kind[:3], "type": kind, "plugin": plugin, "settings": settings, **more}


def source(plugin: str, settings: dict[str, Any], **more: Any) -> dict[str, Any]:
    return connector("source", plugin, settings, **more)


def destination(plugin: str, settings: dict[str, Any], **more: Any) -> dict[str, Any]:
    return connector("destination", plugin, settings, **more)


def processor(plugin: str, condition: str = "", **settings: Any) -> dict[str, Any]:
    """An underscore in a setting's name stands for a dot."""
    named = {name.replace("_", "."): value for name, value in settings.items()}
    return {"id": "step", "plugin": plugin, "condition": condition, "settings": named}


def pipeline(*connectors: Any, processors: Any = (), queue: Any = None) -> dict[str, Any]:
    one = {"id": "p", "connectors": connectors, "processors": processors}
    return {"version": "2.2", "pipelines": [one | {"dead-letter-queue": queue}]}


def raw(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def afters(records: list[Any]) -> list[Any]:
    """Each record's payload, with raw data as text."""
    payloads = [record["payload"]["after"] for record in records]
    return [base64.b64decode(p).decode() if isinstance(p, str) else p for p in payloads]


LINES = source("builtin:file", {"path": "in.txt"})
DECODE = processor("json.decode", field=".Payload.After")
