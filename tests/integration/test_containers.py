"""A service's container that does not start says why."""

import pytest

from drillkit import api
from drillkit.common.errors import SetupError
from drillkit.services import containers


@pytest.mark.parametrize(
    ("keys", "seconds", "words"),
    [
        ({"command": "redis-server --no-such-option"}, 60, "(?s)has exited.*no-such-option"),
        ({"command": "sh -c 'echo warming up; sleep 60'"}, 2, "(?s)not ready on port.*warming up"),
        ({"ready": "sh -c 'echo no tables yet; exit 3'"}, 5, "(?s)status 3:.*no tables yet"),
        ({"ready": "redis-client ping"}, 60, "(?s)`ready` command cannot be run.*redis-client"),
    ],
    ids=["exits", "never listens", "never ready", "no such command"],
)
def test_its_own_output_or_that_of_its_ready_command_is_shown(
    keys, seconds, words, images, tmp_path, monkeypatch
):
    monkeypatch.setattr(containers, "START_SECONDS", seconds)
    cache = {"kind": "container", "image": "drillkit-redis", "port": 6379} | keys
    scenario = {"target": {"command": "python job.py"}, "services": {"cache": cache}}
    with pytest.raises(SetupError, match=words):
        api.run(scenario, folder=tmp_path, runtime="process", out=tmp_path / "out")
