"""`make bench-audit`: how an audit's time and memory grow with the run that it reads."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from drillkit.drill.steps.audit import run_audit
from drillkit.options import Options
from drillkit.report.html import render_audit
from drillkit.scenario.load import project_for_command
from drillkit.store.folder import ResultFolder

LONG_MEMORY = Path(__file__).with_name("long-memory")


def measure(steps):
    project = project_for_command([sys.executable, "pipeline.py"], LONG_MEMORY)
    project = project.with_target(env={"STEPS": str(steps)})
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        audit = run_audit(project, Options(out=Path(out), runtime="process", jobs=1))
        render_audit(audit)
        seconds = time.perf_counter() - started
        plain, watched = (
            ResultFolder(Path(out)).load_history(name).last for name in ("baseline-2", "study-1")
        )
    assert "growing-field in notes" in [each.title for each in audit.remarks]
    own = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{steps:5} steps, {max(field.peak for field in audit.fields) / 1e6:4.1f} MB: "
        f"all {seconds:5.1f} s | drillkit {own.ru_utime + own.ru_stime:4.1f} s, "
        f"{own.ru_maxrss // 1024} MB | a baseline {plain.seconds:4.1f} s, {plain.stderr.strip()} MB"
        f" | the watched run {watched.seconds:4.1f} s, {watched.stderr.strip()} MB"
    )


if __name__ == "__main__":
    # A process for each, since a peak never falls.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, map(int, sys.argv[1:] or (250, 500, 1000))):
            print(line)
