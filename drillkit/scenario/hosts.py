"""Hard-coded addresses: which stand-in answers one, and which should."""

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


def needs_tls(scenario: Scenario) -> bool:
    return any(spec.needs_tls for spec in scenario.services.values()) or any(claims(scenario))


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
    if any(re.fullmatch(api.hosts, host) for api in model_apis.installed().values()):
        return Suggestion(GATEWAY, host, {})
    number = int(port or 443)
    for kind, keys in installed().items():
        if suggested := keys.suggestion(number):
            return Suggestion(suggested[0], host, {"kind": kind, **suggested[1]})
    labels = [each for each in host.split(".") if each not in _SAYS_NOTHING and not each.isdigit()]
    host = host if number in WEB_PORTS else f"{host}:{port}"
    return Suggestion(labels[-1] if labels else "api", host, {"kind": "http"})
