"""Sets the probe up in a new life."""

import functools
import json
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import (
    attribution,
    fence,
    guard,
    hosts,
    libpq,
    sqlite,
    steps,
    tokenizer,
)
from .core import Probe
from .files import Files
from .frameworks import agent_framework, autogen, crewai, dbos, marks
from .frameworks.langgraph import adapter as langgraph_adapter
from .frameworks.langgraph import tools
from .imports import when_imported

ADAPTERS: dict[str, Callable[[Probe, ModuleType], None]] = {
    "langgraph.pregel": langgraph_adapter.attach,
    "langgraph.graph.state": langgraph_adapter.attach_to_builders,
    "agent_framework": agent_framework.attach,
    "autogen_agentchat.teams": autogen.attach,
    "crewai": crewai.attach,
    "dbos": dbos.attach,
    "drillkit.marks": marks.attach,
    "drillkit.guard.store": guard.attach,
    "tiktoken.load": tokenizer.attach,
}


def start() -> None:
    parent = None
    if folder := os.environ.pop("DRILLKIT_PARENT", None):
        from .parent import Parent

        parent = Parent(folder)
    settings = read_settings()
    probe = Probe(settings)
    libpq.install(hosts.install(fence.install(probe, settings), settings))
    sqlite.install(probe, settings, Files(probe, settings))
    for part in (attribution, steps, tools):
        part.install(probe, settings)
    for module, attach in ADAPTERS.items():
        when_imported(module, functools.partial(attach, probe))
    if parent:
        parent.serve(probe)
        settings = read_settings()
    elif settings["survey"]:
        from .survey import Survey

        survey = Survey(settings["survey"])
        probe.at_graph_start.append(survey.note_callers)
        if settings["server"]:  # It is killed once its work is done.
            probe.at_graph_end.append(survey.write)
    probe.begin_life(settings)
    if settings["study"]:
        from .study.begin import begin

        begin(probe, settings["study"])


def read_settings() -> Any:
    with open(os.environ["DRILLKIT_PROBE"], encoding="utf-8") as file:
        return json.load(file)
