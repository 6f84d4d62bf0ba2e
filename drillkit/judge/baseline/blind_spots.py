"""What the scenario declares and the baselines never showed, so that no trial can test it."""

from collections.abc import Iterator, Sequence

from drillkit.common.wording import listing
from drillkit.judge.baseline.leftovers import leaking_store
from drillkit.judge.normalize.printed import lines_of
from drillkit.records.attempts import CALL
from drillkit.records.calls import BUILT_IN
from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.services import NetworkService
from drillkit.scenario.schema import Scenario


def blind_spots(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    """`baselines` are those of every path."""
    firsts = {each.trial.path: each for each in reversed(baselines)}
    if all(map(_leaves_nothing, firsts.values())):
        advice = "declare the services that it writes to"
        if scenario.services:
            advice = f"an input on which it writes to {listing([*scenario.services])}"
        if scenario.services and not any(x.is_observed for x in scenario.services.values()):
            advice = "have it print its result, since what a container holds is not compared"
        yield Doubt(
            code="nothing-to-compare",
            message="The target had no side effect, stored no state and printed no result, so a "
            "damaged run would look like a good one. Give the graph a checkpointer, "
            f"or {advice}.",
        )
    yield from _unused_services(baselines, scenario)
    yield from _unused_models(baselines, scenario)
    yield from _unused_tools(baselines, scenario)
    yield from _unused_approvals(baselines, scenario)
    for name, spec in scenario.services.items():
        yield from spec.blind_spots(name, baselines)
    yield from leaking_store(baselines)


def _leaves_nothing(run: History) -> bool:
    has_output = run.last.result is not None or any(x.is_result for x in lines_of(run.last))
    return bool(run.last.points) and not (run.effects or run.states or has_output)


def _unused_tools(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    ran = {call.name for each in baselines for call in each.last.tools if call.ended}
    called = sorted(
        ran | {x.path[1:] for each in baselines for x in each.effects if x.method == CALL}
    )
    for name in scenario.effect_tools:
        if name not in called:
            yield Doubt(
                code="tool-unused",
                message=f"The tool {name} is marked as an effect, but no run with no kill called "
                f"it with success. The tools that ran: {', '.join(called) or 'none'}. Give an "
                "input or a model that leads to it, or remove the mark.",
            )


def _unused_approvals(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    has_asked = any(task.ending == "interrupted" for each in baselines for task in each.last.tasks)
    inputs = {each.trial.path.input for each in baselines}
    if any(scenario.target_for(False, x).approvals for x in inputs) and not has_asked:
        yield Doubt(
            code="approval-unused",
            message="The scenario has approvals, but the graph never asked for one. Give an input "
            "or a model that leads to its interrupt, or remove them.",
        )


def _unused_models(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    used = {(call.kind, call.model) for each in baselines for call in each.calls}
    for new in {each.trial.starts_new(0) for each in baselines}:
        serving = {"chat": scenario.model_for(new)[0], "embedding": scenario.embedder_for(new)[0]}
        for kind, name in serving.items():
            if name != BUILT_IN and (kind, name) not in used:
                yield Doubt(
                    code="model-unused",
                    message=f"The target never asked the {kind} model {name}. Check that its "
                    "client takes its address from the environment, pass ${gateway.url} to it "
                    "in target.env, or remove the model.",
                )


def _unused_services(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    used = {attempt.service for each in baselines for attempt in each.attempts}
    used |= {x.behind for name, x in scenario.services.items() if x.behind and name in used}
    for name, spec in scenario.services.items():
        if name not in used:
            if name in scenario.watched_paths:
                hint = f"Check that it writes to {scenario.watched_paths[name]}."
            elif isinstance(spec, NetworkService) and spec.hosts:
                hint = f"Check that it calls {listing(spec.hosts)}, or remove the service."
            else:
                hint = f"Pass ${{{name}.{spec.offers[0]}}} to it in target.env, or remove it."
            message = f"The target never used the service {name}, so its effects go unseen. {hint}"
            yield Doubt(code="service-unused", message=message)
