"""An order service: it takes a job, works on it in the background, and waits for an approval."""

import os
import sqlite3
from typing import TypedDict

import requests
from fastapi import BackgroundTasks, FastAPI, HTTPException
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class Order(TypedDict, total=False):
    order: str
    cents: int
    charge: str


def review(state):
    interrupt(f"Charge {state['cents']} cents?")


def charge(state):
    url, key = f"{os.environ['PAYMENTS_URL']}/charges", {"Idempotency-Key": state["order"]}
    return {"charge": requests.post(url, json={"cents": state["cents"]}, headers=key).json()["id"]}


saver = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
graph = StateGraph(Order).add_sequence([review, charge]).add_edge(START, "review").compile(saver)


def thread(order):
    return {"configurable": {"thread_id": order}}


def work(sent, order):
    graph.invoke(sent, thread(order), durability="sync")


def build(accept):
    app = FastAPI()
    app.post("/orders", status_code=202)(accept)

    @app.get("/health")
    def health():
        return "ok"

    @app.post("/orders/{order}/recover")
    def recover(order: str):
        if not saver.get_tuple(thread(order)):
            raise HTTPException(404)
        work(None, order)

    @app.post("/orders/{order}/approve")
    def approve(order: str):
        work(Command(resume=True), order)

    @app.get("/orders/{order}")
    def status(order: str):
        state = graph.get_state(thread(order))
        if "charge" in state.values:
            return {"status": "paid", "charge": state.values["charge"]}
        return {"status": "waiting" if state.interrupts else "running"}

    return app


def accept_at_once(body: dict, background: BackgroundTasks):
    # Until the first checkpoint, the accepted order is only in this process's memory.
    background.add_task(work, body, body["order"])
    return {"id": body["order"]}


def accept_when_stored(body: dict):
    work(body, body["order"])
    return {"id": body["order"]}


faulty = build(accept_at_once)
repaired = build(accept_when_stored)
