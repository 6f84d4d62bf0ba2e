"""Records the calls that a session makes. This end is the same in the SDK's versions 1 and 2."""

import contextlib
import functools
import os
from typing import Any

from ...core import Probe, current_tool
from .calls import STAND_IN, Call, Handover, is_done, new_number, new_place, tell_hints

_LONGEST_ERROR = 2000
_MOST_PAGES = 20
_SERVER = "_drillkit_server"


def attach(probe: Probe, module: Any) -> None:
    client, send = _Client(probe, module.types), module.ClientSession.send_request

    @functools.wraps(send)
    async def watch_and_send(session: Any, request: Any, *args: Any, **options: Any) -> Any:
        with probe.sources.carrying():  # The transport sends from a task of its own.
            sending = functools.partial(send, session, request, *args, **options)
            return await client.request(session, _as_sent(request), sending)

    module.ClientSession.send_request = watch_and_send


class _Client:
    def __init__(self, probe: Probe, types: Any) -> None:
        self._probe, self._types, self._handover = probe, types, Handover(probe)
        self._listed: set[tuple[str, str]] = set()

    async def request(self, session: Any, request: dict[str, Any], send: Any) -> Any:
        if request["method"] == "tools/call":
            return await self._call(session, request["params"], send)
        result = await send()
        if request["method"] == "initialize":
            setattr(session, _SERVER, _as_sent(result)["serverInfo"])
        elif request["method"] == "tools/list":
            server = _server_of(session)["name"]
            self._listed.update(
                (server, x) for x in tell_hints(self._probe, server, _as_sent(result))
            )
        return result

    async def _call(self, session: Any, params: dict[str, Any], send: Any) -> Any:
        probe, name, about = self._probe, params["name"], _server_of(session)
        server, is_a_stand_in = about["name"], about.get("version") == STAND_IN
        await self._learn_hints(session, server, name)
        task, number, within = probe.acting_task(), new_number(), current_tool.get()
        place = "" if is_a_stand_in else new_place(probe, task, name)
        arguments, source = params.get("arguments") or {}, probe.sources.stack()
        call = Call(name, arguments, probe.settings["process"], task, place, source, within)
        has_points = not (is_a_stand_in or self._handover.is_announced(server, is_here=True))
        if has_points:
            probe.reach("received", place)
        facts = call._asdict() | {"call": number, "server": server}
        probe.tell("tool", **facts)
        probe.tell("mcp-sent", key=call.key, is_to_a_stand_in=is_a_stand_in, **facts)
        probe.wrote()
        current_tool.set(name)
        try:
            with self._handover.offering(call) as offer:
                result = await send()
                is_taken = is_a_stand_in or not os.path.exists(offer)
        except Exception as error:
            self._failed(number, f"raised {type(error).__name__}: {error}")
            raise
        finally:
            current_tool.set(within)
            probe.tell("mcp-over", call=number)
        if is_done(answer := _as_sent(result)):
            probe.tell("tool-ended", call=number)
            if not (is_taken or self._handover.is_announced(server)):
                probe.tell("mcp-applied", **facts)
            if has_points:
                probe.reach("applied", place)
        elif answer.get("isError"):
            said = " ".join(each.get("text", "") for each in answer.get("content", ()))
            self._failed(number, f"returned an error: {said}")
        return result

    async def _learn_hints(self, session: Any, server: str, name: str) -> None:
        """The SDK lists the tools after a first call. A kill may come before that."""
        page: dict[str, Any] = {}
        with contextlib.suppress(Exception):  # The call itself then tells what is wrong.
            for _ in range(_MOST_PAGES):
                if (server, name) in self._listed:
                    break
                if not (cursor := _as_sent(await session.list_tools(**page)).get("nextCursor")):
                    break
                page = {"params": self._types.PaginatedRequestParams(cursor=cursor)}
        self._listed.add((server, name))

    def _failed(self, number: str, error: str) -> None:
        self._probe.tell("tool-failed", call=number, error=error[:_LONGEST_ERROR])


def _server_of(session: Any) -> dict[str, str]:
    known = getattr(session, "server_info", None)
    about = _as_sent(known) if known else getattr(session, _SERVER, {})
    return about | {"name": about.get("name") or "unnamed"}


def _as_sent(message: Any) -> dict[str, Any]:
    fields: dict[str, Any] = message.model_dump(by_alias=True, mode="json", exclude_none=True)
    return fields
