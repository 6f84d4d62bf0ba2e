"""How to start the user's pipeline: its program, its Python and its environment."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from drillkit.engine.workspace import HOME, TMP, WORK, is_left_out
from drillkit.records.errors import SetupError
from drillkit.runtimes.interpreter import (
    Interpreter,
    find_interpreter,
    is_python,
    require_supported,
)
from drillkit.scenario import schema
from drillkit.scenario.schema import Project
from drillkit.scenario.templates import escape, expand
from drillkit.world.models.environment import client_env

_ALWAYS_PASSED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
_DEFAULTS = {
    # Or an editable install would get __pycache__ in the user's folder.
    "PYTHONDONTWRITEBYTECODE": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}
_PROXY_NAMES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")


@dataclass(frozen=True)
class Target:
    """One build of the pipeline. A swap may bring a second."""

    project: Project
    spec: schema.Target
    interpreter: Interpreter | None
    """None in an image, which brings its own."""
    command: tuple[str, ...]
    resume: tuple[str, ...]
    passed_env: Mapping[str, str]

    @classmethod
    def resolve(cls, project: Project, new: bool) -> "Target":
        spec, folder = project.scenario.target_for(new), project.folder
        if unset := [name for name in spec.pass_env if name not in os.environ]:
            raise SetupError(f"target.pass_env names {', '.join(unset)}, which is not set")
        names = spec.pass_env if spec.image else (*_ALWAYS_PASSED, *spec.pass_env)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        commands = spec.command, spec.resume or spec.command
        if spec.image:
            return cls(project, spec, None, *commands, passed)
        interpreter = find_interpreter(spec.python or _python_of(spec.command[0], folder), folder)
        require_supported(interpreter)
        command, resume = (
            (escape(_find_program(words[0], folder, interpreter)), *words[1:]) for words in commands
        )
        return cls(project, spec, interpreter, command, resume, passed)

    @property
    def host_paths(self) -> list[Path]:
        """What the target runs from, apart from its workspace."""
        python = self.interpreter
        if python is None:
            return []
        programs = [Path(words[0]) for words in (self.command, self.resume)]
        passed = self.passed_env.get("PYTHONPATH", "").split(os.pathsep)
        paths = [python.executable, *python.prefixes, *python.import_path, *programs]
        return [path for path in (*paths, *map(Path, passed)) if path.is_absolute()]

    def argv(self, life: int, trial: PurePath, offers: Mapping[str, str]) -> list[str]:
        words = self.resume if life else self.command
        return [self._in_copy(expand(word, offers.__getitem__), trial) for word in words]

    def env(
        self, trial: PurePath, offers: Mapping[str, str], proxy: str, probe_folder: PurePath
    ) -> dict[str, str]:
        declared, python = self.spec.env, self.interpreter
        env = {
            "HOME": str(trial / HOME),
            "TMPDIR": str(trial / TMP),
            **_DEFAULTS,
            **dict.fromkeys(_PROXY_NAMES, proxy),
            **client_env(offers[f"{schema.GATEWAY}.url"], {*declared, *self.passed_env}),
            **self.passed_env,
            **{name: expand(value, offers.__getitem__) for name, value in declared.items()},
        }
        if python:
            env = {"PATH": _search_path(python), "PYTHONUSERBASE": str(python.user_base)} | env
        # Code that is installed from the user's folder must run from the copy too.
        originals = [*env.get("PYTHONPATH", "").split(os.pathsep), *self._installed_sources()]
        import_path = [self._in_copy(entry, trial) for entry in originals if entry]
        env["PYTHONPATH"] = os.pathsep.join([str(probe_folder), *dict.fromkeys(import_path)])
        return env

    def _installed_sources(self) -> list[str]:
        paths = self.interpreter.import_path if self.interpreter else ()
        return [str(path) for path in paths if _is_copied(path, self.project.folder)]

    def _in_copy(self, word: str, trial: PurePath) -> str:
        folder = self.project.folder
        if self.interpreter and _is_copied(Path(word), folder):
            return str(trial / WORK / Path(word).relative_to(folder))
        return word


def _is_copied(path: Path, folder: Path) -> bool:
    if not path.is_relative_to(folder):
        return False
    return not any(is_left_out(each) for each in path.parents if folder in each.parents)


def _python_of(program: str, folder: Path) -> str | None:
    """The Python that a command names, or that lies beside its program, as in `.venv/bin/app`."""
    if is_python(program):
        return program
    beside = (folder / program).with_name("python") if "/" in program else None
    return str(beside) if beside and beside.exists() else None


def _search_path(interpreter: Interpreter) -> str:
    return os.pathsep.join([str(interpreter.executable.parent), *os.get_exec_path()])


def _find_program(program: str, folder: Path, interpreter: Interpreter) -> str:
    if is_python(program):
        return str(interpreter.executable)
    if "/" not in program:
        if found := shutil.which(program, path=_search_path(interpreter)):
            return found
        raise SetupError(f"command not found: {program}{_hint(program, folder)}")
    path = Path(os.path.normpath(folder / program))
    if not path.is_file():
        raise SetupError(f"command not found: {program} (looked for {path})")
    if not os.access(path, os.X_OK):
        raise SetupError(f"{path} is not executable. Run it with python, or chmod +x it.")
    return str(path)


def _hint(program: str, folder: Path) -> str:
    if "=" in program:
        return ". Set variables under target.env, or start the command with env."
    return f". To run the file, write: python {program}" if (folder / program).is_file() else ""
