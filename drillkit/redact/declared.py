"""The secrets that are known before any run: from the environment, and from the scenario."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from drillkit.probe.secret_names import SECRET_NAME
from drillkit.redact.names import is_a_word
from drillkit.redact.signs import lines_of, secrets_in, signature_of
from drillkit.scenario.keys.target import Target
from drillkit.scenario.reading.env_files import read_env_file, skim_env_file
from drillkit.scenario.reading.langgraph_json import read_langgraph_json
from drillkit.scenario.schema import Project

_SECRET_VARIABLE = re.compile(r"_(KEY|KEYS|PASS|PWD|PAT|SALT)$|(^|_)(DSN|WEBHOOK|SECRET)(_|$)")
_HAS_A_LOGIN = re.compile(r"://[^\s/]+@")
_LOGIN = re.compile(r"://(?:[^\s/:@]*:)?([^\s/]+)@")
_END_OF_A_URL = re.compile(r"://[^\s/]+/(?:[^\s?]*/)?([^\s/?]+)/?(?:\?|$)")
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{10,}|.{20,}")
_NAME = re.compile(r"[\w./-]+")


def secrets_of(project: Project) -> list[str]:
    scenario, folder = project.scenario, project.folder
    targets = scenario.programs
    values = [os.environ.get(name, "") for name in scenario.callers_variables]
    sources = [each for target in targets for each in (target.env, target.build_args)]
    sources += [getattr(each, "env", {}) for each in scenario.services.values()]
    of_graph = read_langgraph_json(folder).env if scenario.target.graph else {}
    sources += [read_env_file(folder / x) if isinstance(x, str) else x for x in (".env", of_graph)]
    sources += map(skim_env_file, _inner_env_files(targets, folder))
    values += [x for env in sources for name, x in env.items() if is_credential(name, x)]
    inside = [part for value in values for part in _parts(value)]
    inside += [x for env in sources for value in env.values() for x in secrets_in(value)]
    inside += [each for target in targets for each in _written_in(target)]
    inside += [x for each in scenario.inputs.values() for x in _in_words(each.args)]
    values += [each for each in inside if not is_a_word(each) and "${" not in each]
    return [
        each for each in dict.fromkeys(values) if not os.path.exists(os.path.join(folder, each))
    ]


def is_secret_variable(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) or bool(_SECRET_VARIABLE.search(name.upper()))


def is_credential(name: str, value: str) -> bool:
    return is_secret_variable(name) or bool(_HAS_A_LOGIN.search(value))


def _inner_env_files(programs: Iterable[Target], folder: Path) -> list[Path]:
    """A loader looks upwards from where its program runs, or from the program's own file."""
    starts: set[str] = set()
    for each in programs:
        home = (each.build_context if each.has_image else each.workdir) or "."
        words = {"", *(each.command or ()), *(each.resume or ()), each.graph or ""}
        words |= {x for word in words for x in _NAME.findall(word)}  # as in a shell's script
        words |= {word.replace(".", "/") for word in words}  # as for a module
        starts |= {os.path.join(home, word) for word in words}
    places = (Path(os.path.normpath(folder / each)) for each in starts)
    above = {x for place in places for x in (place, *place.parents) if folder in x.parents}
    return [each / ".env" for each in sorted(above) if os.path.isdir(each)]


def _parts(secret: str) -> Iterator[str]:
    """Those that a client takes out and sends by themselves, as with a webhook's path."""
    yield from filter(None, (secret.strip(), signature_of(secret)))
    yield from (*secrets_in(secret), *lines_of(secret))
    yield from map(unquote, _LOGIN.findall(secret))
    yield from filter(_LIKE_A_TOKEN.fullmatch, map(unquote, _END_OF_A_URL.findall(secret)))


def _in_words(command: Sequence[str]) -> Iterable[str]:
    return secrets_in([*command, shlex.join(command)])


def _written_in(target: Target) -> Iterator[str]:
    for command in filter(None, (target.command, target.resume)):
        yield from _in_words(command)
    given = target.model_dump(mode="json", exclude={"command", "resume", "env", "build_args"})
    yield from secrets_in(given)
