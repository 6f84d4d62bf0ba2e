"""From a FastAPI application's own description to the requests that drive it."""

import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.judge.guesses import RECOVER, START
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.reading.entry_points import EntryPoint
from drillkit.onboarding.reading.openapi import Operation, operations_in
from drillkit.onboarding.requests import OF_A_MESSAGE, OF_A_THREAD, RequestMaker, is_a_password
from drillkit.onboarding.variables import DUMMY
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.server import REPLY
from drillkit.scenario.templates import escape

_STARTS = {"invoke", "run", "runs", "start", "job", "jobs", "chat", "ask", "query", "agent"}
_STARTS |= {"task", "tasks", "order", "orders", "message", "messages", "completions", "research"}
_STARTS |= {"checkout", "event", "events"}
_RECOVERS = {"recover", "resume", "retry", "continue"}
_APPROVES = {"approve", "approval", "confirm", "decision", "decide", "review"}
_REGISTERS = {"register", "signup", "up", "users", "user", "accounts"}
_LOGS_IN = {"login", "signin", "in", "token", "tokens", "session", "sessions"}
_OPENS = re.compile(r"(session|thread|conversation|chat)s?")
_BESIDE_THE_JOB = {
    "feedback",
    "history",
    "logout",
    "refresh",
    "upload",
    "delete",
    "clear",
    "cancel",
    "crash",
    "reset",
}
_OF_A_TOKEN = re.compile(r"(.*\.)?(access_?token|token|jwt|session_?token|api_?key)", re.IGNORECASE)
_OF_AN_ID = re.compile(rf"id|{OF_A_THREAD.pattern}", re.IGNORECASE)
_NOT_CAPTURED = re.compile(r"gave no (\w+) to capture: it answered POST (\S+) with (.*)")
_TOKEN = "token"

NO_JOB = Doubt(
    code="no-job",
    message="The request under `start` ran no step, asked no model and wrote nothing. Name the "
    "one that starts the job.",
)


def describing_command(server: EntryPoint) -> tuple[str, ...]:
    """The application is asked, since it may serve its document anywhere, or not at all."""
    module, _, name = server.name.partition(":")
    is_a_factory = "--factory" in server.command
    lines = (
        "import importlib, json, os, zlib",
        f"app = getattr(importlib.import_module({module!r}), {name!r}){'()' * is_a_factory}",
        # As numbers, or the schema of a field named `password` would be redacted.
        "packed = list(zlib.compress(json.dumps(app.openapi()).encode()))",
        "print('\\n' + json.dumps({'openapi': packed}), flush=True)",
        "os._exit(0)",
    )
    return "python", "-c", escape("\n".join(lines))


