"""The parts of a study that need no graph."""

import json

import pytest

from drillkit.probe.frameworks.langgraph.audit.named import named_in
from drillkit.redact import secrets_in


@pytest.mark.parametrize("name", ["password", "Api-Key", "cvv", "card[cvc]", "refresh_token"])
def test_a_study_finds_what_the_engine_takes_for_a_secret(name):
    value = {"form": [{name: "hunter2", "city": "Oslo"}]}
    assert list(secrets_in(value)) == ["hunter2"]
    assert list(named_in("login", json.dumps(value))) == [(name, "hunter2")]
