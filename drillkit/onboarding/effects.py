"""Declares the effects that a dry run showed, and drops the services that it did not use."""

import re
from pathlib import PurePosixPath

from drillkit.common.wording import listing
from drillkit.judge.explain.tools import asked_in_vain
from drillkit.judge.guesses import of_a_route, of_idempotency
from drillkit.llm.builtin.wording import words_of
from drillkit.onboarding import tools
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.reading.code import Code
from drillkit.records.attempts import FILE, ROW, Attempt, Disposition
from drillkit.scenario.schema import RESERVED_NAMES
from drillkit.scenario.templates import references
from drillkit.services.kinds.http.presets import preset_named

_READING_PATHS = ("search", "lookup")
_ANSWERING_KEYS = ("preset", "openapi", "routes", "forward", "forward_to")
_MAY_ONLY_READ = re.compile(
    r"query|graphql|gql|rpc|search|find|lookup|list|get|fetch|read|retrieve|extract|scrape|crawl"
    r"|embed(dings)?|rerank|classify|translate|predict|score|quote|estimate|validate|verify|check"
    r"|token|login|auth|history|info|status|parse|convert|analy[sz]e|moderations?|preview"
)
_AN_ID = re.compile(r"(?<=/)(?!v\d+(?:/|$))[^/]*[\d\[][^/]*")
_HOME = "~"
_SCHEMES = {"postgres": "postgresql", "redis": "redis"}


def declare_effects(draft: Draft, run: DryRun) -> None:
    for name, keys in (draft.get("services") or {}).items():
        if (
            keys.get("kind") == "http"
            and not keys.get("preset")
            and not draft.is_typed("services", name)
        ):
            _describe_http(draft, name, run)
    _watch_files(draft, run)
    draft.explain("services", why="Stand-ins. What is written to them is compared.")


def drop_unused(draft: Draft, run: DryRun, code: Code) -> list[str]:
    """Returns the variables that led to them, and that can go too if the program allows."""
    used, stranded = {attempt.service for attempt in run.drilled.attempts}, []
    for name, keys in list((draft.get("services") or {}).items()):
        if "kind" not in keys:  # It only adds to a service of the Compose file.
            continue
        if name in used or draft.is_typed("services", name) or name in undrilled(draft, run):
            continue
        if any(attempt.service == name for attempt in run.attempts):
            preset = preset_named(keys["preset"]).hosts if "preset" in keys else ()
            for host in keys.get("hosts", preset):
                why = "Still refused. No path that is drilled needs them."
                draft.append("expect_refused", item=host, why=why)
        draft.remove("services", name)
        for variable, value in list((draft.get("target", "env") or {}).items()):
            if any(each.startswith(f"{name}.") for each in references(value)):
                why = "No run called it. If one does, the drill says so."
                draft.set("target", "env", variable, to=_nowhere(value, keys["kind"]), why=why)
                # With no address, a call on a path that no run took might be skipped in silence.
                if keys["kind"] not in ("http", "smtp") or variable not in code.variables_named:
                    stranded.append(variable)
    return stranded


def undrilled(draft: Draft, run: DryRun) -> list[str]:
    """The services that only failing runs wrote to. They stay, so that a drill does not pass."""
    reading = {call.name for call in run.tools if tools.only_reads(call)}
    written = {
        x.service
        for each in run.histories
        for x in each.effects
        if tools.is_surely_a_write(x, draft) or not _may_only_read(x, x.tool in reading)
    }
    used = {attempt.service for attempt in run.drilled.attempts}
    return [name for name in draft.get("services") or () if name in written - used]


def asked_for_nothing(draft: Draft, run: DryRun) -> list[Attempt]:
    """What was asked outside any tool, and got an empty answer or only an id."""
    return asked_in_vain(*run.histories) + [
        each
        for each in run.attempts
        if not each.tool
        and draft.get("services", each.service, "kind") == "http"
        and not any(draft.get("services", each.service, key) for key in _ANSWERING_KEYS)
        and _is_taken_for_a_read(each)
    ]


