import sys

import pytest
from drilling import write_project
from recording import record

from drillkit.common.errors import SetupError
from drillkit.onboarding import temporal
from drillkit.onboarding.doctor import examine
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.reading.code import Code
from drillkit.scenario.load import load_project

WORKER = """
    import os
    from temporalio.worker import Worker
    async def main():
        async with Worker(connect(os.getenv("TEMPORAL_HOST"), os.getenv("TEMPORAL_PORT"))):
            {}
    if __name__ == "__main__":
        asyncio.run(main())
"""
START = "await client.start_workflow('Order')"
API = f"app = FastAPI()\n@app.post('/orders')\nasync def order():\n    {START}"


def loaded(project, keys):
    scenario = f"target: {{command: python}}\nservices:\n  flow: {{kind: temporal, {keys}}}"
    return load_project(write_project(project, scenario_yaml=scenario))


def test_the_arguments_of_an_approval_keep_their_types(project):
    approvals = "[{signal: a}, {signal: b, answer: 40}, {update: c, args: ['7', true, null]}]"
    flow = loaded(project, f"approvals: {approvals}").scenario.services["flow"]
    assert [each.arguments for each in flow.approvals] == [[], [40], ["7", True, None]]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("approvals: [{answer: 1}]", "either a signal or an update"),
        ("approvals: [{signal: a, update: b}]", "either a signal or an update"),
        ("approvals: [{signal: a, answer: 1, args: [2]}]", "either one answer or"),
        ("queries: [state]", "add that to `ends`"),
        ("ends: [stuck]", "completed"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, said, project):
    with pytest.raises(SetupError, match=said):
        loaded(project, keys)


@pytest.mark.parametrize(
    ("lacks", "said"), [("extra", r"drillkit\[temporal\].*temporalio"), ("CLI", "temporalio-cli")]
)
def test_a_drill_names_what_is_missing(lacks, said, project, monkeypatch):
    if lacks == "extra":
        monkeypatch.setitem(sys.modules, "temporalio", None)
    else:
        pytest.importorskip("temporalio")
    loaded(project, "")
    (bin := project / "bin").mkdir()
    (bin / "python").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(bin))
    with pytest.raises(SetupError, match=said):
        record(project, ())


def test_doctor_names_the_missing_program(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    (item,) = (each for each in examine(loaded(project, "")) if each.subject == "Program")
    assert item.state == "missing" and "temporalio-cli" in item.words


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"start_py": f"async def main():\n    {START}\nasyncio.run(main())"}, {"client"}),
        ({"api_py": API}, {"processes"}),
        ({"worker_py": WORKER.format(START)}, set()),
    ],
)
def test_init_finds_the_worker_and_what_gives_it_work(files, keys, project):
    code = Code(write_project(project, **{"worker_py": WORKER.format("pass")} | files))
    (entry,), draft = temporal.entry_points(code), Draft("orders")
    temporal.declare(draft, entry, code)
    assert entry.command == ("python", "worker.py")
    assert set(draft.get("target")) == {"env", *keys}
    assert draft.get("services", "temporal", "rejoin") == (None if keys else True)
    assert draft.get("target", "env") == {
        "TEMPORAL_HOST": "${temporal.host}",
        "TEMPORAL_PORT": "${temporal.port}",
    }


def test_the_requests_that_init_drafts_go_to_the_only_server(project):
    scenario = """
        target:
          processes: {api: {command: api, server: {port: 8001}}, worker: {command: worker}}
          server: {start: {path: /orders}}
    """
    target = load_project(write_project(project, scenario_yaml=scenario)).scenario.target
    server = target.processes["api"].server
    assert (server.port, server.start[0].path) == (8001, "/orders")


def test_init_runs_the_workers_that_complement_each_other(project):
    def worker(keys):
        return f"from temporalio.worker import Worker\nWorker(client, {keys}).run()"

    files = {
        "acts_py": worker("workflows=[], activities=[pay]"),
        "acts_v2_py": worker("activities=[pay, mail]"),
        "flows_py": worker("workflows=[Order]"),
        "start_py": "client.execute_workflow('Order')",
    }
    code, draft = Code(write_project(project, **files)), Draft("orders")
    temporal.declare(draft, temporal.entry_points(code)[0], code)
    commands = [each["command"] for each in draft.get("target", "processes").values()]
    assert commands == ["python acts.py", "python flows.py"]
    assert draft.get("target", "client") == "python start.py"
