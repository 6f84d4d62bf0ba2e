"""Runs each side of a swap alone, and holds swapped trials against those runs."""

from collections.abc import Container, Sequence

from drillkit.drill.session import Session
from drillkit.drill.steps.baselines import Baselines
from drillkit.judge.baseline import health
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.judgement import Damage, Judgement
from drillkit.judge.swap.examine import examine
from drillkit.judge.swap.policy import Setting, names_of, settle
from drillkit.judge.swap.sides import Sides
from drillkit.plan.swaps import Boundaries, Step
from drillkit.records.history import History, Trial
from drillkit.records.verdicts import Doubt


class SwapComparator:
    def __init__(self, session: Session, old: Baselines, new: Baselines) -> None:
        self._session, self._old, self._new = session, old, new
        self._scenario = scenario = session.project.scenario
        assert scenario.swap
        self._swap = scenario.swap
        self.boundaries = Boundaries(old.histories[0])
        self.draws: list[History] = []
        """Runs on one side alone, for the repeats."""
        self.doubts: list[Doubt] = []
        self.controls: dict[str, Judgement] = {}
        """For each point, the kill there with no swap."""
        self.migrations: set[tuple[str, ...]] = set()
        """The kills of the trials that strike a migration."""
        self.blamed: set[Step] = set()
        self._steps: dict[str, Step] = {}
        self._of_kills: set[Damage] = set()
        models = [scenario.model_for(is_new)[1] for is_new in (False, True)]
        repeats = session.options.repeat > 1
        self.is_noisy = any(each.sampling or (each.is_recorded and repeats) for each in models)
        self.sides = self._read_sides()

    def note_control(self, control: Judgement) -> None:
        self._of_kills.update(control.damage)
        if len(control.result.kills) == 1 and control.result.kills_landed:
            (point,) = control.result.kills
            history = self._session.folder.load_history(control.result.name)
            self.controls[point], self._steps[point] = (
                control,
                self.boundaries.resumed_from(history),
            )

    def step_of(self, trial: Trial) -> Step:
        return Step(trial.hot_at) if trial.hot_at else self._steps[trial.kills[0]]

    def points_of(self, step: Step) -> list[str]:
        return [point for point, own in self._steps.items() if own == step]

    def is_declared_unsafe(self, step: Step) -> bool:
        return not names_of(step.tasks or [step.name]).isdisjoint(self._swap.unsafe)

    async def take_draws(self) -> None:
        session = self._session
        trials = [
            side.histories[0].trial.model_copy(
                update={"name": f"{side.histories[0].trial.name}-draw-{draw}", "draw": draw}
            )
            for draw in range(1, session.options.repeat)
            for side in (self._old, self._new)
        ]

        def take(history: History) -> None:
            self.draws.append(history)
            self.doubts += health.life_doubts(history, self._scenario)

        if trials:
            await session.run_unjudged("Each side alone, repeated", trials, take)
            self.draws.sort(key=lambda history: history.trial.draw)
            self.sides = self._read_sides()

    async def judge(self, history: History, confirmed: Container[str]) -> Judgement:
        trial, step = history.trial, self.step_of(history.trial)
        setting = Setting(
            boundary=step.name,
            is_declared_unsafe=self.is_declared_unsafe(step),
            control=self.controls[trial.kills[0]].damage if trial.kills else (),
            of_kills=self._of_kills if trial.kills else (),
            may_be_noise=self.is_noisy and step not in self.blamed,
            in_migration=trial.kills in self.migrations,
        )
        grading = examine(history, self.sides, confirmed)
        return settle(history, self.sides.old.baseline, grading, self._swap, setting)

    async def add_controls(self, seeds: Sequence[int], cold: bool) -> None:
        for side in (self._old, self._new):
            await side.add_controls(seeds, cold)
        self.sides = self._read_sides()

    async def add_paused_control(self, trial: History) -> None:
        await self._old.add_paused_control(trial)
        self.sides = self._read_sides()

    def expectation_for(self, history: History) -> Expectation:
        return self.sides.old

    def _read_sides(self) -> Sides:
        old, new = (Expectation(side.histories, self._scenario) for side in (self._old, self._new))
        healthy = [x for x in self.draws if not health.baseline_failure(x, self._scenario)]
        return Sides(old, new, healthy)
