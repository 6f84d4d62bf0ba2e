"""The HTML reports: each is one file that needs no network and no script."""

import functools

import jinja2

from drillkit.records.audit import Audit
from drillkit.records.results import Results
from drillkit.records.wording import count, listing, size
from drillkit.report import charts
from drillkit.report.audit_words import caveats, headline, standing
from drillkit.report.figures import figures
from drillkit.report.swap_map import answers, table

_BYTES_WORTH_A_CHART = 2000  # Drawing takes longer than many trials do.


def render(results: Results) -> str:
    finding_of = {name: each.id for each in reversed(results.findings) for name in each.trials}
    audit = results.audit
    is_large = audit and any(field.peak >= _BYTES_WORTH_A_CHART for field in audit.fields)
    return _page("report.html").render(
        results=results,
        figures=figures(results),
        finding_of=finding_of,
        chart=charts.field_sizes(audit) if audit and is_large else "",
    )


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
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=count, listing=listing, size=size)
    environment.filters.update(table=table, answers=answers)
    environment.filters.update(headline=headline, standing=standing, caveats=caveats)
    return environment
