"""A framework's table with a common name is told from a program's by its columns."""

import pytest

from drillkit.services.rows import is_compared


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("events", ["id", "app_name", "user_id", "session_id", "invocation_id"], False),
        ("events", ["id", "user_id", "session_id", "kind"], True),
        ("agent_messages", ["id", "session_id", "message_data"], False),
        ("agent_messages", ["id", "session_id", "text"], True),
        ("outbox", ["id", "session_id", "message_data"], True),
    ],
)
def test_only_the_frameworks_own_is_left_out(name, columns, expected):
    assert is_compared(name, columns, ()) is expected
