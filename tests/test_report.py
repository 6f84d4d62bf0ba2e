"""The closing screen and the HTML report, from a judged history."""

import io
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest
from histories import expect, history, post
from rich.console import Console

from drillkit.judge.damage import judge
from drillkit.judge.findings import describe, group_by_cause
from drillkit.records.results import Results
from drillkit.records.verdicts import Doubt
from drillkit.report.html import render
from drillkit.report.terminal import Terminal
from drillkit.store.folder import ResultFolder

HOSTILE = "<script>alert(1)</script>[red]\x1b[2J"
REPLAY = "drillkit replay " + "/a/long/path" * 12


@pytest.fixture
def results():
    def charge(life=0):
        return post("/charges", {"note": HOSTILE}, life=life)

    expectation = expect(lambda _: {"attempts": [charge()]})
    trial = history([charge(), charge(life=1)], killed=True, stderr=HOSTILE)
    judgement = judge(trial, expectation)
    (cases,) = group_by_cause([judgement])
    return Results(
        scenario=HOSTILE,
        verdict="fail",
        reason="1 of 1 trial showed damage.",
        seed=7,
        runtime="process",
        command="python x.py",
        started=datetime(2026, 1, 1, tzinfo=UTC),
        seconds=1,
        points=1,
        resume_limit_seconds=20,
        findings=[describe(cases, trial, expectation, REPLAY, flaky=False)],
        doubts=[Doubt(code="refused", message=HOSTILE, detail=HOSTILE)],
        trials=[judgement.result],
    )


def test_the_closing_screen_stands_alone(results):
    screen = io.StringIO()
    Terminal(Console(file=screen, width=100)).close_with(results, Path("/out/report.html"))
    text = screen.getvalue()
    for words in (
        "FAIL",
        "duplicate-effect in node",
        "POST api/charges was applied twice; with no kill, once.",
        "Killed before node began.",
        "Send an idempotency key",
        "0 passed, 1 failed, 0 inconclusive",
        "1 of 1 landed",
        REPLAY,
        "/out/report.html",
        "[red]\\x1b[2J",
    ):
        assert words in text
    assert "\x1b" not in text


def test_the_report_is_one_file_and_keeps_the_targets_text_as_text(results):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(render(results))
    assert "script" not in [tag for tag, _ in tags]
    links = [x.get("href") or x.get("src") for _, x in tags if "href" in x or "src" in x]
    assert set(links) == {"data:,", f"#{results.findings[0].id}"}
    marks = [x["class"] for tag, x in tags if tag == "tr" and "class" in x]
    assert marks[:2] == ["same", "extra"]


def test_results_and_histories_come_back_as_they_were_stored(results, tmp_path):
    folder, trial = ResultFolder(tmp_path), history([post("/a", {"é": [1.5, None]})], killed=True)
    folder.create()
    folder.save_results(results)
    folder.save_history(trial)
    assert (folder.load_results(), folder.load_history("run")) == (results, trial)
