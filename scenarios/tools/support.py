"""A support agent whose tools only return a string, so no stand-in sees what they do."""

from langchain.agents import create_agent
from langchain_core.tools import tool


@tool
def find_order(order_id: str):
    """Look an order up."""
    return f"Order {order_id} was delivered damaged."


@tool
def add_credit(cents: int):
    """Add to the customer's credit."""
    return f"Added {cents} cents."


@tool
def set_credit_for_order(order_id: str, cents: int):
    """Set the credit that the customer gets for an order."""
    return f"The credit for {order_id} is {cents} cents."


faulty = create_agent("openai:gpt-4.1", [find_order, add_credit])
repaired = create_agent("openai:gpt-4.1", [find_order, set_credit_for_order])