def _nowhere(address: str, kind: str) -> str:
    if "://" in address:
        return f"{address.partition('://')[0]}://unused.test"
    if address.endswith(".url}"):
        return f"{_SCHEMES.get(kind, 'http')}://unused.test"
    return "1" if address.endswith(".port}") else "unused.test"


def _is_taken_for_a_read(attempt: Attempt) -> bool:
    is_named_so = PurePosixPath(attempt.path).name in _READING_PATHS
    return attempt.method == "POST" and is_named_so and not attempt.key


def _describe_http(draft: Draft, name: str, run: DryRun) -> None:
    attempts = [each for each in run.attempts if each.service == name]
    reading = {call.name for call in run.tools if tools.only_reads(call)}
    for post in (each for each in attempts if each.method == "POST"):
        is_a_read = _is_taken_for_a_read(post)
        if is_a_read or _may_only_read(post, post.tool in reading):
            path = _AN_ID.sub("*", post.path)
            why = (
                "These POSTs are taken for reads or writes by their names. Add `reply:` to answer."
            )
            route = {"path": path, "method": "POST", "read": is_a_read}
            draft.append("services", name, "routes", item=route, why=why)
            draft.guess(of_a_route(name, path))
    seen = listing(list(dict.fromkeys(f"{x.method} {x.path}" for x in attempts)))
    why = f"Got {seen}. With no route, a write is answered with a new id and a read with {{}}."
    if any(each.key for each in attempts):
        why += "\nIf the real service honours the keys that it gets, add `idempotency: stripe`."
        draft.guess(of_idempotency(name))
    draft.explain("services", name, why=why)


def _may_only_read(post: Attempt, is_of_a_reading_tool: bool) -> bool:
    """A POST to /charges writes, as HTTP has it. One to /query may not."""
    words = words_of(PurePosixPath(_AN_ID.sub("", post.path)).name) or ["rpc"]
    is_named_so = any(map(_MAY_ONLY_READ.fullmatch, (words[0], words[-1])))
    is_unclear = is_of_a_reading_tool or (is_named_so and words[-1] not in ("in", "out"))
    return is_unclear and post.disposition is Disposition.APPLIED and not post.key


def _watch_files(draft: Draft, run: DryRun) -> None:
    changed = [x for history in run.histories for x in history.undeclared]
    databases = {PurePosixPath(x.path[1:]).parent for x in changed if x.method == ROW}
    by_products = {
        PurePosixPath(each.rpartition(" (")[0]) for x in run.histories for each in x.uncompared
    }
    for file in (PurePosixPath(x.path[1:]) for x in changed if x.method == FILE):
        # The widest folder that holds nothing but results, since their names may vary.
        folders = [x for x in reversed(file.parents) if x.name not in ("", _HOME)]
        others = databases | by_products
        clean = (x for x in folders if not any(each.is_relative_to(x) for each in others))
        path = next(clean, folders[-1] if folders else file)
        spec: dict[str, object] = {"kind": "files", "path": str(path)}
        if inside := [f"{x.relative_to(path)}*" for x in others if path in x.parents]:
            spec["ignore"] = sorted(inside)
        if path != file or not re.search(r"\d{4}|[\da-f]{8}", file.name):
            _add_service(draft, spec)
    for path in sorted(databases):
        why = "Its rows are compared, apart from a checkpointer's."
        _add_service(draft, {"kind": "sqlite", "path": str(path)}, why)


def _add_service(draft: Draft, spec: dict[str, object], why: str = "") -> None:
    if spec in (draft.get("services") or {}).values():
        return
    name = re.sub(r"\W+", "-", PurePosixPath(str(spec["path"])).stem).strip("-") or "files"
    while draft.get("services", name) or name in RESERVED_NAMES:
        name += "-file"
    draft.set("services", name, to=spec, why=why)
