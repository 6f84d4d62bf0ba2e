"""Real workers on a real Redis, killed at chosen points. `make bench-cases` tries every point."""

import json
import shutil

import pytest
from drilling import ENV, EXAMPLES, with_one_hash_seed, write_project
from known_answers import SYSTEMS
from recording import Struck, marked, record
from redis_fixtures import require_a_server

CHARGED = "applied:fulfil:api:POST:/charges"
PAID = "applied:pay:api:POST:/payouts"
TAKEN = "applied:-:broker:TAKE:"
BY_RQ = [f"{TAKEN}/rq/queue/default{fault}" for fault in ("", "+lost-reply", "+redelivery")]
COMMON = """
    import json, os, sys, time, urllib.request, redis
    URL = os.environ["REDIS_URL"]
    store = redis.Redis.from_url(URL, decode_responses=True, protocol=2)
    def post(path, name):
        headers = {"Idempotency-Key": f"{path}-{name}"}
        body = json.dumps({"name": name}).encode()
        urllib.request.urlopen(urllib.request.Request(os.environ["API"] + path, body, headers))
    def pay_out(name):
        post("/payouts", name)
        post("/emails", name)
"""
CELERY = """
    from common import *
    from celery import Celery
    app = Celery("jobs", broker=URL, backend=URL + "/1")
    app.conf.update(task_acks_late=True, task_reject_on_worker_lost=True)
"""


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    require_a_server()
    monkeypatch.setenv("PATH", ENV["PATH"])


def write_worker(project, command, jobs, client, more=(), broker=()):
    env = {"API": "${api.url}", "REDIS_URL": "${broker.url}", "PYTHONHASHSEED": "0"}
    scenario = {
        "target": {"command": command, "env": env}
        | ({"client": "python client.py"} if client else {}),
        "services": {
            "api": {"kind": "http", "idempotency": "stripe"},
            "broker": {"kind": "redis", **dict(broker)},
        },
    }
    files = {"common_py": COMMON, "jobs_py": jobs, "client_py": f"from jobs import *\n{client}"}
    return write_project(project, scenario_yaml=json.dumps(scenario | dict(more)), **files)


def celery(pool="prefork"):
    return f"python -m celery -A jobs worker --concurrency 1 --pool {pool}"


@pytest.mark.parametrize(
    ("example", "point", "finding", "setting"),
    [
        ("redis", "applied:-:cache:INCRBY:/points/ada", "value-rewritten", "one script"),
        ("celery", CHARGED, "acked-early", "task_acks_late = True"),
        ("rq", "applied:refund:api:POST:/refunds", "not-retried", "Retry(max=3)"),
        ("arq", "applied:report:api:POST:/documents", "not-retried", "`max_tries`"),
    ],
)
def test_a_faulty_example_is_told_its_setting(example, point, finding, setting, project, trial):
    folder = with_one_hash_seed(EXAMPLES / example, project)
    (found,) = trial(point, of=folder / "faulty.yaml").results["findings"]
    assert found["cause"] == finding
    assert found["kind"] == ("changed-effect" if example == "redis" else "lost-effect")
    assert setting in found["fix"] and found["source"]


@pytest.mark.parametrize(
    ("example", "points"),
    [
        ("redis", ["applied:-:cache:EVAL:/credited"]),
        ("celery", [f"{CHARGED}+late", f"{CHARGED}+sigterm", f"{TAKEN}/celery+redelivery"]),
        ("rq", ["before:refund", "before:refund+child", *BY_RQ]),
        ("arq", ["before:report", f"{TAKEN}/arq/queue+late", f"{TAKEN}/arq/queue+redelivery"]),
    ],
)
def test_a_repaired_example_finishes_its_job(example, points, project):
    shutil.copytree(EXAMPLES / example, project)
    struck = Struck(project, *points, file="repaired.yaml")
    assert struck.found == [[]] * len(points)
    if points[-1].endswith("redelivery"):
        assert [task.ending for task in struck.trials[-1].last.tasks] == ["returned"] * 2


def test_a_worker_in_docker_finishes_its_job(project, engine):
    shutil.copytree(EXAMPLES / "celery", project)
    struck = Struck(project, CHARGED, f"{CHARGED}+child", file="repaired.yaml", runtime="docker")
    assert struck.found == [[], []]


