"""The history database, and `drillkit history`."""

import contextlib
import csv
import sqlite3
import subprocess
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import pytest
from drilled import HOSTILE, POINTS, drilled
from drilling import drillkit

from drillkit.common.errors import SetupError
from drillkit.drill.commit import commit_of
from drillkit.plan.points import Candidate
from drillkit.plan.trials import choose
from drillkit.records.paths import PathResult, RunPath, on_path
from drillkit.records.points import Point
from drillkit.records.reach import Reach, Reached
from drillkit.records.results import Kind
from drillkit.records.verdicts import Doubt
from drillkit.store.database import Database
from drillkit.store.logbook import Logbook
from drillkit.store.standing import would_have_shown
from drillkit.store.timetable import Timetable

DRILLS = {
    "X": {},
    "o": {"fails": False},
    "?": {"fails": False, "doubts": [Doubt(code="service-unused", message="")]},
    "-": {"tried": POINTS[1:]},  # leaves the telling point out
    "r": {"tried": POINTS[1:], "point_names": POINTS[1:], "points": 2},  # which is gone
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "reports" / "drillkit.db"


def record(file, drills, commits="", folder="run", **facts):
    logbook = Logbook(Database(file))
    for day, letter in enumerate(drills):
        results = drilled(**DRILLS[letter], day=day, commit=commits[day : day + 1], **facts)
        past = logbook.add(results, Path(f"{folder}-{day}"))
    return past


@pytest.mark.parametrize(
    ("drills", "commits", "standing"),
    [
        ("oX", "", "new"),
        ("X-", "", "new"),
        ("X?", "", "new"),
        ("X-X", "", "recurring"),
        ("XXo", "", "fixed"),
        ("Xr", "", "fixed"),
        ("XoX", "", "flaky"),
        ("XoXo", "", "flaky"),
        ("XoXooo", "", "fixed"),
        ("XoXXX", "", "recurring"),
        ("Xo", "ab", "fixed"),
        ("Xo", "aa", "flaky"),
        ("XoX", "abc", "recurring"),
    ],
)
def test_the_standing_of_a_finding(file, drills, commits, standing):
    assert [each.standing for each in record(file, drills, commits).findings] == [standing]


@pytest.mark.parametrize(
    ("first", "then", "standing"),
    [
        (Kind.LOST_EFFECT, Kind.RESUME_CRASHED, "new"),
        (Kind.OUTCOME_DIVERGED, Kind.DUPLICATE_EFFECT, "new"),
        (Kind.DUPLICATE_EFFECT, Kind.OUTCOME_DIVERGED, "fixed"),
    ],
)
def test_a_finding_that_another_hides_is_not_fixed(file, first, then, standing):
    for day, kind in enumerate((first, then)):
        finding = drilled().findings[0].model_copy(update={"id": kind, "kind": kind})
        past = Logbook(Database(file)).add(drilled(day=day, findings=[finding]), file.parent)
    assert {each.id: each.standing for each in past.findings}[first] == standing


REFUND = "applied:node#2:api:POST:/refunds"
SMALL, LARGE = RunPath(input="small"), RunPath(input="large")
FOUND, FOUND_LATER = (LARGE.with_choice("node:0:call", x) for x in ("refund", "look,refund"))


@pytest.mark.parametrize(
    ("point", "path", "later", "is_fixed"),
    [
        (REFUND, LARGE, {LARGE: "before:node"}, True),
        (REFUND, LARGE, {SMALL: REFUND}, False),
        (REFUND, RunPath(), {SMALL: "before:node"}, False),
        (REFUND, RunPath(), {SMALL: REFUND}, True),
        (REFUND, FOUND, {LARGE: "before:node"}, False),
        (REFUND, FOUND, {FOUND: "before:node"}, False),
        (REFUND, FOUND, {FOUND_LATER: REFUND.replace("#2", "#3")}, True),
        ("saved:node", FOUND, {LARGE: "saved:node"}, False),
        ("saved:node/inner", FOUND, {LARGE: "before:node"}, False),
        ("saved:removed", FOUND, {LARGE: "before:node"}, True),
    ],
)
def test_a_finding_is_not_fixed_by_a_drill_that_missed_its_path(point, path, later, is_fixed):
    ((own, tried),) = later.items()
    (trial,), name = drilled(False, [tried]).trials, on_path(tried, own.name)
    results = drilled(
        False,
        trials=[trial.model_copy(update={"path": own.name, "title": name})],
        point_names=[name],
        points=1,
        paths=[PathResult(name=own.name, **own.model_dump(), points=1)],
        reach=Reach(nodes=Reached(reached=["node"]), lists_nodes=True),
    )
    witness = on_path(point, path.name)
    assert would_have_shown(results, "duplicate-effect", witness, witness) == is_fixed


def test_an_open_finding_does_not_take_every_kill(file):
    record(file, "X")
    logbook = Logbook(Database(file))
    assert [logbook.last_tried("test", kills)[POINTS[0]] < 0 for kills in (1, 2)] == [False, True]


def test_a_schedule_with_new_times_is_not_held_to_the_old(file):
    timetable, now = Timetable(Database(file)), datetime.now(UTC)
    timetable.begin("a", "0 0 1 * *", now)
    timetable.finish("a", now + timedelta(30), 60)
    for cron, is_overdue in (("0 0 1 * *", False), ("0 0 * * *", True)):
        timetable.begin("a", cron, now)
        assert timetable.bookings()[0].is_overdue(now + timedelta(2)) == is_overdue


def test_open_findings_go_first_and_then_what_has_gone_longest_untried(file):
    logbook = Logbook(Database(file))
    for day, point in enumerate(reversed(POINTS)):
        logbook.add(drilled(tried=[point], day=day), file.parent)
    names = [*POINTS, "before:new"]
    candidates = [Candidate(Point.parse(name), 16 - n, True) for n, name in enumerate(names)]

    def chosen(limit):
        return {x.point.name for x in choose(candidates, limit, 1, logbook.last_tried("test"))}

    assert [chosen(n) - chosen(n - 1) for n in (1, 2, 3)] == [{names[x]} for x in (0, 3, 2)]


def test_drills_in_many_processes_share_a_new_database(file):
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        list(pool.map(record, [file] * 4, ["X" * 10] * 4, [""] * 4, "abcd"))
    (finding,) = Logbook(Database(file)).findings()
    assert finding.times_seen == len(Logbook(Database(file)).drills()) == 40


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "format 2"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_database_that_is_not_ours_to_write_is_left_alone(file, statement, message):
    record(file, "X")
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.execute(statement)
    before = file.read_bytes()
    with pytest.raises(SetupError, match=message):
        record(file, "X")
    assert file.read_bytes() == before


def test_the_command_shows_trends_and_exports_text_as_text(file, tmp_path):
    assert drillkit("history", cwd=tmp_path).status == 2
    record(file, "-XXo", scenario=HOSTILE)
    done = drillkit("history", "--csv", "d.csv", "--findings-csv", "f.csv", cwd=tmp_path)
    assert done.status == 0
    for words in ("fixed", "2 of 3", "was 100%", "▆███", "2.00 s", "[red]\\x1b"):
        assert words in done.output
    drills, findings = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("d.csv", "f.csv")
    )
    assert [each["verdict"] for each in drills] == ["pass", "fail", "fail", "pass"]
    assert drills[0]["scenario"].startswith("'=1+1")
    assert [each["standing"] for each in findings] == ["fixed"]


def test_an_overdue_drill(file, tmp_path):
    record(file, "o")
    timetable, now = Timetable(Database(file)), datetime.now(UTC)
    timetable.begin("nightly", "0 2 * * *", now)
    assert drillkit("history", cwd=tmp_path).status == 0
    assert drillkit("history", "--overdue-after", "26h", cwd=tmp_path).status == 3
    timetable.finish("nightly", now - timedelta(hours=2), 60)
    done = drillkit("history", cwd=tmp_path)
    assert (done.status, "Overdue: the schedule nightly" in done.output) == (3, True)
    assert drillkit("history", "--forget", "nightly", cwd=tmp_path).status == 0


def test_a_commit_says_whether_its_files_had_changed(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@shop.test"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True)

    assert commit_of(tmp_path) == ""
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    record(tmp_path / "reports" / "drillkit.db", "o")
    assert commit_of(tmp_path) == git("rev-parse", "HEAD")[:12]
    (tmp_path / "pipeline.py").touch()
    assert commit_of(tmp_path).endswith("+changes")
