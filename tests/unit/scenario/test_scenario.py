"""Scenario files as people type them, and their mistakes."""

import json

import pytest
from odd_words import WORDS
from ruamel.yaml import YAML

from drillkit.common.errors import SetupError
from drillkit.gate.discovery import find_scenarios
from drillkit.scenario.load import load_project, project_for_command
from drillkit.scenario.templates import expand

COMMAND = 'python pipeline.py --tag "two words"'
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
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        "---\n# a comment\n" + CLEAN.rstrip(),
        CLEAN + "compare:\nfaults: ~\nswap: null\n",
        json.dumps(YAML().load(CLEAN), indent="\t"),
        *(CLEAN.replace("2m", x) for x in ("120", "'120'", "120.0s", "1m 60s", "2M", "2 minutes")),
        *(
            CLEAN.replace(COMMAND, command)
            for command in (
                "[python, pipeline.py, --tag, two words]",
                "\n  - python\n  - pipeline.py\n  - --tag\n  - two words",
                r"python  pipeline.py --tag two\ words",
                "python pipeline.py\n    --tag 'two words'",
                ">\n    python\n      pipeline.py\n    --tag 'two words'",
                "|\n    python \\\n    pipeline.py \\\n      --tag 'two words'",
            )
        ),
        "x-http: &http {kind: http}\n" + CLEAN.replace("kind: http", "<<: *http"),
        "x-time: &time 2m\n" + CLEAN.replace("2m", "*time"),
        "x-a: &a {kind: http, idempotency: none}\nx-b: &b {kind: smtp}\nx-c: &c {<<: [*a, *b]}\n"
        + CLEAN.replace("kind: http, idempotency: stripe", "idempotency: stripe, <<: *c"),
    ],
)
def test_a_file_as_people_type_it(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("30", 30), ("30s", 30), ("2m", 120), ("1h30m", 5400), ("250ms", 0.25), (".5 hours", 1800)],
)
def test_a_duration(load, typed, seconds):
    assert load(CLEAN.replace("2m", typed)).target.timeout == seconds


@pytest.mark.parametrize("word", WORDS)
def test_a_variable_an_argument_or_a_header_stays_as_typed(load, word):
    scenario = load(f"""
        x-env: &env
          A: {word}
        target:
          command:
          - serve
          - {word}
          env: *env
          dockerfile: Dockerfile
          build_args: *env
          server: {{start: {{path: /, headers: *env}}}}
        swap: {{env: *env}}
        services:
          cache: {{kind: container, image: cache, port: 1, env: *env}}
    """)
    target, cache = scenario.target, scenario.services["cache"]
    assert target.command == ("serve", word)
    headers = target.server.start[0].headers
    for mapping in (target.env, target.build_args, headers, scenario.swap.env, cache.env):
        assert mapping == {"A": word}


def test_an_emoji_that_json_has_escaped(load):
    scenario = load(json.dumps({"target": {"graph": "a.py:b", "input": {"🙂": "🙂"}}}))
    assert scenario.target.input == {"🙂": "🙂"}


def test_the_name_of_a_header_or_a_variable_does_not_make_it_json(load):
    scenario = load("""
        target: {command: serve, server: {start: {path: /, headers: {when: 1}, json: {when: 1}}}}
        services: {cache: {kind: container, image: cache, port: 1, env: {reply: 1}}}
    """)
    (start,) = scenario.target.server.start
    assert (start.headers, start.body) == ({"when": "1"}, {"when": 1})
    assert scenario.services["cache"].env == {"reply": "1"}


