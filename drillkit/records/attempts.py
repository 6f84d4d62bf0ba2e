"""What a target asked of a service or left in it, and the words for that."""

from enum import StrEnum

from pydantic import Field, JsonValue

from drillkit.records.base import Record
from drillkit.records.points import OUTSIDE
from drillkit.records.source import Stack


class Disposition(StrEnum):
    APPLIED = "applied"
    REPLAYED = "replayed"
    """Answered from an earlier request with the same idempotency key."""
    KEY_CONFLICT = "key-conflict"
    REJECTED = "rejected"
    DROPPED = "dropped"
    """The kill came before it was applied."""
    READ = "read"
    BLIND_READ = "blind-read"
    """A read whose answer does not reflect earlier writes."""
    COMMITTED = "committed"
    """A write to a store, such as a transaction. It tells who wrote; the effects are what stays."""


READS = (Disposition.READ, Disposition.BLIND_READ)


class Attempt(Record):
    """One request as a stand-in saw it, a tool's call, or a file or row as a trial left it."""

    service: str
    method: str
    path: str
    content: JsonValue = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    """What a receiver could act on beside the content: `host`, `headers`, a file's `mode`."""
    digests: dict[str, str] = Field(default_factory=dict)
    """Of the bytes of a body or a file, as `digests_of` gives them. They are not compared."""
    disposition: Disposition = Disposition.APPLIED
    created: str | None = None
    """The fresh id in the reply."""
    key: str | None = None
    counts_once: bool = False
    """An identical attempt adds nothing, as with PUT and DELETE."""
    item: str = ""
    """Tells one item of a batch from the others, which share its path. It is not compared."""
    is_unanswered: bool = False
    """A read for which the stand-in had no reply, so that it got an empty one."""
    life: int = 0
    process: str = ""
    task: str = OUTSIDE
    tool: str | None = None
    """The one whose call sent it."""
    source: Stack = ()
    """The user's code that made it."""
    at: float = 0.0

    @property
    def is_final_content(self) -> bool:
        """It was read off at the end, so when it was made is not known."""
        return self.method in (FILE, ROW, KEY)


FILE, ROW, MAIL, CALL, COMMIT, OPEN = "FILE", "ROW", "MAIL", "CALL", "COMMIT", "OPEN"
"""The methods of attempts that are not HTTP requests."""

MESSAGE = "MESSAGE"
"""That of a message which a trial has left in a queue."""

KEY, ITEMS = "KEY", "items"
"""The method of a Redis key as a trial left it, and the field that holds a list or a stream."""

ENQUEUE, POP, TAKE, ACK = "ENQUEUE", "POP", "TAKE", "ACK"
"""What is done with a job. It is popped where its queue has yet to record that it is taken. In the
metadata of each are its `job`, the kind of `queue`, and the `manner` of a taking."""

UNRECORDED = "unrecorded"
"""The manner of a taking that leaves the queue with no trace of the job."""

TOOL, GRAPH_STORE, WORKSPACE = "tool", "graph-store", "workspace"
"""The services that a scenario does not declare."""

SCHEMA = "(schema)"
"""A database's definitions are compared as the rows of a table of this name."""

ROUTE = "route"
"""In an attempt's metadata, the index of the route with a `when` that it took."""
