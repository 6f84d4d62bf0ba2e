"""Histories of real drills, kept so that the judge can be tested on them without running any.

`benchmarks/cases.py --record` writes them anew.
"""

import functools
import gzip
import re

from places import DATA, ROOT

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.sampling import redrawn
from drillkit.records.base import Record
from drillkit.records.history import History
from drillkit.scenario.load import load_project

FOLDER = DATA / "recordings"
NAMES = sorted(file.name.removesuffix(".json.gz") for file in FOLDER.glob("*.json.gz"))

_TELLING = ("applied:.*late", "saved:", "returned:.*unsaved", "finished:")
# A traceback names the folders of the machine that recorded it.
_FOLDER_OF_A_FILE = re.compile(r'(?<=File \\")/[^"]*/')


class Recording(Record):
    scenario: str
    baselines: tuple[History, ...]
    passing: tuple[History, ...]
    others: tuple[History, ...]
    """A trial for each finding, or else one that was inconclusive."""

    @functools.cached_property
    def expectation(self):
        return Expectation(self.baselines, load_project(ROOT / self.scenario).scenario)


@functools.cache
def recording(name):
    return Recording.model_validate_json(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def record(name, scenario, folder):
    """From the result folder of a drill. Runs on the new side of a swap are left out."""
    results = folder.load_results()
    plain = [each for each in results.trials if not each.swap]
    passed = [each for each in plain if each.verdict == "pass"]
    telling = (next((x for x in passed if re.match(kind, x.title)), None) for kind in _TELLING)
    failed = [each.evidence.trial for each in results.findings if each.blame == "kill"]
    doubted = [each.name for each in plain if each.verdict == "inconclusive"]

    def load(names):
        histories = map(folder.load_history, dict.fromkeys(names))
        return [each for each in histories if not (each.trial.swap or redrawn(each))]

    text = Recording(
        scenario=str(scenario.relative_to(ROOT)),
        baselines=load(results.baselines),
        passing=load([each.name for each in telling if each] or [x.name for x in passed[:1]]),
        others=load(failed or doubted[:1]),
    ).model_dump_json(exclude_defaults=True)
    data = gzip.compress(_FOLDER_OF_A_FILE.sub("", text).encode(), mtime=0)
    (FOLDER / f"{name}.json.gz").write_bytes(data)
