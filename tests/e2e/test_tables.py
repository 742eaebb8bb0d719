"""What SQLite and PostgreSQL make of records, and give back."""

import json
import random
from decimal import Decimal

import pytest

DRIFTS = {
    "big": ["1", "9223372036854775807", "9223372036854775808", "-123456789012345678901234567890"],
    "decimal": ["1", "19.90", "0.1234567890123456789012345", "1e400"],
    "vast": ["1.5", "1e999999", "1e-400", "2"],
    "late": ["null", "null", "7", "null"],
    "flag": ["true", "false", "null", "true"],
    "flag_number": ["true", "false", "1", "0"],
    "number_text": ["1", "2.5", '"abc"', '"007"'],
    "digits": ['"1"', '"1.50"', '"true"', '"[1]"'],
    "nested": ["true", "3", '{"b":[1,2.50],"a":"\\u0000\\n"}', "[]"],
    "nested_text": ['{"a":1}', "[2]", '"plain"', '""'],
    "escapes": ['"\\\\N"', '"a\\tb\\r\\nc"', '"\\\\."', '"é🙂\\"\'"'],
}


@pytest.mark.parametrize("how", ["one run", "upserts", "appends"])
def test_drifting_types_lose_no_value(db, load, read, how):
    lines = [
        f'{{"id":{i},' + ",".join(f'"{name}":{v[i]}' for name, v in DRIFTS.items()) + "}"
        for i in range(4)
    ]
    records = [line.encode() for line in lines]
    appends = {"incremental": {"field": "$.id", "param": "since"}}
    for part in [records] if how == "one run" else [[record] for record in records]:
        load(db, part, **(appends if how == "appends" else {"key": "id"}))
    got = read(db, query="select * from t order by id;")
    assert got == [json.loads(line, parse_float=Decimal) for line in lines]
    assert [type(row["flag_number"]) for row in got] == [bool, bool, int, int]
    assert got[0]["flag"] is True


def test_numbers_and_json_are_usable_in_sql(db, load):
    load(db, [b'{"p":19.90,"o":{"a":"x"}}', b'{"p":5,"n":null}', b'{"p":100.5,"n":2}'])
    assert db.column("select p from t where p > 10 order by p") == [19.9, 100.5]
    assert db.column("select n + 1 from t where n > 1") == [3]
    assert db.column("select o ->> 'a' from t where o is not null") == ["x"]


@pytest.mark.parametrize("key", [None, "id"])
def test_clashing_names_keep_their_columns(db, load, read, key):
    names = ["name", "Name", "NAME", "name_2", "", "_", "a\0b", "a_b", "ctid", "xmin", "rowid"]
    names += ["_rowid_", "_culvert_row", "_culvert_extra", "excluded", "$1", "?", "%s%n", "t"]
    names += ['x" text); drop table t; --', "é" * 40 + "1", "é" * 40 + "2"]
    record = {"id": 1} | {name: f"is {name!a}" for name in names}
    load(db, [record], key=key)
    before = db.rows("select * from t")
    load(db, [dict(reversed(record.items()))], key=key)
    assert db.rows("select * from t") == before
    assert len(before[0]) == len(record)
    assert read(db, table="t") == [record]


@pytest.mark.parametrize("key, value", [(None, 7), ("id", "x" * 23), ("id", None)])
def test_fields_past_the_limit_share_a_column(db, load, read, key, value):
    records = [{f"f{n}": value for n in range(2100)} | {"id": i} for i in range(2)]
    for _ in range(2):
        load(db, records, key=key)
    assert sorted(read(db, table="t"), key=lambda record: record["id"]) == records
    assert db.column("select f0 from t where _culvert_extra is not null") == [value] * 2


def test_a_row_that_outgrows_its_page_spills(postgres, load, read):
    records = [{"id": value} | {f"f{n}": value for n in range(600)} for value in ("a", "b" * 23)]
    for record in records:
        load(postgres, [record], key="id")
    assert read(postgres, query="select * from t order by id") == records


