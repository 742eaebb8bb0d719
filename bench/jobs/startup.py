"""`culvert run URL` on a one-page API, against curl."""

import json
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.measure import Command
from tests.support.services import certificate, free_port

RECORDS, RUNS = 100, 30
SYSTEM_AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")


def items(path: Path) -> list[Any]:
    found: list[Any] = json.loads(path.read_text("utf-8"))["data"]
    return found


def run(bench: Bench) -> None:
    folder, port = bench.scratch, free_port()
    certificate(folder, "server", host="IP:127.0.0.1")
    # Reading the usual authorities is most of what TLS costs a short run.
    trusted = bench.write(
        "trusted.pem", SYSTEM_AUTHORITIES.read_text() + (folder / "server.pem").read_text()
    )
    data = bench.dataset(RECORDS / bench.scale)
    tls = f"""listen 127.0.0.1:{port} ssl;
              ssl_certificate {folder}/server.pem; ssl_certificate_key {folder}/server.key;"""
    plain = bench.serve(data, locations=tls)
    for scheme, url in {"http": plain, "https": f"https://127.0.0.1:{port}"}.items():
        args = [f"{url}/all.json", "--cacert", trusted]
        commands = {
            "culvert": bench.culvert("run", *args, runs=RUNS),
            "curl": Command(["curl", "--silent", "--fail", *args], read=items, runs=RUNS),
        }
        result = bench.compare(f"one page over {scheme}", commands, RECORDS)
        result.within("culvert", of="curl", target=2, by="wall")
