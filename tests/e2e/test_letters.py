"""Dead letters whose records another run has brought, or will bring, double nothing."""

import json

import pytest

from support.api import Reply, in_turn
from support.lists import pipeline

ITEMS = [{"at": n} for n in range(1, 4)]
NOT_2 = [{"js": "function process(item) { if (item.at == 2) throw 'no'; return item }"}]
INCREMENTAL = {"incremental": {"field": "at"}}


def written(culvert, name="o.jsonl"):
    return sorted(json.loads(line)["at"] for line in (culvert.folder / name).open())


def picky(api, store="dead.jsonl", **keys):
    return pipeline(api, to="o.jsonl", steps=NOT_2, on_error={"dead_letter": store}, **keys)


def mend(culvert, config):
    config["streams"]["rows"]["steps"] = []
    culvert.write("p.yaml", config)


@pytest.mark.parametrize("store", ["dead.jsonl", "dead.csv", "sqlite:dead.db"])
def test_only_the_letter_of_the_last_full_run_is_tried(culvert, serve, store):
    config = picky(serve(in_turn(ITEMS)), store)
    for _ in range(3):
        culvert.run(config, status=1)
    mend(culvert, config)
    for _ in range(2):
        assert "stale letters kept: 2" in culvert("redrive", "p.yaml", status=1).stderr
        assert written(culvert) == [1, 2, 3]
    assert "stale letters dropped: 2" in culvert("redrive", "p.yaml", "--stale", "drop").stderr
    culvert("redrive", "p.yaml")
    assert written(culvert) == [1, 2, 3]
    assert not (culvert.folder / "p.yaml.state").exists()


@pytest.mark.parametrize(("keys", "options"), [({}, []), (INCREMENTAL, ["--restart"])])
def test_a_letter_goes_stale_when_its_record_has_come_again(culvert, serve, keys, options):
    config = picky(serve(in_turn(ITEMS)), **keys)
    culvert.run(config, status=1)
    mend(culvert, config)
    culvert.run(config, *options)
    culvert("redrive", "p.yaml", status=1)
    assert written(culvert) == [1, 2, 3]
    culvert("redrive", "p.yaml", "--stale", "try")
    assert written(culvert) == [1, 2, 2, 3]


def test_the_letters_of_all_incremental_runs_stand(culvert, serve):
    items = []
    config = picky(serve(lambda _: items), **INCREMENTAL)
    config["streams"]["rows"]["steps"] = [{"js": "function process() { throw 'no' }"}]
    config["streams"]["other"] = {"from": {"records": ITEMS}, "to": "other.jsonl", **INCREMENTAL}
    for item in ITEMS:
        items.append(item)
        culvert.run(config, status=1)
        culvert.run(config, "--stream", "other")
    culvert("redrive", "p.yaml", status=1)
    mend(culvert, config)
    culvert("redrive", "p.yaml")
    assert written(culvert) == [1, 2, 3]


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_letter_stands_only_if_its_pass_is_finished(culvert, serve, goes_on):
    is_down = True

    def page(request):
        if request.path != "/last":
            return Reply(ITEMS[:2], headers={"link": "</last>; rel=next"})
        return Reply(status=503) if is_down else ITEMS[2:]

    config = picky(serve(page), paginate={"type": "link-header"}, **INCREMENTAL)
    config["streams"]["rows"]["http"] = {"retry": {"attempts": 1}}
    culvert.run(config, status=1)
    is_down = False
    if goes_on:
        culvert.run(config, status=1)
    mend(culvert, config)
    culvert.run(config)
    culvert("redrive", "p.yaml", status=0 if goes_on else 1)
    assert written(culvert) == [1, 2, 3]


@pytest.mark.parametrize("store", ["dead.jsonl", "dead.csv", "sqlite:dead.db"])
def test_a_letter_that_cannot_be_tried_stays(culvert, serve, store):
    config = picky(serve(in_turn(ITEMS)), store)
    culvert.run(config, status=1)
    renamed = config | {"streams": {"renamed": config["streams"]["rows"]}}
    result = culvert("redrive", culvert.write("p.yaml", renamed), status=1)
    assert "its stream is not among those that run" in result.stderr
    mend(culvert, config)
    culvert("redrive", "p.yaml")
    assert written(culvert) == [1, 2, 3]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@pytest.mark.parametrize("table", ["{{stream}}", "Old {{stream}}", "long" * 20])
def test_redrive_finds_the_table_of_letters_or_none(culvert, serve, request, store, table):
    items, db = ITEMS[:1], request.getfixturevalue(store)
    config = picky(serve(lambda _: items), {"url": db.url, "table": table})
    culvert.run(config)
    culvert("redrive", "p.yaml")
    items += ITEMS[1:]
    culvert.run(config, status=1)
    culvert("redrive", "p.yaml", status=1)
    mend(culvert, config)
    culvert("redrive", "p.yaml")
    assert written(culvert) == [1, 2, 3]


@pytest.mark.parametrize("poll", [{}, {"poll": "1h"}])
def test_a_letter_that_got_ahead_of_the_state_is_stale(culvert, serve, poll):
    items = ITEMS[:1]
    config = picky(serve(lambda _: items), "sqlite:dead.db", **INCREMENTAL, **poll)
    culvert.run(config, "--once")
    before = {path: path.read_bytes() for path in culvert.folder.glob("[op].*")}
    items += ITEMS[1:]
    culvert.run(config, "--once", status=1)
    for path, content in before.items():  # as if it had died after the letter's commit
        path.write_bytes(content)
    culvert.run(config, "--once", status=1)
    mend(culvert, config)
    assert "stale letters kept: 1" in culvert("redrive", "p.yaml", status=1).stderr
    assert written(culvert) == [1, 2, 3]
