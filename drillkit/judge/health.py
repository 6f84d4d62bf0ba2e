"""Reasons why a drill must not pass, whatever its trials show."""

from collections.abc import Iterator, Sequence

from drillkit.judge.rules import wildcard
from drillkit.judge.view import Subject
from drillkit.records.calls import BUILT_IN, CallEnding
from drillkit.records.history import Attempt, Ending, History, Life
from drillkit.records.points import node_of
from drillkit.records.results import Doubt
from drillkit.records.wording import brief, last_lines, status
from drillkit.scenario.schema import Scenario


def baseline_failure(history: History) -> Doubt | None:
    """Why nothing can be compared with this run."""
    life, trial = history.last, history.trial
    alone = "With no kill" + " on the new side" * bool(trial.swap)
    alone += ", and other answers from its model" * bool(trial.variants or trial.draw)
    if life.ending is Ending.TIMED_OUT:
        message = f"{alone}, the target was still running after {life.seconds:.0f} s."
        advice = " If it needs longer, raise target.timeout."
        return Doubt(code="baseline-failed", message=message + advice, detail=_output(life))
    if life.exit_status != 0:
        message = f"{alone}, the target {status(life.exit_status)}. Its last output:"
        return Doubt(code="baseline-failed", message=message, detail=_output(life))
    if not life.probe_answered:
        return Doubt(
            code="probe-silent",
            message="The probe never answered, so no node can be seen. The command must start "
            "Python 3.10 or newer, without -I, -E or -S, and must keep PYTHONPATH.",
        )
    first_calls = {run.thread: run for run in reversed(life.runs)}.values()
    if not life.tasks and any(run.found_checkpoint for run in first_calls):
        return Doubt(
            code="leftover-checkpoint",
            message="With no kill, the target found a finished thread and ran no node. Remove "
            "the old checkpoints from its folder, or keep its store inside the workspace.",
        )
    return None


def is_unanswered(history: History) -> bool:
    """All that follows a request which the gateway could not answer says nothing of the target."""
    return any(call.ending is CallEnding.UNANSWERED for call in history.calls)


def life_doubts(history: History, scenario: Scenario) -> Iterator[Doubt]:
    for call in history.calls:
        if call.ending is CallEnding.UNANSWERED:
            asker = node_of(call.task) or "the program"
            message = f"A request from {asker} got no answer. {call.problem} It asked:"
            yield Doubt(code="model-unanswered", message=message, detail=call.prompt)
    expected = wildcard(scenario.expect_refused)
    for life in history.lives:
        for problem in life.probe_problems:
            yield Doubt(
                code="probe-problem", message=f"The probe cannot follow the target: {problem}."
            )
        for address in life.refused:
            if not expected.fullmatch(address) and not expected.fullmatch(
                address.rpartition(":")[0]
            ):
                yield Doubt(
                    code="refused",
                    message=f"The target tried to reach {address}, which the scenario does not "
                    "declare, and was refused. Point it at a stand-in under services, or say "
                    "that it can do without:",
                    detail=f"expect_refused: [{brief(address)}]",
                )


def blind_spots(baselines: Sequence[History], scenario: Scenario) -> Iterator[Doubt]:
    first = baselines[0]
    if first.last.points and not (first.effects or first.states or first.last.result is not None):
        yield Doubt(
            code="nothing-to-compare",
            message="The target had no side effect, stored no state and printed no JSON, so a "
            "damaged run would look like a good one. Give the graph a checkpointer, or declare "
            "the services that it writes to.",
        )
    yield from _unused_services(baselines, scenario)
    yield from _unused_models(baselines, scenario)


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
    for name, spec in scenario.services.items():
        if name not in used:
            if spec.kind == "files":
                hint = f"Check that it writes to {spec.path}."
            else:
                hint = f"Pass ${{{name}.{spec.offers[0]}}} to it in target.env, or remove it."
            message = f"The target never used the service {name}, so its effects go unseen. {hint}"
            yield Doubt(code="service-unused", message=message)


def unkilled_doubt(history: History) -> Doubt | None:
    """For a trial whose kill did not happen. Merely not coming to the point is no cause."""
    life, point = history.last, history.trial.kills[len(history.lives) - 1]
    if life.ending is Ending.KILL_MISSED:
        message = f"The kill at {point} did not land: the target {status(life.exit_status)}."
        return Doubt(code="kill-missed", message=message, detail=_output(life))
    if life.ending is Ending.TIMED_OUT or life.exit_status != 0:
        how = "ran out of time" if life.ending is Ending.TIMED_OUT else status(life.exit_status)
        message = f"The target {how} before any kill, although its baselines did not."
        return Doubt(code="failed-unkilled", message=message, detail=_output(life))
    return None


def blind_read_doubt(read: Attempt, extra: Subject) -> Doubt:
    path = extra.where.removeprefix(read.service)
    return Doubt(
        code="blind-read",
        message=f"{extra.operation} was repeated after the pipeline had checked for it with a "
        f"{read.method}, which the stand-in could not answer truly. Give it a route that "
        "remembers what was written to it:",
        detail=f"services:\n  {read.service}:\n    routes:\n"
        f"      - {{path: {brief(path)}, remember: true}}",
    )


def _output(life: Life) -> str:
    return last_lines(life.stderr) or last_lines(life.stdout) or "(it printed nothing)"
