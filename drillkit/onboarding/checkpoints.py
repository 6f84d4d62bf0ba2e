"""Finds the switch that makes a program keep its checkpoints, and those that it has left."""

import functools
import re
from collections.abc import Iterator

from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.scripts import Option, add_words
from drillkit.onboarding.variables import Variables, is_of_a_database, set_variable

_A_SWITCH = re.compile(r"checkpoint|persist|durab|saver|(memory|state)_(backend|type|store)")
_PLAINLY_A_SWITCH = re.compile(r"(\w+_)?((ENABLE|USE)_CHECKPOINT[A-Z]*|CHECKPOINT[A-Z]*_ENABLED)")
_NO_SWITCH = re.compile(r"table|ttl|interval|every|max|size|days|clear|reset|_ns|_id$|password")
_IN_MEMORY = (None, "InMemorySaver", "MemorySaver")
_WHY = "Turns its checkpoints on. Remove it if production runs without them."


def are_lost(run: DryRun) -> bool:
    runs = run.first.last.runs
    return bool(runs) and all(each.saver in _IN_MEMORY for each in runs)


def are_kept(run: DryRun) -> bool:
    return not (run.has_failed or are_lost(run))


def turn_on_plain_switch(draft: Draft, variables: Variables) -> list[str]:
    """One whose name leaves no doubt is set before the first run, which saves a run."""
    plain = [name for name in variables.known if _PLAINLY_A_SWITCH.fullmatch(name)]
    is_a_command = not draft.get("target", "graph")
    return [name for name in plain[:1] if is_a_command and set_variable(draft, name, "true", _WHY)]


def switches(draft: Draft, variables: Variables, options: list[Option]) -> Iterator[Attempt]:
    """The likeliest first."""
    if draft.get("target", "graph"):
        return
    unset = [x for x in variables.known if draft.get("target", "env", x) is None]
    for name in filter(_is_a_switch, unset):
        if re.search(r"_(URL|URI|DSN)$", name):
            yield Attempt(f"with {name}", functools.partial(variables.declare_database, name))
            continue
        for value in _values_for(name):
            turn_on = functools.partial(set_variable, draft, name, value, _WHY)
            yield Attempt(f"with {name}={value}", turn_on)
    for option in options:
        if _is_a_switch(option.name) and "--no-" not in option.name:
            for words in [[]] if option.is_a_flag else ([x] for x in _values_for(option.name)):
                turn_on = functools.partial(add_words, draft, option.name, *words)
                yield Attempt(f"with {' '.join([option.name, *words])}", turn_on)
    for name in filter(is_of_a_database, unset):
        yield Attempt(f"with {name}", functools.partial(variables.declare, name))


def exclude_leftovers(draft: Draft, run: DryRun) -> Iterator[str]:
    life = run.first.last
    if any(x.inherited for x in life.runs) and not draft.get("target", "starts_from_checkpoint"):
        for path in life.databases:
            file = path.removeprefix("${workspace}/")
            why = "Holds the checkpoints of an earlier run."
            if file != path and draft.append("target", "exclude", item=f"{file}*", why=why):
                yield f"it found old checkpoints in {file}"


def _is_a_switch(name: str) -> bool:
    name = name.lower().replace("-", "_")
    return bool(_A_SWITCH.search(name)) and not _NO_SWITCH.search(name)


def _values_for(name: str) -> tuple[str, ...]:
    words = set(re.split("[-_]", name.lower()))
    if words & {"disable", "disabled", "no"}:
        return ("false",)
    if words & {"enable", "enabled", "use"}:
        return "true", "1"
    if words & {"dir", "folder"}:
        return ("checkpoints",)
    if words & {"path", "file", "db"}:
        return ("checkpoints.db",)
    if words & {"type", "backend", "store", "checkpointer", "saver"}:
        return "sqlite", "postgres"
    return "true", "1"
