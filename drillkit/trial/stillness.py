"""What tells whether a life has kept still between two points, so that they leave one state."""

from drillkit.records.points import Point
from drillkit.trial.messages import Message

_CALLS = ("tool", "mcp-", "child", "commit", "refused", "checkpoint-stored")
_A_CHILD_STARTS = ("child", "tagged")


class Stillness:
    def __init__(self) -> None:
        self.points = 0
        """How many it has come to."""
        self.last_point: Point | None = None
        self.calls = 0
        """A count that grows with each call that may act where no stand-in sees it."""
        self.has_background_work = False
        """As of the probe's last message, where crash states are read."""

    def add_point(self, point: Point) -> None:
        self.points += 1
        self.last_point = point

    def take(self, message: Message, first_pid: int) -> None:
        self.calls += message.event.startswith(_CALLS)
        self.has_background_work = (
            message.facts.get("has_background_work") is not False
            or message.facts.get("pid") != first_pid
            or message.event.startswith(_A_CHILD_STARTS)
        )
