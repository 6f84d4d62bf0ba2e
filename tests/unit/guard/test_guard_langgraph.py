"""The guard on real graphs and checkpointers, sync and async."""

import asyncio

import pydantic
import pytest
from guarded import CONFIG, JOB, Crash, Shop, State
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, Send, interrupt

from drillkit.guard import GuardError, Held, Model, Setup
from drillkit.guard.langgraph import Guard, GuardRecord


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def test_a_failed_nodes_record_is_lost_with_its_writes(shop):
    assert shop.decide("old") == ("start", "there is no checkpoint")
    assert shop.crash("pack").decisions() == {"charge": "old"}
    assert shop.decide("new") == ("resume", "changed: model")
    assert shop.run("new") == {"log": ["input", "charge:old"]}
    assert shop.decisions() == {"charge": "old", "pack": "new", "ship": "new"}
    assert shop.decide("newer", contract="absent.json") == ("resume", "the run has finished")


@pytest.mark.parametrize("on_postgres", [False, True])
def test_a_restart_begins_clean_and_repeats_no_effect(on_postgres, tmp_path, request):
    saver = PostgresSaver(request.getfixturevalue("own_server")[1]) if on_postgres else None
    if saver:
        saver.setup()
    shop = Shop(tmp_path, saver).crash("ship")
    contract = shop.contract(pack="safe", ship="restart")
    assert shop.decide("new", contract=contract) == (
        "restart",
        "billing's contract says restart before deliver/ship",
    )
    with pytest.raises(Crash):
        shop.run("new", contract=contract, crash_in="ship")
    assert shop.decide("new", contract=contract) == ("resume", "changed: nothing")
    assert shop.run("new", contract=contract) == {"log": ["input", "charge:new"]}
    assert (set(shop.decisions().values()), shop.charges) == ({"new"}, ["old"])


@pytest.mark.parametrize(
    ("terms", "model", "options", "action", "said"),
    [
        ({"pack": "safe"}, "new", {}, "resume", "says safe before deliver/pack"),
        ({"pack": "review"}, "new", {}, "resume", "says review"),
        ({"pack": "review"}, "new", {"on_review": "hold"}, "hold", "says review"),
        ({"pack": "refused"}, "new", {}, "hold", "says refused"),
        ({"ship": "safe"}, "new", {}, "hold", "says unknown"),
        ({"pack": "safe"}, "other", {}, "hold", "no contract covers this change of model"),
        ({"pack": "safe", "owner": None}, "new", {}, "hold", "no owner"),
        ({"pack": "fine"}, "new", {}, "hold", "is damaged"),
    ],
)
def test_a_contract_is_followed_only_where_it_speaks(terms, model, options, action, said, shop):
    decided, reasons = shop.crash("pack").decide(model, contract=shop.contract(**terms), **options)
    assert (decided, said in reasons) == (action, True)


def test_a_node_that_is_gone_does_not_pass_for_a_finished_run(shop):
    assert shop.crash("pack").decide("old", last="send") == (
        "hold",
        "the graph no longer has deliver",
    )
    with pytest.raises(GuardError, match="cannot resume"):
        shop.answer("resume")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b'"value":"old"', b'"value":"odd"', "the record decision/charge is damaged"),
        (b" 1:", b" 2:", "has format 2, which needs a newer drillkit"),
    ],
)
def test_a_damaged_or_newer_record_is_held_and_can_only_restart(old, new, said, shop):
    shop.crash("pack")
    for row, blob in shop.db.execute("SELECT rowid, checkpoint FROM checkpoints").fetchall():
        change = "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?"
        shop.db.execute(change, [blob.replace(old, new), row])
    with pytest.raises(Held, match=said):
        shop.run("old")
    with pytest.raises(GuardError, match="cannot resume"):
        shop.answer("resume")
    shop.answer("restart")
    assert (shop.run("old"), shop.charges) == ({"log": ["input", "charge:old"]}, ["old"])


def test_a_thread_from_before_the_guard_is_held_but_an_edit_changes_nothing(shop):
    graph = shop.build("old", crash_in="pack")[1]
    with pytest.raises(Crash):
        graph.invoke(JOB, CONFIG)
    assert shop.decide("old")[0] == "hold"

    shop.saver.delete_thread("7")
    shop.crash("pack")
    graph.update_state(CONFIG, {"log": ["edited"]}, "charge")
    assert shop.decide("old") == ("resume", "changed: nothing")


