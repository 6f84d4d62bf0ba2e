"""The command line of a script: what it requires, what names its job, and what resumes it."""

import ast
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from drillkit.judge.guesses import RESUME
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.examples import example
from drillkit.onboarding.reading.code import Code, calls_in, name_of, texts_of
from drillkit.onboarding.variables import set_variable
from drillkit.scenario.templates import as_text, escape

_JOB = "drill"
_NAMES_THE_JOB = re.compile(r"--(thread|session|run|job|conversation)([-_]id)?")
_RESUMES = re.compile(r"--(resume|continue|recover)")
_REQUIRED = re.compile(r"arguments are required: (.*)|Missing (?:argument|option) '([\w-]+)")
_NO_MODULE = re.compile(r"""(?:No module named|Could not import module) ['"]?([\w.]+)""")


class Option(NamedTuple):
    name: str
    is_a_flag: bool
    schema: dict[str, object]


def options_of(code: Code, file: PurePath | None) -> list[Option]:
    """Those that argparse, Click or Typer is told of."""
    found = []
    for call in calls_in(
        *(code.modules[each] for each in (code.imported_by(file) if file else ()))
    ):
        names = [x.partition("/")[0] for x in texts_of(call.args)]
        if names and name_of(call.func) in ("add_argument", "option", "Option", "argument"):
            given = {each.arg: each.value for each in call.keywords}
            is_a_flag = re.search(
                r"store_true|BooleanOptional|is_flag=True|\((False|.*/--)", ast.unparse(call)
            )
            choices = texts_of(ast.walk(given["choices"])) if "choices" in given else []
            is_a_number = name_of(given.get("type", call)) in ("int", "float")
            schema = {"enum": choices} if choices else {"type": "integer"} if is_a_number else {}
            found.append(Option(max(names, key=len), bool(is_a_flag), dict(schema)))
    return found


def add_words(draft: Draft, *words: str) -> bool:
    """To the command and to the resume alike."""
    keys = [key for key in ("command", "resume") if draft.get("target", key)]
    if any(draft.is_typed("target", key) for key in keys):
        return False
    for key in keys:
        draft.set("target", key, to=f"{draft.get('target', key)} {escape(shlex.join(words))}")
    return True


def declare_resume(draft: Draft, options: list[Option]) -> None:
    """A script that makes up a new id at each start could never find its job again."""
    command = draft.get("target", "command")
    naming = next((x for x in options if _NAMES_THE_JOB.fullmatch(x.name)), None)
    resuming = next((x for x in options if _RESUMES.fullmatch(x.name)), None)
    if draft.is_typed("target", "command") or (resuming and resuming.name in command):
        return
    job = None
    if naming and naming.name not in command:
        add_words(draft, naming.name, job := "1" if naming.schema else _JOB)
    if resuming:
        words = [resuming.name] if resuming.is_a_flag else [resuming.name, job] if job else []
        why = f"It has {resuming.name}. Check that this is how you resume it."
        draft.set(
            "target", "resume", to=" ".join([draft.get("target", "command"), *words]), why=why
        )
        draft.guess(RESUME)


def supply_arguments(draft: Draft, options: list[Option], error: str) -> Iterator[str]:
    missing = [x.strip() for found in _REQUIRED.findall(error) for x in "".join(found).split(",")]
    schemas = {each.name: each.schema for each in options}
    for name in filter(None, (each.rpartition("/")[2] for each in missing)):
        value = as_text(example(name.strip("-").lower(), schemas.get(name, {})))
        if draft.get("target", "command") and add_words(
            draft, *[name] * name.startswith("-"), value
        ):
            yield f"it needs the argument {name}"


def extend_import_path(draft: Draft, code: Code, error: str) -> Iterator[str]:
    """For a package of the project's own that is not installed, as in a `src` layout."""
    module = missing_module(error) or ""
    below = (x for x in code.modules if module.partition(".")[0] in x.parts[:-1])
    if file := code.file_of(module) or next(below, None):
        parts = (*file.parts[:-1], file.stem)
        root = PurePath(*parts[: parts.index(module.partition(".")[0])])
        if add_to_import_path(draft, root):
            yield f"it imports from {root}/"


def add_to_import_path(draft: Draft, root: PurePath) -> bool:
    known = (draft.get("target", "env", "PYTHONPATH") or "").split(":")
    path = ":".join(dict.fromkeys(filter(None, (*known, escape(str(root))))))
    return set_variable(draft, "PYTHONPATH", path)


def missing_module(error: str) -> str | None:
    return next(iter(_NO_MODULE.findall(error)), None)
