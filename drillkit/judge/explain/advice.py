"""Fits a cause's advice to the target, and to the effect that was damaged."""

import re
from typing import NamedTuple

from drillkit.common.wording import brief
from drillkit.frameworks import framework_named
from drillkit.judge.explain.causes import ADVICE, OF_A_LOST_JOB, OF_THE_WHOLE_RUN, Cause
from drillkit.judge.explain.circumstances import Circumstances, is_named_like_a_read
from drillkit.judge.explain.jobs import advice_on_a_lost_job, on_repeats_of_a_job, why_it_came_again
from drillkit.judge.explain.remedies import remedy
from drillkit.judge.judgement import Damage
from drillkit.probe.adapters import Usage
from drillkit.records.advice import STABLE, Advice
from drillkit.records.attempts import CALL, FILE, KEY, ROW, Attempt
from drillkit.records.results import Kind

_SAFE_TO_REPEAT = {
    FILE: "write the whole file under a fixed name",
    ROW: f"insert the row with ON CONFLICT DO NOTHING, under a unique key {STABLE}",
    CALL: f"let the tool tell a repeat by an argument {STABLE}",
}
_GAP = re.compile(r"\{(\w+)\}")
_METADATA = {"host": "its host", "headers": "a header", "mode": "the file's mode"}
_EXPIRY_APART = Advice(
    "The key has its usual content, but whether it expires has changed. The kill came between "
    "its write and its EXPIRE.",
    "Write a key and its expiry in one command, transaction or script.",
)
_CHANGED_TWICE = Advice(
    "The process died after {node} had changed the file, and before its result was stored. "
    "The resume ran {node} again, and changed the file on top of what was there.",
    f"Give each change an id {STABLE}. Write it together with the change, and skip a change whose "
    "id is there. If {node} never reads the file, look for a value that it makes anew.",
)
_CURED_BY_A_KEY = (Cause.NO_KEY, Cause.BEFORE_INTERRUPT, Cause.OUTSIDE_GRAPH, Cause.UNSAVED_WORK)


class Counsel(NamedTuple):
    why: str
    fix: str
    guard: str = ""
    declaration: str = ""


def counsel(damage: Damage, case: Circumstances) -> Counsel:
    special = damage.manner.advice if damage.manner else _for_the_effect(damage, case)
    if damage.cause in OF_A_LOST_JOB:  # The setting is at fault, whatever has struck.
        special = advice_on_a_lost_job(damage.cause, case.trial) or ADVICE[damage.cause]
    advice = special or _for_the_target(damage.cause, case)
    why, fix = _filled(advice, case, damage.node, damage.effect)
    if damage.kind is Kind.DUPLICATE_EFFECT or damage.cause is Cause.VALUE_REWRITTEN:
        why = f"{why} {why_it_came_again(case.trial)}".strip()
    if damage.cause in (Cause.NO_KEY, Cause.KEY_CHANGED) and damage.node:
        fix = f"{fix} {on_repeats_of_a_job(case.trial)}".strip()
    guard = "" if special else remedy(damage, case)
    usual = Counsel(why, fix, guard, damage.declaration)
    if damage.effect and case.is_unkeyed_repeat(damage) and not damage.effect.counts_once:
        return _if_it_is_harmless(usual, damage.cause, damage.effect, case)
    return usual


def on_restarting(cause: Cause, case: Circumstances) -> Advice:
    return _filled(_for_the_target(cause, case), case, None, None)


def _for_the_target(cause: Cause, case: Circumstances) -> Advice:
    is_of_resuming = cause in OF_THE_WHOLE_RUN and cause is not Cause.UNSAVED_WORK
    if is_of_resuming and case.is_resumed_by_drillkit:
        return ADVICE[cause]._replace(fix="{resume}")
    return ADVICE[cause]


def _filled(
    advice: Advice, case: Circumstances, node: str | None, effect: Attempt | None
) -> Advice:
    run = next((run for life in case.trial.lives for run in life.runs), None)
    usage = Usage(
        case.is_resumed_by_drillkit,
        case.takes_several_inputs,
        case.saves_asynchronously,
        run.durability if run else None,
    )
    words = framework_named(case.framework).advice_for(usage)
    facts = {
        "node": node or "the program",
        "step": words.step,
        "saver": run.saver if run else "The checkpointer",
        "resume": words.resume,
        "same_thread": words.same_thread,
        "store_at_once": words.store_at_once,
        "under_durability": words.mode and f" {words.mode}",
        "nor_durability": words.on_repeats and f" {words.on_repeats}",
        "on_draining": words.on_draining and f" {words.on_draining}",
        "begins_again": "agent began anew"
        if framework_named(case.framework).has_turns
        else "graph began at its first node",
        "asks": words.asks,
        "on_call_ids": words.on_call_ids and f" {words.on_call_ids}",
        "on_asking_again": "Use"
        if words.on_call_ids
        else f"Ask the model in one {words.step} and act in the next, with",
        "on_failing": words.on_failing,
        "same_request": "with the same path and body"
        if effect and effect.counts_once
        else "under the same idempotency key",
        "make_safe": _safe_to_repeat(effect, case),
    }
    # Not by str.format, since the advice of another package may have braces of its own.
    return Advice(*(_GAP.sub(lambda gap: str(facts.get(gap[1], gap[0])), x) for x in advice))


