"""The HTML reports: each is one file that needs no network and no script."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from drillkit.common.wording import count, listing, share, size
from drillkit.records.audit import Audit
from drillkit.records.gate import Gate
from drillkit.records.results import Results
from drillkit.report import charts
from drillkit.report.covers import covers
from drillkit.report.drill_page import DrillPage
from drillkit.report.figures import figures
from drillkit.report.index import IndexRow
from drillkit.report.swap_map import answers, table
from drillkit.report.template_cache import TemplateCache
from drillkit.report.text import printable
from drillkit.report.words.audits import caveats, headline, standing
from drillkit.report.words.faults import life_title, window
from drillkit.report.words.findings import ONLY_THE_OWNER, in_code


def render(results: Results) -> str:
    return _page("report.html").render(page=DrillPage(results), results=results)


def render_gate(gate: Gate, drills: Mapping[str, Results]) -> str:
    """`drills` are by the folders of the gate's entries."""
    pages = {x.folder: DrillPage(drills[x.folder], x) for x in gate.entries if x.folder}
    return _page("gate.html").render(gate=gate, pages=pages)


def render_index(rows: Sequence[IndexRow]) -> str:
    return _page("index.html").render(rows=rows)


def render_audit(audit: Audit) -> str:
    has_sizes = any(field.sizes for field in audit.fields)
    chart = charts.field_sizes(audit) if has_sizes else ""
    return _page("audit_report.html").render(audit=audit, chart=chart)


def render_reducers(audit: Audit) -> str:
    return _page("reducers.html").render(audit=audit)


def _page(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drillkit.report"),
        bytecode_cache=TemplateCache(Path(__file__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters.update(counted=count, listing=listing, size=size, share=share)
    environment.filters.update(table=table, answers=answers, figures=figures, covers=covers)
    environment.filters.update(headline=headline, standing=standing, caveats=caveats)
    environment.filters.update(
        window=window, life_title=life_title, with_code=_with_code, in_code=in_code
    )
    environment.globals.update(ONLY_THE_OWNER=ONLY_THE_OWNER)
    return environment


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_code(text: str) -> Markup:
    """Advice has `code` in it."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))
