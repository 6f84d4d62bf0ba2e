"""Hard-coded addresses: which stand-in answers one, and which should."""

import fnmatch
import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.scenario.keys import model_apis
from drillkit.scenario.keys.services import WEB_PORTS, NetworkService, installed
from drillkit.scenario.schema import GATEWAY, RESERVED_NAMES, Scenario

_SAYS_NOTHING = {
    *("api", "www", "smtp", "com", "org", "net", "io", "co", "ai", "test", "localhost"),
    *RESERVED_NAMES,
}


class Claim(NamedTuple):
    host: str
    """A name, or `*.` and a domain."""
    port: int
    service: str


def claims(scenario: Scenario) -> Iterator[Claim]:
    """The model providers' hosts are the gateway's, unless the scenario says what they are."""
    declared = list(_declared(scenario))
    yield from declared
    taken = {(host, port) for host, port, _ in declared}
    for service, spec in scenario.services.items():
        for address in spec.default_hosts if isinstance(spec, NetworkService) else ():
            host, _, given = address.partition(":")
            if (host, port := int(given or 443)) not in taken:
                taken.add((host, port))
                yield Claim(host, port, service)
    for address in (x for api in model_apis.installed().values() for x in api.default_hosts):
        host, _, given = address.partition(":")
        port = int(given or 443)
        # A refusal names this machine by its address.
        names = (
            (host, "127.0.0.1") if host == "localhost" else (host, "*." + host.partition(".")[2])
        )
        own = (host, f"{host}:{port}")
        spellings = [*names, *(f"{name}:{port}" for name in names)]
        is_refused = any(
            # Either side may be the pattern.
            fnmatch.filter(spellings, each) or any(fnmatch.fnmatch(each, x) for x in own)
            for each in scenario.expect_refused
        )
        if not is_refused and taken.isdisjoint((name, port) for name in names):
            yield Claim(host, port, GATEWAY)


def _declared(scenario: Scenario) -> Iterator[Claim]:
    declared = {
        name: (spec.hosts, spec.ports)
        for name, spec in scenario.services.items()
        if isinstance(spec, NetworkService)
    } | {GATEWAY: (scenario.model_hosts, WEB_PORTS)}
    for service, (hosts, usual_ports) in declared.items():
        for host, _, port in (each.partition(":") for each in hosts):
            yield from (
                Claim(host, each, service) for each in ([int(port)] if port else usual_ports)
            )
    # A system's processes find each other by name, as under Compose, or on this machine.
    servers = {x: scenario.target.servers[y].port for x, y in scenario.own_servers.items()}
    yield from (Claim(name.lower(), port, name) for name, port in servers.items())
    for name, process in scenario.target.processes.items():
        for host, _, port in (each.partition(":") for each in process.hosts if name in servers):
            yield Claim(host, int(port or servers[name]), name)
    first_at = {port: name for name, port in reversed(servers.items())}
    yield from (Claim("localhost", port, name) for port, name in first_at.items())


class Suggestion(NamedTuple):
    name: str
    """Of a service, or GATEWAY."""
    host: str
    keys: dict[str, JsonValue]
    """The service's other keys."""


def suggestion_for(address: str) -> Suggestion | None:
    """For an address that was refused. None for one that no service can claim."""
    host, _, port = address.lower().partition(":")
    if not re.fullmatch(r"[a-z0-9_.-]+", host) or not re.fullmatch(r"\d*", port):
        return None
    for api in model_apis.installed().values():
        if re.fullmatch(api.hosts, host) or host in api.default_hosts:
            return Suggestion(GATEWAY, host, {})
        if any(each.endswith(f":{port}") for each in api.default_hosts):
            return Suggestion(GATEWAY, f"{host}:{port}", {})
    number = int(port or 443)
    for kind, keys in installed().items():
        known = keys.default_hosts if issubclass(keys, NetworkService) else ()
        if any(fnmatch.fnmatch(host, each) for each in known):
            return Suggestion(kind, host, {"kind": kind})
        if suggested := keys.suggestion(number):
            return Suggestion(suggested[0], host, {"kind": kind, **suggested[1]})
    labels = [each for each in host.split(".") if each not in _SAYS_NOTHING and not each.isdigit()]
    host = host if number in WEB_PORTS else f"{host}:{port}"
    return Suggestion(labels[-1] if labels else "api", host, {"kind": "http"})
