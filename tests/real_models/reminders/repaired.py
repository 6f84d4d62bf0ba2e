"""Remind a customer of an overdue invoice. The recipient is stored before any mail is sent."""

from common import State, choose_recipient, close_case, main, send
from langgraph.graph import START, StateGraph


def remind(state):
    return {"reminder": send(state["invoice"], state["to"], key=f"remind-{state['invoice']}")}


builder = StateGraph(State)
builder.add_sequence([choose_recipient, remind, close_case])
builder.add_edge(START, "choose_recipient")

if __name__ == "__main__":
    main(builder)
