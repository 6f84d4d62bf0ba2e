"""The model gateway, as the real clients see it."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import openai
import pydantic
import pytest
from gateway_fixtures import APIS, CENTS, SCRIPT, serving
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from drillkit.llm.environment import client_env

QUEUE = SCRIPT[0]["say"]
each_api = pytest.mark.parametrize("api", APIS)
streamed_or_not = pytest.mark.parametrize("streaming", [False, True])


class Amount(pydantic.BaseModel):
    cents: int


def refund(cents: int) -> str:
    """Pay a customer back."""
    return f"refunded {cents}"


def notify(address: str) -> str:
    """Write to a customer."""
    return f"wrote to {address}"


def user(text):
    return [{"role": "user", "content": text}]


@pytest.fixture
def serve(tmp_path):
    with serving(tmp_path) as serve:
        yield serve


@pytest.fixture
def scripted(serve):
    return serve(models={"old": {"script": SCRIPT}})


@each_api
@streamed_or_not
def test_text_and_what_is_recorded_of_it(scripted, api, streaming):
    model = scripted.langchain(api, streaming=streaming)
    reply = model.invoke([("system", "Route tickets."), ("user", "Which queue?")])
    (call,) = scripted.calls
    assert reply.text == call.text == QUEUE
    assert reply.response_metadata["model_name"] == call.model == "old"
    assert reply.usage_metadata["total_tokens"] == call.tokens == 16
    assert (call.asked_for, call.prompt, call.source) == ("asked", "Which queue?", "script")
    assert (call.ending, call.task, call.tools) == ("answered", "node", "")
    assert call.question and call.instructions
    assert scripted.witness.points == ["asked:node:chat", *["streaming:node:chat"] * streaming]


@each_api
@streamed_or_not
def test_parallel_calls_get_fresh_ids(scripted, api, streaming):
    model = scripted.langchain(api, streaming=streaming).bind_tools([refund])
    replies = [model.invoke("both parcels"), asyncio.run(model.ainvoke("both parcels"))]
    calls = [call for reply in replies for call in reply.tool_calls]
    assert [call["args"]["cents"] for call in calls] == [4100, 900] * 2
    assert [reply.text for reply in replies] == ["Refunding both."] * 2
    assert len({call["id"] for call in calls}) == 4
    first, second = scripted.calls
    assert (first.question, first.tools) == (second.question, second.tools)
    assert [call.arguments for call in first.tool_calls] == [{"cents": 4100}, {"cents": 900}]


@each_api
@streamed_or_not
def test_an_agent_ends_on_the_built_in_stand_in(serve, api, streaming):
    gateway = serve()
    model = gateway.langchain(api, thinking=api != "chat", streaming=streaming)
    thread = create_agent(model, [refund]).invoke({"messages": user("Refund 25 cents.")})
    assert [each.type for each in thread["messages"]] == ["human", "ai", "tool", "ai"]
    assert thread["messages"][-1].response_metadata["model_name"] == "asked"
    assert {(call.model, call.ending) for call in gateway.calls} == {("built-in", "answered")}


@pytest.mark.parametrize(
    ("api", "method"),
    [(api, method) for api in APIS for method in ("function_calling", "json_schema")]
    + [("chat", "json_mode"), ("responses", "json_mode")],
)
def test_structured_output(serve, scripted, api, method):
    gateway = scripted if method == "json_mode" else serve()
    model = gateway.langchain(api).with_structured_output(Amount, method=method)
    assert isinstance(model.invoke("How much?"), Amount)
    assert gateway.calls[0].tools


@each_api
def test_tool_choice(serve, api):
    model = serve().langchain(api)

    def called(choice):
        reply = model.bind_tools([refund, notify], tool_choice=choice).invoke("Refund 25 cents.")
        return [call["name"] for call in reply.tool_calls]

    assert called("notify") == ["notify"]
    assert called("any")
    assert called({"type": "none"} if api == "messages" else "none") == []


def test_only_allowed_tools_are_called(serve):
    tools = [{"type": "function", "name": name, "parameters": CENTS} for name in ("refund", "tip")]
    choice = {"type": "allowed_tools", "mode": "required", "tools": tools[1:]}
    reply = serve().post("/responses", input="Refund it.", tools=tools, tool_choice=choice)
    assert [item["name"] for item in reply.json()["output"]] == ["tip"]


def test_openai_stream_helpers_and_types(scripted):
    client = scripted.openai()
    ask = {"model": "asked", "messages": user("How much?"), "response_format": Amount, "n": 2}
    with client.chat.completions.stream(**ask, stream_options={"include_usage": True}) as stream:
        deltas = [event.delta for event in stream if event.type == "content.delta"]
        completion = stream.get_final_completion()
    assert len(deltas) > 4 and completion.usage.total_tokens
    assert [choice.message.parsed.cents for choice in completion.choices] == [2500, 2500]

    tools = [{"type": "function", "name": "refund", "parameters": CENTS, "strict": False}]
    ask = {"model": "asked", "input": "both parcels", "tools": tools}
    with client.responses.stream(**ask, reasoning={"effort": "low"}) as stream:
        kinds = [event.type for event in stream]
        response = stream.get_final_response()
    assert kinds.count("response.function_call_arguments.delta") > 2
    assert [item.type for item in response.output] == [
        "reasoning",
        "message",
        *["function_call"] * 2,
    ]
    openai.types.responses.Response.model_validate(scripted.post("/responses", **ask).json())
    whole = scripted.post("/chat/completions", messages=user("both parcels")).json()
    openai.types.chat.ChatCompletion.model_validate(whole)


def test_anthropic_stream_helper_and_types(scripted):
    ask = {"model": "asked", "max_tokens": 2048, "messages": user("both parcels")}
    ask |= {"thinking": {"type": "adaptive"}, "tools": [{"name": "refund", "input_schema": CENTS}]}

    async def stream():
        async with (
            scripted.anthropic(anthropic.AsyncAnthropic) as client,
            client.beta.messages.stream(**ask) as events,
        ):
            return await events.get_final_message()

    message = asyncio.run(stream())
    thinking, text, *calls = message.content
    assert thinking.signature and text.text == "Refunding both."
    assert [call.input for call in calls] == [{"cents": 4100}, {"cents": 900}]
    assert message.stop_reason == "tool_use"
    anthropic.types.Message.model_validate(scripted.post("/messages", **ask).json())


def test_responses_are_kept_through_a_kill_and_for_one_trial(scripted):
    client = scripted.openai()
    first = client.responses.create(model="asked", input="It came back.")
    unstored = client.responses.create(model="asked", input="It came back.", store=False)
    (call,) = first.output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "refunded"}
    scripted.kill()
    scripted.new_life()

    by_response = {"previous_response_id": first.id, "input": [result]}
    by_item = {"input": [*user("It came back."), {"type": "item_reference", "id": call.id}, result]}
    for ask in by_response, by_item:
        assert scripted.openai().responses.create(model="asked", **ask).output_text == "Done."
    assert scripted.calls[-1].question == scripted.calls[-2].question
    assert scripted.post("/responses", previous_response_id=unstored.id).status_code == 400

    scripted.new_trial()
    assert [scripted.post("/responses", **ask).status_code for ask in (by_response, by_item)] == [
        400,
        404,
    ]
    assert [call.ending for call in scripted.calls] == ["refused"] * 2


@each_api
@pytest.mark.parametrize("kind", ["asked", "streaming"])
def test_a_kill_never_leaves_an_agent_half_a_call(scripted, api, kind):
    refunded, pieces = [], []

    def refund(cents: int) -> str:
        """Pay a customer back."""
        refunded.append(cents)
        return "refunded"

    def run():
        agent = create_agent(scripted.langchain(api, streaming=True), [refund])
        for chunk, _ in agent.stream({"messages": user("It came back.")}, stream_mode="messages"):
            pieces.extend(each["args"] for each in chunk.tool_call_chunks)

    scripted.new_trial(aim=f"{kind}:node:chat")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        assert scripted.witness.aim_reached.wait(30)
        assert not running.done()
        scripted.kill()
        assert running.exception(30) is not None
    assert refunded == []
    assert "".join(pieces) == ('{"cents"' if kind == "streaming" else "")
    assert len(scripted.calls) == (kind == "streaming")


def test_the_new_model_serves_after_a_swap(serve):
    models = {"old": {"script": SCRIPT}, "new": {"name": "large", "script": [{"say": "Sales."}]}}
    gateway = serve(models=models, swap={"from": "old", "to": "new"})
    gateway.new_trial(swap="resume")
    before = gateway.post("/chat/completions", messages=user("Which queue?")).json()
    gateway.new_life()
    after = gateway.post("/chat/completions", messages=user("Which queue?")).json()
    assert (before["model"], after["model"]) == ("old", "large")
    assert [(call.model, call.text, call.life) for call in gateway.calls] == [
        ("old", QUEUE, 0),
        ("new", "Sales.", 1),
    ]


@pytest.mark.parametrize(
    ("sampling", "planned", "variants"),
    [(True, (), [3000, 3001, 3002]), (True, (7, 0), [7, 0, 3002]), (False, (), [0, 0, 0])],
)
def test_which_variant_a_repeated_question_gets(serve, sampling, planned, variants):
    gateway = serve(models={"old": {"sampling": sampling}})
    gateway.post("/responses", input="Hello")
    gateway.new_trial(draw=3, variants={gateway.calls[0].question: planned})
    for _ in variants:
        gateway.post("/responses", input="Hello")
        gateway.new_life()
    assert [call.variant for call in gateway.calls] == variants


def test_digests_ignore_ids_and_a_long_prompt_is_cut_between_words(serve):
    gateway = serve()
    systems = ["Serve run 7f3a9c1e22b4.", "Serve run 0b7e44d1a9c3.", "Refuse run 0b7e44d1a9c3."]
    for system in systems:
        gateway.post("/responses", instructions=system, input="parcels " * 300)
    first, second, third = gateway.calls
    assert first.instructions == second.instructions != third.instructions
    assert first.prompt == "parcels " * 250 + "…"


def test_values_that_an_enum_offered_are_recorded_as_labels(serve):
    rule = {
        "say": {"queue": "tax", "note": "late"},
        "call": {"name": "tag", "arguments": {"a": "x"}},
    }
    gateway = serve(models={"old": {"script": [rule]}})
    queue = {"properties": {"queue": {"enum": ["sales", "tax"]}, "note": {"title": "late"}}}
    tools = [{"name": "tag", "input_schema": {"properties": {"a": {"const": "x"}}}}]
    config = {"format": {"type": "json_schema", "schema": queue}}
    gateway.post("/messages", messages=user("Route it."), tools=tools, output_config=config)
    assert gateway.calls[0].labels == ("tax", "x")


@each_api
@pytest.mark.parametrize("upstream_api", APIS)
def test_an_agent_runs_against_an_upstream_of_any_api(serve, scripted, api, upstream_api):
    gateway = serve(models={"large": {"upstream": f"{scripted.url}/v1", "api": upstream_api}})
    model = gateway.langchain(api, thinking=api != "chat")
    thread = create_agent(model, [refund]).invoke({"messages": user("both parcels")})["messages"]
    assert [each.text for each in thread[2:]] == ["refunded 4100", "refunded 900", "Done."]
    assert [call.source for call in gateway.calls] == ["upstream"] * 2


def test_embeddings(serve):
    gateway = serve(embeddings={"small": {}})
    create = gateway.openai().embeddings.create
    floats = create(model="asked", input=["café", "tea"], encoding_format="float", dimensions=8)
    first, second = (each.embedding for each in floats.data)
    assert (floats.model, len(first)) == ("small", 8) and first != second
    for given in "café", list("café".encode()), [list("café".encode())]:
        (packed,) = create(model="asked", input=given, dimensions=8).data
        assert packed.embedding == pytest.approx(first, abs=1e-6)
    assert len(create(model="asked", input=[[9906, 1917], [9906]]).data) == 2
    embedder = OpenAIEmbeddings(
        base_url=f"{gateway.url}/v1", api_key="none", check_embedding_ctx_length=False, dimensions=8
    )
    assert asyncio.run(embedder.aembed_query("tea")) == pytest.approx(second, abs=1e-6)
    call = gateway.calls[0]
    assert (call.kind, call.model, call.prompt, call.tokens) == ("embedding", "small", "café", 2)
    assert gateway.witness.points[0] == "asked:node:embedding"


TARGET = """
import base64, hashlib, os, pathlib, sys
from drillkit.probe.network import tokenizer

