"""Names in a scenario that stand for nothing, or for two things."""

from collections.abc import Iterator

from pydantic import JsonValue

from drillkit.records.history import GRAPH_STORE, TOOL
from drillkit.records.points import OWN_NAME
from drillkit.scenario.document import Location
from drillkit.scenario.hosts import claims
from drillkit.scenario.mistakes import Mistake, unknown
from drillkit.scenario.schema import GATEWAY, GATEWAY_OFFERS, Scenario
from drillkit.scenario.server import REPLY
from drillkit.scenario.services import HttpService
from drillkit.scenario.target import OWN_PORT
from drillkit.scenario.templates import references

_RESERVED = {
    GATEWAY: "the models' stand-in",
    TOOL: "tool calls",
    GRAPH_STORE: "a graph's Store",
    OWN_NAME: "the target",
}


def reference_mistakes(scenario: Scenario) -> Iterator[Mistake]:
    for check in (_in_services, _in_swap, _in_faults, _in_templates):
        yield from check(scenario)


def _in_templates(scenario: Scenario) -> Iterator[Mistake]:
    target = scenario.target
    known = [f"{name}.{offer}" for name, spec in scenario.services.items() for offer in spec.offers]
    known += [f"{GATEWAY}.{offer}" for offer in GATEWAY_OFFERS] + [OWN_PORT] * bool(target.server)
    texts: dict[Location, JsonValue] = {
        ("target", key): getattr(target, key) for key in ("input", "context", "config")
    }
    for key, section in (("target", target), ("swap", scenario.swap)):
        if section:
            texts[key, "command"] = [*(section.command or ())]
            texts[key, "resume"] = [*(section.resume or ())]
            texts |= {(key, "env", name): value for name, value in section.env.items()}
    if target.server:
        texts["target", "server"] = [each.texts for each in target.server.requests]
    for at, text in texts.items():
        for name in references(text):
            if name not in known and not (at[1] == "server" and name.startswith(f"{REPLY}.")):
                hint = "" if "." in name else " To pass on one of your own variables, use pass_env."
                yield Mistake(at, unknown("reference", name, known) + hint)


def _in_services(scenario: Scenario) -> Iterator[Mistake]:
    containers = [name for name, spec in scenario.services.items() if spec.kind == "container"]
    for service, spec in scenario.services.items():
        at = "services", service
        if service in _RESERVED:
            yield Mistake(at, f"this is the name of {_RESERVED[service]}")
        if not isinstance(spec, HttpService):
            continue
        if spec.forward_to and spec.forward_to not in containers:
            yield Mistake((*at, "forward_to"), unknown("container", spec.forward_to, containers))
        for index, route in enumerate(spec.routes):
            for name in references(route.reply):
                if name != "id" and not name.startswith("body."):
                    message = unknown("reference", name, ["id", "body.FIELD"])
                    yield Mistake((*at, "routes", index, "reply"), message)
    owners: dict[tuple[str, int], str] = {}
    for host, port, service in claims(scenario):
        if (first := owners.setdefault((host, port), service)) != service:
            yield Mistake(("services", first, "hosts"), f"{service} answers {host}:{port} too")


def _in_swap(scenario: Scenario) -> Iterator[Mistake]:
    if not (swap := scenario.swap):
        return
    changes = {
        ("swap",): (swap, list(scenario.models)),
        ("swap", "embeddings"): (swap.embeddings, list(scenario.embeddings)),
    }
    for at, (change, models) in changes.items():
        for key, name in (("from", change.old), ("to", change.new)):
            if name is not None and name not in models:
                yield Mistake((*at, key), unknown("model", name, models))
    for key in ("command", "resume") if scenario.target.graph else ("graph",):
        if getattr(swap, key):
            yield Mistake(("swap", key), "a graph and a command cannot take over from each other")


def _in_faults(scenario: Scenario) -> Iterator[Mistake]:
    for fault in scenario.faults.chosen:
        if reason := scenario.cannot_deliver(fault):
            yield Mistake(("faults", fault), reason)
