"""What a caller can ask of a drill."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.plan.faults import can_strike
from drillkit.plan.trials import DEFAULT_KILLS
from drillkit.records.paths import RunPath
from drillkit.records.points import Point
from drillkit.runtimes.deadline import usable_cores
from drillkit.scenario.keys.faults import FAULTS
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.schema import Scenario


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    runtime: str = "auto"
    jobs: int = field(default_factory=usable_cores)
    kills: int = DEFAULT_KILLS
    """The most points to try."""
    merges: bool = True
    """Points that were shown to leave the same crash state share a trial."""
    seed: int = field(default_factory=lambda: secrets.randbelow(1_000_000))
    depth: int = 1
    cold: bool = False
    """Start every life as a new process, in Docker in a new container."""
    fail_fast: bool = False
    budget: float | None = None
    """Seconds after which no new trial starts."""
    scheduler: str | None = None
    """The address of a Dask scheduler to run trials on."""
    repeat: int = 1
    """How often to run the controls and swaps of each boundary."""
    offline: bool = False
    """Call no upstream model, whatever a cassette lacks."""
    audit: bool = True
    """Whether a drill ends with the audit."""
    time_travel: bool | None = None
    """Whether the audit replays and forks the thread. None leaves it to the scenario."""
    history: Path | None = None
    """The history database to add the drill to."""
    continues: bool = False
    """Go on with the unfinished drill in `out`, which must have had the same seed."""
    is_of_a_gate: bool = False
    """Then it can be continued until the gate has finished."""
    last_tried: Mapping[str, float] = field(default_factory=dict)
    """When each point last had a kill. Those that have gone longest without one go first."""
    failed_before: tuple[str, ...] = ()
    """Under --watch, the points that failed in the last drill. They go first."""
    input: str | None = None
    """The one input to drill."""
    steer: tuple[str, ...] = ()
    """For a replay: the steering of its path."""
    only: tuple[Point, ...] = ()
    """For a replay: the kills of its one trial."""
    swap: bool = False
    """For a replay: resume on the new side."""
    swap_at: str | None = None
    """For a replay: the boundary of a hot swap."""
    draw: int = 0
    """For a replay: which of the repeats."""
    keep_workspace: Path | None = None
    """For a replay: where to copy the trial's folders after each life."""
    show_output: bool = False
    """For a replay: tell the listener what each life prints."""

    @property
    def is_replay(self) -> bool:
        return bool(self.only or self.swap_at)

    def paths_of(self, scenario: Scenario) -> list[RunPath]:
        """Those that are known before any run."""
        names = [self.input] if self.input else [*scenario.inputs] or [""]
        return [RunPath(input=x, steering=self.steer) for x in names[: self.is_replay or None]]


def check_options(scenario: Scenario, options: Options) -> None:
    if options.input and options.input not in scenario.inputs:
        raise SetupError(unknown("input", options.input, scenario.inputs))
    if odd := [each for each in options.steer if not re.match("[^=]+:[^=]+=.", each)]:
        raise SetupError(f"{odd[0]!r} steers nothing; write it as in agent:0:call=refund")
    asked = {"--repeat": options.repeat > 1, "--swap": options.swap, "--swap-at": options.swap_at}
    if not scenario.swap and (flags := [flag for flag, is_set in asked.items() if is_set]):
        raise SetupError(f"{flags[0]} needs a scenario with `swap:`")
    if scenario.audit.gates and not options.audit:
        raise SetupError("--no-audit would leave out what the scenario's `audit:` fails on")
    if options.swap_at and scenario.swap and scenario.swap.changes_build:
        raise SetupError("a new build cannot take over a running process; use --kill with --swap")
    for point in options.only:
        if not point.fault:
            continue
        if options.swap or len(options.only) > 1:
            raise SetupError(
                f"{point.name} has a fault, and so takes no other --kill and no --swap"
            )
        if reason := scenario.cannot_deliver(point.fault):
            raise SetupError(reason)
        if not can_strike(FAULTS[point.fault], point):
            raise SetupError(f"{point.fault} cannot strike at {point.anchor.name}")
