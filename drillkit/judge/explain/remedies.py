"""For each cause, the calls of drillkit's guard that remove it."""

from drillkit.frameworks import framework_named
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.judge.judgement import Damage
from drillkit.records.history import History
from drillkit.scenario.schema import Scenario

_KEY = '`guard.key("name")` is the same in every process.'
_EFFECT = (
    '`guard.effect("name", request, send)` stores the request first, and sends that one under a '
    "stable key."
)
_ONCE = '`guard.once("name", send)` never sends twice, and says when it may have been sent.'
_RUN = "`guard.run(graph, INPUT, config)` starts or resumes, with durability sync."
_LAYERS = (
    '`Guard(name, Setup(Model(name, context_tokens=...)), on_misfit="restart")` makes `guard.run` '
    "check the thread against the new model first."
)
_MANIFEST = (
    "`guard.record.decided(...)` and `guard.record.progress(...)` write down where the work "
    "stands; put `guard.record.manifest()` in the prompt."
)
_COHERENCE = (
    "`guard.record.reason(tool, arguments, why)` logs each call, and `Guard(summarise=...)` holds "
    "a run that the new model reads otherwise."
)
_INDEX = "`inspect_index(rows, embed)` tells an index that is foreign or half rebuilt."
_ANCHORS = f"`guard.record.recall(search, fetch)` keeps the notes in use. {_INDEX}"
_CONTRACT = (
    "Drill with `guard.run`, and give the contract.json to `Guard(contract=...)`: it restarts runs "
    "at the unsafe boundaries."
)

_BY_CAUSE = {
    **dict.fromkeys((Cause.NO_KEY, Cause.KEY_CHANGED, Cause.BEFORE_INTERRUPT), _KEY),
    **dict.fromkeys((Cause.ROW_REWRITTEN, Cause.STORE_REWRITTEN, Cause.OUTSIDE_GRAPH), _KEY),
    **dict.fromkeys((Cause.KEY_CONFLICT, Cause.ASKED_AGAIN, Cause.REDECIDED), _EFFECT),
    **dict.fromkeys((Cause.SKIPPED, Cause.NOT_REPEATABLE), _EFFECT),
    **dict.fromkeys((Cause.MAIL_IN_FLIGHT, Cause.KEY_IGNORED, Cause.TOOL_IN_FLIGHT), _ONCE),
    **dict.fromkeys((Cause.INPUT_AGAIN, Cause.EMPTY_THREAD, Cause.STOPPED_EARLY), _RUN),
    **dict.fromkeys((Cause.UNSAVED_WORK, Cause.JOB_LOST, Cause.NO_CHECKPOINTER), _RUN),
    **dict.fromkeys((Cause.OLD_STATE, Cause.NEEDS_REVIEW), _CONTRACT),
    Cause.PROVIDER_REFUSED: _LAYERS,
}


def remedy(damage: Damage, case: Circumstances) -> str:
    """Empty where the guard has nothing to add."""
    calls, effect = _for_the_cause(damage, case.trial, case.expectation.scenario), damage.effect
    misfits = (
        not framework_named(case.framework).has_guard,
        # It would take a later message for the same job.
        calls == _RUN and (case.takes_several_inputs or case.is_resumed_by_drillkit),
        calls == _EFFECT and effect and not case.service_of(effect).has_routes,
        calls == _KEY and effect and effect.counts_once,
    )
    if any(misfits):
        return ""
    return (
        calls.replace("`guard.run(", "`await guard.arun(") if case.saves_asynchronously else calls
    )


def _for_the_cause(damage: Damage, history: History, scenario: Scenario) -> str:
    swap = scenario.swap
    if swap and damage.cause is Cause.HALF_MIGRATED:
        return _INDEX if swap.embeddings.changes_model else _CONTRACT
    if swap and damage.cause is Cause.MIXED_STATE:
        if swap.embeddings.changes_model:
            return _ANCHORS
        if not swap.changes_model:
            return _CONTRACT
        repeatable = [(x.service, x.path) for x in history.effects if x.counts_once]
        return _COHERENCE if len(set(repeatable)) < len(repeatable) else _MANIFEST
    if damage.cause is Cause.NOT_REPEATABLE and damage.node is None:
        return ""
    return _BY_CAUSE.get(damage.cause, "")
