"""One trial beside the baseline, ready to be shown."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from pydantic import JsonValue

from drillkit.common.wording import brief, last_lines
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.differences import ABSENT, Difference
from drillkit.judge.compare.pairs import Mark, Pair
from drillkit.judge.explain.diagnosis import node_runs
from drillkit.judge.explain.timing import Timing
from drillkit.judge.normalize.view import STATE
from drillkit.records.attempts import Attempt
from drillkit.records.history import Ending, History, Life, Trial
from drillkit.records.points import node_of
from drillkit.records.results import Cell, Evidence, LifeStory, Row, Span

_MOST_ROWS = 60
_MOST_NODES = 40
_MOST_DIFFERENCES = 5
_MOST_CHARACTERS = 1500


class _Line(NamedTuple):
    """A row of effects before it is put into words, which only a few are."""

    baseline: Attempt | None
    trial: Attempt | None
    mark: Mark
    differences: Sequence[Difference] = ()


R = TypeVar("R", Row, _Line)


def evidence(history: History, expectation: Expectation, *, strict: bool = False) -> Evidence:
    """`strict` shows what was only suspected, for a trial that has been found to repeat it."""
    comparison = expectation.compare(history)
    comparison = comparison.with_suspected() if strict else comparison
    in_order = comparison.by_arrival(comparison.pairs)
    clocks = Timing(expectation.baseline), Timing(history)
    effects = [line for pair in in_order if pair.is_effect for line in _side_by_side(pair)]
    outcome = [row for pair in in_order if not pair.is_effect for row in _outcome_rows(pair)]
    baseline, last = expectation.baseline.last, history.last
    exits = Cell(title="exit", body=_ending(baseline)), Cell(title="exit", body=_ending(last))
    same_exit = (last.ending, last.exit) == (baseline.ending, baseline.exit)
    outcome.insert(
        0, Row(baseline=exits[0], trial=exits[1], mark="same" if same_exit else "changed")
    )
    stories = [*map(history.trial.story, history.trial.points), *[None] * len(history.lives)]
    return Evidence(
        trial=history.trial.name,
        kills=history.trial.kills,
        baseline=_story(baseline, None, clocks[0].spans(0)),
        lives=tuple(
            _story(
                life,
                struck,
                clocks[1].spans(number),
                _side(history.trial, number),
            )
            for number, (life, struck) in enumerate(zip(history.lives, stories, strict=False))
        ),
        beside=clocks[1].beside,
        effects=tuple(_effect_row(line, clocks) for line in _most_telling(effects)),
        outcome=_most_telling(outcome),
        rows_left_out=sum(max(0, len(rows) - _MOST_ROWS) for rows in (effects, outcome)),
    )


def _most_telling(rows: list[R]) -> tuple[R, ...]:
    ranked = sorted(range(len(rows)), key=lambda index: rows[index].mark == "same")
    return tuple(rows[index] for index in sorted(ranked[:_MOST_ROWS]))


def _text(value: JsonValue) -> str:
    return brief(value, _MOST_CHARACTERS)


def _differences(differences: Sequence[Difference]) -> tuple[str, ...]:
    return tuple(each.in_words() for each in differences[:_MOST_DIFFERENCES])


def _metadata(effect: Attempt) -> Iterator[str]:
    for name, value in effect.metadata.items():
        parts = value.items() if isinstance(value, dict) else [(name, value)]
        for part, text in parts:
            yield f"{part}: {text}"[:_MOST_CHARACTERS]


def _side_by_side(pair: Pair) -> Iterator[_Line]:
    shared: Mark = "changed" if pair.mark == "changed" else "same"
    sides = (side.attempts if side else () for side in (pair.expected, pair.actual))
    for old, new in itertools.zip_longest(*sides):
        yield (
            _Line(old, new, shared, pair.differences) if old and new else _Line(old, new, pair.mark)
        )


def _effect_row(line: _Line, clocks: tuple[Timing, Timing]) -> Row:
    def cell(effect: Attempt, in_trial: bool) -> Cell:
        return Cell(
            title=f"{effect.method} {effect.service}{effect.path}",
            body="\n".join(
                [
                    *([] if effect.content is None else [_text(effect.content)]),
                    *_metadata(effect),
                    *([f"key {effect.key}"] if effect.key else []),
                    *([f"created {effect.created}"] if effect.created else []),
                ]
            ),
            node=node_of(effect.task),
            process=effect.process,
            life=effect.life + 1 if in_trial else None,
            at=clocks[in_trial].moment(effect),
        )

    return Row(
        baseline=cell(line.baseline, False) if line.baseline else None,
        trial=cell(line.trial, True) if line.trial else None,
        mark=line.mark,
        differences=_differences(line.differences),
    )


def _outcome_rows(pair: Pair) -> list[Row]:
    """A row for the output, and one for each field of a state."""
    where = pair.subject.where
    old, new = (side.value if side else ABSENT for side in (pair.expected, pair.actual))
    if where != STATE or not isinstance(old, dict) or not isinstance(new, dict):
        cells = (
            None if value is ABSENT else Cell(title=where, body=_text(value))
            for value in (old, new)
        )
        differences = _differences(pair.differences)
        return [
            Row(baseline=next(cells), trial=next(cells), mark=pair.mark, differences=differences)
        ]
    rows = []
    for key in old | new:
        title = f"{where}:{key}"
        own = [x for x in pair.differences if f"{x.place.exact}.".startswith(f"{title}.")]
        rows.append(
            Row(
                baseline=Cell(title=title, body=_text(old[key])) if key in old else None,
                trial=Cell(title=title, body=_text(new[key])) if key in new else None,
                mark="changed" if own else "same",
                differences=_differences(own),
            )
        )
    return rows


def _ending(life: Life, struck: str | None = None) -> str:
    """`struck` tells how, for a life that was aimed at."""
    if life.ending is Ending.KILLED and struck:
        return struck
    ending = "ran out of time" if life.ending is Ending.TIMED_OUT else life.exit
    return f"{struck}; then it {ending}" if struck and life.lived_on else ending


def _side(trial: Trial, life: int) -> str:
    if trial.hot_at:
        return f"swapped before {trial.hot_at[0]}"
    return ("new side" if trial.starts_new(life) else "old side") if trial.swap else ""


def _story(life: Life, struck: str | None, spans: tuple[Span, ...], side: str = "") -> LifeStory:
    nodes = [node for task in node_runs(life) if (node := node_of(task.name))]
    if len(nodes) > _MOST_NODES:
        half = _MOST_NODES // 2
        nodes[half:-half] = [f"({len(nodes) - 2 * half} more)"]
    return LifeStory(
        nodes=tuple(nodes),
        ending=_ending(life, struck),
        seconds=round(life.seconds, 2),
        output=last_lines(life.stderr) or last_lines(life.stdout),
        side=side,
        spans=spans,
        was_killed=life.ending is Ending.KILLED,
        processes=life.processes,
        killed=life.killed,
    )
