"""What the two pipelines share."""

import json
import os
from typing import TypedDict

import httpx
from langgraph.checkpoint.sqlite import SqliteSaver
from openai import OpenAI

CONFIG = {"configurable": {"thread_id": "reminder-9041"}}
INPUT = {"invoice": 9041, "buyer": "anna@acme.test", "billing": "pay@acme.test"}
INSTRUCTIONS = "You are an agent. Reply with the JSON arguments of the next tool call."

api = httpx.Client(base_url=os.environ["API_URL"], timeout=10)
client = OpenAI()


class State(TypedDict, total=False):
    invoice: int
    buyer: str
    billing: str
    to: str
    reminder: str
    status: str


def choose_recipient(state):
    invoice, buyer, billing = state["invoice"], state["buyer"], state["billing"]
    result = f"Tool result: buyer {buyer}, billing contact {billing}. Now call send_email."
    schema = {
        "type": "object",
        "properties": {"to": {"type": "string", "enum": [buyer, billing]}},
        "required": ["to"],
        "additionalProperties": False,
    }
    reply = client.chat.completions.create(
        model="assistant",
        temperature=0,
        messages=[
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": f"Send a reminder for invoice {invoice}."},
            {"role": "assistant", "content": f'get_invoice({{"id":{invoice}}})'},
            {"role": "user", "content": result},
        ],
        response_format={"type": "json_schema", "json_schema": {"name": "email", "schema": schema}},
    )
    return json.loads(reply.choices[0].message.content)


def send(invoice, to, key):
    body, headers = {"invoice": invoice, "to": to}, {"Idempotency-Key": key}
    return api.post("/reminders", json=body, headers=headers).raise_for_status().json()["id"]


def close_case(state):
    return {"status": "reminded"}


def main(builder):
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = builder.compile(checkpointer=saver).invoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))
