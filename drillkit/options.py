"""What a caller can ask of a drill."""

import secrets
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from drillkit.plan.trials import DEFAULT_KILLS
from drillkit.records.history import Trial
from drillkit.records.points import Point
from drillkit.runtimes.deadline import usable_cores
from drillkit.scenario.schema import Project
from drillkit.scenario.templates import expand


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    runtime: str = "auto"
    jobs: int = field(default_factory=usable_cores)
    kills: int = DEFAULT_KILLS
    """The most points to try."""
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
    last_tried: Mapping[str, float] = field(default_factory=dict)
    """When each point last had a kill. Those that have gone longest without one go first."""
    only: tuple[Point, ...] = ()
    """For a replay: the kills of its one trial."""
    swap: bool = False
    """For a replay: resume on the new side."""
    swap_at: str | None = None
    """For a replay: the boundary of a hot swap."""
    draw: int = 0
    """For a replay: which of the repeats."""

    @property
    def is_replay(self) -> bool:
        return bool(self.only or self.swap_at)


def replay_command(project: Project, runtime: str, drill: Options, trial: Trial) -> str:
    """With absolute paths, so that it works from any folder. The seed gives the hash seeds."""
    options = ["--runtime", runtime, "--seed", str(drill.seed)]
    options += [word for point in trial.kills for word in ("--kill", point)]
    if trial.swap:
        options += ["--swap-at", trial.hot_at[0]] if trial.hot_at else ["--swap"]
        options += ["--repeat", str(drill.repeat), "--draw", str(trial.draw)] * (drill.repeat > 1)
    options += ["--offline"] * drill.offline
    if project.file:
        return shlex.join(["drillkit", "replay", str(project.file), *options])
    command = [expand(word, str) for word in project.scenario.target.command or ()]
    folder = ["--folder", str(project.folder)]
    return shlex.join(["drillkit", "replay", *options, *folder, "--", *command])
