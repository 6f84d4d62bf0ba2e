"""Stores that must not reach a trial."""

import subprocess
import sys

from drilling import one_node


def test_half_finished_checkpoints_in_the_folder_are_named_and_can_be_excluded(project, drill):
    node = 'assert "DRILLKIT_PROBE" in os.environ; return {"charge": post("/charges", {}, "k")}'
    one_node(project, node)
    subprocess.run([sys.executable, "pipeline.py"], cwd=project, capture_output=True)
    done = drill()
    assert done.codes() == {"leftover-checkpoint"}
    assert 'exclude: ["checkpoints.db*"]' in done.output

    one_node(project, node, target={"exclude": ["checkpoints.db*"]})
    assert drill("--kills", 1).status == 0


def test_a_store_outside_the_workspace_is_named(project, drill, tmp_path):
    one_node(project, store=repr(str(tmp_path / "shared.db")))
    done = drill()
    assert (done.status, "store-leaks" in done.codes()) == (3, True)
    assert f"keeps {tmp_path / 'shared.db'} outside its workspace" in done.output
