"""Everything that the comparison forgives, in words, so that a pass can say what it covers."""

from collections.abc import Iterator

from drillkit.judge.normalize.printed import lines_of
from drillkit.judge.normalize.rules import Rule, declared
from drillkit.judge.normalize.view import PRINTED, View
from drillkit.records.results import Mask
from drillkit.scenario.schema import Scenario

Forgiven = tuple[str, str]
"""A place, and what is not compared there."""


def declared_masks(scenario: Scenario) -> Iterator[Mask]:
    for rule, places in declared(scenario).items():
        yield from (Mask(where=place, what=rule, declared=True) for place in places)
    for place, margin in scenario.compare.tolerance.items():
        yield Mask(where=place, what=f"a difference of up to {margin}", declared=True)
    promises = {"at-least-once": "its repeats", "at-most-once": "its loss"}
    for name, spec in scenario.services.items():
        if what := promises.get(spec.delivery):
            yield Mask(where=f"{name}*", what=f"{what}, as it is {spec.delivery}", declared=True)
    for name, tool in scenario.tools.items():
        if what := promises.get(tool.delivery):
            yield Mask(
                where=f"tool/{name}", what=f"{what}, as it is {tool.delivery}", declared=True
            )


def seen_in(baseline: View) -> Iterator[Forgiven]:
    """What its values are, with no need of another run to tell."""
    shaper, life = baseline.shaper, baseline.history.last
    by_words = {
        Rule.ID.value: shaper.id_places,
        "a reading of the run's own clock": shaper.clock_places,
        "the last bits of a float": shaper.float_places,
        f"{Rule.UNORDERED}, as it is a set": shaper.set_places,
        "its repeats, as each replaces the last": {
            each.where for each in baseline.effects if each.attempts[0].counts_once
        },
    }
    yield from ((place, words) for words, places in by_words.items() for place in places)
    results = sum(line.is_result for line in lines_of(life)) + (life.result is not None)
    if len(life.printed) > results:
        yield PRINTED, "logs and progress lines"
