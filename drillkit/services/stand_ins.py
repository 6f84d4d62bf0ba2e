"""All the stand-ins of one slot, and the backends that every slot shares."""

import contextlib
import errno
import socket
from collections.abc import AsyncIterator, Collection, Iterable
from pathlib import Path, PurePath
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.ownership.claim import Claim
from drillkit.records.attempts import GRAPH_STORE, SCHEMA, Attempt
from drillkit.records.history import Ending, Life
from drillkit.scenario.hosts import Claim as Claimed
from drillkit.scenario.hosts import claims
from drillkit.scenario.keys.services import KINDS
from drillkit.scenario.schema import GATEWAY, Project, Scenario
from drillkit.services.kind import Backing, MakeUp, StandIn
from drillkit.services.kinds.sqlite import SqliteService
from drillkit.services.ledger import Ledger
from drillkit.services.own_server import OwnServer
from drillkit.services.proxy import Proxy
from drillkit.services.site import Site, failure_of
from drillkit.services.web import WebStandIn

STORE_FILE = "../kept/store.db"
"""Where a `graph:` target's Store is, from the workspace."""
_THIS_HOST = "127.0.0.1"


@contextlib.asynccontextmanager
async def open_backends(
    project: Project, template: Path, claim: Claim, make_up: MakeUp
) -> AsyncIterator[dict[str, object]]:
    for name, spec in project.scenario.services.items():
        if extra := KINDS[spec.kind].extra:
            extra.require(name)
    async with contextlib.AsyncExitStack() as stack:
        backing = Backing(project.folder, template, claim, stack, make_up)
        yield {
            name: await stack.enter_async_context(backend(name, spec, backing))
            for name, spec in project.scenario.services.items()
            if (backend := KINDS[spec.kind].backend)
        }


