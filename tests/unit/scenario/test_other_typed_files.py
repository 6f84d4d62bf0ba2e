"""A policy, a .env and a langgraph.json, as people type them."""

import pytest

from drillkit.common.errors import SetupError
from drillkit.scenario.policy import Policy, load_policy
from drillkit.scenario.reading.env_files import read_env_file
from drillkit.scenario.reading.langgraph_json import read_langgraph_json

POLICY = """\
min_coverage: 90%
scenarios:
  export: {max_recovery: 2m}
"""
ENV = """\
PORT=007
NAME=crème $5
"""
LANGGRAPH = """{
  "graphs": {"agent": "./mon reçu.py:graph"},
  "env": {"RATE": "1.10", "DEBUG": "true"}
}"""
READERS = {
    POLICY: ("policy.yaml", load_policy),
    ENV: (".env", read_env_file),
    LANGGRAPH: ("langgraph.json", lambda file: read_langgraph_json(file.parent)),
}


@pytest.fixture
def read(tmp_path):
    def read(like, content):
        name, reader = READERS[like]
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *((clean, "\ufeff" + clean.replace("\n", " \r\n")) for clean in READERS),
        (POLICY, POLICY.replace("90%", "'90.0 %'").replace("2m", "120")),
        (
            POLICY,
            "x-slow: &slow {max_recovery: 2m}\n" + POLICY.replace("max_recovery: 2m", "<<: *slow"),
        ),
        (ENV, "# a comment\nexport PORT = '007'  # why\n\nNAME=\"crème $5\"\nUNSET"),
        (LANGGRAPH, LANGGRAPH.replace('"1.10"', "1.10").replace('"true"', 'true, "UNSET": null')),
        (LANGGRAPH, LANGGRAPH.replace('"./mon reçu.py:graph"', '{"path": "./mon reçu.py:graph"}')),
    ],
)
def test_it_equals_a_clean_one(read, clean, typed):
    assert read(clean, typed) == read(clean, clean)


@pytest.mark.parametrize(
    ("like", "typed", "message"),
    [
        *((clean, clean.encode("utf-16"), ":1: this is not UTF-8") for clean in READERS),
        *((clean, " " * 1_000_001, "at most 1,000,000 bytes") for clean in READERS),
        (POLICY, "", ":1: the policy is empty"),
        (POLICY, "# Limits for the release.\n", ":1: the policy is empty"),
        (POLICY, POLICY.replace("  ", "\t"), ":3: this line has a tab"),
        (POLICY, POLICY + "min_coverage: 1%", ":4: duplicate key 'min_coverage'"),
        (ENV, ENV.encode("latin-1"), ":2: this is not UTF-8"),
        (ENV, "A=1".encode("utf-16-le"), ":1: this has a NUL character"),
        (ENV, "A=ab\n" + "A=${A}${A}\n" * 60, r":\d+: the values grow past"),
        (LANGGRAPH, LANGGRAPH.replace('  "env"', '  // why\n  "env"'), ":3: .*no comments"),
        (LANGGRAPH, "[" * 100_000, "nested too deep"),
        (LANGGRAPH, '{"graphs": ["agent"]}', "langgraph.json: graphs: "),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_is_named(read, like, typed, message):
    with pytest.raises(SetupError, match=message):
        read(like, typed)


def test_a_policy_can_say_that_it_sets_no_limits(read):
    assert read(POLICY, "{}") == Policy()


def test_a_variable_may_use_those_above_it_and_never_the_callers(read, monkeypatch):
    monkeypatch.setenv("MINE", "private")
    values = read(ENV, ENV + "URL=http://a.test:${PORT}/${MINE:-v1}\nKEY=a${MINE}")
    assert values == {
        "PORT": "007",
        "NAME": "crème $5",
        "URL": "http://a.test:007/v1",
        "KEY": "a${MINE}",
    }


def test_a_line_that_sets_no_variable_is_named_but_not_quoted(read, caplog):
    assert read(ENV, ENV + "\nKEY: hunter2\n") == read(ENV, ENV)
    assert ".env:4: skipped" in caplog.text
    assert "hunter2" not in caplog.text
