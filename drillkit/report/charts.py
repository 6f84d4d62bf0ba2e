"""Charts as inline SVG, whose colours follow the page's and whose text stays text."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from drillkit.records.audit import Audit
from drillkit.records.wording import size

# Matplotlib takes no CSS variables, so these colours stand in for them.
_COLOURS = {
    "#000001": "var(--ink)",
    "#000002": "var(--line)",
    "#000003": "var(--series-1)",
    "#000004": "var(--series-2)",
    "#000005": "var(--series-3)",
}
_INK, _LINE, *_SERIES = _COLOURS
_DASHES = ("-", "--", ":", "-.")
_MOST_LINES = 6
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
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _INK),
}


def field_sizes(audit: Audit) -> Markup:
    largest = sorted(audit.fields, key=lambda field: -field.peak)[:_MOST_LINES]
    fields = [field for field in largest if field.sizes]
    with _figure(6.4, 3.2) as figure:
        axes, lines = figure.subplots(), []
        for index, field in enumerate(fields):
            steps, sizes = zip(*field.sizes, (audit.steps, field.sizes[-1][1]), strict=True)
            style = {"color": _SERIES[index % 3], "linestyle": _DASHES[index % 4]}
            marker = "o" if len(field.sizes) <= 20 else ""
            lines += axes.step(steps, sizes, where="post", marker=marker, markersize=3, **style)
        axes.set(xlabel="step", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.yaxis.set_major_formatter(lambda value, _: size(round(value)))
        titles = [_short(field.title) for field in fields]
        figure.legend(lines, titles, loc="outside upper left", ncols=3)
        return _svg(figure, "The size of the largest fields after each step")


def _short(title: str) -> str:
    return title if len(title) <= 24 else "…" + title[-23:]


@contextlib.contextmanager
def _figure(width: float, height: float) -> Iterator[Any]:
    import matplotlib.style  # slow to import
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield Figure((width, height), layout="constrained")


def _svg(figure: Any, label: str) -> Markup:
    output = io.StringIO()
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(output, format="svg", transparent=True, metadata=nothing)
    drawing = output.getvalue().partition("<svg")[2]
    drawing = re.sub(r"(?<=: )#00000[1-5]\b", lambda found: _COLOURS[found[0]], drawing)
    return Markup('<svg class="chart" role="img" aria-label="{}"').format(label) + Markup(drawing)
