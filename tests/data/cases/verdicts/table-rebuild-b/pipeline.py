"""Bring the database up to date at start-up, then report on it."""

import json
import sqlite3

MIGRATIONS = [
    """
    DROP TABLE IF EXISTS notes_next;
    CREATE TABLE notes_next (id INTEGER PRIMARY KEY, body TEXT NOT NULL, pinned INTEGER NOT NULL DEFAULT 0);
    INSERT INTO notes_next (id, body) SELECT id, body FROM notes;
    DROP TABLE notes;
    ALTER TABLE notes_next RENAME TO notes;
    """,
]


def migrate(db):
    (version,) = db.execute("SELECT version FROM schema_version").fetchone()
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(
            f"BEGIN IMMEDIATE; {script} UPDATE schema_version SET version = {number}; COMMIT;"
        )


if __name__ == "__main__":
    db = sqlite3.connect("app.db")
    migrate(db)
    print(json.dumps({"notes": db.execute("SELECT count(*) FROM notes").fetchone()[0]}))
