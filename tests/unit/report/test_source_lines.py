"""A finding points at the user's code, in every report."""

import json
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest
from drilled import DAY, HOSTILE, drilled
from histories import expect, history, post
from rich.console import Console

from drillkit.drill.excerpts import excerpts
from drillkit.gate.repository import located
from drillkit.gate.ruling import Rules
from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.judge.explain.sources import source_of
from drillkit.judge.judgement import Damage
from drillkit.records.gate import Entry, Gate
from drillkit.records.history import TaskRun
from drillkit.records.results import Excerpt, Kind
from drillkit.records.source import SourceLine
from drillkit.report import html
from drillkit.report.junit import junit
from drillkit.report.markdown import summary
from drillkit.report.sarif import sarif
from drillkit.report.terminal import Terminal
from drillkit.report.words.findings import ONLY_THE_OWNER
from drillkit.scenario.policy import Policy

PYTHON = """Traceback (most recent call last):
  File "${workspace}/early.py", line 1, in f
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "${workspace}/./app.py", line 40, in <module>
  File "${workspace}/.venv/lib/python3.12/site-packages/langgraph/app.py", line 9, in run
  File "${workspace}/../secret.py", line 2, in f
  File "/srv/image/app.py", line 12, in charge
  File "/usr/lib/python3.12/app.py", line 5, in loads
KeyError: 'x'
"""
NODE = """TypeError: no
    at charge (file://${workspace}/job.mjs:7:11)
    at run (${workspace}/node_modules/a/index.js:1:1)
    at async file://${workspace}/job.mjs:20:1
"""


def at(*places):
    return tuple(SourceLine(file=x.split(":")[0], line=x.split(":")[1]) for x in places)


@pytest.mark.parametrize(
    ("kind", "node", "effect", "stderr", "wanted"),
    [
        (Kind.LOST_EFFECT, "charge", post("/x", source=at("pay.py:3")), "", ["pay.py:3"]),
        (Kind.LOST_EFFECT, "charge", post("/x"), PYTHON, ["app.py:10"]),
        (Kind.OUTCOME_DIVERGED, None, None, "", ["app.py:20"]),
        (Kind.RESUME_CRASHED, "charge", None, PYTHON, ["app.py:12", "app.py:40"]),
        (Kind.RESUME_CRASHED, None, None, NODE, ["job.mjs:7", "job.mjs:20"]),
        (Kind.RESUME_CRASHED, "charge", None, "Killed", ["app.py:10"]),
    ],
)
def test_the_call_or_the_traceback_or_else_the_node(kind, node, effect, stderr, wanted):
    baseline = history(definitions={"charge": at("app.py:10"), "mail": at("app.py:20")})
    damage = Damage(kind, Cause.ERROR, node, "", "", effect=effect)
    assert source_of(damage, ["mail"], history(stderr=stderr), baseline) == at(*wanted)


def test_a_wrong_field_of_the_state_points_at_the_node_that_wrote_it():
    tasks = [
        TaskRun(name=name, position=[(0, step)], started=0, wrote=[f"{name}_id"])
        for step, name in enumerate(("assign", "node"))
    ]
    facts = {"tasks": tasks, "definitions": {"assign": at("app.py:5"), "node": at("app.py:9")}}
    expectation = expect(lambda _: {"state": {"assign_id": 1, "node_id": 2}, **facts})
    trial = history(state={"node_id": 2}, killed=True, **facts)
    (cases,) = group_by_cause([judge(trial, expectation)])
    found = describe(cases, trial, expectation, "", flaky=False)
    assert (found.source, "assign_id is missing" in found.what) == (at("app.py:5"), True)


def test_an_excerpt_is_redacted_and_comes_only_from_code_inside_the_folder(tmp_path):
    (folder := tmp_path / "project").mkdir()
    for file in (folder / "app.py", folder / ".env", tmp_path / "outside.py"):
        file.write_text("one\nkey = 'hunter22'\r\nthree\f\nfour\nfive\nsix\n")
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    (folder / "env.py").symlink_to(folder / ".env")

    def read(place):
        return excerpts(at(place), folder, lambda text: text.replace("hunter22", "***"))

    ((_, first), (_, lines)) = list(read("app.py:2")[0])[1:]
    assert (first, lines) == (1, ("one", "key = '***'", "three\f", "four", "five"))
    assert (read("app.py:6")[0].first_line, read("app.py:6")[0].lines[-1]) == (3, "six")
    names = ["../outside.py", f"{tmp_path}/outside.py", "link.py", ".env", "env.py", "no\0.py"]
    assert [x for x in ("app.py:7", "app.py:0", *(f"{x}:1" for x in names)) if read(x)] == []


