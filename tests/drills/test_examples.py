"""Each folder under scenarios/ fails for its stated reason, and its repaired twin passes.

The demo drills refunds, test_guard_pairs.py the swaps, and test_plugins.py the plugin.
test_delivery_faults.py has those of AWS, and of requests that land late, twice or in part.
"""

import shutil

import pytest
from drilling import (
    EXAMPLES,
    HAVE_ENVIRONMENTS,
    SWEEP,
    drillkit,
    lacking,
    python_with,
    require_temporal,
    with_one_hash_seed,
)

FINDINGS = {
    "approvals": [("duplicate-effect", "before-interrupt")],
    "checks": [("check-failed", "own-check")],
    "graph": [("changed-effect", "store-rewritten")],
    "hosts": [("duplicate-effect", "no-key")],
    "own-image": [("changed-effect", "file-rewritten")],
    "postgres": [("duplicate-effect", "row-rewritten"), ("changed-effect", "row-rewritten")],
    "container": [("lost-effect", "skipped")],
    "server": [("resume-crashed", "job-lost")],
    "sqlite": [("duplicate-effect", "row-rewritten")],
    "tools": [("duplicate-effect", "tool-in-flight")],
    "agent-framework": [("outcome-diverged", "ran-nothing")],
    "autogen": [("lost-effect", "ran-nothing")],
    "crewai": [("outcome-diverged", "ran-again")],
    "dbos": [("duplicate-effect", "key-changed")],
    "openai-agents": [("lost-effect", "ran-again")],
    "pydantic-ai": [("duplicate-effect", "asked-again")],
    "google-adk": [("duplicate-effect", "input-again")],
    "marks": [("lost-effect", "skipped")],
    "node": [("duplicate-effect", "key-changed")],
    "temporal": [("lost-effect", "not-retried")],
    "temporal-swap": [("resume-hung", "nondeterministic")],
    "fault-lost-reply": [("duplicate-effect", "lost-reply")],
    "fault-new-host": [("resume-crashed", "new-host")],
    "fault-postgres-restart": [("lost-effect", "postgres-restart")],
    "fault-random": [("changed-effect", "not-repeatable")],
    "fault-sigterm": [("duplicate-effect", "sigterm")],
    "fault-twins": [("duplicate-effect", "twins")],
    "fault-zombie": [("duplicate-effect", "zombie")],
}
# How many of its findings come first is a race.
HAS_SEVERAL = {"autogen", "marks", "node", "openai-agents", "pydantic-ai", "google-adk"}
RUN_COLD = {"crewai", "own-image"}  # so each further kill costs seconds
IN_DOCKER = {"node", "fault-postgres-restart", "fault-sigterm", "fault-zombie"}
IN_DOCKER |= {"hosts", "own-image", "postgres", "container", "server"}


@pytest.mark.quick
def test_no_example_is_left_out():
    folders = {each.name for each in EXAMPLES.iterdir() if each.is_dir()}
    assert {name for name in folders if not name.startswith("swap-")} == {
        *FINDINGS,
        "refunds",
        "plugin",
        *("mcp", "mcp-server", "fault-child", "chroma", "pgvector"),  # test_mcp_and_vectors.py
        "compose",  # in test_compose.py
        *("s3", "sqs", "fault-late-commit", "fault-partial-batch", "fault-redelivery"),
        *("redis", "celery", "rq", "arq"),  # in test_queues.py
    }


@pytest.mark.parametrize("twin", ["faulty", "repaired"])
@pytest.mark.parametrize("example", FINDINGS)
def test_example(example, twin, request, project, tmp_path):
    if example in IN_DOCKER:
        request.getfixturevalue("images")
    if example == "node" and not shutil.which("node"):
        lacking("no Node.js")
    if example.startswith("temporal"):
        require_temporal()
    runtime = "docker" if example in IN_DOCKER else "process"
    options = ["--runtime", runtime, "--seed", 1, "--jobs", 1, "--fail-fast", "--no-audit"]
    if example == "temporal-swap" and not SWEEP:  # Its swaps come only after all its kills.
        options += ["--kills", 2]
    elif twin == "repaired" and not SWEEP:  # A sample favours the points beside an effect.
        options += ["--kills", 2 if example in RUN_COLD else 6]
    if example in HAVE_ENVIRONMENTS:  # It finds its Python from where it lies.
        python_with(example)
        folder = EXAMPLES / example
    else:
        folder = with_one_hash_seed(EXAMPLES / example, project)
    before = sorted(folder.rglob("*"))
    done = drillkit("run", folder / f"{twin}.yaml", *options, out=tmp_path / "out", forked=True)

    expected = (1, FINDINGS[example]) if twin == "faulty" else (0, [])
    found = done.found()
    if example in HAS_SEVERAL:
        found = [each for each in FINDINGS[example] if each in found] or found
    assert (done.status, found) == expected, done.output
    if example.startswith("fault-"):
        plain = {each["verdict"] for each in done.results["trials"] if not each["fault"]}
        assert plain == {"pass"}
    assert ("at the wire only" in done.output) == (example == "node")
    assert done.results["baseline_effects"] > 0
    assert not done.results["doubts"]
    assert sorted(folder.rglob("*")) == before
