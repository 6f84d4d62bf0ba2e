"""Gemini, Bedrock, Ollama and Azure through LangChain, as servers and as upstreams."""

import threading
from typing import Literal

import pytest
from gateway_fixtures import SCRIPT
from langchain.agents import create_agent
from langchain_aws import ChatBedrockConverse
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI, GoogleGenerativeAIEmbeddings
from langchain_ollama import ChatOllama, OllamaEmbeddings
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from model_clients import bedrock, refund, scripted, serve, swap
from pydantic import BaseModel, Field

__all__ = ["scripted", "serve"]

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
MODELS = {
    "gemini": lambda **x: ChatGoogleGenerativeAI(model="gemini-3-flash", max_retries=1, **x),
    "bedrock": lambda **x: ChatBedrockConverse(
        model=CLAUDE, client=bedrock(), bedrock_client=object(), **x
    ),
    "ollama": lambda **x: ChatOllama(model="qwen3:8b", **x),
    "azure": lambda **x: AzureChatOpenAI(azure_deployment="large", max_retries=0, **x),
    "azure-responses": lambda **x: MODELS["azure"](use_responses_api=True, **x),
}
THINKING = {
    "gemini": {"include_thoughts": True},
    "bedrock": {"additional_model_request_fields": {"thinking": {"type": "enabled"}}},
    "azure-responses": {"reasoning": {"effort": "low"}},
}
BASES = {"chat": "/v1", "gemini": "/v1beta", "bedrock": "", "ollama": ""} | dict.fromkeys(
    ("azure", "azure-responses"), "/openai"
)
each_api = pytest.mark.parametrize("api", MODELS)
streamed_or_not = pytest.mark.parametrize("streaming", [False, True])


class Ticket(BaseModel):
    queue: Literal["billing", "sales"]
    tags: list[str] = Field(min_length=2)
    cents: int
    note: str | None


class Amount(BaseModel):
    cents: int


def ask(model, thread, streaming=False):
    if not streaming:
        return model.invoke(thread)
    first, *rest = model.stream(thread)
    assert rest
    return sum(rest, first)


def with_results(question, reply):
    results = [ToolMessage("refunded", tool_call_id=call["id"]) for call in reply.tool_calls]
    return [HumanMessage(question), reply, *results]


@each_api
@streamed_or_not
def test_text_and_its_usage(scripted, api, streaming):
    reply = ask(MODELS[api](), [("system", "Be brief."), ("user", "Which queue?")], streaming)
    assert reply.text == "The billing queue, naturellement ✓"
    (call,) = scripted.calls
    assert reply.usage_metadata["total_tokens"] == call.tokens > 0
    assert call.prompt == "Which queue?" and call.instructions


@each_api
@streamed_or_not
def test_a_model_that_is_asked_again_gives_its_calls_new_ids(scripted, api, streaming):
    model = MODELS[api]().bind_tools([refund])
    replies = [ask(model, "Refund both parcels.", streaming) for _ in range(2)]
    calls = [call for reply in replies for call in reply.tool_calls]
    assert [call["args"] for call in calls] == [{"cents": 4100}, {"cents": 900}] * 2
    assert len({call["id"] for call in calls}) == 4
    for reply in replies:
        assert ask(model, with_results("Refund both parcels.", reply), streaming).text == "Done."
    assert scripted.calls[2].question == scripted.calls[3].question


@each_api
def test_the_built_in_model_ends_an_agent_and_fills_a_schema(serve, api):
    serve()
    done = create_agent(MODELS[api](), [refund]).invoke({"messages": "It came back."})
    assert [each.type for each in done["messages"]] == ["human", "ai", "tool", "ai"]
    assert done["messages"][2].status == "success"
    for method in ("json_schema", "function_calling"):
        model = MODELS[api]().with_structured_output(Ticket, method=method)
        assert isinstance(model.invoke("Sort this."), Ticket)


@each_api
def test_a_stream_that_a_kill_cuts_raises(scripted, api):
    scripted.new_trial("streaming:node:chat")
    killer = threading.Thread(
        target=lambda: scripted.witness.aim_reached.wait(30) and scripted.kill()
    )
    killer.start()
    with pytest.raises(Exception, match=r"(?i)incomplete|prematurely|connection"):
        ask(MODELS[api]().bind_tools([refund]), "Refund both parcels.", streaming=True)
    killer.join()
    assert scripted.witness.is_doomed


