"""What a study is told of LangGraph's runs. A trial has no observer."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...core import Task
    from .run import Run


class Observer:
    def run_entering(self, run: "Run") -> None:
        pass

    def run_leaving(self, run: "Run") -> None:
        """Its last step is over, and its last saves are not."""

    def run_exited(self, run: "Run", error: BaseException | None) -> None:
        pass

    def task_beginning(self, run: "Run", task: Any, begun: "Task") -> None:
        pass

    def task_ended(self, run: "Run", task: Any, begun: "Task") -> None:
        pass


observers: list[Observer] = []
