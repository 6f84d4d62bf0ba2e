"""The pure parts of exploring: what the code compares, and which paths are kept."""

import ast
import textwrap

import pytest
from histories import history, post, said
from hypothesis import given
from hypothesis import strategies as st

from drillkit.plan.exploring.comparisons import Comparisons
from drillkit.plan.exploring.features import Feature, in_words, without_ids
from drillkit.plan.exploring.new_points import KnownPoints, Signatures
from drillkit.plan.exploring.search import Search
from drillkit.plan.exploring.selection import Found, cover, groups_to_join, joined
from drillkit.plan.points import Candidate
from drillkit.probe.approvals import Approvals
from drillkit.records.paths import Decision, RunPath
from drillkit.records.points import Point
from drillkit.records.source import SourceLine


def comparisons(code="", is_secret=lambda _: False):
    return Comparisons({"app.py": ast.parse(textwrap.dedent(code))}, is_secret)


@pytest.mark.parametrize(
    "test, words",
    [
        ('if reply == "yes": pass', ["yes"]),
        ('if "DONE" in reply.upper(): pass', ["DONE"]),
        ('if reply in ("a", "b"): pass', ["a", "b"]),
        ('if reply.startswith(("Bull", "Bear")): pass', ["Bull", "Bear"]),
        (r'if re.search(r"\bFINAL ANSWER\b|stop", reply): pass', ["FINAL ANSWER", "stop"]),
        ('if any(x in reply for x in ["sue"]): pass', ["sue"]),
        ('match reply:\n        case "x" | "y": pass', ["x", "y"]),
        ("if reply == STOP: pass", ["halt"]),
        ('if call["name"] == "refund": pass', []),
        ('if password == "hunter2" or reply == "sk-known": pass', []),
    ],
)
def test_the_words_of_a_router_are_found(test, words):
    code = f'STOP = "halt"\ndef route(reply):\n    {test}\ng.add_conditional_edges("ask", route)'
    found = comparisons(code, lambda word: word == "sk-known")
    assert (found.after("ask", ()), found.after("other", ())) == (words, [])


def test_a_field_is_followed_through_a_variable_and_a_node_is_known_by_its_line():
    found = comparisons("""
        def decide(state):
            sum = state["order"].cents
            return sum > 500 or state["text"] == "no"
        g.add_conditional_edges("ask", lambda state: state["next"], {"left": "a", "right": "b"})
    """)
    assert found.with_field("cents") == [500]
    assert found.after("decide", (SourceLine(file="app.py", line=2),)) == [500, "no"]
    assert found.after("ask", ()) == ["left", "right"]


def found(*steering, features=(), met=()):
    path = RunPath(steering=steering)
    own = frozenset(Feature("node", str(each)) for each in features)
    return Found(path, own, frozenset(met or path.choices), 1)


@given(st.lists(st.sets(st.integers(0, 9)), max_size=8), st.sets(st.integers(0, 9)))
def test_the_kept_paths_reach_all_that_is_new_and_none_is_needless(runs, known):
    paths = [found(f"n:0:say={at}", features=each) for at, each in enumerate(runs)]
    old = found(features=known).features
    chosen = cover(paths, old)

    def reached(some):
        return old.union(*(each.features for each in some))

    assert reached(chosen) == reached(paths)
    assert all(reached(x for x in chosen if x is not y) != reached(paths) for y in chosen)


def test_tools_are_joined_into_one_path_but_two_values_of_a_field_are_not():
    met = ["a:0:call", "a:0:say.kind"]
    choices = ("a:0:call=x", "a:0:say.kind=1", "a:0:say.kind=2", "a:0:call=y", "a:0:call=x+y")
    groups = groups_to_join([found(each, met=met) for each in choices])
    assert [joined(each).steering for each in groups] == [
        ("a:0:call=x,y", "a:0:say.kind=1"),
        ("a:0:say.kind=2", "a:0:call=x+y"),
    ]
    assert groups_to_join([found("a:0:say.kind=ignore"), found("b:0:call=x", met=met)]) == []


def run_with(*decisions):
    call = said().model_copy(update={"decisions": decisions})
    return history(calls=[call])