def test_an_async_graph_with_sends_commands_and_a_pydantic_state(tmp_path):
    class Typed(pydantic.BaseModel):
        total: int = 0
        drillkit_guard: GuardRecord = {}

    sent, actions = [], []

    async def send(*call):
        sent.append(call[:1])

    async def life(model, summary, answer=()):
        async def summarise(state):
            return summary

        guard = Guard("shop", Setup(Model(model)), store=tmp_path / "g.db", summarise=summarise)

        @guard.node
        async def plan(state):
            guard.record.summary("Pay 2 vendors.")
            return Command(goto=[Send("pay", n) for n in (1, 2)])

        @guard.node
        async def pay(number):
            await guard.aeffect(("pay", number), number, send)
            guard.record.progress(f"pay {number}")

        @guard.node
        async def close(state):
            answers = [interrupt("sure?"), interrupt("really?")]
            await guard.aonce("mail", send)
            guard.record.decided("answers", answers)
            return Typed(total=len(guard.record.goals()))

        builder = (
            StateGraph(Typed).add_node(plan).add_sequence([pay, close]).add_edge(START, "plan")
        )
        async with AsyncSqliteSaver.from_conn_string(tmp_path / "checkpoints.db") as saver:
            graph = builder.compile(saver)
            actions.append((await guard.adecide(graph, CONFIG)).action)
            return await guard.arun(graph, {"total": 0}, CONFIG, *answer)

    assert asyncio.run(life("old", ""))["__interrupt__"][0].value == "sure?"
    assert asyncio.run(life("old", "", [None]))["__interrupt__"][0].value == "really?"
    with pytest.raises(Held, match="has 3"):
        asyncio.run(life("new", "Pay 3 vendors.", [True]))
    with pytest.raises(Held, match="has 3"):  # It is not asked again until it agrees.
        asyncio.run(life("new", "2 vendors to pay.", [True]))
    assert asyncio.run(life("newer", "2 vendors to pay.", [{}])) == {"total": 2}
    assert sorted(sent) == [(), (1,), (2,)]
    assert actions == ["start", "resume", "hold", "hold", "resume"]


def test_the_functional_api_starts_and_resumes(shop):
    guard, keys = Guard("shop", store=shop.store), []

    @task
    def charge():
        keys.append(guard.key("charge"))
        if len(keys) == 1:
            raise Crash

    @entrypoint(shop.saver)
    def job(order):
        charge().result()
        return order

    with pytest.raises(Crash):
        guard.run(job, "A-1", CONFIG)
    assert (guard.run(job, "ignored", CONFIG), keys[0]) == ("A-1", keys[1])


def test_a_breakpoint_is_passed_only_with_an_answer(shop):
    guard = Guard("shop", store=shop.store)
    builder = StateGraph(State).add_node("pay", lambda _: {"log": ["paid"]}).add_edge(START, "pay")
    graph = builder.compile(shop.saver, interrupt_before=["pay"])
    guard.run(graph, JOB, CONFIG)
    with pytest.raises(GuardError, match="breakpoint before pay"):
        guard.run(graph, JOB, CONFIG, answer=False)
    with pytest.raises(GuardError, match="cannot tell this breakpoint"):
        guard.run(builder.compile(shop.saver, interrupt_after=["pay"]), JOB, CONFIG)
    assert guard.run(graph, JOB, CONFIG, answer=True) == {"log": ["input", "paid"]}


@pytest.mark.parametrize(
    ("state", "make_node", "said"),
    [
        (State, lambda guard: lambda _: guard.once("mail", list) and None, "already had an effect"),
        (State, lambda guard: lambda _: [guard.once("x", list) for _ in "12"], "named 'x'"),
        (State, lambda guard: guard.node(lambda _: guard.record.asked("a", "?") or "ok"), "a str"),
        (State, lambda guard: lambda _: guard.record, "marked @guard.node"),
        (dict, lambda guard: guard.node(lambda _: None), "needs the field"),
    ],
)
def test_a_misuse_that_would_lose_something_is_an_error(state, make_node, said, shop):
    guard = Guard("shop", store=shop.store)
    builder = StateGraph(state).add_sequence([(name, make_node(guard)) for name in "ab"])
    with pytest.raises(GuardError, match=said):
        guard.run(builder.add_edge(START, "a").compile(shop.saver), JOB, CONFIG)