@pytest.mark.parametrize("twin", "ab")
@pytest.mark.parametrize(
    ("name", "point", "words"),
    [
        ("celery-invoices", "applied:invoice_order#2:api:POST:/invoices", "task_acks_late"),
        ("live-reply", "applied:answer:cache:RPUSH:/feed/_#2", "delete the list"),
        ("stream-shipments", "applied:-:api:POST:/labels", "XAUTOCLAIM"),
        ("weekly-digest", "applied:send_digests:api:POST:/emails#2", "task_acks_late"),
    ],
)
def test_a_case_gives_its_known_answer(name, twin, point, words, project):
    case = SYSTEMS[f"{name}-{twin}"]
    struck = Struck(shutil.copytree(case.folder, project), point)
    (damage,) = struck.damage
    assert bool(damage) == (case.verdict == "fail")
    assert all(case.is_its_fault(each.kind, [each.node]) for each in damage)
    assert not damage or words in struck.advice()


def test_celery_gives_up_a_dead_childs_job_and_loses_one_as_it_takes_it(project):
    jobs = CELERY + "    app.conf.task_reject_on_worker_lost = False\n"
    jobs += "    pay = app.task(name='pay')(pay_out)"
    write_worker(project, celery(), jobs, "pay.delay('ada')", broker={"queue_gaps": True})
    struck = Struck(project, f"{PAID}+child", "applied:-:broker:POP:/celery")

    assert struck.found == [[("lost-effect", "not-retried")], [("lost-effect", "lost-in-taking")]]
    assert "task_reject_on_worker_lost = True" in struck.advice()
    spec = struck.scenario.services["broker"]
    assert not list(spec.notes("broker", [struck.baseline]))
    (note,) = spec.model_copy(update={"queue_gaps": False}).notes("broker", [struck.baseline])
    assert note.startswith("Celery takes a job off its list")


def test_a_chain_with_a_countdown_and_a_lock_comes_to_its_waiting_client(project):
    jobs = f"""{CELERY}
    @app.task(name="pay")
    def pay(name):
        with store.lock("payer", timeout=1800, sleep=0.01):
            pay_out(name)
        return name
    @app.task(name="remind", bind=True)
    def remind(self, name):
        if not self.request.retries:
            raise self.retry(countdown=7200)
        post("/reminders", name)
        return {{"reminded": name}}
    """
    client = "print(json.dumps((pay.s('ada') | remind.s())().get()))"
    write_worker(project, celery(), jobs, client)
    struck = Struck(project, PAID, f"{PAID}+child", "received:-:broker:ENQUEUE:/celery")

    assert struck.baseline.last.result == {"reminded": "ada"}
    assert [each.path for each in struck.baseline.effects] == ["/payouts", "/emails", "/reminders"]
    assert struck.found == [[], [], []]


def test_jobs_may_add_to_one_list_in_any_order_but_not_twice(project):
    jobs = f"""{CELERY}
    @app.task(name="pay")
    def pay(name):
        pay_out(name)
        store.rpush("paid", name)  # the line
    """
    write_worker(project, celery("solo"), jobs, "pay.delay('ada'), pay.delay('ben')")
    struck = Struck(project, PAID, "applied:pay:broker:RPUSH:/paid")

    assert struck.trials[0].effects[-1].content == {"items": ["ben", "ada"]}
    assert struck.found == [[], [("changed-effect", "value-rewritten")]]
    assert marked(project, struck.damage[1][0].effect.source) == ["the line"]


def test_rq_retries_after_an_interval_and_starts_again_under_its_name(project):
    client = "import rq\nretry = rq.Retry(max=2, interval=300)\n"
    client += "rq.Queue('b', redis.Redis.from_url(URL)).enqueue(pay, 'ada', retry=retry)"
    command = "rq worker a b --with-scheduler --name one --url ${broker.url}"
    write_worker(project, command, "from common import *\ndef pay(x): pay_out(x)", client)
    struck = Struck(project, PAID, "applied:-:broker:TAKE:/rq/queue/b")
    assert struck.found == [[], []]


