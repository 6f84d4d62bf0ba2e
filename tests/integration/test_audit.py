"""What does not survive, replays and forks, readiness, and the audit's place in a drill."""

import json

import pytest
from auditing import audit_of, causes, not_audited, planted, remarks
from drilling import KEYED, UNKEYED, one_node, write_project


def test_values_that_the_serialiser_changes(drill, project):
    program = """
        import collections, datetime, decimal, uuid
        from langchain_core.messages import AIMessage
        class State(TypedDict):
            step: int; pair: Any; deep: Any; counts: Any; queue: Any; kept: Any; text: Any
        def work(state):
            day = datetime.datetime(2026, 1, 2, tzinfo=datetime.timezone.utc)
            kept = [{1, 2}, {1: b"x"}, day, decimal.Decimal("1.10"), uuid.UUID(int=1)]
            kept.append(AIMessage("a"))
            return {
                "pair": (1, 2),
                "deep": [{"box": {"size": (3, 4)}}],
                "counts": collections.defaultdict(int, a=1),
                "queue": collections.deque([1], maxlen=3),
                "kept": kept,
                "text": AIMessage("a").text,
            }
        graph = chain(State, work).add_node("mail", lambda sent: None)
        graph.add_conditional_edges("work", lambda state: Send("mail", {"to": ("a", "b")}))
    """
    planted(project, program)
    found = remarks(drill(command="audit"), "lossy-field")
    assert set(found) == {"pair", "deep", "counts", "queue", "Send(mail)"}
    assert (
        "deep[*][box][size] is the tuple [3, 4]. The serialiser gives it back as the list"
        in found["deep"]["evidence"]
    )


def test_a_pydantic_state_that_converts_a_value_back_loses_nothing(drill, project):
    program = """
        import pydantic
        class State(pydantic.BaseModel): step: int; typed: tuple[int, int] = (0, 0); loose: Any = 0
        def work(state): return {"typed": (1, 2), "loose": (1, 2)}
        graph = chain(State, work)
    """
    planted(project, program)
    assert set(remarks(drill(command="audit"), "lossy-field")) == {"loose"}


def test_text_and_ids_that_point_outside_are_advice(drill, project):
    program = """
        class State(TypedDict):
            user_id: str; plan: str; full: str; messages: list
            docs: list; chosen_id: str; cited_ids: list; charge_id: str
        def work(state):
            from langchain_core.messages import AIMessage
            return {
                "plan": "Send the result above.", "full": "Send 12 crates, stacked above the rest.",
                "messages": [AIMessage("See above.")], "docs": [{"id": "doc-1"}],
                "chosen_id": "doc-7", "cited_ids": ["doc-1"], "charge_id": post("/charges", 1, "k"),
            }
        graph = chain(State, work)
    """
    planted(project, program, {"user_id": "u-9"})
    done = drill("--no-time-travel", command="audit")
    assert causes(done, "outside-reference") == {"plan": "text", "chosen_id": "id"}
    assert done.status == 0


def test_secrets_in_the_state_are_stored_nowhere(drill, project):
    program = """
        class State(TypedDict):
            step: int; password: Annotated[str, lambda old, new: new]; login: Any; note: str
        def sign_in(name):
            return lambda state: {"password": f"hunter2-{name}"}
        def forget(state):
            return {"password": "", "login": {"secret": ("hunter2-c",)}, "note": state["password"]}
        def load(state): return {"login": {"api_key": "hunter2-d", "terms": "long " * 99}}
        def copy(state): return {"note": state["login"]["api_key"]}
        def clear(state): return {"login": None, "note": ""}
        graph = side_by_side(State, a=sign_in("a"), b=sign_in("b"))
        graph.add_sequence([forget, load, copy, clear]).add_edge(["a", "b"], "forget")
    """
    planted(project, program)
    done = drill(command="audit")
    assert remarks(done, "unowned-merge")
    assert remarks(done, "lossy-field")
    assert not [x for x in done.out.rglob("*.*") if "hunter2" in x.read_text()]
    assert "hunter2" not in done.output


@pytest.mark.parametrize(("node", "fired"), [(UNKEYED, ["POST api/charges"]), (KEYED, [])])
def test_an_effect_that_a_replay_and_a_fork_fire_again(drill, project, node, fired):
    one_node(project, node, audit={"fail_on": ["refired-effect"]})
    done = drill(command="audit")
    assert audit_of(done)["refirings"] == [
        {"before": task, "replay": fired, "fork": fired} for task in ("__start__", "work")
    ]
    assert done.status == len(fired)


