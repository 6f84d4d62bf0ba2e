"""Bill a subscription, with the payment provider's and the mail server's names in the code."""

import smtplib
import ssl
from typing import TypedDict

import requests
from langgraph.graph import START, StateGraph

PAYMENTS = "https://api.payments.test/v1"


class Bill(TypedDict, total=False):
    invoice: str
    email: str
    customer: str
    charge: str


def find_customer(state):
    found = requests.post(f"{PAYMENTS}/customers/search", json={"email": state["email"]})
    return {"customer": found.json()["data"][0]["id"]}


def charge(state, **headers):
    form = {"customer": state["customer"], "amount": 1900}
    return {"charge": requests.post(f"{PAYMENTS}/charges", form, headers=headers).json()["id"]}


def charge_with_key(state):
    return charge(state, **{"Idempotency-Key": state["invoice"]})


def send_receipt(state):
    with smtplib.SMTP("smtp.mail.test", 587, "shop.test") as smtp:
        smtp.starttls(context=ssl.create_default_context())
        smtp.login("billing", "from-the-vault")
        text = f"Subject: Receipt\r\n\r\nPaid: {state['charge']}"
        smtp.sendmail("billing@shop.test", state["email"], text)


def build(charge):
    builder = StateGraph(Bill).add_sequence([find_customer, ("charge", charge), send_receipt])
    return builder.add_edge(START, "find_customer")


faulty = build(charge)
repaired = build(charge_with_key)