@pytest.mark.parametrize("in_a_subgraph", [False, True])
def test_a_name_that_a_loop_uses_again_is_refused_in_every_later_call(in_a_subgraph, shop):
    guard, sent = Guard("shop", store=shop.store), []

    def remind(state):
        guard.once("mail", lambda: sent.append(1))
        interrupt("again?")

    builder = (
        StateGraph(State).add_node(remind).add_edge(START, "remind").add_edge("remind", "remind")
    )
    if in_a_subgraph:
        builder = StateGraph(State).add_node("all", builder.compile()).add_edge(START, "all")
    graph = builder.compile(shop.saver)
    for _ in range(2):  # Entering the same round again is no second use.
        guard.run(graph, JOB, CONFIG)
    for _ in range(2):
        with pytest.raises(GuardError, match="already had an effect named 'mail'"):
            guard.run(graph, JOB, CONFIG, answer=True)
    assert sent == [1]


def test_a_retried_subgraph_keeps_its_effect(shop):
    guard, sent, tries = Guard("shop", store=shop.store), [], []

    def pay(state):
        guard.effect("pay", 5, lambda *call: sent.append(call))
        tries.append(1)
        if len(tries) < 3:
            raise ConnectionError

    inner = StateGraph(State).add_node(pay).add_edge(START, "pay").compile()
    retry = RetryPolicy(initial_interval=0, jitter=False)
    builder = StateGraph(State).add_node("sub", inner, retry_policy=retry).add_edge(START, "sub")
    guard.run(builder.compile(shop.saver), JOB, CONFIG)
    assert (len(sent), len(tries)) == (1, 3)


def crash(state):
    raise Crash


def renamed_in_a_subgraph(name):
    inner = StateGraph(State).add_node(name, crash).add_edge(START, name).compile()
    return StateGraph(State).add_node("sub", inner).add_edge(START, "sub")


def renamed_before_a_join(name):
    builder = StateGraph(State).add_node(name, lambda _: None).add_node("end", lambda _: None)
    builder.add_sequence([("first", lambda _: None), crash]).add_edge([name, "crash"], "end")
    return builder.add_edge(START, name).add_edge(START, "first")


@pytest.mark.parametrize("build", [renamed_in_a_subgraph, renamed_before_a_join])
def test_work_that_a_renamed_node_would_skip_is_held(build, shop):
    guard = Guard("shop", store=shop.store)
    with pytest.raises(Crash):
        guard.run(build("charge").compile(shop.saver), JOB, CONFIG)
    with pytest.raises(Held, match=r"no longer has .*charge"):
        guard.run(build("bill").compile(shop.saver), JOB, CONFIG)


def test_what_another_model_did_inside_a_subgraph_is_not_forgotten(shop):
    shop.crash("pack").crash("ship", "new")
    shop.invalidate("new")
    assert shop.decide("old")[0] == "restart"


def test_a_subgraph_with_a_memory_of_its_own_is_not_restarted(shop):
    inner = StateGraph(State).add_node(crash).add_edge(START, "crash").compile(checkpointer=True)
    graph = StateGraph(State).add_node("sub", inner).add_edge(START, "sub").compile(shop.saver)
    with pytest.raises(Crash):
        Guard("shop", Setup(Model("old")), store=shop.store).run(graph, JOB, CONFIG)
    shop.invalidate("old")
    with pytest.raises(Held, match="cannot restart: a subgraph"):
        Guard("shop", store=shop.store).run(graph, JOB, CONFIG)


def test_records_come_back_from_workers_and_handoffs(shop):
    guard = Guard("shop", store=shop.store)

    @guard.node
    def plan(state):
        for name in "ab":
            guard.record.goal(name, needs="structured_output")
            guard.record.progress(name, "started")
        return Command(goto=[Send("worker", {"log": [name]}) for name in "ab"])

    work = guard.node(lambda state: guard.record.progress(state["log"][0]))
    hand_off = guard.node(lambda _: Command(graph=Command.PARENT, goto="close"))
    worker = StateGraph(State).add_sequence([("work", work), ("hand_off", hand_off)])
    builder = StateGraph(State).add_node(plan).add_edge(START, "plan")
    builder.add_node("worker", worker.add_edge(START, "work").compile())
    builder.add_node("close", guard.node(lambda _: {"log": [guard.record.manifest()]}))
    log = guard.run(builder.compile(shop.saver), JOB, CONFIG)["log"]
    assert log[-1] == "Sub-tasks:\n- a: done\n- b: done"
