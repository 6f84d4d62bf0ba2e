"""The closing screen and the HTML report, from a judged history."""

import io
from html.parser import HTMLParser
from pathlib import Path

import pytest
from drilled import HOSTILE, POINTS, REPLAY, drilled
from drilling import drillkit
from histories import expect, history, post
from rich.console import Console

from drillkit.common.errors import SetupError
from drillkit.judge.explain.evidence import evidence
from drillkit.records.verdicts import Doubt
from drillkit.report.files import write_index
from drillkit.report.html import render
from drillkit.report.kill_map import kill_map
from drillkit.report.terminal import Terminal
from drillkit.report.timeline import timeline
from drillkit.store.folder import ResultFolder


@pytest.fixture
def results():
    doubt = Doubt(code="refused", message=HOSTILE, detail=HOSTILE)
    return drilled(tried=POINTS[:1], text=HOSTILE, scenario=HOSTILE, doubts=[doubt])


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
    assert set(links) - {f"#{x.get('id')}" for _, x in tags} == {"data:,"}
    marks = [x["class"] for tag, x in tags if tag == "tr" and "class" in x]
    assert marks[:2] == ["same", "extra first"]


def test_results_and_histories_come_back_as_they_were_stored(results, tmp_path):
    folder, trial = ResultFolder(tmp_path), history([post("/a", {"é": [1.5, None]})], killed=True)
    folder.create()
    folder.save_results(results)
    folder.save_history(trial)
    assert (folder.load_results(), folder.load_history("run")) == (results, trial)


def test_the_kill_map_shows_failed_passed_and_untried_points():
    found = kill_map(drilled(tried=POINTS[:2]))
    rows = {node: [[x.verdict for x in cell] for cell in row] for node, row in found.rows.items()}
    assert list(found.kinds) == ["before", "returned", "saved"]
    assert rows == {"node": [["fail"], ["pass"], []], "other": [[], [], ["untried"]]}


@pytest.mark.parametrize(
    ("sent", "life", "words", "differences"),
    [
        ([(5, 0), (5, 1)], 2, "first wrong effect", []),
        ([(6, 1)], 2, "first wrong effect", ["cents is 6 instead of 5"]),
        ([], None, "first lost effect", []),
    ],
)
def test_the_timeline_marks_the_kill_and_the_first_wrong_effect(sent, life, words, differences):
    expectation = expect(lambda _: {"attempts": [post("/charges", {"cents": 5})]})
    trial = history([post("/charges", {"cents": x}, life=y) for x, y in sent], killed=True)
    shown = evidence(trial, expectation)
    assert shown.first_wrong.life == life
    assert [each for row in shown.effects for each in row.differences] == differences
    for label in ("Baseline", "Killed life", "Resumed life", "killed", words):
        assert f">{label}</text>" in timeline(shown)


def test_the_timeline_of_a_system_has_a_lane_for_each_process():
    def of_a_system(run):
        own = {"processes": ("api", "worker", "client"), "killed": "worker"}
        lives = tuple(life.model_copy(update=own) for life in run.lives)
        attempts = tuple(x.model_copy(update={"process": "worker"}) for x in run.attempts)
        return run.model_copy(update={"lives": lives, "attempts": attempts})

    expectation = expect(lambda _: {"attempts": [post("/charges")]})
    trial = of_a_system(history([post("/charges", life=x) for x in (0, 1)], killed=True))
    drawn = timeline(evidence(trial, expectation))
    for label in ("Killed life: api", "Killed life: worker", "Resumed life: worker"):
        assert f">{label}</text>" in drawn
    assert (drawn.count(">killed</text>"), drawn.count("client")) == (1, 0)


def test_reports_are_rebuilt_and_indexed_and_what_cannot_be_read_is_named(results, tmp_path):
    for name, stored in (("a b#1", results), ("deep/passed", drilled(False, day=1))):
        (folder := ResultFolder(tmp_path / name)).create()
        folder.save_results(stored)
    for name, text in (("newer", '{"format": 2}'), ("torn", '{"format": 1, "sce')):
        (tmp_path / name).mkdir()
        (tmp_path / name / "results.json").write_text(text)
    done = drillkit("report", tmp_path)
    assert done.status == 2
    assert "newer/results.json has format 2, which needs a newer drillkit" in done.output
    assert "torn/results.json is damaged" in done.output
    index = (tmp_path / "index.html").read_text()
    assert 0 < index.index("./deep/passed/report.html") < index.index("./a%20b%231/report.html")
    assert "<script" not in index
    (report := tmp_path / "deep/passed/report.html").unlink()
    assert drillkit("report", report.parent).status == 0
    assert report.read_text() == render(ResultFolder(report.parent).load_results())


def test_an_index_replaces_only_its_own_kind(results, tmp_path):
    (folder := ResultFolder(tmp_path / "a")).create()
    folder.save_results(results)
    index, _ = write_index(tmp_path)
    write_index(tmp_path)
    index.write_text("<title>My site</title>")
    with pytest.raises(SetupError, match="left alone"):
        write_index(tmp_path)
    assert index.read_text() == "<title>My site</title>"
