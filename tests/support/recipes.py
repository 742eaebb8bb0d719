"""Writes Meteor recipes. The script's first line is line 10 of the file, at column 9."""

import json
import textwrap
from typing import Any

JSON = {"content_type": "application/json", "accept": "application/json"}
# For a script that has `base`: the request for a path.
GET = 'get := func(p) { return {url: base + p, content_type: "%s", accept: "%s"} }\n' % (
    (JSON["accept"],) * 2
)


def recipe(
    url: str,
    script: str,
    request: dict[str, Any] | None = None,
    limits: dict[str, Any] | None = None,
    config: dict[str, Any] | None = None,
    **top: Any,
) -> str:
    def keys(values: dict[str, Any] | None, indent: int) -> list[str]:
        return [f"{' ' * indent}{k}: {json.dumps(v)}" for k, v in (values or {}).items()]

    lines = ["version: v1beta1", "source:", "  name: http", "  scope: prod", "  config:"]
    lines += keys({"request": {"url": url} | JSON | (request or {})}, 4)
    lines += ["    script:", "      engine: tengo", "      source: |"]
    lines += [textwrap.indent(textwrap.dedent(script).strip(), " " * 8)]
    return "\n".join([*lines, *keys(limits, 6), *keys(config, 4), *keys(top, 0), ""])


def with_get(url: str, script: str) -> str:
    return f'base := "{url}"; {GET}{textwrap.dedent(script).strip()}'


def plugin(name: str, **config: Any) -> dict[str, Any]:
    return {"name": name, "config": config}


def tengo(source: str) -> dict[str, str]:
    return {"engine": "tengo", "source": source}
