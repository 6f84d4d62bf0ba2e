"""The pages that a reader follows step by step go as they say."""

import shutil
import subprocess
import sys

from drilling import ENV, drillkit, write_project
from manual import ROOT, blocks


def apply(diff, folder):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(x[1:] for x in lines if x[0] != left_out) for left_out in "+-")
    (file,) = [x for x in folder.iterdir() if x.is_file() and old in x.read_text()]
    file.write_text(file.read_text().replace(old, new))


def test_the_tutorial_goes_as_it_says(tmp_path):
    """From after the installation, which test_installed.py has."""
    steps = [each for each in blocks(ROOT / "docs/tutorial.md") if each.type == "fence"][1:]
    said = {}
    for step in steps:
        if step.info == "python":
            (tmp_path / "pipeline.py").write_text(step.content)
        elif step.info == "diff":
            apply(step.content, tmp_path)
        elif step.info == "sh":
            for line in step.content.splitlines():
                done = subprocess.run(
                    line, shell=True, cwd=tmp_path, env=ENV, capture_output=True, text=True
                )
                print(line, done.stdout, done.stderr, sep="\n")
                assert done.returncode == int(line.partition("# exits ")[2] or 0)
                said[line.split()[1]] = done.stdout
        else:
            assert [x for x in step.content.splitlines() if x.strip() not in said["run"]] == []
    assert said["history"].count("fixed") == 2


def example(page, language):
    (block,) = [each for each in blocks(ROOT / page) if each.info == language]
    return block.content


def test_the_service_of_the_guide_to_contributing_is_added_in_one_file(project, tmp_path):
    copy = shutil.copytree(ROOT / "drillkit", tmp_path / "checkout" / "drillkit")
    write_project(copy / "services" / "kinds", pager_py=example("CONTRIBUTING.md", "python"))
    write_project(project, scenario_yaml=example("CONTRIBUTING.md", "yaml"))

    options = ["--runtime", "process", "--jobs", 1]
    done = drillkit("run", project, *options, out=tmp_path / "out", cwd=copy.parent)

    print(done.output)
    assert (done.status, [kind for kind, _ in done.found()]) == (1, ["duplicate-effect"])
    assert [each["content"] for each in done.baseline_effects()] == ["disk full"]


def test_the_example_of_the_api_finds_a_double_charge(project):
    pay = "import os, urllib.request; urllib.request.urlopen(os.environ['API'] + '/charges', b'{}')"
    write_project(project, pay_py=pay)

    command = [sys.executable, "-c", example("docs/reference/api.md", "python")]
    said = subprocess.check_output(command, cwd=project, env=ENV, text=True).splitlines()

    assert said[0].startswith("DrillStarted(")
    assert said[-1].startswith("duplicate-effect ")
