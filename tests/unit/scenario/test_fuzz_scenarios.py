"""Whatever is typed gives a value or a message. FUZZ_EXAMPLES=20000 makes a long run."""

import copy
import json
import os
import random
import re
import shlex
from datetime import datetime

import pytest
from drilling import CASES, EXAMPLES, example_files
from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from drillkit.common.errors import SetupError
from drillkit.gate.cron import Cron
from drillkit.probe.core import label
from drillkit.records.points import Point, PointKind
from drillkit.report.words.faults import window
from drillkit.scenario.json_schema import json_schema
from drillkit.scenario.keys.faults import FAULTS
from drillkit.scenario.load import load_project
from drillkit.scenario.policy import load_policy
from drillkit.scenario.reading.commands import split_command
from drillkit.scenario.reading.env_files import read_env_file
from drillkit.scenario.reading.langgraph_json import read_langgraph_json
from drillkit.scenario.templates import escape, expand, fill, has_unclosed_reference, references
from drillkit.scenario.values import parse_duration

COUNT = int(os.environ.get("FUZZ_EXAMPLES", "150"))
fuzz = settings(max_examples=COUNT)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(), max_size=12).map("".join)


POINT_PIECES = [*":/+#[]%-* ", "#2", "%2", "40%", "+late", "+unsaved", "CALL", "target", "{node}"]
NODES = made_of(*POINT_PIECES).filter(lambda name: name and not re.search("[\ud800-\udfff]", name))
TEMPLATES = made_of("$", "{", "}", "${", "$${", "${a.b}", " ")


@fuzz
@given(st.lists(NODES, min_size=1, max_size=3), st.sampled_from(["", "[0]", "#2", "[1]#3"]))
@example(["-"], "")
def test_any_node_comes_back_out_of_a_points_name(path, suffix):
    task = "/".join(map(label, path))
    point = Point(PointKind.APPLIED, task + suffix, "api:POST:/pay", late=True, fault="zombie")
    assert Point.parse(point.name) == point
    assert point.node == path[-1]
    assert f" from {path[-1]} was applied" in point.window()
    assert point.in_first_round().task == task + suffix.partition("#")[0]


@fuzz
@given(st.sampled_from([*(f"{kind}:" for kind in PointKind), ""]), made_of(*POINT_PIECES, *FAULTS))
def test_any_text_is_a_point_or_is_refused(kind, rest):
    try:
        point = Point.parse(kind + rest)
    except ValueError as error:
        assert "is not a point" in str(error)
    else:
        assert point.name == kind + rest
        assert point.window() in window(point.name)
        assert Point.parse(point.anchor.name) == point.anchor


@fuzz
@given(TEMPLATES)
def test_any_text_can_be_escaped(text):
    template = escape(text)
    assert not references(template) and not has_unclosed_reference(template)
    assert expand(template, {}.__getitem__) == fill(template, {}.__getitem__) == text


@fuzz
@given(TEMPLATES)
def test_the_references_that_are_checked_are_those_that_are_filled(text):
    asked = []
    fill({"a": [text]}, lambda name: asked.append(name) or "${again}")
    assert asked == references(text)


@fuzz
@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 9999), st.sampled_from(["", " "]))
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, milliseconds, gap):
    text = gap.join(map(str, (hours, "h", minutes, "min", milliseconds, "ms")))
    assert parse_duration(text) == pytest.approx(hours * 3600 + minutes * 60 + milliseconds / 1000)


@fuzz
@given(made_of(*"019.-esmhd ", "ms", "min", "inf", "nan", "9" * 400))
def test_any_text_is_a_duration_or_is_refused(text):
    try:
        assert 0 < parse_duration(text) <= 365 * 86_400
    except ValueError as error:
        assert "duration" in str(error)


@fuzz
@given(st.lists(made_of(*"'\"\\\n ;&|>$", "\\\n", "&&"), min_size=1, max_size=4))
def test_any_words_can_be_quoted_into_a_command(words):
    assert split_command(shlex.join(words)) == words


CRON_TERMS = [
    "*",
    "0",
    "1",
    "7",
    "31",
    "2-5",
    "5-2",
    "*/2",
    "*/0",
    "5/10",
    "1-5/2",
    "L",
    "LW",
    "5L",
]
CRON_TERMS += ["1#2", "mon", "FEB", "sat-sun", "", "?", "²", "٣", "99"]
CRON_FIELDS = st.just("*") | st.lists(st.sampled_from(CRON_TERMS), min_size=1, max_size=2).map(
    ",".join
)


@fuzz
@given(st.lists(CRON_FIELDS, min_size=5, max_size=5).map(" ".join))
def test_any_text_is_a_schedule_or_is_refused(text):
    try:
        cron = Cron(text)
    except ValueError as error:
        assert repr(text) in str(error)
    else:
        start = datetime(2027, 1, 28).astimezone()
        assert re.fullmatch("[0-9*,/ -]+", cron.text)
        assert Cron(cron.text).on_calendar() == cron.on_calendar()
        assert cron.next_after(start) > start


