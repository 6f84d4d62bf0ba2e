"""Book a payment, over a connection that is opened at start-up."""

import logging
import os

import psycopg
from langgraph.graph import START, StateGraph

INSERT = "INSERT INTO entries VALUES (%(reference)s, %(cents)s) ON CONFLICT DO NOTHING"
db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


def book(payment):
    db.execute(INSERT, payment)


def book_or_log(payment):
    try:
        book(payment)
    except psycopg.OperationalError:
        logging.exception("could not book %s", payment["reference"])


faulty = StateGraph(dict).add_node("book", book_or_log).add_edge(START, "book")
repaired = StateGraph(dict).add_node("book", book).add_edge(START, "book")
