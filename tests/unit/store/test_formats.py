"""What was once stored still opens whole, and what a newer release stored is refused by name.

A file in formats/ is never edited. A new format gets a new file, and the old one stays.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3

import pytest
from click.testing import CliRunner
from drilling import drillkit, write_project
from places import DATA, ROOT

from drillkit.cli import main
from drillkit.common.errors import SetupError
from drillkit.gate.notices import Notice
from drillkit.guard import Checkpoint, Delivery, Effects, Model, Policy, Record, Setup, Store
from drillkit.guard import contract as guards
from drillkit.guard.holds import Holds
from drillkit.guard.sealing import FORMAT as SEAL_FORMAT
from drillkit.guard.sealing import Unreadable
from drillkit.llm.recording.cassette import FORMAT as CASSETTE_FORMAT
from drillkit.llm.recording.cassette import Cassette
from drillkit.records.audit import Audit
from drillkit.records.gate import Gate
from drillkit.records.history import History
from drillkit.records.progress import GateProgress, Progress
from drillkit.records.results import Results
from drillkit.records.swaps import Contract
from drillkit.store.database import FORMAT as DATABASE_FORMAT
from drillkit.store.database import Database
from drillkit.store.folder import ResultFolder
from drillkit.store.logbook import Logbook
from drillkit.store.timetable import Timetable

FORMATS = DATA / "formats"
NEWER = 99
REFUSAL = f"has format {NEWER}, which needs a newer drillkit"
JSON_KINDS = (Results, History, Audit, Gate, Contract, Notice, Progress, GateProgress)
RESULT_FOLDERS = {
    "gate/gate.json": "gate-1.json",
    "gate/marks-faulty/results.json": "results-1.json",
    "drill/results.json": "results-1-swap.json",
    "audit/audit.json": "audit-1.json",
}


def stored(name):
    return json.loads((FORMATS / name).read_bytes())


def leaves(value, at=()):
    if value and isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*at, key))
    else:
        yield at, json.dumps(value)


def lost(before, after):
    """A field that has been added since is no loss."""
    return set(leaves(before)) - set(leaves(after))


def make_newer(file):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format": NEWER}))


def sql(file, script):
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with one of everything."""
    for place, name in RESULT_FOLDERS.items():
        (file := tmp_path / "reports" / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(FORMATS / name, file)
    for place, name in (("reports/drillkit.db", "database-1"), ("guard.db", "guard-store-1")):
        sql(tmp_path / place, (FORMATS / f"{name}.sql").read_text("utf-8"))
    write_project(tmp_path / "drills", scenario_yaml="target: {command: python -V}")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def command(line):
    """In this process, since starting one would take longer than all else here."""
    handlers = {x: signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        done = CliRunner().invoke(main, line, env={"COLUMNS": "400"}, catch_exceptions=False)
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
    return done.exit_code, done.output


def test_every_record_with_a_version_is_tested_here():
    modules = ROOT.glob("drillkit/**/*.py")
    declared = sum(
        len(re.findall(r"(?m)^    format: Literal\[\d", x.read_text("utf-8"))) for x in modules
    )
    assert declared == len(JSON_KINDS)


def test_todays_format_of_each_other_kind_has_a_sample():
    samples = [
        f"database-{DATABASE_FORMAT}.sql",
        f"guard-store-{SEAL_FORMAT}.sql",
        f"cassette-{CASSETTE_FORMAT}.jsonl",
    ]
    assert [name for name in samples if not (FORMATS / name).exists()] == []


@pytest.mark.parametrize("kind", JSON_KINDS)
def test_a_json_file_opens_whole_and_todays_format_has_one(kind):
    files = list(FORMATS.glob(f"{kind.__name__.lower()}-*.json"))
    assert kind.model_fields["format"].default in [stored(file)["format"] for file in files]
    for file in files:
        again = kind.model_validate_json(file.read_bytes()).model_dump_json()
        assert not lost(stored(file), json.loads(again))


def test_reports_are_rebuilt_from_stored_results(folder):
    assert command("report")[0] == 0
    assert "lost-effect in shipment" in (folder / "reports/gate/report.html").read_text("utf-8")
    assert "order_part" in (folder / "reports/drill/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "line"),
    [
        *((file, "report") for file in RESULT_FOLDERS),
        *((file, f"report reports/{file.partition('/')[0]}") for file in RESULT_FOLDERS),
        *((file, f"report reports/{file}") for file in RESULT_FOLDERS),
        ("gate/gate.json", "gate drills --since reports/gate"),
        ("gate/gate.json", "gate drills --since reports/gate/gate.json"),
        ("drill/results.json", "gate drills --since reports/drill"),
        ("drill/results.json", "gate drills --since reports/drill/results.json"),
    ],
)
def test_newer_results_are_refused(file, line, folder):
    make_newer(folder / "reports" / file)
    status, output = command(line)
    assert (status, f"{file} {REFUSAL}" in output) == (2, True)


def test_a_newer_history_is_refused(tmp_path):
    (results := ResultFolder(tmp_path)).create()
    make_newer(shutil.copy(FORMATS / "history-1.json", tmp_path / "histories/trial-1.json"))
    with pytest.raises(SetupError, match=f"trial-1.json {REFUSAL}"):
        results.load_history("trial-1")


def test_a_newer_unfinished_drill_is_refused_and_left_alone(folder):
    file = folder / "reports/drill/unfinished-drill.json"
    make_newer(shutil.copy(FORMATS / "progress-1.json", file))
    before = file.read_bytes()
    status, output = command("run drills --continue --out reports/drill")
    assert (status, f"{file.name} {REFUSAL}" in output, file.read_bytes()) == (2, True, before)


def test_an_earlier_releases_unfinished_drill_is_refused_and_keeps_its_runs(folder):
    (out := folder / "reports/drill/histories").mkdir()
    shutil.copy(FORMATS / "history-1.json", out / "trial-1.json")
    shutil.copy(FORMATS / "progress-1.json", out.parent / "unfinished-drill.json")
    os.utime(folder / "drills/scenario.yaml", (0, 0))  # It has not been edited since.
    before = {file: file.read_bytes() for file in out.parent.rglob("*.json")}
    status, output = command("run drills --runtime process --jobs 1 --continue --out reports/drill")
    assert (status, "passed variables, or to drillkit." in output) == (2, True)
    assert {file: file.read_bytes() for file in out.parent.rglob("*.json")} == before


def test_the_history_database_opens_whole_and_takes_another_drill(folder):
    database = Database(folder / "reports/drillkit.db")
    logbook, timetable = Logbook(database), Timetable(database)
    results = ResultFolder(folder / "reports/gate/marks-faulty").load_results()
    name, past = results.scenario, results.past
    assert (*logbook.drills(name), *logbook.findings(name)) == (*past.drills, *past.findings)
    assert logbook.last_tried(name).keys() == set(results.point_names)
    assert [(each.name, each.cron) for each in timetable.bookings()] == [("nightly", "30 2 * * *")]
    (entry,) = ResultFolder.load_from(folder / "reports/gate").entries
    assert timetable.announced("nightly") == [(name, each) for each in entry.concerns]
    assert {each.standing for each in logbook.add(results, folder).findings} == {"recurring"}


@pytest.mark.parametrize(
    "line", ["history", "run drills", "gate drills", "scheduled @daily drills"]
)
def test_a_newer_history_database_is_refused_and_left_alone(line, folder):
    sql(file := folder / "reports/drillkit.db", f"PRAGMA user_version = {NEWER}")
    before = file.read_bytes()
    status, output = command(line)
    assert (status, f"drillkit.db {REFUSAL}" in output, file.read_bytes()) == (2, True, before)


@pytest.mark.parametrize("name", ["cassette-1.jsonl", "cassette-1-thoughts.jsonl"])
def test_a_cassette_opens_whole(name, tmp_path):
    files = FORMATS / name, tmp_path / "again.jsonl"
    Cassette(files[1]).add(list(Cassette(files[0]).recordings.values()))
    before, after = (list(map(json.loads, file.read_bytes().splitlines())) for file in files)
    assert not lost(before, after)


def test_a_newer_cassette_is_refused(project):
    scenario = "{target: {command: python -V}, models: {large: {cassette: tape.jsonl}}}"
    write_project(project, scenario_yaml=scenario, tape_jsonl=json.dumps({"format": NEWER}))
    done = drillkit("run", project, "--runtime", "process", out=project.parent / "out")
    assert done.status == 2
    assert "tape.jsonl" in done.output
    assert REFUSAL in done.output


def test_the_guard_reads_a_contract_and_refuses_a_newer_one(tmp_path):
    file = shutil.copy(FORMATS / "contract-1.json", tmp_path / "contract.json")
    read, written = guards.Contract.load(file), stored(file)
    assert (read.owner, read.new) == (written["owner"], written["new"]["guard"])
    for boundary in written["boundaries"]:
        assert {read.grade(node) for node in boundary["nodes"]} <= {boundary["grade"]}
    make_newer(file)
    with pytest.raises(Unreadable, match=f"contract.json {REFUSAL}"):
        guards.Contract.load(file)


def test_the_guards_store_opens_whole(folder):
    effects = Effects(store := Store(), "shop/1")
    assert effects.effect("charge", 6, pytest.fail) == (5, "ch_1")
    assert effects.key("charge") == "a81fc4c0d85736093d3568201ffd5a95"
    assert effects.once("mail", pytest.fail) is Delivery.SENT
    assert effects.once(("reminder", 2), pytest.fail) is Delivery.MAY_HAVE_BEEN_SENT
    assert [(x.job, x.answer, x.by, x.note) for x in Holds(store).all()] == [
        ("shop/1", None, "", ""),
        ("shop/2", "reject", "ops", "refunded by hand"),
    ]
    assert "model=small  restart  ops: prices were in dollars" in command("guard registry")[1]


@pytest.mark.parametrize("line", ["held", "approve shop/1", "reject shop/1", "unsure", "registry"])
def test_a_newer_guard_store_is_refused(line, folder):
    sql("guard.db", f"UPDATE drillkit_guard SET record = '{NEWER}' || substr(record, 2)")
    status, output = command(f"guard {line}")
    assert (status, REFUSAL in output) == (2, True)


def test_what_the_guard_keeps_in_a_checkpoint_opens_whole_and_a_newer_one_is_held(folder):
    stamp, entries = stored("guard-checkpoint-1.json").values()
    record, setup = Record.verified(entries), Setup(Model("old"))
    assert record.manifest().splitlines() == [
        *("Decisions made:", "- cents: 2500", "Open questions:", "- address: Which one?"),
        *("Sub-tasks:", "- pay: done", "- ship: open (after pay)", "Held:", "- seat: 12A"),
    ]
    assert [each["why"] for each in record.all("call").values()] == ["It came back."]
    assert record.all("summary") == {"": "One refund is due."}
    assert list(record.anchored(lambda _: {"n1": "Refund within 30 days."})) == ["n1"]

    def reasons(stamp):
        checkpoint = Checkpoint("shop/3", ["1f1b"], stamp, ["ship"], records=[entries])
        decision = Policy(setup=setup).decide(checkpoint, setup.fingerprint())
        return decision.action, *decision.reasons

    assert reasons(stamp) == ("resume", "changed: nothing")
    assert reasons(f"{NEWER}{stamp[1:]}") == ("hold", f"the checkpoint's fingerprint {REFUSAL}")
