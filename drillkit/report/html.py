"""report.html: one file that needs no network and no script."""

import jinja2

from drillkit.records.results import Results
from drillkit.records.wording import count, listing
from drillkit.report.figures import figures
from drillkit.report.swap_map import answers, table


def render(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drillkit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=count, listing=listing, table=table, answers=answers)
    finding_of = {name: each.id for each in reversed(results.findings) for name in each.trials}
    return environment.get_template("report.html").render(
        results=results, figures=figures(results), finding_of=finding_of
    )
