"""The programs in cases/, and whether a drill's results are the known answer for one."""

import json
from dataclasses import dataclass
from pathlib import Path

from drilling import CASES


@dataclass(frozen=True)
class Case:
    folder: Path
    verdict: str
    kinds: list
    nodes: list
    kills_needed: int

    @classmethod
    def read(cls, file):
        expected = json.loads(file.read_text())
        keys = ("verdict", "kinds", "nodes", "kills_needed")
        return cls(file.parent, *(expected[key] for key in keys))

    def accepts(self, verdict):
        return verdict == self.verdict or (self.verdict == "not-pass" and verdict != "pass")

    def is_its_fault(self, kind, nodes):
        is_there = not self.nodes or set(nodes or ["__start__"]) & set(self.nodes)
        return kind in self.kinds and bool(is_there)

    def is_right(self, results):
        return self.accepts(results.verdict) and (
            results.verdict != "fail"
            or any(self.is_its_fault(x.kind, x.nodes) and not x.flaky for x in results.findings)
        )


def _cases_in(folder):
    return {file.parent.name: Case.read(file) for file in sorted(folder.rglob("expected.json"))}


# A recording has no server of a runtime's, so these are only drilled.
RUNTIMES = _cases_in(CASES / "runtimes")
KNOWN = {name: case for name, case in _cases_in(CASES).items() if name not in RUNTIMES}
# These have several paths, and a recording has one.
WITH_PATHS = _cases_in(CASES.with_name("paths"))
SYSTEMS = _cases_in(CASES.with_name("systems"))
