"""Takes the index for durable memory: each agent searches anew, and a label says who built it."""

import index
from agents import CONFIG, DAYS, JOB, RATE, Complaint, ask, pay
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def assess(state):
    return {"days": ask(DAYS, index.search(state["complaint"]))}


def price(state):
    return {"cents": state["days"] * ask(RATE, index.search(state["complaint"]))}


index.db.execute("CREATE TABLE IF NOT EXISTS label AS SELECT ? AS model", [index.EMBEDDER])
index.open_index()
if index.db.execute("UPDATE label SET model = ?1 WHERE model != ?1", [index.EMBEDDER]).rowcount:
    index.add(index.NOTES)

builder = StateGraph(Complaint)
builder.add_sequence([assess, price, pay]).add_edge(START, "assess")

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else JOB
    builder.compile(saver).invoke(start, CONFIG, durability="sync")
