"""A scheduled drill, run as cron would run it, with a webhook of the test's own."""

import json
import subprocess

import filelock
import pytest
from drilling import KEYED, UNKEYED, drillkit, one_node
from webhooks import news, receiver


@pytest.fixture
def hook():
    with receiver() as server:
        yield server


def test_nights_under_cron(tmp_path, hook):
    root = tmp_path / "50% of 'mine'"
    one_node(root / "drills", UNKEYED)
    (root / "secrets").write_text(f"DRILLKIT_WEBHOOK={hook.url}\n")
    options = ["--webhook", "json", "--env-file", "secrets", "--keep", 1, "--kills", 7]
    options += ["--runtime", "process", "--jobs", 1]
    line = drillkit("schedule", "@daily", "drills", *options, cwd=root).output
    command = line.split(maxsplit=5)[5].replace("\\%", "%")

    def night():
        bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "SHELL": "/bin/sh", "LOGNAME": "a"}
        done = subprocess.run(["/bin/sh", "-c", command], env=bare, cwd="/", capture_output=True)
        print(output := (done.stdout + done.stderr).decode())
        assert "swordfish" not in output
        return done.returncode

    def kept():
        files = sorted(root.glob("reports/drills/run-*/drills/results.json"))
        return [json.loads(file.read_text()) for file in files]

    hook.answers = [403]
    assert (night(), news(hook)) == (2, [])
    (first,) = kept()

    hook.answers = [503, 429]
    assert (night(), news(hook)) == (1, ["appeared"])
    (second,) = kept()
    assert second["seed"] != first["seed"]
    tried = {trial["kills"][0] for each in (first, second) for trial in each["trials"]}
    assert tried == set(first["point_names"])
    assert second["past"]["findings"][0]["standing"] == "recurring"

    with filelock.FileLock(root / "reports/drills/.lock"):
        assert (night(), news(hook)) == (3, ["cannot-run"])
    (root / "drills/scenario.yaml").write_text("target: {comand: x}")
    assert (night(), news(hook)) == (2, ["cannot-run"])
    assert kept() == [second]

    one_node(root / "drills", KEYED)
    assert (night(), news(hook)) == (0, ["cleared"])
    assert [each["verdict"] for each in kept()] == ["pass"]
    assert (root / "reports/index.html").read_text().count("report.html") == 1
    done = drillkit("history", cwd=root)
    assert (done.status, "fixed" in done.output, "on time" in done.output) == (0, True, True)
    assert not [x for x in root.glob("reports/**/*.*") if b"swordfish" in x.read_bytes()]
