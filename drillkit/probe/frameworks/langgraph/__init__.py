"""LangGraph, and LangChain's tools."""

from ...adapters import Framework, Probe
from ...settings import Study
from . import adapter, tools
from .advice import advise

_TRACING = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2")


def _study(probe: Probe, orders: Study) -> None:
    from .audit.begin import begin  # No trial needs it.

    begin(probe, orders)


FRAMEWORK = Framework(
    "LangGraph",
    attach={
        "langgraph.pregel": adapter.attach,
        "langgraph.graph.state": adapter.attach_to_builders,
        "langchain_core.tools.base": tools.attach,
        "langchain_core.utils.function_calling": tools.attach_to_bindings,
    },
    packages=("langgraph", "langchain"),
    telemetry_off=dict.fromkeys(_TRACING, "false"),
    bookkeeping_tables=(
        "checkpoint_migrations",
        "store_migrations",
        "vector_migrations",
        "store_vectors",
    ),
    checkpointers=("langgraph.checkpoint.",),
    advice=advise,
    reports_checkpoints=True,
    has_guard=True,
    study=_study,
)
