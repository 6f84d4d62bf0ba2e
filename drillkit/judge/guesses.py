"""Damage that is only as sure as a key which `drillkit init` has guessed is a doubt."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from drillkit.common.wording import brief, listing
from drillkit.judge.explain.causes import OF_THE_WHOLE_RUN, Cause
from drillkit.judge.judgement import Damage
from drillkit.records.attempts import TOOL, Attempt
from drillkit.records.history import History
from drillkit.records.results import Kind
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Scenario

APPROVALS = "target.approvals"
RESUME = "target.resume"
RECOVER = "target.server.recover"
START = "target.server.start"

# The first two come of the program's own way to store, however it is told to resume.
_OF_A_WRONG_RESUME = {
    *(OF_THE_WHOLE_RUN - {Cause.UNSAVED_WORK, Cause.NO_CHECKPOINTER, Cause.EMPTY_THREAD}),
    *(Cause.ERROR, Cause.STUCK),
}


class _Guess(NamedTuple):
    key: str
    claim: str
    """In words that follow "that"."""
    change: str
    """The lines for if it is wrong."""


def of_a_tool(name: str) -> str:
    return f"tools.{name}"


def of_a_route(service: str, path: str) -> str:
    return f"services.{service}.routes.{path}"


def of_idempotency(service: str) -> str:
    return f"services.{service}.idempotency"


def set_apart(
    damage: Sequence[Damage], trial: History, scenario: Scenario
) -> tuple[list[Damage], list[Doubt]]:
    """The damage that rests on no guess, and a doubt for each other."""
    sure, doubts = [], []
    for each in damage:
        guesses = (x for x in _grounds_of(each, trial, scenario) if x.key in scenario.guesses)
        if guess := next(guesses, None):
            doubts.append(_doubt(each, guess))
        else:
            sure.append(each)
    return sure, doubts


def guess_notes(scenario: Scenario) -> Iterator[str]:
    """For the guesses under which damage would go unseen."""
    harmless = [of_a_tool(name) for name, x in scenario.tools.items() if x.mark != "effect"]
    for name, spec in scenario.services.items():
        harmless += [of_a_route(name, path) for path in spec.declared_reads]
    if guessed := [key for key in harmless if key in scenario.guesses]:
        yield (
            f"It is only a guess of `drillkit init` that a repeat does no harm for "
            f"{listing(guessed, 12)}. Check each, and delete its line under `guesses:`."
        )


def _grounds_of(damage: Damage, trial: History, scenario: Scenario) -> Iterator[_Guess]:
    if damage.effect:
        yield from _of_an_effect(damage.effect, damage.kind, trial, scenario)
    result = trial.last.result
    if damage.kind is Kind.RESUME_CRASHED and isinstance(result, dict) and "unanswered" in result:
        rule = "{when: WORDS OF THE QUESTION, answer: ANY JSON}"
        yield _Guess(APPROVALS, "these are all the answers", f"target:\n  approvals:\n    - {rule}")
    if damage.cause in _OF_A_WRONG_RESUME:
        yield _Guess(RESUME, "this command resumes the job", "target:\n  resume: COMMAND")
        request = "target:\n  server:\n    {}: {{path: /PATH}}"
        yield _Guess(RECOVER, "this request takes a job up again", request.format("recover"))
        if damage.kind is Kind.RESUME_CRASHED:
            yield _Guess(START, "a client would send these again", request.format("recover"))


def _of_an_effect(
    effect: Attempt, kind: Kind, trial: History, scenario: Scenario
) -> Iterator[_Guess]:
    service = effect.service
    if service == TOOL:
        name = effect.path.removeprefix("/")
        mark = "{mark: read-only, stub: true}" if name in scenario.stubs else "read-only"
        change = f"tools:\n  {name}: {mark}  # or idempotent"
        yield _Guess(of_a_tool(name), f"a call of {name} is an effect", change)
    prefix = of_a_route(service, "")
    for key in (each for each in scenario.guesses if each.startswith(prefix)):
        if effect.method == "POST" and fnmatchcase(effect.path, path := key.removeprefix(prefix)):
            route = f"{{path: {brief(path)}, method: POST, read: true}}"
            change = f"services:\n  {service}:\n    routes:\n      - {route}"
            yield _Guess(key, f"POST {path} writes", change)
    keys = [each.key for each in trial.effects if each.service == service]
    is_repeated = kind is Kind.DUPLICATE_EFFECT and effect.key and keys.count(effect.key) > 1
    if is_repeated and not scenario.service_named(service).honours_keys:
        change = f"services:\n  {service}:\n    idempotency: stripe  # or ietf"
        yield _Guess(of_idempotency(service), f"{service} ignores idempotency keys", change)


def _doubt(damage: Damage, guess: _Guess) -> Doubt:
    """Its message is the same for all damage that rests on this guess, so that it is said once."""
    place = f" in {damage.node}" if damage.node and damage.cause not in OF_THE_WHOLE_RUN else ""
    subject = f" ({damage.subject})" if damage.subject else ""
    return Doubt(
        code="rests-on-guess",
        message=f"A kill led to what is damage only if {guess.claim}, which `drillkit init` has "
        f"guessed. If so, delete `{guess.key}` under `guesses:`, and the drill fails with the "
        "cause and the fix. If not, write:",
        detail=f"{guess.change}\n# One kill led to {damage.kind}{place}{subject}.",
    )
