"""Exit status 1 means damage, whatever becomes of drillkit's output, or of drillkit."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from drilling import ENV, until, write_project

DRILLKIT = [sys.executable, "-m", "drillkit"]
QUICK = ["--runtime", "process", "--seed", "1", "--jobs", "1", "--out", "out"]
POSTS = """
    import os, time, urllib.request
    time.sleep(float(os.environ["WAITS"]))
    urllib.request.urlopen(urllib.request.Request(os.environ["API"] + "/charges", b"{}", HEADERS))
"""


@pytest.fixture
def job(tmp_path):
    def write(is_correct=True, waits=0):
        env = {"API": "${api.url}", "WAITS": str(waits), "PYTHONHASHSEED": "0"}
        scenario = {
            "name": "bücher ✓",
            "target": {"command": "python job.py", "env": env},
            "services": {"api": {"kind": "http", "idempotency": "stripe"}},
        }
        program = POSTS.replace("HEADERS", str({"Idempotency-Key": "a"} if is_correct else {}))
        write_project(tmp_path / "job", job_py=program, scenario_yaml=json.dumps(scenario))

    return write


@pytest.fixture
def shell(tmp_path):
    """The status of `drillkit WORDS REDIRECTION`, and what reaches standard error."""

    def run(words, redirection="", **env):
        script = f'"$@" {redirection}; exit "${{PIPESTATUS[0]}}"'
        command = ["bash", "-c", script, "bash", *DRILLKIT, *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=ENV | env, capture_output=True, text=True, timeout=120
        )
        return done.returncode, done.stderr

    return run


@pytest.mark.parametrize(
    ("command", "redirection", "is_correct"),
    [
        ("run", "| head -1", True),
        ("gate", "-vv 2>&1 | head -1", True),
        ("run", "-v >/dev/full 2>&1", True),
        ("run", "-v <&- >&- 2>&-", True),
        ("run", "--watch | head -1", True),
        ("run", "| head -1", False),
    ],
)
def test_a_drill_outlasts_its_output(job, shell, tmp_path, command, redirection, is_correct):
    job(is_correct)
    in_ascii = {"PYTHONIOENCODING": "ascii"}
    assert shell([command, "job", *QUICK], redirection, **in_ascii) == (int(not is_correct), "")
    verdict = "PASS" if is_correct else "FAIL"
    assert f"<title>{verdict}" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("words", ["--help", "--version", "schema", "guard held --help"])
def test_a_command_that_only_prints(shell, tmp_path, words):
    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run([*DRILLKIT, *words.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (0, b"")
    status, said = shell(words.split(), ">/dev/full")
    assert (status, "standard output: No space left" in said) == (2, True)


@pytest.mark.parametrize("words", ["run --no-such-flag", "run missing.yaml", "history"])
def test_an_error_that_cannot_be_shown(shell, words):
    assert shell(words.split(), "2>/dev/full")[0] == 2


def test_a_slow_reader_of_a_pipe_that_does_not_block_gets_all():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)
    with subprocess.Popen([*DRILLKIT, "schema"], stdout=writer) as process:
        os.close(writer)
        printed = b"".join(iter(lambda: os.read(reader, 16), b""))
    os.close(reader)
    assert (process.returncode, "properties" in json.loads(printed)) == (0, True)


@pytest.mark.parametrize(
    ("library", "code", "status"),
    [
        ("click", "raise ImportError('a broken installation')", 2),
        ("pydantic", "raise ImportError('a broken installation')", 2),
        ("ruamel.yaml", "raise SystemExit('a library gives up')", 2),
        ("ruamel.yaml", "raise SystemExit(0)", 2),
        ("ruamel.yaml", "import asyncio; raise asyncio.CancelledError", 2),
        ("ruamel.yaml", "import click; raise click.FileError('a file')", 2),
        ("ruamel.yaml", "import click; raise click.Abort", 3),
        ("ruamel.yaml", "import signal; signal.raise_signal(signal.SIGINT)", 3),
    ],
)
def test_trouble_while_the_options_are_read(shell, tmp_path, library, code, status):
    """`--budget` imports these, before any command has begun."""
    package = tmp_path.joinpath("broken", *library.split("."))
    write_project(package, __init___py=code)
    words = ["run", "job", "--budget", "1m"]
    found, said = shell(words, PYTHONPATH=str(tmp_path / "broken"))
    assert (found, "job" in said) == (status, False)


def test_a_terminal_that_is_closed_stops_the_drill_in_order(job, tmp_path):
    job(waits=600)
    (scratch := tmp_path / "scratch").mkdir()
    window, terminal = pty.openpty()
    command = ["setsid", "--ctty", *DRILLKIT, "run", "job", *QUICK]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(command, cwd=tmp_path, env=ENV | {"TMPDIR": str(scratch)}, **streams)
    try:
        os.close(terminal)
        until(lambda: os.read(window, 65536) and (tmp_path / "out/unfinished-drill.json").exists())
        os.close(window)
        assert process.wait(120) == 3
    finally:
        process.kill()
    assert "<title>INCONCLUSIVE" in (tmp_path / "out/report.html").read_text()
    assert [*scratch.iterdir()] == []


def test_under_nohup_a_hangup_changes_nothing(job, tmp_path):
    job()
    command = ["nohup", *DRILLKIT, "run", "job", *QUICK]
    with subprocess.Popen(command, cwd=tmp_path, env=ENV, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=120)
    assert process.returncode == 0
