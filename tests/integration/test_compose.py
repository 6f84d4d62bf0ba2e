"""Compose files, as each Compose on PATH reads them, and one that is drilled in its images."""

import json
import os
import shutil
import socket
import sys

import pytest
from drilling import EXAMPLES, drillkit, lacking, write_project
from recording import record
from redis_fixtures import require_a_server
from systems import write_system

from drillkit.common.errors import SetupError
from drillkit.onboarding.doctor import examine
from drillkit.redact import secrets_of
from drillkit.scenario.load import load_project

FILE = """
    services:
      api:
        build: {context: ./app, args: {FLAVOUR: plain}, target: served}
        image: shop
        container_name: shop-api
        command: sh -c "echo $$HOME ${GREETING:-hello} && serve"
        environment: [BROKER=amqp://rabbit:5672, "PRICE=$${cents}", "LEAK=${NOT_PASSED:-no}"]
        ports: ["8004:8000"]
        volumes: ["${PWD}/app:/code", /code/.venv, uploads:/uploads]
        privileged: true
        depends_on: {migrate: {condition: service_completed_successfully}}
      migrate: {build: ./app}
      worker: {image: shop, entrypoint: celery, command: [worker], deploy: {replicas: 2}}
      db:
        image: docker.io/pgvector/pgvector:pg17
        volumes: [./sql:/docker-entrypoint-initdb.d]
      rabbit: {image: "rabbitmq:4"}
      flower: {image: mher/flower, ports: ["5555:5555"]}
      debugger: {build: ./app, profiles: [dev]}
    volumes: {uploads: {}}
"""
OWN_IMAGE = {"other": {"image": "other"}}
COMPOSES = {x for each in os.get_exec_path() if (x := shutil.which("docker-compose", path=each))}


def composed(project, file=FILE, services=None, more=(), **target):
    scenario = {"target": {"compose": "compose.yaml"} | target, "services": services, **dict(more)}
    write_project(project, compose_yaml=file, scenario_yaml=json.dumps(scenario))
    write_project(project / "sql", b_sql="", a_sql="", notes_md="")
    (project / "app").mkdir(exist_ok=True)
    (project / "app/Dockerfile").write_text('FROM x\nCMD ["python", \\\n "migrate.py"]\n')
    return load_project(project)


@pytest.mark.parametrize("is_shared", [False, True])
def test_temporal_comes_without_its_dashboard_tools_and_database(is_shared, project):
    if not COMPOSES:
        lacking("no docker-compose")
    file = f"""
        services:
          worker: {{build: ./app, depends_on: [temporal, ui, tools{", db" * is_shared}]}}
          temporal: {{image: "temporalio/auto-setup:1.29", environment: [POSTGRES_SEEDS=db]}}
          ui: {{image: temporalio/ui, ports: ["8080:8080"], depends_on: [temporal]}}
          tools: {{image: temporalio/admin-tools, depends_on: [temporal]}}
          db: {{image: "postgres:16"}}
    """
    services = composed(project, file).scenario.services
    assert set(services) == {"temporal", *["db"] * is_shared}
    assert (services["temporal"].kind, services["temporal"].hosts) == ("temporal", ("temporal",))


@pytest.mark.parametrize("program", sorted(COMPOSES) or [None])
def test_built_services_are_processes_and_known_images_stand_ins(program, project, monkeypatch):
    if not program:
        lacking("no docker-compose")
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(program), os.environ["PATH"]]))
    monkeypatch.setenv("NOT_PASSED", "a secret")
    monkeypatch.setenv("GREETING", "hi")
    loaded = composed(project, server={"start": {"path": "/orders"}}, pass_env=["GREETING"])
    target, services = loaded.scenario.target, loaded.scenario.services
    api, worker = target.processes["api"], target.processes["worker"]

    assert sorted(target.processes) == ["api", "migrate", "worker"]
    assert api.command == ("sh", "-c", "echo $HOME hi && serve")
    assert api.env == {"BROKER": "amqp://rabbit:5672", "PRICE": "$${cents}", "LEAK": "no"}
    assert (api.server.port, api.server.start[0].path, api.hosts) == (
        8000,
        "/orders",
        ("shop-api",),
    )
    assert (api.after, target.volumes) == (("migrate",), ("/uploads",))
    assert (worker.command, worker.entrypoint, worker.replicas) == (("celery", "worker"), False, 2)
    for each in (api, worker):
        built = each.dockerfile, each.build_context, each.build_stage, each.build_args
        assert built == ("app/Dockerfile", "app", "served", {"FLAVOUR": "plain"})
    assert {name: x.kind for name, x in services.items()} == {
        "db": "postgres",
        "rabbit": "container",
    }
    assert services["db"].schema_files == ("sql/a.sql", "sql/b.sql")
    assert services["rabbit"].port == 5672
    for name, words in (
        ("rabbit", "ran unobserved"),
        ("flower", "did not run"),
        ("/code", "mount"),
    ):
        assert any(name in note and words in note for note in loaded.notes)


def test_the_scenario_an_input_and_a_swap_each_win_over_the_file(project):
    file = "services: {w: {build: ./app, environment: {A: file, B: file, C: file, D: file}}}"
    more = {"inputs": {"one": {"env": {"B": "input"}}}, "swap": {"env": {"C": "swap"}}}
    more["swap"]["image"] = "shop:2"
    scenario = composed(project, file, more=more, env={"A": "target"}).scenario
    old, new = (scenario.target_for(each).programs["w"] for each in (False, True))
    assert new.env == {"A": "target", "B": "input", "C": "swap", "D": "file"}
    assert [(x.dockerfile, x.image) for x in (old, new)] == [
        ("app/Dockerfile", None),
        (None, "shop:2"),
    ]


