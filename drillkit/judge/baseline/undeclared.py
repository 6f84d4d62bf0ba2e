"""What a run wrote outside every declared service. Only its owner knows whether that matters."""

from collections.abc import Iterator

from drillkit.judge.compare.pairs import Comparison
from drillkit.judge.normalize.shapes import canonical
from drillkit.judge.normalize.view import Subject
from drillkit.records.attempts import FILE, WORKSPACE
from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Scenario

UNDECLARED_WRITE = "undeclared-write"
_MOST_NAMED = 5


def with_undeclared(history: History) -> History:
    """As if they were effects, whose ids are tied to the rest of the run."""
    facts = {"attempts": (*history.attempts, *history.undeclared), "interim": (), "undeclared": ()}
    return history.model_copy(update=facts)


def undeclared_doubts(comparison: Comparison, scenario: Scenario) -> Iterator[Doubt]:
    """For a run that is otherwise equal to the baseline."""
    histories = comparison.expected.history, comparison.actual.history
    if (manner := histories[1].trial.manner) and manner.loses_files:
        return
    # One run may have left out as too large what the other has read.
    unread = tuple(f"/{x.rpartition(' (')[0]}/" for each in histories for x in each.uncompared)
    changed = [pair.subject for pair in comparison.unequal]
    # All else is equal, so where two uses of an id part, one of them is in such a file.
    if changed and not any(map(_is_undeclared, changed)):
        changed = [each for each in comparison.actual.effects if each.shaped.placed_ids()]
    subjects = {
        each.where: each
        for each in filter(_is_undeclared, changed)
        if each.method != FILE or not f"{each.attempts[0].path}/".startswith(unread)
    }
    names: dict[str, str] = {}
    for where, subject in list(subjects.items())[:_MOST_NAMED]:
        path = subject.attempts[0].path.removeprefix("/")
        folder = path.rpartition("/")[0].removesuffix("~")
        kind, path = ("files", folder or path) if subject.method == FILE else ("sqlite", folder)
        name = names.setdefault(path, scenario.free_name("written", names.values()))
        lines = (
            f"services:\n  {name}: {{kind: {kind}, path: {canonical(path)}}}\n"
            "# or, if it is only the program's own note:\n"
            f"# compare: {{ignore: [{canonical(where)}]}}"
        )
        yield Doubt(
            code=UNDECLARED_WRITE,
            message=f"After a kill, {where.partition('/')[2]} ends otherwise than with no kill, "
            "and no service declares it. Only you can tell whether that is damage:",
            detail=lines,
        )


def _is_undeclared(subject: Subject) -> bool:
    return any(attempt.service == WORKSPACE for attempt in subject.attempts)
