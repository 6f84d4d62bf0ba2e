"""Which commands are really another's."""

import shlex

import pytest

from drillkit.target.wrappers import unwrapped


@pytest.mark.parametrize(
    "command",
    [
        "celery -A 'my app'",
        "/bin/sh -c \"celery -A 'my app'\"",
        "bash -c \"MODE=x exec celery -A 'my app'\n\"",
        "/usr/bin/env MODE=x sh -c \"env celery -A 'my app'\"",
    ],
)
def test_a_wrapper_that_only_starts_a_program_is_seen_through(command):
    assert unwrapped(shlex.split(command)) == ["celery", "-A", "my app"]


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'migrate && celery'",
        "sh -c 'migrate\ncelery'",
        "sh -c 'celery > log'",
        "sh -c 'celery -n $RANDOM'",
        "sh -c 'celery jobs/*'",
        'sh -c "celery \'"',
        "sh -lc celery",
        "sh start.sh",
        "env -C elsewhere celery",
        "env",
    ],
)
def test_one_that_may_do_more_is_not(command):
    assert unwrapped(words := shlex.split(command)) == words
