"""What a drill needs of this machine, and whether it is there."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from drillkit.common.errors import EngineElsewhere, SetupError
from drillkit.drill.checks import Checks
from drillkit.ownership.claim import Claim, open_claim
from drillkit.runtimes.container import DockerRuntime
from drillkit.runtimes.engine import connect, engine_errors
from drillkit.runtimes.extras import how_to_add
from drillkit.runtimes.images import find_image, require_buildable
from drillkit.runtimes.interpreter import Interpreter, find_interpreter, require_supported
from drillkit.scenario.keys.services import KINDS
from drillkit.scenario.schema import Project
from drillkit.target.target import Target

_OLDEST_LANGGRAPH = (0, 4)
_ACTIVATE = "activate the pipeline's environment"


class Item(NamedTuple):
    state: Literal["ok", "missing", "optional"]
    subject: str
    words: str


def examine(project: Project | None) -> Iterator[Item]:
    images = list(_images(project)) if project else []
    needs_docker = bool(project and (images or any(x.has_image for x in project.scenario.targets)))
    docker = _item("Docker", _docker, "" if needs_docker else "Drills use the process runtime.")
    yield docker
    for image in images if docker.state == "ok" else ():
        yield _item("Image", partial(_image, image))
    if project is None:
        yield _item(
            "Python", lambda: _python(find_interpreter(None, Path.cwd()), may_be_bare=False)
        )
    else:
        yield from _of_scenario(project)
    has_dask = find_spec("distributed") is not None
    advice = "installed" if has_dask else f"only --scheduler needs {how_to_add('dask')}"
    yield Item("ok" if has_dask else "optional", "Dask", advice)


def _item(subject: str, look: Callable[[], str], without: str = "") -> Item:
    """`without` is what happens in its absence, where a drill can do without it."""
    try:
        return Item("ok", subject, look())
    except SetupError as error:
        return Item(
            "optional" if without else "missing", subject, f"{error}. {without}".rstrip(". ")
        )


def _of_scenario(project: Project) -> Iterator[Item]:
    scenario = project.scenario
    for new in (False, True) if scenario.swap and scenario.swap.changes_build else (False,):
        programs = scenario.target_for(new).programs
        for file in dict.fromkeys(filter(None, (x.dockerfile for x in programs.values()))):
            yield _item("Dockerfile", partial(_dockerfile, project.folder / file))
        for process in (name for name, each in programs.items() if not each.has_image):
            yield _item("Target", partial(_target, project, new, process))
    for service, spec in scenario.services.items():
        if extra := KINDS[spec.kind].extra:
            yield _item("Library", partial(extra.require, service))
        if program := KINDS[spec.kind].program:
            yield _item("Program", partial(program.require, f"the service {service}"))
    servers = (name for x in scenario.services.values() for name in x.callers_variables)
    for name in filter(None, (*scenario.target.pass_env, *servers)):
        yield _item("Variable", partial(_variable, name))
    for model in (*scenario.models.values(), *scenario.embeddings.values()):
        if model.key_env:
            yield _item("Variable", partial(_variable, model.key_env), "A cassette needs no key.")
    if scenario.checks:
        yield _item("Checks", partial(_checks, project))


def _images(project: Project) -> Iterator[str]:
    scenario = project.scenario
    programs = scenario.programs
    yield from filter(None, dict.fromkeys(each.image for each in programs))
    for spec in scenario.services.values():
        yield from spec.images


def _docker() -> str:
    async def open_a_sandbox(claim: Claim) -> str:
        runtime = DockerRuntime(claim, claim.folder)
        async with runtime.sandbox(claim.folder):
            with engine_errors():
                return f"engine {runtime.client.version()['Version']}, with internal networks"

    try:
        with open_claim() as claim:
            return asyncio.run(open_a_sandbox(claim))
    except EngineElsewhere as reason:
        return str(reason)


def _image(name: str) -> str:
    with engine_errors():
        find_image(connect(), name)
    return name


def _dockerfile(file: Path) -> str:
    with engine_errors():
        require_buildable(connect(), file)
    return str(file)


def _checks(project: Project) -> str:
    Checks(project)
    return "they load"


def _variable(name: str) -> str:
    if name not in os.environ:
        raise SetupError(f"{name} is not set")
    return f"{name} is set"


def _target(project: Project, new: bool, process: str) -> str:
    target = Target.resolve(project.with_target(pass_env=()), new, process)
    assert isinstance(target.platform, Interpreter)
    if not target.spec.has_probe:
        return f"{target.spec.title}, drilled at the wire"
    if target.graph and not target.platform.langgraph:
        raise SetupError(f"{target.platform.executable} has no LangGraph; {_ACTIVATE}")
    return f"{target.spec.title}, on {_python(target.platform, may_be_bare=True)}"


def _python(python: Interpreter, may_be_bare: bool) -> str:
    """A command may mark its own steps, and then needs no framework."""
    require_supported(python)
    name = "{} (Python {}.{})".format(python.executable, *python.version)
    if not python.langgraph:
        if python.has_framework:
            return f"{name} with a framework other than LangGraph"
        if may_be_bare:
            return f"{name} with no framework; if the pipeline uses one, {_ACTIVATE}"
        raise SetupError(f"{name} has no LangGraph or other framework; {_ACTIVATE}")
    if tuple(map(int, re.findall(r"\d+", python.langgraph)[:2])) < _OLDEST_LANGGRAPH:
        raise SetupError(f"{name} has LangGraph {python.langgraph}; the probe needs 0.4 or newer")
    return f"{name} with LangGraph {python.langgraph}"
