"""What `drillkit schedule` writes, held against the tools that will read it."""

import itertools
import json
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime

import kubernetes_validate
import pytest
import yaml
from cronsim import CronSim
from drilling import drillkit, lacking, one_node
from places import ROOT

from drillkit.gate.cron import Cron

ODD = 'it\'s 100% ${{ x }} $(HOME) \\\\%n "é"; #'
CI = ROOT / "docs" / "ci"


def tool(name, *args, **options):
    if not shutil.which(name):
        lacking(f"no {name} on PATH")
    done = subprocess.run([name, *map(str, args)], capture_output=True, text=True, **options)
    # systemd only warns of a line that it ignores.
    assert (done.returncode, "ignoring" in done.stderr.lower()) == (0, False), done
    return done.stdout


@pytest.fixture
def written(tmp_path):
    """The files for a scheduler, in a folder and for a path with every awkward character."""
    root = tmp_path / ODD
    one_node(root / ODD, target={"pass_env": "SHOP_KEY"})

    def write(form, *options):
        words = ["--as", form, "--name", "no", "--webhook", "slack", "--kills", 2, *options]
        done = drillkit("schedule", "30 2 1 * sun", ODD, *words, out=tmp_path / form, cwd=root)
        assert done.status == 0, done.output
        return sorted(done.out.iterdir())

    return write


def words(reports="reports"):
    options = ["--name", "no", "--reports", reports, "--webhook", "slack", "--kills", "2"]
    return ["scheduled", *options, "30 2 1 * 0", ODD]


def as_the_shell_reads(command):
    return json.loads(
        tool(
            "sh",
            "-c",
            f"{sys.executable} -c 'import sys, json; print(json.dumps(sys.argv[1:]))' {command}",
        )
    )


def test_crontab(written):
    (file,) = written("crontab")
    tool("crontab", "-n", file)
    assert not re.search(r"(?<!\\)%", file.read_text())
    command = file.read_text().replace("\\%", "%").partition(" -m drillkit ")[2]
    assert as_the_shell_reads(command) == words()


def test_systemd(written):
    service, timer = written("systemd")
    tool("systemd-analyze", "verify", service, timer)
    env = {"SYSTEMD_LOG_LEVEL": "debug", "SYSTEMD_LOG_TARGET": "null"}
    dump = tool("systemd-analyze", "verify", service, env=env)
    assert f"WorkingDirectory: {service.parent.parent / ODD}\n" in dump
    (line,) = re.findall(r"Command Line: .* -m drillkit (.*)", dump)
    # systemd takes $$ for $ only as it starts the command.
    assert [word.replace("$$", "$") for word in as_the_shell_reads(line)] == words()


@pytest.mark.parametrize(
    "text", ["@daily", "*/20 9-17 * * MON-fri", "5/25 4 1,15 * 6-7", "0 0 31 jan-jun/2 *"]
)
def test_a_timer_fires_when_cron_would(text):
    cron, start = Cron(text), datetime(2027, 1, 28)
    options = ["--iterations=40", f"--base-time={start}"]
    listed = tool("systemd-analyze", "calendar", *options, *cron.on_calendar(), env={"TZ": "UTC"})
    times = sorted({*re.findall(r"(?:elapse|#\d+): \w+ (\S+ \S+) UTC", listed)})[:40]
    for expression in (cron.text, text.replace("@daily", "0 0 * * *")):
        assert times == [str(x) for x in itertools.islice(CronSim(expression, start), 40)]
    assert re.fullmatch(r"[\d*,/ -]+", cron.text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 2 * *", "five fields"),
        ("0 0 2 * * *", "five fields"),
        ("@reboot", "five fields"),
        ("0 25 * * *", "bad hour"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("0 0 L * *", "L or #"),
        ("0 0 */2 * 1", "disagree"),
    ],
)
def test_an_expression_that_cannot_be_scheduled(text, message):
    with pytest.raises(ValueError, match=message):
        Cron(text)


def test_github(written):
    (file,) = written("github")
    tool("actionlint", "-shellcheck=", file, CI / "github.yml")
    (step,) = (
        x
        for x in yaml.safe_load(file.read_text())["jobs"]["drill"]["steps"]
        if x.get("name") == "Drill"
    )
    assert "${{" not in step["run"]
    assert as_the_shell_reads(step["run"]) == ["drillkit", *words()]
    assert step["env"] == {x: f"${{{{ secrets.{x} }}}}" for x in ("SHOP_KEY", "DRILLKIT_WEBHOOK")}


def test_kubernetes(written):
    (file,) = written("kubernetes", "--image", "shop.test/drills:1")
    claim, job = yaml.safe_load_all(file.read_text())  # YAML 1.1, as Kubernetes reads it
    for each in (claim, job):
        kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert container["args"] == [word.replace("$", "$$") for word in words("/reports")]


@pytest.mark.parametrize("example", ["github.yml", "gitlab.yml"])
def test_the_gate_takes_the_options_that_the_ci_examples_give(example, tmp_path):
    (line,) = re.findall(r"drillkit (gate .*)", (CI / example).read_text())
    (tmp_path / "drills").mkdir()
    done = drillkit(*shlex.split(line), cwd=tmp_path)
    assert (done.status, "No scenario was found" in done.output) == (3, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--policy", "none.yaml"], "cannot read the policy"),
        (["--as", "kubernetes"], "needs --image"),
        (["--as", "github", "--reports", "/var/reports"], "from the repository's root"),
        (["--reports", "a\n* * * * * id"], "cannot hold"),
        (["--reports", "long" * 250], "at most 998 bytes"),
    ],
)
def test_a_schedule_that_would_not_work_is_refused(project, args, message):
    done = drillkit("schedule", "@daily", ".", *args, cwd=one_node(project))
    assert (done.status, message in done.output) == (2, True)


@pytest.mark.parametrize("command", ["schedule", "scheduled"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_file_of_secrets_that_is_not_utf_8_is_refused_by_day_too(command, encoding, tmp_path):
    one_node(tmp_path / "drills")
    (tmp_path / "secrets").write_text("SHOP_KEY=swordfish\r\n", encoding)
    words = command, "@daily", "drills", "--env-file", "secrets"
    done = drillkit(*words, cwd=tmp_path, forked=True)
    assert done.status == 2
    assert re.fullmatch(r".*secrets:1: .* save it as UTF-8.*\n", done.output)


def test_a_secret_that_the_file_lacks_is_named(tmp_path):
    one_node(tmp_path / "drills", target={"pass_env": ["SHOP_KEY", "MAIL_KEY"]})
    (tmp_path / "secrets").write_text("SHOP_KEY=swordfish\r\n", "utf-8-sig")
    words = "schedule", "@daily", "drills", "--env-file", "secrets"
    output = drillkit(*words, cwd=tmp_path, forked=True).output
    assert "the drill needs MAIL_KEY. Put them in secrets." in output


def test_a_workflow_restores_only_its_own_history(written):
    for name in ("refunds", "refunds-swap", "refunds-1"):
        files = written("github", "--name", name)
    tool("actionlint", "-shellcheck=", *files)
    steps = [
        x for file in files for x in yaml.safe_load(file.read_text())["jobs"]["drill"]["steps"]
    ]
    saved, restoring = (
        [x["with"] for x in steps if f"cache/{action}" in x.get("uses", "")]
        for action in ("save", "restore")
    )
    keys = [re.sub(r"\$\{\{.*?}}", "1", each["key"]) for each in saved]
    restored = [[x for x in keys if x.startswith(each["restore-keys"])] for each in restoring]
    assert (len(keys), restored) == (3, [[key] for key in keys])
