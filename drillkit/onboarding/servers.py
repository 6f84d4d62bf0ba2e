"""From a FastAPI application's own description to the requests that drive it."""

import json
import re
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.judge.guesses import RECOVER, START
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.examples import REQUEST, example
from drillkit.onboarding.reading.openapi import Operation, Schema, fields_of, operations_in, part_of
from drillkit.onboarding.variables import DUMMY
from drillkit.scenario.templates import as_text, escape

_STARTS = {"invoke", "run", "runs", "start", "job", "jobs", "chat", "ask", "query", "agent"}
_STARTS |= {"task", "tasks", "order", "orders", "message", "messages", "completions", "research"}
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
}
_OF_A_MESSAGE = re.compile(r"(user_)?(message|query|question|prompt|input|content|text|task)")
_OF_A_THREAD = re.compile(r"(thread|session|conversation|chat|job|run)_?id", re.IGNORECASE)
_OF_A_TOKEN = re.compile(r"(.*\.)?(access_?token|token|jwt|session_?token|api_?key)", re.IGNORECASE)
_EMAIL, _PASSWORD = "alex@example.com", "Drill-pass-1!"
_TOKEN = "token"


def describing_command(app: str, is_a_factory: bool) -> tuple[str, ...]:
    """The application is asked, since it may serve its document anywhere, or not at all."""
    module, _, name = app.partition(":")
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
        self._given: dict[str, JsonValue] = {}
        self._port = port

    def declare(self) -> None:
        with_a_password = [x for x in self._posts if any("password" in name for name in x.fields)]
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
        self._set("start", self._request(start), why)
        self._declare_recovery(_best(others, _RECOVERS))

    def mend(self, run: DryRun) -> Iterator[str]:
        """What the document did not tell."""
        life, draft = run.first.last, self._draft
        missed = re.search(
            r"gave no (\w+) to capture: it answered POST (\S+) with (.*)", life.failure
        )
        for request in draft.items("target", "server", "setup") if missed else ():
            if missed and request["path"] == missed[2] and missed[1] in request.get("capture", ()):
                pattern = _OF_A_TOKEN if missed[1] == _TOKEN else _OF_A_THREAD
                fields = filter(pattern.fullmatch, re.findall(r'"(\w+)": "', missed[3]))
                if (field := next(fields, None)) and field != request["capture"][missed[1]]:
                    request["capture"][missed[1]] = field
                elif missed[1] == _TOKEN:  # A cookie may do instead.
                    del request["capture"]
                    draft.remove("target", "server", "headers")
                else:
                    continue
                yield f"{missed[2]} answers otherwise"
        is_waiting = not life.has_failed and life.tasks and life.tasks[-1].ending == "interrupted"
        approve = _best(self._posts, _APPROVES) or _best(self._posts, _RECOVERS)
        if is_waiting and approve and len(draft.items("target", "server", "start")) == 1:
            if _RECOVERS.intersection(approve.words):
                draft.remove("target", "server", "recover")
                draft.data["guesses"].remove(RECOVER)
            draft.append("target", "server", "start", item=self._request(approve))
            draft.guess(START)
            yield f"it waits for {approve.path}"

    def _declare_setup(
        self, register: Operation | None, login: Operation | None, opening: Operation | None
    ) -> None:
        accounts = [each for each in (register, login) if each]
        protected = [x for x in (opening, self._start) if x and x.needs_a_login]
        setup = [self._request(each) for each in accounts]
        if accounts:
            setup[-1]["login"] = bool(login)
            if field := _token_of(accounts[-1]) or ("access_token" if protected else None):
                setup[-1]["capture"] = {_TOKEN: field}
        if opening and (captures := self._captures_of(opening)):
            # Where the session is in the token, logging in again would lose it.
            is_a_login = {"login": True} if login and _TOKEN in captures else {}
            setup.append(self._request(opening) | {"capture": captures} | is_a_login)
            self._given |= {name: f"${{{name}}}" for name in captures}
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
            if is_in_its_path or _OF_A_THREAD.fullmatch(name):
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
            self._set("recover", self._request(recover), why)
            self._draft.guess(RECOVER)
        else:
            advice += "\nWith no `recover:` request, a start that had no answer is sent again."
        self._draft.explain("target", "server", why=advice)

    def _request(self, operation: Operation) -> dict[str, Any]:
        required, body = operation.body.get("required", ()), {}
        for name, schema in operation.fields.items():
            # With no thread of its own, a request that is sent again would start another.
            is_wanted = any(x.fullmatch(name) for x in (_OF_A_THREAD, _OF_A_MESSAGE))
            if name in required or is_wanted or name == "messages":
                body[name] = self._value(name, schema, "password" in operation.fields)
        path, query, headers = operation.path, list[str](), dict[str, str]()
        for each in operation.parameters:
            name, place = each["name"], each["in"]
            if name.lower() == "authorization" or not (
                each.get("required") or _OF_A_THREAD.fullmatch(name)
            ):
                continue
            is_of_a_reply = place == "path" and operation != self._start
            self._given |= (
                {name: f"${{reply.{name}}}"} if is_of_a_reply and name not in self._given else {}
            )
            text = as_text(self._value(name, each["schema"], False))
            in_a_url = text if text.startswith("${") else quote(text, safe="")
            path = path.replace(f"{{{name}}}", in_a_url) if place == "path" else path
            query += [f"{quote(name)}={in_a_url}"] * (place == "query")
            headers |= {name: text} if place == "header" else {}
        request: dict[str, Any] = {"path": path + f"?{'&'.join(query)}" * bool(query)}
        if operation.body_key == "form":
            request["form"] = {name: as_text(value) for name, value in body.items()}
        elif operation.body_key:
            is_an_object = "properties" in operation.body
            request["json"] = body if is_an_object else example("body", operation.body)
        return request | ({"headers": headers} if headers else {})

    def _value(self, name: str, schema: Schema, is_of_an_account: bool) -> JsonValue:
        """The same for one name in every request."""
        if name not in self._given:
            self._given[name] = self._made_up(name, schema, is_of_an_account)
        return self._given[name]

    def _made_up(self, name: str, schema: Schema, is_of_an_account: bool) -> JsonValue:
        is_free_text = schema.get("type") == "string" and not schema.keys() & {"enum", "pattern"}
        if "password" in name:
            return _PASSWORD
        if is_of_an_account and name in ("email", "username"):
            # OAuth's form calls the address a username.
            return (
                self._given.get("email", _EMAIL)
                if name == "email" or "email" in self._given
                else "alex"
            )
        if is_free_text and _OF_A_MESSAGE.fullmatch(name):
            return REQUEST[: schema.get("maxLength")]
        if name == "messages" and (item := part_of(schema, schema.get("items"))).get("required"):
            usual: dict[str, JsonValue] = {"role": "user", "type": "human"}
            fields = fields_of(item)
            return [
                {x: usual.get(x) or self._made_up(x, fields[x], False) for x in item["required"]}
            ]
        return example(name, {k: v for k, v in schema.items() if v} if len(schema) > 1 else {})

    def _set(self, key: str, value: object, why: str = "") -> None:
        self._draft.set("target", "server", key, to=value, why=why)


def _best(operations: list[Operation], last_words: set[str]) -> Operation | None:
    """The shortest of those whose path ends in one of these words."""
    fitting = [each for each in operations if last_words.intersection(each.words[-1:])]
    return min(fitting, key=lambda each: len(each.path), default=None)


def _takes_a_message(operation: Operation) -> bool:
    names = (*operation.fields, *(each["name"] for each in operation.parameters))
    return any(_OF_A_MESSAGE.fullmatch(name.removesuffix("s")) for name in names)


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
