"""Starts a draft from the project's Compose file, where that has a worker beside its server."""

import re
import shlex
from pathlib import PurePath

from drillkit.onboarding import images
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import project_of
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint, of_a_command
from drillkit.onboarding.servers import describing_command
from drillkit.records.verdicts import Doubt
from drillkit.scenario.compose.config import USUAL_FILES
from drillkit.scenario.compose.dockerfiles import last_command
from drillkit.scenario.keys.target import Target
from drillkit.scenario.schema import Project

SYSTEM = "system"
NO_WORK = Doubt(
    code="no-job",
    message="Nothing hands the system any work. Give the requests that do under `target.server`, "
    "or a program under `target.client`.",
)

_OF_A_WORKER = re.compile(r"(?i)worker|consumer|\barq\b")
_BESIDE_THE_WORK = re.compile(r"flower|dashboard|\bbeat\b|pytest|jupyter|\b(npm|pnpm|yarn|node)\b")
_OF_PYTHON = re.compile(r"(?i)python|\bpip\b|\buv\b|poetry|conda")


def entry_points(code: Code) -> list[EntryPoint]:
    files = (name for name in USUAL_FILES if PurePath(name) in code.files)
    texts = {name: (code.folder / name).read_text(errors="replace") for name in files}
    return [
        EntryPoint(SYSTEM, name)
        for name, text in texts.items()
        if "build" in text and _OF_A_WORKER.search(text)
    ][:1]


def declare(draft: Draft, entry: EntryPoint, code: Code, python: str | None) -> None:
    why = "Its built services are killed one at a time. No port, mount or privilege is applied."
    draft.set("target", "compose", to=entry.name, why=why)
    processes = project_of(draft, code.folder).scenario.target.programs
    for name in (x for x, program in processes.items() if _is_beside_the_work(program, code)):
        draft.append("target", "leave_out", item=name, why="These take no part in a job.")
    if python:
        why = "The commands run on this. To drill the images instead, delete this line."
        draft.set("target", "python", to=python, why=why)


def take_stock(draft: Draft, code: Code) -> EntryPoint:
    """Returns the server that drillkit can make requests to, or else the system as a whole."""
    scenario = project_of(draft, code.folder).scenario
    target = scenario.target
    draft.set_elsewhere = frozenset(x for each in target.processes.values() for x in each.env)
    for name, service in scenario.services.items():
        for image in service.images:
            if (local := images.on_this_machine(image, code)) and local != image:
                draft.set("services", name, "image", to=local, why="Found on this machine.")
    if not (target.client or target.requests):
        for name, server in target.servers.items():
            entry = of_a_command(_command_of(target.programs[name], code), code)
            if entry.kind == "server":
                return entry._replace(port=server.port, process=name)
    return EntryPoint(SYSTEM, target.title)


def describing(project: Project, entry: EntryPoint) -> Project:
    """Its server alone, which only tells of its routes."""
    alone = project.scenario.target.programs[entry.process or ""]
    own = {"command": describing_command(entry), "resume": None, "server": None}
    return project.with_target(**dict(alone) | own | {"entrypoint": False})


def _command_of(program: Target, code: Code) -> list[str]:
    file = program.dockerfile and code.folder / program.dockerfile
    words = list(program.command or (file and last_command(file)) or ())
    return shlex.split(words[2]) if words[1:2] == ["-c"] else words


def _is_beside_the_work(program: Target, code: Code) -> bool:
    file = program.dockerfile and code.folder / program.dockerfile
    recipe = file.read_text(errors="replace") if file and file.is_file() else "python"
    command = " ".join(_command_of(program, code))
    return bool(_BESIDE_THE_WORK.search(command)) or not _OF_PYTHON.search(recipe + command)