def test_what_is_no_object_goes_in_value(db, load):
    load(db, [{}, "a", "b"])
    assert db.rows("select * from t") == [{"value": None}, {"value": "a"}, {"value": "b"}]


def test_the_last_record_of_a_key_wins(db, load):
    rng, expected = random.Random(1), {}
    for _ in range(2):
        records = [
            {"a": rng.randrange(30), "b": rng.choice("xyz"), rng.choice("cd"): n, "pad": "." * 99}
            for n in range(4000)
        ]
        load(db, records, key=["a", "b"])
        expected |= {(r["a"], r["b"]): {"c": None, "d": None} | r for r in records}
        assert db.rows("select * from t order by a, b") == [expected[k] for k in sorted(expected)]


def test_a_record_with_no_key_is_rejected(db, load):
    records = [{"id": 1}, {"x": 1}, {"id": None}, {"id": []}, {"id": 2}]
    result = load(db, records, key="id", status=1)
    assert all(f"'id' is {what}" in result.stderr for what in ("missing", "null", "an array"))
    assert db.rows("select * from t order by id") == [{"id": 1}, {"id": 2}]


def test_what_postgres_cannot_store_is_rejected(postgres, load):
    records = [{"id": str(n)} for n in range(300)]
    records[17] = {"id": random.Random(1).randbytes(3000).hex()}
    records[200]["text"] = "a\0b"
    result = load(postgres, records, key="id", status=1)
    assert "NUL" in result.stderr and "index row size" in result.stderr
    assert postgres.column("select count(*) from t") == [298]


def test_a_full_run_replaces_the_rows_and_keeps_the_table(db, load):
    load(db, [{"a": 1, "b": None}, {"a": 2}])
    db.execute("create index by_a on t (a); create view v as select * from t")
    load(db, [{"a": 3, "b": 4, "c": True}])
    assert db.column("select a from v") == [3]
    load(db, [])
    assert db.rows("select * from t") == []
    db.execute("drop index by_a")


@pytest.mark.parametrize("key", [None, "userId"])
def test_the_users_table_keeps_its_types_and_other_columns(db, load, key):
    db.execute("create table t (userid integer, zip varchar(9), note text default 'mine')")
    for zip_code in b"1", b"19.50":
        load(db, [b'{"userId":"7","zip":%s,"new":1}' % zip_code], key=key)
    assert db.rows("select * from t") == [{"userid": 7, "zip": "19.50", "note": "mine", "new": 1}]


def test_the_users_constraints_reject_single_records(db, load):
    db.execute("create table t (id bigint primary key, n bigint check (n % 10 > 0))")
    records = [{"id": n, "n": n} for n in range(50)] + [{"id": 50, "n": 10**30 + 1}]
    load(db, records, key="id", status=1)
    assert db.column("select id from t order by id") == [n for n in range(50) if n % 10]


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize(
    "store, type_, kept, changed",
    [
        ("sqlite", "real", "0.10000000000000001 5e-324 7", '9007199254740993 1e-400 "1e999"'),
        ("sqlite", "integer", '9007199254740993 "007" 1e30', '"012345678901234567890123"'),
        ("sqlite", "string", '"7" "x007"', '"007" "+1555" "1e999"'),
        ("sqlite", "any", '"7" "x007"', '"007"'),
        ("postgres", "float8", "5.684341886080802e-14 0.30000000000000004", "9007199254740993"),
        ("postgres", "real", "0.1 16777216 0", "16777217 0.123456789"),
        ("postgres", "numeric(9,2)", '19.9000 1234e-2 "+01.50" 0.000', '1.005 1e-3 ".001"'),
        ("postgres", "numeric(9)[]", "[[1.0],[20]]", "[[1],[2.5]]"),
        ("postgres", "timestamp", '"2024-01-02T03:04:05Z"', '"2024-01-02T03:04:05+02:00"'),
        ("postgres", "time", '"03:04:05Z" "03:04"', '"03:04:05+02:00"'),
        ("postgres", "timestamptz", '"2024-01-02T03:04:05+02:00" 20240102', "1700001011"),
        ("postgres", "date", "99991231", '"1700001011"'),
        ("postgres", "money", "1.50", "1.005"),
        ("postgres", "price", "1.50", "1.005"),
    ],
)
def test_the_users_column_changes_no_value(request, load, store, type_, kept, changed, key):
    db = request.getfixturevalue(store)
    if type_ == "price":
        db.execute("create domain cents as numeric(9,2); create domain price as cents")
    db.execute(f"create table t (id bigint primary key, v {type_})")
    values = list(enumerate([*changed.split(), *kept.split()]))
    result = load(db, [f'{{"id":{n},"v":{v}}}'.encode() for n, v in values], key=key, status=1)
    assert "cannot hold the value unchanged" in result.stderr
    assert (
        db.column("select id from t order by id") == [n for n, _ in values][len(changed.split()) :]
    )


