"""Real Temporal workers on the real dev server, killed at chosen points."""

import json
import shutil
import socket

import pytest
from drilling import ENV, require_temporal, write_project
from known_answers import RUNTIMES
from places import DATA
from recording import Struck, marked, record

from drillkit.common.errors import SetupError
from drillkit.judge.baseline.blind_spots import blind_spots
from drillkit.judge.baseline.health import baseline_failure
from drillkit.scenario.load import load_project

PAID = "applied:slow:api:POST:/payouts"
ANSWERS = [
    {"signal": "approve", "args": ["cy", 1], "after": "mail"},
    {"update": "set_limit", "answer": 40, "after": "mail"},
]


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    require_temporal()
    monkeypatch.setenv("PATH", ENV["PATH"])


@pytest.fixture
def flows(project):
    """`words` are how the work is handed in, the workflow's type, and its arguments."""

    def write(words, role="client", target=(), more=(), **keys):
        shutil.copytree(DATA / "temporal", project, dirs_exist_ok=True)
        start = f"python flows.py {role} {words}"
        own = {"command": "python flows.py worker", "client": start}
        own = {"command": start} if role == "both" else own
        target = own | {"env": {}} | dict(target)
        target["env"] |= {"API": "${api.url}", "PYTHONHASHSEED": "0"}
        api, flow = {"kind": "http", "idempotency": "stripe"}, {"kind": "temporal", **keys}
        scenario = {"target": target, "services": {"api": api, "flow": flow}} | dict(more)
        return write_project(project, scenario_yaml=json.dumps(scenario))

    return write


def paths_of(history):
    return [each.path for each in history.effects]


def test_each_kind_of_step_has_its_points_and_survives_a_kill(flows, project):
    struck = Struck(
        flows("waits Everything"),
        "applied:mail:api:POST:/emails",  # beside another activity
        "returned:audit",  # a local one, so within a workflow task
        "received:-:flow:ACK:/Everything/continue-as-new",
        "applied:-:flow:ACK:/Everything/timer+late",
        "applied:export:api:POST:/rows#3",
    )
    assert struck.found == [[]] * 5
    life = struck.baseline.last
    result = {"days": 30, "namespace": "shop"}
    assert life.result == {"result": result}
    state = life.states["job"]
    assert (state["status"], state["result"]) == ("completed", result)
    names = "audit", "export", "flaky", "mail", "pay"
    assert state["activities"] == dict.fromkeys(names, "completed")
    assert life.states["child"]["status"] == "completed"
    assert [x.ending for x in life.tasks if "flaky" in x.name] == ["raised", "raised", "returned"]
    sides = {f"{x}:-:flow:{y}:/pay" for x in ("received", "applied") for y in ("TAKE", "ACK")}
    assert sides | {"before:pay#2", "returned:mail"} <= set(life.points)
    payout = next(each for each in struck.baseline.effects if each.task == "pay")
    assert marked(project, payout.source) == ["the request", "pays"]
    # The retry began where the one heartbeat that the SDK had sent says.
    again = [x.content["item"] for x in struck.trials[-1].attempts if x.life and x.path == "/rows"]
    assert again == [1, 2]


def test_the_attempt_after_a_kill_has_the_options_that_the_workflow_gave(flows):
    taken = "applied:-:flow:TAKE:/slow"
    struck = Struck(
        flows("waits Limited two-attempts"),
        *(PAID, f"{PAID}+late", taken, f"{taken}+redelivery", f"{taken}+lost-reply"),
    )
    assert struck.found == [[]] * 5
    assert all(each.last.result == {"result": [300, 2]} for each in struck.trials)
    assert [x.name for x in struck.trials[3].last.tasks] == ["slow", "mail", "slow#2"]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("waits Limited in-all", "`schedule_to_close_timeout`"),
        ("deadline Limited none", "or the workflow's"),
    ],
)
def test_a_limit_that_allows_no_retry_loses_the_work(words, advice, flows):
    struck = Struck(flows(words), PAID)
    assert struck.found == [[("lost-effect", "out-of-time")]]
    assert advice in struck.advice()