def test_a_replay_gets_the_approvals_of_the_first_run(drill, project):
    program = """
        class State(TypedDict): step: int; key: str
        def draw(state): return {"key": os.urandom(8).hex()}
        def pay(state):
            if interrupt("Pay?") == "yes":
                post("/payouts", {}, state["key"])
        def close(state): return {"step": 1}
        graph = chain(State, draw, pay, close)
    """
    planted(project, program, target={"approvals": [{"when": "Pay", "answer": "yes"}]})
    done = drill(command="audit")
    fired = {row["before"]: (row["replay"], row["fork"]) for row in audit_of(done)["refirings"]}
    again = (["POST api/payouts"],) * 2
    assert fired == {"__start__": again, "draw": again, "pay#2": ([], []), "close": ([], [])}
    assert remarks(done, "refired-effect")[None]["nodes"] == ["pay"]


def test_a_thread_with_no_checkpoints_between_its_steps_cannot_be_replayed(drill, project):
    one_node(project, UNKEYED, durability="exit", audit={"fail_on": "refired-effect"})
    done = drill(command="audit")
    assert (done.status, "refired-effect" in not_audited(done)) == (3, True)


def test_another_framework_is_not_audited(drill, project):
    write_project(
        project, pipeline_py="print(1)", scenario_yaml="target: {command: python pipeline.py}"
    )
    done = drill(command="audit")
    assert done.status == 3
    assert "NOT AUDITED" in done.output
    assert "not audited" in (done.out / "report.html").read_text()
    assert not audit_of(done)["is_audited"]


def test_a_baseline_that_fails_is_not_audited(drill, project):
    one_node(project, "raise KeyError('cart')")
    done = drill(command="audit")
    assert done.status == 3
    assert "KeyError: 'cart'" in done.output


@pytest.mark.parametrize(
    ("runtime", "keys", "status"),
    [("docker", {}, 0), ("process", {"fail_on": "unread-field"}, 1)],
    indirect=["runtime"],
)
def test_a_drill_reports_remarks_and_fails_on_chosen_ones(drill, project, runtime, keys, status):
    program = """
        class State(TypedDict): step: int; scratch: str
        def work(state): return {"scratch": "<i>"}
        def file(state): return {"step": state["step"] + 1}
        graph = chain(State, work, file)
    """
    planted(project, program, audit=keys)
    done = drill("--runtime", runtime, "--kills", 2)
    assert done.status == status
    assert [each["field"] for each in done.results["audit"]["remarks"]] == ["scratch"]
    page = (done.out / "report.html").read_text()
    assert "unread-field in scratch" in page
    assert "<i>" not in page
    histories = [json.loads(file.read_text()) for file in (done.out / "histories").iterdir()]
    watched = {x["trial"]["name"] for x in histories if any(y["study"] for y in x["lives"])}
    assert watched == {"study-1", "study-2"}


def answers(done):
    return [line["answer"] for line in audit_of(done)["readiness"]]


def test_a_plain_pipeline_shows_no_readiness_for_a_swap(drill, project):
    one_node(project)
    assert answers(drill("--no-time-travel", command="audit")) == ["not seen"] * 6


def test_a_guarded_pipeline_shows_its_readiness(drill, project):
    program = """
        from drillkit.guard import inspect_index
        from drillkit.guard.langgraph import Guard, GuardRecord
        guard = Guard("jobs", summarise=str, contract="contract.json")
        class State(TypedDict): step: int; messages: list; drillkit_guard: GuardRecord
        @guard.node
        def work(state):
            guard.record.goal("refund")
            guard.record.acquired("lock")
            guard.record.reason("refund", {}, "It came back.")
            guard.record.summary("One refund is due.")
            inspect_index([("a", [1, 0]), ("b", [0, 1])], lambda texts: [[1, 0], [1, 0]])
            return {"messages": [{"role": "user", "content": "Refund it."}]}
        graph = chain(State, work)
    """
    boundary = {"name": "work", "nodes": ["work"], "grade": "safe"}
    contract = {"format": 1, "owner": "billing", "old": {}, "new": {}, "boundaries": [boundary]}
    write_project(planted(project, program), contract_json=json.dumps(contract))
    done = drill(command="audit")
    assert answers(done) == ["seen", "seen", "contradicted", "seen", "seen", "seen"]
    assert "drillkit_guard" not in [field["name"] for field in audit_of(done)["fields"]]
