"""Declares who answers the addresses that a dry run called."""

import re
from collections.abc import Iterator

from drillkit.common.wording import listing
from drillkit.judge.normalize.rules import wildcard
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.reading.telemetry import is_a_telemetry_host
from drillkit.scenario.hosts import suggestion_for
from drillkit.scenario.schema import GATEWAY, Scenario
from drillkit.services.kinds.http.presets import NAMES, preset_for_host, preset_named

_OF_A_MODEL = re.compile(r"/chat/completions$|/v1/(messages|responses|embeddings)$|^/api/chat$")
_BY_THE_GATEWAY = "Answered by the stand-in for models."


def declare_refused(draft: Draft, run: DryRun, scenario: Scenario) -> Iterator[str]:
    expected = wildcard(scenario.expect_refused)
    refused = dict.fromkeys(address for life in run.lives for address in life.refused)
    new = [x for x in refused if not any(map(expected.fullmatch, (x, x.rpartition(":")[0])))]
    if declared := [address for address in new if _declare(draft, address)]:
        yield f"it called {listing(declared, 3)}"


def declare_presets_of_keys(draft: Draft) -> None:
    """The next run would only show that a vendor's key goes to that vendor."""
    declared = [keys.get("preset") for keys in (draft.get("services") or {}).values()]
    for preset in (preset_named(name) for name in NAMES if name not in declared):
        keys = [x for x in preset.variables if draft.get("target", "env", x)]
        if any(not draft.is_typed("target", "env", x) for x in keys) and not draft.is_typed(
            "services"
        ):
            _declare(draft, preset.hosts[0])


def hand_models_to_the_gateway(draft: Draft, run: DryRun) -> Iterator[str]:
    """Only what it is asked shows that an unknown address is a model's."""
    asked = {x.service: x.path for x in run.attempts if _OF_A_MODEL.search(x.path)}
    for name, path in asked.items():
        if draft.is_typed("services", name) or not draft.get("services", name):
            continue
        for host in draft.items("services", name, "hosts"):
            draft.append("model_hosts", item=host, why=_BY_THE_GATEWAY)
        for variable, value in (draft.get("target", "env") or {}).items():
            if value == f"${{{name}.url}}":
                url = f"${{{GATEWAY}.url}}" + "/v1" * (path == "/chat/completions")
                draft.set("target", "env", variable, to=url)
        draft.remove("services", name)
        yield f"{name} is a model"


def _declare(draft: Draft, address: str) -> bool:
    if is_a_telemetry_host(address):
        why = "Still refused, but the pipeline is taken to do without them."
        return draft.append("expect_refused", item=address, why=why)
    if address.startswith("CREATE DATABASE on "):
        why = "Still refused. The trial has a database, and every name leads to that."
        return draft.append("expect_refused", item=address, why=why)
    if not (suggestion := suggestion_for(address)):
        return False  # Only the owner knows whether an effect went to such as a Unix socket.
    name, host, keys = suggestion
    if name == GATEWAY:
        return draft.append("model_hosts", item=host, why=_BY_THE_GATEWAY)
    if preset := preset_for_host(host):
        name, keys = preset.name, {"kind": "http", "preset": preset.name}
    # One of the user's own, or of another kind, is not for this host.
    while (taken := draft.get("services", name) or draft.get("target", "processes", name)) and (
        draft.is_typed("services", name)
        or any(taken.get(x) != keys.get(x) for x in ("kind", "preset"))
    ):
        name += "-2"
    is_new = not taken and draft.set("services", name, to=dict(keys))
    return is_new if preset else draft.append("services", name, "hosts", item=host)