def test_a_living_workers_only_attempt_is_left_alone(flows):
    processes = {
        "payer": {"command": "python flows.py worker", "env": {"QUEUE": "payouts"}},
        "mailer": {"command": "python flows.py worker"},
    }
    folder = flows("waits Both", target={"command": None, "processes": processes})
    # The dead one's attempt is timed out while the other's still runs.
    assert Struck(folder, "before:mailer/mail+late").found == [[]]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("fails", "left the workflow Hopeless failed with out of stock"),
        ("retries", "flaky keeps failing, with the bank is closed"),
        ("waits", "running (answer it under `approvals`"),
    ],
)
def test_a_workflow_that_does_not_complete_is_no_baseline(how, words, flows, project):
    (history,) = record(flows(f"leaves Hopeless {how}"), ())
    scenario = load_project(project / "scenario.yaml").scenario
    assert words in baseline_failure(history, scenario).message
    assert ("after 50 leases" in str(history.uncompared)) == (how == "retries")


@pytest.mark.parametrize("role", ["client", "both"])
def test_a_wait_for_a_stuck_workflow_is_given_up(role, flows):
    (history,) = record(flows("waits Hopeless raises", role), ())
    assert history.last.ending == "timed-out" and "stuck: 'sku'" in history.last.failure
    assert history.last.seconds < 60  # the limit that `record` gives


def test_a_workflow_that_is_only_slow_is_not_taken_for_deadlocked(flows):
    (history,) = record(flows("leaves Limited busy"), ())
    assert history.states["job"]["status"] == "completed", history.last.failure


def test_a_workflow_may_run_on_past_a_horizon(flows):
    folder = flows("leaves Hopeless ticks", ends="running", horizon="100d", queries="age")
    struck = Struck(folder, "returned:mail#2")
    assert struck.found == [[]]
    assert paths_of(struck.trials[0]) == ["/payouts", *["/emails"] * 3]
    assert struck.trials[0].states["job"]["queries"] == {"age": 3}


def test_a_childs_compensation_is_seen_although_it_has_no_effect(flows):
    struck = Struck(flows("leaves Saga", ends="running"), "returned:finalize")
    ((damage,),) = struck.damage
    assert (damage.kind, damage.cause) == ("outcome-diverged", "retry-failed")
    assert 'activities.finalize is "failed" instead of "completed"' in damage.what
    ends = struck.trials[0].states["child"]["activities"]
    assert ends == {"linger": "completed", "finalize": "failed"}


def test_a_new_build_must_fit_a_workflow_that_only_waits(flows, trial, project):
    flows("leaves Hopeless waits", ends="running", more={"swap": {"env": {"PAUSES": "1"}}})
    (finding,) = trial("applied:-:flow:ACK:/pay", swap=True).results["findings"]
    assert (finding["cause"], finding["blame"]) == ("nondeterministic", "swap")
    assert "Timer" in finding["what"] and "activity task scheduled pay" in finding["what"]
    above = (project / "flows.py").read_text().splitlines()[: finding["source"][0]["line"]]
    assert [x for x in above if x.startswith(("class", "async def"))][-1] == "class Hopeless:"


def test_approvals_come_before_their_timeout_and_outlast_kills(flows):
    struck = Struck(
        flows("leaves Reviewed", approvals=ANSWERS),
        *("waiting:approve", "applied:-:flow:SIGNAL:/approve+late"),
        *("waiting:set_limit", "applied:-:flow:UPDATE:/set_limit", "returned:audit"),
    )
    assert struck.found == [[]] * 5
    (state,) = struck.baseline.states.values()
    assert (state["result"], state["updates"]) == (["cy", 40], [{"set_limit": 80}])
    assert paths_of(struck.baseline) == ["/emails", "/audits", "/payouts"]
    assert not list(blind_spots([struck.baseline], struck.scenario))


def test_an_approval_that_nothing_takes_is_a_doubt(flows, project):
    approvals = [{"signal": "aprove"}, ANSWERS[0] | {"after": "mial"}, ANSWERS[0]]
    (history,) = record(flows("leaves Reviewed", approvals=approvals, ends="failed"), ())
    assert not history.last.has_failed  # It has taken the path of its timeout.
    scenario = load_project(project / "scenario.yaml").scenario
    misspelt, unsent = blind_spots([history], scenario)
    assert "Reviewed had no handler for the signal aprove (it has: approve)" in misspelt.message
    assert "waited after an activity mial" in unsent.message


def test_a_workflow_that_outlasts_all_leases_is_no_baseline(flows):
    (history,) = record(flows("leaves Hopeless ticks", ends="running"), ())
    assert history.last.has_failed and "when time stopped" in history.last.failure


