"""Declares the effects that a dry run showed, and drops the services that it did not use."""

import re
from pathlib import PurePosixPath

from drillkit.common.wording import listing
from drillkit.judge.explain.tools import unobserved
from drillkit.llm.builtin.wording import words_of
from drillkit.onboarding.draft import Draft
from drillkit.records.history import FILE, History, ToolRun
from drillkit.scenario.schema import RESERVED_NAMES
from drillkit.scenario.templates import references

WHOLE_WORKSPACE = "(workspace)"
"""A dry run watches it under this name."""

# A write that is taken for a read would pass unseen, so all that is unclear is an effect.
_READING_TOOL = re.compile(
    r"(?!.* (and|or|then) )"
    r"((get|search|find|list|read|fetch|lookup|retrieve|calculate|check(?! (in|out)\b))( .*)?"
    r"|\w+ search|think( tool)?|done|question)"
)
_READING_PATHS = ("search", "lookup")
_NO_EFFECT = re.compile(r"\.(log|lock|pid|pyc)$|-(wal|shm|journal)$|^(\.|logs?/)|cache")


def declare_effects(draft: Draft, history: History, is_whole: bool) -> None:
    """`is_whole` says that the run came to its end."""
    if is_whole:
        _drop_unused(draft, history)
    for name in draft.get("services") or ():
        if draft.get("services", name, "kind") == "http":
            _describe_http(draft, name, history)
    _watch_files(draft, history)
    _mark_tools(draft, history)
    if draft.get("services"):
        draft.explain("services", why="Stand-ins. What is written to them is compared.")


def _only_reads(call: ToolRun) -> bool:
    is_handoff = call.name.startswith("transfer_") and not call.arguments
    return is_handoff or bool(_READING_TOOL.fullmatch(" ".join(words_of(call.name))))


def _drop_unused(draft: Draft, history: History) -> None:
    used = {attempt.service for attempt in history.attempts}
    for name in [each for each in draft.get("services") or () if each not in used]:
        draft.remove("services", name)
        for variable, value in list((draft.get("target", "env") or {}).items()):
            if any(each.startswith(f"{name}.") for each in references(value)):
                unused = "1" if value.endswith(".port}") and "://" not in value else "unused.test"
                scheme = "postgresql" if name == "db" else "redis" if name == "redis" else "http"
                is_url = value.endswith(".url}") or "://" in value
                to = f"{scheme}://unused.test" if is_url else unused
                draft.set("target", "env", variable, to=to, why="The dry run did not use this.")


def _describe_http(draft: Draft, name: str, history: History) -> None:
    attempts = [each for each in history.attempts if each.service == name]
    for path in dict.fromkeys(x.path for x in attempts if x.method == "POST"):
        if PurePosixPath(path).name in _READING_PATHS:
            why = "Taken for reads by their names. Add `reply:` to give the answer."
            draft.append("services", name, "routes", item={"path": path, "read": True}, why=why)
    seen = listing(list(dict.fromkeys(f"{x.method} {x.path}" for x in attempts)))
    why = f"Got {seen}. With no route, a write is answered with a new id and a read with {{}}."
    if "api.stripe.com" in (draft.get("services", name, "hosts") or ()):
        draft.set("services", name, "idempotency", to="stripe")
    elif any(each.key for each in attempts):
        why += "\nIf the real service honours the keys that it gets, add `idempotency: stripe`."
    draft.explain("services", name, why=why)


def _watch_files(draft: Draft, history: History) -> None:
    databases = {x.removeprefix("${workspace}/") for x in history.last.databases}
    changed = (x.path[1:] for x in history.effects if x.method == FILE)
    written = [x for x in changed if x not in databases and not _NO_EFFECT.search(x)]
    for top in dict.fromkeys(PurePosixPath(path).parts[0] for path in written):
        spec: dict[str, object] = {"kind": "files", "path": top}
        if inside := [PurePosixPath(x).name + "*" for x in databases if x.startswith(f"{top}/")]:
            spec["ignore"] = sorted(inside)
        draft.set("services", _free_name(draft, top), to=spec)
    for path in sorted(x for x in databases if not x.startswith(("/", "${"))):
        why = "Its rows are compared, apart from a checkpointer's."
        draft.set("services", _free_name(draft, path), to={"kind": "sqlite", "path": path}, why=why)


def _free_name(draft: Draft, path: str) -> str:
    name = re.sub(r"\W+", "-", PurePosixPath(path).stem).strip("-") or "files"
    while draft.get("services", name) or name in RESERVED_NAMES:
        name += "-file"
    return name


def _mark_tools(draft: Draft, history: History) -> None:
    called = {call.name: call for call in history.last.tools if call.ended}
    unseen = unobserved(history)
    for name in sorted(called):
        if name in unseen or _only_reads(called[name]):
            draft.set("tools", name, to="read-only" if _only_reads(called[name]) else "effect")
            draft.explain(
                "tools",
                why="No stand-in sees what these do, so they are marked by their names. Check "
                "each: a repeat of an `effect` fails the drill, and one of `idempotent` or "
                "`read-only` does not.",
            )
