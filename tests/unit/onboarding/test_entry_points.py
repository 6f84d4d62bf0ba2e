"""What `init` takes for the pipeline, and how it would start it."""

import json

import pytest

from drillkit.onboarding.draft import Draft
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import entry_points, of_a_command
from drillkit.onboarding.scripts import (
    declare_resume,
    extend_import_path,
    options_of,
    supply_arguments,
)

ENGINE = """
from langgraph.checkpoint.sqlite import SqliteSaver
class Engine:
    graph = StateGraph(dict)
    def work(self, job):
        return self._run(job)
    def _run(self, job):
        return self.graph.stream(job)
def main():
    input("Never called by those who import this")
"""
MAIN = "\nif __name__ == '__main__':\n    main()\n"


def code_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Code(folder)


def test_scripts_are_found_through_their_imports_and_ranked(tmp_path):
    uses = "from shop.engine import Engine\n"
    code = code_of(
        tmp_path,
        {
            "src/shop/__init__.py": "",
            "src/shop/engine.py": ENGINE,
            "src/shop/ui.py": "import questionary\ndef choose():\n    questionary.text('?').ask()",
            "src/shop/nightly.py": "from .engine import Engine\ndef main(): Engine().work(1)"
            + MAIN,
            "src/shop/cli.py": uses + "from . import ui\n@app.command()\ndef go():\n"
            "    Engine().work(ui.choose())",
            "pyproject.toml": '[project.scripts]\nshop = "shop.cli:app"',
            "main.py": uses + "Engine().work(1)",
            "chat.py": uses + "while True:\n    Engine().work(input())",
            "demo.py": uses + "Engine().work(1)",
            "index.py": "retriever.invoke('a')",
            "setup.py": uses + "print(Engine)",
        },
    )
    found = entry_points(code)
    assert [each.arguments for each in found if not each.is_interactive] == [
        "-- python main.py",
        "-- python -m shop.nightly",
        "-- python demo.py",
    ]
    assert {each.name for each in found if each.is_interactive} == {"chat.py", "shop"}


def test_of_listed_graphs_a_lesson_comes_last_and_one_with_approvals_first(tmp_path):
    names = ["graph101", "plain", "With review", "asking"]
    make = "\ngraph = StateGraph(dict).add_node(step)"
    bodies = ["pass", "pass", "interrupt(1)", "input()"]
    files = {f"{n}.py": f"def step(): {body}{make}" for n, body in enumerate(bodies)}
    listed = {"graphs": {name: f"./{n}.py:graph" for n, name in enumerate(names)}}
    found = entry_points(code_of(tmp_path, files | {"langgraph.json": json.dumps(listed)}))
    assert [each.arguments for each in found if not each.is_interactive] == [
        "--graph 'With review'",
        "--graph plain",
        "--graph graph101",
    ]


@pytest.mark.parametrize(
    ("file", "source", "words"),
    [
        ("backend/app/main.py", "from app import x\napp = FastAPI()", "app.main:app"),
        ("src/api.py", "def make():\n    return FastAPI()\napi = make()", "api:api"),
        ("api.py", "def make():\n    return FastAPI()", "api:make --factory"),
    ],
)
def test_a_server_is_named_as_its_project_imports_it(file, source, words, tmp_path):
    (server,) = entry_points(code := code_of(tmp_path, {file: source}))
    assert server.arguments == f"-- python -m uvicorn {words} --port 8000"
    assert of_a_command(server.command, code) == server


def test_a_script_is_a_server_only_if_it_serves(tmp_path):
    serving = "import uvicorn\nuvicorn.run('api:app', port=8123)"
    code = code_of(tmp_path, {"api.py": "app = FastAPI()", "serve.py": serving})
    server = of_a_command(["python", "serve.py"], code)
    assert (server.kind, server.name, server.port) == ("server", "api:app", 8123)
    assert of_a_command(["python", "api.py"], code).kind == "script"


