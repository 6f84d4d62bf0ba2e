"""What `init` makes of its dry runs. Here a function of the scenario stands for the program."""

import json
import zlib

import pytest
from histories import NOW, history, post

from drillkit.judge.explain.tools import tool_notes
from drillkit.onboarding import images, mender
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.init import continued_scenario, first_scenario
from drillkit.onboarding.reading.pace import may_reach_more
from drillkit.records.attempts import Attempt
from drillkit.records.history import GraphRun, ToolRun
from drillkit.runtimes.interpreter import Interpreter, langgraph_warning
from drillkit.scenario.load import load_project

RUN = {"thread": "t", "new_input": True, "found_checkpoint": False, "durability": "sync"}


def fails(error, **facts):
    return history(exit_status=1, stderr=f'  File "run.py", line 1\n    x\n{error}', **facts)


def works(attempts=(), **facts):
    return history(attempts, points=["before:node"], **facts)


def call(name, error="", **facts):
    times = {"started": 1, "ended": None if error else 3}
    usual = {"arguments": {"text": "a"}, **times}
    return ToolRun(name=name, task="node", error=error, **usual | facts)


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Returns the scenario. `init.said` and `init.doubts` have the rest."""
    monkeypatch.setattr(images, "local_images", lambda: ["nginx", "own/postgres:15"])
    monkeypatch.setattr("drillkit.onboarding.init._warning_for", lambda _: None)

    def init(program, source="", examples="", typed="", steered=()):
        def dry_run(project, runtime, search):
            runs = [program(project.scenario)] * 15 + [x(project.scenario) for x in steered]
            search.has_seen_enough(run := DryRun(runs))
            return run

        monkeypatch.setattr(mender, "dry_run", dry_run)
        (tmp_path / "run.py").write_text(source)
        (tmp_path / ".env.example").write_text(examples)
        (file := tmp_path / "scenario.yaml").write_text(typed)
        init.said = []
        text, init.doubts = (
            continued_scenario(file, "process", init.said.append)
            if typed
            else first_scenario(file, None, ["python", "run.py"], "process", init.said.append)
        )
        file.write_text(text)
        return load_project(file).scenario

    return init


def test_a_variable_gets_a_dummy_only_when_a_run_needs_it(init):
    def program(scenario):
        env = scenario.target.env
        if missing := {"SHOP_KEY", "LANGFUSE_SECRET_KEY", "SHOP_REGION"} - env.keys():
            return fails(f"KeyError: '{min(missing)}'")
        return works()

    examples = "SHOP_KEY=mine\nSHOP_REGION=eu\nOTHER_KEY=\nSENTRY_DSN=\nUNUSED_URL=http://a.test"
    scenario = init(program, examples=examples)
    assert scenario.target.env == {
        "LANGFUSE_SECRET_KEY": "",
        "SHOP_KEY": "drillkit-dummy",
        "SHOP_REGION": "eu",
    }
    assert (scenario.services, bool(scenario.explore)) == ({}, True)


def test_of_keys_that_no_error_names_only_the_one_that_helps_stays(init):
    def program(scenario):
        return works() if "SIGNING_KEY" in scenario.target.env else fails("ValueError: too short")

    source = "os.getenv('MAPS_KEY', ''); os.getenv('SIGNING_KEY'); os.getenv('POSTHOG_KEY')"
    assert [*init(program, source).target.env] == ["SIGNING_KEY"]


def test_a_variable_that_breaks_the_program_is_taken_back(init):
    def program(scenario):
        env = scenario.target.env
        if "VAULT_URL" in env:
            return fails("RuntimeError: the vault is sealed")
        if "CIPHER_KEY" not in env:
            return fails("KeyError: 'CIPHER_KEY'")
        return works() if len(env["CIPHER_KEY"]) == 44 else fails("ValueError: a key has 32 bytes")

    scenario = init(program, examples="VAULT_URL=")
    assert ([*scenario.target.env], scenario.services, init.doubts) == (["CIPHER_KEY"], {}, [])


@pytest.mark.parametrize(
    ("source", "name", "value"),
    [
        ("FLAGS = {'APP_CHECKPOINT_ENABLED': 1}", "APP_CHECKPOINT_ENABLED", "true"),
        (
            "os.getenv('PERSIST_LOGS'); os.getenv('CHECKPOINTER', 'memory')",
            "CHECKPOINTER",
            "sqlite",
        ),
        ("class S(BaseSettings):\n    database_url: str = ''", "DATABASE_URL", "${db.url}"),
        ("parser.add_argument('--checkpoint', action='store_true')", None, None),
    ],
)
def test_the_switch_for_checkpoints_is_found(source, name, value, init):
    def program(scenario):
        target = scenario.target
        is_on = target.env.get(name) == value if name else "--checkpoint" in target.command
        run = GraphRun(saver="SqliteSaver" if is_on else "InMemorySaver", **RUN)
        return works([Attempt(service="db", method="OPEN", path="")] * is_on, runs=[run])

    scenario = init(program, source)
    assert scenario.target.env == ({name: value} if name else {})
    assert init.said[-1].endswith("it works.")
    assert [x.image for x in scenario.services.values()] == ["own/postgres:15"] * (
        value == "${db.url}"
    )


def test_tools_get_presets_and_stubs_and_their_marks_are_guesses(init):
    def program(scenario):
        has_key = "TAVILY_API_KEY" in scenario.target.env
        wanted = {"tavily": "api.tavily.com:443"} if has_key else {}
        wanted |= {} if "get_news" in scenario.stubs else {"news": "news.test:443"}
        refused = [host for name, host in wanted.items() if name not in scenario.services]
        is_served = "tavily" in scenario.services
        tools = [
            call("web_search", "" if is_served else "refused" if has_key else "set TAVILY_API_KEY"),
            call("get_news", stubbed=True)
            if "news" not in wanted
            else call("get_news", "raised X"),
            call("send_note"),
        ]
        read = post("/search", service="tavily", disposition="read")
        return works([read] * is_served, tools=tools, refused=[*refused, "eu.posthog.com:443"])

    scenario = init(program)
    assert {name: x.preset for name, x in scenario.services.items()} == {"tavily": "tavily"}
    assert scenario.target.env == {"TAVILY_API_KEY": "tvly-dummy"}
    assert ([*scenario.stubs], scenario.effect_tools) == (["get_news"], ["send_note"])
    assert set(scenario.guesses) == {"tools.get_news", "tools.send_note", "tools.web_search"}
    assert scenario.expect_refused == ("eu.posthog.com:443",)
    assert len(init.said) == 3


SERVER = "import os, uvicorn\napp = FastAPI()\nos.environ['SHOP_DB_URL']\nuvicorn.run(app)"


def test_a_server_with_no_tables_migrates_first_with_the_driver_of_its_readme(init, tmp_path):
    def program(scenario):
        if "openapi" in (words := scenario.target.command[-1]):
            routes = {"paths": {"/orders": {"post": {}}}}
            return history(result={"openapi": [*zlib.compress(json.dumps(routes).encode())]})
        if "alembic upgrade head &&" in words and "db" in scenario.services:
            return works([post("/orders", service="db")])
        return fails('UndefinedTable: relation "orders" does not exist')

    (tmp_path / "alembic.ini").touch()
    (tmp_path / "README.md").write_text('export SHOP_DB_URL="postgresql+psycopg://me:pw@prod/a"')
    target = init(program, SERVER).target
    assert target.command == ("sh", "-c", "alembic upgrade head && exec python run.py")
    assert target.env["SHOP_DB_URL"].startswith("postgresql+psycopg://${db.user}:")
    assert not init.doubts


def test_a_program_may_try_to_create_its_database_but_not_to_drop_it(init):
    refused = ["CREATE DATABASE on db", "DROP DATABASE on db"]
    assert init(lambda _: works(refused=refused)).expect_refused == (refused[0],)


def test_a_tool_that_is_only_a_schema_is_no_effect(init):
    source = "class Finished(BaseModel): ...\nclass Pager(BaseModel):\n    def send(self): ..."
    source += "\nclass Pay(BaseModel): ...\ntool('Pay', args_schema=Pay)(pay)"
    scenario = init(lambda _: works(tools=[*map(call, ("Finished", "Pager", "Pay"))]), source)
    assert scenario.effect_tools == ["Pager", "Pay"]


def test_a_name_that_only_begins_like_a_read_is_an_effect(init):
    names = ["list_add_item", "search_index_update", "transfer_funds", "transfer_to_billing"]
    calls = [call(name, arguments={}) for name in names]
    assert init(lambda _: works(tools=calls)).effect_tools == names[:-1]


@pytest.mark.parametrize(
    ("sent", "is_stubbed"), [({}, True), ({"method": "DELETE"}, False), ({"key": "k"}, False)]
)
def test_a_tool_with_a_reading_name_that_plainly_writes_gets_no_stub(sent, is_stubbed, init):
    def program(scenario):
        if scenario.stubs:
            return works(tools=[call("fetch_mail", stubbed=True)])
        tools = [call("fetch_mail", "raised KeyError")]
        return works([post("/mail", service="box", tool="fetch_mail", **sent)], tools=tools)

    assert bool(init(program, examples="BOX_URL=").stubs) == is_stubbed


def test_what_only_sounds_like_telemetry_is_not_let_go(init):
    def program(scenario):
        if scenario.services.keys() >= {"summarize", "acme"}:
            posts = [post("/jobs", service=name) for name in scenario.services]
            return works(posts, refused=["/run/queue.sock"])
        return works(refused=["summarize.acme.test:443", "otlp.arize.com:443", "/run/queue.sock"])

    scenario = init(program, "os.getenv('SUMMARIZE_URL')")
    assert scenario.expect_refused == ("otlp.arize.com:443",)
    assert [*scenario.services] == ["summarize", "acme"]
    assert [each.code for each in init.doubts] == ["refused"]


def test_the_addresses_of_a_broker_and_a_cache_lead_to_one_redis(init, monkeypatch):
    monkeypatch.setattr(images, "server_on_the_path", lambda: "redis-server")
    examples = "CELERY_BROKER_URL=\nCACHE_URL=redis://cache.test:6379/2"
    scenario = init(lambda _: works([post("/a", service="redis")]), examples=examples)
    assert scenario.target.env == {
        "CELERY_BROKER_URL": "${redis.url}",
        "CACHE_URL": "${redis.url}/2",
    }
    assert scenario.services["redis"].kind == "redis"


def test_keys_that_only_add_to_a_compose_service_need_no_kind(monkeypatch):
    monkeypatch.setattr(images, "local_images", lambda: ["drillkit-postgres"])
    (draft := Draft("shop")).set("services", "db", "image", to="drillkit-postgres")
    assert not images.is_one_missing(draft)


def test_an_address_that_the_code_reads_and_no_run_calls_leads_nowhere(init):
    scenario = init(lambda _: works(), "os.getenv('ALERT_URL'); os.getenv('DATABASE_URL')")
    assert (scenario.target.env, scenario.services) == ({"ALERT_URL": "http://unused.test"}, {})


@pytest.mark.parametrize(("path", "services"), [("/refunds", ["crm"]), ("/query", [])])
def test_a_service_that_only_a_failing_path_wrote_to_stays(path, services, init):
    def other_path(_):
        return fails("OSError", attempts=[post(path, service="crm")])

    scenario = init(lambda _: works(), examples="CRM_URL=", steered=[other_path])
    assert [*scenario.services] == services
    assert any("Only runs that failed wrote to crm" in x for x in init.said) == bool(services)


@pytest.mark.parametrize("facts", [{"method": "GET", "is_unanswered": True}, {}])
def test_a_search_from_a_node_that_got_nothing_is_not_said_to_work(facts, init):
    asked = post("/search", service="web", **facts)
    scenario = init(lambda _: works([asked]), examples="WEB_URL=")
    said = f"got only an empty answer to {asked.method} web/search"
    assert init.said[-1].endswith(f"it ended, but {said}.")
    (note,) = tool_notes(scenario, [works([asked.model_copy(update={"is_unanswered": True})])])
    assert said in note


def test_a_scenario_that_forwards_to_a_real_service_is_not_made_to_explore(init):
    typed = "target: {command: a}\nservices: {crm: {kind: http, forward: 'https://crm.test'}}"
    assert not init(lambda _: works(), typed=typed).explore
    assert "dry runs reach what crm forwards to" in init.said[1]


def test_a_stub_gets_text_if_the_program_fails_on_its_made_up_result(init):
    def program(scenario):
        if "search" not in scenario.stubs:
            return fails("OSError", tools=[call("search", "raised OSError")])
        tools = [call("search", stubbed=True)]
        return works(tools=tools) if scenario.tools["search"].result else fails("X", tools=tools)

    assert isinstance(init(program).tools["search"].result, str)


def test_a_run_whose_tools_all_failed_is_not_said_to_work(init):
    typed = "target: {command: python run.py}\ntools: {get_news: read-only}"
    scenario = init(lambda _: works(tools=[call("get_news", "raised OSError")]), typed=typed)
    assert init.said[-1].endswith("it ended, but every call of get_news failed.")
    assert ([each.code for each in init.doubts], scenario.guesses) == (["tools-failed"], ())


def test_only_an_unclear_post_is_a_guess_and_a_models_host_goes_to_the_gateway(init):
    def program(scenario):
        posts = [post(x, service="crm") for x in ("/charges", "/v2/boards/71/query", "/a/check-in")]
        posts += [post("/tickets", service="crm", key="k")]
        asked = [post("/v1/chat/completions", service="brain")] * ("brain" in scenario.services)
        if not scenario.services:
            return fails("OSError", refused=["crm.test:443", "brain.test:443"])
        return works(posts + asked)

    scenario = init(program)
    assert scenario.guesses == (
        "services.crm.routes./v2/boards/*/query",
        "services.crm.idempotency",
    )
    assert (scenario.model_hosts, [*scenario.services]) == (("brain.test",), ["crm"])


@pytest.mark.parametrize(("offered", "runs"), [((), 10), (("a", "b", "c"), 13)])
def test_a_slow_program_gets_a_search_that_grows_with_what_it_has_missed(offered, runs, init):
    slow = works(tools_offered=offered)
    quick = works(started=0, ended=NOW + 1).model_copy(update={"warm": True})
    assert init(lambda _: quick).explore.runs == 100
    assert init(lambda _: slow).explore.runs == runs
    assert init(lambda _: slow, typed="target: {command: a}\nexplore: true").explore.runs == 100


def test_a_first_search_ends_when_a_long_row_of_runs_has_reached_nothing_new():
    usual, other = (works(tools_offered=("a", "b", "dead"), tools=[call(x)]) for x in "ab")
    assert may_reach_more([usual] * 10)
    assert may_reach_more([usual] * 20 + [other] + [usual] * 5)
    assert not may_reach_more([usual, other] + [usual] * 20)


def test_results_are_watched_without_the_caches_beside_them(init):
    files = ["/~/.app/notes/a.md", "/out/x/a.csv", "/mixed/a.csv", "/a.csv", "/at-20260101.csv"]
    written = [Attempt(service="workspace", method="FILE", path=each) for each in files]
    written += [Attempt(service="workspace", method="ROW", path="/~/.app/own.db/orders")]
    left = {"uncompared": ("~/.app/cache/ (a cache)", "mixed/run.log (a log)")}
    scenario = init(lambda _: works(undeclared=written).model_copy(update=left))
    assert [(x.kind, x.path, x.ignore) for x in scenario.services.values()] == [
        ("files", "~/.app/notes", ()),
        ("files", "out", ()),
        ("files", "mixed", ("run.log*",)),
        ("files", "a.csv", ()),
        ("sqlite", "~/.app/own.db", ()),
    ]


@pytest.mark.parametrize(
    ("local", "needs_vectors", "image"),
    [
        (["postgres:9", "postgres:16-alpine", "drillkit-postgres"], False, "postgres:16-alpine"),
        (["postgres:17", "pgvector/pgvector:pg16"], True, "pgvector/pgvector:pg16"),
        (["postgres-exporter:1", "postgrest/postgrest"], False, None),
    ],
)
def test_the_image_for_postgres(local, needs_vectors, image):
    assert images.best("postgres:17", local, needs_vectors) == image


@pytest.mark.parametrize(
    ("version", "warns"), [("0.3.21", True), ("0.4.0", False), ("1.10rc1", False), ("2.0", True)]
)
def test_an_unsupported_langgraph_is_warned_of(version, warns):
    assert bool(langgraph_warning(Interpreter.model_construct(langgraph=version))) == warns