def test_names_and_paths_that_only_compose_allows_and_a_containers_secret(project):
    file = """
        services:
          gateway: {build: {context: app, dockerfile: ../Dockerfile}, expose: [80]}
          client: {build: .}
          my.worker: {build: ., depends_on: [rabbit]}
          rabbit: {image: rabbitmq, expose: [5672], env_file: rabbit.env}
    """
    write_project(project, rabbit_env="RABBITMQ_DEFAULT_PASS=c4rr0t-4nd-st1ck")
    loaded = composed(project, file, leave_out=["client"])
    processes = loaded.scenario.target.processes
    assert sorted(processes) == ["gateway-service", "my-worker"]
    gateway = processes["gateway-service"]
    assert (gateway.hosts, gateway.dockerfile) == (("gateway",), "Dockerfile")
    assert "c4rr0t-4nd-st1ck" in secrets_of(loaded)


def test_doctor_looks_at_each_process(project):
    own = {"worker": {"command": "no-such-worker"}}
    file = "services: {api: {build: ./app}, worker: {build: ./app}}"
    loaded = composed(project, file, python=sys.executable, processes=own)
    states = {x.state: x.words for x in examine(loaded) if x.subject == "Target"}
    assert "migrate.py" in states["ok"] and "no-such-worker" in states["missing"]


def test_with_a_python_nothing_is_built(project):
    own = {"db": {"image": "drillkit-postgres"}}
    scenario = composed(project, services=own, python="python", leave_out=["worker"]).scenario
    migrate = scenario.target.processes["migrate"]
    assert not scenario.target.has_image
    assert (migrate.command, migrate.workdir) == (("python", "migrate.py"), "app")
    assert (scenario.services["db"].image, scenario.services["db"].hosts) == (
        own["db"]["image"],
        ("db",),
    )


@pytest.mark.parametrize(
    ("file", "target", "words"),
    [
        ("services: {a: {build: ., env_file: absent.env}}", {}, "absent.env"),
        ("services: {a: {build: ..}}", {}, "outside the scenario's folder"),
        ("services: {a: {image: redis}}", {}, "builds no service"),
        ("services: {a.b: {build: .}, a-b: {build: .}}", {}, "would get one name"),
        (FILE, {"more": {"swap": {"image": "shop:2"}}, "processes": OWN_IMAGE}, "reach none"),
        (FILE, {"leave_out": ["flowers"]}, "did you mean 'flower'"),
        (FILE, {"server": {"port": 9}}, "fits no service"),
        (FILE, {"compose": "absent.yaml"}, "no Compose file at"),
    ],
    ids=range(8),
)
def test_what_cannot_be_drilled_is_refused_with_its_cause(file, target, words, project):
    with pytest.raises(SetupError, match=words):
        composed(project, file, **target)


def test_its_images_are_drilled_with_no_port_published_and_no_folder_mounted(project, images):
    write_system(project, url="'http://api:8000'", processes=None, compose="compose.yaml")
    (project / "Dockerfile").write_text("FROM drillkit-python\nWORKDIR /app\nCOPY [acw]*.py ./\n")
    worker = (project / "worker.py").read_text().replace("from drillkit.marks import step", "")
    prepared = "assert open('/data/ready').read() == 'yes' and not os.path.exists('/host')"
    write_project(
        project,
        worker_py=worker.replace('@step("bill")', prepared),
        warm_py="import time; time.sleep(0.3); open('/data/ready', 'w').write('yes')",
    )
    with socket.create_server(("", 0)) as taken:  # Docker could not publish this port.
        compose = f"""
            services:
              warm: {{build: ., command: python warm.py, volumes: [data:/data]}}
              api: {{build: ., command: python api.py, ports: ["{taken.getsockname()[1]}:8000"]}}
              worker:
                build: .
                command: python worker.py
                volumes: [data:/data, .:/host]
                depends_on: {{warm: {{condition: service_completed_successfully}}}}
            volumes: {{data: {{}}}}
        """
        write_project(project, compose_yaml=compose)
        _, killed = record(project, (), ("applied:worker/-:bank:POST:/charges",), runtime="docker")
    assert [life.killed for life in killed.lives] == ["worker", None], killed.last.stderr
    assert (killed.last.result, len(killed.effects)) == ({"a": "done", "b": "done"}, 2)


@pytest.mark.parametrize(
    ("twin", "found"), [("faulty", [("outcome-diverged", "not-retried")]), ("repaired", [])]
)
def test_the_example_is_killed_just_before_its_job_is_marked_as_done(twin, found, trial):
    require_a_server()
    point = "received:worker/-:queue:ACK:/rq/queue/default"
    done = trial(point, of=EXAMPLES / "compose" / f"{twin}.yaml")
    assert (done.status, done.found(), done.codes()) == (len(found), found, set())
    assert "Connection closed" not in done.history("baseline-1")["lives"][0]["stderr"]


def test_init_starts_from_the_compose_file(project):
    require_a_server()
    shutil.copytree(EXAMPLES / "compose", project, ignore=shutil.ignore_patterns("[fr]*.yaml"))
    (project / ".venv").symlink_to(sys.prefix)
    done = drillkit("init", project, "--runtime", "process", forked=True)
    assert done.status == 0, done.output

    scenario = load_project(project).scenario
    requests = scenario.target.processes["api"].server
    assert requests.start[0].path.startswith("/jobs?parcel=")
    assert requests.outcome.path == "/jobs/${reply.job_id}"
    kinds = {name: each.kind for name, each in scenario.services.items()}
    assert kinds == {"queue": "redis", "carrier": "http"}
