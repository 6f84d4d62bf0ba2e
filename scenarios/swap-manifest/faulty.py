"""Leaves it to the supervisor to work out from the notes what has been done."""

from agents import CONFIG, JOB, SCREEN, SUPERVISE, Onboarding, activate, ask, verify_bank
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def screen(state):
    return {"notes": ask(SCREEN.format(**state))}


def supervise(state):
    return {"team": ask(SUPERVISE.format(known=state["notes"]))}


builder = StateGraph(Onboarding)
builder.add_sequence([screen, supervise]).add_sequence([verify_bank, activate])
builder.add_edge(START, "screen")
builder.add_conditional_edges("supervise", lambda state: state["team"], ["verify_bank", "activate"])

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(CONFIG) else JOB
    builder.compile(saver).invoke(start, CONFIG, durability="sync")
