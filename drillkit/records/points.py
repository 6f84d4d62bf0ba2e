"""Points: the named places where a life can be killed.

A name reads `kind:task[:request][+unsaved][+late][+fault]`, for example
`applied:billing/charge[0]#2:api:POST:/charges+late`. A task is its path through subgraphs, where
`[0]` is a Send or @task index and `#2` the occurrence within a life. In a system, it begins with
the name of its process.
"""

import functools
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from urllib.parse import unquote

OUTSIDE = "-"
"""Stands for the task of a request that no node made."""

OWN_NAME = "target"
"""Stands for the service of a request that was made to the target itself."""

CLIENT = "client"
"""The process of a system that hands the work in. It is never killed."""

AT_RANDOM = "random"
"""The fault that strikes at each `inside` point, whose name therefore leaves it out."""


class PointKind(StrEnum):
    START = "start"
    BEFORE = "before"
    INSIDE = "inside"
    ASKED = "asked"
    STREAMING = "streaming"
    STEP = "step"
    EMPTIED = "emptied"
    RECEIVED = "received"
    APPLIED = "applied"
    RETURNED = "returned"
    WRITTEN = "written"
    JOINED = "joined"
    SAVED = "saved"
    WAITING = "waiting"
    FINISHED = "finished"
    EXIT = "exit"

    @property
    def in_words(self) -> str:
        request = {
            PointKind.ASKED: "chat or embedding",
            PointKind.STEP: "a store",
            PointKind.EMPTIED: "a file",
        }
        return _WINDOWS[self].format(node="the node", request=request.get(self, "a request"))


class Trait(StrEnum):
    """What a stand-in says of the request at a point. Some faults strike only at such a one."""

    TAKES_A_JOB = "takes-a-job"
    IS_A_BATCH = "is-a-batch"
    CAN_BE_LATE = "can-be-late"


_WITH_A_REQUEST = (
    PointKind.INSIDE,
    PointKind.ASKED,
    PointKind.STREAMING,
    PointKind.STEP,
    PointKind.EMPTIED,
    PointKind.RECEIVED,
    PointKind.APPLIED,
)
_AROUND_THE_RUN = frozenset({PointKind.START, PointKind.FINISHED, PointKind.EXIT})

_WINDOWS = {
    PointKind.START: "before the run stored anything",
    PointKind.BEFORE: "before {node} began",
    PointKind.INSIDE: "about {request} of the way through {node}",
    PointKind.ASKED: "while {node} waited for the {request} model's reply",
    PointKind.STREAMING: "when the model's reply to {node} was half streamed",
    PointKind.STEP: "before {node} wrote to {request}",
    PointKind.EMPTIED: "when {node} had emptied {request} to write it anew",
    PointKind.RECEIVED: "when {request} from {node} had arrived but was not applied",
    PointKind.APPLIED: "when {request} from {node} was applied but not answered",
    PointKind.RETURNED: "after {node} returned, with nothing of it stored",
    PointKind.WRITTEN: "when the writes of {node} were stored but not its checkpoint",
    PointKind.JOINED: "when {node} and its siblings had stored their writes but no checkpoint",
    PointKind.SAVED: "when the checkpoint after {node} was stored",
    PointKind.WAITING: "while {node} waited for an answer",
    PointKind.FINISHED: "after the run had finished",
    PointKind.EXIT: "just before the program exited",
}

_OF_A_NAME = {"CALL": "the call of ", "COMMIT": "the commit to "}

_NAME = re.compile(
    r"(?P<kind>[a-z]+):(?P<task>[^:+\s]+)(?::(?P<request>[^+\s]+))?"
    r"(?P<unsaved>\+unsaved)?(?P<late>\+late)?(?:\+(?P<fault>[a-z0-9-]+))?"
)
_OCCURRENCE = re.compile(r"#\d+")


