"""When a trial's nodes ran and its effects were made, for a timeline."""

from drillkit.judge.explain.diagnosis import node_runs
from drillkit.records.attempts import Attempt
from drillkit.records.history import History
from drillkit.records.points import node_of
from drillkit.records.results import Span

_MOST_SPANS = 200


class Timing:
    """Each life's clock starts with its first work, since start-up would dwarf the rest."""

    def __init__(self, history: History) -> None:
        self._lives = history.lives
        self._moments = [
            [
                *(x for task in life.tasks for x in (task.started, task.ended) if x),
                *(x.at for x in history.attempts if x.life == number and x.at),
            ]
            or [life.started]
            for number, life in enumerate(history.lives)
        ]
        self._origins = [min(each) for each in self._moments]
        self.beside = _life_beside_another(history)
        if self.beside:  # The two share a clock.
            both = slice(self.beside - 1, self.beside + 1)
            self._origins[both] = [min(self._origins[both])] * 2
        self._ends = [{task.name: task.ended for task in life.tasks} for life in history.lives]
        self._lasts = [max(each) for each in self._moments]

    def spans(self, life: int) -> tuple[Span, ...]:
        """Of a long life, the first and the last."""
        spans = [
            Span(
                node=node,
                start=self._since_origin(life, task.started),
                end=self._since_origin(life, task.ended),
                process=task.process,
            )
            for task in node_runs(self._lives[life])
            if (node := node_of(task.name))
        ]
        del spans[_MOST_SPANS // 2 : -_MOST_SPANS // 2]
        return tuple(spans)

    def moment(self, effect: Attempt) -> float:
        """A file or a row has no time of its own, and gets the end of its writer."""
        at = self._ends[effect.life].get(effect.task) if effect.is_final_content else effect.at
        return self._since_origin(effect.life, at)

    def _since_origin(self, life: int, at: float | None) -> float:
        return round((at or self._lasts[life]) - self._origins[life], 5)


def _life_beside_another(history: History) -> int | None:
    """The last life only reports, so this is the one before it."""
    return len(history.lives) - 2 if history.trial.overlaps and len(history.lives) > 2 else None
