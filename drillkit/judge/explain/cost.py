"""The work that a kill has a run do twice. That is cost, and not damage."""

from drillkit.judge.explain.diagnosis import node_runs
from drillkit.records.history import History


def repeated_work(trial: History, baseline: History) -> tuple[int, float]:
    """How many nodes more than the baseline's a trial ran, and the seconds that they took."""
    tasks = [task for life in trial.lives for task in node_runs(life)]
    usual = node_runs(baseline.last)
    repeats = max(0, len(tasks) - len(usual))
    lost = [task for life in trial.lives[:-1] for task in node_runs(life)][::-1][:repeats]
    return repeats, sum(task.ended - task.started for task in lost if task.ended)


def repeated_model_calls(trial: History, baseline: History) -> int:
    return max(0, len(trial.calls) - len(baseline.calls))


def repeated_tokens(trial: History, baseline: History) -> int:
    return max(0, sum(x.tokens for x in trial.calls) - sum(x.tokens for x in baseline.calls))