@dataclass(frozen=True, slots=True)
class Point:
    kind: PointKind
    task: str
    request: str = ""
    """`service:METHOD:/path`, a kind of model or a store, and its occurrence within the task."""
    unsaved: bool = False
    """Withhold every save that the target has not itself waited for."""
    late: bool = False
    """Resume over a second after the kill."""
    fault: str | None = None
    """What strikes in place of a plain kill."""

    @classmethod
    @functools.lru_cache(1 << 14)
    def parse(cls, name: str) -> "Point":
        match = _NAME.fullmatch(name)
        if not match or match["kind"] not in _WINDOWS:
            raise ValueError(
                f"{name!r} is not a point. A point reads kind:task, such as before:charge_card; "
                f"the kinds are {', '.join(PointKind)}. A space in a node's name is %20."
            )
        kind, request = PointKind(match["kind"]), match["request"] or ""
        if bool(request) != (kind in _WITH_A_REQUEST):
            kinds = ", ".join(_WITH_A_REQUEST)
            raise ValueError(f"{name!r} is not a point: {kinds} name a request, and no others.")
        if (fault := match["fault"]) == AT_RANDOM:
            raise ValueError(f"{name!r} is not a point; write it as inside:charge_card:40%.")
        if kind is PointKind.INSIDE:
            if fault or not re.fullmatch("[0-9]{1,2}%", request):
                raise ValueError(f"{name!r} is not a point; write it as inside:charge_card:40%.")
            fault = AT_RANDOM
        return cls(kind, match["task"], request, bool(match["unsaved"]), bool(match["late"]), fault)

    @property
    def place(self) -> str:
        """The name without its variants."""
        return ":".join(filter(None, (self.kind, self.task, self.request)))

    @property
    def name(self) -> str:
        fault = "" if self.fault in (None, AT_RANDOM) else f"+{self.fault}"
        return self.place + "+unsaved" * self.unsaved + "+late" * self.late + fault

    @property
    def is_timed(self) -> bool:
        """It is aimed by the clock, so nothing holds still there."""
        return self.kind is PointKind.INSIDE

    @property
    def is_outside(self) -> bool:
        """No task runs there."""
        return node_of(self.task) is None

    @property
    def service(self) -> str:
        """That of its request: a service's name, TOOL, OWN_NAME, or a kind of model."""
        return self.request.partition(":")[0].partition("#")[0]

    @property
    def anchor(self) -> "Point":
        """The plain point that this one strikes at, or is timed from."""
        if self.is_timed:
            return Point(PointKind.BEFORE, self.task)
        return replace(self, fault=None)

    @property
    def node(self) -> str | None:
        return None if self.kind in _AROUND_THE_RUN else node_of(self.task)

    @property
    def _program(self) -> str:
        return self.task.rpartition("/")[0] * self.is_outside or "the program"

    def in_first_round(self) -> "Point":
        """This point as a resumed life names it, since that life counts rounds from one again."""
        return replace(self, task=in_first_round(self.task))

    def window(self) -> str:
        """When the kill lands, in words that follow "killed"."""
        parts = _OCCURRENCE.sub("", self.request).split(":")
        request = unquote(" ".join(parts[1:] or parts))
        request = "the mail" if request == "MAIL" else request
        request = re.sub("^(CALL|COMMIT) /", lambda found: _OF_A_NAME[found[1]], request)
        words = _WINDOWS[self.kind].format(node=self.node or self._program, request=request)
        if parts[0] == OWN_NAME and parts[1:]:
            words = f"when the server had handled {request}, and its reply was lost"
        if self.unsaved:
            words += ", and background saves were still unfinished"
        return words + ", and resumed over a second later" * self.late


def in_first_round(task: str) -> str:
    """`billing/charge` for `billing#2/charge#3`."""
    return _OCCURRENCE.sub("", task)


def node_path(task: str) -> str:
    """`billing/charge` for `billing#2/charge[0]#3`: the same in every round and branch."""
    return re.sub(r"#\d+|\[\d+\]", "", task)


@functools.lru_cache(1 << 12)
def node_of(task: str) -> str | None:
    """The node that a task runs: `charge` for `billing/charge[0]#2`."""
    last = task.rpartition("/")[2]
    return None if last == OUTSIDE else unquote(re.split(r"[\[#]", last)[0])