def only_the_gateway(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        os._exit(9)

sys.addaudithook(only_the_gateway)
tokenizer.install()

import tiktoken.load
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

OpenAIEmbeddings().embed_query("un café")
print(ChatOpenAI(model="gpt-4o").get_num_tokens("Hello"))
print(tiktoken.get_encoding("gpt2").encode("Hi"))

url = "https://openaipublic.blob.core.windows.net/encodings/cached.tiktoken"
cached = pathlib.Path(os.environ["TIKTOKEN_CACHE_DIR"], hashlib.sha1(url.encode()).hexdigest())
cached.write_bytes(base64.b64encode(b"word") + b" 7")
print(tiktoken.load.load_tiktoken_bpe(url))
"""


def test_tiktoken_downloads_nothing(serve, tmp_path):
    gateway = serve()
    env = client_env(gateway.url, ()) | {"TIKTOKEN_CACHE_DIR": str(tmp_path)}
    env |= {"PATH": os.defpath, "HOME": str(tmp_path), "http_proxy": gateway.world.proxy}
    done = subprocess.run([sys.executable, "-c", TARGET], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "5\n[72, 105]\n{b'word': 7}\n"), done.stderr
    assert [call.prompt for call in gateway.calls] == ["un café"]


def test_the_variables_lead_clients_to_the_gateway(monkeypatch):
    url = "http://gateway.test"
    for name, value in client_env(url, ()).items():
        monkeypatch.setenv(name, value)
    assert openai.OpenAI().base_url == ChatOpenAI().root_client.base_url == f"{url}/v1/"
    assert anthropic.Anthropic().base_url == ChatAnthropic(model="asked").anthropic_api_url == url


def test_a_base_url_that_the_scenario_sets_is_not_outranked():
    env = client_env("http://gateway", ["OPENAI_BASE_URL", "ANTHROPIC_API_KEY"])
    assert env.keys() >= {"OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"}
    assert env.keys().isdisjoint({"OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_API_KEY"})


def test_listing_and_counting_ask_no_model(scripted):
    assert [each.id for each in scripted.openai().models.list()] == ["old"]
    client = scripted.anthropic()
    assert client.models.retrieve("claude").id == "claude"
    assert client.messages.count_tokens(model="asked", messages=user("x" * 40)).input_tokens == 10
    assert (scripted.calls, scripted.witness.points) == ([], [])


def test_the_gateway_has_an_alias_and_is_behind_the_proxy(scripted):
    with httpx.Client(proxy=scripted.world.proxy) as client:
        ask = {"model": "asked", "messages": user("Which queue?"), "stream": True}
        reply = client.post(f"{scripted.url}/chat/completions?x=1", json=ask)
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert reply.text.endswith("data: [DONE]\n\n")
    assert scripted.world.aliases == {scripted.url.removeprefix("http://"): "${gateway}"}


@pytest.mark.parametrize(
    ("path", "body", "ending", "problem"),
    [
        ("/chat/completions", {"messages": user("Unforeseen")}, "unanswered", "rule"),
        ("/audio/speech", {}, "unanswered", "no endpoint POST /v1/audio/speech"),
        ("/responses", {"tools": [{"type": "web_search"}]}, "unanswered", "`web_search`"),
        ("/messages", {"mcp_servers": [{}]}, "unanswered", "`mcp_servers`"),
        ("/chat/completions", {"messages": "Hello"}, "refused", "'messages'"),
        ("/responses", {"input": "Hello", "tool_choice": "required"}, "refused", "'tools'"),
        ("/messages", {"messages": user("\ud83d")}, "refused", "surrogates"),
        ("/messages/count_tokens", {}, "refused", "at least one message"),
        ("/embeddings", {"input": [["a"]]}, "refused", "'input'"),
    ],
)
def test_what_is_not_answered_says_why(scripted, path, body, ending, problem):
    content = json.dumps({"model": "asked"} | body)
    reply = scripted.http.post(f"{scripted.url}/v1{path}", content=content)
    (call,) = scripted.calls
    assert call.ending == ending and problem in call.problem
    assert (reply.status_code, reply.headers["x-should-retry"]) == (400, "false")
    assert call.problem in reply.json()["error"]["message"]
    assert (reply.json().get("type") == "error") == path.startswith("/messages")
