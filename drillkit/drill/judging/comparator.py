"""What trials are judged by: a kill's comparator, or a swap's."""

from collections.abc import Container, Sequence
from typing import Protocol

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.judgement import Judgement
from drillkit.records.history import History


class Comparator(Protocol):
    """Holds the runs with no kill that trials are judged against."""

    async def judge(self, history: History, confirmed: Container[str]) -> Judgement:
        """`confirmed` are the suspicions that have been seen to repeat."""

    async def add_controls(self, seeds: Sequence[int], cold: bool) -> None: ...

    async def add_paused_control(self, trial: History) -> None: ...

    def expectation_for(self, history: History) -> Expectation: ...
