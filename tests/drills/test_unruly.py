"""Whole drills of a target with bad habits. benchmarks/unruly.py has them at full size."""

import shutil
import subprocess
import sys

import pytest
from drilling import ENV, Drill, lacking
from places import ROOT

TARGET = ROOT / "benchmarks" / "unruly-target"
MB = 10**6
COMMANDS = {"warm": "run --kills 1 --seed 1 --jobs 1", "cold": "replay --kill returned:greet"}
PROGRAM = """
import runpy
from drillkit.common import limits
{prelude}
runpy.run_module("drillkit", run_name="__main__")
"""


@pytest.fixture
def unruly(tmp_path, project):
    """One kill. `prelude` runs in drillkit's own process, so that it can lower a limit."""
    shutil.copytree(TARGET, project)

    def drill(habit, size=0, when="always", manner="process cold", prelude="", within=()):
        out, (runtime, start) = tmp_path / "out", manner.split()
        python = [*within, sys.executable, "-c", PROGRAM.format(prelude=prelude)]
        done = subprocess.run(
            [*python, *COMMANDS[start].split(), project, "--out", out, "--runtime", runtime],
            env=ENV | {"HABIT": habit, "SIZE": str(size), "WHEN": when},
            input="This is for drillkit, and not for its target.",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        print(done.stdout)
        return Drill(done.returncode, done.stdout, out)

    return drill


@pytest.fixture(params=COMMANDS)
def manner(request, runtime):
    return f"{runtime} {request.param}"


def assert_refused(drill, words):
    assert (drill.status, words in drill.output, "Traceback" in drill.output) == (2, True, False)


def test_binary_output_input_daemons_and_a_large_body(unruly, manner):
    drill = unruly("prints_reads_and_posts", 2 * MB, manner=manner)
    assert drill.status == 0
    history = drill.history("trial-1")
    assert history["warm"] == ("warm" in manner)
    assert history["lives"][-1]["result"] == {"done": True}
    assert len(history["lives"][-1]["stdout"]) <= 4002
    *_, upload = (each for each in history["attempts"] if each["path"] == "/uploads")
    assert upload["content"]["bytes"] == 2 * MB


@pytest.mark.parametrize("manner", ["process warm", "docker cold"])
def test_a_resume_that_spins_is_hung(unruly, project, manner, request):
    if "docker" in manner:
        request.getfixturevalue("engine")
    scenario = project / "scenario.yaml"
    scenario.write_text(scenario.read_text().replace("target:\n", "target:\n  timeout: 4\n"))
    drill = unruly("spins", when="resume", manner=manner)
    assert (drill.status, drill.found()) == (1, [("resume-hung", "stuck")])


@pytest.mark.parametrize(
    ("habit", "limit", "words"),
    [
        ("takes_steps", "MAX_POINTS", "passed more than 200 points"),
        ("makes_requests", "MAX_REQUESTS", "made more than 200 requests"),
    ],
)
def test_a_resume_that_works_for_ever_is_hung_at_twice_the_limit(unruly, habit, limit, words):
    drill = unruly(habit, when="resume", prelude=f"limits.{limit} = 100")
    assert (drill.status, drill.found()[-1]) == (1, ("resume-hung", "runaway"))
    assert words in drill.output


@pytest.mark.parametrize(
    ("habit", "size", "limit", "words"),
    [
        ("takes_steps", 0, "POINTS = 100", "with no kill, the target passed more than 100 points"),
        ("makes_requests", 0, "REQUESTS = 100", "made more than 100 requests"),
        ("posts_text_for_ever", MB, "RECORDED_BYTES = 2 * 10**6", "more than 2 MB of text"),
        ("posts_and_hides_errors", 2 * MB, "BODY_BYTES = 10**6", "/uploads is larger than 1 MB"),
        ("mails", 2 * MB, "MAIL_BYTES = 10**6", "a mail to mail is larger than 1 MB"),
        ("writes", 10**12, "GROWN_BYTES = 10**7", "files have grown past 10 MB"),
        ("prints_long_json", 2 * MB, "OUTPUT_BYTES = 10**6", "JSON of more than 1 MB"),
    ],
)
def test_a_baseline_past_a_limit_is_refused(unruly, habit, size, limit, words):
    assert_refused(unruly(habit, size, prelude=f"limits.MAX_{limit}"), words)


@pytest.fixture
def small_disk(tmp_path):
    """The start of a command that has 16 MB for its temporary files, in a mount of its own."""
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16m none "$0" && TMPDIR="$0" exec "$@"'
    within = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*within, "true"]).returncode:
        lacking("cannot mount a tmpfs under unshare")
    return within


@pytest.mark.parametrize(
    ("habit", "when", "manner"),
    [
        ("writes_and_hides_errors", "always", "process cold"),
        ("writes_and_takes_it_back", "resume", "process warm"),
        ("prints", "resume", "process cold"),
    ],
)
def test_a_full_disk_is_neither_a_pass_nor_a_finding(unruly, small_disk, habit, when, manner):
    drill = unruly(habit, 20 * MB, when, manner, within=small_disk)
    assert_refused(drill, "o space ")


def test_a_folder_that_does_not_fit_on_the_disk_twice(unruly, small_disk, project):
    (project / "data").write_bytes(bytes(10 * MB))
    assert_refused(unruly("reads_input", within=small_disk), "no space is left on the disk")


BREAKING = """
import drillkit.services.kinds.{module} as module
sound = module.{function}
def broken(*args):
    if {condition}:
        raise ZeroDivisionError("planted")
    return sound(*args)
module.{function} = broken
"""


@pytest.mark.parametrize(
    ("habit", "module", "function", "condition"),
    [
        ("posts_and_hides_errors", "http.stand_in", "shared_body_of", "len(args[0]) > 500"),
        ("mails", "smtp", "read_mail", "len(args[0].content) > 500"),
        ("writes", "files", "file_effect", "args[2].name == 'large'"),
    ],
)
def test_a_stand_in_that_fails_in_a_resume(unruly, habit, module, function, condition):
    prelude = BREAKING.format(module=module, function=function, condition=condition)
    drill = unruly(habit, 1000, "resume", prelude=prelude)
    assert_refused(drill, " failed: ZeroDivisionError: planted")
    assert drill.history("baseline-1")["lives"][0]["result"] == {"done": True}
