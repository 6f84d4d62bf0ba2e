"""What a pipeline may import in production, to survive kills and swaps (docs/reference/guard.md).

It needs only the standard library, and its module `langgraph` binds it to LangGraph. It is both
`drillkit.guard` and, installed alone, `drillkit_guard`, so its imports are relative.
"""

from .decision import Action, Checkpoint, Decision, Held, Policy
from .effects import Applied, Delivery, Effects, NotSent
from .manifest import MANIFEST_PROMPT, MANIFEST_SCHEMA
from .record import Record
from .retrieval import IndexReport, inspect_index
from .sealing import GuardError, Unreadable
from .store import Store
from .versions import Model, Setup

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
