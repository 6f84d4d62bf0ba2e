"""What the built-in model says, calls and embeds."""

import itertools
import json
import math
import os
import re
import socket
import subprocess
import sys
import uuid
from datetime import date, datetime
from typing import Literal

import jsonschema
import pytest
from asking import ask, embed, question
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, Field

from drillkit.llm.conversation import Message, Tool, Unanswered

LONG_THREAD = ("Go", *[Message("assistant", "Worked on it.")] * 3)


def output(schema, *messages, **options):
    asked = question(*(messages or ["Go"]), output_schema=schema)
    return json.loads(ask(asked, **options).answer.text)


def an_object(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def test_free_text_is_plain_words_that_depend_on_the_question_and_the_model():
    texts = [ask(f"Question {n}", called=name).answer.text for n in range(20) for name in "ab"]
    assert len(set(texts)) == len(texts)
    assert all(re.fullmatch(r"[A-Z][a-z]+( [a-z]{2,12}){5,}\.", text) for text in texts)


def test_ids_and_times_do_not_matter_even_where_they_look_like_content():
    prompts = [
        f"Order {uuid.uuid4()}, parcel 3f9a2c1b, due 2027-01-01T12:30:07",
        f"Order {uuid.uuid4()}, parcel 40917265, due 2027-01-01T12:31:00",
    ]
    assert ask(prompts[0]).answer == ask(prompts[1]).answer


def test_another_interpreter_gives_the_same_answer():
    program = "from asking import ask; print(ask('Go', variant=2001).answer.text)"
    env = os.environ | {"PYTHONHASHSEED": "5", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert printed.strip() == ask("Go", variant=2001).answer.text


@st.composite
def numbers(draw):
    low, width = draw(st.integers(-1000, 1000)), draw(st.integers(8, 500))
    bounds = [
        {draw(st.sampled_from(["minimum", "exclusiveMinimum"])): low},
        {draw(st.sampled_from(["maximum", "exclusiveMaximum"])): low + width},
        {"multipleOf": draw(st.sampled_from([0.25, 1.5, 2, 7]))},
    ]
    chosen = {key: x for bound in bounds if draw(st.booleans()) for key, x in bound.items()}
    return {"type": draw(st.sampled_from(["integer", "number"]))} | chosen


PATTERNS = [r"^[A-Z]{2}-\d{4}$", r"^(red|green)\s\w+$", r"^[^a-z]+x?$", r"^#[0-9a-f]{6}$", "@"]
NAMES = st.sampled_from(["to", "id", "score", "needs_more", "note", "items", "due_date"])
LEAVES = st.one_of(
    numbers(),
    st.builds(
        lambda least, more: {"type": "string", "minLength": least, "maxLength": least + more},
        st.integers(0, 200),
        st.integers(0, 30),
    ),
    st.sampled_from(PATTERNS).map(lambda pattern: {"type": "string", "pattern": pattern}),
    st.sampled_from(["email", "date", "uuid", "ipv4"]).map(lambda name: {"format": name}),
    st.lists(st.none() | st.integers() | st.text(), min_size=1).map(lambda x: {"enum": x}),
    st.sampled_from(
        [
            {"const": {"a": [1]}},
            {"type": "boolean"},
            {"type": ["null", "string"]},
            {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01},
            {"type": "array", "items": {"enum": [*"abc"]}, "minItems": 3, "uniqueItems": True},
            {"oneOf": [{"type": "integer", "maximum": 5}, {"type": "integer", "minimum": 3}]},
            {"allOf": [an_object(a={"minimum": 40}), an_object(a={"type": "integer"}, b={})]},
            {"$ref": "#/$defs/tree"},
        ]
    ),
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.dictionaries(NAMES, inner, max_size=4).map(lambda x: an_object(**x)),
        st.builds(
            lambda items, least: {"items": items, "minItems": least, "maxItems": least + 1},
            inner,
            st.integers(0, 3),
        ),
        st.lists(inner, min_size=1, max_size=3).flatmap(
            lambda x: st.sampled_from([{"anyOf": x}, {"prefixItems": x, "items": False}])
        ),
        inner.map(lambda values: {"type": "object", "additionalProperties": values}),
    ),
    max_leaves=8,
)
TREE = an_object(left={"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "null"}]})


@given(SCHEMAS, NAMES, st.sampled_from([0, 1, 1000, 7003]))
def test_answers_obey_their_schema(inner, name, variant):
    schema = an_object(**{name: inner}) | {"$defs": {"tree": TREE}}
    forced = question("Go", tools=(Tool("fill", "", schema),), forced_tool="fill")
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    validator.validate(output(schema, variant=variant))
    validator.validate(ask(forced, variant=variant).answer.calls[0].arguments)


class Step(BaseModel):
    title: str = Field(max_length=20)
    steps: list["Step"]


class Plan(BaseModel):
    id: uuid.UUID
    owner_email: str
    link: AnyUrl
    due: date
    made: datetime
    steps: list[Step] = Field(min_length=1)
    labels: set[Literal["red", "green"]]
    span: tuple[int, str]
    cost: dict[str, float]
    share: float | None = Field(gt=0, lt=1)
    sku: str = Field(pattern=r"^[A-Z]+-\d+$", min_length=9, max_length=12)


def test_a_pydantic_model_accepts_the_answer():
    plan = Plan.model_validate(output(Plan.model_json_schema()))
    assert plan.owner_email.endswith("@example.com")
    assert plan.share is not None
    assert plan.due == date(2020, 1, 15)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": 5, "maximum": 4},
        {"type": "array", "items": {"type": "boolean"}, "minItems": 3, "uniqueItems": True},
        {"type": "string", "pattern": "(?=a)b"},
        {"type": "string", "pattern": "("},
        {"type": "decimal"},
        {"$ref": "#"},
        {"$ref": "#/$defs/missing"},
        {"type": "array", "minItems": 10**9},
    ],
)
def test_a_schema_that_it_cannot_meet_goes_unanswered(schema):
    with pytest.raises(Unanswered, match=r"model m.*schema of the output"):
        output(an_object(value=schema))


def test_a_tool_that_requires_a_key_which_is_not_text_goes_unanswered():
    with pytest.raises(Unanswered, match="schema of the tool fill"):
        ask(question("Go", tools=(Tool("fill", "", {"required": [7]}),)))


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}
        with pytest.raises(Unanswered):
            output({"type": "string", "not": remote})
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_it_leans_to_what_ends_a_loop():
    schema = an_object(
        relevant={"enum": ["no", "yes"]},
        grade={"anyOf": [{"const": "not useful"}, {"const": "useful"}]},
        needs_search={"enum": ["yes", "no"]},
        is_complete={"type": "boolean"},
        needsMore={"type": "boolean"},
        score={"type": "integer", "minimum": 0, "maximum": 100},
    )
    for number in range(10):
        values = list(output(schema, f"Judge draft {number}").values())
        assert values == ["yes", "useful", "no", True, False, 100]


