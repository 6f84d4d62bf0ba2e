"""What both ends of a tool call need. They meet in a folder, so that no message is changed."""

import contextlib
import glob
import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...core import Probe, label
from ...sources import Stack

STAND_IN = "drillkit"
"""The version that a stand-in gives as its own. It has the points of its calls itself."""

_numbers = itertools.count()


class Call(NamedTuple):
    name: str
    arguments: Any
    process: str
    task: str
    place: str
    """Names its points."""
    source: Stack
    within: str | None
    """The LangChain tool that made it."""

    @property
    def key(self) -> str:
        return key_of(self.name, self.arguments)


def key_of(name: str, arguments: Any) -> str:
    """The same at both ends."""
    return _digest(json.dumps([name, arguments or {}], sort_keys=True))


def new_number() -> str:
    return f"mcp-{os.getpid()}.{next(_numbers)}"


def new_place(probe: Probe, task: str, name: str) -> str:
    """Counted across children, since each call may go to a new server."""
    process = probe.settings["process"]
    task = f"{label(process)}/-" if process and task == "-" else task
    return probe.number_across_children("call", f"{task}:tool:CALL:/{label(name)}")


def tell_hints(probe: Probe, server: str, listing: Mapping[str, Any]) -> list[str]:
    """From the result of `tools/list`. Returns the tools' names."""
    hints = {each["name"]: _hint(each.get("annotations") or {}) for each in listing["tools"]}
    probe.tell("mcp-listed", server=server, hints=hints)
    return list(hints)


def _hint(annotations: Mapping[str, Any]) -> str | None:
    if annotations.get("readOnlyHint"):
        return "read-only"
    return "idempotent" if annotations.get("idempotentHint") else None


def is_done(result: Mapping[str, Any]) -> bool:
    """It is neither an error nor a question to the client."""
    return not result.get("isError") and result.get("resultType") != "input_required"


class Handover:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe

    def announce(self, server: str) -> None:
        """A server with a probe says so."""
        os.makedirs(self._sign_of(server, is_here=True), exist_ok=True)

    def is_announced(self, server: str, is_here: bool = False) -> bool:
        """`is_here`: by this process of a system or a child of it, and not by another."""
        return os.path.exists(self._sign_of(server, is_here))

    @contextlib.contextmanager
    def offering(self, call: Call) -> Iterator[str]:
        """Gives the file, which is gone once a server has taken the call."""
        file = f"{self._start_of(call.key)}-{time.time_ns()}-{new_number()}"
        with open(file, "w", encoding="utf-8") as stream:
            json.dump(call, stream)
        try:
            yield file
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(file)

    def take(self, name: str, arguments: Any) -> Call | None:
        """None if its client has no probe. An older offer may be that of one who was killed."""
        files = glob.glob(glob.escape(self._start_of(key_of(name, arguments))) + "-*")
        for file in sorted(files, reverse=True):
            with contextlib.suppress(OSError, ValueError), open(file, encoding="utf-8") as stream:
                call = Call(*json.load(stream))
                os.unlink(file)
                return call._replace(source=tuple((x, line) for x, line in call.source))
        return None

    @property
    def _folder(self) -> str:
        return os.path.dirname(self._probe.claims)

    def _start_of(self, key: str) -> str:
        return f"{self._folder}/mcp-call-{key}"

    def _sign_of(self, server: str, is_here: bool) -> str:
        own = f"/in-{label(self._probe.settings['process'])}"
        return f"{self._folder}/mcp-server-{_digest(server)}" + own * is_here


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
