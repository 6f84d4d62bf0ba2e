"""Every report says what a pass covers."""

from datetime import date
from pathlib import Path

import pytest
from drilled import DAY, HOSTILE, drilled
from histories import expect, history, post, said
from places import DATA
from rich.console import Console

from drillkit.gate.ruling import Rules
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.reach import Coverage, reach
from drillkit.records.attempts import Attempt
from drillkit.records.gate import Gate
from drillkit.records.history import GraphRun, ToolRun
from drillkit.records.paths import PathResult
from drillkit.records.reach import Reach, Reached
from drillkit.records.results import Mask, Results
from drillkit.report import html
from drillkit.report.junit import junit
from drillkit.report.markdown import summary
from drillkit.report.terminal import Terminal
from drillkit.scenario.policy import Policy
from drillkit.scenario.schema import Scenario

RUN = GraphRun(
    thread="t",
    new_input=True,
    found_checkpoint=False,
    durability="sync",
    saver="Saver",
    nodes=["price", "refund"],
)
SEARCH = post("/search", disposition="blind-read", metadata={"taken_for": "a search"})


def covered():
    """Only the resume searches."""
    run = history(
        [post("/charges", task="price"), post("/pings", task="price")],
        steps={"__start__": 0, "price": 1},
        runs=[RUN],
        tools=[ToolRun(name="charge", arguments={}, task="price", started=0)],
        tools_offered=["cancel", "charge"],
    )
    ledger = Attempt(service="workspace", method="FILE", path="/ledger.csv", content="x")
    logs = "run-20260101T101010.log", "run-20260101T101011.log"
    run = run.model_copy(update={"undeclared": (ledger,), "uncompared": logs})
    services = {"api": {"kind": "http"}, "cache": {"kind": "container", "image": "x", "port": 1}}
    scenario = Scenario(
        name="test", target={"command": "x"}, services=services, compare={"ignore": ["api/pings"]}
    )
    expectation = Expectation([run] * 3, scenario)
    return reach([expectation], judge(history([SEARCH], killed=True), expectation).uncompared)


def screen(show):
    console = Console(width=200, record=True)
    show(Terminal(console))
    return console.export_text()


def ruled(results, **policy):
    return Rules(Policy(**policy), date(2026, 1, 1)).entry(results, "scenario.yaml", "out")


def test_reach_names_what_was_reached_missed_and_left_uncompared():
    found = covered().model_dump(mode="json")
    assert found["nodes"] == {"reached": ["price"], "missed": ["refund"]}
    assert found["tools"] == {"reached": ["charge"], "missed": ["cancel"]}
    assert found["effects"] == {"api": 1}
    assert [tuple(each.values()) for each in found["uncompared"]] == [
        ("undeclared", "ledger.csv"),
        ("taken-for-read", "POST api/search (a search)"),
        ("container", "cache"),
        ("incidental", "run-*.log"),
    ]


def test_a_models_call_stands_for_a_run_only_where_no_run_can_be_seen():
    def tools(**facts):
        calls = [said(pay={}, find={}, Answer={})]
        return reach(
            [expect(lambda _: {"calls": calls, "tools_offered": ["find", "pay", "x"], **facts})]
        ).tools

    assert tools() == Reached(reached=["find", "pay"], missed=["x"])
    ran = [ToolRun(name="find", arguments={}, task="node", started=0)]
    assert tools(tools=ran) == Reached(reached=["find"], missed=["pay", "x"])


def test_every_report_says_it_and_leaves_out_no_mask():
    masks = [Mask(where=f"state:field{n}x", what="an id") for n in range(40)]
    masks.append(Mask(where=HOSTILE, what="anything", declared=True))
    results = drilled(False, tried=["before:node"], reach=covered(), masks=masks)
    gate = Gate(status="pass", reason="", seed=1, started=DAY, seconds=1, entries=[ruled(results)])
    first_screen = html.render(results).partition("<nav")[0]
    assert "<script>" not in first_screen + summary(gate).replace("\\<", "")
    for text in (
        screen(lambda terminal: terminal.close_with(results, Path("report.html"))),
        screen(lambda terminal: terminal.close_with_gate(gate, Path("report.html"))),
        first_screen,
        summary(gate),
        junit(gate),
    ):
        wanted = ["1 of 3 tried (33%)", "missed refund", "missed cancel", "1 effect (api 1)"]
        wanted += ["ledger.csv", "read: false", "cache", "anything, as declared"]
        assert [x for x in (*wanted, *(f"field{n}x" for n in range(40))) if x not in text] == []


def test_results_from_before_reach_claim_none():
    results = Results.model_validate_json((DATA / "formats/results-1.json").read_text())
    text = screen(lambda terminal: terminal.close_with(results, Path("report.html")))
    assert ("tried (100%)" in text, "Nodes" in text) == (True, False)


@pytest.mark.parametrize(
    ("found", "least", "gap"),
    [
        (covered(), "50%", None),
        (covered(), "100%", "it missed 1 node (refund) and it missed 1 tool (cancel)"),
        (Reach(nodes=Reached(reached=["a"]), lists_nodes=True), "100%", None),
        (Reach(nodes=Reached(reached=["a"])), "100%", "does not say which nodes it has"),
    ],
)
def test_a_policy_can_demand_reach(found, least, gap):
    entry = ruled(drilled(False, reach=found), min_reach=least)
    assert entry.status == ("fail" if gap else "pass")
    assert [gap in each.what for each in entry.concerns] == [True] * bool(gap)


def test_the_page_lists_every_path_with_its_choices():
    paths = [
        PathResult(name="", input="", steering=(), points=3),
        *(
            PathResult(name=f"path~{x}", input="", steering=[f"n:0:say=<b>{x}"], points=1)
            for x in range(20)
        ),
    ]
    table = html.render(drilled(paths=paths)).partition('id="paths"')[2].partition("</table>")[0]
    assert "1 fail, 2 pass" in table
    assert all(f"<code>n:0:say=&lt;b&gt;{x}</code>" in table for x in range(20))


def test_a_tool_that_is_called_for_on_one_path_and_never_runs_is_missed():
    offered = {"tools_offered": ["look", "refund"]}
    looks = history(
        calls=[said(look={})],
        tools=[ToolRun(name="look", task="node", started=0, arguments={})],
        **offered,
    )
    only_asks = history(calls=[said(refund={})], **offered)
    assert Coverage([looks, only_asks]).of("tools").missed == ("refund",)
    assert Coverage([only_asks]).of("tools").reached == ("refund",)


def test_what_only_a_path_with_no_trial_comes_to_is_missed():
    drilled_path = expect(lambda _: {"calls": [said(look={})]})
    untried = history(calls=[said(refund={})], steps={"inner": 1})
    covered = reach([drilled_path], untried=[untried])
    assert (covered.tools.missed, covered.nodes.missed) == (("refund",), ("inner",))
