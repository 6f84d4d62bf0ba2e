"""The providers' own SDKs against the gateway."""

import json
from decimal import Decimal

import anthropic
import ollama
import openai
import pytest
from aiohttp import web
from gateway_fixtures import CENTS, SCRIPT
from google import genai
from google.genai import errors, types
from model_clients import bedrock, refund, scripted, serve, swap
from pydantic import BaseModel, Field
from upstreams import upstream

__all__ = ["scripted", "serve"]

BY_HAND = {"tools": [refund], "automatic_function_calling": {"disable": True}}
TOOL_CONFIG = {"tools": [{"toolSpec": {"name": "refund", "inputSchema": {"json": CENTS}}}]}
ARN = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0"


class Line(BaseModel):
    count: int = Field(ge=1, le=5)
    note: str | None


class Order(BaseModel):
    lines: list[Line] = Field(min_length=2)


class Price(BaseModel):
    amount: Decimal


def user(text):
    return [{"role": "user", "content": text}]


def result_for(call):
    return types.Part.from_function_response(name=call.name, response={"result": "refunded"})


@pytest.mark.parametrize("model", ["gemini-2.0-flash", "gemini-2.5-flash", "gemini-3-pro"])
def test_gemini_calls_functions_by_itself(scripted, model):
    with genai.Client() as client:
        chat = client.chats.create(model=model, config={"tools": [refund]})
        assert chat.send_message("Refund both parcels.").text == "Done."
        streamed = [each.text or "" for each in chat.send_message_stream("It came back.")]
        assert "".join(streamed) == "Done."
        last = chat.send_message("Which queue?")
    assert last.usage_metadata.total_token_count == scripted.calls[-1].tokens
    assert [len(call.tool_calls) for call in scripted.calls] == [2, 0, 1, 0, 0]


def test_gemini_3_wants_its_signatures_back_within_a_turn(serve):
    gateway, resume = swap(serve)
    with genai.Client() as client:
        ask = {"model": "gemini-2.0-flash", "config": BY_HAND}
        begun = client.models.generate_content(contents="It came back.", **ask)
    resume()
    turn = begun.candidates[0].content
    thread = ["It came back.", turn, types.UserContent(result_for(begun.function_calls[0]))]
    with genai.Client() as client:
        ask["model"] = "gemini-3-pro"
        with pytest.raises(errors.ClientError, match=r"INVALID_ARGUMENT.*missing a thought_sig"):
            client.models.generate_content(contents=thread, **ask)
        later = [*thread, types.ModelContent("Done."), "Which queue?"]
        assert "billing" in client.models.generate_content(contents=later, **ask).text
        turn.parts[0].thought_signature = b"skip_thought_signature_validator"
        assert client.models.generate_content(contents=thread, **ask).text == "Done."
    assert [call.model for call in gateway.calls] == ["old", "new", "new", "new"]


def test_a_gemini_upstream_gets_its_own_signature_and_key(serve, monkeypatch):
    def respond(body):
        part = {"functionCall": {"name": "refund", "args": {}}, "thoughtSignature": "b3duIQ=="}
        return web.json_response({"candidates": [{"content": {"parts": [part]}}]})

    monkeypatch.setenv("DRILL_KEY", "a key for tests")
    with upstream(respond) as provider:
        serve(models={"m": {"upstream": provider.url, "key_env": "DRILL_KEY"}})
        with genai.Client() as client:
            chat = client.chats.create(model="gemini-3-pro", config=BY_HAND)
            (part,) = chat.send_message("It came back.").parts
            chat.send_message(result_for(part.function_call))
    last = provider.requests[-1]
    assert part.thought_signature != b"own!"
    assert last.body["contents"][1]["parts"][0]["thoughtSignature"] == "b3duIQ=="
    assert last.path == "/v1/models/gemini-3-pro:generateContent"
    assert last.headers["x-goog-api-key"] == "a key for tests"


def test_geminis_schemas_candidates_counts_and_lists(serve):
    gateway = serve()
    with genai.Client() as client:
        config = {"response_mime_type": "application/json", "response_schema": Order}
        reply = client.models.generate_content(model="m", contents="Order.", config=config)
        assert isinstance(reply.parsed, Order)
        reply = client.models.generate_content(
            model="m", contents="Hi", config={"candidate_count": 2}
        )
        assert [each.index for each in reply.candidates] == [0, 1]
        assert client.models.count_tokens(model="m", contents="x" * 40).total_tokens == 10
        assert [each.name for each in client.models.list()] == ["models/built-in"]
        assert client.models.get(model="any").name == "models/any"
        size = {"output_dimensionality": 8}
        embedded = client.models.embed_content(model="e", contents=["a", "b"], config=size)
        assert [len(each.values) for each in embedded.embeddings] == [8, 8]
        search = {"tools": [{"google_search": {}}]}
        reply = client.models.generate_content(model="m", contents="Who won?", config=search)
        (support,) = (sources := reply.candidates[0].grounding_metadata).grounding_supports
        assert sources.grounding_chunks[support.grounding_chunk_indices[0]].web.uri
        assert support.segment.end_index == len(reply.text)
        with pytest.raises(errors.ClientError, match="codeExecution"):
            search = {"tools": [{"code_execution": {}}]}
            client.models.generate_content(model="m", contents="Hi", config=search)
    assert gateway.calls[-1].ending == "unanswered"


