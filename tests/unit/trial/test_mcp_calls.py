"""Which calls to the target's own MCP servers are effects themselves."""

import pytest

from drillkit.judge.explain.tools import mcp_notes
from drillkit.judge.normalize.rules import Rules
from drillkit.records.attempts import Attempt
from drillkit.records.history import History, Life, McpTool, ToolRun, Trial
from drillkit.scenario.schema import Scenario
from drillkit.trial.mcp_calls import McpCalls, with_calls_settled
from drillkit.trial.messages import Message
from drillkit.trial.senders import Sender, Senders

CALLED = Attempt(service="tool", method="CALL", path="/pay", tool="pay")
POSTED = Attempt(service="bank", method="POST", path="/payouts", tool="pay")
LOOKED = POSTED.model_copy(update={"method": "GET", "disposition": "read"})
A_SYSTEM = {"processes": {"tools": {"command": "x", "server": {"port": 1}}}, "client": "x"}


def settled(*attempts, marks=None, calls=(), target=None, others=(), **tool):
    scenario = Scenario(name="t", target=target or {"command": "x"}, tools=marks or {})
    tools = (McpTool(name="pay", server="bank", **tool), *others)
    life = Life(started=0, ended=9, ending="exited", mcp_tools=tools, tools=calls)
    kept = tuple(with_calls_settled(attempts, [life], scenario))
    return History(trial=Trial(name="t", hash_seeds=()), lives=[life], attempts=kept), scenario


def effects(*attempts, **facts):
    return [(x.service, x.counts_once) for x in settled(*attempts, **facts)[0].effects]


@pytest.mark.parametrize(
    ("hint", "mark", "expected"),
    [
        (None, None, [("tool", False)]),
        ("read-only", None, []),
        ("idempotent", None, [("tool", True)]),
        ("read-only", "effect", [("tool", False)]),
        ("idempotent", "effect", [("tool", False)]),
        (None, "read-only", []),
        (None, "idempotent", [("tool", True)]),
    ],
)
def test_a_mark_overrules_a_hint(hint, mark, expected):
    assert effects(CALLED, hint=hint, marks=mark and {"pay": mark}) == expected


def test_the_mark_of_the_langchain_tool_around_it_holds_too():
    assert effects(CALLED, within="bank_pay", marks={"bank_pay": "read-only"}) == []


def test_a_hint_holds_only_if_each_server_with_such_a_tool_gives_it():
    other = McpTool(name="pay", server="other")
    assert effects(CALLED, hint="read-only", others=[other]) == [("tool", False)]


def test_a_call_gives_way_to_the_writes_that_a_stand_in_saw_but_not_to_its_reads():
    assert effects(POSTED, CALLED, CALLED) == [("bank", False)]
    assert effects(POSTED, CALLED, hint="read-only") == [("bank", False)]
    assert effects(CALLED, writes_to_a_store=True) == []
    assert effects(LOOKED, CALLED) == [("tool", False)]
    assert effects(POSTED, CALLED, marks={"pay": "effect"}) == [("bank", False), ("tool", False)]


def test_what_a_server_process_does_is_laid_at_the_one_call_that_was_open():
    posted = POSTED.model_copy(update={"tool": None, "process": "tools", "at": 2})
    call = ToolRun(name="pay", arguments={}, task="agent/pay", started=1, ended=3, server="bank")
    (effect,) = settled(posted, CALLED, calls=[call], target=A_SYSTEM)[0].effects
    assert (effect.service, effect.task) == ("bank", "agent/pay")

    beside = call.model_copy(update={"name": "mail"})
    assert len(effects(posted, CALLED, calls=[call, beside], target=A_SYSTEM)) == 2


def test_a_request_from_a_server_with_no_probe_belongs_to_the_one_call_that_is_open():
    calls = McpCalls(Senders())

    def tell(event, name):
        facts = {"call": name, "name": name, "task": "node", "server": "bank"}
        calls.take(Message(event, 1, facts, 0), pid=7)

    tell("mcp-sent", "pay")
    assert (calls.tool_behind(Sender()), calls.tool_behind(Sender(pid=7))) == ("pay", None)
    tell("mcp-sent", "mail")
    assert calls.tool_behind(Sender()) is None
    tell("mcp-over", "pay")
    assert calls.tool_behind(Sender(pid=8)) == "mail"


@pytest.mark.parametrize(
    ("attempts", "marks", "words"),
    [
        ([CALLED], {}, "The word of the MCP server bank is taken that pay is idempotent."),
        ([CALLED], {"pay": "effect"}, "says that pay is idempotent, but the scenario's mark"),
        ([POSTED, CALLED], {}, "For pay (hinted idempotent) on the MCP server bank, what reached"),
    ],
)
def test_the_verdict_says_what_became_of_a_hint(attempts, marks, words):
    history, scenario = settled(*attempts, hint="idempotent", marks=marks)
    (note,) = mcp_notes(scenario, [history])
    assert words in note


def test_a_tool_has_a_delivery_of_its_own():
    rules = Rules.of(settled(marks={"pay": {"delivery": "at-most-once"}, "mail": "effect"})[1])
    assert (rules.may_lose(CALLED), rules.may_repeat(CALLED)) == (True, False)
    assert not rules.may_lose(CALLED.model_copy(update={"path": "/mail"}))
