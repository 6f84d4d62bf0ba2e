"""Hard-coded addresses: which stand-in answers one, and which should."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from drillkit.scenario.schema import GATEWAY, Scenario
from drillkit.scenario.services import HttpService, NetworkService, PostgresService, SmtpService

_OF_MODELS = re.compile(
    r"api\.(openai|anthropic|groq|deepseek)\.com|api\.(mistral|fireworks|x)\.ai|openrouter\.ai"
    r"|api\.together\.(xyz|ai)"
)
_KINDS: dict[str, type[NetworkService]] = {
    "smtp": SmtpService,
    "postgres": PostgresService,
    "http": HttpService,
}
_SAYS_NOTHING = {"api", "www", "smtp", "com", "org", "net", "io", "co", "ai", "test", "localhost"}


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
    } | {GATEWAY: (scenario.model_hosts, HttpService.usual_ports)}
    for service, (hosts, usual_ports) in declared.items():
        for host, _, port in (each.partition(":") for each in hosts):
            yield from (
                Claim(host, each, service) for each in ([int(port)] if port else usual_ports)
            )


def needs_tls(scenario: Scenario) -> bool:
    has_mail = any(isinstance(spec, SmtpService) for spec in scenario.services.values())
    return has_mail or any(claims(scenario))


class Suggestion(NamedTuple):
    name: str
    kind: str
    """A kind of service, or GATEWAY."""
    host: str


def suggestion_for(address: str) -> Suggestion | None:
    """For an address that was refused. None for one that no service can claim."""
    host, _, port = address.lower().partition(":")
    if not re.fullmatch(r"[a-z0-9_.-]+", host) or not re.fullmatch(r"\d*", port):
        return None
    kind = next((x for x, spec in _KINDS.items() if int(port or 443) in spec.usual_ports), None)
    labels = [each for each in host.split(".") if each not in _SAYS_NOTHING and not each.isdigit()]
    return Suggestion(
        name={"smtp": "mail", "postgres": "db"}.get(kind or "", labels[-1] if labels else "api"),
        kind=GATEWAY if _OF_MODELS.fullmatch(host) else kind or "http",
        host=host if kind else f"{host}:{port}",
    )
