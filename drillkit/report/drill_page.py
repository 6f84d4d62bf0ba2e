"""What the part of a page that tells of one drill needs, beyond its results."""

import functools
import statistics
from collections import Counter

from markupsafe import Markup

from drillkit.common.wording import count, share
from drillkit.records.gate import Entry
from drillkit.records.paths import PathResult
from drillkit.records.results import Finding, Results, TrialResult
from drillkit.report import charts
from drillkit.report.kill_map import KillMap, kill_map
from drillkit.report.timeline import timeline

_MOST_TIMELINES = 12
_BYTES_WORTH_A_CHART = 2000  # Drawing takes longer than many trials do.
_COSTLIEST = 5
_WORST_FIRST = ("fail", "inconclusive", "skipped", "pass")


class DrillPage:
    def __init__(self, results: Results, entry: Entry | None = None) -> None:
        """In a gate's page, which has several drills, `entry` is this one's."""
        self.results = results
        self.prefix = f"{entry.folder}." if entry else ""
        self._excuses = {each.id: each.excuse for each in entry.concerns} if entry else {}
        self._standings = {x.id: x.standing for x in results.past.findings} if results.past else {}
        self.findings = sorted(results.findings, key=lambda x: bool(self._excuses.get(x.id)))
        self.finding_of = {name: x for x in reversed(self.findings) for name in x.trials}

    def tags(self, finding: Finding) -> list[str]:
        flaky = finding.flaky and "flaky: it did not come back cold"
        tags = (
            self._excuses.get(finding.id),
            flaky or self._standings.get(finding.id),
            self.results.swap and f"from the {finding.blame}",
        )
        return [str(each) for each in tags if each]

    def anchor_of(self, trial: TrialResult) -> str:
        """A trial that a finding shows in full is found there, and any other in the table."""
        finding = self.finding_of.get(trial.name)
        is_shown = finding and finding.evidence.trial == trial.name
        return self.prefix + (f"evidence-{finding.id}" if finding and is_shown else trial.name)

    def verdicts_on(self, path: PathResult) -> str:
        own = Counter(each.verdict for each in self.trials if each.path == path.name)
        return ", ".join(f"{number} {verdict}" for verdict, number in own.items()) or "none"

    def timeline(self, finding: Finding) -> Markup | None:
        is_drawn = any(each is finding for each in self.findings[:_MOST_TIMELINES])
        return timeline(finding.evidence) if is_drawn else None

    @functools.cached_property
    def kill_map(self) -> KillMap:
        return kill_map(self.results)

    @property
    def tiles(self) -> list[tuple[str, str]]:
        """Each figure with its caption."""
        results, times = self.results, self.results.recovery_times
        trials, failed = len(results.trials), results.count("fail")
        tiles = [
            (
                f"{failed or results.count('pass'):,} of {trials:,}",
                f"trials {'failed' if failed else 'passed'}",
            ),
            (share(results.coverage), f"of {count(results.points, 'point')} covered"),
            (
                f"{results.compared_effects:,}",
                f"{'effect' if results.compared_effects == 1 else 'effects'} compared",
            ),
        ]
        return tiles + [(f"{statistics.median(times):.2f} s", "median recovery") for _ in times[:1]]

    @property
    def trials(self) -> list[TrialResult]:
        return sorted(self.results.trials, key=lambda each: _WORST_FIRST.index(each.verdict))

    @property
    def costliest(self) -> list[TrialResult]:
        recovered = [each for each in self.results.trials if each.recovery_seconds is not None]
        slowest = sorted(recovered, key=lambda each: -(each.recovery_seconds or 0))
        dearest = sorted(slowest, key=lambda each: (-each.repeated_tokens, -each.repeated_nodes))
        return list({x.name: x for x in (*dearest[:2], *slowest)}.values())[:_COSTLIEST]

    @property
    def trend_chart(self) -> Markup | None:
        past = self.results.past
        return charts.trends(past.drills) if past and len(past.drills) > 1 else None

    @property
    def size_chart(self) -> Markup | str:
        audit = self.results.audit
        is_large = audit and any(field.peak >= _BYTES_WORTH_A_CHART for field in audit.fields)
        return charts.field_sizes(audit) if audit and is_large else ""
