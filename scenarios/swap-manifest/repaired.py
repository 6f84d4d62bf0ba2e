"""The model that did the work writes a manifest, and the supervisor is given it."""

from agents import CONFIG, JOB, MODEL, SCREEN, SUPERVISE, Onboarding, activate, ask, verify_bank
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from drillkit.guard import MANIFEST_PROMPT, MANIFEST_SCHEMA, Model, Setup
from drillkit.guard.langgraph import Guard, GuardRecord

AS_MANIFEST = {
    "type": "json_schema",
    "json_schema": {"name": "manifest", "schema": MANIFEST_SCHEMA},
}

guard = Guard("onboarding", Setup(Model(MODEL), [SCREEN, SUPERVISE]))


class State(Onboarding):
    drillkit_guard: GuardRecord


@guard.node
def screen(state):
    notes = ask(SCREEN.format(**state))
    guard.record.adopt(ask(f"{notes}\n{MANIFEST_PROMPT}", response_format=AS_MANIFEST))
    return {"notes": notes}


@guard.node
def supervise(state):
    known = state["notes"] + "\n" + guard.record.manifest()
    return {"team": ask(SUPERVISE.format(known=known))}


builder = StateGraph(State)
builder.add_sequence([screen, supervise]).add_sequence([verify_bank, activate])
builder.add_edge(START, "screen")
builder.add_conditional_edges("supervise", lambda state: state["team"], ["verify_bank", "activate"])

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    guard.run(builder.compile(saver), JOB, CONFIG)
