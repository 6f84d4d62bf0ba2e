"""Sets the probe up in a new life."""

import functools
import json
import os
from collections.abc import Callable
from types import ModuleType

from . import attribution, fence, langgraph_adapter
from .core import Probe
from .imports import when_imported

ADAPTERS: dict[str, Callable[[Probe, ModuleType], None]] = {
    "langgraph.pregel": langgraph_adapter.attach,
}


def start() -> None:
    with open(os.environ["DRILLKIT_PROBE"], encoding="utf-8") as file:
        settings = json.load(file)
    probe = Probe(settings)
    fence.install(probe, settings)
    attribution.install(probe, settings)
    for module, attach in ADAPTERS.items():
        when_imported(module, functools.partial(attach, probe))
    probe.tell("hello")
