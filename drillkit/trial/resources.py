"""What every slot of a drill is given."""

from dataclasses import dataclass
from pathlib import Path

from drillkit.llm.sources import Sources
from drillkit.records.history import Trial
from drillkit.scenario.schema import Project
from drillkit.target.target import Build, Target
from drillkit.trial.inspection import Inspection


@dataclass(frozen=True)
class DrillResources:
    builds: tuple[Build, ...]
    """The target; and after it the new build, if the swap brings one."""
    template: Path
    redaction_key: bytes
    secrets: list[str]
    sources: Sources
    inspection: Inspection

    @property
    def project(self) -> Project:
        return self.programs[0].project

    @property
    def programs(self) -> list[Target]:
        return [program for build in self.builds for program in build.values()]

    def build_of(self, trial: Trial, life: int) -> int:
        return len(self.builds) - 1 if trial.starts_new(life) else 0

    @property
    def has_probe(self) -> bool:
        return all(each.spec.has_probe for each in self.programs)
