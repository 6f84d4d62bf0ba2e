"""What every service has in a scenario, and what the rest of drillkit may ask of one.

Each kind subclasses one of these with its own keys, and overrides what is not so for it. All of it
is plain data, since the judge reads it too.
"""

import functools
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    get_args,
    runtime_checkable,
)

from pydantic import Field, GetCoreSchemaHandler, JsonValue

from drillkit.common.errors import SetupError
from drillkit.records.advice import Advice
from drillkit.records.attempts import Attempt
from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.registry import Registry
from drillkit.scenario.section import Section
from drillkit.scenario.values import Host, Many

WEB_PORTS = (80, 443)
Delivery = Literal["exactly-once", "at-least-once", "at-most-once"]


class Described(NamedTuple):
    """A container, as a Compose file describes it."""

    image: str
    env: Mapping[str, str]
    mounts: Mapping[str, Path]
    """By their paths in the container, those that lie in the scenario's folder."""
    folder: Path

    def is_of(self, *names: str) -> bool:
        """Whether one is the image's name, whatever its registry, owner and tag."""
        return re.split("[:@]", self.image.rpartition("/")[2])[0].removeprefix("drillkit-") in names


class Service(Section):
    offers: ClassVar[tuple[str, ...]]
    """What `${name.…}` can ask of it."""
    verb: ClassVar[str | None] = None
    """For one of its effects, as in "POST /charges was applied twice"."""
    on_repeats: ClassVar[Advice | None] = None
    """Why a resume repeats a write that was in flight, and what to do about it."""
    safe_to_repeat: ClassVar[str | None] = None
    """How to make one of its effects safe to repeat, as a clause within other advice."""
    is_observed: ClassVar[bool] = True
    """What is written to it is compared."""
    has_routes: ClassVar[bool] = False
    """Advice may propose `routes` and an `idempotency_field` for it."""

    kind: str
    delivery: Delivery = "exactly-once"

    @property
    def watched_folder(self) -> str | None:
        """In the workspace. The probe tells who writes each of its files."""
        return None

    @property
    def watched_database(self) -> str | None:
        """A SQLite file in the workspace. The probe makes a point of each transaction."""
        return None

    @property
    def callers_variables(self) -> Sequence[str]:
        """What it takes from the environment of whoever runs the drill. All are secrets."""
        return ()

    @property
    def images(self) -> Sequence[str]:
        return ()

    @property
    def behind(self) -> str | None:
        """The service that it passes its requests on to."""
        return None

    @property
    def has_random_ids(self) -> bool:
        """It starts counters at random numbers, unless a trial asks for `plain_ids`."""
        return False

    @property
    def honours_keys(self) -> bool:
        return False

    @property
    def declared_reads(self) -> Sequence[str]:
        """The paths that the scenario says can safely be asked twice."""
        return ()

    def may_only_read(self, method: str, path: str) -> bool:
        """Whether a request that counted as a write might be none."""
        return False

    @property
    def globs(self) -> Mapping[str, Sequence[str]]:
        """By key, those that are to match names which its stand-in puts into `ledger.names`."""
        return {}

    def ignores(self, name: str) -> bool:
        """For a table, or for a file's path below its folder."""
        return False

    def mistakes(self, others: Mapping[str, "Service"]) -> Iterable[tuple[str, str]]:
        """Each is one of its keys, and what is wrong with it among the scenario's services."""
        return ()

    def blind_spots(self, name: str, baselines: Sequence[History]) -> Iterable[Doubt]:
        """What its keys declare and no run with no kill has shown."""
        return ()

    def notes(self, name: str, baselines: Sequence[History]) -> Iterable[str]:
        """Sentences to stand beside the verdict."""
        return ()

    def explains(self, effect: Attempt, cause: str) -> Advice | None:
        """In place of the cause's own advice, for one of its effects that is damaged."""
        return None

    @classmethod
    def hint_for(cls, error: str) -> str:
        """A sentence with a space before it, if its keys are why the target has printed this."""
        return ""

    @classmethod
    def suggestion(cls, port: int) -> tuple[str, dict[str, JsonValue]] | None:
        """A name and keys, if such a service could answer a connection that was refused."""
        return None

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        """Its keys other than `kind` and `hosts`, if it can stand in for this container."""
        return None

    @classmethod
    def makes_needless(cls, container: Described) -> bool:
        """Whether this container only serves one that it stands in for, as a dashboard does."""
        return False


class NetworkService(Service):
    offers: ClassVar[tuple[str, ...]] = ("url", "host", "port")
    usual_ports: ClassVar[tuple[int, ...]] = ()
    """What a host with no port stands for."""
    default_hosts: ClassVar[tuple[str, ...]] = ()
    """It answers these too, unless the scenario or an earlier service has them. No port is 443."""

    hosts: Many[Host] = ()

    @property
    def ports(self) -> tuple[int, ...]:
        return self.usual_ports


@runtime_checkable
class Kind(Protocol):
    """As much of a kind's declaration as this layer reads."""

    @property
    def keys(self) -> type[Service]: ...


_declared: Any = Kind
KINDS = Registry[Any]("drillkit.services", "drillkit.services.kinds", "SERVICE", _declared)


@functools.cache
def installed() -> Mapping[str, type[Service]]:
    found = {name: kind.keys for name, kind in KINDS.items()}
    for name, keys in found.items():
        if get_args(keys.model_fields["kind"].annotation) != (name,):
            raise SetupError(
                f'{keys.__name__} in {KINDS.modules[name]} needs kind: Literal["{name}"]'
            )
    return found


class _AnyInstalled:
    """The kinds are looked up only when a scenario is read."""

    def __get_pydantic_core_schema__(self, _: object, handler: GetCoreSchemaHandler) -> Any:
        union: Any = functools.reduce(operator.or_, installed().values())
        return handler.generate_schema(Annotated[union, Field(discriminator="kind")])


AnyService = Annotated[Service, _AnyInstalled()]
