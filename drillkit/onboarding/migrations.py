"""Has a server make its tables before it starts, with the project's own migrations."""

import functools
import shlex
from collections.abc import Iterator
from pathlib import PurePath

from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint
from drillkit.scenario.templates import escape

_MIGRATE = "alembic upgrade head"
_WHY = (
    "It migrates at each start, which is slow. Quicker: keep only the last command, and give the "
    "database a `schema:` file from `pg_dump --no-owner --no-privileges`."
)


def attempts(draft: Draft, code: Code, entry: EntryPoint) -> Iterator[Attempt]:
    if entry.kind == "server" and PurePath("alembic.ini") in code.files:
        place = ("target", "processes", entry.process) if entry.process else ("target",)
        line = f"{_MIGRATE} && exec {shlex.join(entry.command)}"
        command = escape(shlex.join(["sh", "-c", line]))
        change = functools.partial(draft.set, *place, "command", to=command, why=_WHY)
        yield Attempt(f"after {_MIGRATE}", change)