def _safe_to_repeat(effect: Attempt | None, case: Circumstances) -> str:
    if effect and effect.counts_once:
        return f"have all that it sends be {STABLE}"
    usual = f"give it an idempotency key {STABLE}"
    if not effect:
        return usual
    return case.service_of(effect).safe_to_repeat or _SAFE_TO_REPEAT.get(effect.method, usual)


def _for_the_effect(damage: Damage, case: Circumstances) -> Advice | None:
    """Where the cause's own advice would mislead."""
    effect, cause = damage.effect, damage.cause
    if not effect:
        return None
    if own := case.service_of(effect).explains(effect, cause):
        return own
    if cause is Cause.FILE_REWRITTEN and case.is_changed_in_place(effect):
        return _CHANGED_TWICE
    if cause is Cause.NO_KEY and (own := case.service_of(effect).on_repeats):
        return own
    if effect.counts_once and cause is Cause.TOOL_IN_FLIGHT:
        return Advice(
            "The resume ran {node} again, and called the tool with other arguments. A tool that is "
            "marked `idempotent` counts once only for the same arguments.",
            f"Have its arguments be {STABLE}.",
        )
    if effect.counts_once and cause in (Cause.NO_KEY, Cause.KEY_CHANGED, Cause.KEY_IGNORED):
        return Advice(
            "The request was applied, but the process died before the result of {node} was stored. "
            "The resume ran {node} again, and sent it with another path or other content.",
            f"A {effect.method} needs no key: the same one twice does no harm. Have its path and "
            f"its body be {STABLE}, not from a new uuid or the clock.",
        )
    if cause is Cause.KEY_IGNORED and case.service_of(effect).honours_keys:
        same_key = "The resume repeated the request under the same idempotency key, but"
        if name := case.metadata_under_one_key(effect):
            return _kept_in_memory(f"{same_key} {_METADATA.get(name, name)} had changed.")
        return Advice(
            f"{same_key} at another path, and this service keeps keys for each path.",
            f"Make the whole request repeatable: its path too must be {STABLE}.",
        )
    is_changed = (damage.kind, cause) == (Kind.CHANGED_EFFECT, Cause.NOT_REPEATABLE)
    if effect.method == KEY and case.changed_metadata(effect):
        return _EXPIRY_APART
    if is_changed and (name := case.changed_metadata(effect)):
        return _kept_in_memory(f"Only {_METADATA.get(name, name)} has changed.")
    return None


def _kept_in_memory(symptom: str) -> Advice:
    return Advice(
        symptom + " That points at a value that an earlier {step} kept in memory, as on a client, "
        "in a global or in the umask. The resumed process skipped that {step}, and lacks it.",
        "Keep the value in the state, and have {node} apply it each time that it writes.",
    )


def _if_it_is_harmless(
    usual: Counsel, cause: Cause, repeat: Attempt, case: Circumstances
) -> Counsel:
    """The real service may tell the repeat by a field, or change nothing for such a request."""
    service = f"services:\n  {repeat.service}:\n"
    if field := case.steady_key_field(repeat):
        advice = (
            f"Both requests have the same `{field}`. If the real service tells a repeat by that, "
            "name it as the service's `idempotency_field`."
        )
        lines = f"{service}    idempotency_field: {brief(field, 1000)}"
    elif case.may_only_read(repeat) and is_named_like_a_read(repeat):
        advice = "By its name this POST may only read. If so, give its route `read: true`."
        route = f"{{method: POST, path: {brief(repeat.path, 1000)}, read: true}}"
        lines = f"{service}    routes:\n      - {route}"
    elif case.may_only_read(repeat) and cause in (*_CURED_BY_A_KEY, Cause.ONLY_AFTER_KILL):
        return usual._replace(
            fix=f"{usual.fix} If this POST only reads, give its route `read: true`."
        )
    else:
        return usual
    if cause in OF_THE_WHOLE_RUN:  # The finding stands for other effects too.
        return usual._replace(fix=f"{usual.fix} {advice}")
    otherwise = usual.fix[0].lower() + usual.fix[1:]
    return usual._replace(fix=f"{advice} If not, {otherwise}", declaration=lines)