def test_arq_runs_jobs_side_by_side_and_one_that_is_deferred(project):
    jobs = """
    from common import *
    import arq, asyncio
    REDIS = arq.connections.RedisSettings.from_dsn(URL)
    async def pay(ctx, name):
        await asyncio.to_thread(pay_out, name)
    class Settings:
        redis_settings, functions, queue_name = REDIS, [pay], "payouts"
    async def submit():
        pool = await arq.create_pool(REDIS, default_queue_name="payouts")
        for name, seconds in (("ada", 0), ("ben", 0), ("cy", 3600)):
            await pool.enqueue_job("pay", name, _defer_by=seconds)
    """
    write_worker(project, "python -m arq jobs.Settings", jobs, "asyncio.run(submit())")
    struck = Struck(project, PAID)
    assert (len(struck.baseline.effects), struck.found) == (6, [[]])


LOOPS = {
    "popped": "while True:\n    if job := store.blpop('jobs', 5): pay_out(job[1])",
    "moved": "while True:\n    pay_out(job := store.blmove('jobs', 'doing', 0))\n"
    "    store.lrem('doing', 1, job)",
    "acked": "store.exists('orders') or store.xgroup_create('orders', 'g', mkstream=True)"
    "\nwhile True:\n    ((_, ((entry, job),)),) = store.xreadgroup('g', 'c', {'orders': '>'}, 1, 0)"
    "\n    store.xack('orders', 'g', entry)\n    pay_out(job['name'])",
}
LOOPS["recovered"] = "while store.lmove('doing', 'jobs'): pass\n" + LOOPS["moved"]


@pytest.mark.parametrize(
    ("loop", "cause", "words"),
    [
        ("popped", "acked-early", "BLMOVE"),
        ("moved", "never-claimed", "back to the queue"),
        ("acked", "acked-early", "Send XACK last"),
        ("recovered", None, None),
    ],
)
def test_a_consumer_of_its_own_making(loop, cause, words, project):
    client = (
        "store.xadd('orders', {'name': 'ada'})" if loop == "acked" else "store.rpush('jobs', 1)"
    )
    write_worker(project, "python worker.py", "from common import *", client)
    write_project(project, worker_py=f"from common import *\n{LOOPS[loop]}")
    struck = Struck(project, "applied:-:api:POST:/payouts")
    assert struck.found == [[("lost-effect", cause)] * bool(cause)]
    assert not cause or words in struck.advice()


SAVING = """
    from common import *
    import pickle
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    class Saver(InMemorySaver):
        def put(self, config, checkpoint, *more):
            saved = super().put(config, checkpoint, *more)
            store.rpush("history", pickle.dumps((config["configurable"]["thread_id"], time.time())))
            return saved
    def pay(state):
        store.set("status", "paid")
    builder = StateGraph(dict).add_node(pay).add_edge(START, "pay")
    builder.compile(checkpointer=Saver()).invoke({}, {"configurable": {"thread_id": "t"}})
"""


def test_what_a_checkpointer_of_the_users_writes_is_no_effect(project):
    write_worker(project, "python jobs.py", SAVING, None)
    (run,) = record(project, ())
    assert [(x.path, x.task) for x in run.effects] == [("/status", "pay")]
    assert run.uncompared == ("history in broker (checkpoints)",)
    assert not any("history" in each for each in run.last.points)


GRAPH = f"""{CELERY}
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph
    UNIT = int(os.environ.get("UNIT", 1))
    def price(state):
        return {{"amount": 500 // UNIT}}
    def charge(state):
        post("/charges", state["amount"] * UNIT)
        return state
    builder = StateGraph(dict).add_sequence([price, charge]).add_edge(START, "price")
    @app.task(name="bill")
    def bill(order):
        config = {{"configurable": {{"thread_id": order}}}}
        with SqliteSaver.from_conn_string("checkpoints.db") as saver:
            start = None if saver.get_tuple(config) else {{}}
            builder.compile(checkpointer=saver).invoke(start, config, durability="sync")
"""


def test_a_graph_in_a_job_resumes_but_not_on_a_release_with_other_units(project, trial):
    swap = {"swap": {"env": {"UNIT": "100"}}}
    write_worker(project, celery(), GRAPH, "bill.delay('order-1')", swap)
    results = trial("before:bill/charge", swap=True).results

    plain = [each for each in results["trials"] if not each["swap"]]
    assert {each["verdict"] for each in plain} == {"pass"} and not results["doubts"]
    assert {each["blame"] for each in results["findings"]} == {"swap"}
    grades = {each["name"]: each["grade"] for each in results["swap"]["boundaries"]}
    assert grades["bill/charge"] == "restart"
