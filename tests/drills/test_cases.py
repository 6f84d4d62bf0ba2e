"""Drills the programs in cases/ and holds each to its known answer.

Those in cases/verdicts are judged from their recordings, and drilled by `make bench-cases`.
"""

import pytest
from drilling import CASES, drillkit
from known_answers import KNOWN

from drillkit.store.folder import ResultFolder

QUICK = {"order-confirmation", "invoice-dispatch", "webhook-setup"}  # one for each verdict
LATER = [pytest.mark.slow, pytest.mark.ci]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=LATER * (name not in QUICK))
        for name, case in KNOWN.items()
        if case.folder.parent == CASES
    ],
)
def test_known_answer(name, tmp_path):
    case = KNOWN[name]
    options = ["--runtime", "process", "--seed", 1, "--depth", case.kills_needed, "--jobs", 1]
    drill = drillkit("run", case.folder, *options, out=tmp_path)
    print(drill.output)

    assert drill.status == {"pass": 0, "fail": 1, "inconclusive": 3}[case.verdict]
    results = ResultFolder(tmp_path).load_results()
    assert case.is_right(results)
    assert results.warm
    assert all(trial.kills_landed or trial.grade for trial in results.trials)