@each_api
def test_the_new_model_goes_on_with_the_old_ones_thread(serve, api):
    gateway, resume = swap(serve)
    begun = MODELS[api](**THINKING.get(api, {})).bind_tools([refund]).invoke("It came back.")
    resume()
    model = MODELS[api](**THINKING.get(api, {})).bind_tools([refund])
    assert model.invoke(with_results("It came back.", begun)).text == "Done."
    assert [call.model for call in gateway.calls] == ["old", "new"]


@streamed_or_not
@pytest.mark.parametrize(
    ("api", "words"),
    [
        ("gemini", "Corrupted thought signature"),
        ("bedrock", "ValidationException.*Invalid `signature`"),
        ("azure-responses", "not found"),
    ],
)
def test_another_signers_thoughts_are_refused_after_a_swap(serve, api, words, streaming):
    gateway, resume = swap(serve, new={"profile": {"signer": "another"}})
    begun = ask(MODELS[api](**THINKING[api]).bind_tools([refund]), "It came back.", streaming)
    resume()
    with pytest.raises(Exception, match=words):
        MODELS[api]().bind_tools([refund]).invoke(with_results("It came back.", begun))
    assert "profile.foreign_thinking" in gateway.calls[-1].problem


@each_api
def test_a_thread_that_openai_began_goes_on_at_another_provider(serve, api):
    gateway, resume = swap(serve)
    begun = ChatOpenAI().bind_tools([refund]).invoke("Refund both parcels.")
    resume()
    model = MODELS[api]().bind_tools([refund])
    thread = with_results("Refund both parcels.", begun)
    assert model.invoke(thread).text == "Done."
    if api == "ollama":
        assert model.invoke(thread[:-1]).text == "Done."
        return
    with pytest.raises(Exception, match=r"function response parts|toolResult|tool_call_id|No tool"):
        model.invoke(thread[:-1])
    assert "profile.unpaired_calls" in gateway.calls[-1].problem


@pytest.mark.parametrize("api", ["gemini", "bedrock", "azure"])
def test_a_thread_that_is_too_long_is_known_for_that(serve, api):
    serve(models={"m": {"profile": {"context_tokens": 5}}})
    with pytest.raises(ContextOverflowError):
        MODELS[api]().invoke("word " * 10)


@pytest.mark.parametrize(
    ("api", "upstream_api"),
    [pair for api in MODELS for pair in ((api, api), (api, "chat"), ("chat", api))],
)
def test_an_agent_runs_against_an_upstream(serve, api, upstream_api):
    provider = serve(models={"real": {"script": SCRIPT}})
    served = {"upstream": provider.url + BASES[upstream_api], "api": upstream_api}
    gateway = serve(models={"m": served | {"name": "gemini-3-pro"}})
    options = THINKING.get(api, {}) if api == upstream_api else {}
    model = ChatOpenAI(model="gpt-4o") if api == "chat" else MODELS[api](**options)
    agent = create_agent(model, [refund], system_prompt="Be brief.")
    done = agent.invoke({"messages": "Refund both parcels."})["messages"]
    assert [each.text for each in done[2:]] == ["refunded 4100", "refunded 900", "Done."]
    amount = model.with_structured_output(Amount, method="json_schema").invoke("How much?")
    assert amount == Amount(cents=2500)
    assert [(x.asked_for, x.ending) for x in provider.calls] == [("gemini-3-pro", "answered")] * 3
    assert [x.tokens for x in gateway.calls] == [x.tokens for x in provider.calls]


@pytest.mark.parametrize("upstream_api", ["chat", "gemini", "ollama", "azure"])
def test_embeddings_come_from_an_upstream_of_any_api(serve, upstream_api):
    provider = serve()
    expected = OllamaEmbeddings(model="small", dimensions=8).embed_documents(["tea", "café"])
    served = {"upstream": provider.url + BASES[upstream_api], "api": upstream_api}
    serve(embeddings={"e": served | {"dimensions": 8}})
    embedder = GoogleGenerativeAIEmbeddings(model="gemini-embedding-001")
    assert embedder.embed_documents(["tea", "café"]) == [pytest.approx(x) for x in expected]
    assert embedder.embed_query("tea") == pytest.approx(expected[0])
    assert [call.asked_for for call in provider.calls] == ["small", "gemini-embedding-001"]
