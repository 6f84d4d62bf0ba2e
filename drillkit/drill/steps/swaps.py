"""The swap drill. The kills that came before it are its controls."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from drillkit.common.errors import SetupError
from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Planned, Trials
from drillkit.drill.session import Session
from drillkit.drill.steps.rates import Rates
from drillkit.judge.judgement import Judgement
from drillkit.judge.swap import chart
from drillkit.judge.swap.policy import names_of
from drillkit.plan import swaps as plan
from drillkit.plan.swaps import Step
from drillkit.plan.trials import DEFAULT_KILLS, Kills
from drillkit.records.history import History
from drillkit.records.points import Point, PointKind
from drillkit.records.results import Mask
from drillkit.records.swaps import Boundary, Grade, SwapMap
from drillkit.records.verdicts import Doubt


class Swaps:
    def __init__(self, session: Session, comparator: SwapComparator, trials: Trials) -> None:
        self._session, self._options, self._comparator = session, session.options, comparator
        assert session.project.scenario.swap
        self._swap = session.project.scenario.swap
        self._steps = comparator.boundaries.steps
        self.trials = trials
        self._rates = Rates(session, comparator, self.trials)
        self._first_replies: dict[tuple[Step, Point], Point] = {}
        self._migrations: list[tuple[Point, Point]] = []

    @property
    def doubts(self) -> list[Doubt]:
        sides = self._comparator.sides
        return [*self._comparator.doubts, *sides.old.doubts, *sides.new.doubts, *self._rates.doubts]

    @property
    def boundary_names(self) -> set[str]:
        """All that `swap.unsafe` could call one."""
        return {name for step in self._steps for name in names_of(step.tasks or [step.name])}

    @property
    def masks(self) -> list[Mask]:
        return self._comparator.sides.masks

    async def run(self, controls: Sequence[Judgement]) -> None:
        for control in controls:
            self._comparator.note_control(control)
        if not self.trials.should_stop:
            await self._comparator.take_draws()
        if self._options.is_replay:
            await self._replay()
            return
        await self.trials.run("Swaps", self._first_round(), self._plan_second_kills)
        await self.trials.run("Kills inside the swap", self._second_round())
        await self._rates.measure()

    @functools.cached_property
    def chart(self) -> SwapMap:
        by_name = defaultdict(list)
        for each in self.trials.judgements:
            by_name[each.result.boundary].append(each)

        def boundary(step: Step) -> Boundary:
            comparator = self._comparator
            controls = [comparator.controls[point].result for point in comparator.points_of(step)]
            unsafe = comparator.is_declared_unsafe(step)
            plain = chart.boundary(step.name, step.nodes, controls, by_name[step.name], unsafe)
            return self._rates.added_to(plain, step)

        shown = [x for x in self._steps if by_name[x.name] or not self._options.is_replay]
        sides = self._comparator.sides
        return chart.swap_map(
            sides.scenario, sides.old.baseline, sides.new.baseline, list(map(boundary, shown))
        )

    async def _replay(self) -> None:
        options, comparator = self._options, self._comparator
        comparator.blamed.update(self._steps)
        if options.swap_at:
            step = next((x for x in self._steps if options.swap_at in x.tasks), None)
            if step is None:
                names = ", ".join(step.name for step in self._steps[:-1]) or "none"
                raise SetupError(f"{options.swap_at} is no boundary; this pipeline has {names}")
            planned = [self._hot(step, options.draw)]
        else:
            has_control = options.only[0].name in comparator.controls
            planned = [self._resumed(options.only, options.draw)] if has_control else []
        await self.trials.run("Replay with the swap", planned)

    def _first_round(self) -> list[Planned]:
        """One trial for each boundary comes before a second for any, in case time runs out."""
        by_step = [list(self._swaps_at(step)) for step in self._steps]
        turns = [(turn, each) for own in by_step for turn, each in enumerate(own)]
        return [each for _, each in sorted(turns, key=lambda pair: pair[0])]

    def _swaps_at(self, step: Step) -> Iterator[Planned]:
        points = [Point.parse(name) for name in self._comparator.points_of(step)]
        is_sampled_out = not points and len(self._steps) > max(self._options.kills, DEFAULT_KILLS)
        if step.tasks and self._swap.can_be_hot and not is_sampled_out:
            yield self._hot(step)
        for point in sorted(points, key=lambda each: each.kind is not PointKind.APPLIED):
            # Waiting for the clock tests the kill, and its control has done that.
            is_covered = (
                point.late and not point.unsaved and point.place in self._comparator.controls
            )
            if not is_covered:
                yield self._resumed((point,))

    def _plan_second_kills(self, history: History, judgement: Judgement) -> None:
        went_well = judgement.result.grade in (Grade.SAFE, Grade.REVIEW, Grade.REFUSED)
        if not (went_well and history.trial.kills):
            return
        (first,), step = history.trial.points, self._comparator.step_of(history.trial)
        for second in plan.after_first_reply(history):
            known = self._first_replies.get((step, second), first)
            self._first_replies[step, second] = min(known, first, key=_plainness)
        control = self._session.folder.load_history(
            self._comparator.controls[first.name].result.name
        )
        self._migrations += [(first, x) for x in plan.migration_points(history, control)]

    def _second_round(self) -> list[Planned]:
        replies = [(first, second) for (_, second), first in self._first_replies.items()]
        replies.sort(key=lambda pair: (pair[0].name, pair[1].name))
        firsts: dict[tuple[Step, Point], Point] = {}
        steps = {x: step for step in self._steps for x in self._comparator.points_of(step)}
        for first, second in sorted(self._migrations, key=lambda pair: _plainness(pair[0])):
            firsts.setdefault((steps[first.name], second), first)
        pairs = [(first, second) for (_, second), first in firsts.items()]
        chosen = list(plan.choose_migration_kills(pairs, self._options.seed))
        migrations = [pair for pair in chosen if pair not in replies]
        self._comparator.migrations.update(
            (first.name, second.name) for first, second in migrations
        )
        return [self._resumed(kills) for kills in (*replies, *migrations)]

    def _hot(self, step: Step, draw: int = 0) -> Planned:
        return Planned(self._session.new_trial((), swap="hot", hot_at=step.tasks, draw=draw))

    def _resumed(self, kills: Kills, draw: int = 0) -> Planned:
        return Planned(self._session.new_trial(kills, swap="resume", draw=draw))


def _plainness(point: Point) -> tuple[object, ...]:
    """Of a boundary's kills, the one that does least besides putting the run back to it."""
    is_before_a_node = point.kind is PointKind.BEFORE and point.node != "__start__"
    return point.unsaved, point.late, not is_before_a_node, point.name