@pytest.mark.parametrize("key", [None, "id"])
def test_columns_whose_values_come_late_get_their_types(postgres, load, read, key):
    late = {"a": 1, "b": True, "c": {"x": "\\"}, "d": Decimal("1.5"), "e": "x"}
    records = [
        {"id": n, "pad": "." * 200}
        | {k: v if n > 900 * i else None for i, (k, v) in enumerate(late.items(), 1)}
        for n in range(5000)
    ]
    load(postgres, [json.dumps(r, default=float).encode() for r in records], key=key)
    assert read(postgres, query="select * from t order by id") == records
    types = "select distinct " + ", ".join(f"pg_typeof({k})::text {k}" for k in late) + " from t"
    assert list(postgres.rows(types)[0].values()) == [
        "bigint",
        "boolean",
        "json",
        "numeric",
        "text",
    ]


@pytest.mark.parametrize("key", [None, "id"])
def test_a_view_stops_a_widening_and_nothing_is_lost(postgres, load, key):
    load(postgres, [{"id": 1, "n": 1}], key=key)
    postgres.execute("create view prices as select n from t")
    assert "view prices" in load(postgres, [{"id": 1, "n": 1.5}], key=key, status=1).stderr
    assert postgres.column("select n from prices") == [1]
    postgres.execute("drop view prices")
    load(postgres, [{"id": 1, "n": 1.5}], key=key)
    assert postgres.column("select n from t") == [1.5]


def test_a_strict_sqlite_table_gets_columns(sqlite, load):
    sqlite.execute("create table t (id integer primary key) strict")
    load(sqlite, [{"id": 1, "v": "007"}, {"id": 2, "v": 7}])
    assert sqlite.column("select v from t") == ["007", 7]


def test_the_users_postgres_types(postgres, load, read):
    postgres.execute(
        "create table t (n int generated always as identity, at timestamptz, tags text[],"
        " doc jsonb, twice int generated always as (n * 2) stored);"
        "grant select on t to public"
    )
    record = {"at": "2024-01-02T03:04:05+00:00", "tags": ['a"\\\n', None, "NULL"], "doc": "text"}
    assert "no time" in load(postgres, [record, {"at": "no time"}], status=1).stderr
    load(postgres, [record])
    assert read(postgres, query="select at, tags, doc from t") == [record]
    assert postgres.column("select has_table_privilege('public', 't', 'select')") == [True]


@pytest.mark.parametrize("key", [None, "id"])
def test_arrays_and_domains_keep_their_values(culvert, postgres, load, read, key):
    postgres.execute(
        "create domain doc as jsonb; create domain tags as text[];"
        "create table t (id int, a jsonb[], b doc, c tags)"
    )
    culvert.env["PGOPTIONS"] = "-c array_nulls=off"
    record = {"id": 1, "a": ["123", 1, {"x": '"\\'}, [[], 2], None], "b": "123"}
    load(postgres, [record | {"c": [None, {"x": 1}]}], key=key)
    assert read(postgres, table="t") == [record | {"c": [None, '{"x":1}']}]


def test_text_in_a_real_column_keeps_every_digit(sqlite, load):
    sqlite.execute("create table t (v real)")
    load(sqlite, [{"v": "25390324.43220702"}, {"v": "1-2"}, {"v": ""}])
    assert sqlite.column("select v from t") == [25390324.43220702, "1-2", ""]


