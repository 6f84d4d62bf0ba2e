"""Postgres on a real server, and SQLite files."""

import json

import psycopg
import pytest
import tenacity
from drilling import one_node, write_project
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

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
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.notes (id serial PRIMARY KEY, text text);
COPY public.notes (id, text) FROM stdin;
1\tseeded
2\told
\\.
\\unrestrict abc
"""


@pytest.fixture
def own_server(images):
    testcontainers_config.ryuk_disabled = True
    container = DockerContainer("drillkit-postgres", env={"POSTGRES_PASSWORD": "own-password"})
    container.ports["5432"] = ("127.0.0.1", None)
    with container:
        port = container.get_exposed_port(5432)
        url = f"postgresql://postgres:own-password@127.0.0.1:{port}/postgres"
        until_ready = tenacity.retry(
            stop=tenacity.stop_after_delay(120), wait=tenacity.wait_fixed(0.1), reraise=True
        )
        with until_ready(psycopg.connect)(url, autocommit=True) as admin:
            yield url, admin


def on_postgres(project, schema=AS_PG_DUMP_WRITES_IT, **service):
    db = {"kind": "postgres", "schema": "schema.sql", "hosts": ["db.shop.test"]} | service
    scenario = {"target": {"command": "python pipeline.py"}, "services": {"db": db}}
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
