"""What the probe saw of a graph's state, in a run that an audit asked for."""

from typing import Literal

from pydantic import JsonValue

from drillkit.records.base import Record

Path = tuple[str, ...]
"""Keys, indexes, `start:stop` ranges and `*` for each item, from a field inwards."""

Shown = dict[str, JsonValue]
"""Short values under their name, by which a secret is known. A long one is None."""

Policy = Literal["order-free", "append", "last-wins", "first-wins", "custom"]


class Orders(Record):
    mode: Literal["reads", "state", "pruned", "replay", "fork"]
    """`reads` records the state too. `pruned` tests what that has found."""
    keep: dict[str, tuple[Path, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """For `pruned`: of these fields, nodes get only these parts."""
    before: str = ""
    """For a replay or fork: the task whose checkpoint it starts from."""


class Field(Record):
    name: str
    reducer: str = ""
    doc: str = ""
    """The reducer's docstring."""
    is_output: bool = False
    named_by: tuple[str, ...] = ()
    """The nodes whose code has its name."""


class Graph(Record):
    name: str
    """Empty for the first root graph."""
    fields: tuple[Field, ...]
    has_fields: bool = True
    """False for a state that is one value, such as a plain `dict`."""


class Size(Record):
    field: str
    stored: int
    """In bytes."""
    characters: int


class Write(Size):
    task: str
    shown: Shown = {}  # noqa: RUF012 (pydantic copies defaults)
    answers_tools: bool = False
    """It is a message for each call of a tool."""
    is_handed_on: bool = False
    """It is the very value that the field held, as with `return {**state}`."""


class Step(Record):
    graph: str = ""
    run: str = ""
    """Steps with the same `run` are of one thread, or of one call of a subgraph."""
    number: int = 0
    is_root: bool = True
    has_saver: bool = True
    is_stored: bool = True
    """It began from a checkpoint of its own."""
    tasks: tuple[str, ...] = ()
    writes: tuple[Write, ...] = ()
    sizes: tuple[Size, ...] = ()
    """Of the fields that it changed."""
    changed_in_place: tuple[str, ...] = ()


class Read(Record):
    task: str
    field: str
    how: Literal["node", "route", "caller", "sweep"]
    """A sweep takes all of the state at once, as `str(state)` does."""


class Result(Record):
    """A field that the caller took with all of a root graph's result, as to print it."""

    field: str


class Part(Record):
    """Something that was taken from a large field."""

    field: str
    path: Path
    is_read: bool
    """False where it was only handed out, and parts of it may follow."""
    characters: int


class Merge(Record):
    graph: str = ""
    field: str
    tasks: tuple[str, ...]
    orders: int = 0
    """How many were tried."""
    is_rebuilt: bool = True
    is_overwritten: bool = False
    """One of the writes is an `Overwrite`."""
    fits: tuple[Policy, ...] = ()
    shown: Shown = {}  # noqa: RUF012 (pydantic copies defaults)
    """The result in the recorded order, and in another."""


class Loss(Record):
    field: str
    tasks: tuple[str, ...]
    path: Path
    old_type: str
    new_type: str
    shown: Shown


class Phrase(Record):
    field: str
    tasks: tuple[str, ...]
    words: str


class Named(Record):
    """What may be a secret, so that its copies under other names are redacted too."""

    shown: Shown


class Fan(Record):
    task: str
    subgraphs: int
    """How many ran at once."""


class GuardUse(Record):
    what: str
    """A kind of entry in the guard's record, or `index`, `summarise` or `contract`."""
    detail: str = ""
    count: int = 0


class Journey(Record):
    problem: str = ""
    """Why a replay or fork did not come to its end."""


class Study(Record):
    graphs: tuple[Graph, ...] = ()
    steps: tuple[Step, ...] = ()
    reads: tuple[Read, ...] = ()
    results: tuple[Result, ...] = ()
    parts: tuple[Part, ...] = ()
    merges: tuple[Merge, ...] = ()
    losses: tuple[Loss, ...] = ()
    phrases: tuple[Phrase, ...] = ()
    named: tuple[Named, ...] = ()
    fans: tuple[Fan, ...] = ()
    guard: tuple[GuardUse, ...] = ()
    journeys: tuple[Journey, ...] = ()
