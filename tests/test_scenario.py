import pytest

from drillkit.records.errors import SetupError
from drillkit.scenario.load import load_project, project_for_command
from drillkit.scenario.templates import expand

CLEAN = """\
name: refunds
target:
  command: python pipeline.py --tag "two words"
  timeout: 2m
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        file = tmp_path / "scénario one.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_project(file).scenario

    return load


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "---\n# a comment\n" + CLEAN.rstrip(),
        CLEAN.replace("2m", "120"),
        CLEAN.replace("2m", "1m 60s"),
        CLEAN.replace(
            'python pipeline.py --tag "two words"', "[python, pipeline.py, --tag, two words]"
        ),
        "x-http: &http {kind: http}\n" + CLEAN.replace("kind: http", "<<: *http"),
        CLEAN + "compare:\n",
    ],
)
def test_a_file_as_people_type_it(load, typed):
    assert load(typed) == load(CLEAN)


def test_environment_values_stay_as_typed(load):
    env = "    A: 1.10\n    B: true\n    C: 007\n    D:\n    E: 2026-01-01\n    F: $5 or $HOME\n"
    scenario = load(CLEAN.replace("    API_URL: ${api.url}\n", env))
    assert list(scenario.target.env.values()) == [
        "1.10",
        "true",
        "007",
        "",
        "2026-01-01",
        "$5 or $HOME",
    ]


def test_a_canned_reply_keeps_its_types(load):
    route = "routes: [{path: /a, status: 201, reply: {n: 1, ok: true, none: null, text: '2'}}]"
    (loaded,) = load(CLEAN.replace("idempotency: stripe", route)).services["api"].routes
    assert (loaded.status, loaded.reply) == (201, {"n": 1, "ok": True, "none": None, "text": "2"})


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("target:", "targte:", 2, "unknown key 'targte'; did you mean 'target'?"),
        ("command:", "comand:", 3, "did you mean 'command'?"),
        ("idempotency:", "idempotence:", 8, "did you mean 'idempotency'?"),
        (
            "idempotency: stripe",
            "routes: [{path: /a, rememebr: true}]",
            8,
            "did you mean 'remember'?",
        ),
        ("stripe", "strip", 8, "did you mean 'stripe'?"),
        ("kind: http", "kind: htp", 8, "did you mean 'http'?"),
        ("kind: http", "knid: http", 8, "did you mean 'kind'?"),
        ("kind: http, ", "", 8, "'kind' is missing; it is one of"),
        ("api.url", "api.uri", 6, "did you mean 'api.url'?"),
        ("api.url", "HOME", 6, "use pass_env"),
        ("2m", "soon", 4, "not a duration"),
        ("2m", "0", 4, "not a duration"),
        ("  timeout", "\ttimeout", 4, "has a tab"),
        ("  timeout: 2m", "  command: ls", 4, "duplicate key 'command', first set on line 3"),
        ("--tag", "&& echo", 3, "sh -c"),
        ('words"', "words", 3, "No closing quotation"),
        ("env:\n    API_URL: ${api.url}", "env: {A: ${api.url}}", 5, "needs quotes"),
        ("env:\n    API_URL: ${api.url}", "env: [A=1]", 5, "expected keys and values"),
        ("http, idempotency: stripe", "files, path: ../out", 8, "relative path below"),
        ("name: refunds", "```yaml", 1, "Markdown fence"),
        ("name: ", "name:\xa0", 2, "no-break space"),
        ("refunds", "&a [*a]", 1, "at most"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, line, words):
    with pytest.raises(SetupError) as raised:
        load(CLEAN.replace(old, new))
    first = str(raised.value).splitlines()[0]
    assert f"scénario one.yaml:{line}: " in first
    assert words in first


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "needs at least"),
        ("- a\n", "needs at least"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
        ("name: \0", "not valid YAML"),
    ],
    ids=["empty", "list", "utf-16", "huge", "control character"],
)
def test_a_file_that_is_no_scenario(load, content, words):
    with pytest.raises(SetupError, match=words):
        load(content)


def test_a_bare_command_is_not_a_template(tmp_path):
    words = ["echo", "${api.url}", "$${x}", "$5"]
    command = project_for_command(words, tmp_path).scenario.target.command
    assert [expand(word, {}.__getitem__) for word in command] == words


SWAPPING = """\
target: {command: python pipeline.py}
models:
  old:
    script:
      - {when: 007, say: 1.10}
      - call: {name: refund, arguments: {cents: 2500}}
  new: {upstream: "http://127.0.0.1:8081/v1", key_env: KEY}
swap: {from: old, to: new}
"""


def test_what_a_script_says_stays_as_typed_and_arguments_keep_their_types(load):
    said, called = load(SWAPPING).models["old"].script
    assert (said.when, said.say, called.call[0].arguments) == ("007", "1.10", {"cents": 2500})


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("to: new", "to: neww", 8, "unknown model 'neww'; did you mean 'new'?"),
        ("to: new", "to: old", 8, "this swap changes nothing"),
        (", to: new", "", 8, "from and to go together"),
        ("from:", "form:", 8, "did you mean 'from'?"),
        ("to: new", "to: new, refusal: {exit_status: 1}", 8, "a refusal needs output"),
        ("say: 1.10", "sya: 1.10", 5, "did you mean 'say'?"),
        (", say: 1.10", "", 5, "an answer needs say or call"),
        ("say: 1.10", "say: a, or: {say: b}", 3, "needs sampling: true"),
        ("key_env: KEY", "script: []", 7, "either a script, or an upstream"),
        ("key_env: KEY", "profile: antropic", 7, "did you mean 'anthropic'?"),
        ("key_env: KEY", "cassette: ../tape.jsonl", 7, "below the scenario's folder"),
        ("//127", "//me:hunter2@127", 7, "with no login"),
    ],
)
def test_a_mistake_in_models_or_swap(load, old, new, line, words):
    with pytest.raises(SetupError) as refusal:
        load(SWAPPING.replace(old, new))
    assert f".yaml:{line}: " in str(refusal.value)
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
