"""What is typed into a scenario is what the target gets."""

from drilling import one_node, write_project
from odd_words import WORDS


def test_what_is_typed_reaches_the_target_in_a_folder_with_spaces_and_accents(
    drill, project, runtime
):
    program = """
        import json, os, pathlib, sys
        from drillkit.marks import step
        with step("écrire le reçu"):
            pathlib.Path(os.environ["OUT"], "reçu 1.txt").write_text("paid")
        given = [os.environ[f"V{number}"] for number in range(int(os.environ["COUNT"]))]
        print(json.dumps([sys.argv[1:], given]))
    """
    scenario = f"""\ufeff\
x-env: &env
{"".join(f"  V{number}: {word}{chr(10)}" for number, word in enumerate([*WORDS, "", "$${HOME}"]))}
target:
  command: python "mon reçu.py" 007 'deux mots' $HOME
  timeout: 2 min
  env: {{<<: *env, COUNT: {len(WORDS) + 2}, OUT: "${{out.path}}"}}
services:
  out: {{kind: files, path: mes reçus}}
"""
    write_project(project, **{"mon reçu_py": program})
    (project / "mes reçus").mkdir()
    (project / "scenario.yaml").write_text(scenario, "utf-8", newline="\r\n")
    done = drill("--runtime", runtime, "--kills", 1)

    assert done.status == 0
    (trial,) = done.results["trials"]
    resume = done.history(trial["name"])["lives"][-1]
    assert resume["result"] == [["007", "deux mots", "$HOME"], [*WORDS, "", "${HOME}"]]
    assert [each["path"] for each in done.baseline_effects()] == ["/reçu 1.txt"]


def test_paths_with_backslashes_hold_and_entries_that_match_nothing_are_named(drill, project):
    preamble = """
        import pathlib, sqlite3, uuid
        assert not os.path.exists("data/raw") and os.path.exists("web/node_modules")
        key, lock = pathlib.Path("state/key"), pathlib.Path("state/lock")
        key.exists() or key.write_text(str(uuid.uuid4()))
    """
    node = """
        lock.touch()
        post("/charges", {"cents": 5}, key.read_text())
        pathlib.Path("out/tmp/note").write_text(str(os.getpid()))
        pathlib.Path("out/receipt").write_text("paid")
        lock.unlink()
        sqlite3.connect("shop.db").execute("CREATE TABLE IF NOT EXISTS Visits (at)")
    """
    target = {
        "survives": ["checkpoints.db", r"state\key", r"state\lock", r"state\kye"],
        "exclude": [r"data\raw", "*.mp4"],
        "include": [r"web\node_modules", "node_module"],
    }
    services = {
        "api": {"kind": "http", "idempotency": "stripe"},
        "out": {"kind": "files", "path": "out", "ignore": [r"tmp\*", "*.bak"]},
        "db": {"kind": "sqlite", "path": "shop.db", "ignore": ["Visits", "vists", "(schema)"]},
    }
    compare = {"ignore": ["elapsed", "output:elapsed", "*:took"]}
    one_node(project, node, preamble=preamble, target=target, services=services, compare=compare)
    for folder in ("state", "data/raw", "web/node_modules", "out/tmp"):
        (project / folder).mkdir(parents=True)
    done = drill("--no-audit")

    assert done.status == 0
    assert [x.partition(",")[0] for x in done.results["notes"] if ", which match" in x] == [
        "target.exclude names *.mp4",
        "target.include names node_module",
        "target.survives names state/kye",
        "services.out.ignore names *.bak",
        "services.db.ignore names vists",
        "compare.ignore names elapsed",
    ]