def test_a_supervisor_hands_out_work_and_finishes_once_the_thread_is_long():
    schema = an_object(next={"enum": ["coder", "FINISH", "writer"]})
    assert {output(schema, f"Task {n}")["next"] for n in range(20)} >= {"coder", "writer"}
    assert {output(schema, *LONG_THREAD, variant=n * 999)["next"] for n in range(20)} == {"FINISH"}


@pytest.mark.parametrize(
    "schema",
    [{"type": kind} for kind in ("string", "boolean", "integer", "array")]
    + [{"enum": ["yes", "no"]}, {"format": "email"}, {"pattern": r"^\d$"}, {"maxLength": 5}],
)
def test_asking_again_gives_another_answer(schema):
    for first in (0, 3000):
        answers = [output(an_object(value=schema), variant=first + nth) for nth in range(5)]
        assert all(one != other for one, other in itertools.pairwise(answers))


def test_draws_are_independent():
    schema = an_object(a={"type": "boolean"}, b={"type": "boolean"})
    drawn = [tuple(output(schema, variant=draw * 1000).values()) for draw in range(1, 201)]
    assert all(30 < drawn.count(pair) < 70 for pair in itertools.product((True, False), repeat=2))


def run_agent(names, *after_each_result, stop_at=None, **fields):
    """The tools that get called, until the model speaks or calls `stop_at`."""
    tools, messages, called = tuple(Tool(name, "", {}) for name in names), ["Go"], []
    while stop_at not in called and len(called) < 50:
        calls = ask(question(*messages, tools=tools, **fields)).answer.calls
        if not calls:
            break
        called += [call.name for call in calls]
        messages += [Message("assistant", calls=calls), Message("tool", "ok"), *after_each_result]
    return called


