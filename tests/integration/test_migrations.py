"""Statements that change a schema are points."""

import json
import sqlite3

import pytest
from dbos._migration import get_dbos_migrations
from drilling import write_project
from langgraph.checkpoint.postgres.base import MIGRATIONS as OF_THE_SAVER
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.postgres.base import MIGRATIONS as OF_THE_STORE
from langgraph.store.sqlite import SqliteStore

from drillkit.probe.frameworks.langgraph.driver import durable
from drillkit.probe.stores.sql import tables_written

SCHEMA = """
    CREATE TABLE version (number integer); INSERT INTO version VALUES (0);
    CREATE TABLE notes (body text); INSERT INTO notes VALUES ('order toner');
"""
PROGRAM = """
    import os, {module}
    db = {module}.connect(os.environ["DB"], {autocommit})
    steps = [
        "DROP TABLE IF EXISTS next",
        "CREATE TABLE next AS SELECT body, 0 AS pinned FROM notes",
        "DROP TABLE notes",
        "ALTER TABLE next RENAME TO notes",
        "UPDATE version SET number = 1",
    ]
    if db.execute("SELECT number FROM version").fetchall() == [(0,)]:
        for step in ["BEGIN", *steps, "COMMIT"] if {atomic} else steps:
            db.execute(step)
"""


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ('DROP TABLE IF EXISTS public."Notes"', ["notes"]),
        ("alter table only notes rename to old; create view v as select 1", ["notes", "v"]),
        ("CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS by_day ON notes (day)", ["notes"]),
        ("CREATE INDEX ON notes (day)", ["notes"]),
        ("/* old */ DROP INDEX online", ["online"]),
        ("CREATE VIRTUAL TABLE notifications USING fts5(body)", ["notifications"]),
        ("ALTER TYPE mood ADD VALUE 'calm'", ["mood"]),
        ("CREATE TABLE items (sku); DROP TABLE store", ["items", "store"]),
        ("CREATE TEMP TABLE scratch (a)", []),
        ("SELECT '; DROP TABLE notes'", []),
    ],
)
@pytest.mark.quick
def test_whose_schema_a_statement_changes(statement, names):
    assert tables_written(statement) == [f"{name}/schema" for name in names]


@pytest.mark.quick
def test_the_set_up_of_checkpointers_and_stores_is_no_change(tmp_path, monkeypatch):
    statements, connect = [*OF_THE_SAVER, *OF_THE_STORE], sqlite3.connect
    statements += ['CREATE SCHEMA "dbos"', *get_dbos_migrations("dbos", use_listen_notify=True)]

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    for kind in (SqliteSaver, SqliteStore):
        with kind.from_conn_string(":memory:") as each:
            each.setup()
    durable.durable_store(None, str(tmp_path / "store.db"))
    assert "CREATE TABLE IF NOT EXISTS puts (put)" in statements
    assert [each for each in statements if tables_written(each)] == []


@pytest.mark.parametrize(
    ("kind", "atomic", "point"),
    [
        ("sqlite", False, "step:-:db#4"),
        ("sqlite", True, "step:-:db"),
        ("postgres", False, "applied:-:db:COMMIT:/notes/schema"),
        ("postgres", True, "applied:-:db:COMMIT:/version"),
    ],
)
def test_a_table_is_rebuilt_safely_only_in_one_transaction(
    kind, atomic, point, project, trial, request
):
    if kind == "postgres":
        request.getfixturevalue("images")
    db, offer, module, autocommit = {
        "sqlite": ({"path": "app.db"}, "${db.path}", "sqlite3", "isolation_level=None"),
        "postgres": ({"image": "drillkit-postgres"}, "${db.url}", "psycopg", "autocommit=True"),
    }[kind]
    scenario = {
        "target": {"command": "python pipeline.py", "env": {"DB": offer}},
        "services": {"db": db | {"kind": kind, "schema": "schema.sql"}},
    }
    program = PROGRAM.format(module=module, autocommit=autocommit, atomic=atomic)
    write_project(
        project, pipeline_py=program, schema_sql=SCHEMA, scenario_yaml=json.dumps(scenario)
    )
    done = trial(point)
    assert done.results["points"] >= (1 if atomic else 5)
    assert done.results["trials"][0]["kills_landed"] == 1
    assert [kind for kind, _ in done.found()] == ([] if atomic else ["resume-crashed"])
    assert done.status == (0 if atomic else 1)
