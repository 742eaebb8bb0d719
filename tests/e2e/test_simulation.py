"""Random pipelines against a hostile server, with kill -9, SIGTERM, a full disk, --restart, a
step that rejects records, a store that refuses them and dead letters thrown in.

Exit 0 must always mean the exact data, and running again must finish the job.
SEEDS=FIRST:END chooses other seeds.
"""

import contextlib
import csv
import gzip
import json
import os
import random
import resource
import signal
import sqlite3
import threading
import time

import pytest

from support.api import Reply
from support.lists import STYLES, page_of

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:30").split(":")))
FILES = ["{{stream}}.jsonl", "{{stream}}.json", "{{stream}}.csv", "{{stream}}.jsonl.gz"]
RUN, REDRIVE = ["run", "--once"], ["redrive", "--stale", "drop"]
MOST_RUNS = 12
PICKY = [{"js": "function process(item) { if (item.at % 7 == 0) throw 'no'; return item }"}]


class World:
    """An API of parents and their parts, whose lists only grow, and only between runs."""

    def __init__(self, chance):
        self.chance, self.lock = chance, threading.Lock()
        self.lists, self.clock, self.token = {"/parents": [], "/others": []}, 100, 0
        self.cap, self.fault_rate = chance.randint(2, 10), 0
        self.requests, self.strike_at, self.strike = 0, 0, None
        self.delivered, self.refusal = set(), None

    def add(self, path, count):
        items = self.lists.setdefault(path, [])
        for _ in range(count):
            self.clock += self.chance.choice([0, 0, 1, 5])
            items.append({"id": f"{path[1:]}-{len(items)}", "at": self.clock})

    def grow(self, old_parents_too):
        known = len(self.lists["/parents"])
        self.add("/parents", self.chance.choice([0, 1, 7, 23]))
        self.add("/others", self.chance.choice([0, 1, 7, 23]))
        for parent in self.lists["/parents"][0 if old_parents_too else known :]:
            self.add(f"/{parent['id']}", self.chance.choice([0, 1, 3, 12]))

    def page(self, request):
        since = request.query.get("since", "0")
        items = [item for item in self.lists[request.path] if item["at"] >= int(since)]
        reply = page_of(items, request, self.cap)
        if "next" in reply.body:
            reply.body["next"] += f"&since={since}"
            reply.headers["link"] = f"<{reply.body['next']}>; rel=next"
        return reply

    def receive(self, request):
        if self.refusal and request.json["at"] % 5 == 0:
            return Reply(status=self.refusal)
        self.delivered.add(request.json["id"])
        return {}

    def __call__(self, request):
        with self.lock:
            self.requests += 1
            if self.requests == self.strike_at:
                threading.Timer(self.chance.random() / 200, self.strike).start()
            fault = self.chance.randrange(7) if self.chance.random() < self.fault_rate else None
            self.token += fault == 0
            if request.path == "/token":
                return {"access_token": f"token-{self.token}"}
            if request.headers["authorization"] != f"Bearer token-{self.token}":
                return Reply(status=401)
            if request.path == "/in":
                return self.receive(request)
            reply = self.page(request)
        time.sleep(0.02 if fault == 1 else 0)
        return {
            2: Reply(fault="reset"),
            3: Reply(reply.body, headers=reply.headers, fault="cut"),
            4: Reply(json.dumps(reply.body)[:-3]),
            5: Reply(status=429, headers={"retry-after": "0.002"}),
            6: Reply(status=500),
        }.get(fault, reply)


def random_pipeline(chance, url):
    def stream(path):
        settings = {
            "request": path,
            "items": "$.rows",
            "paginate": STYLES[chance.choice([*STYLES])],
        }
        if chance.random() < 0.5:
            settings["incremental"] = {
                "field": "at",
                "param": "since",
                "lookback": chance.choice([0, 3]),
            }
        return settings | ({"key": "id"} if chance.random() < 0.3 else {})

    streams = {"parents": stream("/parents")}
    if chance.random() < 0.15:
        cursor = {"incremental": {"field": "at"}} if chance.random() < 0.5 else {}
        streams["parents"] = {"from": "parents.in.jsonl", **cursor}
    if chance.random() < 0.7:
        streams["parts"] = {"from": "parents", **stream("/{{input.id}}")}
    if chance.random() < 0.5:
        streams["others"] = stream("/others")
    for root in streams.values():
        if "incremental" in root and "from" not in root and chance.random() < 0.3:
            root["poll"] = "1h"
    auth = {"type": "oauth2-client-credentials", "token_url": f"{url}/token"}
    http = {
        "base_url": url,
        "auth": auth | {"client_id": "client", "client_secret": "secret"},
        "retry": {"attempts": chance.randint(1, 5), "delay": "1ms"},
        "concurrency": chance.choice([1, 3, 8]),
    }
    file, table = chance.choice(FILES), "sqlite:o.db"
    to = chance.choice([[file], [file], [table], [table], [file, table], [table, "sqlite:p.db"]])
    letters = chance.choice(["dead.jsonl", "dead.csv", "sqlite:dead.db", table])
    return {
        "on_error": {"dead_letter": letters} if chance.random() < 0.4 else {},
        "http": http,
        "streams": streams,
        "to": to + ([f"{url}/in"] if chance.random() < 0.25 else []),
        "checkpoint": chance.choice(["0", "5ms", "1s"]),
    }