def test_it_calls_each_tool_once_and_the_finishing_one_last():
    assert run_agent(["final_answer", "search", "refund"]) == ["search", "refund", "final_answer"]
    assert run_agent([*"abcdefgh"]) == [*"abcde"]
    assert run_agent(["search"], tool_choice="none") == []


def test_where_it_must_call_a_tool_it_ends_with_the_finishing_one():
    required = {"tool_choice": "required"}
    assert run_agent(["Done", *"abcdefg"], stop_at="Done", **required) == [*"abcde", "Done"]
    assert run_agent([*"abcdefg", "Report"], stop_at="Report", **required) == [*"abcde", "Report"]


def test_a_loop_that_keeps_adding_user_messages_ends_too():
    assert run_agent(["search"], "Go on.") == ["search"] * 12


def cosine(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def test_embeddings_are_unit_vectors_that_lie_close_where_texts_share_words():
    texts = ["Refund the late parcel", "the parcel is late", "Quarterly tax figures", "", [5, 9]]
    vectors = embed(texts).vectors
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1] * len(texts))
    assert cosine(vectors[0], vectors[1]) > 0.6 > 0.15 > abs(cosine(vectors[0], vectors[2]))
    assert abs(cosine(vectors[0], embed(texts, called="other").vectors[0])) < 0.15


def test_embeddings_ignore_ids_and_have_the_size_that_is_asked_for():
    one, other = embed([f"order {uuid.uuid4()}" for _ in range(2)]).vectors
    assert one == other
    sized = [embed(["a"], dimensions=8), embed(["a"], dimensions=8, size=1)]
    assert [len(one), *(len(each.vectors[0]) for each in sized)] == [1536, 8, 1]


PICK = "Then select the next role from ['pricer', 'cashier'] to play. Only return the role."
SKETCH = """Answer in JSON:
{"is_done": {"answer": boolean}, "is_stuck": boolean, "who": string (select from: pricer, cashier)}
and with nothing else."""


@pytest.mark.parametrize(("spoken", "picked"), [("pricer", "cashier"), ("cashier", "pricer")])
def test_asked_to_select_it_names_one_who_has_not_spoken(spoken, picked):
    assert ask(f"{spoken}: Here it is.\n{PICK}").answer.text == picked


@pytest.mark.parametrize(
    "prompt", [f"{PICK}\nNow write a letter.", "Choose a gift from Paris, with love and care."]
)
def test_a_list_that_is_not_the_closing_demand_gets_a_sentence(prompt):
    assert len(ask(prompt).answer.text.split()) > 5


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_leader_gives_each_a_turn_and_then_ends(has_schema):
    flag = {"type": "boolean"}
    schema = an_object(is_done=an_object(answer=flag), is_stuck=flag, who={"type": "string"})
    answers = [
        output(schema if has_schema else None, *[Message("assistant", "Go on.")] * turn, SKETCH)
        for turn in range(4)
    ]
    assert [each["is_done"]["answer"] for each in answers] == [True, False, False, True]
    assert [each["who"] for each in answers[1:3]] == ["pricer", "cashier"]
    assert not any(each["is_stuck"] for each in answers)
