"""Postgres on a real server, and SQLite files."""

import json
import shutil
import subprocess

import pytest
from drilling import ONE_HASH_SEED, lacking, one_node, write_project

ASYNC = """
import asyncio, json, os
import asyncpg, psycopg2
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph

URL = "postgresql://shop:secret@db.shop.test/shop"

async def by_asyncpg(state):
    db = await asyncpg.connect(URL)
    await db.execute("INSERT INTO notes (text) VALUES ($1)", "asyncpg")
    await db.close()

def by_psycopg2(state):
    with psycopg2.connect(URL) as db:
        db.cursor().execute("UPDATE notes SET text = 'changed' WHERE text = 'seeded'")
        db.cursor().execute("DELETE FROM notes WHERE text = 'old'")

async def main():
    builder = StateGraph(dict).add_sequence([by_asyncpg, by_psycopg2]).add_edge(START, "by_asyncpg")
    config = {"configurable": {"thread_id": "job"}}
    async with AsyncPostgresSaver.from_conn_string(URL) as saver:
        await saver.setup()
        start = None if await saver.aget_tuple(config) else {"step": 0}
        await builder.compile(saver).ainvoke(start, config, durability="sync")

asyncio.run(main())
"""
AS_PG_DUMP_WRITES_IT = """\
\\restrict abc
DROP DATABASE IF EXISTS shop;
CREATE DATABASE shop WITH TEMPLATE = template0;
\\connect shop
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.notes (id serial PRIMARY KEY, text text);
COPY public.notes (id, text) FROM stdin;
1\tseeded
2\told
\\.
\\unrestrict abc
"""


def on_postgres(project, schema=AS_PG_DUMP_WRITES_IT, **service):
    db = {"kind": "postgres", "schema": "schema.sql", "hosts": ["db.shop.test"]} | service
    scenario = {
        "target": {"command": "python pipeline.py", "env": ONE_HASH_SEED},
        "services": {"db": db},
    }
    write_project(project, pipeline_py=ASYNC, scenario_yaml=json.dumps(scenario))
    (project / "schema.sql").write_text(schema)


def test_an_async_saver_on_the_users_server_which_is_left_as_it_was(own_server, project, drill):
    url, admin = own_server
    admin.execute("CREATE TABLE notes AS SELECT 'precious' AS text")
    databases = admin.execute("SELECT datname FROM pg_database").fetchall()
    on_postgres(project, server_env="MY_POSTGRES")
    done = drill("--jobs", 2, env={"MY_POSTGRES": url})

    (finding,) = done.results["findings"]
    assert (finding["kind"], finding["cause"]) == ("duplicate-effect", "row-rewritten")
    assert finding["nodes"] == ["by_asyncpg"]
    rows = [each["content"] for each in done.baseline_effects()]
    assert {row.get("text") for row in rows} == {"asyncpg", "changed", None}
    assert {"deleted": {"id": 2, "text": "old"}} in rows
    assert admin.execute("SELECT datname FROM pg_database").fetchall() == databases
    assert admin.execute("SELECT * FROM notes").fetchall() == [("precious",)]
    assert not any("own-password" in file.read_text() for file in done.out.rglob("*.*"))


def test_a_schema_that_does_not_load_is_named(images, project, drill):
    on_postgres(project, "CREATE TABEL notes ()", image="drillkit-postgres")
    done = drill()
    assert done.status == 2
    assert "schema.sql: syntax error" in done.output


def test_a_missing_image_says_how_to_get_it(engine, project, drill):
    on_postgres(project, image="postgres-absent:1")
    done = drill()
    assert (done.status, "docker pull postgres-absent:1" in done.output) == (2, True)


@pytest.mark.quick
def test_rows_and_checkpoints_in_one_sqlite_file(project, drill):
    node = """
        with sqlite3.connect("checkpoints.db") as db:
            db.execute("UPDATE stock SET on_hand = on_hand - 1")
        return {}
    """
    db = {"kind": "sqlite", "path": "checkpoints.db", "schema": "schema.sql"}
    one_node(
        project, node, preamble="import sqlite3", services={"api": db}, target={"env": {"API": ""}}
    )
    schema = "CREATE TABLE stock (sku PRIMARY KEY, on_hand); INSERT INTO stock VALUES ('lamp', 3);"
    write_project(project, schema_sql=schema)
    done = drill()

    assert done.found() == [("changed-effect", "row-rewritten")]
    assert "on_hand is 1 instead of 2" in done.output
    assert [each["content"] for each in done.baseline_effects()] == [{"sku": "lamp", "on_hand": 2}]


def with_sql(project, node, schema, preamble="", **service):
    keys = {"services": {"api": {"schema": "schema.sql", **service}}, "preamble": preamble}
    offer = "path" if service["kind"] == "sqlite" else "url"
    one_node(project, node, target={"env": {"API": f"${{api.{offer}}}"}}, **keys)
    write_project(project, schema_sql=schema)


@pytest.mark.parametrize(("random_ids", "status"), [(True, 3), (False, 1)])
def test_a_target_that_takes_an_id_for_granted_does_not_pass(random_ids, status, project, trial):
    seed = """
        import sqlite3
        db = sqlite3.connect("bank.db", isolation_level=None, check_same_thread=False)
        db.execute("INSERT OR IGNORE INTO accounts (owner, cents) VALUES ('shop', 1000)")
    """
    node = 'db.execute("UPDATE accounts SET cents = cents - 100 WHERE id = 1"); return {}'
    schema = "CREATE TABLE accounts (id INTEGER PRIMARY KEY AUTOINCREMENT, owner UNIQUE, cents)"
    with_sql(project, node, schema, seed, kind="sqlite", path="bank.db", random_ids=random_ids)
    done = trial("returned:work")

    assert done.status == status
    expected = (
        ({"ids-matter"}, []) if random_ids else (set(), [("changed-effect", "row-rewritten")])
    )
    assert (done.codes(), done.found()) == expected