class Requests:
    """Writes `target.server`."""

    def __init__(self, draft: Draft, description: Any, port: int) -> None:
        self._draft = draft
        self._document = json.loads(zlib.decompress(bytes(description["openapi"])))
        self._operations = operations_in(self._document)
        self._posts = [each for each in self._operations if each.method == "POST"]
        self._maker = RequestMaker()
        self._port = port

    def declare(self) -> None:
        with_a_password = [x for x in self._posts if any(map(is_a_password, x.fields))]
        register = _best(with_a_password, _REGISTERS)
        login = _best([x for x in with_a_password if x != register], _LOGS_IN)
        others = [each for each in self._posts if each not in with_a_password]
        if not (starts := [x for x in others if (_RECOVERS | _APPROVES).isdisjoint(x.words)]):
            raise SetupError("the application has no POST route that could start a job")
        self._start = start = max(starts, key=_fitness_to_start)
        opens = (x for x in starts if x != start and "{" not in x.path and _opens_a_session(x))
        self._set("port", self._port)
        gets = [x for x in self._operations if x.method == "GET" and "{" not in x.path]
        if ready := _best([x for x in gets if not x.needs_a_login], {"health", "healthz", "ready"}):
            self._set("ready", ready.path)
        self._declare_setup(register, login, next(opens, None))
        why = f"With a made-up body. The POST routes: {listing([x.path for x in others], 12)}."
        self._set("start", self._maker.request(start), why)
        self._recover = _best(others, _RECOVERS)
        self._declare_recovery(self._recover)

    def mend(self, run: DryRun) -> Iterator[str]:
        """What the document did not tell."""
        life = run.first.last
        if missed := _NOT_CAPTURED.search(life.failure):
            yield from self._capture_otherwise(*missed.groups())
        elif not life.has_failed and any(x.ending == "interrupted" for x in life.tasks[-1:]):
            yield from self._approve()
        elif life.processes and isinstance(life.result, dict):
            yield from self._fetch_the_outcome(life.result)

    def _fetch_the_outcome(self, reply: dict[str, Any]) -> Iterator[str]:
        """A worker does the job, so the start's reply only names it."""
        ids = [name for name in reply if re.fullmatch(r"(.*_)?id|.*Id", name)]
        gets = [x for x in self._operations if x.method == "GET" and x.path.count("{") == 1]
        if ids and gets and not self._draft.get("target", "server", "outcome"):
            words = {*self._start.words, "status", "result"}
            fetch = max(gets, key=lambda x: (len(words.intersection(x.words)), -len(x.path)))
            field = next((x for x in ids if f"{{{x}}}" in fetch.path), ids[0])
            path = re.sub(r"\{.*\}", lambda _: f"${{{REPLY}.{field}}}", fetch.path)
            self._set("outcome", path, "Fetched once all work is over, and compared.")
            yield f"{fetch.path} tells how the job ended"

    def _capture_otherwise(self, name: str, path: str, reply: str) -> Iterator[str]:
        pattern = _OF_A_TOKEN if name == _TOKEN else _OF_AN_ID
        field = next(filter(pattern.fullmatch, re.findall(r'"(\w+)": ["\d]', reply)), None)
        for request in self._draft.items("target", "server", "setup"):
            captures = request.get("capture", {}) if request["path"] == path else {}
            if field and captures.get(name, field) != field:
                captures[name] = field
                yield f"{path} calls it {field}"
            elif name == _TOKEN and name in captures:
                del request["capture"]
                self._draft.remove("target", "server", "headers")
                yield f"{path} gives no token, so its cookie must do"

    def _approve(self) -> Iterator[str]:
        draft = self._draft
        approve = _best(self._posts, _APPROVES) or _best(self._posts, _RECOVERS)
        if approve and len(draft.items("target", "server", "start")) == 1:
            if approve == self._recover:
                draft.remove("target", "server", "recover")
                draft.data["guesses"].remove(RECOVER)
            draft.append("target", "server", "start", item=self._about_the_job(approve))
            draft.guess(START)
            yield f"it waits for {approve.path}"

    def _declare_setup(
        self, register: Operation | None, login: Operation | None, opening: Operation | None
    ) -> None:
        accounts = [each for each in (register, login) if each]
        protected = [x for x in (opening, self._start) if x and x.needs_a_login]
        setup = [self._maker.request(each) for each in accounts]
        if accounts:
            setup[-1]["login"] = bool(login)
            if field := _token_of(accounts[-1]) or ("access_token" if protected else None):
                setup[-1]["capture"] = {_TOKEN: field}
        if opening and (captures := self._captures_of(opening)):
            # Where the session is in the token, logging in again would lose it.
            is_a_login = {"login": True} if login and _TOKEN in captures else {}
            setup.append(self._maker.request(opening) | {"capture": captures} | is_a_login)
            for name in captures:
                self._maker.refer(name, name)
        has_a_token = any(_TOKEN in each.get("capture", ()) for each in setup)
        if has_a_token or protected:
            self._set("headers", self._header_for(f"${{{_TOKEN}}}" if has_a_token else DUMMY))
        if setup:
            why = "Made once a trial, before any kill. The user is made up."
            self._set("setup", [{k: v for k, v in x.items() if v} for x in setup], why)

    def _captures_of(self, opening: Operation) -> dict[str, str]:
        fields, noun = opening.reply_fields, opening.words[-1].removesuffix("s")
        captures = {_TOKEN: field} if (field := _token_of(opening)) else {}
        names = [*(x["name"] for x in self._start.parameters), *self._start.fields]
        for name in names:
            is_in_its_path = self._start.path.startswith(f"{opening.path.rstrip('/')}/{{{name}}}")
            if is_in_its_path or OF_A_THREAD.fullmatch(name):
                known = (x for x in (name, f"{noun}_id", "id") if x in fields)
                captures[name] = next(known, name)
        return captures

    def _header_for(self, token: str) -> dict[str, str]:
        schemes = self._document.get("components", {}).get("securitySchemes", {}).values()
        if own := next((x["name"] for x in schemes if x.get("in") == "header"), None):
            return {own: f"Bearer {token}" if own.lower() == "authorization" else token}
        return {"Authorization": f"Bearer {token}"}

    def _declare_recovery(self, recover: Operation | None) -> None:
        advice = "If the work goes on after the reply, add `outcome: {path: ..., until: {...}}`."
        if recover:
            why = "Sent after a kill. If it gets 404, a start that had no answer is sent again."
            self._set("recover", self._about_the_job(recover), why)
            self._draft.guess(RECOVER)
        else:
            advice += "\nWith no `recover:` request, a start that had no answer is sent again."
        self._draft.explain("target", "server", why=advice)

    def _about_the_job(self, operation: Operation) -> dict[str, Any]:
        """What its path names, and the start did not, must be in the start's reply."""
        for each in (x for x in operation.parameters if x["in"] == "path"):
            self._maker.refer(each["name"], f"{REPLY}.{each['name']}")
        return self._maker.request(operation)

    def _set(self, key: str, value: object, why: str = "") -> None:
        self._draft.set("target", "server", key, to=value, why=why)


def _best(operations: list[Operation], last_words: set[str]) -> Operation | None:
    """The shortest of those whose path ends in one of these words."""
    fitting = [each for each in operations if last_words.intersection(each.words[-1:])]
    return min(fitting, key=lambda each: len(each.path), default=None)


def _takes_a_message(operation: Operation) -> bool:
    names = (*operation.fields, *(each["name"] for each in operation.parameters))
    return any(OF_A_MESSAGE.fullmatch(name) for name in names)


def _opens_a_session(operation: Operation) -> bool:
    return bool(_OPENS.fullmatch("".join(operation.words[-1:]))) and not _takes_a_message(operation)


def _fitness_to_start(operation: Operation) -> tuple[object, ...]:
    """A whole reply is better than a stream, since it can be compared."""
    words = set(operation.words)
    return (
        words.isdisjoint(_BESIDE_THE_JOB),
        _takes_a_message(operation),
        not _opens_a_session(operation),
        bool(words & _STARTS),
        "stream" not in words,
        "{" not in operation.path,
        -len(operation.path),
    )


def _token_of(operation: Operation) -> str | None:
    return next(filter(_OF_A_TOKEN.fullmatch, operation.reply_fields), None)
