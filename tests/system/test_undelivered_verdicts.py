"""A file that proves unwritable only at the end does not keep the verdict off the screen."""

import pytest
from drilling import drillkit, write_project

# With no point to kill at, a drill is soon over.
SCENARIO = "target: {command: 'true', probe: false}"
QUICK = ("--runtime", "process", "--jobs", 1)


def test_a_gate_shows_its_verdict_and_writes_the_other_copies(tmp_path):
    write_project(tmp_path / "job", scenario_yaml="target: {}")
    (tmp_path / "full.xml").symlink_to("/dev/full")
    copies = "--junit", "full.xml", "--summary", "s.md"
    done = drillkit("gate", "job", *copies, out=tmp_path / "out", cwd=tmp_path)
    screen, _, error = done.output.partition(f"Report    {done.out / 'report.html'}\n")
    assert "1 scenario could not be drilled" in screen
    assert (done.status, error) == (2, "Error: cannot write full.xml: No space left on device\n")
    assert (tmp_path / "s.md").read_text() == (done.out / "summary.md").read_text()


def test_a_drill_has_its_report_although_its_history_broke(tmp_path):
    history = tmp_path / "past.db"
    command = f"[sh, -c, 'echo no database at all >{history}']"
    write_project(tmp_path / "job", scenario_yaml=SCENARIO.replace("'true'", command))
    done = drillkit("run", "job", *QUICK, "--history", history, out=tmp_path / "out", cwd=tmp_path)
    screen, _, error = done.output.partition(f"Report    {done.out / 'report.html'}\n")
    assert "INCONCLUSIVE  job" in screen
    assert (done.status, error.startswith("Error: cannot use the history")) == (2, True)
    assert (done.out / "report.html").is_file()


@pytest.mark.parametrize("command", ["run", "audit", "gate"])
def test_a_report_that_could_not_be_written_is_not_named(tmp_path, command):
    page = tmp_path / "out/report.html"
    write_project(tmp_path / "job", scenario_yaml=SCENARIO.replace("'true'", f"mkdir -p {page}"))
    done = drillkit(command, "job", *QUICK, out=page.parent, cwd=tmp_path)
    screen, _, error = done.output.partition("Report    not written\n")
    assert "  job: " in screen
    assert (done.status, error.startswith(f"Error: cannot write {page}")) == (2, True)


def test_a_copy_that_cannot_be_emptied_leaves_no_earlier_pass_in_the_others(tmp_path):
    write_project(tmp_path / "job", scenario_yaml=SCENARIO)
    (tmp_path / "out").mkdir()
    for name in (others := ("s.md", "out/r.sarif")):
        (tmp_path / name).write_text("An earlier pass")
    copies = "--junit", "job/scenario.yaml/j.xml", "--summary", "s.md", "--sarif", "out/r.sarif"
    assert drillkit("gate", "job", *copies, out=tmp_path / "out", cwd=tmp_path).status == 2
    assert [(tmp_path / each).read_text() for each in others] == ["", ""]
