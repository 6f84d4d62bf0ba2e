"""A log raises no alarm, and a ledger is no log."""

import json

import pytest

from drillkit.frameworks import frameworks
from drillkit.services.kinds.files import file_effect
from drillkit.workspace.by_products import holds_a_log, is_a_table_of_logs, without_checkpoints

RECORD = json.dumps({"ts": 1.5, "level": "info", "msg": "start"})
AT = "2026-03-01 10:00:00"


@pytest.mark.parametrize(
    ("name", "lines", "is_a_log"),
    [
        ("trace.jsonl", [RECORD], True),
        ("trace.jsonl", [RECORD, RECORD], True),
        ("run.txt", [f"{AT},123 started", "[10:00:01] sent 3", "INFO:root:done"], True),
        ("run.txt", [f"{AT} | ERROR | no", "Traceback (most", "  File", "KeyError: 1"], True),
        ("trace.jsonl", [RECORD, '{"cents": 5}'], False),
        ("trail.jsonl", [json.dumps({"ts": 1.5, "event": "charged"})], False),
        ("badges.jsonl", [json.dumps({"level": "gold", "message": "Well done"})], False),
        ("status.json", [RECORD], False),
        ("paid.txt", [f"{AT},acme,120", f"{AT},zeta,80"], False),
        ("audit.txt", [f"{AT} charged acme"], False),
        ("last-run", [AT], False),
        ("notes.txt", ["Error rates fell", "INFORMATION"], False),
        ("empty", [], False),
    ],
)
def test_a_file_is_a_log_by_its_lines(name, lines, is_a_log, tmp_path):
    (file := tmp_path / name).write_text("\n".join(lines))
    assert holds_a_log(name, file_effect("workspace", name, file).content) == is_a_log


@pytest.mark.parametrize(
    ("name", "columns", "is_a_log"),
    [
        ("logs", "level message", True),
        ("logs", "ts message", True),
        ("app_log", "ts Level body", True),
        ("logs", "ts account cents", False),
        ("audit_log", "ts user message", False),
        ("alerts", "severity message", False),
    ],
)
def test_a_table_is_a_log_by_its_name_and_columns(name, columns, is_a_log):
    assert is_a_table_of_logs(name, columns.split()) == is_a_log


MESSAGE = {"kind": "request", "parts": [{"content": "Hi", "part_kind": "user-prompt"}]}
RUN_STATE = {"current_turn": 1, "no_active_agent_run": True}
BOLTS = {"parts": [{"part_kind": "bolt"}], "note": None, "tags": [], "text": "[draft"}


@pytest.mark.parametrize(
    ("content", "rest"),
    [
        ([MESSAGE, MESSAGE], None),
        (RUN_STATE, None),
        ({"type": "TeamState", "agent_states": {}}, None),
        ({"id": 3, "saved_at": AT, "history": [MESSAGE]}, None),
        ({"id": 3, "credit": 10, "history": [MESSAGE]}, {"id": 3, "credit": 10}),
        ({"paid": 2, "state": json.dumps(RUN_STATE)}, {"paid": 2}),
        ({"paid": 2, "waiting": [RUN_STATE]}, {"paid": 2}),
        ({"lines": [MESSAGE, {"cents": 5}]}, {"lines": [{"cents": 5}]}),
        (BOLTS, BOLTS),
    ],
)
def test_a_checkpoint_hides_nothing_that_is_stored_beside_it(content, rest):
    signs = [text for each in frameworks().values() for text in each.checkpoint_texts]
    assert without_checkpoints(content, signs) == rest
