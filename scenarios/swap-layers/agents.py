"""A travel desk: two researchers and a booking agent share one conversation."""

import json
import operator
import os
from typing import Annotated, TypedDict

import requests
from openai import OpenAI

MODEL = os.environ["MODEL"]
JOB = {"trip": "T-31", "messages": [{"role": "user", "content": "Two nights in Lisbon, in May."}]}
CONFIG = {"configurable": {"thread_id": "trip-T-31"}}
PROMPTS = {
    "flights": "Report on the flight.",
    "hotels": "Report on the hotels.",
    "booking": "Book the trip.",
}
HOTEL = {"type": "object", "properties": {"hotel": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "book_trip", "parameters": HOTEL}}]

client = OpenAI()


class Trip(TypedDict, total=False):
    trip: str
    messages: Annotated[list, operator.add]
    seat: str
    hotel: str


def post(path, body, key):
    reply = requests.post(os.environ["API_URL"] + path, json=body, headers={"Idempotency-Key": key})
    reply.raise_for_status()
    return reply.json()["id"]


def ask(state, role, **options):
    messages = [*state["messages"], {"role": "user", "content": PROMPTS[role]}]
    return (
        client.chat.completions.create(model=MODEL, messages=messages, **options).choices[0].message
    )


def research_flights(state):
    return {"messages": [{"role": "assistant", "content": ask(state, "flights").content}]}


def research_hotels(state):
    return {"messages": [{"role": "assistant", "content": ask(state, "hotels").content}]}


def choose_hotel(state):
    (call,) = ask(state, "booking", tools=TOOLS).tool_calls
    return json.loads(call.function.arguments)


def book_trip(state):
    post("/bookings", {"seat": state["seat"], "hotel": state["hotel"]}, f"book-{state['trip']}")
