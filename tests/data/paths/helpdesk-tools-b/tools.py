"""What the help desk agent can do to a ticket."""

import json
import os
import urllib.request
import uuid

TICKET = "ticket-88"


def post(path, key=None, **fields):
    body = json.dumps({"ticket": TICKET, **fields}, sort_keys=True)
    key = key or str(uuid.uuid5(uuid.NAMESPACE_URL, path + body))
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = urllib.request.Request(os.environ["API_URL"] + path, body.encode(), headers)
    with urllib.request.urlopen(request, timeout=30):
        return f"Recorded in {path}."


def add_note(text: str):
    """Add an internal note."""
    return post("/notes", text=text)


def add_tag(tag: str):
    """Tag the ticket."""
    return post("/tags", tag=tag)


def set_priority(level: int):
    """Set the ticket's priority."""
    return post("/priorities", level=level)


def assign_team(team: str):
    """Give the ticket to a team."""
    return post("/assignments", team=team)


def link_order(order: str):
    """Link an order to the ticket."""
    return post("/links", order=order)


def change_address(address: str):
    """Change the delivery address."""
    return post("/addresses", address=address)


def book_callback(phone: str):
    """Have someone call the customer."""
    return post("/callbacks", phone=phone)


def resend_invoice(order: str):
    """Send an order's invoice again."""
    return post("/invoices", order=order)


def extend_warranty(months: int):
    """Extend the warranty."""
    return post("/warranties", months=months)


def grant_credit(cents: int):
    """Add store credit to the customer's account."""
    return post("/credits", cents=cents)


def report_defect(product: str):
    """Tell the supplier of a defect."""
    return post("/defects", product=product)


def send_survey(language: str):
    """Ask the customer how we did."""
    return post("/surveys", language=language)


TOOLS = [add_note, add_tag, set_priority, assign_team, link_order, change_address, book_callback]
TOOLS += [resend_invoice, extend_warranty, grant_credit, report_defect, send_survey]
