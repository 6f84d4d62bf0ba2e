"""Holds a drill's results to the policy. Pure."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from drillkit.common.wording import count, listing, share
from drillkit.drill.verdict import under_policy
from drillkit.records.gate import Concern, Entry, WaiverUse
from drillkit.records.reach import Reach
from drillkit.records.results import Results
from drillkit.records.verdicts import Doubt
from drillkit.report.covers import covers
from drillkit.scenario.policy import Limits, Policy, Waiver

Known = Collection[tuple[str, str]]
"""The ids that an earlier result had, each after its scenario's name."""


@dataclass(frozen=True)
class Rules:
    policy: Policy
    today: date
    known: Known = ()

    def entry(
        self, results: Results, file: str, folder: str, limits: Limits | None = None
    ) -> Entry:
        concerns = [
            *(
                each.model_copy(update={"excuse": self._excuse(results.scenario, each.id)})
                for each in _damage(results)
            ),
            *_breaches(results, limits or self.policy.limits_for(results.scenario)),
        ]
        verdict, reason = under_policy(results, concerns)
        return Entry(
            scenario=results.scenario,
            file=file,
            status=verdict.value,
            reason=reason,
            folder=folder,
            seconds=results.seconds,
            trials=len(results.trials),
            coverage=results.coverage,
            covers=covers(results),
            concerns=tuple(sorted(concerns, key=lambda each: bool(each.excuse))),
            doubts=tuple(map(_with_its_detail, results.doubts)),
            notes=results.notes,
        )

    def unfinished_entry(self, results: Results, file: str, folder: str) -> Entry:
        """Half a drill is held to no limit, and gets no verdict."""
        entry = self.entry(results, file, folder, Limits())
        return entry.model_copy(update={"status": "inconclusive", "reason": results.reason})

    def waiver_uses(self, entries: Sequence[Entry]) -> Iterator[WaiverUse]:
        met = [(entry.scenario, each.id) for entry in entries for each in entry.concerns]
        for waiver in self.policy.waivers:
            is_used = any(_covers(waiver, *each) for each in met)
            yield WaiverUse(
                **waiver.model_dump(exclude={"scenario"}),
                state="expired" if waiver.expires < self.today else "used" if is_used else "unused",
            )

    def _excuse(self, scenario: str, id: str) -> Literal["waived", "known"] | None:
        """A waiver that has run out is a promise not kept, however old the finding is."""
        if own := [each for each in self.policy.waivers if _covers(each, scenario, id)]:
            return "waived" if any(each.expires >= self.today for each in own) else None
        return "known" if (scenario, id) in self.known else None


def _damage(results: Results) -> Iterator[Concern]:
    standings = {x.id: x.standing for x in results.past.findings} if results.past else {}
    for finding in results.findings:
        yield Concern(
            source="finding",
            title=finding.title,
            standing=standings.get(finding.id),
            **finding.model_dump(include={"id", "what", "fix", "replay", "declaration"}),
            code=finding.source,
        )
    for each in results.audit.remarks if results.audit else ():
        if each.fails_gate:
            yield Concern(
                id=each.id, source="remark", title=each.title, what=each.evidence, fix=each.remedy
            )


def _with_its_detail(doubt: Doubt) -> str:
    return "\n".join([" ".join(doubt.message.splitlines()), *doubt.detail.splitlines()])


def _covers(waiver: Waiver, scenario: str, id: str) -> bool:
    return waiver.id == id and waiver.scenario in (None, scenario)


def _breaches(results: Results, limits: Limits) -> Iterator[Concern]:
    def breach(key: str, title: str, what: str, fix: str) -> Concern:
        return Concern(id=key, source="policy", title=title, what=what, fix=fix)

    if not results.trials:
        return
    if results.coverage < limits.min_coverage:
        yield breach(
            "min_coverage",
            "too little coverage",
            f"Kills covered {share(results.coverage)} of the points, and the policy asks for "
            f"{limits.min_coverage * 100:g}%.",
            "Raise --kills or --budget, or pass --all.",
        )
    if limits.min_reach and (gaps := [*_gaps(results.reach or Reach(), limits.min_reach)]):
        yield breach(
            "min_reach",
            "too little reach",
            f"The policy asks that {limits.min_reach * 100:g}% of the nodes and tools be reached, "
            f"but {listing(gaps)}.",
            "Give an input or a model that leads there, or lower `min_reach` for this scenario.",
        )
    slowest = max(results.trials, key=lambda trial: trial.recovery_seconds or 0)
    if limits.max_recovery and (seconds := slowest.recovery_seconds or 0) > limits.max_recovery:
        yield breach(
            "max_recovery",
            "slow recovery",
            f"The resume after {slowest.title} took {seconds:g} s, and the policy allows "
            f"{limits.max_recovery:g} s.",
            "Split slow nodes, and keep slow set-up out of the way of a resume.",
        )
    dearest, most = max(results.trials, key=lambda x: x.repeated_tokens), limits.max_repeated_tokens
    if most is not None and dearest.repeated_tokens > most:
        yield breach(
            "max_repeated_tokens",
            "repeated model cost",
            f"After {dearest.title}, {dearest.repeated_tokens:,} tokens were spent again, and the "
            f"policy allows {most:,}.",
            'Give each model call a node of its own, and run with durability="sync".',
        )
    restarted = [trial.title for trial in results.trials if trial.restart_cause]
    if limits.max_restarts is not None and len(restarted) > limits.max_restarts:
        yield breach(
            "max_restarts",
            "restarts in place of resumes",
            f"The run began again after {listing(restarted, 2)}, and the policy allows "
            f"{count(limits.max_restarts, 'restart')}.",
            "Take the run up where it was stored. The drill's note or finding says how.",
        )


def _gaps(reach: Reach, least: float) -> Iterator[str]:
    if not reach.lists_nodes:
        yield "the target does not say which nodes it has"
    for noun, names in (("node", reach.nodes), ("tool", reach.tools)):
        if names.share < least:
            yield f"it missed {count(len(names.missed), noun)} ({listing(names.missed, 8)})"
