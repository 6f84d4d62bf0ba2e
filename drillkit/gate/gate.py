"""Drills every scenario under some paths, and gives one verdict."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from drillkit.common.errors import SetupError
from drillkit.common.wording import count, listing
from drillkit.drill.commit import commit_of
from drillkit.drill.delivery import delivering
from drillkit.gate.discovery import Found, find_scenarios
from drillkit.gate.drills import Drills
from drillkit.gate.folder import GateFolder, open_gate_folder
from drillkit.gate.ruling import Known, Rules
from drillkit.gate.twins import names_for_twins, names_of
from drillkit.options import Options
from drillkit.records.events import Listener
from drillkit.records.gate import Entry, Gate, Status
from drillkit.records.progress import GateProgress
from drillkit.records.results import Results
from drillkit.scenario.policy import Policy, load_policy, usual_policy
from drillkit.store.folder import GATE, RESULTS, ResultFolder
from drillkit.workers.ctrl_c import stopping_afterwards

_WORST_FIRST = get_args(Status)
_IN_WORDS = {
    "fail": "failed",
    "error": "could not be drilled",
    "inconclusive": "could not be settled",
    "pass": "passed",
}


@dataclass(frozen=True)
class Terms:
    paths: Sequence[Path]
    policy: Path | None = None
    """By default drillkit-policy.yaml, if the current folder has one."""
    since: Path | None = None
    """An earlier result, whose findings do not fail."""
    untried_first: bool = False


class GateInterrupted(KeyboardInterrupt):
    """The gate has cleared up, and has reported what it had found so far."""

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self.gate = gate


def run_gate(
    terms: Terms, options: Options, listen: Listener, report: Callable[[Gate], object]
) -> Gate:
    """Stores gate.json in `options.out`, and each scenario's results in a folder below that.

    Until `report` has returned, Ctrl-C reports an inconclusive gate and raises `GateInterrupted`.
    """
    with open_gate_folder(options) as folder:
        run = _Run(terms, options, folder, listen)

        def published(gate: Gate) -> Gate:
            with delivering(gate, options.out), stopping_afterwards():
                folder.save(gate)
                report(gate)
            return gate.stored_in(options.out)

        try:
            run.drill_all()
            gate = published(run.concluded())
        except KeyboardInterrupt:
            run.begin()
            raise GateInterrupted(published(run.cut_short())) from None
        # What kept a scenario from its drill may be mended, and the gate then go on.
        if all(entry.status != "error" for entry in gate.entries):
            folder.mark_finished()
        return gate


class _Run:
    def __init__(
        self, terms: Terms, options: Options, folder: GateFolder, listen: Listener
    ) -> None:
        self._terms, self._options, self._started = terms, options, datetime.now(UTC)
        self._folder = folder
        try:
            known = _known(terms.since, options.out, folder.unfinished)
        finally:  # The earlier result may be the one in this folder.
            folder.forget_earlier_gate()
        self._policy_file = terms.policy or usual_policy()
        policy = load_policy(self._policy_file) if self._policy_file else Policy()
        self._rules = Rules(policy, self._started.date(), known)
        self._drills = Drills(options, folder, self._rules, listen, terms.untried_first)
        self._found = Found([], [])
        self._names: dict[Path, str] = {}

    def begin(self) -> None:
        self._folder.begin(self._rules.known)

    def drill_all(self) -> None:
        self._found = find_scenarios(self._terms.paths)
        self.begin()
        self._names = names_of(self._found.scenarios)
        twins = names_for_twins(self._names)
        for file in self._found.scenarios:
            self._drills.run(file, twins.get(file))

    def concluded(self) -> Gate:
        files, twins = self._found.scenarios, names_for_twins(self._names)
        entries = [
            self._drills.entries.get(file) or _not_reached(file, (self._names | twins).get(file))
            for file in files
        ]
        entries.sort(key=lambda each: _WORST_FIRST.index(each.status))
        commits = {commit_of(file.parent) for file in files[:1] + files[-1:]}
        return Gate(
            status=entries[0].status if entries else "inconclusive",
            reason=_tally(entries) if entries else _nothing_under(self._terms.paths),
            seed=self._options.seed,
            commit=commits.pop() if len(commits) == 1 else "",
            started=self._started,
            seconds=round((datetime.now(UTC) - self._started).total_seconds(), 2),
            entries=tuple(entries),
            waivers=tuple(self._rules.waiver_uses(entries)),
            notes=tuple(self._notes([*twins.values()])),
        )

    def cut_short(self) -> Gate:
        gate = self.concluded()
        return gate.model_copy(
            update={
                "status": "inconclusive",
                "reason": "The gate was interrupted." + f" {gate.reason}" * bool(gate.entries),
                # A drill that was still to come might have needed them.
                "waivers": tuple(each for each in gate.waivers if each.state != "unused"),
            }
        )

    def _notes(self, twins: Sequence[str]) -> Iterator[str]:
        if policy := self._policy_file:
            yield f"The policy is {policy}."
        if twins:
            yield (
                f"Scenarios that share a name were drilled as {listing(twins)}. Give each a "
                "`name:` of its own, or their findings have other ids when drilled alone."
            )
        if strangers := [x for x in self._rules.policy.scenarios if x not in self._names.values()]:
            yield f"The policy has limits for {listing(strangers)}, which this gate did not drill."
        passed_over = self._found.passed_over
        if others := [str(x) for x in passed_over if not policy or x.resolve() != policy.resolve()]:
            yield f"These have no `target:` section, and were passed over: {listing(others, 6)}."


def _known(earlier: Path | None, out: Path, unfinished: GateProgress | None) -> Known:
    if not earlier:
        return ()
    # What it has stored there since holds its own findings, which must not excuse themselves.
    if unfinished and earlier.resolve() in _own_results(out.resolve(), unfinished):
        return unfinished.known
    match ResultFolder.load_from(earlier):
        case Gate() as gate:
            return {(entry.scenario, x.id) for entry in gate.entries for x in entry.concerns}
        case Results() as results:
            # Also remarks that failed nothing then: a drill alone knows no policy.
            remarks = results.audit.remarks if results.audit else ()
            ids = [*(x.id for x in results.findings), *(x.id for x in remarks)]
            return {(results.scenario, each) for each in ids}
    raise SetupError(f"{earlier} holds no results of a gate or a drill")


def _own_results(out: Path, gate: GateProgress) -> set[Path]:
    drills = [out / name for name in gate.folders]
    return {out, out / GATE, *drills, *(each / RESULTS for each in drills)}


def _not_reached(file: Path, name: str | None) -> Entry:
    reason = "The gate was interrupted before this scenario had a verdict."
    return Entry(scenario=name or str(file), file=str(file), status="inconclusive", reason=reason)


def _nothing_under(paths: Sequence[Path]) -> str:
    return f"No scenario was found under {listing([*map(str, paths)])}, so nothing was tested."


def _tally(entries: Sequence[Entry]) -> str:
    tally = Counter(each.status for each in entries)
    if len(tally) == 1:
        return f"{count(len(entries), 'scenario')} {_IN_WORDS[entries[0].status]}."
    parts = [f"{number} {_IN_WORDS[status]}" for status, number in tally.items()]
    return f"Of {len(entries)} scenarios, {listing(parts)}."
