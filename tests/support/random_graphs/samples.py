"""The program of each seed, and whether a drill got it right."""

import random
from dataclasses import dataclass

from drillkit.drill.drill import run_drill
from drillkit.options import Options
from drillkit.scenario.load import load_project
from random_graphs.faults import FAULTS, Damage
from random_graphs.programs import Program, draw_program
from random_graphs.source import python_of, scenario_of

SEEDS = range(2000, 2200)
RIGHT = ("found", "passed")


@dataclass(frozen=True)
class Sample:
    seed: int
    program: Program
    fault: str | None = None
    damage: Damage | None = None

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pipeline.py").write_text(python_of(self.program))
        (folder / "scenario.yaml").write_text(scenario_of(self.program))
        return folder / "scenario.yaml"

    def drill(self, folder, **choices):
        project = load_project(self.write(folder / "project"))
        options = Options(out=folder / "out", runtime="process", jobs=1, seed=self.seed, **choices)
        return run_drill(project, options)

    def grade(self, results):
        if results.verdict == "inconclusive":
            return "inconclusive"
        if not self.damage:
            return "passed" if results.verdict == "pass" else "false alarm"
        if results.verdict == "pass":
            return "missed"
        return "found" if any(map(self._is_the_damage, results.findings)) else "misnamed"

    def _is_the_damage(self, finding):
        kind, node = self.damage
        return finding.kind == kind and (node in finding.nodes if node else not finding.nodes)


def sample(seed):
    """Even seeds are correct. Odd ones take the faults in turn."""
    dice = random.Random(f"random graph {seed}")
    if seed % 2 == 0:
        return Sample(seed, draw_program(dice))
    fault = list(FAULTS)[seed // 2 % len(FAULTS)]
    while True:
        program = draw_program(dice)
        running = [step for step in program.steps if step.place.runs]
        for step in dice.sample(running, len(running)):
            if damage := FAULTS[fault](program, step):
                return Sample(seed, program, fault, damage)
