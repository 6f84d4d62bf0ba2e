"""Sessions. What is written to one is a checkpoint, and what it then holds is the state."""

import contextlib
import sys
from typing import Any

from ...adapters import saving
from ...adapters.agents import Agents, current_run
from ...adapters.conversation import Conversation
from ...adapters.engines import is_in_a_workflow
from ...adapters.hooks import hook_methods, hook_subclasses
from ...core import is_saving

_ALL = 2**31 - 1


class Sessions:
    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        writes = dict.fromkeys(("add_items", "pop_item", "clear_session"), self._write)
        self._hooks = {"get_items": self._read, **writes}
        hook_subclasses(sys.modules["agents.memory.session"].SessionABC, self._hooks)

    async def turns_in(self, session: Any) -> int:
        for cls in type(session).__mro__:  # A program's own needs no base class.
            hook_methods(cls, self._hooks)
        return (await self._look_into(session)).turns

    async def _write(self, write: Any, session: Any, *args: Any, **options: Any) -> Any:
        if is_saving.get() or not is_durable(session):
            return await write(session, *args, **options)
        with saving():
            result = await write(session, *args, **options)
        await self._look_into(session, options, has_changed=True)
        if (run := current_run.get()) and run.thread == _thread(session):
            run.stored()
        return result

    async def _read(self, read: Any, session: Any, *args: Any, **options: Any) -> Any:
        """The last write of a killed life may have been stored unseen, and leave nothing to run."""
        if not (is_saving.get() or current_run.get()) and is_durable(session):
            await self._look_into(session, options)
        with saving():
            return await read(session, *args, **options)

    async def _look_into(
        self, session: Any, options: Any = (), has_changed: bool = False
    ) -> Conversation:
        """Through its own `get_items`, so that one which encrypts or compacts is understood."""
        given = {"wrapper": options["wrapper"]} if "wrapper" in options else {}
        if getattr(getattr(session, "session_settings", None), "limit", None) is not None:
            given["limit"] = _ALL
        if not is_in_a_workflow():
            with contextlib.suppress(Exception), saving():  # The program's own read tells of that.
                items = await session.get_items(**given)
                conversation = conversation_of(items)
                if conversation.messages or has_changed:  # One that was never used is no thread.
                    self._agents.state(_thread(session), conversation)
                return conversation
        return Conversation()


def is_durable(session: Any) -> bool:
    return session is not None and str(getattr(session, "db_path", "")) != ":memory:"


def _thread(session: Any) -> str:
    return str(session.session_id)


def conversation_of(items: Any) -> Conversation:
    conversation, tools = Conversation(), dict[str, str]()
    for item in _as_sent(items if isinstance(items, list) else []):
        if (kind := item.get("type", "message")) == "message":
            conversation.said(item.get("role", ""), _content(item.get("content")))
        elif kind == "function_call":
            tools[item["call_id"]] = item["name"]
            conversation.called(item["name"], item["arguments"])
        elif kind == "function_call_output":
            conversation.returned(tools.get(item["call_id"]), _content(item["output"]))
        elif kind.endswith("_call"):  # of a tool that is built in
            conversation.called(kind, item.get("action"))
        elif kind.endswith("_output"):
            conversation.returned(kind, item.get("output"))
    return conversation


def _as_sent(items: list[Any]) -> list[dict[str, Any]]:
    """The SDK shows no model a call that the conversation has gone on from without its result."""
    items = [each if isinstance(each, dict) else vars(each) for each in items]
    answered = {x["call_id"] for x in items if x.get("type") == "function_call_output"}
    is_open = [x.get("type") == "function_call" and x["call_id"] not in answered for x in items]
    return [x for at, x in enumerate(items) if not is_open[at] or all(is_open[at:])]


def _content(content: Any) -> Any:
    if isinstance(content, list) and all(isinstance(x, dict) and "text" in x for x in content):
        return "".join(each["text"] for each in content)
    return content
