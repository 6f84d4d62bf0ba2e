"""Drills every program in cases/ and holds it to its known answer."""

import json

import pytest
from drilling import CASES, drillkit

QUICK = {"order-confirmation", "invoice-dispatch", "webhook-setup"}  # one for each verdict


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption
    names = sorted(path.parent.name for path in CASES.glob("*/expected.json"))
    later = [pytest.mark.slow, pytest.mark.ci]
    metafunc.parametrize("case", [pytest.param(x, marks=later * (x not in QUICK)) for x in names])
    metafunc.parametrize("where", option("--case-runtimes").split(","))
    metafunc.parametrize("seed", option("--case-seeds").split(","))


def test_known_answer(case, where, seed, tmp_path, request):
    if where == "docker":
        request.getfixturevalue("engine")
    expected = json.loads((CASES / case / "expected.json").read_text())
    cold = request.config.getoption("--case-cold")
    options = [
        "--runtime",
        where,
        "--seed",
        seed,
        "--depth",
        expected["kills_needed"],
        "--jobs",
        1,
    ]
    drill = drillkit("run", CASES / case, *options, *["--cold"] * cold, out=tmp_path)
    print(drill.output)

    assert drill.status == {"pass": 0, "fail": 1, "inconclusive": 3}[expected["verdict"]]
    results = drill.results
    assert (results["verdict"], results["warm"]) == (expected["verdict"], not cold)
    assert all(trial["kills_landed"] or trial["grade"] for trial in results["trials"])
    if expected["verdict"] == "fail":
        assert any(
            finding["kind"] in expected["kinds"]
            and (
                set(finding["nodes"] or ["__start__"]) & set(expected["nodes"])
                or not expected["nodes"]
            )
            and not finding["flaky"]
            for finding in results["findings"]
        )
