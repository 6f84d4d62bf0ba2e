"""`init` adds to a scenario that a person has typed, and changes nothing of theirs."""

import pytest

from drillkit.common.errors import SetupError
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import project_of
from drillkit.onboarding.init import save

TYPED = """\
# Mine.
target:
    command: 'python  run.py'   # as in production
    env:
        ZIP: 007

# What it calls.
services:
    crm: {kind: http, hosts: [crm.test]}
model_hosts: llm.test
expect_refused:
- a.test  # ads
tools:
# The end.
"""


def add_to(text, folder):
    (file := folder / "scenario.yaml").write_bytes(text.encode())
    draft = Draft.read(file)
    assert not draft.set("target", "command", to="another")
    draft.remove("target", "command")
    draft.set("target", "env", "KEY", to="dummy", why="New.")
    draft.set("target", "python", to="python3")
    draft.set("services", "db", to={"kind": "postgres"})
    draft.append("services", "crm", "hosts", item="crm2.test")
    draft.set("services", "crm", "kind", to="http")
    draft.append("model_hosts", item="llm2.test")
    draft.append("expect_refused", item="b.test")
    draft.set("tools", "send", to="effect")
    draft.guess("tools.send")
    return draft


def test_new_keys_go_between_the_users_lines(tmp_path):
    assert (
        add_to(TYPED, tmp_path).text().partition("# A finding")[0]
        == """\
# Mine.
target:
    command: 'python  run.py'   # as in production
    env:
        ZIP: 007
        # New.
        KEY: dummy
    python: python3

# What it calls.
services:
    crm: {kind: http, hosts: [crm.test, "crm2.test"]}
    db:
      kind: postgres
model_hosts: ["llm.test", "llm2.test"]
expect_refused:
- a.test  # ads
- b.test
tools: {"send": "effect"}
"""
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TYPED.replace("\n", "\r\n"),
        "---\ntarget: {command: python run.py, env: {ZIP: 007},}\nservices: {}\n...\n",
        '{"target": {"command": "python run.py", "env": {"ZIP": "007"}}}',
        "x-env: &env {ZIP: 007}\ntarget:\n  command: python run.py\n  env: *env",
        "x-a: &a {env: {ZIP: 007}}\ntarget:\n  <<: *a\n  command: >\n    python\n    run.py\n\n# é",
        "target:\n  command:\n    - python\n    - run.py\n  env:\n    ZIP: 007\n  exclude:\n",
    ],
)
def test_however_it_was_typed_it_means_the_same_afterwards(text, tmp_path):
    scenario = project_of(add_to(text, tmp_path), tmp_path).scenario
    assert scenario.target.command == ("python", "run.py")
    assert scenario.target.env == {"ZIP": "007", "KEY": "dummy"}
    assert (scenario.services["db"].kind, scenario.guesses) == ("postgres", ("tools.send",))
    assert (scenario.model_hosts[-1], scenario.target.python) == ("llm2.test", "python3")


def test_a_mended_to_do_goes_and_the_line_ends_and_a_comment_within_it_stay(tmp_path):
    (file := tmp_path / "scenario.yaml").write_bytes(typed := TYPED.replace("\n", "\r\n").encode())
    draft = Draft.read(file)
    draft.to_do.append("It failed:\nKeyError")
    save(draft.text(), file, typed)
    assert file.read_bytes().startswith(b"#| To do: It failed:\r\n#| KeyError\r\n")
    file.write_bytes(edited := file.read_bytes().replace(b"#| Key", b"# Ask Ann.\r\n#| Key"))
    save(Draft.read(file).text(), file, edited)
    assert file.read_bytes() == b"# Ask Ann.\r\n" + typed


def test_an_edit_that_was_made_during_the_dry_runs_is_not_overwritten(tmp_path):
    (file := tmp_path / "scenario.yaml").write_text("name: edited")
    with pytest.raises(SetupError, match="edited meanwhile"):
        save("name: drafted", file, b"name: before")
    assert file.read_text() == "name: edited"


def test_a_list_that_was_typed_as_its_only_item_keeps_its_comments(tmp_path):
    typed = "target:\n  graph: a.py:g\n  approvals:\n    node: ask  # mine\n    answer: true\n"
    (file := tmp_path / "scenario.yaml").write_text(typed)
    (draft := Draft.read(file)).append("target", "approvals", item={"answer": False})
    assert draft.text().endswith(
        "    - node: ask  # mine\n      answer: true\n    - {answer: false}\n"
    )
