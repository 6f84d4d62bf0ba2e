"""The gate's rules and its files, on results made from judged histories."""

import json
from datetime import date

import junitparser
import pytest
from drilled import DAY, HOSTILE, POINTS, drilled
from drilling import write_project
from markdown_it import MarkdownIt

from drillkit.common.errors import SetupError
from drillkit.drill.stopping import Interrupted, as_partial
from drillkit.gate.discovery import find_scenarios
from drillkit.gate.gate import GateInterrupted, Terms, run_gate
from drillkit.gate.ruling import Rules
from drillkit.options import Options
from drillkit.records.gate import Gate
from drillkit.records.verdicts import Doubt
from drillkit.report.junit import junit
from drillkit.report.markdown import summary
from drillkit.report.terminal import Terminal
from drillkit.scenario.policy import Policy, load_policy
from drillkit.store.folder import ResultFolder

TODAY = date(2027, 1, 31)
ID = drilled().findings[0].id
DOUBT = Doubt(code="refused", message="It tried pay.test.")


def waiver(id=ID, expires="2027-01-31", **keys):
    return {"id": id, "owner": "billing", "reason": "due in spring", "expires": expires} | keys


def ruled(results, known=(), **keys):
    return Rules(Policy(**keys), TODAY, known).entry(results, "a.yaml", "a")


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({}, "fail"),
        ({"waivers": [waiver()]}, "pass"),
        ({"waivers": [waiver(expires="2027-01-30")]}, "fail"),
        ({"waivers": [waiver(expires="2027-01-30"), waiver()]}, "pass"),
        ({"waivers": [waiver("0" * 12)]}, "fail"),
        ({"waivers": [waiver(scenario="another")]}, "fail"),
        ({"known": {("test", ID)}}, "pass"),
        ({"known": {("another", ID)}}, "fail"),
        ({"known": {("test", ID)}, "waivers": [waiver(expires="2027-01-30")]}, "fail"),
    ],
)
def test_what_excuses_a_finding(keys, status):
    assert ruled(drilled(), **keys).status == status


def test_an_excuse_does_not_hide_a_doubt():
    assert ruled(drilled(doubts=[DOUBT]), waivers=[waiver()]).status == "inconclusive"
    assert ruled(drilled(False, doubts=[DOUBT])).status == "inconclusive"
    assert ruled(drilled(False, tried=())).status == "inconclusive"


def test_expired_and_unused_waivers_are_told_apart():
    waivers = [waiver(), waiver("0" * 12), waiver("1" * 12, "2026-12-31")]
    rules = Rules(Policy(waivers=waivers), TODAY)
    uses = rules.waiver_uses([rules.entry(drilled(), "a.yaml", "a")])
    assert [each.state for each in uses] == ["used", "unused", "expired"]


@pytest.mark.parametrize(
    ("keys", "breached"),
    [
        ({"min_coverage": "66%", "max_recovery": "2s", "max_repeated_tokens": 90}, []),
        ({"min_coverage": "67%"}, ["min_coverage"]),
        ({"max_recovery": "1500ms"}, ["max_recovery"]),
        ({"max_repeated_tokens": 0}, ["max_repeated_tokens"]),
        ({"max_recovery": 1, "scenarios": {"test": {"max_recovery": 5}}}, []),
        ({"max_recovery": 1, "scenarios": {"test": {"min_coverage": "1%"}}}, ["max_recovery"]),
    ],
)
def test_limits(keys, breached):
    results = drilled(False, POINTS[:2])
    trials = [each.model_copy(update={"repeated_tokens": 90}) for each in results.trials]
    entry = ruled(results.model_copy(update={"trials": trials}), **keys)
    assert [each.id for each in entry.failing] == breached
    assert entry.status == ("fail" if breached else "pass")


