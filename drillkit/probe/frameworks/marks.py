"""The steps that a plain Python pipeline marks with `drillkit.marks.step`."""

import functools
from typing import Any

from ..core import Probe
from .flow import Flow


def attach(probe: Probe, marks: Any) -> None:
    marks._as_a_task = functools.partial(Flow(probe, "marks").task, None)