def enum(options, question="q1"):
    keys = {"key": "n:0:say.kind", "narrow_key": f"n@{question}:say.kind"}
    return Decision(**keys, node="n", kind="choice", options=options)


def test_the_search_is_bounded_and_its_seed_decides_what_is_left_out():
    def tried(seed):
        search, paths = Search(comparisons(), 10, seed), []
        batch = [RunPath()]
        while batch:
            for path in batch:
                search.take(path, run_with(enum(tuple(map(str, range(200))))), False)
            paths += (batch := search.next_batch(has_missed=True))
        assert search.untried == 190
        return paths

    assert len(tried(1)) == 10
    assert tried(1) == tried(1) != tried(2)


def test_an_answer_that_keeps_a_loop_going_is_tried_for_one_round():
    search = Search(comparisons(), 10, 1)
    search.take(RunPath(), run_with(enum(("again",))), False)
    (every_round,) = search.next_batch(True)
    search.take(every_round, run_with(enum((), "q1"), enum((), "q2")), True)
    assert [each.steering for each in search.next_batch(True)] == [("n@q1:say.kind=again",)]


def test_a_point_is_new_where_its_task_does_something_new():
    def signature(point, *effects):
        steps = {"tools": 1, "tools#2": 2}
        return Signatures(history(effects, steps=steps)).of(Point.parse(point))

    note, credit = (post(path, task="tools") for path in ("/notes/17", "/credits"))
    later_note = post("/notes/18", task="tools#2")
    assert signature("saved:tools", note) == signature("saved:tools#2", later_note)
    assert signature("saved:tools", note) != signature("saved:tools", credit)
    assert signature("saved:tools", note) != signature("saved:tools", note, note)
    assert signature("saved:tools", note) != signature("saved:tools+late", note)


def test_no_point_stands_for_another_of_its_own_task_or_fan_out():
    def new(path, *names):
        points = [Candidate(Point.parse(each), 1, True, path) for each in names]
        return [each.point.name for each in known.add(points, history())]

    known = KnownPoints()
    own = ["applied:a:api:POST:/step1", "applied:a:api:POST:/step2", "saved:b[0]", "saved:b[1]"]
    assert new("one", *own, "saved:b[0]#2") == own
    assert new("other", *own, "saved:c") == ["saved:c"]


def test_what_happens_in_no_node_is_the_programs():
    assert Feature("effect", "-").in_words == "an effect of the program"


def test_the_most_paths_that_a_drill_may_have_are_told_apart_by_name():
    assert len({RunPath(steering=[f"n:0:say={x}"]).name for x in range(500)}) == 500


def test_ids_are_left_out_of_a_request_and_a_question_however_long_their_words_are():
    word = "x" * 500_000
    assert without_ids(f"api:POST:/{word}/a17b/c") == f"api:POST:/{word}/*/c"
    approvals = Approvals({})
    for question in ("Pay ord-17?", "Pay ord-9f?", "Pay nobody?"):
        approvals.choose("ask", f"{word} {question}", 1, [0])
    one, same, other = (each["narrow_key"] for each in approvals.decisions)
    assert one == same != other


def test_each_approval_that_fits_and_each_flag_of_its_answer_can_be_chosen():
    def answer(**choices):
        approvals, answers = Approvals(choices), [None, {"ok": True}, "no", {"ok": False}]
        chosen = approvals.steered(answers[approvals.choose("ask", "Pay 17?", 3, [1, 2])])
        return chosen, [Decision(**each) for each in approvals.decisions]

    usual, (rule, flag) = answer()
    assert (usual, rule.options, flag.options) == ({"ok": True}, ("3",), ("false",))
    assert answer(**{rule.key: "3"})[0] == answer(**{rule.narrow_key: "3"})[0] == "no"
    assert answer(**{flag.key: "false"})[0] == {"ok": False}
    assert answer(**{rule.key: "4"})[0] == usual


def test_the_task_of_a_tool_is_told_as_a_call_and_not_as_a_node():
    nodes = [Feature("node", each) for each in ("billing", "refund", "write/notify")]
    calls = [Feature("call", "billing", "refund"), Feature("call", "write/writer", "notify")]
    assert in_words(nodes + calls) == ("the node billing", "a call of refund", "a call of notify")
