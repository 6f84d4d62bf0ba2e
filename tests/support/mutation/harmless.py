"""Changes to a passing trial that must raise no alarm."""

import re
from datetime import datetime, timedelta

from drillkit.records.history import History
from mutation.values import STAMP

_FRESH_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=id_)[0-9a-f]{24}")
_EPOCH = re.compile(r"(?<![\w.])[12]\d{9}(?![\w])")
_HOUR = 3600


def with_new_ids(history, baseline, rng):
    """The ids that stand-ins gave, and UUIDs. Those that a baseline has too are constants."""
    constants, names = baseline.model_dump_json(), {}

    def rename(old):
        digits = f"{rng.getrandbits(128):032x}"
        new = "".join(
            x if x == "-" else y for x, y in zip(old[0], digits.ljust(36, "a"), strict=False)
        )
        return old[0] if old[0] in constants else names.setdefault(old[0], new)

    return History.model_validate_json(_FRESH_ID.sub(rename, history.model_dump_json()))


def on_another_clock(history, baseline, rng):
    later, constants = rng.randrange(_HOUR), baseline.model_dump_json()

    def epoch(old):
        is_now = abs(int(old[0]) - history.last.ended) < _HOUR
        return str(int(old[0]) + later * is_now)

    def stamp(old):
        new = datetime.fromisoformat(old[0][:19]) + timedelta(seconds=later)
        return old[0] if old[0] in constants else new.isoformat(old[0][10]) + old[0][19:]

    text = STAMP.sub(stamp, _EPOCH.sub(epoch, history.model_dump_json()))
    return History.model_validate_json(text)


def in_another_parallel_order(history, _, rng):
    """Neighbours change places where their tasks are siblings in one step."""
    attempts = list(history.attempts)
    steps = {(n, x.name): x.position for n, life in enumerate(history.lives) for x in life.tasks}
    for _ in range(len(attempts) ** 2):
        at = rng.randrange(max(1, len(attempts) - 1))
        tasks = {(each.life, each.task) for each in attempts[at : at + 2]}
        paths = {each.path for each in attempts[at : at + 2] if each.counts_once}
        is_one_step = len({(life, steps.get((life, x), x), x.count("/")) for life, x in tasks}) == 1
        if len(tasks) == 2 and is_one_step and len(paths) != 1:
            attempts[at : at + 2] = attempts[at + 1], attempts[at]
    return history.model_copy(update={"attempts": tuple(attempts)})


CHANGES = (with_new_ids, on_another_clock, in_another_parallel_order)
