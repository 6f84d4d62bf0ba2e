"""Two sweeps that meet at one container."""

from types import SimpleNamespace

import docker
import pytest

from drillkit.ownership.names import DRILL_LABEL
from drillkit.ownership.sweep import in_the_engine, sweep


class BusyEngine:
    """Another sweep is removing its container, which takes until somebody has waited for that."""

    def __init__(self, is_gone_at_the_wait):
        self.left = [{"Id": "abc", "Labels": {DRILL_LABEL: "x"}, "Created": 0, "State": "removing"}]
        self._is_gone_at_the_wait = is_gone_at_the_wait

    def networks(self, **_):
        return []

    def containers(self, **_):
        return [*self.left]

    def remove_container(self, *_, **__):
        response = SimpleNamespace(status_code=409)
        raise docker.errors.APIError("removal is already in progress", response)

    def wait(self, _, condition, timeout):
        assert condition == "removed"
        self.left.clear()
        if self._is_gone_at_the_wait:
            raise docker.errors.NotFound("no such container")


@pytest.mark.parametrize("is_gone_at_the_wait", [False, True])
def test_a_removal_that_is_under_way_is_waited_for(monkeypatch, is_gone_at_the_wait):
    client = SimpleNamespace(api=BusyEngine(is_gone_at_the_wait), close=lambda: None)
    monkeypatch.setattr(docker, "from_env", lambda: client)
    outcomes = sweep(lambda _: True, in_the_engine)
    assert (outcomes["container abc"] is None, client.api.left) == (True, [])
