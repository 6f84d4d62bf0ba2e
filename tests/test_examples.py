"""Each folder under scenarios/ fails for its stated reason, and its repaired twin passes.

The demo drills refunds, and test_guard_pairs.py the swaps.
"""

import pytest
from drilling import EXAMPLES, drillkit

FINDINGS = {
    "approvals": [("duplicate-effect", "before-interrupt")],
    "checks": [("check-failed", "own-check")],
    "graph": [("changed-effect", "store-rewritten")],
    "hosts": [("duplicate-effect", "no-key")],
    "own-image": [("changed-effect", "file-rewritten")],
    "postgres": [("duplicate-effect", "row-rewritten"), ("changed-effect", "row-rewritten")],
    "redis": [("lost-effect", "skipped")],
    "server": [("resume-crashed", "job-lost")],
    "sqlite": [("duplicate-effect", "row-rewritten")],
    "tools": [("duplicate-effect", "tool-in-flight")],
}
IN_DOCKER = {"hosts", "own-image", "postgres", "redis", "server"}


def test_no_example_is_left_out():
    folders = {each.name for each in EXAMPLES.iterdir() if each.is_dir()}
    assert {name for name in folders if not name.startswith("swap-")} == {*FINDINGS, "refunds"}


@pytest.mark.parametrize("twin", ["faulty", "repaired"])
@pytest.mark.parametrize("example", FINDINGS)
def test_example(example, twin, request, tmp_path):
    if example in IN_DOCKER:
        request.getfixturevalue("images")
    before = sorted((EXAMPLES / example).rglob("*"))
    runtime = "docker" if example in IN_DOCKER else "process"
    options = ["--runtime", runtime, "--seed", 1, "--jobs", 1, "--fail-fast"]
    done = drillkit("run", EXAMPLES / example / f"{twin}.yaml", *options, out=tmp_path)

    expected = (1, FINDINGS[example]) if twin == "faulty" else (0, [])
    assert (done.status, done.found()) == expected, done.output
    assert done.results["baseline_effects"] > 0
    assert not done.results["doubts"]
    assert sorted((EXAMPLES / example).rglob("*")) == before