@pytest.mark.parametrize("action", ["cascade", "set null", "set default"])
def test_replacing_rows_changes_no_other_table(db, load, action):
    db.execute(
        "create table t (id int primary key); insert into t values (1);"
        f"create table child (id int references t on delete {action}); insert into child values (1)"
    )
    is_refused = db.url.startswith("postgres")
    assert ("table child" in load(db, [{"id": 1}], status=int(is_refused)).stderr) == is_refused
    load(db, [{"id": 1}], key="id")
    assert db.column("select id from child") == [1]


def test_a_limit_does_not_replace_a_table(db, load):
    load(db, [1, 2, 3], "--limit", 2)
    assert "exists" in load(db, [4, 5], "--limit", 1, status=1).stderr
    assert db.column("select value from t") == [1, 2]


def test_streams_name_their_tables_or_share_one(culvert, db, serve):
    api = serve(lambda request: [{request.path[1:]: 1}])
    streams = {name: {"request": {"url": f"{api.url}/{name}"}} for name in "ab"}
    for table in 'raw "{{stream}}', "both", "both":
        culvert.run({"streams": streams, "to": {"url": db.url, "table": table}})
    assert db.rows('select * from "raw ""b"') == [{"b": 1}]
    assert db.rows('select * from "both"') == [{"a": 1, "b": None}, {"a": None, "b": 1}]


def test_several_sinks_share_a_database(culvert, db, serve):
    api = serve(lambda r: [{"id": f"{r.path}{n}", r.path: "." * 99} for n in range(2000)] + [{}])
    stream = {"key": "id", "to": {"url": db.url, "table": "t"}}
    stream["on_error"] = {"accept": 1, "dead_letter": {"url": db.url, "table": "dead"}}
    streams = {name: {"request": {"url": f"{api.url}/{name}"}, **stream} for name in "ab"}
    culvert.run({"streams": streams})
    assert db.column("select count(*) from t") == [4000]
    assert db.column("select stream from dead order by stream") == ["a", "b"]


def test_a_schema_is_created(postgres, load, read):
    load(postgres, [{"a": True}], to={"schema": 'Raw "x'})
    assert read(postgres, table="t", schema='Raw "x') == [{"a": True}]


def test_graph_elements_are_upserted_and_deleted_in_order(db, load, read):
    element = {"id": "{{item.add}}", "properties": {"n": "{{item.n}}"}}
    elements = [
        {"type": "node", "labels": ["A"], **element},
        {"type": "relation", "labels": ["R"], "from": "x", "to": "y", **element},
        {"type": "node", "labels": ["A"], "id": "{{item.drop}}", "operation": "delete"},
    ]
    pairs = ["az", "bz", "ca", "cb", "bz"]
    items = [{"add": add, "drop": drop, "n": n} for n, (add, drop) in enumerate(pairs)]
    for _ in range(2):
        load(db, items, steps=[{"graph": {"elements": elements}}])
    assert read(db, query="select id, labels, properties from nodes order by id") == [
        {"id": "b", "labels": ["A"], "properties": {"n": 4}},
        {"id": "c", "labels": ["A"], "properties": {"n": 3}},
    ]
    assert db.column('select id || "from" || "to" from relations order by id') == [
        f"{id}xy" for id in "abc"
    ]


def test_puts_and_deletes_have_the_effect_of_their_order(db, load):
    rng, expected = random.Random(1), set()
    items = [{"add": rng.randrange(300), "drop": rng.randrange(300)} for _ in range(600)]
    for item in items:
        item["label"] = rng.choice("AAB")
        expected.add(str(item["add"]))
        expected -= {str(item["drop"])} if item["label"] == "A" else set()
    elements = [
        {"type": "node", "labels": ["A"], "id": "{{item.add}}"},
        {
            "type": "node",
            "labels": ["{{item.label}}"],
            "id": "{{item.drop}}",
            "operation": "delete",
        },
    ]
    load(db, items, steps=[{"graph": {"elements": elements}}])
    assert set(db.column("select id from nodes")) == expected


