"""Tolerances, and the user's own functions."""

import pytest
from drilling import one_node, write_project
from histories import expect, history, kinds, post

from drillkit.common.errors import SetupError
from drillkit.drill.checks import Checks
from drillkit.scenario.load import load_project


def priced(*amounts):
    return [post("/quotes", {"price": amount}) for amount in amounts]


@pytest.mark.parametrize(
    ("margin", "usual", "after_a_kill", "expected"),
    [
        ("0.01", [1], [1.01], []),
        ("0.01", [1], [1.02], ["changed-effect"]),
        ("5%", [200], [190], []),
        ("5%", [200], [189], ["changed-effect"]),
        ("0.5", ["12.50"], ["12.9"], []),
        ("0.5", [12.5], ["12.5"], ["changed-effect"]),
        ("1", [10, 20], [20.5, 9.5], []),
        ("1", [10, 20], [10, 10.5], ["changed-effect"]),
        ("1", [10], [10, 10.5], ["duplicate-effect"]),
    ],
)
@pytest.mark.quick
def test_a_tolerance_lets_only_near_numbers_pass(margin, usual, after_a_kill, expected):
    compare = {"tolerance": {"api/quotes:price": margin}}
    expectation = expect(lambda _: {"attempts": priced(*usual)}, compare=compare)
    assert sorted(kinds(expectation, priced(*after_a_kill))) == expected


@pytest.mark.quick
def test_baselines_that_break_a_tolerance_are_not_masked():
    compare = {"tolerance": {"output:score": "1"}}
    expectation = expect(lambda n: {"result": {"score": 10 * n}}, compare=compare)
    assert [doubt.code for doubt in expectation.doubts] == ["beyond-tolerance"]


def checks_of(project, source):
    scenario = "{target: {command: x}, checks: 'checks.py:check'}"
    write_project(project, checks_py=source, scenario_yaml=scenario)
    return Checks(load_project(project))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("assert run.effects[0].content == {'price': 3}", None),
        ("run.effects[0].content.clear(); return True", None),
        ("assert not run.effects", "AssertionError, at: def check(run): assert not run.effects"),
        ("assert not run.effects, 'charged'", "charged"),
        ("return False", "it returned False"),
        ("return []", "it returned []"),
        ("return 'too dear'", "too dear"),
        ("raise SystemExit(0)", "SystemExit: 0, at: def check(run): raise SystemExit(0)"),
    ],
)
@pytest.mark.quick
def test_a_check_passes_only_by_none_or_true(body, said, project):
    checked = checks_of(project, f"def check(run): {body}").applied_to(history(priced(3)))
    assert [each.message for each in checked.failed_checks] == ([said] if said else [])
    assert checked.effects[0].content == {"price": 3}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def chek(run): ...", "did you mean 'chek'"),
        ("async def check(run): assert False", "must be a plain function"),
        ("import absent_module", "absent_module"),
    ],
)
@pytest.mark.quick
def test_a_check_that_could_never_fail_is_refused(source, said, project):
    with pytest.raises(SetupError, match=said):
        checks_of(project, source)


def test_a_check_that_fails_with_no_kill_is_inconclusive(project, drill):
    one_node(project, checks=["checks.py:check"])
    write_project(project, checks_py="def check(run): assert run.output['charge'] == 1, 'not one'")
    done = drill()
    assert (done.status, done.codes()) == (3, {"check-fails-unkilled"})
    assert "not one" in done.output
