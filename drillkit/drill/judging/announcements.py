"""Tells the listener of a finding as soon as it is confirmed, and if it is taken back."""

from collections.abc import Callable, Container

from drillkit.drill.judging.confirmations import Group
from drillkit.drill.replay_line import replay_line
from drillkit.drill.session import Session
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.explain.findings import Case, describe
from drillkit.records.events import FindingConfirmed, FindingWithdrawn
from drillkit.records.history import History
from drillkit.records.results import Finding


class Announcements:
    def __init__(self, session: Session, expectation_for: Callable[[History], Expectation]) -> None:
        self._session, self._expectation_for = session, expectation_for
        self._told: dict[Group, Finding] = {}

    def __contains__(self, group: Group) -> bool:
        return group in self._told

    def tell(self, cases: list[Case]) -> None:
        session, group = self._session, cases[0].damage.group
        if group in self._told:
            return
        history = session.folder.load_history(cases[0].trial.name)
        replay = replay_line(session, history.trial)
        finding = describe(cases, history, self._expectation_for(history), replay, flaky=False)
        self._told[group] = session.redactor.conclusion(finding)
        session.listen(FindingConfirmed(self._told[group]))

    def withdraw_all_but(self, standing: Container[Group]) -> None:
        for group in [each for each in self._told if each not in standing]:
            self._session.listen(FindingWithdrawn(self._told.pop(group)))
