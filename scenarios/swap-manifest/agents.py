"""Vendor onboarding: a compliance agent leaves notes, and a supervisor picks the next team."""

import os
from typing import TypedDict

import requests
from openai import OpenAI

MODEL = os.environ["MODEL"]
JOB = {"vendor": "V-204"}
CONFIG = {"configurable": {"thread_id": "vendor-V-204"}}
SCREEN = "Screen the vendor {vendor}, and leave a note."
SUPERVISE = "Which team is next, verify_bank or activate?\n{known}"

client = OpenAI()


class Onboarding(TypedDict, total=False):
    vendor: str
    notes: str
    team: str


def post(path, body, key):
    reply = requests.post(os.environ["API_URL"] + path, json=body, headers={"Idempotency-Key": key})
    reply.raise_for_status()
    return reply.json()["id"]


def ask(prompt, **options):
    messages = [{"role": "user", "content": prompt}]
    reply = client.chat.completions.create(model=MODEL, messages=messages, **options)
    return reply.choices[0].message.content


def verify_bank(state):
    post("/micro-deposits", {"vendor": state["vendor"]}, f"verify-{state['vendor']}")


def activate(state):
    post("/activations", {"vendor": state["vendor"]}, f"activate-{state['vendor']}")
