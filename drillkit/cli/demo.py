"""`drillkit demo`."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import click

from drillkit.cli import drilling, exits, flags
from drillkit.common.errors import SetupError

_PACKAGE = Path(__file__).parent.parent
_TWINS = ("faulty", "repaired")


def _example() -> Path:
    """A wheel carries the example inside the package; a checkout has it under scenarios/."""
    packaged = _PACKAGE / "examples" / "refunds"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "scenarios" / "refunds"


def _require_langgraph() -> None:
    from drillkit.runtimes.extras import how_to_add

    # Each after its package, since looking for a module imports that.
    modules = "langgraph langgraph.graph langgraph.checkpoint langgraph.checkpoint.sqlite"
    if not all(map(importlib.util.find_spec, modules.split())):
        raise SetupError(f"the demo needs {how_to_add('demo')}")


@click.command()
@flags.runtime_option
@flags.out_option
def demo(out: Path | None, **choices: Any) -> None:
    """Drill a refund pipeline that pays twice, then its repaired twin."""
    with exits.errors_as_exit_status():
        from drillkit import api
        from drillkit.scenario.load import load_project
        from drillkit.store.folder import ResultFolder, new_folder_for

        _require_langgraph()
        out = out or new_folder_for("demo")
        verdicts = []
        click.get_current_context().with_resource(ResultFolder(out).locked())
        faulty, repaired = (ResultFolder(out / twin) for twin in _TWINS)
        with faulty.locked(), repaired.locked():
            repaired.forget_earlier_drill()  # Its pass must not stay there if this demo is stopped.
            faulty.forget_earlier_drill()
        for twin in _TWINS:
            project = load_project(_example() / f"{twin}.yaml").with_target(python=sys.executable)
            verdicts.append(drilling.on_screen(api.run, project, out=out / twin, **choices).verdict)
            click.echo()
    if verdicts != ["fail", "pass"]:
        click.echo(
            f"The demo went wrong: expected fail, then pass; got {', then '.join(verdicts)}."
        )
        sys.exit(exits.SETUP_ERROR)
    click.echo("As expected, the faulty pipeline failed and its repaired twin passed.")
    click.echo(f"The repair: diff {_example() / 'faulty.py'} {_example() / 'repaired.py'}")
    click.echo(f"Open the report: {(out / 'faulty' / 'report.html').resolve()}")