def test_where_nothing_is_replaced_a_reference_can_be_escaped(load):
    keys = """kind: container, image: x, port: 1, ready: "sh -c 'ping $${A:-$${B}}'" """
    scenario = load(CLEAN.replace("kind: http, idempotency: stripe", keys))
    assert scenario.services["api"].ready == ("sh", "-c", "ping ${A:-${B}}")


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
        ("name: refunds", "tools: {a: efect}", 1, "did you mean 'effect'?"),
        ("name: refunds", "tools: {a: {stubb: true}}", 1, "did you mean 'stub'?"),
        ("name: refunds", "tools: {a: {stub: false, result: 1}}", 1, "only a stub has a result"),
        ("idempotency: stripe", "preset: strpe", 8, "did you mean 'stripe'?"),
        ("idempotency: stripe", "openapi: 'https://a.test/a.yaml'", 8, "never fetched"),
        ("idempotency: stripe", "routes: {path: /a, text: a, reply: b}", 8, "only one of"),
        ("idempotency: stripe", "routes: {path: /a, xml: '${uid}'}", 8, "did you mean 'uuid'?"),
        ("idempotency: stripe", "routes: {path: /a, remember: {itme: {}}}", 8, "mean 'item'?"),
        ("idempotency: stripe", "routes: {path: /a, remember: maybe}", 8, "true or false"),
        ("idempotency: stripe", "routes: {path: /a, headers: {a b: c}}", 8, "name of a header"),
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
        ("    API", "\xa0\xa0\xa0\xa0API", 6, "no-break space"),
        ("2m", "1m30", 4, "not a duration"),
        ("2m", "9" * 400, 4, "over a year"),
        ("${api.url}", "${api.url", 6, "a reference reads ${name.offer}"),
        ("${api.url}", "${{ secrets.KEY }}", 6, "a reference reads ${name.offer}"),
        ("${api.url}", "!secret", 6, "starts with ! needs quotes"),
        ("${api.url}", "&secret", 6, "starts with & needs quotes"),
        ("${api.url}", "*secret", 6, "starts with * needs quotes"),
        ("${api.url}", "@secret", 6, "starts with @ needs quotes"),
        ("${api.url}", "{{ url }}", 6, "{{ needs quotes"),
        ("${api.url}", '{"a": 1}', 6, "needs quotes"),
        ("${api.url}", "Note: this", 6, "holds ': ' needs quotes"),
        ("${api.url}", "'open", 6, "never closed"),
        ("${api.url}", r'"C:\Users"', 6, "use single quotes"),
        ("${api.url}", r'"\0"', 6, "NUL"),
        ("${api.url}", r'"\ud83d"', 6, "half a character"),
        ("${api.url}", "\x1b[0m", 6, "control character"),
        ("${api.url}", "1\n    API_URL: 2", 7, "duplicate key 'API_URL', first set on line 6"),
        ("kind: http", "<<: {}, <<: {}", 8, "merge several as <<: [*a, *b]"),
        ("--tag", ">out.log", 3, "sh -c"),
        (" --tag", "; echo", 3, "sh -c"),
        ("--tag", "$(date)", 3, "sh -c"),
        (COMMAND, "|\n    python migrate.py\n    python pipeline.py", 3, "sh -c"),
        ("--tag", "\\\n    --tag", 3, "remove the \\"),
        (COMMAND, "\n  - python\n  - ${FILE}", 5, "unknown reference 'FILE'"),
        (COMMAND, "['']", 3, "the command is empty"),
        ("timeout: 2m", "server:\n    start:\n      path: /${id}", 6, "unknown reference 'id'"),
        ("timeout: 2m", "server:\n    start: {path: /}\n    ready: /${x}", 6, "unknown reference"),
        ("timeout: 2m", "python: ${VENV}/bin/python", 4, "${VENV} is not replaced here"),
        ("http, idempotency: stripe", "files, path: '${OUT}'", 8, "${OUT} is not replaced here"),
        ("stripe", "stripe, routes: {path: '/orders/${id}'}", 8, "${id} is not replaced here"),
        ("stripe", "stripe, forward: 'http://${HOST}:1'", 8, "${HOST} is not replaced here"),
        ("timeout: 2m", "pass_env: ${KEY}", 4, "${KEY} is not replaced here"),
        ("timeout: 2m", "exclude: ${DATA}", 4, "${DATA} is not replaced here"),
        ("name: refunds", "models: {a: {name: '${MODEL}'}}", 1, "${MODEL} is not replaced here"),
        ("name: refunds", "models: {a: {parameters: {b: ['${B}']}}}", 1, "${B} is not replaced"),
        ("name: refunds", "expect_refused: ${HOST}", 1, "${HOST} is not replaced here"),
        (COMMAND, "python a.py\N{NO-BREAK SPACE}--all", 3, "no-break space"),
        (COMMAND, "python \u201cmy job.py\u201d", 3, "curly quotes"),
        (COMMAND, "|\n    python a.py # the job", 3, "a comment here"),
        ("stripe", "stripe, hosts: 'a.test:99999'", 8, "from 1 to 65535"),
        ("stripe", "stripe, routes: [{path: /, reply: '${di}'}]", 8, "unknown reference 'di'"),
        ("stripe", "stripe, routes: [{path: /, reply: {zip: 01234}}]", 8, "would lose its 0"),
        ("stripe", "stripe, routes: [{path: /, reply: {to: +15550100}}]", 8, "would lose its +"),
        ("stripe", "stripe, routes: [{path: /, reply: {id: 12e999}}]", 8, "put it in quotes"),
        ("name: refunds", "faults: [{random: {kills: 3}}, random]", 1, "listed twice"),
        ("name: refunds", "compare: {tolerance: {a: 1e999}}", 1, "not a tolerance"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, line, words):
    with pytest.raises(SetupError) as raised:
        load(CLEAN.replace(old, new))
    first = str(raised.value).splitlines()[0]
    assert f"scénario one.yaml:{line}: " in first
    assert words in first
    assert "secret" not in first


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", [3, 4, 5, 6, 8])
def test_a_tab_is_named_wherever_it_indents(load, line, ending):
    lines = CLEAN.splitlines()
    lines[line - 1] = lines[line - 1].replace("  ", "\t")
    with pytest.raises(SetupError, match=f":{line}: this line has a tab"):
        load(ending.join(lines))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "needs at least"),
        ("- a\n", "needs at least"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
        ("name: \0", "not valid YAML"),
        ("a:\n%YAML 1.9\n: b\n%YAML 1.9\nc:", "not valid YAML"),
        ("[\n" * 2000, ":52: .* nested 50 deep"),
        (f"x-a: &a {'a' * 10_000}\nx-b: [{'*a,' * 2000}]", "at most 10,000,000 characters"),
        (f"x-a: &a {dict.fromkeys(range(400), 1)}\n<<: [{'*a,' * 400}]", "at most 100,000 keys"),
        (CLEAN + "".join(f"key{n}: 1\n" for n in range(500)), r"^(.*\n){20}.*: and more$"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_file_that_is_no_scenario(load, content, words):
    with pytest.raises(SetupError, match=words):
        load(content)


def test_a_bare_command_is_not_a_template(tmp_path):
    words = ["echo", "${api.url}", "$${x}", "$5", "${A:-${B}}", "${"]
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


WITH_PATHS = """\
target:
  graph: src/app.py:graph
  python: .venv/bin/python
  dockerfile: ops/Dockerfile
  build_context: ./ops/build
  volumes: /var/cache
  workdir: /srv/app
  survives: [state/key, ~/.app/*.db]
  exclude: [data/raw/, docs/*.pdf]
  include: web/node_modules
inputs: cases/all.jsonl
services:
  out: {kind: files, path: out/daily, ignore: tmp/*}
  db: {kind: sqlite, path: var/a.db, schema: sql/schema.sql}
  api: {kind: http, openapi: specs/api.yaml}
  s3: {kind: s3, buckets: {name: seeds, from: seeds/s3}}
models: {a: {upstream: "URL", cassette: tapes/a.jsonl}}
swap: {graph: next/app.py:graph, python: next/bin/python}
faults: [{new-host: {survives: state/key}}]
checks: tests/checks.py:paid
compare: {ignore: out/logs/a.txt:lines, tolerance: {out/a.json:total: 1%}}
"""


@pytest.mark.parametrize("parting", ["\\", "\\\\"])
def test_every_path_may_be_typed_with_backslashes(load, tmp_path, parting):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "all.jsonl").write_text('{"input": 1}')
    clean, typed = (
        load(WITH_PATHS.replace("/", each).replace("URL", "http://a.test"))
        for each in ("/", parting)
    )
    assert typed == clean


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (r"command: python src\p.py", "write src/p.py"),
        (r"command: python .\p.py", "write ./p.py"),
        (r"command: .\.venv\bin\python p.py", "write ./.venv/bin/python"),
        (r"command: python p.py --to=out\2027\a.csv", "write out/2027/a.csv"),
        (r"command: python p.py ${out.path}\a.csv", "write ${out.path}/a.csv"),
        (r"command: uvicorn src\app:api", "write src/app:api"),
        (r"command: C:\Python\python p.py", "on a Windows drive"),
        (r"client: .venv\Scripts\python p.py", "write .venv/Scripts/python"),
        (r"processes: {a: {command: python src\p.py}}", "write src/p.py"),
        (r'survives: "state\new"', "is an escape; write state/new"),
        (r"exclude: D:\data", "on a Windows drive"),
        (r"survives: ..\state", "below the scenario's folder"),
    ],
)
def test_a_backslash_that_would_be_misread_is_refused(load, tmp_path, typed, words):
    for folder in ("src", "out", ".venv"):
        (tmp_path / folder).mkdir()
    command = "" if "command" in typed else "\n  command: work"
    with pytest.raises(SetupError, match=":2: ") as raised:
        load(f"target:\n  {typed}{command}")
    assert words in str(raised.value)


