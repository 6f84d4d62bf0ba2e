"""Sets the probe up in a new life."""

import os

from . import guard, imports, loading
from .core import Probe
from .network import (
    attribution,
    children,
    hosts,
    libpq,
    model_clients,
    outbound,
    timeouts,
    tokenizer,
)
from .settings import TIMEOUT, read_settings
from .stores import migrations, sqlite
from .stores.files import Files


def start() -> None:
    parent = None
    if folder := os.environ.pop("DRILLKIT_PARENT", None):
        from .forking.parent import Parent

        parent = Parent(folder)
    settings = read_settings()
    probe = Probe(settings)
    libpq.install(known_hosts := hosts.install(outbound.install(probe), settings))
    probe.stand_in_for = known_hosts.stand_in_for
    sqlite.install(probe, Files(probe))
    for part in (attribution, children, migrations, guard, loading):
        part.install(probe)
    tokenizer.install()
    model_clients.install(settings["gateway"])
    if parent:
        list(loading.load_all(probe))  # so that no fork has to
        parent.serve(probe)
        settings = read_settings()
    elif settings["survey"]:
        from .forking.survey import Survey

        survey = Survey(settings["survey"], settings["frameworks"]["packages"])
        probe.at_graph_start.append(survey.note_callers)
        if settings["is_stopped"]:
            probe.after_each_event = survey.keep_up
    probe.begin_life(settings)
    if settings["aim"] and settings["aim"]["times_out"]:
        timeouts.install(settings["hold_pipe"] + TIMEOUT)
    if settings["is_stopped"]:
        imports.while_importing(lambda: probe.tell("importing"))
    if settings["study"]:
        for framework in loading.load_all(probe):
            if framework.study:
                framework.study(probe, settings["study"])
