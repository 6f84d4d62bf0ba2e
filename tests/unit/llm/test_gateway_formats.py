"""The formats on their own, and on the way to an upstream."""

import contextlib
import copy
import itertools
import json
from dataclasses import replace

import pytest
from gateway_fixtures import APIS as NAMES
from gateway_fixtures import CENTS, serving
from langchain_core.messages import HumanMessage

from drillkit.llm.conversation import (
    Answer,
    Call,
    Message,
    Question,
    Refused,
    SourcedAnswer,
    Thought,
    Tool,
    Unanswered,
)
from drillkit.llm.declaration import model_apis
from drillkit.llm.routing import find_route

APIS = model_apis()
OTHERS = {
    "gemini": "/v1/models/asked:generateContent",
    "bedrock": "/model/asked/converse",
    "ollama": "/api/chat",
}
CALLS = tuple(Call(name="refund", arguments={"cents": n}, id=f"call_{n}") for n in (41, 9))
QUESTION = Question(
    api="chat",
    model="asked",
    messages=(
        Message("system", "Be brief."),
        Message("user", "Refund both."),
        Message("assistant", "On it.", calls=CALLS),
        *(Message("tool", "refunded", answers=call.id) for call in CALLS),
        Message("user", "How much was it?"),
    ),
    tools=(Tool("refund", "Pay back.", CENTS),),
    tool_choice="required",
    forced_tool="refund",
    output_schema=CENTS,
    settings={"temperature": 0.5, "max_tokens": 64, "parallel_tool_calls": False},
)
ANSWER = Answer(text="On it.", calls=CALLS, input_tokens=7, output_tokens=3)
each_api = pytest.mark.parametrize("api", NAMES)


def request_in(api):
    if api == "chat":
        question = APIS["responses"].read_request(request_in("responses"))
        return APIS["chat"].write_request(question, "asked")
    return APIS[api].write_request(QUESTION, "asked")


@pytest.mark.parametrize(("first", "second"), list(itertools.product(NAMES, repeat=2)))
def test_a_question_survives_translation(first, second):
    asked = APIS[first].read_request(request_in(first) | {"stream": True})
    sent = APIS[second].write_request(asked, "large")
    assert sent == request_in(second) | {"model": "large"}
    arrived = APIS[second].read_request(sent)
    assert replace(arrived, api="chat", model="asked", settings={}, body={}) == replace(
        QUESTION, settings={}
    )
    assert set(arrived.settings.values()) == {0.5, 64, False}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"messages": (Message("user", attachments=({"type": "image_url"},)),)}, "an attachment"),
        ({"settings": {"logit_bias": {"5": 1}}}, "`logit_bias`"),
        ({"output_schema": {}}, "without a schema"),
        ({"messages": (Message("assistant", calls=(Call(name="f", arguments="{"),)),)}, "object"),
    ],
)
def test_what_cannot_be_translated_is_not_dropped(change, words):
    with pytest.raises(Unanswered, match=words):
        APIS["messages"].write_request(replace(QUESTION, **change), "large")


@each_api
@pytest.mark.parametrize("is_cut_short", [False, True])
def test_an_answer_survives_its_reply(api, is_cut_short):
    thought = Thought(text="Hm.", signature="" if api == "chat" else "signed")
    answer = ANSWER.model_copy(update={"thoughts": (thought,), "is_cut_short": is_cut_short})
    reply = APIS[api].write_reply({"store": False}, "large", [answer])
    without_ids = tuple(Call(name=call.name, arguments=call.arguments) for call in CALLS)
    assert APIS[api].read_reply(reply) == answer.model_copy(update={"calls": without_ids})
    for other in set(NAMES) - {api}:
        with pytest.raises(ValueError):
            APIS[other].read_reply(reply)


def damaged(body):
    """The body with each of its values replaced in turn."""
    for key in body if isinstance(body, dict) else range(len(body)):
        inner = damaged(body[key]) if isinstance(body[key], dict | list) else ()
        for value in itertools.chain([None, 7, "x", [], [[]], {}], inner):
            changed = copy.copy(body)
            changed[key] = value
            yield changed


@each_api
def test_a_damaged_reply_is_read_or_rejected(api):
    rejected = 0
    for reply in damaged(APIS[api].write_reply({}, "large", [ANSWER])):
        try:
            APIS[api].read_reply(reply)
        except ValueError:
            rejected += 1
    assert rejected > 20


@pytest.mark.parametrize("api", OTHERS)
def test_a_question_and_its_answer_survive_the_other_formats(api):
    free = replace(QUESTION, tool_choice="auto", forced_tool=None)
    asked = free if api == "ollama" else QUESTION  # It has no choice of tools.
    request = read_at(OTHERS[api], APIS[api].write_request(asked, "asked"))
    back = APIS["chat"].read_request(
        APIS["chat"].write_request(APIS[api].read_request(request), "asked")
    )
    assert back.settings == {"temperature": 0.5, "max_completion_tokens": 64}
    assert [x.id for x in back.messages[2].calls] == [x.answers for x in back.messages[3:5]]
    assert [(x.role, x.text) for x in back.messages] == [(x.role, x.text) for x in asked.messages]
    assert replace(back, messages=asked.messages, settings=asked.settings, body={}) == asked

    answer = ANSWER.model_copy(update={"is_cut_short": True})
    reply = APIS[api].write_reply(request, "large", [answer])
    without_ids = tuple(Call(name=call.name, arguments=call.arguments) for call in CALLS)
    assert APIS[api].read_reply(reply) == answer.model_copy(update={"calls": without_ids})
    for each in damaged(reply):
        with contextlib.suppress(ValueError):
            APIS[api].read_reply(each)


