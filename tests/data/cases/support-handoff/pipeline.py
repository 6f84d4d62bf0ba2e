"""Offer a goodwill credit on a ticket once a supervisor agrees."""

import json
import os

import requests
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "ticket-640"}}
INPUT = {"ticket": "T-640", "messages": [HumanMessage("My order came a week late.")]}


class State(MessagesState):
    ticket: str
    cents: int


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


def ask_supervisor(state):
    cents = interrupt({"ticket": state["ticket"], "proposed": 1500})
    return {"cents": cents, "messages": [HumanMessage(f"Allow {cents} cents.", name="supervisor")]}


def grant_credit(state):
    body = {"ticket": state["ticket"], "cents": state["cents"]}
    credit = post("/credits", body, f"{state['ticket']}-credit")
    return {"messages": [AIMessage(f"Sorry for the wait. Credit {credit} is on your account.")]}


def send_reply(state):
    body = {"ticket": state["ticket"], "text": state["messages"][-1].content}
    post("/replies", body, f"{state['ticket']}-reply")
    return {"messages": [AIMessage("Ticket closed.")]}


escalation = StateGraph(State)
escalation.add_sequence([ask_supervisor, grant_credit])
escalation.add_edge(START, "ask_supervisor")

builder = StateGraph(State)
builder.add_sequence([("escalate", escalation.compile()), send_reply])
builder.add_edge(START, "escalate")


def main():
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = graph.invoke(start, CONFIG, durability="sync")
        while "__interrupt__" in result:
            allowed = min(result["__interrupt__"][0].value["proposed"], 1000)
            result = graph.invoke(Command(resume=allowed), CONFIG, durability="sync")
    print(json.dumps({"transcript": [message.content for message in result["messages"]]}))


if __name__ == "__main__":
    main()
