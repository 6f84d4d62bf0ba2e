"""Names in a scenario that stand for nothing, or for two things."""

from collections.abc import Collection, Iterator

from drillkit.scenario.hosts import claims
from drillkit.scenario.keys.paths import OF_A_GRAPH
from drillkit.scenario.keys.server import BLIND_APPROVAL, REPLY
from drillkit.scenario.keys.target import OWN_PORT
from drillkit.scenario.mistakes import Mistake, unknown
from drillkit.scenario.reading.scalars import Location, as_in_the_target
from drillkit.scenario.schema import GATEWAY, GATEWAY_OFFERS, RESERVED_NAMES, Scenario
from drillkit.scenario.templates import has_unclosed_reference, references, texts_in

_ANY_FIELD = ".FIELD"
_FRESH = ("id", "hex", "uuid", "number", "digits", "now", "now_unix", "now_rfc2822")
_IN_A_RESULT = (*_FRESH, "arguments", "arguments" + _ANY_FIELD, "items")
_IN_A_REPLY = (
    *_FRESH,
    *("origin", "url", "rest", "body", "each", "item", "items"),
    *("index", "results", "successes", "failures", "failure_count", "has_failures"),
    *(each + _ANY_FIELD for each in ("body", "path", "each", "item")),
)


def reference_mistakes(scenario: Scenario) -> Iterator[Mistake]:
    for check in (_in_services, _in_swap, _in_faults, _in_inputs, _in_templates):
        yield from check(scenario)


def _in_templates(scenario: Scenario) -> Iterator[Mistake]:
    offers = {name: spec.offers for name, spec in scenario.services.items()}
    offers |= dict.fromkeys((GATEWAY, *scenario.own_servers), GATEWAY_OFFERS)
    known = [f"{name}.{offer}" for name in offers for offer in offers[name]]
    known += [OWN_PORT] * bool(scenario.target.servers)
    servers = filter(None, (each.requests for each in (scenario.target, *scenario.targets)))
    given = [REPLY + _ANY_FIELD, *(name for server in servers for name in server.captured)]
    for_target, for_client, for_replies = map(dict.fromkeys, (known, [*known, *given], _IN_A_REPLY))
    sections = scenario.model_dump(by_alias=True, include={"target", "inputs", "swap", "services"})
    for at, text in texts_in(sections):
        keys = [part for part in as_in_the_target(at) if isinstance(part, str)]
        match ["target", *keys[3:]] if keys[:2] == ["target", "processes"] else keys:
            case (
                ["target" | "swap", "command" | "resume" | "client" | "env", *_]
                | ["target", "input" | "context" | "config", *_]
                | ["target", "server", "ready"]
            ):
                yield from _in_template(at, text, for_target)
            case ["target", "server", "headers", _] | [
                "target",
                "server",
                _,
                "path" | "json" | "form" | "headers",
                *_,
            ]:
                yield from _in_template(at, text, for_client)
            case [
                "services",
                _,
                "routes",
                "reply" | "text" | "xml" | "headers" | "remember" | "batch",
                *_,
            ]:
                yield from _in_template(at, text, for_replies)
            case ["services", _, "tools", _, "reply", *_]:
                yield from _in_template(at, text, _IN_A_RESULT)


def _in_template(at: Location, text: str, known: Collection[str]) -> Iterator[Mistake]:
    if has_unclosed_reference(text):
        yield Mistake(at, "a reference reads ${name.offer}; for a plain ${, write $${")
    for name in references(text):
        owner, _, field = name.partition(".")
        if name not in known and not (field and owner + _ANY_FIELD in known):
            is_a_variable = at[0] != "services" and not field
            hint = " To pass on one of your own variables, use pass_env." * is_a_variable
            yield Mistake(at, unknown("reference", name, known) + hint)


def _in_inputs(scenario: Scenario) -> Iterator[Mistake]:
    target = scenario.target
    graph, takes_args = bool(target.graph), bool(target.client or not target.processes)
    needs = dict.fromkeys(OF_A_GRAPH, (graph, "a graph; a command takes env and args"))
    needs["args"] = takes_args and not graph, "a command" + " or a client" * bool(target.processes)
    needs["server"] = bool(target.requests), "target.server"
    for name, given in scenario.inputs.items():
        for key in sorted(given.model_fields_set & needs.keys()):
            if not needs[key][0]:
                yield Mistake(("inputs", name, key), f"this needs {needs[key][1]}")
        if (own := scenario.target_for(False, name).requests) and not own.can_see_a_question:
            yield Mistake(("inputs", name, "server"), BLIND_APPROVAL)


def _in_services(scenario: Scenario) -> Iterator[Mistake]:
    for service, spec in scenario.services.items():
        at = "services", service
        if service in RESERVED_NAMES:
            yield Mistake(at, f"this is the name of {RESERVED_NAMES[service]}")
        for key, message in spec.mistakes(scenario.services):
            yield Mistake((*at, key), message)
    for process in scenario.target.processes:
        if process in scenario.services or process in RESERVED_NAMES:
            owner = RESERVED_NAMES.get(process, "a service")
            yield Mistake(("target", "processes", process), f"this is the name of {owner}")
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
    for key in ("command", "resume") if scenario.target.processes else ():
        if getattr(swap, key):
            yield Mistake(("swap", key), "processes keep their commands; swap their env or image")
    platforms = {each.platform for each in scenario.target.processes.values()}
    for key in ("image", "dockerfile", "python") if len(platforms) > 1 else ():
        if getattr(swap, key) and all(map(any, platforms)):
            words = "the processes name different images or Pythons, so this would reach none"
            yield Mistake(("swap", key), words)


def _in_faults(scenario: Scenario) -> Iterator[Mistake]:
    for fault in scenario.faults:
        if reason := scenario.cannot_deliver(fault):
            yield Mistake(("faults", fault), reason)