def test_a_policy_keeps_an_id_as_it_was_typed(tmp_path):
    text = "\ufeffwaivers:\r\n- {id: 001234567e89, owner: a, reason: b, expires: 2027-01-31}\r\n"
    (tmp_path / "policy.yaml").write_text(text)
    (found,) = load_policy(tmp_path / "policy.yaml").waivers
    assert (found.id, found.expires) == ("001234567e89", TODAY)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_coverage: 1", ":1: min_coverage: '1' is not a share; write it as 90%"),
        ("\nmax_recovry: 1s", ":2: max_recovry: unknown key 'max_recovry'; did you mean"),
        ("fail_on: [lossy-feld]", "did you mean 'lossy-field'"),
        (f"waivers:\n- {{id: {ID}, owner: a, reason: b}}", ":2: waivers.0: the key 'expires' is"),
        (f"waivers: {{id: {ID}, owner: ' ', reason: b, expires: 2027-01-01}}", "waivers.0.owner"),
        (f"waivers: {{id: {ID}, owner: a, reason: b, expires: 1/2/27}}", "is not a day"),
        ("waivers: {id: a9f6, owner: a, reason: b, expires: 2027-01-01}", "12-character id"),
        ("- 1", "expected keys and values"),
    ],
)
def test_a_mistake_in_a_policy(tmp_path, text, message):
    (tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(SetupError, match=message):
        load_policy(tmp_path / "policy.yaml")


def test_a_scenario_with_a_mistake_is_not_passed_over(tmp_path):
    scenarios = {
        "good_yml": "target: {command: x}",
        "flow_yaml": '{"target": {"command": "x"}}',
        "tabbed_yaml": "name: a\ntarget:\n\tcommand: x",
        "misspelt_yaml": "Taget: {command: x}",
        "blank_yaml": "target:",
        "bare_yaml": "target: python pipeline.py",
        "headless_yaml": "command: ./run\nservices: {api: {kind: http}}",
        "shifted_yaml": "name: a\n    target:\n      command: x",
        "scenario_yaml": "",
    }
    others = {"compose_yaml": "services: {a: {target: dev}}", "dbt_yml": "target: dev"}
    others["scaler_yaml"] = "kind: Service\n---\nspec:\n  target:\n    name: shop"
    write_project(tmp_path, **scenarios, **others, chart_yaml="{{ a }}: b\n- c")
    write_project(tmp_path / "node_modules", scenario_yaml="")
    (tmp_path / "wide.yaml").write_text("target: {command: x}", "utf-16")
    found = find_scenarios([tmp_path, tmp_path / "good.yml"])
    assert sorted(x.stem for x in found.scenarios) == sorted(
        ["wide", *(name.partition("_")[0] for name in scenarios)]
    )
    assert [each.stem for each in found.passed_over] == ["chart", "compose", "dbt", "scaler"]


def test_neither_results_beside_a_scenario_nor_a_broken_link_hide_it(tmp_path):
    write_project(tmp_path / "a/deep", scenario_yaml="")
    write_project(tmp_path / "a/histories", **{"baseline-1_json": "{}"})
    for name in ("b.scenario.yaml", "other.yaml"):
        (tmp_path / name).symlink_to("gone")
    found = find_scenarios([tmp_path])
    assert found.scenarios == [tmp_path / "a/deep/scenario.yaml", tmp_path / "b.scenario.yaml"]
    assert found.passed_over == [tmp_path / "other.yaml"]


def hostile_gate(scenarios=1):
    doubt = Doubt(code="refused", message=HOSTILE + "\n# www.a.test https://a.test")
    entry = ruled(drilled(scenario=HOSTILE, doubts=[doubt]))
    concern = entry.concerns[0].model_copy(update=dict.fromkeys(("what", "replay"), HOSTILE))
    entries = [entry.model_copy(update={"concerns": (concern,)})] * scenarios
    return Gate(status="fail", reason="It failed.", seed=1, started=DAY, seconds=1, entries=entries)


def test_junit_is_well_formed_whatever_the_target_says():
    ((case,),) = junitparser.JUnitXml.fromstring(junit(hostile_gate()).encode())
    (failure,) = case.result
    assert isinstance(failure, junitparser.Failure)
    assert "<script>window.hit=1</script>" in failure.text
    assert "\\x1b[2J\\uffff" in case.name


def test_markdown_keeps_the_targets_text_as_text():
    text = summary(hostile_gate())
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert page.count("<td") == 5
    assert page.count("&lt;script&gt;window.hit=1&lt;/script&gt;") == 5
    for active in ("<script", "<img", "<a ", "<h1"):
        assert active not in page
    for linked in ("@all", "www.", "https://a"):
        assert linked not in text.replace(HOSTILE[HOSTILE.index("|") :] + "\n````", "").replace(
            "\\:", " "
        )


def test_the_summary_of_a_large_gate_fits_in_a_comment():
    text = summary(hostile_gate(500))
    assert len(text) < 65_536
    assert text.endswith("The rest is in report.html.\n")


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A gate over the current folder, whose drills do what their command says."""

    def run_drill(project, options, listen):
        scenario, folder = project.scenario, ResultFolder(options.out)
        results = drilled("bad" in scenario.target.command, scenario=scenario.name)
        folder.forget_earlier_drill()
        folder.create()
        folder.save_results(results)
        if "stopped" in scenario.target.command:
            raise Interrupted(as_partial(results))
        return results

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("drillkit.gate.drills.run_drill", run_drill)
    return lambda out="out", report=print, **terms: run_gate(
        Terms([tmp_path], **terms), Options(out=tmp_path / out), print, report
    )


def test_a_gate_among_the_users_files_leaves_them_alone(gate, tmp_path):
    mine = {"contract_json": "mine", "results_json": "mine", "audit_json": "mine"}
    write_project(tmp_path, **mine)
    write_project(tmp_path / "pay", scenario_yaml="target: {command: good}", **mine)
    for _ in range(2):
        assert [each.folder for each in gate(".").entries] == ["pay-2"]
    assert sum(each.read_text() == "mine" for each in tmp_path.rglob("*.json")) == 6


def test_a_drill_removes_no_contract_that_it_did_not_write(tmp_path):
    write_project(tmp_path, contract_json="mine", results_json=drilled().model_dump_json())
    write_project(tmp_path / "histories", **{"baseline-1_json": "{}"})
    ResultFolder(tmp_path).forget_earlier_drill()
    assert [each.name for each in tmp_path.rglob("*.json")] == ["contract.json"]


def test_an_earlier_pass_does_not_outlive_its_gate(gate, tmp_path):
    write_project(tmp_path, pay_yaml="target: {command: good}")
    assert (gate().status, (tmp_path / "out/pay/results.json").exists()) == ("pass", True)
    write_project(tmp_path, pay_yaml="target: {comand: good}")
    assert (gate().status, (tmp_path / "out/pay/results.json").exists()) == ("error", False)


def test_scenarios_of_one_name_do_not_excuse_each_other_and_keep_its_limits(gate, tmp_path):
    write_project(tmp_path / "a", drill_yaml="target: {command: bad}")
    write_project(tmp_path / "b", drill_yaml="target: {command: good}")
    gate()
    write_project(tmp_path / "b", drill_yaml="target: {command: bad}")
    statuses = {x.scenario: x.status for x in gate(since=tmp_path / "out").entries}
    assert statuses == {"drill (a/drill.yaml)": "pass", "drill (b/drill.yaml)": "fail"}
    (tmp_path / "drillkit-policy.yml").write_text("scenarios: {drill: {max_recovery: 1s}}")
    entries = gate(since=tmp_path / "out").entries
    assert [y.id for x in entries for y in x.failing] == ["max_recovery"] * 2


@pytest.mark.parametrize("waived", [ID, "0" * 12])
def test_half_a_drill_shows_its_findings_and_is_held_to_no_limit(waived, gate, tmp_path):
    policy = {"max_recovery": "1s", "waivers": [waiver(waived, "2999-01-01")]}
    (tmp_path / "drillkit-policy.yaml").write_text(json.dumps(policy))
    write_project(
        tmp_path, a_yaml=f"{{name: {drilled().scenario}, target: {{command: bad stopped}}}}"
    )
    with pytest.raises(GateInterrupted) as stop:
        gate()
    (entry,) = stop.value.gate.entries
    assert (entry.status, [each.id for each in entry.concerns]) == ("inconclusive", [ID])
    assert [each.state for each in stop.value.gate.waivers] == ["used"] * (waived == ID)


def test_a_gate_that_is_interrupted_in_its_report_takes_its_pass_back(gate, tmp_path):
    write_project(tmp_path, pay_yaml="target: {command: good}")
    reported = []

    def report(found):
        reported.append(found)
        if found.status == "pass":
            raise KeyboardInterrupt

    with pytest.raises(GateInterrupted):
        gate(report=report)
    assert [each.status for each in reported] == ["pass", "inconclusive"]
    assert ResultFolder.load_from(tmp_path / "out") == reported[1]
    assert junitparser.JUnitXml.fromstring(junit(reported[1]).encode()).errors == 1


def test_unreadable_secrets_stop_only_their_own_scenario(tmp_path):
    write_project(tmp_path, a_yaml="target: {command: x}", b_yaml="target: {comand: x}")
    (tmp_path / ".env").write_text("KEY=é", "utf-16")
    found = run_gate(
        Terms([tmp_path]), Options(out=tmp_path / "out", runtime="process"), print, print
    )
    assert [each.status for each in found.entries] == ["error", "error"]
    assert "not UTF-8" in found.entries[0].reason


def test_what_a_pass_does_not_cover_is_said_beside_it(capsys):
    entry = ruled(drilled(False, notes=["No side effect was seen."]))
    gate = Gate(status="pass", reason="", seed=1, started=DAY, seconds=1, entries=[entry])
    Terminal().close_with_gate(gate, "report.html")
    for text in (summary(gate), junit(gate), capsys.readouterr().out):
        assert "No side effect was seen." in text


def test_a_doubt_comes_with_its_verbatim_text(capsys):
    detail = "Traceback:\n  KeyError: <sku>"
    doubt = Doubt(code="baseline-failed", message="Its last output:", detail=detail)
    entry = ruled(drilled(False, doubts=[doubt])).model_copy(update={"status": "inconclusive"})
    gate = Gate(status="inconclusive", reason="", seed=1, started=DAY, seconds=1, entries=[entry])
    Terminal().close_with_gate(gate, "report.html")
    assert "  KeyError: <sku>" in capsys.readouterr().out
    assert f"Its last output:\n\n```text\n{detail}\n```" in summary(gate)
    assert "Its last output:\nTraceback:\n  KeyError: &lt;sku&gt;" in junit(gate)
