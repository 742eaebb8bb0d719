"""SQLite and PostgreSQL under kills, other runs, full disks and lost connections."""

import random
import resource
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from support.api import Reply
from support.postgres import AS_OWNER
from support.services import certificate
from support.tables import Sqlite
from support.waiting import wait_until

PAGES, PAGE_SIZE = 40, 40
ALL_IDS = list(range(PAGES * PAGE_SIZE))


def page_of(request, pad=100):
    """Later pages bring new fields and types."""
    page = int(request.query.get("cursor", "p0")[1:])
    drift = {f"f{page // 9}": page, "v": [None, 1, 1.5, "x"][page * 4 // PAGES], "pad": "." * pad}
    data = [{"id": page * PAGE_SIZE + n, **drift} for n in range(PAGE_SIZE)]
    if int(request.query.get("since", -1)) >= 0:
        return {"data": [], "next": None}
    return {"data": data, "next": f"p{page + 1}" if page + 1 < PAGES else None}


def paged(api, to, **stream):
    paginate = {"type": "cursor", "cursor_param": "cursor", "cursor_path": "$.next"}
    stream |= {"request": {"url": api.url}, "items": "$.data", "paginate": paginate}
    http = {"retry": {"attempts": 1}}
    return {"http": http, "checkpoint": "20ms", "streams": {"t": stream}, "to": to}


def ids(db):
    return db.column("select id from t order by id")


@pytest.mark.parametrize("how", ["replace", "append", "upsert", "beside a file"])
def test_killed_runs_store_each_record_once(culvert, db, load, serve, how):
    rng, countdown, due = random.Random(how), [0], threading.Event()

    def answer(request):
        # On a busy machine checkpoints are far apart, so the pages slow down until one has counted.
        time.sleep(0.004 * (1 if resumed else 1 + kills))
        countdown[0] -= 1
        if countdown[0] <= 0:
            due.set()
        return page_of(request)

    api = serve(answer)
    old = [-1] if how in ("replace", "append") else []
    if old:
        load(db, [{"id": -1}])
    stream = {
        "append": {"incremental": {"field": "$.id", "param": "since"}},
        "upsert": {"key": "id"},
    }.get(how, {})
    to = [db.url, "out.jsonl"] if how == "beside a file" else db.url
    name = culvert.write("p.yaml", paged(api, to, **stream))
    expected = old * (how == "append") + ALL_IDS
    resumed = kills = 0
    for kills in range(100):
        countdown[0] = rng.randint(1, 15 + kills)
        asked = len(api.requests)
        due.clear()
        process = culvert.start("run", name)
        while process.poll() is None and not due.wait(0.005):
            pass
        time.sleep(rng.random() * 0.01)
        process.kill()
        stderr = process.communicate()[1].decode()
        assert "starts again" not in stderr
        resumed += any("cursor" in request.query for request in api.requests[asked : asked + 1])
        if process.returncode != -signal.SIGKILL:
            break
        assert not old or ids(db) in (old, expected)
    assert process.returncode == 0, stderr
    assert ids(db) == expected
    assert kills and resumed


def test_a_failed_run_leaves_the_last_good_table(culvert, db, load, serve):
    load(db, [{"id": -1}])
    broken = {"p20"}
    api = serve(lambda r: Reply(status=400) if r.query.get("cursor") in broken else page_of(r))
    culvert.run(paged(api, db.url), status=1)
    assert db.rows("select * from t") == [{"id": -1}]
    broken.clear()
    culvert.run(paged(api, db.url))
    assert ids(db) == ALL_IDS


def test_a_second_database_does_not_get_ahead_of_the_state(culvert, db, serve):
    items, first = [{"id": 1}], Sqlite(culvert.folder / "first.db")
    stream = {"request": serve(lambda _: items).url, "poll": "1h", "incremental": {"field": "id"}}
    config = {"streams": {"t": stream}, "to": [first.url, db.url]}
    culvert.run(config, "--once")
    items.append({"id": 2})
    first.execute(
        "create trigger t before update on _culvert_state when new.value like '%\"at\":2%' "
        "begin select raise(abort, 'down'); end"
    )
    culvert.run(config, "--once", status=1)
    first.execute("drop trigger t")
    culvert.run(config, "--once")
    assert ids(first) == ids(db) == [1, 2]


def test_a_second_run_is_locked_out(culvert, db, serve):
    asked, release = threading.Event(), threading.Event()

    def answer(request):
        asked.set()
        release.wait(30)
        return page_of(request)

    first = culvert.start("run", culvert.write("p.yaml", paged(serve(answer), db.url, key="id")))
    assert asked.wait(30)
    assert "another run" in culvert("run", "p.yaml", status=1).stderr
    release.set()
    assert first.wait(30) == 0
    assert ids(db) == ALL_IDS


def test_state_of_another_version_is_refused(db, load):
    incremental = {"field": "$.id", "param": "since"}
    load(db, [{"id": 1}], incremental=incremental)
    db.execute("update _culvert_state set version = 99")
    assert "version 99" in load(db, [{"id": 2}], incremental=incremental, status=1).stderr
    assert ids(db) == [1]


def test_a_full_disk_loses_nothing(culvert, sqlite, load, serve):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    load(sqlite, [{"id": -1}])
    pipeline = paged(serve(lambda request: page_of(request, pad=1000)), sqlite.url)
    assert "disk" in culvert.run(pipeline, status=1, preexec_fn=limit_files).stderr
    assert ids(sqlite) == [-1]
    culvert.run(pipeline)
    assert ids(sqlite) == ALL_IDS


def test_a_lost_connection_loses_nothing(culvert, postgres, load, serve):
    cut_at = {"p20"}

    def answer(request):
        if request.query.get("cursor") in cut_at:
            cut_at.clear()
            postgres.execute(
                "select pg_terminate_backend(pid) from pg_stat_activity"
                " where application_name = 'culvert' and datname = current_database()"
            )
        return page_of(request)

    load(postgres, [{"id": -1}])
    pipeline = paged(serve(answer), postgres.url)
    assert "connection" in culvert.run(pipeline, status=1).stderr
    assert ids(postgres) == [-1]
    culvert.run(pipeline)
    assert ids(postgres) == ALL_IDS


def test_a_server_that_is_down_is_waited_for(culvert, postgres, postgres_server, serve):
    api = serve(page_of)
    postgres_server.stop()
    try:
        result = culvert.run(paged(api, {"url": postgres.url, "wait": "200ms"}), status=1)
        assert "still down after 200ms" in result.stderr
        process = culvert.start("run", culvert.write("p.yaml", paged(api, postgres.url)))
        assert b"waiting up to 30s" in process.stderr.readline()
    finally:
        postgres_server.start()
    assert process.wait(30) == 0
    assert ids(postgres) == ALL_IDS


def test_a_wrong_password_is_not_waited_for(culvert, postgres, serve):
    url = postgres.url.replace("-secret", "-wrong")
    stderr = culvert.run(paged(serve(page_of), url), status=1).stderr
    assert "authentication failed" in stderr
    assert "waiting" not in stderr and "-wrong" not in stderr


@contextmanager
def tls(db, server, folder):
    def switch(state):
        db.execute(f"alter system set ssl = {state}; select pg_reload_conf()")
        wait_until(lambda: db.execute("show ssl").strip() == state)

    for name, source in ("server.crt", "server.pem"), ("server.key", "server.key"):
        copy = shutil.copy(folder / source, server.folder / "data" / name)
        if AS_OWNER:
            shutil.chown(copy, **AS_OWNER)
    switch("on")
    try:
        yield
    finally:
        switch("off")


def test_a_remote_server_is_verified(culvert, postgres, postgres_server):
    """hostaddr keeps each connection on loopback, whatever the host is called."""

    def run(host, parameters="", status=0):
        url = f"{postgres.url.replace('127.0.0.1', host)}?hostaddr=127.0.0.1{parameters}"
        source = {"url": url, "query": "select ssl from pg_stat_ssl where pid = pg_backend_pid()"}
        result = culvert.run({"streams": {"s": {"from": source}}}, status=status)
        assert "waiting" not in result.stderr
        return result

    assert "sslmode=disable" in run("db.test", status=1).stderr
    assert run("db.test", "&sslmode=disable").records == [{"ssl": False}]
    certificate(culvert.folder, "ca")
    certificate(culvert.folder, "server", "ca", "DNS:db.test")
    with tls(postgres, postgres_server, culvert.folder):
        assert "certificate verify failed" in run("db.test", status=1).stderr
        assert "does not match" in run("other.test", "&sslrootcert=ca.pem", status=1).stderr
        assert run("db.test", "&sslrootcert=ca.pem").records == [{"ssl": True}]
        culvert.env["SSL_CERT_FILE"] = "ca.pem"
        assert run("db.test").records == [{"ssl": True}]


def test_commits_are_durable_whatever_the_user_has_set(culvert, postgres, load):
    culvert.env["PGOPTIONS"] = "-c synchronous_commit=off"
    postgres.execute("create table t (seen text default current_setting('synchronous_commit'))")
    load(postgres, [{"id": 1}], key="id")
    assert postgres.column("select seen from t") == ["local"]


def test_the_server_looks_out_for_a_client_that_vanishes(postgres, read):
    query = "select current_setting('tcp_keepalives_idle') idle"
    assert read(postgres, query=query) == [{"idle": "30"}]


def test_a_signal_ends_a_long_query(culvert, db):
    db.execute("create table t (a int)")
    query = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
    streams = {"s": {"from": {"url": db.url, "query": query}}}
    process = culvert.start("run", culvert.write("p.yaml", {"streams": streams}))
    time.sleep(0.2)
    process.terminate()
    assert process.wait(30) != 0


def test_a_source_does_not_wait_for_its_own_runs_lock(culvert, postgres, load, serve):
    load(postgres, [{"id": -1}], key="id")
    streams = {
        "t": {"request": {"url": serve(lambda r: page_of(r, pad=4000)["data"]).url}, "key": "id"},
        "seen": {"from": {"url": postgres.url, "query": "select count(*) from t"}, "to": "-"},
    }
    streams["t"]["poll"], streams["seen"]["poll"] = "1h", "10ms"
    pipeline = {"streams": streams, "to": postgres.url, "checkpoint": "1h"}
    with (culvert.folder / "seen").open("w") as seen:
        culvert.start("run", culvert.write("p.yaml", pipeline), "--state", "s", stdout=seen)
        wait_until(lambda: "41" in (culvert.folder / "seen").read_text())


def test_another_programs_lock_is_waited_for(culvert, sqlite):
    sqlite.execute("create table other (a)")
    culvert.write("in.jsonl", '{"id":1}\n')
    pipeline = {"streams": {"t": {"from": "in.jsonl"}}, "to": sqlite.url}
    with closing(sqlite3.connect(sqlite.path)) as other:
        other.execute("insert into other values (1)")
        process = culvert.start("run", culvert.write("p.yaml", pipeline))
        assert b"locked by another program; waiting" in process.stderr.readline()
    assert process.wait(30) == 0
    assert ids(sqlite) == [1]


@pytest.mark.parametrize("with_state", [False, True])
def test_workers_create_evolve_and_upsert_one_table_at_once(culvert, postgres, serve, with_state):
    """A polling stream claims no state unless it is told to, just as a Kafka worker has none."""
    workers, rounds, shared_ids = 4, 12, list(range(300))
    polls = Counter()

    def answer(request):
        worker = int(request.query["worker"])
        turn = polls[worker] = min(polls[worker] + 1, rounds)
        rng = random.Random(f"{worker} {turn}")
        drift = {f"f{rng.randrange(20)}": turn, "v": [1, 1.5, {}, "x"][(turn + worker) // 4]}
        own = 1000 + worker * rounds + turn
        return [{"id": id, **drift} for id in [*rng.sample(shared_ids, len(shared_ids)), own]]

    api, processes = serve(answer), []
    for worker in range(workers):
        stream = {"request": {"url": f"{api.url}?worker={worker}"}, "poll": "5ms", "key": "id"}
        to = {"url": postgres.url, "schema": "shared"}
        pipeline = {"streams": {"t": stream}, "to": to, "checkpoint": "10ms"}
        limit = rounds * (len(shared_ids) + 1)
        name = culvert.write(f"{worker}.yaml", pipeline)
        state = ["--state", f"{worker}.state"] * with_state
        processes.append(culvert.start("run", name, "--limit", limit, *state))
    for process in processes:
        assert process.wait(60) == 0, process.stderr.read()
    expected = shared_ids + [1001 + n for n in range(workers * rounds)]
    assert postgres.column("select id from shared.t order by id") == expected
