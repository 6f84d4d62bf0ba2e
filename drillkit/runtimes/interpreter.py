"""The caller's Python, which a target runs on, and the folders that it needs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pydantic import ValidationError

from drillkit.common.errors import SetupError
from drillkit.frameworks import frameworks
from drillkit.records.base import Record

_OLDEST = (3, 10)
_OLDEST_LANGGRAPH, _NEWEST_LANGGRAPH = (0, 4), 1
_ANSWER_SECONDS = 60
_QUESTION = """
import sys
del sys.path[0]
import glob, json, os, re, site, urllib.parse
from importlib.util import find_spec
editable, local, versions = [], set(), []
for entry in sys.path:
    for name in glob.glob(os.path.join(glob.escape(entry), "langgraph-*.dist-info")):
        versions.append(name.split("-")[-2].replace(".dist", ""))
    for name in glob.glob(os.path.join(glob.escape(entry), "*.dist-info", "direct_url.json")):
        with open(name) as file:
            origin = json.load(file)
        with open(os.path.join(os.path.dirname(name), "RECORD"), encoding="utf-8") as file:
            local.update(re.match(r"\\w*", line).group() for line in file)
        if origin.get("dir_info", {}).get("editable"):
            editable.append(urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path))
print(json.dumps({
    "executable": sys.executable,
    "version": sys.version_info[:2],
    "prefixes": [sys.prefix, sys.base_prefix],
    "import_path": sys.path + editable,
    "local_packages": sorted(local),
    "user_base": site.getuserbase(),
    "langgraph": versions[0] if versions else None,
    "has_framework": any(find_spec(x.partition(".")[0]) and find_spec(x) for x in sys.argv[1:]),
}))
"""


class Interpreter(Record):
    executable: Path
    version: tuple[int, int]
    prefixes: tuple[Path, ...]
    import_path: tuple[Path, ...]
    """With the source folders of editable installs."""
    local_packages: frozenset[str]
    """Installed from a folder or a repository, and so likely the target's own."""
    user_base: Path
    langgraph: str | None
    """Its version."""
    has_framework: bool


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*", os.path.basename(program)))


def find_interpreter(named: str | None, folder: Path, needs_langgraph: bool = False) -> Interpreter:
    """The named Python. Else the one on PATH, unless that is bare and drillkit's own is not."""
    if named and named not in ("python", "python3"):
        program = shutil.which(folder / os.path.expanduser(named) if "/" in named else named)
        if not program:
            raise SetupError(f"cannot find the Python {named!r}")
        return _ask(str(program), folder)
    on_path = shutil.which(named or "python") or shutil.which("python3") or sys.executable
    callers = _ask(on_path, folder)
    is_chosen = not needs_langgraph and (callers.has_framework or len({*callers.prefixes}) > 1)
    if not (callers.langgraph or is_chosen) and (own := _ask(sys.executable, folder)).langgraph:
        return own
    return callers


def require_supported(interpreter: Interpreter) -> None:
    if interpreter.version < _OLDEST:
        version, oldest = ("{}.{}".format(*each) for each in (interpreter.version, _OLDEST))
        raise SetupError(
            f"{interpreter.executable} is Python {version}, and a target needs {oldest} or newer. "
            "Activate the pipeline's environment, or set target.python."
        )


def langgraph_warning(interpreter: Interpreter) -> str | None:
    """For a version whose inside the probe may not know."""
    version = tuple(map(int, re.findall(r"\d+", interpreter.langgraph or "")[:2]))
    if not version or (version >= _OLDEST_LANGGRAPH and version[0] <= _NEWEST_LANGGRAPH):
        return None
    return (
        f"the target has LangGraph {interpreter.langgraph}, and drillkit supports "
        f"{_OLDEST_LANGGRAPH[0]}.{_OLDEST_LANGGRAPH[1]} to {_NEWEST_LANGGRAPH}.x. Its drill may "
        "be inconclusive."
    )


def _ask(program: str, folder: Path) -> Interpreter:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    packages = [name for each in frameworks().values() for name in each.packages[:1]]
    try:
        answer = subprocess.run(
            [program, "-B", "-c", _QUESTION, *packages],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_ANSWER_SECONDS,
        )
        return Interpreter.model_validate_json(answer.stdout.strip().rpartition("\n")[2])
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"cannot run {program}: {error}") from None
    except ValidationError:
        raise SetupError(f"{program} is not a working Python 3:\n{answer.stderr[-500:]}") from None