def stored_ids(folder, store, stream):
    if store.startswith("sqlite:"):
        with contextlib.closing(sqlite3.connect(folder / store.removeprefix("sqlite:"))) as db:
            exists = db.execute("select 1 from sqlite_master where name = ?", [stream]).fetchone()
            return [id for (id,) in db.execute(f"select id from {stream}")] if exists else []
    path = folder / store.replace("{{stream}}", stream)
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    readers = {".json": lambda: json.loads(text), ".csv": lambda: csv.DictReader(text.splitlines())}
    records = readers.get(path.suffix, lambda: map(json.loads, text.splitlines()))()
    return [record["id"] for record in records]


def run_once(culvert, command, config, world, chance, is_calm):
    # A redrive that dies between publishing its records and its letters repeats them.
    crashes = [] if command == REDRIVE else ["disk", signal.SIGKILL, signal.SIGKILL]
    mishap = None if is_calm else chance.choice([None, signal.SIGTERM, *crashes])
    world.fault_rate = 0 if is_calm else chance.choice([0, 0.05, 0.3])
    world.refusal = None if is_calm else chance.choice([None, None, None, 422, 500])
    world.strike_at = 0
    may_change = not is_calm and command != REDRIVE
    for stream in config["streams"].values():
        stream["steps"] = PICKY if may_change and chance.random() < 0.1 else []
        # With no cursor, nothing tells which rows of a half-read child are written.
        can_start_again = "incremental" in stream or "from" not in stream
        if "paginate" in stream and can_start_again and may_change and chance.random() < 0.05:
            stream["paginate"] = STYLES[chance.choice([*STYLES])]
    polls = any("poll" in stream for stream in config["streams"].values())  # they never replace
    restart = ["--restart"] if may_change and not polls and chance.random() < 0.1 else []
    process = culvert.start(*command, culvert.write("p.yaml", config), "-q", *restart)
    if mishap == "disk":
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(
                process.pid, resource.RLIMIT_FSIZE, (chance.choice([300, 2000, 60_000]),) * 2
            )
    elif mishap:
        world.strike = lambda: process.send_signal(mishap)
        world.strike_at = world.requests + chance.randint(1, 40)
    error = process.communicate(timeout=120)[1].decode()
    reports_letters = config["on_error"] and "failed in the interrupted run" in error
    statuses = [0] if is_calm and not reports_letters else [0, 1, -signal.SIGKILL, -signal.SIGTERM]
    assert process.returncode in statuses, error
    return process.returncode


def grow(culvert, config, world):
    # An incremental parent is not sent again, so nothing would ask for its new parts.
    world.grow(old_parents_too="incremental" not in config["streams"]["parents"])
    culvert.write(
        "parents.in.jsonl", "".join(f"{json.dumps(p)}\n" for p in world.lists["/parents"])
    )


def run_until_exit_0(culvert, command, config, world, chance):
    assert any(
        run_once(culvert, command, config, world, chance, run >= MOST_RUNS) == 0
        for run in range(MOST_RUNS + 2)
    )


def leave_work_half_done(culvert, config, world, chance):
    for _ in range(chance.randint(1, 3)):
        limit, stream = chance.randint(1, 30), chance.choice([*config["streams"]])
        part = chance.choice([[], ["--limit", limit], ["--stream", stream]])
        run_once(culvert, [*RUN, *part], config, world, chance, is_calm=False)
        grow(culvert, config, world)


def check_stores(folder, config, world):
    for stream in config["streams"]:
        paths = (
            [path for path in world.lists if "-" in path] if stream == "parts" else [f"/{stream}"]
        )
        want = sorted(item["id"] for path in paths for item in world.lists[path])
        for store in config["to"]:
            if store.startswith("http"):
                assert world.delivered >= set(want), stream
            else:
                got = sorted(stored_ids(folder, store, stream))
                assert got == want, (stream, store)


@pytest.mark.parametrize("seed", SEEDS)
def test_exit_0_means_the_exact_data(culvert, serve, seed):
    chance, world = random.Random(seed), World(random.Random(seed))
    config = random_pipeline(chance, serve(world).url)
    for _ in range(2):
        grow(culvert, config, world)
        if chance.random() < 0.3:
            leave_work_half_done(culvert, config, world, chance)
            # This one may only finish a pass that began before the lists grew.
            run_until_exit_0(culvert, RUN, config, world, chance)
        run_until_exit_0(culvert, RUN, config, world, chance)
        if config["on_error"]:
            run_until_exit_0(culvert, REDRIVE, config, world, chance)
        check_stores(culvert.folder, config, world)
