"""One drill: baselines, trials, controls, and a verdict."""

import asyncio
import itertools
import secrets
import shlex
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar

from drillkit.engine.lab import Lab, open_lab
from drillkit.engine.options import Options, replay_command
from drillkit.engine.scrub import Scrubber, secrets_of
from drillkit.engine.target import Target
from drillkit.judge import health, summary
from drillkit.judge.damage import Judgement, judge
from drillkit.judge.evidence import evidence
from drillkit.judge.expectation import Expectation
from drillkit.judge.findings import describe, group_by_cause
from drillkit.plan import trials as plan
from drillkit.plan.points import Candidate, find_points
from drillkit.records.events import DrillStarted, Listener, PhaseStarted, RunFinished
from drillkit.records.history import History, Trial
from drillkit.records.results import Doubt, Evidence, Finding, Results
from drillkit.scenario.schema import Project
from drillkit.store.folder import ResultFolder

T = TypeVar("T")

BASELINE_LIMIT_SECONDS = 600
_TRIES = {True: 6, False: 3}  # for a point that every baseline reached, and one that only some did


def run_drill(project: Project, options: Options, listen: Listener = lambda _: None) -> Results:
    """Drill a project, and store histories and results.json in `options.out`."""
    target = Target.resolve(project)
    folder = ResultFolder(options.out)
    key = secrets.token_bytes(32)
    scrubber = Scrubber(key, secrets_of(project.scenario.target), {})

    async def main() -> Results:
        # Each bench keeps a thread waiting on the engine, and needs another for the kill.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * options.jobs + 4))
        skip = [options.out.resolve()]
        async with open_lab(target, options.runtime, options.jobs, key, skip) as lab:
            folder.create()
            return await _Drill(project, options, lab, folder, scrubber.text, listen).run()

    results = asyncio.run(main())
    folder.save_results(results)
    return results


