"""Drafts a scenario for a project, or goes on from the one that is there."""

import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from drillkit.common.errors import MissingImage, SetupError
from drillkit.common.wording import listing
from drillkit.onboarding import systems, temporal
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import project_of
from drillkit.onboarding.mender import Mender
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint, entry_points, of_a_command
from drillkit.onboarding.scripts import add_to_import_path
from drillkit.records.verdicts import Doubt
from drillkit.runtimes.interpreter import Interpreter, langgraph_warning
from drillkit.scenario.schema import Project
from drillkit.scenario.templates import escape
from drillkit.target.target import Target

FILE = "scenario.yaml"
_PYTHONS = (".venv/bin/python", "venv/bin/python")

Say = Callable[[str], None]


class Start(NamedTuple):
    text: str
    doubts: list[Doubt]
    """What still keeps the scenario from working."""


def first_scenario(
    file: Path,
    graph: str | None,
    command: Sequence[str],
    runtime: str,
    say: Say,
    compose: str | None = None,
) -> Start:
    folder = file.parent.resolve()
    name = folder.name if file.stem == "scenario" else file.stem
    code, draft = Code(folder), Draft(name or "pipeline")
    draft.heading.append(f"Drill with: drillkit run {shlex.quote(file.name)}")
    if command:
        entry = of_a_command(command, code)
    elif compose:
        entry = EntryPoint(systems.SYSTEM, compose)
    else:
        entry = EntryPoint("graph", graph) if graph else _choose(code, file.parent, say)
    _declare_target(draft, entry, code)
    temporal.declare(draft, entry, code)
    return _finish(draft, code, entry, runtime, say)


def continued_scenario(file: Path, runtime: str, say: Say) -> Start:
    try:
        draft, code = Draft.read(file), Code(file.parent.resolve())
    except SetupError as error:
        raise SetupError(f"{error}\nMend that to go on from it; --force replaces it.") from None
    say(f"Going on from {file}. Its keys and comments stay; --force starts afresh.")
    target = project_of(draft, code.folder).scenario.target
    entry = (
        EntryPoint("graph", target.graph)
        if target.graph
        else of_a_command(target.command or (), code)
    )
    return _finish(draft, code, entry, runtime, say)


def contents_of(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def save(text: str, file: Path, before: bytes | None) -> None:
    """Whole or not at all, since the file may hold the user's work; and with its line ends."""
    if contents_of(file) != before:
        raise SetupError(f"{file} was edited meanwhile, so it was left as it is. Run init again.")
    file, has_returns = file.resolve(), b"\r\n" in (before or b"")
    new = file.with_name(f".{file.name}.new")
    new.write_text(text, "utf-8", newline="\r\n" if has_returns else "\n")
    if file.is_file():
        shutil.copymode(file, new)
    new.replace(file)


def _finish(draft: Draft, code: Code, entry: EntryPoint, runtime: str, say: Say) -> Start:
    if real := [x for x in draft.get("services") or () if draft.get("services", x, "forward")]:
        # Steering would fire tools at it that its owner's runs never call.
        say(f"Warning: dry runs reach what {listing(real)} forwards to, so `explore` is not added.")
    else:
        why = "Also steers the built-in model into every tool, branch and answer to an approval."
        draft.set("explore", to=True, why=why)
    try:
        if project_of(draft, code.folder).scenario.target.is_a_system:
            entry = systems.take_stock(draft, code)
        if warning := _warning_for(project_of(draft, code.folder)):
            say(f"Warning: {warning}")
        doubts = Mender(draft, code, entry, runtime, say).mend()
    except MissingImage as error:
        doubts = [Doubt(code="missing-image", message=f"{error}. Or name another under `image:`.")]
    draft.to_do += [f"{doubt.message}\n{doubt.detail}" for doubt in doubts]
    return Start(draft.text(), doubts)


def _warning_for(project: Project) -> str | None:
    python = Target.resolve(project, new=False).platform
    return langgraph_warning(python) if isinstance(python, Interpreter) else None


def _choose(code: Code, folder: Path, say: Say) -> EntryPoint:
    """`folder` is as the user gave it."""
    found = [*systems.entry_points(code), *temporal.entry_points(code), *entry_points(code)]
    for each in (x for x in found if x.is_interactive):
        say(f"Left out {each.title}, which waits for a person's input.")
    if not (usable := [each for each in found if not each.is_interactive]):
        raise SetupError(
            "found no langgraph.json, graph, FastAPI application, Temporal worker or script that "
            "runs a graph or an agent here"
            f"{' with no person' * bool(found)}. "
            "Name one: drillkit init --graph FILE.py:NAME, or drillkit init -- COMMAND"
        )
    chosen, *others = usable
    sdks = code.agent_sdks(chosen.file) if chosen.file else []
    say(f"Found {chosen.title}{f' ({listing(sdks)})' * bool(sdks)}.")
    taken = {FILE}
    for each in others:
        name = re.sub(r"\W+", "-", each.name.replace(".py", "")).strip("-").lower()
        while (file := f"{name}.yaml") in taken or (folder / file).exists():
            name += "-2"
        taken.add(file)
        words = ["drillkit", "init", *[str(folder)] * (folder != Path()), "--file", file]
        say(f"Also here: {each.title}\n    {shlex.join(words)} {each.arguments}")
    return chosen


def _declare_target(draft: Draft, entry: EntryPoint, code: Code) -> None:
    python = next((name for name in _PYTHONS if (code.folder / name).exists()), None)
    if entry.kind == systems.SYSTEM:
        systems.declare(draft, entry, code, python)
        return
    if entry.kind == "graph":
        why = (
            "drillkit supplies the checkpointer, the Store and the resume. If production sets a "
            "durability mode, add it: `durability: sync`."
        )
        draft.set("target", "graph", to=entry.name, why=why)
    else:
        why = "Started again after each kill. If a resume needs other arguments, add `resume:`."
        draft.set("target", "command", to=escape(shlex.join(entry.command)), why=why)
    if python:
        draft.set("target", "python", to=python)
    is_run_as_a_file = str(entry.file) in entry.command or entry.kind == "agent"
    if (
        entry.command
        and entry.file
        and not is_run_as_a_file
        and (root := code.root_of(entry.file)).name
    ):
        add_to_import_path(draft, root)
