"""The keys `inputs:` and `explore:`, and files of inputs."""

import pytest
from drilling import write_project

from drillkit.common.errors import SetupError
from drillkit.options import Options, check_options
from drillkit.redact import secrets_of
from drillkit.scenario.load import load_project

GRAPH = "target: {graph: 'p.py:g', input: {cents: 1}, env: {A: a, B: b}}\n"
SERVER = "target: {command: app, server: {start: {path: /run}, outcome: /job}}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, lines=b""):
        (tmp_path / "inputs.jsonl").write_bytes(lines)
        return load_project(write_project(tmp_path, scenario_yaml=text))

    return load


def test_an_input_replaces_the_input_and_adds_to_the_variables_under_those_of_a_swap(load):
    inputs = "inputs: {plain: , large: {input: {cents: 900}, env: {B: 007, C: c}}}\n"
    scenario = load(GRAPH + inputs + "swap: {env: {C: new}}").scenario
    plain, large = (scenario.target_for(True, name) for name in ("plain", "large"))
    assert (plain.input, plain.env) == ({"cents": 1}, {"A": "a", "B": "b", "C": "new"})
    assert (large.input, large.env) == ({"cents": 900}, {"A": "a", "B": "007", "C": "new"})


def test_an_input_replaces_only_the_requests_that_it_gives(load):
    scenario = load(SERVER + "inputs: {big: {server: {start: {path: /b, json: {n: 9}}}}}").scenario
    server = scenario.target_for(False, "big").server
    assert (server.start[0].body, server.outcome.path) == ({"n": 9}, "/job")


def test_a_file_of_inputs_may_be_saved_on_windows(load):
    lines = '\ufeff{"name": "é", "input": {"cents": 2}}\r\n\r\n{"env": {"A": 5}}\r\n'.encode()
    inputs = load(GRAPH + "inputs: inputs.jsonl", lines).scenario.inputs
    assert (inputs["é"].input, inputs["line-3"].env) == ({"cents": 2}, {"A": "5"})


@pytest.mark.parametrize(
    "lines, message",
    [
        (b"", "there is no input here"),
        (b'{}\n{"input": ', r"inputs.jsonl:2: this is not JSON"),
        (b'[{"input": 1}]', r"inputs.jsonl:1: each line is one object"),
        (b'{"name": "a"}\n{"name": "a"}', r":2: an earlier input is called a too"),
        (b'{}\n{"cents": 9}', r"inputs.line-2.cents: unknown key"),
        (b"{}\n" * 501, "at most 500"),
    ],
)
def test_a_bad_line_is_named(load, lines, message):
    with pytest.raises(SetupError, match=message):
        load(GRAPH + "inputs: inputs.jsonl", lines)


@pytest.mark.parametrize(
    "text, message",
    [
        (SERVER + "inputs: {a: {input: 1}}", "inputs.a.input: this needs a graph"),
        (GRAPH + "inputs: {a: {args: [x]}}", "inputs.a.args: this needs a command"),
        (GRAPH + "inputs: {a: {env: {U: '${api.url}'}}}", "inputs.a.env.U: unknown reference"),
        (GRAPH + "inputs: {a: {imput: 1}}", "did you mean 'input'"),
        (SERVER + "inputs: {a: {server: {approvals: {when: x, path: /y}}}}", "need an outcome"),
        (GRAPH + "inputs: gone.jsonl", "cannot read the file of inputs"),
        (GRAPH + "explore: sure", "expected true, false, or keys"),
        (GRAPH + "explore: {run: 5}", "did you mean 'runs'"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(SetupError, match=message):
        load(text)


def test_exploring_is_a_switch_or_has_limits(load):
    def runs(value):
        explore = load(f"{GRAPH}explore: {value}").scenario.explore
        return explore and explore.runs

    assert [*map(runs, ("true", "False", "", "{runs: 7}"))] == [100, None, None, 7]


def test_the_secrets_of_every_input_are_known(load):
    inputs = "{a: , b: {env: {API_KEY: k-83hd72hs9}, args: ['--token=t-91jd73hx0']}}"
    assert {"k-83hd72hs9", "t-91jd73hx0"} <= {*secrets_of(load(f"{SERVER}inputs: {inputs}"))}


def test_an_unknown_input_is_refused(load, tmp_path):
    scenario = load(GRAPH + "inputs: {large: }").scenario
    with pytest.raises(SetupError, match="did you mean 'large'"):
        check_options(scenario, Options(out=tmp_path, input="larg"))
