"""The swap map: a grade for each boundary. And the contract that it makes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from drillkit.common.wording import listing
from drillkit.judge.judgement import Judgement
from drillkit.records.history import History
from drillkit.records.points import Point, PointKind
from drillkit.records.results import Results, TrialResult
from drillkit.records.swaps import Boundary, Contract, Grade, SwapMap, Term, Versions
from drillkit.records.verdicts import Verdict
from drillkit.scenario.keys.swap import BUILD_KEYS, Change
from drillkit.scenario.schema import Scenario

_ASKING = (PointKind.ASKED, PointKind.STREAMING)


def boundary(
    name: str,
    nodes: tuple[str, ...],
    controls: Sequence[TrialResult],
    swaps: Sequence[Judgement],
    declared_unsafe: bool,
) -> Boundary:
    def grade_of(way: str) -> Grade | None:
        return Grade.worst(
            x.result.grade for x in swaps if x.result.grade and _way(x.result) == way
        )

    grade = Grade.worst(each.result.grade for each in swaps if each.result.grade)
    telling = [each for each in swaps if grade and each.result.grade is grade]
    worst = min(telling, key=lambda each: (not each.damage, not each.departure), default=None)
    verdicts = [Verdict(each.verdict) for each in controls if each.verdict != "skipped"]
    return Boundary(
        name=name,
        nodes=nodes,
        grade=grade or Grade.UNKNOWN,
        reason=worst.reason if worst else "No swap was tried here.",
        restarted=any(each.result.restarted_by_guard for each in swaps),
        declared_unsafe=declared_unsafe,
        control=Verdict.worst(verdicts).value if verdicts else None,
        hot=grade_of("hot"),
        killed=grade_of("killed"),
        inside=grade_of("inside"),
        departure=worst.departure if worst else None,
    )


def _way(trial: TrialResult) -> str:
    if trial.swap == "hot":
        return "hot"
    is_inside = len(trial.kills) > 1 or Point.parse(trial.kills[0]).kind in _ASKING
    return "inside" if is_inside else "killed"


def swap_map(
    scenario: Scenario, old: History, new: History, boundaries: Sequence[Boundary]
) -> SwapMap:
    assert scenario.swap
    return SwapMap(
        change=listing(list(_changes(scenario))),
        old=_versions(scenario, old),
        new=_versions(scenario, new),
        owner=scenario.swap.owner,
        boundaries=tuple(boundaries),
    )


def joined(maps: Sequence[SwapMap]) -> SwapMap:
    """One map for all paths. A boundary is as bad as on the worst path that tried it."""
    by_name = defaultdict(list)
    for each in (boundary for chart in maps for boundary in chart.boundaries):
        by_name[each.name].append(each)
    return maps[0].model_copy(update={"boundaries": tuple(map(_worst, by_name.values()))})


def _worst(boundaries: Sequence[Boundary]) -> Boundary:
    tried = [x for x in boundaries if x.hot or x.was_resumed] or boundaries
    controls = [Verdict(each.control) for each in boundaries if each.control]
    facts: dict[str, object] = {
        way: Grade.worst(filter(None, (getattr(each, way) for each in tried)))
        for way in ("hot", "killed", "inside")
    }
    facts["control"] = Verdict.worst(controls).value if controls else None
    facts["restarted"] = any(each.restarted for each in tried)
    facts["nodes"] = tuple(dict.fromkeys(node for each in boundaries for node in each.nodes))
    return max(tried, key=lambda each: list(Grade).index(each.grade)).model_copy(update=facts)


def _changes(scenario: Scenario) -> Iterator[str]:
    swap = scenario.swap
    assert swap
    for what, change in (("model", swap), ("embeddings", swap.embeddings)):
        if change.changes_model:
            yield f"{what} {change.old} to {change.new}"
    if parts := [*(key for key in BUILD_KEYS if getattr(swap, key)), *swap.env]:
        yield f"a new {listing(parts)}"


def _versions(scenario: Scenario, alone: History) -> Versions:
    new = alone.trial.starts_new(0)
    (model, chat), (embedder, embedding) = scenario.model_for(new), scenario.embedder_for(new)
    kinds = {call.kind for call in alone.calls}
    target, builds = scenario.target_for(new), scenario.swap.builds if scenario.swap else Change()
    return Versions(
        model=chat.name or model if "chat" in kinds else "",
        embeddings=embedding.name or embedder if "embedding" in kinds else "",
        prompt=_digest(call.instructions for call in alone.calls),
        tools=_digest(call.tools for call in alone.calls),
        graph=_digest(run.shape for run in alone.last.runs),
        image=target.image or "",
        build=(builds.new if new else builds.old) or "",
        guard=next((run.fingerprint for run in alone.last.runs if run.fingerprint), None),
    )


def _digest(parts: Iterable[str]) -> str:
    text = " ".join(sorted(set(filter(None, parts))))
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]


def contract(results: Results) -> Contract:
    """It vouches for no boundary that the drill, or the scenario, has a doubt about."""
    swap = results.swap
    assert swap

    def term(each: Boundary) -> Term:
        grade = each.grade
        if each.declared_unsafe or each.restarted or each.control == "fail":
            grade = Grade.RESTART
        elif (results.doubts or not each.was_resumed) and grade in (Grade.SAFE, Grade.REVIEW):
            grade = Grade.UNKNOWN
        return Term(name=each.name, nodes=each.nodes, grade=grade)

    return Contract(
        scenario=results.scenario,
        owner=swap.owner,
        drilled=results.started,
        verdict=results.verdict,
        old=swap.old,
        new=swap.new,
        boundaries=tuple(map(term, swap.boundaries)),
    )
