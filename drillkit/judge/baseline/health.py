"""Reasons why a drill must not pass, whatever its trials show."""

from collections.abc import Iterator, Sequence

from drillkit.common.wording import brief, last_lines
from drillkit.judge.baseline.leftovers import leftover_checkpoint
from drillkit.judge.normalize.rules import wildcard
from drillkit.judge.normalize.view import Subject
from drillkit.records.attempts import Attempt
from drillkit.records.calls import CallEnding
from drillkit.records.history import Ending, History, Life
from drillkit.records.points import node_of
from drillkit.records.verdicts import Doubt
from drillkit.scenario.hosts import suggestion_for
from drillkit.scenario.schema import GATEWAY, Scenario

_OF_A_READ_ONLY_PATH = (
    "Read-only file system",
    "unable to open database file",
    "readonly database",
)

GAVE_UP = Doubt(
    code="search-gave-up",
    message="After a kill, so many effects differ in nothing but their ids that the search for a "
    "consistent renaming gave up. Give such effects a field that tells them apart, or list the "
    "ids under compare.ignore.",
)


def only_lost_time(paused: History, baselines: Sequence[History]) -> bool:
    """A pause that outlasts a timeout or a lease has work done again, as a kill does."""

    def jobs(history: History) -> int:
        return sum(task.is_a_job for task in history.last.tasks)

    has_usual_effects = len(paused.effects) == len(baselines[0].effects)
    return has_usual_effects and jobs(paused) <= max(map(jobs, baselines))


def baseline_failure(history: History, scenario: Scenario) -> Doubt | None:
    """Why nothing can be compared with this run."""
    life, trial = history.last, history.trial
    alone = "With no kill" + " on the new side" * bool(trial.swap)
    alone += ", and other answers from its model" * bool(trial.variants or trial.draw)
    if leftover := leftover_checkpoint(life, scenario):
        return leftover
    if life.ending is Ending.TIMED_OUT:
        message = f"{alone}, the target was still running after {life.seconds:.0f} s"
        message += f": {life.failure}." if life.failure else "."
        advice = " If it needs longer, raise target.timeout."
        return Doubt(code="baseline-failed", message=message + advice, detail=_output(life))
    if life.has_failed:
        message = f"{alone}, the target {life.exit}.{_hint(life, scenario)} Its last output:"
        return Doubt(code="baseline-failed", message=message, detail=_output(life))
    if not life.probe_answered and scenario.target_for(trial.starts_new(0)).has_probe:
        return Doubt(
            code="probe-silent",
            message="The probe never answered, so no node can be seen. The command must start "
            "Python 3.10 or newer, without -I, -E or -S, and must keep PYTHONPATH. For a program "
            "in another language, set `probe: false` under target.",
        )
    if history.failed_checks:
        (name, said), *_ = ((each.name, each.message) for each in history.failed_checks)
        message = f"{alone}, the check {name} fails, so it cannot tell what a kill does. It says:"
        return Doubt(code="check-fails-unkilled", message=message, detail=said)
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
        proposed: list[str] = []
        for address in dict.fromkeys(life.refused):
            if not any(map(expected.fullmatch, (address, address.rpartition(":")[0]))):
                yield _refusal(address, scenario, proposed)


def _refusal(address: str, scenario: Scenario, proposed: list[str]) -> Doubt:
    """Adds the name that it proposes for a service to `proposed`."""
    message = f"The target was refused {address}, which the scenario does not declare."
    lines = f"expect_refused: [{brief(address)}]"
    if suggestion := suggestion_for(address):
        name, host, keys = suggestion
        given = "".join(f"{key}: {value}, " for key, value in keys.items())
        if name == GATEWAY:
            claim = f"model_hosts: [{brief(host)}]"
        else:
            proposed.append(free := scenario.free_name(name, proposed))
            claim = f"services:\n  {free}: {{{given}hosts: [{brief(host)}]}}"
            if scenario.service_named(name).kind == keys["kind"]:
                claim += f"\n# or, if that is {name}, add it to the hosts of {name}"
        lines = f"{claim}\n# or, if it can do without:\n# {lines}"
        return Doubt(code="refused", message=f"{message} To have a stand-in answer:", detail=lines)
    return Doubt(code="refused", message=f"{message} If it can do without, say so:", detail=lines)


def unkilled_doubt(history: History) -> Doubt | None:
    """For a trial whose kill did not happen. Merely not coming to the point is no cause."""
    life, point = history.last, history.trial.kills[len(history.lives) - 1]
    if life.ending is Ending.KILL_MISSED:
        message = f"The kill at {point} did not land: the target {life.exit}."
        return Doubt(code="kill-missed", message=message, detail=_output(life))
    if life.ending is Ending.TIMED_OUT or life.has_failed:
        how = (life.excess or "ran out of time") if life.ending is Ending.TIMED_OUT else life.exit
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


def _hint(life: Life, scenario: Scenario) -> str:
    cannot_write = any(each in life.stderr for each in _OF_A_READ_ONLY_PATH)
    if not cannot_write:
        return max((x.hint_for(life.stderr) for x in scenario.services.values()), default="")
    if scenario.target.has_image:
        return " An image is read-only: list the folders that it writes to under target.volumes."
    return " Only the workspace, the home and the temporary folder can be written to."


def _output(life: Life) -> str:
    return last_lines(life.stderr) or last_lines(life.stdout) or "(it printed nothing)"
