"""How damage is checked and announced, and when trials stop, with hand-made histories."""

import asyncio
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
from histories import expect, history, post, scenario

from drillkit.drill.judging.trials import Planned, Trials
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.options import Options
from drillkit.records.events import FindingConfirmed, FindingWithdrawn, RunFinished
from drillkit.records.history import GraphRun, Trial
from drillkit.records.paths import RunPath
from drillkit.redact import OutputRedactor
from drillkit.scenario.load import project_for_command


def charge(cents):
    return post("/charges", {"cents": cents})


class Pipeline:
    """Stands for the session and the comparator. A run that is not in `charges` charges 5 once."""

    seeds, path = (1, 2, 3), RunPath()
    runner = SimpleNamespace(runtime="process")
    project = project_for_command(["job"], Path(__file__).parent)
    redactor = OutputRedactor(project)

    def __init__(self, charges, fail_fast=False, is_chance_after=None):
        """Once the run `is_chance_after` is over, controls show that the sum varies."""
        self.options = Options(out=Path(), fail_fast=fail_fast)
        self._charges, self._is_chance_after, self._sum_varies = charges, is_chance_after, False
        self.runs, self.events, self.trials = {}, [], None
        self.folder = SimpleNamespace(load_history=self.runs.get, note_damage=lambda *_: None)
        self.listen = self.events.append

    def drill(self, **kills):
        """One more path. Returns the verdicts of its trials."""
        self.trials = Trials(self, self, math.inf, before=self.trials)
        own = [
            Trial(name=name.replace("_", "-"), kills=[point], hash_seeds=(1, len(point)))
            for name, point in kills.items()
        ]
        asyncio.run(self.trials.run("Kills", map(Planned, own)))
        return [each.result.verdict for each in self.trials.judgements]

    def told(self):
        kinds = {FindingConfirmed: "found", FindingWithdrawn: "withdrawn"}
        trials = (x for x in self.events if isinstance(x, RunFinished) and x.result)
        names = kinds | {id(each): each.result.name for each in trials}
        return [y for x in self.events if (y := names.get(type(x)) or names.get(id(x)))]

    async def each(self, items, work):
        for item in items:
            await work(item)
            await asyncio.sleep(0)  # for a check beside the trials

    async def run(self, trial, cold=False):
        run = history(list(map(charge, self._charges.get(trial.name, [5]))), killed=True)
        return self.runs.setdefault(trial.name, run.model_copy(update={"trial": trial}))

    def expectation_for(self, run):
        cents = run.effects[0].content["cents"] if self._sum_varies else 5
        return expect(lambda _: {"attempts": [charge(cents)]})

    async def judge(self, run, confirmed):
        return judge(run, self.expectation_for(run))

    async def add_controls(self, seeds, cold):
        self._sum_varies |= self._is_chance_after in self.runs

    async def add_paused_control(self, trial):
        pass


OWN, SIBLING = "applied:node:api:POST:/charges", "before:sibling"


@pytest.mark.parametrize(
    ("is_chance", "verdicts"), [(True, [["pass", "pass"], ["pass"]]), (False, [["fail"], []])]
)
def test_fail_fast_stops_every_path_unless_controls_clear_the_failure(is_chance, verdicts):
    charges = {"trial-1": [6], "trial-1-again-1": [6]}
    pipeline = Pipeline(charges, True, "trial-1-again-1" if is_chance else None)
    assert [pipeline.drill(trial_1=OWN, trial_2=OWN), pipeline.drill(trial_3=OWN)] == verdicts


@pytest.mark.parametrize("fail_fast", [True, False])
def test_damage_that_a_race_showed_is_confirmed_by_a_later_kill_in_its_own_task(fail_fast):
    charges = {name: [5, 5] for name in ("trial-1", "trial-3", "trial-3-again-1")}
    pipeline = Pipeline(charges, fail_fast)

    verdicts = pipeline.drill(trial_1=SIBLING, trial_2=SIBLING, trial_3=OWN, trial_4=SIBLING)

    assert verdicts == ["fail", "pass", "fail", *["pass"] * (not fail_fast)]
    assert not pipeline.trials.review.is_flaky(pipeline.trials.judgements[0].damage[0].group)
    assert pipeline.told().count("found") == 1


def test_damage_that_never_comes_back_stops_nothing_and_is_not_announced():
    pipeline = Pipeline({"trial-1": [5, 5]}, fail_fast=True)

    assert pipeline.drill(trial_1=OWN, trial_2=SIBLING) == ["fail", "pass"]
    assert pipeline.trials.review.is_flaky(pipeline.trials.judgements[0].damage[0].group)
    assert len(pipeline.runs) == 2 + 3
    assert pipeline.drill(trial_3=OWN) == ["pass"]
    assert "found" not in pipeline.told()


def test_a_finding_is_announced_once_while_the_trials_go_on_and_is_not_run_again():
    names = ("trial-1", "trial-1-again-1", "trial-1-again-2", "trial-2", "trial-3")
    pipeline = Pipeline({name: [5, 5] for name in names})

    pipeline.drill(trial_1=OWN, trial_2=SIBLING)
    pipeline.drill(trial_3=OWN)

    assert pipeline.told() == ["trial-1", "found", "trial-2", "trial-3"]
    assert tuple(pipeline.runs) == names


