"""All that drillkit knows of a framework."""

from collections.abc import Callable, Mapping
from types import MappingProxyType, ModuleType
from typing import NamedTuple

from ..core import Probe
from ..settings import Study


class FrameworkAdvice(NamedTuple):
    """A framework's words in a finding."""

    resume: str = (
        "Store each step's result once it has returned, and on a start skip only the steps "
        "whose result is stored."
    )
    """How to take a killed run up again."""
    store_at_once: str = (
        "Store a step's result before the next begins, or build keys from the input alone."
    )
    """How not to run ahead of the saves."""
    on_failing: str = "Failing and resuming does as well."
    """What to do besides retrying, when a service fails."""
    on_draining: str = ""
    """How to stop taking steps on SIGTERM."""
    on_repeats: str = ""
    """Follows the advice to send an idempotency key."""
    mode: str = ""
    """Follows "The run went on", to name the setting that let it go on unsaved."""
    step: str = "step"
    """What it calls one."""
    same_thread: str = (
        "Derive the thread id from the job (an order number, say), or store it before the run."
    )
    """How to find the killed run again."""
    on_call_ids: str = ""
    """When the id of a tool call is the same after a kill, and so makes a key."""
    asks: str = "calls interrupt()"
    """What a step does to wait for an answer."""


class Usage(NamedTuple):
    """How a target used its framework, for advice that depends on that."""

    is_resumed_by_drillkit: bool
    takes_several_inputs: bool
    saves_asynchronously: bool
    durability: str | None


class Framework(NamedTuple):
    name: str
    """As its `Flow` is given it. Histories store it, so it must not change."""
    attach: Mapping[str, Callable[[Probe, ModuleType], None]]
    """Each function is called inside the target, once that has imported the module."""
    packages: tuple[str, ...] = ()
    """The one that shows it to be installed, then how the names of any others begin."""
    telemetry_off: Mapping[str, str] = MappingProxyType({})
    """Variables that every life starts with, so that no drill is reported to its makers."""
    checkpointers: tuple[str, ...] = ()
    """How the names of modules begin that write nothing but checkpoints."""
    tables: tuple[str, ...] = ()
    """Its own, in a SQLite file that no service declares."""
    bookkeeping_tables: tuple[str, ...] = ()
    """Its own, that are left out even of a database that a service declares.

    A name that a program might use too is followed by columns: `events(app_name, user_id)`.
    A whole schema of Postgres is `name.*`.
    """
    checkpoint_texts: tuple[str, ...] = ()
    """An object in an undeclared file or row is a checkpoint if its own JSON has one of these."""
    advice: FrameworkAdvice | Callable[[Usage], FrameworkAdvice] = FrameworkAdvice()
    has_turns: bool = False
    """An agent's turn is one step and its tool calls are the next. Both may be stored at once."""

    # These three need more of an adapter than a `Flow` tells.
    reports_checkpoints: bool = False
    """Each run tells its checkpointer, and whether it found a checkpoint or took new input."""
    has_guard: bool = False
    """drillkit's guard is bound to it, so findings may point to the guard."""
    study: Callable[[Probe, Study], None] | None = None
    """Observes the state of a life, for an audit."""

    def advice_for(self, usage: Usage) -> FrameworkAdvice:
        return self.advice if isinstance(self.advice, FrameworkAdvice) else self.advice(usage)
