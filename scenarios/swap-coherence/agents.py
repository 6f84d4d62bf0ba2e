"""A goodwill credit: one agent sets it, and an auditor sets it again. The PUT is idempotent."""

import json
import operator
import os
from typing import Annotated, TypedDict

import requests
from openai import OpenAI

MODEL = os.environ["MODEL"]
JOB = {"ticket": "T-9", "notes": ["The parcel came late."]}
CONFIG = {"configurable": {"thread_id": "ticket-T-9"}}
ASSESS = "Decide on a goodwill credit, and say why."
AUDIT = "Audit the case, and set the credit that was agreed."
CENTS = {"type": "object", "properties": {"cents": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "set_credit", "parameters": CENTS}}]

client = OpenAI()


class Case(TypedDict, total=False):
    ticket: str
    notes: Annotated[list, operator.add]
    cents: int


def ask(task, notes, **options):
    messages = [{"role": "user", "content": "\n".join([task, *reversed(notes)])}]
    return (
        client.chat.completions.create(model=MODEL, messages=messages, **options).choices[0].message
    )


def propose(task, state):
    answer = ask(task, state["notes"], tools=TOOLS)
    return {"notes": [answer.content], **json.loads(answer.tool_calls[0].function.arguments)}


def set_credit(state):
    url = f"{os.environ['API_URL']}/credits/{state['ticket']}"
    requests.put(url, json={"cents": state["cents"]}).raise_for_status()