class StandIns:
    def __init__(self, scenario: Scenario, site: Site, gateway: StandIn[Any]) -> None:
        self.site, self._scenario = site, scenario
        self.proxy = ""
        self.offers: dict[str, str] = {}
        """The value of each `${service.offer}`."""
        self.redirects: list[tuple[str, int, tuple[str, int]]] = []
        """For each hard-coded host and port, where a connection to it is to go."""
        services = dict(scenario.services)
        if scenario.target.graph:
            own = ("puts", SCHEMA)
            store = SqliteService(kind="sqlite", path="store", ignore=own, random_ids=False)
            services[GRAPH_STORE] = store.model_copy(update={"path": STORE_FILE})
        self.databases = {
            path: name for name, spec in services.items() if (path := spec.watched_database)
        }
        self._stand_ins: dict[str, StandIn[Any]] = {
            name: KINDS[spec.kind].stand_in(name, spec, site) for name, spec in services.items()
        }
        self.stores = {
            name: stand_in
            for name, stand_in in self._stand_ins.items()
            if type(stand_in).interim_effects is not StandIn.interim_effects
        }
        """The stand-ins that can be read between tasks."""
        self.has_leases = any(
            type(each).next_lease is not StandIn.next_lease for each in self._stand_ins.values()
        )
        self._stand_ins |= {x: OwnServer(x, None, site) for x in scenario.own_servers}
        self._stand_ins[GATEWAY] = gateway

    async def start(self, workspace: PurePath) -> None:
        for name, stand_in in self._stand_ins.items():
            given = await stand_in.start(workspace)
            if missing := [x for x in getattr(stand_in.spec, "offers", ()) if x not in given]:
                raise SetupError(f"the stand-in for {name} declares {missing[0]}, but offers none")
            self.offers |= {f"{name}.{offer}": value for offer, value in given.items()}
        site, stand_ins, claimed = self.site, self._stand_ins, list(claims(self._scenario))
        at = {(site.host, x.port): x for x in stand_ins.values() if isinstance(x, WebStandIn)}
        at |= {
            (host, port): x
            for host, port, name in claimed
            if isinstance(x := stand_ins[name], WebStandIn)
        }
        self._require_unused(claimed)
        proxy = Proxy(site, at)
        self.proxy = f"http://{site.host}:{proxy.port}"
        for host, port, name in claimed:
            usual = proxy.port if (host, port) in at else int(self.offers[f"{name}.port"])
            self.redirects.append(
                (host, port, (site.host, stand_ins[name].port_for(port) or usual))
            )

    def _require_unused(self, claimed: Iterable[Claimed]) -> None:
        """With no probe and no container, nothing keeps a client from the user's own server."""
        programs = self._scenario.programs
        if self.site.host != _THIS_HOST or all(each.has_probe for each in programs):
            return
        for host, port, name in claimed:
            is_direct = not isinstance(self._stand_ins[name], WebStandIn | OwnServer)
            if host in ("localhost", _THIS_HOST) and is_direct and _is_in_use(port):
                raise SetupError(
                    f"something on this machine listens at {host}:{port}, and a program with no "
                    f"probe could reach it in place of {name}. Stop it, or use --runtime docker."
                )

    def variables(self, declared: Collection[str]) -> dict[str, str]:
        """Of two services that set one, the first has it."""
        each = (x.variables(declared) for x in reversed(self._stand_ins.values()))
        return {name: value for own in each for name, value in own.items()}

    @property
    def past_the_proxy(self) -> list[str]:
        """Addresses of what is not observed. It may speak HTTP, but the proxy does not serve it."""
        names = [name for name, spec in self._scenario.services.items() if not spec.is_observed]
        names += self._scenario.own_servers
        own = [
            f"{self.site.host}:{self.offers[f'{name}.port']}"
            for name in names
            if f"{name}.port" in self.offers
        ]
        return own + [f"{x.host}:{x.port}" for x in claims(self._scenario) if x.service in names]

    @property
    def aliases(self) -> dict[str, str]:
        """For each stand-in's address, a name that is the same on every slot."""
        ports = {name: port for name, port in self.offers.items() if name.endswith(".port")}
        return {
            f"{self.site.host}:{port}": f"${{{name.removesuffix('.port')}}}"
            for name, port in ports.items()
        }

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            for stand_in in self._stand_ins.values():
                await stack.enter_async_context(stand_in.trial(ledger, workspace))
            yield

    async def next_lease(self, ledger: Ledger) -> float | None:
        leases = [await each.next_lease(ledger) for each in self._stand_ins.values()]
        return min((x for x in leases if x is not None), default=None)

    async def outlast_next_lease(self, ledger: Ledger) -> bool:
        """Time passes for all services alike. Returns whether there was a lease to wait for."""
        if (seconds := await self.next_lease(ledger)) is None:
            return False
        log.debug("%s: %.1f s pass, until a lease has run out", ledger.trial.name, seconds)
        for each in self._stand_ins.values():
            await each.pass_time(ledger, seconds)
        ledger.polls.forget()
        return True

    async def with_outcomes(self, life: Life, ledger: Ledger) -> Life:
        """With what the services know of how its work has ended."""
        for name, stand_in in self._stand_ins.items() if life.ending is not Ending.KILLED else ():
            try:
                states, failure, setback = await stand_in.outcome(ledger)
            except Exception as error:
                raise failure_of(f"the stand-in for {name}", error) from None
            # A process that has crashed is why the work is undone, and not the other way round.
            is_the_reason = (
                life.client_failed or not life.has_failed or life.ending is Ending.TIMED_OUT
            )
            known = {
                "states": {**life.states, **states},
                "failure": (is_the_reason and failure) or life.failure,
                "setback": setback or life.setback,
            }
            life = life.model_copy(update=known)
        return life

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        effects: list[Attempt] = []
        for name, stand_in in self._stand_ins.items():
            try:
                effects += await stand_in.final_effects(ledger, template, workspace)
            except Exception as error:
                raise failure_of(f"the stand-in for {name}", error) from None
        return effects


def _is_in_use(port: int) -> bool:
    """Found out without connecting."""
    for family, host in ((socket.AF_INET, _THIS_HOST), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as sock:
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                sock.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False
