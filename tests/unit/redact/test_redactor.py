"""Which values the redactor takes for secrets, and what it puts in their place."""

import json

import pytest
from histories import history

from drillkit.probe.stores.writes import paths_written
from drillkit.redact import Redactor, secrets_in
from drillkit.redact import redacted as redacted_history


def redacted(value):
    return Redactor(b"key", secrets_in(value), {}).value(value)


@pytest.mark.parametrize(
    "value",
    [
        {"card_number": 4242424242},
        {"credentials": {"pass": "4242424242"}},
        {"password": ["4242424242"]},
        'sent {"password": "4242424242"}',
        "Authorization: Basic dXNlcj4242424242",
        "postgres://app:4242424242@db.test/app",
        "sk_live_4242424242",
        "sk-42424242424242424242",
        "ghp_42424242424242424242",
        "xoxb-4242424242",
        "AKIA4242424242424242",
        "Bearer 4242424242",
        "token=4242424242",
        "-----BEGIN PRIVATE KEY-----4242-----END PRIVATE KEY-----",
    ],
)
def test_secrets_are_replaced(value):
    text = json.dumps(redacted(value))
    assert "4242" not in text
    assert "[redacted" in text


@pytest.mark.parametrize(
    "value", [{"token": 12, "secret": None}, "Basic membership", {"keys": ["a"]}]
)
def test_ordinary_values_stay(value):
    assert redacted(value) == value


def test_a_redacted_id_keeps_its_links_and_a_changed_secret_shows():
    code, link, other = redacted(["9f3a77c1", "join?token=9f3a77c1", "join?token=0b1c22d4"])
    assert link == f"join?token={code}" != other


def test_a_secret_that_only_a_killed_life_held_changes_nothing_that_is_compared():
    state = {"page_token": "batch-two", "seen": "batch-two"}
    lives = (history(state=state, stderr="at batch-two").last, history().last)
    raw = history(killed=True).model_copy(update={"lives": lives})
    clean = redacted_history(raw, b"key", [], {}).lives[0]
    assert clean.states["t"]["seen"] == "batch-two"
    assert "batch-two" not in clean.stderr + clean.states["t"]["page_token"]


@pytest.mark.parametrize(("mode", "written"), [("rwc", ["/a b/app.db"]), ("ro", [])])
def test_a_sqlite_uri_counts_as_a_write(mode, written):
    assert paths_written("sqlite3.connect", (f"file:/a%20b/app.db?mode={mode}",)) == written
