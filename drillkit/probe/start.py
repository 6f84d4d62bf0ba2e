"""Sets the probe up in a new life."""

import functools
import json
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import attribution, fence, langgraph_adapter, steps, tokenizer
from .core import Probe
from .imports import when_imported

ADAPTERS: dict[str, Callable[[Probe, ModuleType], None]] = {
    "langgraph.pregel": langgraph_adapter.attach,
    "tiktoken.load": tokenizer.attach,
}


def start() -> None:
    settings = _read_settings()
    probe = Probe(settings)
    fence.install(probe, settings)
    attribution.install(probe, settings)
    if settings["migrates_in"]:
        steps.install(probe, settings["migrates_in"])
    for module, attach in ADAPTERS.items():
        when_imported(module, functools.partial(attach, probe))
    if orders := os.environ.pop("DRILLKIT_PARENT", None):
        from .parent import serve

        serve(probe, orders)
        settings = _read_settings()
    elif settings["survey"]:
        from .survey import Survey

        probe.at_graph_start.append(Survey(settings["survey"]).note_callers)
    probe.begin_life(settings)


def _read_settings() -> Any:
    with open(os.environ["DRILLKIT_PROBE"], encoding="utf-8") as file:
        return json.load(file)
