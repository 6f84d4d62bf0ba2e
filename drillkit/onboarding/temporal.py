"""Finds a Temporal project's worker and what starts its workflows, and declares its service."""

import ast
import re
import shlex
from collections.abc import Iterator

from drillkit.onboarding.draft import Draft
from drillkit.onboarding.reading.code import Code, calls_in, name_of
from drillkit.onboarding.reading.entry_points import EntryPoint, scripts_calling, servers_in
from drillkit.scenario.templates import escape

SERVICE = "temporal"
_STARTS = {"start_workflow", "execute_workflow", "execute_update_with_start_workflow"}
_OFFERS = {
    "namespace": re.compile(r"TEMPORAL\w*_NAMESPACE"),
    "port": re.compile(r"TEMPORAL(_SERVER)?_PORT"),
    "address": re.compile(
        r"TEMPORAL(_(SERVER|CLIENT|GRPC|ADDR(ESS)?|HOST(_?PORT)?|UR[LI]|TARGET|ENDPOINT))+"
    ),
}


def entry_points(code: Code) -> list[EntryPoint]:
    """The workers, those first that can be given work."""
    workers = scripts_calling(code, {"Worker"}) if _is_used(code) else []
    return sorted(
        workers, key=lambda each: not (_starts_its_own(each, code) or _starter(each, code))
    )


def declare(draft: Draft, entry: EntryPoint, code: Code) -> None:
    """For a draft that has the entry's command, and any other that may need the service."""
    if not _is_used(code) or entry.kind not in ("script", "server"):
        return
    why = "The real dev server. Give the signals or updates that a person sends under `approvals`."
    draft.set("services", SERVICE, to={"kind": "temporal"}, why=why)
    for name, offer in _variables(code):
        draft.set("target", "env", name, to=f"${{{SERVICE}.{offer}}}")
    if _starts_its_own(entry, code):
        why = "Drills the worker alone. Delete this to drill how the script starts workflows too."
        draft.set("services", SERVICE, "rejoin", to=True, why=why)
        return
    worker = next(iter(entry_points(code)), None) if entry.kind == "server" else entry
    starter = entry if entry.kind == "server" else _starter(entry, code)
    if not worker:
        return
    team = _team_of(worker, code)
    processes: dict[str, object] = {
        f"worker-{number}" if team[1:] else "worker": {"command": _command(each)}
        for number, each in enumerate(team, 1)
    }
    if starter and starter.kind == "server":
        processes["api"] = {"command": _command(starter), "server": {"port": starter.port}}
    elif starter:
        why = "It starts the workflow, once in each trial, and is never killed."
        draft.set("target", "client", to=_command(starter), why=why)
    if len(processes) > 1:
        draft.remove("target", "command")
        draft.set("target", "processes", to=processes, why="Each is killed while the others live.")


def _team_of(worker: EntryPoint, code: Code) -> list[EntryPoint]:
    """With those of its folder that run other workflows and activities, and so are no variants."""
    team, taken = [worker], _registered_by(worker, code)
    for each in scripts_calling(code, {"Worker"}) if taken else ():
        own = _registered_by(each, code)
        is_beside = each.file and worker.file and each.file.parent == worker.file.parent
        if is_beside and own and own.isdisjoint(taken) and not _starts_its_own(each, code):
            team.append(each)
            taken |= own
    return team


def _registered_by(worker: EntryPoint, code: Code) -> set[str]:
    calls = calls_in(code.modules[worker.file]) if worker.file else ()
    given = (x for call in calls if name_of(call.func) == "Worker" for x in call.keywords)
    lists = (each.value for each in given if each.arg in ("workflows", "activities"))
    return {ast.unparse(x) for each in lists for x in getattr(each, "elts", [each])}


def _command(entry: EntryPoint) -> str:
    return escape(shlex.join(entry.command))


def _is_used(code: Code) -> bool:
    imports = (x.module for x in code.nodes if isinstance(x, ast.ImportFrom))
    return any((each or "").partition(".")[0] == "temporalio" for each in imports)


def _starts_its_own(entry: EntryPoint, code: Code) -> bool:
    both = (scripts_calling(code, names) for names in ({"Worker"}, _STARTS))
    return entry.kind == "script" and all(entry.file in [x.file for x in each] for each in both)


def _starter(worker: EntryPoint, code: Code) -> EntryPoint | None:
    """A script of the worker's folder, else any other, else a server."""
    workers = {each.file for each in scripts_calling(code, {"Worker"})}
    if not worker.file or worker.file not in workers:
        return None
    servers = [x for x in servers_in(code) if _can_start(x, code)]
    others = workers | {each.file for each in servers}
    scripts = [x for x in scripts_calling(code, _STARTS) if x.file not in others]
    scripts.sort(
        key=lambda each: not (each.file and worker.file and each.file.parent == worker.file.parent)
    )
    return next((x for x in (*scripts, *servers) if not x.is_interactive), None)


def _can_start(server: EntryPoint, code: Code) -> bool:
    modules = (
        code.modules[each] for each in (code.imported_by(server.file) if server.file else ())
    )
    return any(name_of(node) in _STARTS for each in modules for node in ast.walk(each))


def _variables(code: Code) -> Iterator[tuple[str, str]]:
    """Each of the project's names for a part of the address, with what it is to get."""
    has_a_port = any(map(_OFFERS["port"].fullmatch, code.variables_named))
    for name in code.variables_named:
        if offer := next((x for x, pattern in _OFFERS.items() if pattern.fullmatch(name)), None):
            yield name, "host" if has_a_port and name.endswith("HOST") else offer