def test_a_stream_rewrites_the_table_that_it_reads(culvert, db, load):
    load(db, [{"id": n, "pad": "." * 200} for n in range(3000)], key="id")
    steps = [{"map": {"id": "{{item.id}}", "copied": "{{item.pad}}"}}]
    stream = {"from": {"url": db.url, "table": "t"}, "steps": steps, "key": "id"}
    culvert.run({"streams": {"t": stream}, "to": db.url, "checkpoint": "1ms"})
    assert db.column("select count(copied) - count(pad) from t") == [3000]


@pytest.mark.parametrize(
    "store, values, expected",
    [
        ("sqlite", "x'00ff' a, 0.1 b, '1' a, 9e999 c", '{"a":"AP8=","b":0.1,"a_2":"1","c":"Inf"}'),
        (
            "postgres",
            "'\\x00ff'::bytea a, 19.90 b, 'NaN'::float c, array[1, null] d, E'{\\n}'::json e, "
            "'2024-01-02 03:04:05.5+02'::timestamptz f, false g -- the end",
            '{"a":"AP8=","b":19.90,"c":"NaN","d":[1,null],"e":{},'
            '"f":"2024-01-02T01:04:05.5+00:00","g":false}',
        ),
    ],
)
def test_a_source_keeps_types(culvert, request, store, values, expected):
    db = request.getfixturevalue(store)
    db.execute("create table t (a int)")
    source = {"url": db.url, "query": f"select {values}"}
    assert culvert.run({"streams": {"s": {"from": source}}}).stdout == expected + "\n"


def test_the_users_settings_change_no_value(culvert, postgres):
    culvert.env["PGOPTIONS"] = (
        "-c DateStyle=German -c IntervalStyle=iso_8601 -c bytea_output=escape"
    )
    query = "select daterange('2024-01-02', null) a, interval '1 day' b, array['a'::bytea] c"
    result = culvert.run({"streams": {"s": {"from": {"url": postgres.url, "query": query}}}})
    assert result.records == [{"a": "[2024-01-02,)", "b": "1 day", "c": ["\\x61"]}]


@pytest.mark.parametrize(
    "store, query, message",
    [
        ("sqlite", "select cast(x'e9' as text) a", "not UTF-8"),
        ("sqlite", 'select "b" from t', "no such column"),
        ("postgres", "select 1 / (9000 - n) from generate_series(1, 9000) n", "division by zero"),
    ],
)
def test_a_source_makes_up_no_value(culvert, request, store, query, message):
    db = request.getfixturevalue(store)
    db.execute("create table t (a int); insert into t values (1)")
    result = culvert.run({"streams": {"s": {"from": {"url": db.url, "query": query}}}}, status=1)
    assert message in result.stderr and not result.stdout


def test_a_database_in_memory_is_no_sink(culvert):
    pipeline = {"streams": {"s": {"from": "-"}}, "to": "sqlite:file:x?mode=memory"}
    assert "vanish" in culvert.run(pipeline, stdin="1\n", status=1).stderr


@pytest.mark.parametrize("query", ["delete from t returning *", "select 1; delete from t", "nope"])
def test_a_source_only_reads(culvert, db, query):
    db.execute("create table t (a int); insert into t values (1)")
    culvert.run({"streams": {"s": {"from": {"url": db.url, "query": query}}}}, status=1)
    assert db.column("select a from t") == [1]


@pytest.mark.parametrize(
    "stream, message",
    [
        ({"from": "sqlite:a.db"}, "'query' or 'table'"),
        ({"from": "-", "to": "sqlite:"}, "needs the path"),
        ({"from": "-", "to": {"url": "sqlite:a.db", "query": "select 1"}}, "is for reading"),
        ({"from": "-", "to": "postgres://u:pass%zzword@127.0.0.1/d"}, "percent-encoded"),
    ],
)
def test_bad_config(culvert, stream, message):
    assert (
        message
        in culvert("check", culvert.write("p.yaml", {"streams": {"s": stream}}), status=2).stderr
    )