SCENARIOS = sorted([*example_files("faulty.yaml"), *CASES.glob("*/scenario.yaml")])
PIECES = [
    *(piece.encode() for piece in "\t\n\r\0\x85\xa0\u2028\ufeff:-?,[]{}#&*!|>'\"%@`\\$~=é"),
    *(b"\xff", b": ", b"- ", b"\n  ", b"&a ", b"*a", b"<<: ", b"${", b"---\n", b"...\n"),
    *(
        b"!!int ",
        b"!!bool ",
        b"!!map ",
        b"!!set ",
        b"!!merge ",
        b"%YAML 1.1\n---\n",
        b"%YAML 1.9\n",
    ),
    *(b'"\\UFFFFFFFF"', b'"\\udc00"', b"!<%ff> ", b"|9\n", b"0x", b"0o9", b"1e999", b"9" * 5000),
]
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 10**400, "nan", "", " ", "..", "/", "*", "a:b", "1 EB", "5%"),
    *("${a}", "${api.url}", "${", "(", "a{99999999999}", "http", "sigterm", "\0", "\ud800", "²"),
    *([], [[]], [None], [{}], ["a", 1], {}, {"": None}, {"[key]": {"a": 1}}, {"kind": None}),
]


def with_bytes_changed(content, draws):
    content = bytearray(content)
    for _ in range(draws.randint(1, 3)):
        start, other = (draws.randint(0, len(content)) for _ in range(2))
        new = draws.choice(
            [*draws.sample(PIECES, 3), draws.randbytes(1), content[other:][:30], b""]
        )
        content[start : start + draws.choice([0, 0, 1, 8])] = new
    return bytes(content)


def collections_in(value):
    if isinstance(value, dict | list):
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from collections_in(part)


def with_values_changed(data, draws, keys, others):
    """Valid YAML still, so that it gets as far as the schema."""
    data = copy.deepcopy(data)
    for _ in range(draws.randint(1, 2)):
        place = draws.choice(list(collections_in(data)))
        value = copy.deepcopy(draws.choice(draws.choice([ODD_VALUES, ODD_VALUES, others])))
        if isinstance(place, list):
            place.insert(draws.randint(0, len(place)), value)
            continue
        akin = [key for section in keys if place.keys() <= section for key in sorted(section)]
        key = draws.choice(draws.choice([list(place), akin, akin]) or ["a"])
        place[key] = value
    return json.dumps(data, indent=1).encode()


def read_or_refused(read, file, contents):
    refused = 0
    for content in contents:
        file.write_bytes(content)
        try:
            read(file)
        except SetupError as error:
            assert str(error).startswith(f"{file}:"), content
            refused += 1
        except Exception as error:
            error.add_note(repr(content))
            raise
    assert 0 < refused < COUNT, "the changes should reach both sides"


def load_and_use(file):
    scenario = load_project(file).scenario
    json.dumps(scenario.model_dump(mode="json"), allow_nan=False, ensure_ascii=False).encode()
    for target in map(scenario.target_for, (False, True)):
        for word in (*(target.command or ()), *target.env, *target.env.values()):
            assert b"\0" not in os.fsencode(word)


def test_any_bytes_are_a_scenario_or_are_refused(tmp_path):
    draws = random.Random(1)
    contents = (
        with_bytes_changed(draws.choice(SCENARIOS).read_bytes(), draws) for _ in range(COUNT)
    )
    read_or_refused(load_and_use, tmp_path / "scenario.yaml", contents)


def test_any_value_under_any_key_is_a_scenario_or_is_refused(tmp_path):
    draws = random.Random(2)
    valid = [YAML(typ="safe").load(file) for file in SCENARIOS]
    keys = [set(x["properties"]) for x in collections_in(json_schema()) if "properties" in x]
    others = list(collections_in(valid))[1:]
    contents = (with_values_changed(draws.choice(valid), draws, keys, others) for _ in range(COUNT))
    read_or_refused(load_and_use, tmp_path / "scenario.yaml", contents)


POLICY = b"""\
min_coverage: 90%
fail_on: [lossy-field]  # as agreed for the release
scenarios:
  export: {max_recovery: 5m, max_repeated_tokens: 20}
waivers:
  - {id: a9f6f6c0dd89, owner: payments team, reason: keys come in March, expires: 2027-03-31}
"""


@pytest.mark.parametrize(
    ("name", "read", "valid"),
    [
        ("policy.yaml", load_policy, POLICY),
        (".env", read_env_file, b"export A=1 # one\nB='${A}'\nC=\"two\nlines ${D:-x}\"\n"),
        (
            "langgraph.json",
            lambda file: read_langgraph_json(file.parent),
            (EXAMPLES / "graph" / "langgraph.json").read_bytes(),
        ),
    ],
    ids=["policy", "env", "langgraph"],
)
def test_any_bytes_are_another_file_or_are_refused(tmp_path, name, read, valid):
    draws = random.Random(3)
    read_or_refused(read, tmp_path / name, (with_bytes_changed(valid, draws) for _ in range(COUNT)))
