"""drillkit as users get it: installed away from the checkout, and drilling another Python."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from drilling import AT_THE_CHARGE, KEYED, UNKEYED, Drill, graph_project, one_node
from places import ROOT
from pythons import OWN, Environment, oldest_but, pythons

from drillkit.runtimes.extras import how_to_add

EXAMPLE = [f"refunds/{twin}.{kind}" for twin in ("faulty", "repaired") for kind in ("py", "yaml")]
LITTER = (".env", "guard.db", "scenarios/refunds/checkpoints.db", "drillkit/__pycache__/a.pyc")


def git(folder, *words):
    done = subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True)
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The files as they are now, committed; and beside them what work leaves lying about."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in git(ROOT, "ls-files", "-co", "--exclude-standard", "-z").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git(folder, "init")
    git(folder, "add", ".")
    settings = ("user.name=test", "user.email=test@drillkit.test", "commit.gpgsign=false")
    git(folder, *(word for each in settings for word in ("-c", each)), "commit", "-m", "All")
    for name in LITTER:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


def build(source, kind, out):
    command = [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", out]
    subprocess.run(command, cwd=source, check=True)
    (built,) = out.iterdir()
    return built


@pytest.fixture(scope="module")
def sdist(checkout, tmp_path_factory):
    return build(checkout, "sdist", tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    with tarfile.open(sdist) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("unpacked"), filter="data")
    return build(next(folder.iterdir()), "wheel", tmp_path_factory.mktemp("wheel"))


def test_the_archives_hold_the_package_and_the_demo_and_no_more(checkout, sdist, wheel, tmp_path):
    package = set(git(checkout, "ls-files", "drillkit").splitlines())
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    to_build = {"pyproject.toml", "README.md", "PKG-INFO", ".gitignore"}
    assert names == package | to_build | {f"scenarios/{name}" for name in EXAMPLE}
    for each in (wheel, build(checkout, "wheel", tmp_path)):
        with zipfile.ZipFile(each) as archive:
            names = {name for name in archive.namelist() if ".dist-info/" not in name}
        assert names == package | {f"drillkit/examples/{name}" for name in EXAMPLE}


def imports_in(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


@pytest.mark.quick
def test_the_dependencies_are_what_the_package_imports():
    def plain(requirement):
        return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement).group().lower())

    files = set(ROOT.glob("drillkit/**/*.py")) - set(ROOT.glob("drillkit/probe/**/*.py"))
    modules = {name.partition(".")[0] for file in files for name in imports_in(file)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (x for name, x in project["optional-dependencies"].items() if name != "dev")
    optional = {"pytest", *(plain(each) for extra in extras for each in extra)}
    optional |= {"grpc", "google"}  # the modules of grpcio and protobuf
    libraries, owners = modules - sys.stdlib_module_names - optional, packages_distributions()
    imported = {plain(owner) for name in libraries - {"drillkit"} for owner in owners[name]}
    assert imported == set(map(plain, project["dependencies"]))


def test_an_extra_is_added_to_drillkits_own_environment_and_not_by_drillkits_name():
    words = shlex.split(how_to_add("dask").partition("drillkit[dask]. Add it with: ")[2])
    assert sys.executable in words
    assert [word for word in words[1:] if "drillkit" in word and word != sys.executable] == []
    assert words[-1].startswith("distributed")


@pytest.fixture
def installed(request, environments, tmp_path_factory):
    """The wheel on this Python, and the repository on the newest that there is."""
    if request.param not in environments:
        folder = tmp_path_factory.mktemp("installed") / "an énv"
        if request.param == "wheel":
            version, source = OWN, request.getfixturevalue("wheel")
        else:
            version, source = max(pythons()), f"git+{request.getfixturevalue('checkout').as_uri()}"
        environments[request.param] = Environment(folder, version, source)
    return environments[request.param]


@pytest.fixture(scope="module")
def environments():
    return {}


@pytest.fixture
def targets(installed, environments, tmp_path_factory):
    """The pipeline's environment."""
    if (version := oldest_but(installed.version)) not in environments:
        folder, libraries = tmp_path_factory.mktemp("target"), "langgraph-checkpoint-sqlite"
        environments[version] = Environment(folder, version, "langgraph", libraries)
    return environments[version]


from_the_wheel = pytest.mark.parametrize("installed", ["wheel"], indirect=True)


def run(installed, active, folder, *words):
    done = subprocess.run(
        [installed.bin / "drillkit", *words],
        cwd=folder,
        env=active.activated,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(done.stdout)
    return Drill(done.returncode, done.stdout, folder / "out")


@pytest.mark.parametrize(
    ("installed", "runtime"), [("wheel", "docker"), ("git", "process")], indirect=True
)
def test_it_drills_a_pipeline_in_another_environment(installed, targets, runtime, project):
    preamble = f"""
        from importlib.util import find_spec
        assert sys.version_info[:2] == {targets.version}
        assert not (find_spec("drillkit") or find_spec("aiosmtpd"))
    """
    options = ("--runtime", runtime, "--jobs", "1", "--seed", "1", "--out", "out")
    done = run(
        installed, targets, one_node(project, UNKEYED, preamble=preamble), "run", ".", *options
    )
    assert (done.status, done.found()) == (1, [("duplicate-effect", "no-key")])
    assert (done.results["runtime"], done.results["warm"]) == (runtime, True)
    assert "duplicate-effect" in (done.out / "report.html").read_text()

    # This time by its path, from a shell in which only drillkit's environment is active.
    named = {"python": str(targets.bin / "python")}
    one_node(project, KEYED, preamble=preamble, target=named)
    done = run(installed, installed, project, "run", ".", *options)
    assert done.status == 0
    assert [AT_THE_CHARGE] in [trial["kills"] for trial in done.results["trials"]]


@from_the_wheel
def test_it_drives_a_graph_there_and_keeps_a_history(installed, targets, project):
    program = f"""
        assert sys.version_info[:2] == {targets.version}
        graph = StateGraph(dict)
        graph.add_node("work", lambda state: dict(charge=post("/charges", 5, "order-1")))
        graph.add_edge(START, "work")
    """
    graph_project(project, program)
    assert run(installed, targets, project, "doctor", ".").status == 0
    options = ("--runtime", "process", "--jobs", "1", "--kills", "3")
    assert run(installed, targets, project, "gate", ".", *options).status == 0
    assert "pass" in run(installed, targets, project, "history").output


@from_the_wheel
def test_the_demo_names_its_extra_and_works_once_that_is_added(installed, tmp_path):
    done = run(installed, installed, tmp_path, "demo")
    assert done.status == 2
    command = done.output.partition("drillkit[demo]. Add it with: ")[2]
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)
    done = run(installed, installed, tmp_path, "demo", "--runtime", "process")
    assert done.status == 0
    assert "the faulty pipeline failed and its repaired twin passed" in done.output
