"""Reads off a dry run what stood in its way, and changes the draft to get past that."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue

from drillkit.common.wording import last_lines, listing
from drillkit.onboarding import variables
from drillkit.onboarding.code import Code
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.examples import approvals_for, example
from drillkit.records.history import Life
from drillkit.records.points import node_of
from drillkit.redact import is_secret_variable
from drillkit.scenario.hosts import suggestion_for
from drillkit.scenario.schema import GATEWAY

_TELEMETRY = re.compile(r"smith\.langchain|posthog|sentry\.io|langfuse|segment\.io|telemetry")
_MISSING = re.compile(
    r"KeyError: '(\w+)'|required (?:positional|keyword-only) arguments?: '(\w+)'"
    r"|^(\w+)\n +Field required|object has no attribute '(\w+)'",
    re.MULTILINE,
)
_MADE_UP = "Made up. The verdict covers the path that this takes, so put a typical job here."


class Obstacles:
    def __init__(self, draft: Draft, code: Code) -> None:
        self._draft, self._code = draft, code
        self._graph: dict[str, Any] = {"fields": {}, "context": {}}
        self._other_answers: dict[str, list[dict[str, JsonValue]]] = {}

    def start_input(self, graph: dict[str, Any]) -> None:
        """`graph` is how the driver describes it."""
        self._graph = graph
        inputs = [name for name in graph["inputs"] if name != "messages"]
        for name in inputs or {"messages"} & graph["fields"].keys():
            self._add_input(name)

    def clear(self, life: Life) -> list[str]:
        """Returns each change in words."""
        changes = [*self._refusals(life), *self._leftovers(life)]
        if not changes and life.has_failed:
            changes = [*self._question(life)] or [*self._missing(life)] or [*self._answer(life)]
        return changes

    def _refusals(self, life: Life) -> Iterator[str]:
        draft = self._draft
        for address in life.refused:
            suggestion = None if _TELEMETRY.search(address) else suggestion_for(address)
            if suggestion is None:
                why = "Still refused, but the pipeline is taken to do without them."
                is_new = draft.append("expect_refused", item=address, why=why)
            elif suggestion.name == GATEWAY:
                why = "Answered by the stand-in for models."
                is_new = draft.append("model_hosts", item=suggestion.host, why=why)
            else:
                for key, value in suggestion.keys.items():
                    draft.set("services", suggestion.name, key, to=value)
                is_new = draft.append("services", suggestion.name, "hosts", item=suggestion.host)
            if is_new:
                yield f"it called {address}"

    def _leftovers(self, life: Life) -> Iterator[str]:
        if any(run.inherited for run in life.runs):
            for path in life.databases:
                file = path.removeprefix("${workspace}/")
                why = "Holds the checkpoints of an earlier run."
                if file != path and self._draft.append(
                    "target", "exclude", item=f"{file}*", why=why
                ):
                    yield f"it found old checkpoints in {file}"

    def _question(self, life: Life) -> Iterator[str]:
        last = life.result if isinstance(life.result, dict) else {}
        if "unanswered" in last and self._draft.get("target", "graph"):
            node = str(last["node"] or "")
            rule, *others = ({"node": node or None, **x} for x in approvals_for(last["unanswered"]))
            self._other_answers[node] = others
            why = "Answers to interrupts; the first that fits is given. Check that each means yes."
            if self._draft.append("target", "approvals", item=rule, why=why):
                subject = f" of {rule['when']}" if "when" in rule else ""
                yield f"{node or 'it'} asked for an approval{subject}"

    def _answer(self, life: Life) -> Iterator[str]:
        """A node that fails on its answer wants one of another shape."""
        for node in {node_of(task.name) or "" for task in life.tasks if task.ending == "raised"}:
            if others := self._other_answers.get(node):
                rules = self._draft.get("target", "approvals")
                rules[max(n for n, rule in enumerate(rules) if rule["node"] == node)] = others.pop(
                    0
                )
                yield f"{node} failed on its answer"

    def _missing(self, life: Life) -> Iterator[str]:
        draft, error = self._draft, last_lines(life.stderr, 30)
        last_error = re.split(r"(?m)^  File .*\n(?:    .*\n)*", error + "\n")[-1]
        names = ["".join(groups) for groups in _MISSING.findall(last_error)]
        fields, context = self._graph["fields"], self._graph["context"]
        for name in names:
            if name in fields and draft.get("target", "input", name) is None:
                self._add_input(name)
            elif name in context and draft.get("target", "context", name) is None:
                draft.set("target", "context", name, to=example(name, context[name]))
            elif "environ" in error and name.isupper() and not draft.get("target", "env", name):
                if not variables.declare(draft, name, {}):
                    variables.set_variable(draft, name, variables.DUMMY)
            elif not fields and draft.get("target", "graph") and "KeyError" in last_error:
                if draft.get("target", "input", name) is not None:
                    continue
                self._add_input(name)
            else:
                continue
            yield f"it needs {name}"
        named = [x for x in re.findall(r"\b[A-Z][A-Z0-9_]+\b", last_error) if is_secret_variable(x)]
        unset = [name for name in dict.fromkeys(named) if not draft.get("target", "env", name)]
        if keys := [name for name in unset if variables.declare(draft, name, {})]:
            yield f"it needs {listing(keys)}"

    def _add_input(self, name: str) -> None:
        schema = self._graph["fields"].get(name, {})
        keys = (
            [] if "properties" in schema or name == "messages" else self._code.keys_read_from(name)
        )
        value = {key: example(key, {}) for key in keys} or example(name, schema)
        self._draft.set("target", "input", name, to=value)
        self._draft.explain("target", "input", why=_MADE_UP)
