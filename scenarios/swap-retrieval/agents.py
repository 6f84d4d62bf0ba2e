"""A complaints desk: an assessor counts the days under a policy, and a clerk prices them."""

import os
from typing import TypedDict

import requests
from index import client

JOB = {"ticket": "T-5", "complaint": "My order is four days late and tracking shows nothing."}
CONFIG = {"configurable": {"thread_id": "ticket-T-5"}}
DAYS = "How many days does the first policy cover? {notes}"
RATE = "How many cents a day does the first policy pay? {notes}"


class Complaint(TypedDict, total=False):
    ticket: str
    complaint: str
    days: int
    cents: int


def ask(prompt, notes):
    messages = [{"role": "user", "content": prompt.format(notes="\n".join(notes.values()))}]
    reply = client.chat.completions.create(model="assistant", messages=messages)
    return int(reply.choices[0].message.content)


def pay(state):
    url, key = f"{os.environ['API_URL']}/credits", {"Idempotency-Key": state["ticket"]}
    requests.post(url, json={"cents": state["cents"]}, headers=key).raise_for_status()
