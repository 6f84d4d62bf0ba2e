"""Jobs may come in any order, and so may what they add to one list."""

from drillkit.judge.normalize.view import View
from drillkit.records.attempts import ITEMS, KEY, TAKE, Attempt


def shared_lists(baseline: View) -> set[str]:
    """The places of the lists and streams that more than one job may have written to."""
    history = baseline.history
    commits, job_of = history.commits, {task.name: task.job for task in history.last.tasks}
    has_several = sum(each.method == TAKE for each in commits) > 1

    def is_shared(key: Attempt) -> bool:
        jobs = {
            job_of.get(x.task) for x in commits if (x.service, x.path) == (key.service, key.path)
        }
        # Where no adapter tells jobs apart, any write may be any job's.
        return len(jobs) > 1 if any(job_of.values()) else has_several

    return {
        each.shaped.place.key(ITEMS).general
        for each in baseline.effects
        if each.method == KEY and isinstance(each.value, dict) and ITEMS in each.value
        if is_shared(each.attempts[0])
    }