def test_no_timer_fires_while_the_client_is_about_to_answer(flows):
    struck = Struck(flows("answers Reviewed"), "before:audit")
    assert struck.found == [[]]
    assert struck.baseline.last.result == {"result": ["cy", 40]}


@pytest.mark.parametrize(
    ("how", "kind"), [("waits", "resume-crashed"), ("new-id", "duplicate-effect")]
)
def test_a_script_that_starts_its_workflow_again_is_told_so(how, kind, flows):
    struck = Struck(flows(f"{how} Limited none", "both"), PAID)
    assert (kind, "started-again") in struck.found[0]
    assert "USE_EXISTING" in struck.advice()


def test_a_script_can_rejoin_its_workflow(flows):
    points = PAID, "applied:-:flow:START:/Limited", "applied:-:flow:ACK:/Limited/end"
    assert Struck(flows("new-id Limited none", "both", rejoin=True), *points).found == [[]] * 3


def test_a_worker_with_no_probe_is_drilled_at_the_wire(flows):
    target = {"probe": False, "env": {"ADDRESS": "${flow.address}"}}
    points = "applied:-:api:POST:/payouts", "applied:-:flow:ACK:/slow"
    folder = flows("waits Limited one-attempt", target=target)
    struck = Struck(folder, *points, is_warm=False)
    assert struck.found == [[("lost-effect", "not-retried")], []]
    assert not struck.baseline.last.tasks and "`maximum_attempts`" in struck.advice()


def test_a_server_of_the_users_is_never_reached(flows, project):
    with socket.create_server(("127.0.0.1", 0)) as own:
        own.setblocking(False)
        address = f"localhost:{own.getsockname()[1]}"
        target = {"env": {"ADDRESS": address}}
        (refused,) = record(flows("waits Limited none", "both", target), ())
        assert refused.last.refused == (address.replace("localhost", "127.0.0.1"),)
        (led,) = record(flows("waits Limited none", "both", target, hosts=[address]), ())
        assert not led.last.has_failed
        flows("waits Limited none", "both", target | {"probe": False}, hosts=[address])
        with pytest.raises(SetupError, match=f"listens at {address}"):
            record(project, ())
        with pytest.raises(BlockingIOError):
            own.accept()


def test_a_trial_cannot_reach_beyond_its_namespace(flows, project):
    flows("", target={"command": "python beyond.py"}, role="both")
    first, second = record(project, (), ())
    for life in (first.last, second.last):  # The second would find the first's workflow.
        assert life.result == ["NOT_FOUND", "UNIMPLEMENTED", *["PERMISSION_DENIED"] * 4, "default"]
        assert "stuck: no worker took its task from the task queue nobody" in life.failure


def test_a_timer_that_has_fired_early_does_not_fire_again():
    from temporalio.api.common.v1 import WorkflowExecution
    from temporalio.api.history.v1 import History

    from drillkit.services.kinds.temporal.clock import Clock, Timer

    clock, signal = Clock(), Timer("job", "run", "1").signal
    events = [
        {"event_id": 5, "timer_started_event_attributes": {"timer_id": "1"}},
        {"event_id": 6, "workflow_execution_signaled_event_attributes": {"signal_name": signal}},
        {"event_id": 9, "timer_fired_event_attributes": {"timer_id": "1"}},
    ]
    for history in (History(events=events), History(events=events)):  # as in a replay
        clock.rewrite(WorkflowExecution(workflow_id="job", run_id="run"), history)
        _, early, late = history.events
        assert early.timer_fired_event_attributes.started_event_id == 5
        assert late.worker_may_ignore and not late.WhichOneof("attributes")


@pytest.mark.parametrize(
    ("twin", "runtime"), [("a", "process"), ("b", "docker")], indirect=["runtime"]
)
def test_a_case_gives_its_known_answer(twin, project, runtime):
    case = RUNTIMES[f"temporal-booking-{twin}"]
    point = "applied:take_deposit:api:POST:/charges"
    struck = Struck(shutil.copytree(case.folder, project), point, runtime=runtime)
    (damage,) = struck.damage
    assert bool(damage) == (case.verdict == "fail")
    assert all(case.is_its_fault(each.kind, [each.node]) for each in damage)
    assert not damage or "`activity_id`" in struck.advice()
