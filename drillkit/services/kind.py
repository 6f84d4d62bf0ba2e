"""What a kind of service declares: its keys, its stand-in, and what stands behind that."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pydantic import JsonValue

from drillkit.ownership.claim import Claim
from drillkit.records.attempts import Attempt
from drillkit.records.history import Setback
from drillkit.runtimes.extras import Extra
from drillkit.scenario.keys.services import Service
from drillkit.services.ledger import Ledger
from drillkit.services.programs import Needed
from drillkit.services.site import Site

if TYPE_CHECKING:
    from drillkit.services.containers import Engine

Keys = TypeVar("Keys")
MakeUp = Callable[[dict[str, Any], str], JsonValue]
"""Gives a value for a JSON Schema, the same for the same seed, or raises ValueError."""


class Reading(NamedTuple):
    """Of a store, between two tasks."""

    commits: int
    """How many it has had in this trial."""
    settled: Callable[[Sequence[str]], list[str]]
    """Those of some paths that no task is in the middle of writing. Ask after reading them."""
    spend: Callable[[int], None]
    """Takes a number of bytes that are about to be read, and raises if that is too many."""


class Outcome(NamedTuple):
    """What a service knows of how the target's work has ended."""

    states: Mapping[str, JsonValue] = MappingProxyType({})
    """They are compared as those of threads are."""
    failure: str = ""
    """In words that follow the target's name."""
    setback: Setback | None = None


class StandIn(Generic[Keys]):
    """There is one for each service in each slot. It outlasts trials, so what it remembers of one
    belongs in `site.ledger.memory`."""

    def __init__(self, name: str, spec: Keys, site: Site) -> None:
        self.name, self.spec, self.site = name, spec, site

    async def start(self, workspace: PurePath) -> dict[str, str]:
        """Returns what `${name.…}` offers. `workspace` is the path that the target sees."""
        raise NotImplementedError

    def variables(self, declared: Collection[str]) -> dict[str, str]:
        """What leads its usual clients to it. Those that the scenario has `declared` win."""
        return {}

    def port_for(self, claimed: int) -> int | None:
        """Where a connection to one of its hosts goes, if not to the port that it offers."""
        return None

    def trial(self, ledger: Ledger, workspace: Path) -> AbstractAsyncContextManager[None]:
        """Holds what a trial needs to itself, such as a database."""
        return contextlib.nullcontext()

    async def next_lease(self, ledger: Ledger) -> float | None:
        """In how many seconds a job or a lock that is now held back comes free, if any does.

        It is asked only while the target does nothing but poll, or is dead.
        """
        return None

    async def pass_time(self, ledger: Ledger, seconds: float) -> None:
        """Makes all that it holds for the trial so much older, and ends the waits that would."""

    async def outcome(self, ledger: Ledger) -> Outcome:
        """It is asked after each life that no kill has ended."""
        return Outcome()

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        """Effects that are read off at the end of a trial and not seen at the wire."""
        return []

    async def interim_effects(
        self, ledger: Ledger, template: Path, workspace: Path, reading: Reading
    ) -> list[Attempt]:
        """The same between two tasks, but only what has changed since the last reading."""
        return []


class Backing:
    """What a backend is made from."""

    def __init__(
        self,
        folder: Path,
        template: Path,
        claim: Claim,
        stack: contextlib.AsyncExitStack,
        make_up: MakeUp,
    ) -> None:
        self.folder, self.template = folder, template
        """The user's folder, never to be written to, and the copy that each trial starts from."""
        self.make_up = make_up
        self._claim, self._stack = claim, stack
        self._engine: Engine | None = None

    def new_folder(self) -> Path:
        """Only this user can enter it, and it is removed after the drill."""
        return Path(tempfile.mkdtemp(prefix="s", dir=self._claim.folder))

    def engine(self) -> "Engine":
        """It starts containers, and removes them after the drill."""
        from drillkit.services.containers import Engine  # slow to import

        if not self._engine:
            self._engine = Engine(self._claim)
            self._stack.push_async_callback(self._engine.aclose)
        return self._engine


@dataclass(frozen=True)
class Kind:
    """A kind of service: the class of its scenario keys, and that of its stand-in."""

    keys: type[Service]
    stand_in: type[StandIn[Any]]
    backend: Callable[[str, Any, Backing], AbstractAsyncContextManager[object]] | None = None
    """Holds what serves every slot for a whole drill, such as a real server. It takes a service's
    name and keys, and what it gives is in `site.backends` under that name."""
    extra: Extra | None = None
    """That of drillkit's which a built-in kind needs."""
    program: Needed | None = None
    """One that its backend cannot do without."""
    shows_every_change: bool = False
    """What it holds changes only with the trial's files, or with a request that it gives to the
    ledger. Points share a trial only if that is true of every service."""
    can_be_copied: Callable[[Any], bool] = lambda _: False
    """With these keys, all that it holds is in `ledger.memory`, and none of that runs out with
    time or could be read back as a lease. A trial starts from a copy of a crash state only if that
    is true of every service."""
