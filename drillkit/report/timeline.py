"""A finding's timeline: the baseline, the killed life and the resumed one, on one scale.

In a system, each of these has a lane for each process.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from drillkit.records.points import CLIENT
from drillkit.records.results import Cell, Evidence, LifeStory, Span
from drillkit.report import charts
from drillkit.report.words.faults import life_title

_MOST_NODES = 7
_OUTSIDE = "(no node)"
_ROW_INCHES, _MARGIN_INCHES = 0.21, 0.75


class _Lane(NamedTuple):
    title: str
    colour: str
    nodes: list[str]
    spans: list[Span]
    effects: list[Cell]
    offset: float
    end: float
    was_killed: bool


def timeline(evidence: Evidence) -> Markup:
    lanes, wrong = list(_lanes(evidence)), evidence.first_wrong
    rows = sum(len(lane.nodes) + 2 for lane in lanes)
    longest = max(lane.end for lane in lanes) or 0.001
    scale, unit = (1000, "ms") if longest < 2 else (1, "s")
    height = rows * _ROW_INCHES + _MARGIN_INCHES
    with charts.figure(5.4, height, layout=None) as figure:
        figure.subplots_adjust(0.27, 0.5 / height, 0.97, 1 - 0.05 / height)
        axes, top = figure.subplots(), 0
        labels: dict[int, str] = {}
        for lane in lanes:
            at = {node: top + 1 + index for index, node in enumerate(lane.nodes)}
            _draw(axes, lane, top, at, scale, longest)
            if wrong and any(each is wrong for each in lane.effects):
                _mark(axes, lane, wrong, at, scale, longest)
            labels |= {row: charts.short(node, 18) for node, row in at.items()}
            top += len(at) + 2
        axes.set_yticks(list(labels), list(labels.values()), fontsize=9)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(-0.02 * longest * scale, 1.04 * longest * scale), ylim=(top - 1, -0.7))
        axes.set_xlabel(f"{unit} of work; start-up is left out")
        axes.spines["left"].set_visible(False)
        return charts.svg(figure, "When each node ran in the baseline and in each life")


def _lanes(evidence: Evidence) -> Iterator[_Lane]:
    wrong, offset, end = evidence.first_wrong, 0.0, 0.0
    usual = [row.baseline for row in evidence.effects if row.baseline]
    # What matters comes around the kill.
    focus = [wrong.node if wrong else None, *(x.spans[-1].node for x in evidence.lives if x.spans)]
    node = next(filter(None, focus), "")
    yield from _lanes_of("Baseline", charts.GREY, evidence.baseline, usual, 0, node)
    for number, life in enumerate(evidence.lives, 1):
        effects = [x.trial for x in evidence.effects if x.trial and x.trial.life == number]
        title = life_title(evidence, number) + f", {life.side}" * bool(life.side)
        offset = offset if number - 1 == evidence.beside else end
        lanes = _lanes_of(charts.short(title, 48), charts.BLUE, life, effects, offset, node)
        end = max(end, *(lane.end for lane in lanes))
        yield from lanes


def _lanes_of(
    title: str, colour: str, life: LifeStory, effects: Sequence[Cell], offset: float, focus: str
) -> list[_Lane]:
    if not life.processes:
        return [_lane(title, colour, life, effects, offset, focus)]
    lanes = []
    for process in life.processes:
        spans = tuple(each for each in life.spans if each.process == process)
        own = [each for each in effects if each.process == process]
        was_killed = life.was_killed and process == life.killed
        if spans or own or process != CLIENT:
            part = life.model_copy(update={"spans": spans, "was_killed": was_killed})
            name = f"{title}: {charts.short(process or 'worker', 18)}"
            lanes.append(_lane(name, colour, part, own, offset, focus))
    end = max(lane.end for lane in lanes)
    return [lane._replace(end=end) for lane in lanes]


def _lane(
    title: str, colour: str, life: LifeStory, effects: Sequence[Cell], offset: float, focus: str
) -> _Lane:
    work = [(x.start, x.node) for x in life.spans] + [(x.at or 0, _node(x)) for x in effects]
    nodes = list(dict.fromkeys(node for _, node in sorted(work, key=lambda each: each[0])))
    end = offset + max([0, *(x.end for x in life.spans), *(x.at or 0 for x in effects)])
    if len(nodes) > _MOST_NODES:
        middle = nodes.index(focus) if focus in nodes else len(nodes) * life.was_killed
        first = max(0, min(middle - _MOST_NODES // 2, len(nodes) - _MOST_NODES))
        title += f" ({_MOST_NODES} of {len(nodes)} nodes)"
        nodes = nodes[first : first + _MOST_NODES]
    spans = [each for each in life.spans if each.node in nodes]
    shown = [each for each in effects if _node(each) in nodes]
    return _Lane(
        title, colour, nodes or ["(no node ran)"], spans, shown, offset, end, life.was_killed
    )


def _node(effect: Cell) -> str:
    return effect.node or _OUTSIDE


def _draw(axes: Any, lane: _Lane, top: int, at: dict[str, int], scale: int, longest: float) -> None:
    place = axes.get_yaxis_transform()
    axes.text(-0.38, top, lane.title, transform=place, weight="bold", va="center")
    starts = [(lane.offset + each.start) * scale for each in lane.spans]
    widths = [max(each.end - each.start, longest / 120) * scale for each in lane.spans]
    ends = [start + width for start, width in zip(starts, widths, strict=True)]
    axes.hlines([at[x.node] for x in lane.spans], starts, ends, lane.colour, linewidth=9)
    moments = [(lane.offset + (each.at or 0)) * scale for each in lane.effects]
    style = {"color": charts.PAGE, "markeredgecolor": charts.INK, "markersize": 5.5}
    axes.plot(moments, [at[_node(each)] for each in lane.effects], "D", **style)
    if lane.was_killed:
        bottom = top + len(at) + 1.2
        axes.plot([lane.end * scale] * 2, [top + 0.5, bottom], color=charts.RED, linewidth=2)
        _label(axes, "killed", lane.end * scale, bottom - 0.25, lane.end > 0.8 * longest, 5)


def _mark(
    axes: Any, lane: _Lane, wrong: Cell, at: dict[str, int], scale: int, longest: float
) -> None:
    moment, row = lane.offset + (wrong.at or 0), at[_node(wrong)]
    style = {"color": charts.RED, "markeredgecolor": charts.PAGE, "markersize": 12}
    axes.plot(moment * scale, row, "X", **style)
    words = "first wrong effect" if wrong.life else "first lost effect"
    _label(axes, words, moment * scale, row, moment > 0.55 * longest, 11)


def _label(axes: Any, words: str, x: float, y: float, is_left: bool, gap: int) -> None:
    axes.annotate(
        words,
        (x, y),
        (-gap if is_left else gap, 0),
        textcoords="offset points",
        ha="right" if is_left else "left",
        va="center",
        color=charts.RED,
        weight="bold",
        fontsize=9,
        bbox={"facecolor": charts.PAGE, "linewidth": 0, "pad": 1, "alpha": 0.85},
    )