class _Drill:
    def __init__(
        self,
        project: Project,
        options: Options,
        lab: Lab,
        folder: ResultFolder,
        scrub: Callable[[str], str],
        listen: Listener,
    ) -> None:
        self._project, self._scenario, self._options = project, project.scenario, options
        self._lab, self._folder, self._scrub, self._listen = lab, folder, scrub, listen
        self._seeds = plan.hash_seeds(options.seed)
        self._limit = self._scenario.target.timeout or BASELINE_LIMIT_SECONDS
        self._numbers = itertools.count(1)
        self._baselines: list[History] = []
        self._doubts: list[Doubt] = []
        self._points: list[Candidate] = []
        self._judgements: dict[int, Judgement] = {}
        self._twice: list[plan.Kills] = []
        self._pairs: list[plan.Kills] = []
        self._expectation: Expectation | None = None

    async def run(self) -> Results:
        started, lab = datetime.now(UTC), self._lab
        command = self._scrub(shlex.join(self._scenario.target.command))
        runtime = f"{lab.runtime} ({lab.reason})"
        self._listen(DrillStarted(self._scenario.name, command, self._options.seed, runtime))
        if await self._take_baselines():
            await self._try_points()
            await self._control()
        judgements = [self._judgements[number] for number in sorted(self._judgements)]
        findings = self._findings(judgements)
        doubts = summary.distinct(
            *self._doubts,
            *(self._expectation.doubts if self._expectation else ()),
            *(doubt for each in judgements for doubt in each.doubts),
        )
        trials = tuple(each.result for each in judgements)
        verdict, reason = summary.verdict(findings, doubts, trials)
        return Results(
            scenario=self._scenario.name,
            verdict=verdict,
            reason=reason,
            seed=self._options.seed,
            runtime=lab.runtime,
            command=command,
            started=started,
            seconds=round((datetime.now(UTC) - started).total_seconds(), 2),
            baselines=tuple(each.trial.name for each in self._baselines),
            baseline_effects=len(self._baselines[0].effects),
            points=len(self._points),
            resume_limit_seconds=round(self._limit, 1) if trials else None,
            findings=findings,
            doubts=doubts,
            notes=tuple(summary.notes(self._baselines[0], trials)),
            masks=tuple(self._expectation.masks if self._expectation else ()),
            trials=trials,
            sample=None if findings else self._sample(judgements),
        )

    async def _take_baselines(self) -> bool:
        """Returns whether trials can be judged against them."""
        first, *others = self._seeds
        self._listen(PhaseStarted("Baselines", len(self._seeds)))
        if not await self._run_unkilled("baseline", [first]):
            return False
        # Readings of the clock in whole seconds must differ too, or they would pass for constants.
        await asyncio.sleep(self._baselines[0].last.ended + 1 - time.time())
        if not await self._run_unkilled("baseline", others):
            return False
        self._doubts += health.unused_services(self._baselines, self._scenario)
        slowest = max(each.last.seconds for each in self._baselines)
        self._limit = self._scenario.target.timeout or 5 * slowest + 10
        self._points = find_points(self._baselines)
        if not self._points:
            self._doubts.append(summary.NO_POINT)
        self._expectation = Expectation(self._baselines, self._scenario)
        return bool(self._points) and self._expectation.is_reconciled

    async def _run_unkilled(self, role: str, seeds: Sequence[int]) -> bool:
        """Returns whether all of the runs were healthy."""
        names = (f"{role}-{number}" for number in itertools.count(len(self._baselines) + 1))
        trials = [
            Trial(name=name, hash_seeds=(seed,)) for seed, name in zip(seeds, names, strict=False)
        ]
        histories: dict[str, History] = {}

        async def run(trial: Trial) -> None:
            histories[trial.name] = await self._run(trial)
            self._listen(RunFinished())

        await self._each(trials, run)
        healthy = True
        for history in (histories[trial.name] for trial in trials):
            failure = health.baseline_failure(history)
            self._doubts += filter(None, [failure, *health.life_doubts(history, self._scenario)])
            healthy &= failure is None
            if failure is None or not self._baselines:
                self._baselines.append(history)
        return healthy

    async def _try_points(self) -> None:
        options = self._options
        if options.only:
            return await self._try_all("Replay", [(options.only, True)])
        chosen = plan.choose(self._points, options.kills, options.seed)
        await self._try_all("Kills", [((each.point,), each.in_every_baseline) for each in chosen])
        if options.depth > 1:
            twice = sorted(self._twice, key=lambda kills: kills[0].name)
            pairs = [*twice, *plan.choose_pairs(self._pairs, options.seed)]
            await self._try_all("Kills during recovery", [(kills, False) for kills in pairs])
        return None

    async def _try_all(self, title: str, work: Sequence[tuple[plan.Kills, bool]]) -> None:
        self._listen(PhaseStarted(title, len(work)))
        numbered = [(next(self._numbers), *each) for each in work]
        await self._each(numbered, lambda each: self._try(*each))

    async def _try(self, number: int, kills: plan.Kills, always_reached: bool) -> None:
        assert self._expectation
        trial = Trial(
            name=f"trial-{number}",
            kills=tuple(point.name for point in kills),
            hash_seeds=plan.seeds_for(kills, self._seeds),
        )
        for _ in range(_TRIES[always_reached]):
            history = await self._run(trial)
            judgement = self._judgements[number] = judge(history, self._expectation)
            if judgement.result.verdict != "skipped" or history.kills_landed:
                break
        else:
            if always_reached:
                self._doubts.append(summary.never_reached(trial, _TRIES[True]))
        if len(kills) < self._options.depth and judgement.result.verdict == "pass":
            twice, pair = plan.second_kills(history, self._options.seed)
            self._twice += filter(None, [twice])
            self._pairs += filter(None, [pair])
        self._listen(RunFinished(judgement.result))

    async def _control(self) -> None:
        """A few baselines miss rare variation, so run more before blaming a kill for a change."""
        suspects = {number: each for number, each in self._judgements.items() if each.needs_control}
        seeds = sorted({seed for each in suspects.values() for seed in each.result.hash_seeds})
        if not seeds:
            return
        self._listen(PhaseStarted("Controls with no kill", len(seeds)))
        await self._run_unkilled("control", seeds)
        self._expectation = Expectation(self._baselines, self._scenario)
        for number, each in self._judgements.items():
            if each.damage:
                history = self._folder.load_history(each.result.name)
                self._judgements[number] = judge(history, self._expectation)

    async def _run(self, trial: Trial) -> History:
        history = await self._lab.run(trial, self._limit)
        self._folder.save_history(history)
        return history

    async def _each(self, items: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
        remaining = iter(items)

        async def worker() -> None:
            for item in remaining:
                await work(item)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self._lab.jobs):
                    workers.create_task(worker())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    def _findings(self, judgements: list[Judgement]) -> tuple[Finding, ...]:
        def replay(trial: Trial) -> str:
            return self._scrub(
                replay_command(self._project, self._lab.runtime, self._options.seed, trial)
            )

        return tuple(
            describe(
                cases, self._folder.load_history(cases[0].trial.name), self._expectation, replay
            )
            for cases in group_by_cause(judgements)
            if self._expectation
        )

    def _sample(self, judgements: list[Judgement]) -> Evidence | None:
        passed = [each.result for each in judgements if each.result.verdict == "pass"]
        if not passed or not self._expectation:
            return None
        telling = min(passed, key=lambda trial: not trial.kills[0].startswith("applied:"))
        return evidence(self._folder.load_history(telling.name), self._expectation)