def test_a_word_that_leads_to_no_folder_loses_its_backslash_with_a_note(load, tmp_path):
    target = load(r"target: {command: grep id\d, env: {command: id\w}}").target
    assert target.command == ("grep", "idd")
    (note,) = load_project(tmp_path / "scénario one.yaml").notes
    # The word is not quoted, since it might be a password.
    assert (
        note == "target.command has a word that loses its backslash outside quotes, as in a shell."
    )


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        (r"'id\d'", r"id\d"),
        (r'"^\w+\.csv"', r"^\w+\.csv"),
        (r"id\\d+", r"id\d+"),
        (r"a\.b", "a.b"),
        (r"\*.csv", "*.csv"),
        (r"my\ file.txt", "my file.txt"),
        (r"it\'s", "it's"),
    ],
)
def test_a_backslash_that_escapes_or_is_quoted_stays_as_in_a_shell(load, tmp_path, typed, word):
    assert load(f"target:\n  command: grep {typed}").target.command == ("grep", word)
    assert load_project(tmp_path / "scénario one.yaml").notes == ()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"command: [python, src\train.py]", "src/train.py"),
        (r"command: python 'src\train.py'", "src/train.py"),
        (r'command: "python src\train.py"', "src/train.py"),
        (r"command: sh -c 'python src\train.py && ls'", "src/train.py"),
        (r"command: cat src\.env", "src/.env"),
        (r"{command: a, env: {TO: src\new.csv}}", "src/new.csv"),
        (r"{command: [python, .\train.py], workdir: src}", "./train.py"),
    ],
)
def test_a_path_with_a_backslash_that_is_handed_to_the_target_is_named(tmp_path, typed, meant):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "train.py").touch()
    (tmp_path / "scenario.yaml").write_text(f"target:\n  {typed}")
    (note,) = load_project(tmp_path).notes
    assert note.endswith(f"For a path, write {meant}.")


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("--- Refunds", 1),
        ("--- Refunds: nightly", 1),
        ("--- Refunds ---\n\n# a comment", 1),
        ("Refund drill", 1),
        ('"Refund drill"', 1),
        ("# a comment\n---\n=== Refunds ===", 3),
    ],
)
def test_a_title_is_named_on_its_own_line(load, head, line):
    with pytest.raises(SetupError, match=f":{line}: .* if it is a title, put # before it"):
        load(f"{head}\n{CLEAN}")


@pytest.mark.parametrize("name", ["scenario.yml", "Scenario.YAML"])
def test_a_folders_scenario_is_found_as_the_gate_finds_it(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    assert [load_project(tmp_path).file] == find_scenarios([tmp_path]).scenarios
    (tmp_path / "scenario.yaml").write_text(CLEAN)
    assert load_project(tmp_path).file.name == "scenario.yaml"
