"""The retrieval pair on real embeddings. `make test-models` runs it."""

import shutil
import subprocess
from pathlib import Path

import pytest
from drilling import EXAMPLES, drillkit
from llama import MODELS

PAIR = EXAMPLES / "swap-retrieval"


@pytest.fixture(scope="module")
def upstream():
    command = [MODELS / "venv/bin/python", "-B", Path(__file__).with_name("embedder.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def drill_live(twin, upstream, folder):
    shutil.copytree(PAIR, folder, ignore=shutil.ignore_patterns("vectors.jsonl"))
    scenario = folder / f"{twin}.yaml"
    scenario.write_text(
        scenario.read_text().replace("cassette:", f'upstream: "{upstream}", cassette:')
    )
    done = drillkit("run", scenario, "--seed", 1, out=folder / "out")
    print(done.output)
    assert done.results["upstream_calls"] > 0
    return done


def killed_while_reindexing(done):
    return [x for x in done.results["trials"] if x["kills"][1:] and ":index.db" in x["kills"][1]]


def test_the_faulty_pipeline_drifts_and_is_left_half_reindexed(upstream, project):
    done = drill_live("faulty", upstream, project)
    assert {cause for _, cause in done.found()} == {"mixed-state", "half-migrated"}
    assert any(trial["verdict"] == "fail" for trial in killed_while_reindexing(done))


def test_its_twin_passes_also_when_killed_halfway(upstream, project):
    done = drill_live("repaired", upstream, project)
    assert done.status == 0
    assert len({trial["kills"][1] for trial in killed_while_reindexing(done)}) >= 6
