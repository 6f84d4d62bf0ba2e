"""Declares the effects that a dry run showed, and drops the services that it did not use."""

import re
from pathlib import PurePosixPath

from drillkit.judge.tools import unobserved
from drillkit.onboarding.draft import Draft
from drillkit.records.history import FILE, History
from drillkit.records.wording import listing
from drillkit.scenario.templates import references
from drillkit.world.models.wording import words_of

WHOLE_WORKSPACE = "(workspace)"
"""A dry run watches it under this name."""

_READING = re.compile(
    "get|search|find|check|list|read|fetch|lookup|look|query|retrieve|think|calculate|compute"
    "|done|question|ask"
)
_WRITING = re.compile("create|send|write|update|delete|add|set|book|pay|post|save|out")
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


def _only_reads(name: str) -> bool:
    words = words_of(name)
    is_handoff = name.startswith("transfer_to")
    return is_handoff or any(map(_READING.fullmatch, words)) > any(map(_WRITING.fullmatch, words))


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
        if _only_reads(PurePosixPath(path).name):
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
    while draft.get("services", name) or name in ("gateway", "tool", "target", "graph-store"):
        name += "-file"
    return name


def _mark_tools(draft: Draft, history: History) -> None:
    called = {call.name for call in history.last.tools if call.ended}
    unseen = unobserved(history)
    for name in sorted(called):
        if _only_reads(name) or name in unseen:
            draft.set("tools", name, to="read-only" if _only_reads(name) else "effect")
            draft.explain(
                "tools",
                why="No stand-in sees what these do, so they are marked by their names. Check "
                "each: a repeat of an `effect` fails the drill, and one of `idempotent` or "
                "`read-only` does not.",
            )
