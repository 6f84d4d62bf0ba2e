"""A repair shop: one agent estimates, and one writes to the customer. Release 2 counts in cents."""

import os
import smtplib
from typing import TypedDict

import requests
from openai import OpenAI

RELEASE = os.environ["RELEASE"]
JOB = {"repair": "R-77"}
CONFIG = {"configurable": {"thread_id": "repair-R-77"}}
UNIT, CENTS_PER_UNIT = {"1": ("dollars", 100), "2": ("cents", 1)}[RELEASE]
ESTIMATE = f"Estimate the repair, in {UNIT}."
WRITE = "Tell the customer that the invoice is ready."

client = OpenAI()


class Repair(TypedDict, total=False):
    repair: str
    part: str
    amount: int
    letter: str


def post(path, body, key):
    reply = requests.post(os.environ["API_URL"] + path, json=body, headers={"Idempotency-Key": key})
    reply.raise_for_status()
    return reply.json()["id"]


def ask(prompt):
    messages = [{"role": "user", "content": prompt}]
    reply = client.chat.completions.create(model="assistant", messages=messages)
    return reply.choices[0].message.content


def estimate(state):
    return {"amount": int(ask(ESTIMATE))}


def write_letter(state):
    return {"letter": ask(WRITE)}


def invoice_of(state):
    return {"part": state["part"], "cents": state["amount"] * CENTS_PER_UNIT}


def send_mail(letter):
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "shop.test") as smtp:
        smtp.sendmail("desk@shop.test", "owner@customer.test", f"Subject: Invoice\r\n\r\n{letter}")
