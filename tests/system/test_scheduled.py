"""A scheduled drill, run as cron would run it, with a webhook of the test's own."""

import http.server
import json
import subprocess
import threading

import filelock
import pytest
from drilled import DAY, HOSTILE, POINTS, drilled
from drilling import KEYED, UNKEYED, drillkit, one_node

from drillkit.gate.cron import Cron
from drillkit.gate.gate import Terms
from drillkit.gate.notices import Notice, changes
from drillkit.gate.ruling import Rules
from drillkit.gate.scheduled import Schedule, prune, run_scheduled
from drillkit.gate.webhook import Webhook, as_slack
from drillkit.options import Options
from drillkit.records.errors import SetupError
from drillkit.records.gate import Gate
from drillkit.scenario.policy import Policy

SECRET_PATH = "/hooks/T0-swordfish"


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.answers.pop(0) if self.server.answers else 200
        self.server.heard += [body] * (status == 200)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.answers, server.heard = [], []
        server.url = f"http://127.0.0.1:{server.server_port}{SECRET_PATH}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def news(hook):
    heard, hook.heard = hook.heard, []
    return [event["kind"] for notice in heard for event in notice["events"]]


@pytest.mark.slow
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


def gate_of(results, **policy):
    entry = Rules(Policy(**policy), DAY.date()).entry(results, "a.yaml", "a")
    return Gate(status=entry.status, reason="", seed=1, started=DAY, seconds=1, entries=[entry])


def test_news_is_told_once_and_nothing_clears_untested():
    events, told = changes(gate_of(drilled(), max_recovery=1), [], set())
    assert [(x.kind, x.id) for x in events][1:] == [("appeared", "max_recovery")]
    assert changes(gate_of(drilled(), max_recovery=1), told, set()) == ([], told)
    events, _ = changes(gate_of(drilled(tried=())), told, set())
    assert [each.kind for each in events] == ["inconclusive"]
    events, told = changes(gate_of(drilled(tried=POINTS[1:])), told, set())
    assert [(each.kind, each.id) for each in events] == [("cleared", "max_recovery")]
    assert [concern.source for _, concern in told] == ["finding"]


def test_the_end_of_a_waiver_is_news():
    id, told, heard = drilled().findings[0].id, [], []
    for expires in ("2020-01-01", "2999-01-01", "2020-01-01", "2020-01-01"):
        waiver = {"id": id, "owner": "a", "reason": "b", "expires": expires}
        events, told = changes(gate_of(drilled(), waivers=[waiver]), told, set())
        heard.append([each.kind for each in events])
    assert heard == [["appeared"], [], ["appeared"], []]


def test_a_finding_that_this_drill_met_has_not_cleared():
    _, told = changes(gate_of(drilled()), [], set())
    assert changes(gate_of(drilled()), told, {drilled().findings[0].id}) == ([], told)


def test_news_gets_out_of_a_folder_that_cannot_be_tidied(tmp_path, hook, monkeypatch):
    monkeypatch.setenv("DRILLKIT_WEBHOOK", hook.url)
    monkeypatch.setattr("drillkit.gate.scheduled.run_gate", lambda *_: gate_of(drilled()))
    monkeypatch.setattr("drillkit.gate.scheduled.write_reports", lambda out, _: out)
    (tmp_path / "index.html").write_text("mine")
    schedule = Schedule("a", Cron("@daily"), tmp_path, 1, Webhook("json"))
    with pytest.raises(SetupError, match="left alone"):
        run_scheduled(schedule, Terms([]), Options(out=schedule.next_folder()), print)
    assert news(hook) == ["appeared", "cannot-run"]


def test_slacks_form_rings_nobody_and_fits_in_one_message():
    events, _ = changes(gate_of(drilled(scenario="<!channel>" + HOSTILE)), [], set())
    notice = Notice(schedule="nightly", status="fail", reason="It failed.", events=events * 100)
    text = as_slack(notice)["text"]
    assert "Appeared in &lt;!channel&gt;" in text
    assert "<" not in text
    assert text.count("•") < 30
    assert text.endswith("more.")


@pytest.mark.parametrize("answers", [[302], [500] * 5])
def test_a_webhook_that_does_not_take_the_notice_is_an_error(hook, monkeypatch, answers):
    monkeypatch.setenv("DRILLKIT_WEBHOOK", hook.url)
    hook.answers = answers.copy()
    with pytest.raises(SetupError, match=f"^the webhook answered {answers[0]}$"):
        Webhook("slack").post(Notice(schedule="a", status="fail", reason="", events=[]))
    assert (hook.answers, hook.heard) == ([], [])


def test_pruning_takes_only_old_runs_of_its_own(tmp_path):
    runs = [tmp_path / f"run-2027010{day}-020000-000" for day in range(1, 6)]
    for folder in (*runs, tmp_path / "notes"):
        folder.mkdir()
    prune(tmp_path, 2, spare=[tmp_path / "before-a-move" / runs[1].name])
    assert sorted(tmp_path.iterdir()) == [tmp_path / "notes", runs[1], *runs[3:]]
