"""Drills every scenario under some paths, and gives one verdict."""

import dataclasses
import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from drillkit.engine.commit import commit_of
from drillkit.engine.drill import run_drill
from drillkit.engine.options import Options
from drillkit.engine.scrub import without_secrets
from drillkit.gate.discovery import Found, find_scenarios
from drillkit.gate.ruling import Known, Rules
from drillkit.gate.twins import names_for_twins
from drillkit.records.errors import SetupError
from drillkit.records.events import Listener
from drillkit.records.gate import Entry, Gate, Status
from drillkit.records.results import Results
from drillkit.records.wording import count, listing
from drillkit.scenario.load import load_project
from drillkit.scenario.policy import Limits, Policy, load_policy, usual_policy
from drillkit.scenario.schema import Project
from drillkit.store.database import Database
from drillkit.store.folder import HISTORIES, ResultFolder, folder_name
from drillkit.store.logbook import Logbook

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


def run_gate(terms: Terms, options: Options, listen: Listener = lambda _: None) -> Gate:
    """Stores gate.json in `options.out`, and each scenario's results in a folder below that."""
    started, folder = datetime.now(UTC), ResultFolder(options.out)
    try:
        known = _known_from(terms.since) if terms.since else ()
    finally:  # The earlier result may be the one in this folder.
        folder.forget_earlier_gate()
    policy = terms.policy or usual_policy()
    rules = Rules(load_policy(policy) if policy else Policy(), started.date(), known)
    found, drills = find_scenarios(terms.paths), _Drills(terms, options, rules, listen)
    options.out.mkdir(parents=True, exist_ok=True)
    twins = names_for_twins(found.scenarios)
    entries = [drills.run(file, twins.get(file)) for file in found.scenarios]
    entries.sort(key=lambda each: _WORST_FIRST.index(each.status))
    commits = {commit_of(file.parent) for file in found.scenarios[:1] + found.scenarios[-1:]}
    gate = Gate(
        status=entries[0].status if entries else "inconclusive",
        reason=_reason(entries, terms.paths),
        seed=options.seed,
        commit=commits.pop() if len(commits) == 1 else "",
        started=started,
        seconds=round((datetime.now(UTC) - started).total_seconds(), 2),
        entries=tuple(entries),
        waivers=tuple(rules.waiver_uses(entries)),
        notes=tuple(_notes(drills.names, [*twins.values()], found, rules.policy, policy)),
    )
    folder.save_gate(gate)
    return gate


class _Drills:
    def __init__(self, terms: Terms, options: Options, rules: Rules, listen: Listener) -> None:
        self._options, self._rules, self._listen = options, rules, listen
        logbook = Logbook(Database(options.history)) if options.history else None
        self._logbook = logbook if terms.untried_first else None
        self._folders = {HISTORIES}
        self.names: set[str] = set()

    def run(self, file: Path, alias: str | None) -> Entry:
        """What goes wrong with one scenario does not keep the others from their drills."""
        project = None
        try:
            project = load_project(file)
            self.names.add(name := project.scenario.name)
            limits, folder = self._rules.policy.limits_for(name), self._folder_for(alias or name)
            results = self._drill(project, alias or name, limits, folder)
            return self._rules.entry(results, str(file), folder, limits)
        except (SetupError, OSError) as error:
            reason = str(error)
        except Exception as error:
            logging.getLogger("drillkit").exception("while drilling %s", file)
            reason = f"drillkit itself failed with {type(error).__name__}."
        name = alias or (project.scenario.name if project else str(file))
        try:
            reason = without_secrets(reason, project)
        except (SetupError, OSError) as unread:  # as of a .env file
            reason = without_secrets(str(unread))
        return Entry(scenario=name, file=str(file), status="error", reason=reason)

    def _folder_for(self, name: str) -> str:
        stem = folder_name(name).replace(".", "-").lower()  # so that it is no file of the gate's
        choices = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        # With `--out .`, the folder of that name may be the scenario's own.
        free = (x for x in choices if ResultFolder(self._options.out / x).is_free())
        self._folders.add(folder := next(x for x in free if x not in self._folders))
        return folder

    def _drill(self, project: Project, name: str, limits: Limits, folder: str) -> Results:
        scenario = project.scenario
        fail_on = (*scenario.audit.fail_on, *limits.fail_on)
        audit = scenario.audit.model_copy(update={"fail_on": fail_on})
        options = dataclasses.replace(
            self._options,
            out=self._options.out / folder,
            repeat=self._options.repeat if scenario.swap else 1,
            last_tried=self._logbook.last_tried(name, self._options.kills) if self._logbook else {},
        )
        stricter = {"scenario": scenario.model_copy(update={"name": name, "audit": audit})}
        return run_drill(project.model_copy(update=stricter), options, self._listen)


def _known_from(earlier: Path) -> Known:
    match ResultFolder.load_from(earlier):
        case Gate() as gate:
            return {(entry.scenario, x.id) for entry in gate.entries for x in entry.concerns}
        case Results() as results:
            # Also remarks that failed nothing then: a drill alone knows no policy.
            remarks = results.audit.remarks if results.audit else ()
            ids = [*(x.id for x in results.findings), *(x.id for x in remarks)]
            return {(results.scenario, each) for each in ids}
    raise SetupError(f"{earlier} holds no results of a gate or a drill")


def _reason(entries: Sequence[Entry], paths: Sequence[Path]) -> str:
    if not entries:
        return f"No scenario was found under {listing([*map(str, paths)])}, so nothing was tested."
    tally = Counter(each.status for each in entries)
    if len(tally) == 1:
        return f"{count(len(entries), 'scenario')} {_IN_WORDS[entries[0].status]}."
    parts = [f"{number} {_IN_WORDS[status]}" for status, number in tally.items()]
    return f"Of {len(entries)} scenarios, {listing(parts)}."


def _notes(
    names: set[str], twins: Sequence[str], found: Found, policy: Policy, policy_file: Path | None
) -> Iterator[str]:
    if policy_file:
        yield f"The policy is {policy_file}."
    if twins:
        yield (
            f"Scenarios that share a name were drilled as {listing(twins)}. Give each a `name:` of "
            "its own, or their findings have other ids when drilled alone."
        )
    if strangers := [name for name in policy.scenarios if name not in names]:
        yield f"The policy has limits for {listing(strangers)}, which this gate did not drill."
    if others := [
        str(x)
        for x in found.passed_over
        if not (policy_file and x.resolve() == policy_file.resolve())
    ]:
        yield f"These have no `target:` section, and were passed over: {listing(others, 6)}."
