"""LangGraph's interrupts, as the driver and a study answer them."""

from typing import Any


def id_of(interrupt: Any) -> str:
    """Older releases call it `interrupt_id`."""
    return str(getattr(interrupt, "id", None) or interrupt.interrupt_id)
