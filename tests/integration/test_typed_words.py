"""What is typed into a scenario is what the target gets."""

from drilling import write_project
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
