"""Charts as inline SVG, whose colours follow the page's and whose text stays text."""

import contextlib
import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from drillkit.common.wording import size
from drillkit.records.audit import Audit
from drillkit.records.past import PastDrill
from drillkit.report.text import printable

# Matplotlib takes no CSS variables, so these colours stand in for them.
_COLOURS = {
    "#000001": "var(--ink)",
    "#000002": "var(--line)",
    "#000003": "var(--series-1)",
    "#000004": "var(--series-2)",
    "#000005": "var(--series-3)",
    "#000006": "var(--fail)",
    "#000007": "var(--page)",
}
INK, _LINE, BLUE, _ORANGE, GREY, RED, PAGE = _COLOURS
_SERIES = (BLUE, _ORANGE, GREY)
_DASHES = ("-", "--", ":", "-.")
_MOST_LINES = 6
_VERDICT_MARKS = {"pass": ("o", BLUE), "fail": ("X", RED), "inconclusive": ("^", _ORANGE)}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "drillkit",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": _LINE,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), INK),
}


def field_sizes(audit: Audit) -> Markup:
    largest = sorted(audit.fields, key=lambda field: -field.peak)[:_MOST_LINES]
    fields = [field for field in largest if field.sizes]
    with figure(5.4, 3) as drawing:
        axes, lines = drawing.subplots(), []
        for index, field in enumerate(fields):
            steps, sizes = zip(*field.sizes, (audit.steps, field.sizes[-1][1]), strict=True)
            style = {"color": _SERIES[index % 3], "linestyle": _DASHES[index % 4]}
            marker = "o" if len(field.sizes) <= 20 else ""
            lines += axes.step(steps, sizes, where="post", marker=marker, markersize=3, **style)
        axes.set(xlabel="step", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.yaxis.set_major_formatter(lambda value, _: size(round(value)))
        titles = [short(field.title) for field in fields]
        drawing.legend(lines, titles, loc="outside upper left", ncols=2)
        return svg(drawing, "The size of the largest fields after each step")


def trends(drills: Sequence[PastDrill]) -> Markup:
    numbers = range(len(drills))
    with figure(5.4, 3.6) as drawing:
        coverage, recovery = drawing.subplots(2, sharex=True)
        shares = [100 * each.coverage for each in drills]
        coverage.plot(numbers, shares, color=GREY)
        for verdict, (marker, colour) in _VERDICT_MARKS.items():
            if own := [x for x in numbers if drills[x].verdict == verdict]:
                coverage.plot(own, [shares[x] for x in own], marker, color=colour, label=verdict)
        coverage.set(ylabel="points covered, %", ylim=(-5, 110))
        slowest = [each.slowest_recovery_seconds for each in drills]
        median = [each.median_recovery_seconds for each in drills]
        recovery.plot(numbers, slowest, ".--", color=_ORANGE, label="slowest")
        recovery.plot(numbers, median, ".-", color=BLUE, label="median")
        recovery.set(ylabel="recovery, s", ylim=(0, 1.2 * max(filter(None, slowest), default=1)))
        ticks = numbers[:: -math.ceil(len(drills) / 4)]
        recovery.set_xticks(ticks, [f"{drills[x].started:%b %d\n%H:%M}" for x in ticks])
        for axes in (coverage, recovery):
            axes.legend(loc="lower left", bbox_to_anchor=(0, 0.92), ncols=3, fontsize=9)
        return svg(drawing, "Coverage and recovery time in the latest drills")


def short(title: str, most: int = 24) -> str:
    return printable(title if len(title) <= most else title[: most - 1] + "…")


@contextlib.contextmanager
def figure(width: float, height: float, layout: Any = "constrained") -> Iterator[Any]:
    import matplotlib.style  # slow to import
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield Figure((width, height), layout=layout)


def svg(chart: Any, label: str) -> Markup:
    output = io.StringIO()
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    chart.savefig(output, format="svg", transparent=True, metadata=nothing)
    drawing = output.getvalue().partition("<svg")[2]
    drawing = re.sub(r"(?<=: )#00000[1-7]\b", lambda found: _COLOURS[found[0]], drawing)
    # A page has several charts, whose own style sheets and numbered groups would clash.
    drawing = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", drawing, flags=re.DOTALL)
    return Markup('<svg class="chart" role="img" aria-label="{}"').format(label) + Markup(drawing)
