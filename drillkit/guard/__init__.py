"""What a pipeline may import in production, to survive kills and swaps. See docs/guard.md.

It needs only the standard library. `drillkit.guard.langgraph` binds it to LangGraph.
"""

from drillkit.guard.decision import Action, Checkpoint, Decision, Held, Policy
from drillkit.guard.effects import Applied, Delivery, Effects, NotSent
from drillkit.guard.manifest import MANIFEST_PROMPT, MANIFEST_SCHEMA
from drillkit.guard.record import Record
from drillkit.guard.retrieval import IndexReport, inspect_index
from drillkit.guard.sealing import GuardError, Unreadable
from drillkit.guard.store import Store
from drillkit.guard.versions import Model, Setup

__all__ = [
    "MANIFEST_PROMPT",
    "MANIFEST_SCHEMA",
    "Action",
    "Applied",
    "Checkpoint",
    "Decision",
    "Delivery",
    "Effects",
    "GuardError",
    "Held",
    "IndexReport",
    "Model",
    "NotSent",
    "Policy",
    "Record",
    "Setup",
    "Store",
    "Unreadable",
    "inspect_index",
]
