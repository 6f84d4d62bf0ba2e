"""What the programs of test_framework_shapes.py share."""

import os
from pathlib import Path

import job

IS_A_RESUME = Path("started").exists()
Path("started").touch()


def post(path, has_key=True):
    return job._send(os.environ["API"] + path, {}, {"Idempotency-Key": path} if has_key else {})[
        "id"
    ]


def delay_of(branch):
    """The race between `left` and `right` goes the other way in a resume."""
    return 0.15 * ((branch == "right") != IS_A_RESUME)