@pytest.fixture
def results():
    results, source = drilled(), at("my lib/pay.py:3", "app.py:31")
    facts = {
        "source": source,
        "excerpts": (Excerpt(at=source[0], first_line=2, lines=["def pay():", HOSTILE]),),
        "declaration": "compare:\n  ignore: [output:resumed]",
        "what": "It sent [a](b) and {0}.",
    }
    return results.model_copy(update={"findings": (results.findings[0].model_copy(update=facts),)})


@pytest.fixture
def gated(results, tmp_path, monkeypatch):
    """From a folder below the repository's root."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "drills").mkdir()
    monkeypatch.chdir(tmp_path / "drills")

    def gate(*others, **policy):
        rules = Rules(Policy(**policy), date(2026, 1, 1))
        entry = located(rules.entry(results, "shop/scenario.yaml", "test"), Path("shop"))
        facts = {"entries": [entry, *others], "waivers": [*rules.waiver_uses([entry])]}
        return Gate(status=entry.status, reason="", seed=1, started=DAY, seconds=1, **facts)

    return gate


def test_every_report_shows_the_source_and_the_lines_to_paste(results, gated):
    gate, console = gated(), Console(width=200, record=True)
    Terminal(console).close_with(results, Path("report.html"))
    screens = [console.export_text()]
    Terminal(console).close_with_gate(gate, Path("report.html"))
    pages = [html.render(results), html.render_gate(gate, {"test": results})]
    for text in (*screens, console.export_text(), *pages, summary(gate), junit(gate)):
        wanted = ("my lib/pay.py:3, called from", ONLY_THE_OWNER, "  ignore: [output:resumed]")
        assert [x for x in wanted if x not in text] == []
    for page in pages:
        assert '<span class="here" data-line="3">=1+1 &lt;script&gt;' in page
    case = ElementTree.fromstring(junit(gate)).find(".//testcase")
    assert (case.get("file"), case.get("line")) == ("drills/shop/my lib/pay.py", "3")


def test_sarif_has_what_github_requires(results, gated):
    log = json.loads(sarif(gated(max_recovery="0.1s")))
    (run,) = log["runs"]
    finding, breach = run["results"]
    places = [x["locations"][0]["physicalLocation"] for x in (finding, breach)]
    assert [(x["artifactLocation"]["uri"], x["region"]["startLine"]) for x in places] == [
        ("drills/shop/my%20lib/pay.py", 3),
        ("drills/shop/scenario.yaml", 1),
    ]
    assert finding["partialFingerprints"] == {"primaryLocationLineHash": results.findings[0].id}
    assert finding["message"]["text"].startswith(r"It sent \[a\](b) and {{0}}.")
    assert (log["version"], finding["level"], finding["suppressions"]) == ("2.1.0", "error", [])
    rules = run["tool"]["driver"]["rules"]
    assert [x["id"] for x in rules] == [finding["ruleId"], "max_recovery"]
    assert all(x[y]["text"] for x in rules for y in ("shortDescription", "fullDescription", "help"))
    assert run["invocations"][0]["executionSuccessful"]


def test_sarif_suppresses_what_is_waived_and_tells_what_was_not_drilled(results, gated):
    waiver = {
        "id": results.findings[0].id,
        "owner": "ops",
        "reason": "due",
        "expires": "2027-01-01",
    }
    broken = Entry(scenario="other", file="other.yaml", status="error", reason="No such image.")
    (run,) = json.loads(sarif(gated(broken, waivers=[waiver])))["runs"]
    assert run["results"][0]["suppressions"] == [
        {"kind": "external", "status": "accepted", "justification": "ops: due (until 2027-01-01)"}
    ]
    assert run["invocations"] == [
        {
            "executionSuccessful": False,
            "toolExecutionNotifications": [
                {"level": "error", "message": {"text": "other: No such image."}}
            ],
        }
    ]
