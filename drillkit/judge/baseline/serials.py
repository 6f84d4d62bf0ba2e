"""Whether starting a database's counters at random numbers has changed what the target does."""

import re

from drillkit.common.wording import listing
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.normalize.ids import ID
from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Scenario

_GAP = re.compile(rf'"?{ID}"?|\*')
_ANY_ID = rf'"?(?:{ID}|\*|\d+)"?'


def with_random_ids(scenario: Scenario) -> list[str]:
    return [name for name, spec in scenario.services.items() if spec.has_random_ids]


def differs_only_in_ids(expectation: Expectation, plain: History) -> bool:
    """`plain` ran with the counters where they were, so its ids are small numbers."""
    unequal = expectation.compare(plain).unequal
    others = [pair.actual.shape for pair in unequal if pair.actual]
    for shape in (pair.expected.shape for pair in unequal if pair.expected):
        pattern = re.compile(_ANY_ID.join(map(re.escape, _GAP.split(shape))))
        if (partner := next(filter(pattern.fullmatch, others), None)) is None:
            return False
        others.remove(partner)
    return not others


def depends_on_ids(scenario: Scenario) -> Doubt:
    return Doubt(
        code="ids-matter",
        message=f"The target does something else when the counters of "
        f"{listing(with_random_ids(scenario))} start at random numbers, as if it took a row's id "
        "for granted. Put such rows in the `schema`, or set `random_ids: false` on the service.",
    )
