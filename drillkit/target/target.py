"""How to start the user's pipeline: its program, and the Python or image that it runs on."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.records.points import CLIENT
from drillkit.runtimes.base import Image
from drillkit.runtimes.interpreter import (
    Interpreter,
    find_interpreter,
    is_python,
    require_supported,
)
from drillkit.scenario.keys import target
from drillkit.scenario.schema import Project
from drillkit.scenario.templates import escape, expand
from drillkit.target.graph import DRIVER, Graph
from drillkit.target.import_path import not_copied
from drillkit.workspace.template import Selection
from drillkit.workspace.workspace import WORK

ALWAYS_PASSED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
_OF_ITS_IMAGE = {"image", "dockerfile", "build_args", "build_context", "build_stage", "workdir"}


class Surroundings(NamedTuple):
    """A slot, as its lives see it."""

    trial: PurePath
    probe_folder: PurePath
    offers: Mapping[str, str]
    subfolder: str = ""
    """For a process of a system, its own below the temporary folder."""


@dataclass(frozen=True)
class Target:
    """One process of one build of the pipeline. A swap may bring a second build."""

    project: Project
    is_new: bool
    process: str
    spec: target.Target
    platform: Interpreter | Image
    graph: Graph | None
    command: tuple[str, ...]
    resume: tuple[str, ...]
    passed_env: Mapping[str, str]

    @classmethod
    def resolve_all(cls, project: Project, new: bool, known: Mapping[str, Image] = {}) -> "Build":
        """`known` are from `images_of`."""
        images = dict(known)  # Processes often share one, which is built only once.
        return {x: cls._resolve(project, new, x, images) for x in project.scenario.target.programs}

    @classmethod
    def resolve(cls, project: Project, new: bool, process: str = "") -> "Target":
        """By default, the first process."""
        first = next(iter(project.scenario.target.programs))
        return cls._resolve(project, new, process or first, {})

    @classmethod
    def _resolve(
        cls, project: Project, new: bool, process: str, images: dict[str, Image]
    ) -> "Target":
        spec, folder = project.scenario.target_for(new).programs[process], project.folder
        if unset := [name for name in spec.pass_env if name not in os.environ]:
            raise SetupError(f"target.pass_env names {', '.join(unset)}, which is not set")
        names = spec.pass_env if spec.has_image else (*ALWAYS_PASSED, *spec.pass_env)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        graph = Graph.resolve(spec, folder) if spec.graph else None
        platform = _platform(spec, folder, images)
        if spec.workdir and not spec.has_image and not (folder := folder / spec.workdir).is_dir():
            raise SetupError(f"the workdir {folder} is no folder")
        command, resume = (
            _in_image(words, spec, platform)
            if isinstance(platform, Image)
            else _on_this_machine(words or ("python",), folder, platform)
            for words in (spec.command, spec.resume or spec.command)
        )
        return cls(project, new, process, spec, platform, graph, command, resume, passed)

    def on_input(self, name: str) -> "Target":
        scenario = self.project.scenario
        spec = scenario.target_for(self.is_new, name).programs[self.process]
        takes_args = self.process == (CLIENT if scenario.target.client else "")
        args = scenario.input_named(name).args * takes_args
        graph = self.graph and replace(self.graph, spec=spec)
        command, resume = (*self.command, *args), (*self.resume, *args)
        return replace(self, spec=spec, graph=graph, command=command, resume=resume)

    @property
    def image(self) -> Image | None:
        return self.platform if isinstance(self.platform, Image) else None

    @property
    def workdir(self) -> PurePath:
        """Below the workspace. That of an image is the workspace itself."""
        return PurePath("" if self.image else self.spec.workdir or "")

    @property
    def host_paths(self) -> list[Path]:
        """What the target runs from, apart from its workspace."""
        if isinstance(python := self.platform, Image):
            return []
        programs = [Path(words[0]) for words in (self.command, self.resume)]
        paths = [python.executable, *python.prefixes, *python.import_path, *programs]
        return [path for path in (*paths, *self.places_imported) if path.is_absolute()]

    @property
    def imports_in_place(self) -> dict[str, Path]:
        """The entries of its PYTHONPATH that are read where they lie, since no copy has them."""
        named = {**self.passed_env, **self.spec.env}.get("PYTHONPATH", "")
        return {} if self.image else not_copied(named, self.spec, self.project)

    @property
    def places_imported(self) -> list[Path]:
        """Where those entries lead, on any input, since each may have a PYTHONPATH of its own."""
        on_each = map(self.on_input, self.project.scenario.inputs or [""])
        return [place for each in on_each for place in each.imports_in_place.values()]

    @property
    def own_packages(self) -> set[str]:
        """Those that may be installed, and yet are not libraries."""
        local = () if isinstance(self.platform, Image) else self.platform.local_packages
        return {*local, self.graph.package} if self.graph else {*local}

    @property
    def surely_loads_the_probe(self) -> bool:
        """An option such as -I, or a shell in between, would let the pipeline run before it."""
        return isinstance(self.platform, Interpreter) and all(
            is_python(program) and not any(x.startswith("-") and x != "-m" for x in rest[:1])
            for program, *rest in (self.command, self.resume)
        )

    def argv(self, is_again: bool, around: Surroundings) -> list[str]:
        words = self.resume if is_again else self.command
        argv = [self.in_copy(expand(x, around.offers.__getitem__), around.trial) for x in words]
        return [*argv, str(around.probe_folder / DRIVER)] if self.graph else argv

    def in_copy(self, word: str, trial: PurePath) -> str:
        """A path into the folder that the workspace is a copy of leads into the copy."""
        if isinstance(self.platform, Image):
            below = self.platform.below_workdir(word)
        else:
            is_copied = Selection.of(self.project).has(Path(word))
            below = Path(word).relative_to(self.project.folder) if is_copied else None
        return word if below is None else str(trial / WORK / below)


Build = Mapping[str, Target]
"""By process."""


def images_of(project: Project) -> dict[str, Image]:
    """Builds those that have a Dockerfile."""
    images: dict[str, Image] = {}
    for new in (False, True):
        for spec in project.scenario.target_for(new).programs.values():
            if spec.has_image:
                _platform(spec, project.folder, images)
    return images


def search_path(interpreter: Interpreter) -> str:
    return os.pathsep.join([str(interpreter.executable.parent), *os.get_exec_path()])


def _platform(spec: target.Target, folder: Path, images: dict[str, Image]) -> Interpreter | Image:
    if spec.has_image:
        from drillkit.runtimes.images import prepare_image  # slow to import

        if (key := spec.model_dump_json(include=_OF_ITS_IMAGE)) not in images:
            images[key] = prepare_image(spec, folder)
        return images[key]
    named = spec.python or (_python_of(spec.command[0], folder) if spec.command else None)
    interpreter = find_interpreter(named, folder, needs_langgraph=bool(spec.graph))
    require_supported(interpreter)
    return interpreter


def _in_image(words: tuple[str, ...] | None, spec: target.Target, image: Image) -> tuple[str, ...]:
    """As `docker run` has it, a command takes the place of CMD and follows the entrypoint."""
    if spec.graph:
        return (escape(spec.python or "python"),)
    entrypoint = map(escape, image.entrypoint if spec.entrypoint else ())
    if not (argv := (*entrypoint, *(words or map(escape, image.command)))):
        raise SetupError(f"{spec.title} has no command of its own; give it target.command")
    return argv


def _on_this_machine(words: tuple[str, ...], folder: Path, python: Interpreter) -> tuple[str, ...]:
    return escape(_find_program(words[0], folder, python)), *words[1:]


def _python_of(program: str, folder: Path) -> str | None:
    """The Python that a command names, or that lies beside its program, as in `.venv/bin/app`."""
    if is_python(program):
        return program
    beside = (folder / program).with_name("python") if "/" in program else None
    return str(beside) if beside and beside.exists() else None


def _find_program(program: str, folder: Path, interpreter: Interpreter) -> str:
    if is_python(program):
        return str(interpreter.executable)
    if "/" not in program:
        if found := shutil.which(program, path=search_path(interpreter)):
            return found
        raise SetupError(f"command not found: {program}{_hint(program, folder)}")
    path = Path(os.path.normpath(folder / program))
    if not path.is_file():
        raise SetupError(f"command not found: {program} (looked for {path})")
    if not os.access(path, os.X_OK):
        raise SetupError(f"{path} is not executable. Run it with python, or chmod +x it.")
    return str(path)


def _hint(program: str, folder: Path) -> str:
    if " " in program:
        return ". In a list, each word is an item of its own."
    if "=" in program:
        return ". Set variables under target.env, or start the command with env."
    return f". To run the file, write: python {program}" if (folder / program).is_file() else ""
