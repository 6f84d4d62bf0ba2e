"""The fixtures that many tests share, and which tests `make test` runs."""

import contextlib
import functools
import os

import docker
import psycopg
import pytest
from drilling import ENV, drillkit, eventually, lacking
from hypothesis import settings
from mortal import Mortal
from places import ROOT
from recording import judged
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if item.path.is_relative_to(ROOT / "tests" / "unit"):
        item.add_marker("quick")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    ENV["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@functools.cache
def _why_no_docker():
    try:
        docker.from_env().ping()
    except docker.errors.DockerException as error:
        return f"no Docker engine: {error}"
    return None


@pytest.fixture
def engine():
    if reason := _why_no_docker():
        lacking(reason)
    return docker.from_env()


@pytest.fixture
def images(engine):
    for name in ("langgraph", "postgres", "redis", "cli"):
        if not engine.images.list(f"drillkit-{name}"):
            lacking(f"no image drillkit-{name}; run: make images")
    return engine


@pytest.fixture(params=["process", "docker"])
def runtime(request):
    if request.param == "docker":
        request.getfixturevalue("engine")
    return request.param


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my próject"


@pytest.fixture
def drill(tmp_path, project, request):
    """Drills `project`; by default in the process runtime, with one job and one seed."""
    forked = not request.path.is_relative_to(ROOT / "tests" / "system")

    def drill(*options, command="run", env=None, of=project):
        defaults = ["--runtime", "process", "--seed", 1, *["--jobs", 1] * (command == "run")]
        words = (command, of, *defaults, *options)
        done = drillkit(*words, out=tmp_path / "out", env=env, forked=forked)
        print(done.output)
        return done

    return drill


@pytest.fixture
def trial(tmp_path, project, monkeypatch):
    """Judges one trial of `project`, with these kills. It has results, but no output or report."""
    monkeypatch.setenv("PATH", ENV["PATH"])

    def trial(*kills, of=project, **options):
        return judged(of, kills, tmp_path / "out", **options)

    return trial


@pytest.fixture
def start(tmp_path, project):
    """As `drill`, but in the background."""
    with contextlib.ExitStack() as stack:

        def start(*options, home=tmp_path, **how):
            defaults = ["--runtime", "process", "--seed", 1, "--jobs", 1]
            return stack.enter_context(Mortal(home, project, *defaults, *options, **how))

        yield start


@pytest.fixture
def its_engine(runtime, request):
    return request.getfixturevalue("engine") if runtime == "docker" else None


@pytest.fixture
def own_server(images):
    testcontainers_config.ryuk_disabled = True
    container = DockerContainer("drillkit-postgres", env={"POSTGRES_PASSWORD": "own-password"})
    container.ports["5432"] = ("127.0.0.1", None)
    with container:
        port = container.get_exposed_port(5432)
        url = f"postgresql://postgres:own-password@127.0.0.1:{port}/postgres"
        with eventually(psycopg.connect)(url, autocommit=True) as admin:
            yield url, admin
