"""A real PostgreSQL on loopback, in a temporary folder.

The fixtures are `postgres` (an empty database) and `postgres_server`.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pytest

PASSWORD = "elephant-secret"
# PostgreSQL refuses to run as root.
AS_OWNER: dict[str, Any] = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
CLEAR = r"""
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'culvert';
SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace
WHERE nspname !~ '^(pg_|information_schema)' \gexec
CREATE SCHEMA public;
"""


@cache
def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    path = str(found[-1]) if found else shutil.which(name)
    assert path, f"PostgreSQL's {name} is not installed; run scripts/setup"
    return path


@dataclass
class Database:
    url: str

    def execute(self, sql: str) -> str:
        command = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", self.url]
        env = {"PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(command, input=sql, capture_output=True, text=True, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query: str) -> list[dict[str, Any]]:
        return list(
            json.loads(self.execute(f"SELECT json_agg(q) FROM ({query}) q").strip() or "[]")
        )

    def column(self, query: str) -> list[Any]:
        return [next(iter(row.values())) for row in self.rows(query)]


class Server:
    def __init__(self, folder: Path, durable: bool) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        if AS_OWNER:
            shutil.chown(folder, **AS_OWNER)
        (folder / "password").write_text(PASSWORD)
        login = ["--username=culvert", "--pwfile=password", "--auth=password"]
        self.call("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *login)
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {durable}\n")

    def call(self, name: str, *args: str) -> None:
        command = [program(name), "--pgdata=data", *args]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **AS_OWNER)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self) -> None:
        self.call("pg_ctl", "--log=log", "start")

    def stop(self) -> None:
        """As a crash would."""
        self.call("pg_ctl", "--mode=immediate", "stop")

    def empty_database(self) -> Database:
        """The server's one database, cleared of what was in it."""
        db = Database(f"postgresql://culvert:{PASSWORD}@127.0.0.1:{self.port}/postgres")
        db.execute(CLEAR)
        return db


@contextmanager
def run_server(durable: bool = False) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="culvert-postgres-") as folder:
        server = Server(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server() -> Iterator[Server]:
    with run_server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server: Server) -> Database:
    return postgres_server.empty_database()
