"""Leaves versions to the platform: any release resumes any checkpoint."""

from agents import CONFIG, JOB, Repair, estimate, invoice_of, post, send_mail, write_letter
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def order_part(state):
    return {"part": post("/parts", {"repair": state["repair"]}, f"part-{state['repair']}")}


def invoice(state):
    post("/invoices", invoice_of(state), f"invoice-{state['repair']}")


def notify(state):
    send_mail(state["letter"])


builder = StateGraph(Repair).add_sequence([order_part, estimate, invoice, write_letter, notify])
builder.add_edge(START, "order_part")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else JOB
    builder.compile(saver).invoke(start, CONFIG, durability="sync")
