"""Book a room in a SQLite file."""

import sqlite3
from contextlib import closing
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Booking(TypedDict):
    request: str
    guest: str


def build(statement):
    def book(state):
        with closing(sqlite3.connect("hotel.db")) as db, db:
            db.execute(statement, state)

    return StateGraph(Booking).add_node(book).add_edge(START, "book")


faulty = build("INSERT INTO bookings (guest) VALUES (:guest)")
repaired = build("INSERT OR IGNORE INTO bookings (guest, request) VALUES (:guest, :request)")
