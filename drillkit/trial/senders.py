"""Who is behind each connection of one process and its children, as their probes have told."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from drillkit.records.points import OUTSIDE
from drillkit.records.source import Stack
from drillkit.runtimes.base import RunningLife
from drillkit.services.ledger import Likelihood, Origin
from drillkit.trial.sockets import is_of_group

_THIS_HOST = "127.0.0.1"


class Sender(NamedTuple):
    task: str | None = None
    source: Stack = ()
    tool: str | None = None
    pid: int = 0
    at: float = 0
    is_saving: bool = False


_UNKNOWN = Sender()


class Senders:
    """`running` has the pid of each task that runs."""

    def __init__(self) -> None:
        self.first_pid = 0
        """That of the process which the command started."""
        self.host = ""
        self.process: RunningLife | None = None
        """These two for a process of a system, once it has started."""
        self._has_port: dict[int, bool] = {}
        self.servers: set[int] = set()
        """The pids of MCP servers."""
        self._known: dict[int | str | None, Sender] = {}

    def add(self, port_or_tag: int | str, sender: Sender) -> None:
        """A child with no probe sends a tag."""
        if not sender.task and (task := self._known.get(port_or_tag, _UNKNOWN).task):
            sender = sender._replace(task=task)
        self._known[port_or_tag] = sender

    def of(self, origin: Origin) -> Sender:
        own = self._known.get(origin.port, _UNKNOWN)
        if not (tagged := self._known.get(origin.task)):
            return own
        # A child of a task may have a probe too, which knows its own lines but not that task.
        # An MCP server outlasts the task that started it, and is told whom each call is for.
        return own._replace(
            task=(own.pid in self.servers and own.task) or tagged.task or own.task,
            tool=own.tool or tagged.tool,
            source=own.source or tagged.source,
            pid=own.pid or tagged.pid,
            at=max(own.at, tagged.at),
        )

    def task_of(self, sender: Sender, running: Mapping[str, int]) -> str:
        if not running:
            return OUTSIDE
        if sender.task and sender.task in running:
            return sender.task
        # A thread of the node's own making has no task: take the one that holds all that run.
        # But a pool's parent does not act for what its children run.
        is_first = bool(sender.pid) and sender.pid == self.first_pid
        names = [name for name, pid in running.items() if pid == sender.pid or not is_first]
        enclosing = {name.rpartition("/")[0] for name in names}
        leaves = [name for name in names if name not in enclosing]
        shared = posixpath.commonpath(leaves) if leaves else OUTSIDE
        return shared if shared in running else OUTSIDE

    def claim_to(self, origin: Origin, running: Mapping[str, int]) -> Likelihood:
        is_here = not (self.host and origin.host) or self.host == origin.host
        hints = self._is_seen_at(origin.port), not self.first_pid, bool(self.host and running)
        return Likelihood(is_here, self.of(origin).at, hints)

    def _is_seen_at(self, port: int) -> bool:
        """Without containers, all have one address. With no probe either, only the kernel knows."""
        group = self.process and self.process.group
        if group and self.host == _THIS_HOST and not (self.first_pid or port in self._has_port):
            self._has_port[port] = is_of_group(port, group)
        return self._has_port.get(port, False)