def test_bedrock_converses_and_streams(scripted):
    client = bedrock()
    thread = [{"role": "user", "content": [{"text": "It came back."}]}]
    reply = client.converse(modelId=ARN, messages=thread, toolConfig=TOOL_CONFIG)
    use = reply["output"]["message"]["content"][0]["toolUse"]
    assert (reply["stopReason"], use["input"]) == ("tool_use", {"cents": 2500})
    result = {"toolUseId": use["toolUseId"], "content": [{"json": {"status": "refunded"}}]}
    thread += [reply["output"]["message"], {"role": "user", "content": [{"toolResult": result}]}]
    events = [
        *client.converse_stream(modelId=ARN, messages=thread, toolConfig=TOOL_CONFIG)["stream"]
    ]
    deltas = [x["contentBlockDelta"]["delta"]["text"] for x in events if "contentBlockDelta" in x]
    assert len(deltas) > 1 and "".join(deltas) == "Done."
    assert events[-1]["metadata"]["usage"]["totalTokens"] == scripted.calls[-1].tokens
    assert {call.asked_for for call in scripted.calls} == {ARN}

    with pytest.raises(client.exceptions.ValidationException, match="toolConfig field must be"):
        client.converse(modelId=ARN, messages=thread)
    use["toolUseId"] = result["toolUseId"] = "call|1"
    with pytest.raises(client.exceptions.ValidationException, match="should match pattern"):
        client.converse(modelId=ARN, messages=thread, toolConfig=TOOL_CONFIG)


def test_a_bedrock_upstream_gets_a_bearer_key_and_not_the_targets_signature(serve, monkeypatch):
    monkeypatch.setenv("DRILL_KEY", "a key for tests")
    said = {"output": {"message": {"content": [{"text": "Hi"}]}}, "stopReason": "max_tokens"}
    thread = [{"role": "user", "content": [{"text": "Hello"}]}]
    with upstream(lambda body: web.json_response(said)) as provider:
        serve(models={"m": {"upstream": provider.url, "key_env": "DRILL_KEY"}})
        reply = bedrock().converse(modelId=ARN, messages=thread)
    (request,) = provider.requests
    assert (reply["output"]["message"]["content"], reply["stopReason"]) == (
        [{"text": "Hi"}],
        "max_tokens",
    )
    assert (request.path, request.body) == (f"/v1/model/{ARN}/converse", {"messages": thread})
    assert request.headers["Authorization"] == "Bearer a key for tests"


def test_ollama_chats_with_tools_and_thinks(scripted):
    client, thread = ollama.Client(), user("Refund both parcels.")
    reply = client.chat("qwen3", thread, tools=[refund], think=True)
    assert reply.message.thinking and len(reply.message.tool_calls) == 2
    thread += [reply.message, *[{"role": "tool", "tool_name": "refund", "content": "refunded"}] * 2]
    *parts, last = client.chat("qwen3", thread, tools=[refund], stream=True)
    assert "".join(each.message.content for each in [*parts, last]) == "Done."
    assert last.done and last.prompt_eval_count + last.eval_count == scripted.calls[-1].tokens
    with pytest.raises(ollama.ResponseError, match=r"^drillkit: .*rule"):
        client.chat("qwen3", user("Unforeseen"))


def test_ollama_generates_and_goes_on_from_a_context(serve):
    with upstream(lambda body: "Noted.") as provider:
        serve(models={"m": {"upstream": provider.url, "api": "chat"}})
        client = ollama.Client()
        first = client.generate("qwen3", "One", system="Be brief.", options={"num_predict": 9})
        parts = list(client.generate("qwen3", "Two", context=first.context, stream=True))
    assert first.response == "".join(each.response for each in parts) == "Noted."
    said = [each["content"] for each in provider.requests[1].body["messages"]]
    assert said == ["Be brief.", "One", "Noted.", "Two"]
    assert provider.requests[0].body["max_completion_tokens"] == 9


def test_ollamas_schemas_embeddings_and_catalogue(serve):
    def restock(count: int | float, shelf: str | None = None):
        """Restock."""

    gateway = serve(models={"m": {"name": "qwen3"}})
    client = ollama.Client()
    assert [each.model for each in client.list().models] == ["qwen3:latest"]
    assert "tools" in client.show("any").capabilities and client.pull("any").status == "success"
    assert gateway.calls == []
    Order.model_validate_json(
        client.generate("m", "Order.", format=Order.model_json_schema()).response
    )
    assert isinstance(json.loads(client.chat("m", user("Hi"), format="json").message.content), dict)
    (call,) = client.chat("m", user("Hi"), tools=[restock]).message.tool_calls
    assert isinstance(call.function.arguments["count"], int | float)
    assert client.embed("e", ["tea"]).embeddings == [client.embeddings("e", "tea").embedding]