@pytest.mark.parametrize(
    ("main", "words", "port"),
    [
        ("Engine.launch(); uvicorn.run(app, port=8123)", "api.py", 8123),
        ("serve()", "api.py", 8124),
        ("uvicorn.run(app, port=int(getenv('PORT')))", "-m uvicorn api:app --port 8000", 8000),
        ("print(app.openapi())", "-m uvicorn api:app --port 8000", 8000),
    ],
)
def test_a_server_whose_file_does_more_than_serve_is_started_by_it(main, words, port, tmp_path):
    serve = "def serve():\n    Engine.launch()\n    uvicorn.run(app, port=8124)"
    source = f"app = FastAPI()\n{serve * (main == 'serve()')}\nif __name__ == '__main__': {main}"
    (server,) = entry_points(code_of(tmp_path, {"api.py": source}))
    assert (server.kind, server.name) == ("server", "api:app")
    assert (server.arguments, server.port) == (f"-- python {words}", port)


def test_a_package_that_is_not_installed_is_put_on_the_path(tmp_path):
    code, draft = code_of(tmp_path, {"src/shop/__init__.py": "", "run.py": ""}), Draft("x")
    assert not [*extend_import_path(draft, code, "No module named 'requests'")]
    assert [*extend_import_path(draft, code, "No module named 'shop'")]
    assert draft.get("target", "env") == {"PYTHONPATH": "src"}


def test_a_script_gets_its_arguments_a_fixed_thread_and_its_resume(tmp_path):
    source = """
parser.add_argument("count", type=int)
parser.add_argument("-m", "--mode", choices=["fast"], required=True)
parser.add_argument("--thread-id", default=uuid4())
parser.add_argument("--resume", action="store_true")
"""
    code, draft = code_of(tmp_path, {"run.py": source}), Draft("x")
    options = options_of(code, *code.modules)
    draft.set("target", "command", to="python run.py")
    declare_resume(draft, options)
    error = "run.py: error: the following arguments are required: count, -m/--mode"
    assert len([*supply_arguments(draft, options, error)]) == 2

    *start, count, _, mode = draft.get("target", "command").split()
    assert (start, count.isdigit(), mode) == (
        ["python", "run.py", "--thread-id", "drill"],
        True,
        "fast",
    )
    assert "--thread-id drill --resume" in draft.get("target", "resume")
    assert draft.get("guesses") == ["target.resume"]


@pytest.mark.parametrize(
    ("text", "sdk"),
    [
        ("from agents import Runner\nRunner.run_sync(create_agent(), 'Hi')", "OpenAI Agents SDK"),
        ("import pydantic_ai\nasyncio.run(agent.run('Hi'))", "Pydantic AI"),
        ("from google.adk.runners import Runner\nlist(runner.run(**ids))", "Google ADK"),
    ],
)
def test_a_script_that_runs_an_agent_is_found_with_its_sdk(tmp_path, text, sdk):
    idle = text.partition("\n")[0] + "\nasyncio.run(subprocess.run('ls'))"
    code = code_of(tmp_path, {"desk.py": f"{text}\nspare = create_agent()", "main.py": idle})
    (found,) = entry_points(code)
    assert (found.command, code.agent_sdks(found.file)) == (("python", "desk.py"), [sdk])


def test_a_package_of_the_projects_own_is_no_sdk(tmp_path):
    files = {"agents/__init__.py": "", "main.py": "import agents\nagents.writer.run()"}
    assert entry_points(code_of(tmp_path, files)) == []


def test_a_root_agent_with_no_script_is_run_by_adks_command(tmp_path):
    files = {"desk/agent.py": "from google.adk import Agent\nroot_agent = Agent(name='desk')"}
    (found,) = entry_points(code_of(tmp_path, files))
    assert found.command[:6] == ("python", "-m", "google.adk.cli", "run", "--in_memory", "desk")
