"""Holds each program in tests/data/cases to its known answer. `make bench-cases` drills them all.

Here most are judged from their recordings, as in test_judge_mutation.py.
"""

import pytest
from drilling import drillkit, with_one_hash_seed
from known_answers import KNOWN
from recordings import recording

from drillkit.judge.compare.damage import judge
from drillkit.store.folder import ResultFolder

FOR_EACH_VERDICT = ["order-confirmation", "invoice-dispatch", "webhook-setup"]
# A recording has neither the new side of a swap, nor the choice of a second kill.
BEYOND_A_RECORDING = [
    name
    for name, case in KNOWN.items()
    if case.kills_needed > 1 or "\nswap:" in (case.folder / "scenario.yaml").read_text()
]


@pytest.mark.parametrize("name", FOR_EACH_VERDICT + BEYOND_A_RECORDING)
def test_a_drill_gives_the_known_answer(name, project, tmp_path):
    case = KNOWN[name]
    folder = case.folder if name in FOR_EACH_VERDICT else with_one_hash_seed(case.folder, project)
    options = ["--runtime", "process", "--seed", 1, "--depth", case.kills_needed, "--jobs", 1]
    drill = drillkit("run", folder, *options, out=tmp_path / "out", forked=True)
    print(drill.output)

    assert drill.status == {"pass": 0, "fail": 1, "inconclusive": 3}[case.verdict]
    results = ResultFolder(drill.out).load_results()
    assert case.is_right(results)
    assert results.warm
    assert all(trial.kills_landed or trial.grade for trial in results.trials)


@pytest.mark.quick
@pytest.mark.parametrize(
    "name", [x for x in KNOWN if KNOWN[x].verdict == "fail" and x not in BEYOND_A_RECORDING]
)
def test_a_recorded_fault_is_of_the_known_kind_and_at_the_known_node(name):
    own = recording(name)
    confirmed = {x.observed for run in own.others for x in judge(run, own.expectation).suspected}
    damage = [x for run in own.others for x in judge(run, own.expectation, confirmed).damage]
    assert any(KNOWN[name].is_its_fault(x.kind, x.node and [x.node]) for x in damage), damage