def read_at(path, body):
    return find_route("POST", path, {}).parse(json.dumps(body).encode())


SCHEMA = {"type": "object", "properties": {"a": {"type": "integer", "enum": [1]}}}
USE = {"toolUseId": "a", "name": "f", "input": {}}
WHOLE_BODIES = {
    "/v1beta/models/gemini-3:generateContent": {
        "contents": [
            {"role": "model", "parts": [{"functionCall": {"name": "f"}, "thoughtSignature": "a"}]},
            {"parts": [{"functionResponse": {"name": "f", "response": {}}}, {"text": "Hi"}]},
        ],
        "tools": [{"functionDeclarations": [{"name": "f", "parameters": SCHEMA}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["f"]}},
        "generationConfig": {"thinkingConfig": {"includeThoughts": True}},
    },
    "/model/m/converse": {
        "messages": [
            {
                "role": "assistant",
                "content": [{"reasoningContent": {"reasoningText": {}}}, {"toolUse": USE}],
            },
            {"role": "user", "content": [{"toolResult": USE | {"content": [{"json": {}}]}}]},
        ],
        "toolConfig": {
            "tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}}],
            "toolChoice": {"tool": {"name": "f"}},
        },
        "outputConfig": {"textFormat": {"structure": {"jsonSchema": {"schema": "{}"}}}},
    },
    "/api/chat": {
        "model": "m",
        "messages": [
            {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {}}}]},
            {"role": "tool", "content": "Hi", "images": ["a"]},
        ],
        "tools": [{"function": {"name": "f", "parameters": SCHEMA}}],
        "format": "json",
    },
    "/api/generate": {"model": "m", "prompt": "Hi", "system": "Be brief.", "context": [123, 125]},
}


@pytest.mark.parametrize(("path", "whole"), WHOLE_BODIES.items(), ids=WHOLE_BODIES)
def test_a_damaged_request_in_the_other_formats_is_read_or_rejected(path, whole):
    api, rejected = find_route("POST", path, {}).api, []
    for body in [whole, *damaged(whole)]:
        try:
            question = api.read_request(request := read_at(path, body))
        except (ValueError, Unanswered):
            rejected.append(body)
        else:
            api.with_thoughts(question.body, lambda thought: thought)
            assert list(api.write_stream(request, api.write_reply(request, "m", [ANSWER])))
    assert rejected and whole not in rejected


class Upstream:
    """In place of the sources: it keeps what would be sent, and gives the answers in turn."""

    def __init__(self, *answers):
        self.sent, self._answers = [], itertools.chain(answers, itertools.repeat(Answer(text="Ok")))

    async def answer(self, name, model, question, clock, asker):
        self.sent.append(APIS[model.api or question.api].write_request(question, name))
        if isinstance(answer := next(self._answers), Refused):
            raise answer
        return SourcedAnswer(answer, "upstream", "digest", asker.pick_variant("digest"))

    async def aclose(self):
        pass


@pytest.fixture
def serve(tmp_path):
    with serving(tmp_path) as serve:
        yield lambda sources, **model: serve(sources, models={"old": {"cassette": "c"} | model})


@each_api
def test_a_damaged_request_is_never_the_gateways_failure(serve, api):
    gateway = serve(Upstream())
    extras = {"stream": True, "stream_options": {}, "n": 1, "include": [], "thinking": {}}
    bodies = list(damaged(request_in(api) | extras))
    statuses = {gateway.post(APIS[api].upstream_path, **body).status_code for body in bodies}
    assert {200, 400} <= statuses <= {200, 400, 404}
    assert len(gateway.calls) >= len(bodies)


@pytest.mark.parametrize(("api", "upstream_api"), list(itertools.product(NAMES[1:], repeat=2)))
def test_an_upstream_gets_its_own_signatures_back_and_no_others(serve, api, upstream_api):
    thinks = Answer(text="Which?", thoughts=(Thought(text="Hm.", signature="the/real+one=="),))
    upstream = Upstream(thinks)
    model = serve(upstream, api=upstream_api).langchain(api, thinking=True)
    thread = [HumanMessage("Refund it.")]
    for _ in range(3):
        thread += [model.invoke(thread), HumanMessage("Go on.")]
    assert "the/real+one==" not in str(thread)
    arrived = APIS[upstream_api].read_request(upstream.sent[-1])
    assert [each.thoughts for each in arrived.messages[1::2]] == [thinks.thoughts, ()]
    assert "'id'" not in str(upstream.sent[-1])


def test_redacted_thinking_returns_as_it_came(serve):
    block = {"type": "redacted_thinking", "data": "opaque"}
    upstream = Upstream(APIS["messages"].read_reply({"content": [block]}))
    model = serve(upstream).langchain("messages", thinking=True)
    model.invoke(["Refund it.", model.invoke("Refund it."), "Go on."])
    assert upstream.sent[-1]["messages"][1]["content"] == [block]


def test_a_recorded_model_varies_by_draw_and_its_refusals_are_passed_on(serve):
    gateway = serve(Upstream(Refused("Too many tokens.", "context_length_exceeded")))
    gateway.new_trial(draw=2)
    refusal, _ = (gateway.post("/messages", **request_in("messages")) for _ in range(2))
    assert refusal.json()["error"]["message"] == "prompt is too long: Too many tokens."
    assert [(call.ending, call.variant) for call in gateway.calls] == [
        ("refused", 0),
        ("answered", 2000),
    ]
