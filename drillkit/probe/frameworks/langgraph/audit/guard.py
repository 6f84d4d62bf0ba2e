"""Notes which of the guard's defences a pipeline uses."""

import functools
from typing import Any

from ....core import Probe
from ....guard import GUARDS
from ....imports import when_imported


def install(probe: Probe) -> None:
    for guard in GUARDS:
        when_imported(guard, functools.partial(_attach, probe))
        when_imported(f"{guard}.langgraph", functools.partial(_attach_to_binding, probe))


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


def _attach_to_binding(probe: Probe, binding: Any) -> None:
    """Its policy gets `summarise` only when there is a thread to decide on."""
    make = binding.Guard.__init__

    @functools.wraps(make)
    def make_and_note(guard: Any, *args: Any, **options: Any) -> None:
        make(guard, *args, **options)
        if options.get("summarise"):
            probe.note("guard", what="summarise")

    binding.Guard.__init__ = make_and_note
