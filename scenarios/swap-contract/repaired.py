"""Resumes another release's run only where the contract allows. map.yaml makes that contract."""

import os
from functools import partial

from agents import (
    CONFIG,
    ESTIMATE,
    JOB,
    RELEASE,
    WRITE,
    Repair,
    estimate,
    invoice_of,
    post,
    send_mail,
    write_letter,
)
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import Delivery, Model, Setup
from drillkit.guard.langgraph import Guard

setup = Setup(Model("assistant"), [ESTIMATE, WRITE], build=RELEASE)
guard = Guard("repairs", setup, contract=os.environ.get("CONTRACT", "contract.json") or None)


def order_part(state):
    ordered = guard.effect("part", {"repair": state["repair"]}, partial(post, "/parts"))
    return {"part": ordered.result}


def invoice(state):
    guard.effect("invoice", invoice_of(state), partial(post, "/invoices"))


def notify(state):
    if guard.once("letter", partial(send_mail, state["letter"])) is Delivery.MAY_HAVE_BEEN_SENT:
        print("The letter may not have gone out; `drillkit guard unsure` lists it.")


builder = StateGraph(Repair).add_sequence([order_part, estimate, invoice, write_letter, notify])
builder.add_edge(START, "order_part")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    guard.run(builder.compile(saver), JOB, CONFIG)