def test_azure_serves_deployments(scripted):
    client = openai.AzureOpenAI(api_key="none", azure_deployment="large")
    said = client.chat.completions.create(model="x", messages=user("Which queue?"))
    first = client.responses.create(model="small", input="Which queue?")
    then = client.responses.create(model="small", input="How much?", previous_response_id=first.id)
    assert said.choices[0].message.content == first.output_text
    assert json.loads(then.output_text) == {"cents": 2500}
    assert (
        len(client.embeddings.create(model="x", input="tea", dimensions=8).data[0].embedding) == 8
    )
    assert [call.asked_for for call in scripted.calls] == ["large", "small", "small", "large"]
    assert [each.id for each in client.models.list()] == ["old"]


def test_an_azure_upstream_gets_the_targets_api_version(serve):
    with upstream(lambda body: "Hi") as provider:
        serve(models={"m": {"upstream": provider.url}})
        client = openai.AzureOpenAI(api_key="none", api_version="2024-06-01")
        client.chat.completions.create(model="large", messages=user("Hello"))
    (request,) = provider.requests
    assert request.path == "/v1/deployments/large/chat/completions"
    assert request.query == {"api-version": "2024-06-01"}


@pytest.mark.parametrize("has_upstream", [False, True])
def test_anthropics_tool_runner_keeps_its_thread(serve, has_upstream):
    provider = serve(models={"m": {"script": SCRIPT}})
    if has_upstream:
        serve(models={"m": {"upstream": f"{provider.url}/v1"}})
    runner = anthropic.Anthropic().beta.messages.tool_runner(
        model="m",
        max_tokens=99,
        system="Be brief.",
        tools=[anthropic.beta_tool(refund)],
        messages=user("It came back."),
    )
    assert runner.until_done().content[0].text == "Done."
    first, second = provider.calls
    assert (first.instructions, first.tools) == (second.instructions, second.tools) != ("", "")


def test_anthropics_thread_outlasts_a_kill_and_is_sent_again_if_unknown(serve):
    with upstream(lambda body: "Noted.") as provider:
        gateway = serve(models={"m": {"upstream": provider.url, "api": "chat"}})
        thread = anthropic.Anthropic().beta.messages.thread(model="m", max_tokens=99)
        thread.send(*user("One"))
        gateway.new_life()
        thread.send(*user("Two"))
        assert [call.ending for call in gateway.calls] == ["answered"] * 2
        gateway.new_trial()
        thread.send(*user("Three"))
    assert [len(each.body["messages"]) for each in provider.requests] == [1, 3, 5]
    assert [call.ending for call in gateway.calls] == ["refused", "answered"]


def test_anthropics_betas_reach_its_upstream(serve):
    with upstream(lambda body: web.json_response({"content": []})) as provider:
        serve(models={"m": {"upstream": provider.url}})
        ask = {"model": "m", "max_tokens": 9, "messages": user("Hi"), "betas": ["one", "two"]}
        anthropic.Anthropic().beta.messages.create(**ask)
    (request,) = provider.requests
    assert request.headers["anthropic-beta"] == "one,two" and "x-api-key" not in request.headers


def test_replies_have_their_details(scripted):
    ask = {"model": "m", "max_tokens": 9, "messages": user("Which queue?")}
    reply = openai.OpenAI().chat.completions.create(**ask)
    assert "system_fingerprint" in reply.model_fields_set
    usage = reply.usage
    assert usage.prompt_tokens_details.cached_tokens == 0
    assert usage.completion_tokens_details.reasoning_tokens == 0
    usage = anthropic.Anthropic().messages.create(**ask).usage
    assert (usage.cache_read_input_tokens, usage.cache_creation_input_tokens) == (0, 0)


def test_an_unknown_previous_response_is_a_bad_request(scripted):
    with pytest.raises(openai.BadRequestError, match="not found") as caught:
        openai.OpenAI().responses.create(model="m", input="Hi", previous_response_id="resp_1")
    assert caught.value.code == "previous_response_not_found"


@pytest.mark.parametrize("shape", [Line, Price])
def test_the_built_in_models_values_pass_the_sdks_own_checks(serve, shape):
    serve()
    claude, gpt = anthropic.Anthropic(), openai.OpenAI()
    for number in range(20):
        ask = {"model": "m", "max_tokens": 99, "messages": user(f"Case {number}")}
        assert isinstance(claude.messages.parse(output_format=shape, **ask).parsed_output, shape)
        (choice,) = gpt.chat.completions.parse(response_format=shape, **ask).choices
        assert isinstance(choice.message.parsed, shape)