def test_what_the_first_controls_explain_is_never_announced():
    pipeline = Pipeline({"trial-1": [6]}, is_chance_after="trial-1")
    assert pipeline.drill(trial_1=OWN, trial_2=SIBLING) == ["pass", "pass"]
    assert pipeline.told() == ["trial-1", "trial-2"]


def test_a_finding_that_later_controls_explain_is_taken_back():
    names = ("trial-1", "trial-1-again-1", "trial-1-again-2", "trial-2")
    pipeline = Pipeline({name: [6] for name in names}, is_chance_after="trial-2")

    assert pipeline.drill(trial_1=OWN, trial_2=SIBLING) == ["pass", "pass"]
    assert pipeline.told() == ["trial-1", "found", "trial-2", "withdrawn"]


class RunsAgain(Pipeline):
    """Its resume runs a finished step again. The baselines all happened to end as `usual` does."""

    CREW = GraphRun(
        framework="CrewAI",
        thread="t",
        new_input=True,
        found_checkpoint=False,
        durability="sync",
        saver=None,
    )

    def __init__(self, usual, resumed, controls):
        super().__init__({})
        self._resumed, self._controls = resumed, controls
        self._unkilled = [self._history(usual)] * 3

    def _history(self, facts, killed=False):
        return history(**facts, killed=killed, runs=[self.CREW], steps={"node": 1, "next": 2})

    async def run(self, trial, cold=False):
        run = self._history(self._resumed, killed=True)
        dead = run.lives[0].model_copy(update={"runs": run.last.runs, "tasks": run.last.tasks})
        run = run.model_copy(update={"trial": trial, "lives": (dead, run.last)})
        return self.runs.setdefault(trial.name, run)

    def expectation_for(self, run):
        return Expectation(self._unkilled, scenario())

    async def add_controls(self, seeds, cold):
        self._unkilled += [self._history(self._controls) for _ in seeds]


def ending(word, *attempts):
    without_ids = [each.model_copy(update={"created": None}) for each in attempts]
    return {"result": {"order": 7, "word": word}, "attempts": without_ids}


@pytest.mark.parametrize(
    ("resumed", "controls", "found"),
    [
        (ending("tails"), ending("tails"), []),
        (ending("tails"), ending("heads"), [("outcome-diverged", "ran-again")]),
        (ending("tails", charge(5)), ending("tails"), [("duplicate-effect", "ran-again")]),
        (
            {"result": {"order": 8, "word": "tails"}},
            ending("tails"),
            [("outcome-diverged", "ran-again")],
        ),
    ],
)
def test_a_restart_is_blamed_only_for_what_controls_do_not_show(resumed, controls, found):
    pipeline = RunsAgain(ending("heads"), resumed, controls)

    assert pipeline.drill(trial_1=OWN) == ["fail" if found else "pass"]
    (judgement,) = pipeline.trials.judgements
    assert [(each.kind, each.cause) for each in judgement.damage] == found
    assert judgement.result.restart_cause == "ran-again"


@pytest.mark.parametrize(
    ("resumed", "kind", "may_be_chance"),
    [
        (ending("tails", charge(5)), "outcome-diverged", True),
        (ending("heads", charge(6)), "changed-effect", True),
        (ending("heads"), "lost-effect", True),
        (ending("heads", charge(5), post("/refunds")), "duplicate-effect", True),
        (
            ending("heads", charge(5), charge(5).model_copy(update={"life": 1})),
            "duplicate-effect",
            False,
        ),
    ],
)
def test_a_restart_does_not_tie_a_mere_difference_to_the_kill(resumed, kind, may_be_chance):
    pipeline = RunsAgain(ending("heads", charge(5)), resumed, None)
    run = asyncio.run(pipeline.run(Trial(name="trial-1", kills=[OWN], hash_seeds=(1, 2))))

    (damage,) = judge(run, pipeline.expectation_for(run)).damage

    assert (damage.kind, damage.cause, damage.may_be_chance) == (kind, "ran-again", may_be_chance)


class WithCopies(Pipeline):
    """A run from a copy goes by `charges` under its name and `-copy`."""

    async def run(self, trial, cold=False):
        name = trial.name + "-copy" * trial.may_start_from_a_copy
        run = await super().run(trial.model_copy(update={"name": name}))
        return run.model_copy(update={"trial": trial, "from_a_copy": trial.may_start_from_a_copy})


@pytest.mark.parametrize(("real", "verdict"), [([5], "pass"), ([5, 5], "fail")])
def test_a_real_kill_overrules_a_copy_that_does_not_pass_and_no_copy_follows(real, verdict):
    pipeline = WithCopies({"trial-2-copy": [5, 5], "trial-2": real, "trial-2-again-1": real})
    trials = Trials(pipeline, pipeline, math.inf, before=None)
    own = (
        Trial(name=f"trial-{x}", kills=[OWN], hash_seeds=(1, 2), may_start_from_a_copy=True)
        for x in (1, 2, 3)
    )
    asyncio.run(trials.run("Kills", map(Planned, own)))

    results = [(each.result.verdict, each.result.from_a_copy) for each in trials.judgements]
    assert results == [("pass", True), (verdict, False), ("pass", False)]
