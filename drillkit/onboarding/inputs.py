"""Makes up the input and the context that a graph turns out to need."""

import re
from collections.abc import Iterator
from typing import Any

from drillkit.onboarding.draft import Draft
from drillkit.onboarding.examples import example
from drillkit.onboarding.reading.code import Code

_MISSING = re.compile(
    r"KeyError: '(\w+)'|required (?:positional|keyword-only) arguments?: '(\w+)'"
    r"|^(\w+)\n +Field required|object has no attribute '(\w+)'",
    re.MULTILINE,
)
_NULL = {"type": "null"}
_MADE_UP = "Made up. Put a typical job here, or several under `inputs:`."


class Inputs:
    def __init__(self, draft: Draft, code: Code) -> None:
        self._draft, self._code = draft, code
        self._graph: dict[str, Any] = {"fields": {}, "context": {}}

    def start(self, graph: dict[str, Any]) -> None:
        """`graph` is how the driver describes it."""
        self._graph = graph
        if self._draft.get("target", "input") is None and not self._draft.get("inputs"):
            given = (name for name in graph["inputs"] if name != "messages")
            inputs = [x for x in given if _NULL not in graph["fields"][x].get("anyOf", ())]
            for name in inputs or {"messages"} & graph["fields"].keys():
                self._add(name)

    def supply(self, error: str) -> Iterator[str]:
        draft, fields, context = self._draft, self._graph["fields"], self._graph["context"]
        for name in map("".join, _MISSING.findall(error) if draft.get("target", "graph") else ()):
            if name in fields or (not fields and "KeyError" in error and not name.isupper()):
                is_new = draft.get("target", "input", name) is None and self._add(name)
            elif name in context:
                is_new = draft.set("target", "context", name, to=example(name, context[name]))
            else:
                is_new = name in self._code.keys_read_from("configurable") and draft.set(
                    "target", "config", "configurable", name, to=example(name, {})
                )
            if is_new:
                yield f"it needs {name}"

    def _add(self, name: str) -> bool:
        schema = self._graph["fields"].get(name, {})
        is_described = "properties" in schema or name == "messages"
        keys = [] if is_described else self._code.keys_read_from(name)
        value = {key: example(key, {}) for key in keys} or example(name, schema)
        self._draft.explain("target", "input", why=_MADE_UP)
        return self._draft.set("target", "input", name, to=value)
