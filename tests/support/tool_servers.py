"""A stand-in with all that a trial gives it, and the cheapest judged trial of a project."""

import contextlib

from gateway_fixtures import serving
from recording import record

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.scenario.load import load_project


class InTrials:
    """The service is called `it`."""

    def __init__(self, served, folder):
        self.served, self._work, self._trial = served, folder / "work", None
        (folder / "kept").mkdir(exist_ok=True)
        self.url, self.port = (served.world.offers[f"it.{x}"] for x in ("url", "port"))

    def new_trial(self, aim=None):
        self.end_trial()
        self.served.new_trial(aim)
        self._trial = self.served.world.trial(self.ledger, self._work)
        self.served.result_of(self._trial.__aenter__())

    def end_trial(self):
        if self._trial:
            self.served.kill()
            self.served.result_of(self._trial.__aexit__(None, None, None))

    def final_effects(self):
        return self.served.result_of(self.served.world.final_effects(self.ledger, None, None))

    @property
    def ledger(self):
        return self.served.world.site.ledger


@contextlib.contextmanager
def in_trials(folder, **keys):
    with serving(folder) as serve:
        stand_in = InTrials(serve(backends={"it": folder}, services={"it": keys}), folder)
        stand_in.new_trial()
        try:
            yield stand_in
        finally:
            stand_in.end_trial()


def damage_after(file, *points, runtime="process"):
    """A baseline, and the kind and cause of the damage after a kill at each point."""
    kills = ((point,) for point in points)
    first, second, *killed = record(file.parent, (), (), *kills, runtime=runtime, file=file.name)
    assert not first.last.has_failed, first.last.stderr
    assert [each.kills_landed for each in killed] == [1] * len(points)
    expectation = Expectation((first, second), load_project(file).scenario)
    judged = [judge(each, expectation) for each in killed]
    assert [each.doubts for each in judged if each.doubts] == []
    return first, *([(x.kind, x.cause) for x in each.damage] for each in judged)