@pytest.mark.parametrize("order", [".schema", ".schema --indent", ".fullschema", ".dump"])
def test_a_schema_as_sqlite_prints_it(order, project, trial):
    if not shutil.which("sqlite3"):
        lacking("no sqlite3 on PATH")
    tables = """
        CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text UNIQUE);
        CREATE VIRTUAL TABLE found USING fts5(text);
        INSERT INTO notes (text) VALUES ('old'); ANALYZE;
    """
    schema = subprocess.check_output(["sqlite3", ":memory:", tables, order], text=True)
    node = """
        with sqlite3.connect(os.environ["API"]) as db:
            db.execute("INSERT OR IGNORE INTO notes (text) VALUES ('new')")
    """
    with_sql(project, node, schema, "import sqlite3", kind="sqlite", path="notes.db")
    done = trial("returned:work")
    assert (done.status, [x["content"]["text"] for x in done.baseline_effects()]) == (0, ["new"])


CONNECTED = "import psycopg; db = psycopg.connect(os.environ['API'], autocommit=True)"


def test_a_write_through_a_function_has_its_point(images, project, drill):
    schema = """
        CREATE TABLE claims (job text PRIMARY KEY);
        CREATE TABLE shipments (job text);
        CREATE FUNCTION claim(text) RETURNS int LANGUAGE sql
            AS 'INSERT INTO claims VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1';
        CREATE FUNCTION ship(text) RETURNS void LANGUAGE sql AS 'INSERT INTO shipments VALUES ($1)';
    """
    node = """
        if db.execute("SELECT claim(lower('A'))").fetchone()[0]:
            db.execute("SELECT ship('a')")
        return {}
    """
    with_sql(project, node, schema, CONNECTED, kind="postgres", image="drillkit-postgres")
    assert drill().found() == [("lost-effect", "skipped")]


def test_a_url_that_insists_on_tls_as_a_hosted_servers_does(images, project, drill):
    program = """
        import os, psycopg
        url = os.environ["DB"] + "?sslmode=verify-full&sslrootcert=system&channel_binding=require"
        os.environ["PGREQUIREAUTH"] = "scram-sha-256"
        with psycopg.connect(url) as db:
            db.execute("INSERT INTO notes VALUES ('a') ON CONFLICT DO NOTHING")
    """
    db = {"kind": "postgres", "image": "drillkit-postgres", "schema": "schema.sql"}
    target = {"command": "python pipeline.py", "env": {"DB": "${db.url}"}}
    scenario = json.dumps({"target": target, "services": {"db": db}})
    schema = "CREATE TABLE notes (text text PRIMARY KEY)"
    write_project(project, pipeline_py=program, scenario_yaml=scenario, schema_sql=schema)
    done = drill()
    assert (done.status, [x["content"] for x in done.baseline_effects()]) == (0, [{"text": "a"}])


AS_FOR_PSQL = r"""
\set ON_ERROR_STOP on
\echo It's loading
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE notes (text text PRIMARY KEY, moods mood[],
    reply_to text REFERENCES notes DEFERRABLE INITIALLY DEFERRED);
ALTER TYPE mood ADD VALUE 'glad'; -- it's new; so is the next
DO $body$ BEGIN PERFORM 1; ALTER TYPE mood ADD VALUE 'sad'; END $body$;
INSERT INTO notes VALUES ('one; VACUUM', '{glad,sad}', 'two');
INSERT INTO notes VALUES ('two');
CREATE INDEX CONCURRENTLY by_reply ON notes (reply_to);
VACUUM ANALYZE notes
"""


def test_asyncpg_with_a_hosted_url_on_a_schema_for_psql(images, project, trial):
    program = """
        import asyncio, asyncpg, psycopg, ssl
        URL = "postgresql://shop:secret@ep-1.db.test/shop?sslmode=require&channel_binding=require"
        URL += "&options=endpoint%3Dep-1%20-c%20lock_timeout%3D7s"
        async def main():
            db = await asyncpg.connect(URL)
            assert await db.fetchval("SELECT max(moods) FROM notes") == ["glad", "sad"]
            assert await db.fetchval("SHOW lock_timeout") == "7s"
            checked = await asyncpg.connect(URL, ssl=ssl.create_default_context())
            await checked.execute("INSERT INTO notes VALUES ('three') ON CONFLICT DO NOTHING")
            try:
                await asyncpg.connect(URL, ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
            except ssl.SSLError:
                print("A client that trusts nobody is let go.")
        psycopg.connect(URL).close()
        asyncio.run(main())
    """
    on_postgres(project, AS_FOR_PSQL, image="drillkit-postgres", hosts=["ep-1.db.test"])
    write_project(project, pipeline_py=program)
    done = trial(commit := "applied:-:db:COMMIT:/notes")

    assert (done.status, [x["content"]["text"] for x in done.baseline_effects()]) == (0, ["three"])
    points = done.history("baseline-1")["lives"][0]["points"]
    assert [each for each in points if "COMMIT" in each] == [commit]


def test_the_target_cannot_drop_a_database_of_the_users_server(own_server, project, drill):
    url, admin = own_server
    admin.execute("CREATE DATABASE shop")
    node = 'db.execute("/* reset */ drop database if exists shop"); return {}'
    with_sql(project, node, "", CONNECTED, kind="postgres", server_env="MY_POSTGRES")
    done = drill(env={"MY_POSTGRES": url})

    assert (done.status, "refused DROP DATABASE on api" in done.output) == (3, True)
    assert admin.execute("SELECT FROM pg_database WHERE datname = 'shop'").rowcount == 1
