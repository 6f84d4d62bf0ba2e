"""Remind a customer of an overdue invoice. The recipient is chosen and mailed in one node."""

from common import State, choose_recipient, close_case, main, send
from langgraph.graph import START, StateGraph


def remind(state):
    to = choose_recipient(state)["to"]
    return {"to": to, "reminder": send(state["invoice"], to, key=f"{state['invoice']}-{to}")}


builder = StateGraph(State)
builder.add_sequence([remind, close_case])
builder.add_edge(START, "remind")

if __name__ == "__main__":
    main(builder)
