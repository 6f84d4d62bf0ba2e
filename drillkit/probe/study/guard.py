"""Notes which of the guard's defences a pipeline uses."""

import functools
from typing import Any

from ..core import Probe
from ..imports import when_imported


def install(probe: Probe) -> None:
    when_imported("drillkit.guard", functools.partial(_attach, probe))


def _attach(probe: Probe, guard: Any) -> None:
    make_report, make_policy = guard.IndexReport.__new__, guard.Policy.__init__

    def report_and_note(cls: Any, *args: Any) -> Any:
        report = make_report(cls, *args)
        probe.note("guard", what="index", detail=report.state, count=report.checked)
        return report

    @functools.wraps(make_policy)
    def make_and_note(policy: Any, *args: Any, **options: Any) -> None:
        make_policy(policy, *args, **options)
        if policy.summarise:
            probe.note("guard", what="summarise")
        for file in policy.contracts:
            try:
                contract = guard.contract.Contract.load(file)
            except guard.Unreadable:
                continue
            probe.note("guard", what="contract", detail=contract.owner, count=len(contract.grades))

    guard.IndexReport.__new__, guard.Policy.__init__ = report_and_note, make_and_note
