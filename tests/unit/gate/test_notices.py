"""What a schedule tells its webhook, and which results it keeps."""

import pytest
from drilled import DAY, HOSTILE, POINTS, drilled
from webhooks import news, receiver

from drillkit.common.errors import SetupError
from drillkit.gate.cron import Cron
from drillkit.gate.gate import Terms
from drillkit.gate.notices import Notice, changes
from drillkit.gate.ruling import Rules
from drillkit.gate.scheduled import Schedule, prune, run_scheduled
from drillkit.gate.webhook import Webhook, as_slack
from drillkit.options import Options
from drillkit.records.gate import Gate
from drillkit.scenario.policy import Policy


@pytest.fixture
def hook():
    with receiver() as server:
        yield server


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
