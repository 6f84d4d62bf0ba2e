"""The policy notes, in a small vector index."""

import json
import os
import sqlite3
from pathlib import Path

from openai import OpenAI

EMBEDDER = os.environ["EMBEDDER"]
NOTES = json.loads(Path("notes.json").read_text())

client = OpenAI()
db = sqlite3.connect("index.db", isolation_level=None, check_same_thread=False)


def embed(texts):
    return [each.embedding for each in client.embeddings.create(model=EMBEDDER, input=texts).data]


def vectors():
    return {name: json.loads(vector) for name, vector in db.execute("SELECT * FROM vectors")}


def add(names):
    for name in names:
        db.execute("REPLACE INTO vectors VALUES (?, ?)", [name, json.dumps(*embed([NOTES[name]]))])


def open_index():
    db.execute("CREATE TABLE IF NOT EXISTS vectors (name PRIMARY KEY, vector)")
    add([name for name in NOTES if name not in vectors()])


def search(query):
    (wanted,), stored = embed([query]), vectors()
    best = max(stored, key=lambda name: sum(map(float.__mul__, wanted, stored[name])))
    return fetch([best])


def fetch(names):
    return {name: NOTES[name] for name in names}
