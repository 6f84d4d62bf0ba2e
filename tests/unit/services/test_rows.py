"""What is made of a database's statements and rows, with no drill around it."""

import asyncio
import contextlib
import sqlite3

import pytest

from drillkit.services import rows
from drillkit.services.kinds.postgres.sql import beyond_its_database, written_by
from drillkit.services.kinds.sqlite import SqliteService, SqliteStandIn
from drillkit.services.ledger import Ledger


@pytest.mark.parametrize(
    ("statement", "written"),
    [
        ("\n    CALL ship('a')", ["ship"]),
        ("/* bulk */ COPY parcels (id) FROM STDIN", ["parcels"]),
        ("BEGIN; CALL ship('a'); COMMIT", ["ship"]),
        ("SET ROLE shop; SELECT ship(lower('A'))", ["ship"]),
        ("SET ROLE shop; DO $$ BEGIN PERFORM 1; END $$", ["_"]),
        ("""SELECT 1 AS "driver's"; UPDATE parcels SET late = true""", ["parcels"]),
        (r"SELECT E'driver\'s'; DELETE FROM parcels", ["parcels"]),
        ("SELECT $x$driver's$x$; INSERT INTO parcels VALUES ($1, $2)", ["parcels"]),
        (r"SELECT lower(E'it''s \' DELETE FROM parcels'), 'CALL me'", []),
        ("COPY parcels TO STDOUT", []),
        ("WITH a(n) AS (SELECT 1), b (n) AS MATERIALIZED (TABLE a) SELECT 1 FROM b AS c(n)", []),
        ("WITH a(n) AS (SELECT ship(1)) SELECT * FROM a, claim(n) AS (id int)", ["ship", "claim"]),
        ("SELECT * FROM parcels FOR UPDATE NOWAIT -- ; CALL ship()", []),
    ],
)
def test_what_a_statement_may_write_to(statement, written):
    assert written_by(statement, built_in={"lower", "as"}) == written


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("COMMENT ON TABLE t IS $$the shop's$$; DROP DATABASE shop", "DROP DATABASE"),
        ("DO $$ BEGIN CREATE ROLE shop; END $$", "CREATE ROLE"),
        ("GRANT admin TO shop", "GRANT"),
        ("REVOKE ALL ON DATABASE shop FROM PUBLIC", "REVOKE"),
        ('REVOKE ADMIN OPTION FOR "shop admin", clerk FROM shop', "REVOKE"),
        ("GRANT SET ON PARAMETER work_mem TO shop", "GRANT"),
        ("GRANT SELECT ON parcels TO shop", None),
        ("GRANT UPDATE (late), SELECT ON database_notes TO shop", None),
        ("INSERT INTO people VALUES ($$Grant Hale$$)", None),
        ("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO shop", None),
        (r"INSERT INTO notes VALUES (E'can\'t; drop user ann')", None),
    ],
)
def test_what_would_outlast_a_trials_database(statement, words):
    assert beyond_its_database(statement) == words


def effects_of(folder, *transactions, ignore="(schema)"):
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "notes.db")) as database:
        for each in transactions:
            database.executescript(each)
    stand_in = SqliteStandIn(
        "db", SqliteService(kind="sqlite", path="notes.db", ignore=ignore), site=None
    )
    effects = asyncio.run(stand_in.final_effects(Ledger(), folder / "no template", folder))
    return [(each.path, each.content) for each in effects]


def test_a_full_text_table_is_compared_by_its_rows_and_not_by_its_index(tmp_path):
    table = "CREATE VIRTUAL TABLE notes USING fts5(key, text)"
    add_a, add_b = (f"INSERT INTO notes VALUES ('{key}', 'late parcel')" for key in "ab")
    once = effects_of(tmp_path / "once", table, add_a, add_b)
    replace_a = "DELETE FROM notes WHERE key = 'a';" + add_a

    assert once == [("/notes", {"key": key, "text": "late parcel"}) for key in "ab"]
    assert effects_of(tmp_path / "replaced", table, add_a, add_b, replace_a) == once
    assert effects_of(tmp_path / "twice", table, add_a, add_a, add_b) == [once[0], *once]


def test_a_virtual_table_of_an_extension_is_compared_by_the_tables_behind_it(tmp_path):
    without_its_extension = """
        CREATE TABLE vectors_chunks (chunk); INSERT INTO vectors_chunks VALUES (7);
        PRAGMA writable_schema = on;
        INSERT INTO sqlite_master VALUES
            ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(v)');
    """
    assert effects_of(tmp_path / "db", without_its_extension) == [("/vectors_chunks", {"chunk": 7})]


def test_a_row_that_is_nested_too_deeply_is_compared_as_text():
    row = '{"tree": ' + "[" * 200 + "]" * 200 + "}"
    after = {"trees": rows.table_of("db", "trees", (), [row])}
    assert [each.content for each in rows.changed_rows("db", {}, after, ())] == [row]


def test_the_schema_of_dbos_is_not_compared():
    names = ["dbos.workflow_status", "workflow_status", "dbos_orders", "shop.dbos"]
    assert [name for name in names if not rows.is_compared(name, ["id"], ())] == names[:1]
