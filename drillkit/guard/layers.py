"""Holds the three layers of a checkpoint against what a model can do."""

import graphlib
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .record import Record
from .versions import Setup


def misfits(threads: Sequence[Sequence[Any]], record: Record, setup: Setup) -> Iterator[str]:
    """`threads` are lists of messages, as LangChain has them or in OpenAI's chat form."""
    for messages in threads:
        yield from _of_messages(messages, setup)
    yield from _of_intent(record.goals(), setup)
    for name, resource in record.all("resource").items():
        if resource["tool"] and (lack := _lack(resource["tool"], setup)):
            yield f"the run holds {name}, which needs {lack}"


def expired(record: Record) -> Iterator[str]:
    for name, resource in record.all("resource").items():
        if resource["expires"] is not None and resource["expires"] <= time.time():
            yield f"the run holds {name}, which has expired"


def _of_messages(messages: Sequence[Any], setup: Setup) -> Iterator[str]:
    model = setup.model
    waiting: dict[str, str] = {}
    ids: list[str] = []
    texts = [max(setup.prompts, key=len, default=""), json.dumps(setup.tool_schemas)]
    for message in messages:
        if answered := _field(message, "tool_call_id"):
            waiting.pop(answered, None)
        elif waiting:
            yield f"the messages have a call of {min(waiting.values())} with no result"
            waiting.clear()
        calls = _field(message, "tool_calls") or ()
        for call in calls:
            ids.append(str(call.get("id")))
            waiting[ids[-1]] = call.get("function", call)["name"]
        content = _field(message, "content")
        texts.append(f"{message if content is None and not calls else content} {calls or ''}")
    if ids and not model.calls_tools:
        yield f"the messages hold tool calls, which {model.name} does not take"
    elif foreign := [each for each in ids if not re.fullmatch(model.call_ids, each)]:
        yield f"{model.name} does not take the tool-call id {foreign[0]}"
    # With no tools listed, which ones there are is not known.
    for tool in sorted(set(waiting.values())) if setup.tools else ():
        if lack := _lack(tool, setup):
            yield f"the last message waits for {lack}"
    if (
        model.context_tokens
        and (size := sum(map(model.count_tokens, texts))) > model.context_tokens
    ):
        yield f"the messages take about {size} tokens, and {model.name} has {model.context_tokens}"


def _of_intent(goals: Mapping[str, Any], setup: Setup) -> Iterator[str]:
    unfinished = {name: goal for name, goal in goals.items() if goal["status"] != "done"}
    for name, goal in unfinished.items():
        for need in goal["needs"]:
            if lack := _lack(need, setup):
                yield f"the goal {name} needs {lack}"
        for earlier in goal["after"]:
            if earlier not in goals:
                yield f"the goal {name} comes after {earlier}, which is not recorded"
    try:
        graphlib.TopologicalSorter({name: x["after"] for name, x in unfinished.items()}).prepare()
    except graphlib.CycleError as error:
        yield f"these goals wait for each other: {', '.join(error.args[1][1:])}"


def _lack(need: str, setup: Setup) -> str | None:
    model = setup.model
    if need == "structured_output":
        return None if model.structured_output else f"structured output, which {model.name} lacks"
    if not model.calls_tools:
        return f"the tool {need}, and {model.name} calls no tools"
    return None if need in setup.tool_schemas else f"the tool {need}, which is no longer offered"


def _field(message: object, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)
