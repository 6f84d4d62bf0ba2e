"""What the gateway refuses in a resumed thread, and how a scenario changes that."""

import re

import anthropic
import openai
import pytest
from gateway_fixtures import APIS, serving
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from drillkit.common.tokens import looks_random

CALLER = [{"call": {"name": "refund"}}]
ASK = HumanMessage("Refund it.")
each_api = pytest.mark.parametrize("api", APIS)


@pytest.fixture
def swap(tmp_path):
    """A gateway whose second life is served by a model with the profile `new`."""
    with serving(tmp_path) as serve:

        def swap(old=None, new=None):
            profiles = {"old": old or {}, "new": new or {}}
            models = {name: {"script": CALLER, "profile": each} for name, each in profiles.items()}
            gateway = serve(models=models, swap={"from": "old", "to": "new"})
            gateway.new_trial(swap="resume")
            return gateway

        yield swap


def calling(*ids):
    return AIMessage("", tool_calls=[{"name": "refund", "args": {}, "id": each} for each in ids])


def result(call_id):
    return ToolMessage("refunded", tool_call_id=call_id)


def problem(gateway, api, thread, thinking=False):
    """Why the thread is refused; empty if it is not."""
    try:
        gateway.langchain(api, thinking).invoke(thread)
    except (openai.APIStatusError, anthropic.APIStatusError):
        assert gateway.calls[-1].ending == "refused"
    return gateway.calls[-1].problem


def problem_after_swap(gateway, api, thinking=False):
    reply = gateway.langchain(api, thinking).invoke([ASK])
    thread = [ASK, reply, result(reply.tool_calls[0]["id"])]
    assert problem(gateway, api, thread, thinking) == ""
    gateway.new_life()
    return problem(gateway, api, thread, thinking)


@pytest.mark.parametrize(
    ("api", "no_result", "no_call"),
    [
        ("chat", "must be followed by tool messages", "must be a response to a preceding"),
        ("responses", "No tool output found for function call b", "No tool call found"),
        ("messages", "without `tool_result` blocks", "unexpected `tool_use_id`"),
    ],
)
def test_calls_and_results_must_pair_up(swap, api, no_result, no_call):
    gateway = swap(new={"unpaired_calls": "accept"})
    dangling, orphan = [ASK, calling("a", "b"), result("a"), ASK], [ASK, result("a")]
    assert problem(gateway, api, [ASK, calling("a", "b"), result("b"), result("a"), ASK]) == ""
    assert no_result in problem(gateway, api, dangling)
    assert no_call in problem(gateway, api, orphan)
    assert "profile.unpaired_calls on the model old" in gateway.calls[-1].problem
    gateway.new_life()
    assert problem(gateway, api, dangling) == problem(gateway, api, orphan) == ""


@each_api
def test_only_responses_take_a_late_result(swap, api):
    late = [ASK, calling("a"), ASK, AIMessage("Waiting."), result("a")]
    assert bool(problem(swap(), api, late)) == (api != "responses")


@pytest.mark.parametrize(
    ("provider", "style"),
    [
        ("openai", r"call_(\w{24})"),
        ("anthropic", r"toolu_(\w{24})"),
        ("mistral", r"(\w{9})"),
        ("kimi", r"functions\.refund:(\d+)"),
        ("lenient", r"call_(\w{24})"),
    ],
)
def test_ids_are_fresh_and_in_the_providers_style(swap, provider, style):
    model = swap(provider).langchain("chat")
    ids = {model.invoke([ASK]).tool_calls[0]["id"] for _ in range(3)}
    assert len(ids) == 3
    assert all(looks_random(re.fullmatch(style, each)[1]) for each in ids)


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ("kimi", "anthropic", True),
        ("kimi", "openai", False),
        ("openai", "anthropic", False),
        ("openai", "mistral", True),
        ("mistral", "mistral", False),
        ("openai", {"like": "mistral", "call_ids": ".+"}, False),
        ({"call_ids": ".{1,9}"}, {"call_ids": ".{1,9}"}, True),
    ],
)
def test_another_models_call_ids(swap, old, new, is_refused):
    assert ("should match pattern" in problem_after_swap(swap(old, new), "chat")) == is_refused


@pytest.mark.parametrize(("api", "is_refused"), [("chat", False), ("responses", True)])
def test_only_responses_limit_the_length_of_an_id(swap, api, is_refused):
    assert bool(problem(swap(), api, [ASK, calling("a" * 65), result("a" * 65)])) == is_refused


@pytest.mark.parametrize(
    ("api", "old", "new", "words"),
    [
        ("messages", None, None, ""),
        ("messages", None, {"signer": "other"}, "Invalid `signature`"),
        ("messages", "lenient", "anthropic", "Invalid `signature`"),
        ("messages", None, {"signer": "other", "foreign_thinking": "accept"}, ""),
        ("messages", None, "lenient", ""),
        ("responses", None, None, ""),
        ("responses", "anthropic", None, "Item with id 'rs_"),
        ("responses", "anthropic", {"foreign_thinking": "accept"}, ""),
    ],
)
def test_another_models_thinking(swap, api, old, new, words):
    found = problem_after_swap(swap(old, new), api, thinking=True)
    assert words in found and bool(found) == bool(words)


@pytest.mark.parametrize(("signature", "words"), [("", "Missing"), ("made-up", "Invalid")])
def test_thinking_that_no_model_signed(swap, signature, words):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": signature}
    thread = [ASK, AIMessage([thought, {"type": "text", "text": "Which?"}]), ASK]
    assert problem(swap(), "messages", thread).startswith(f"{words} `signature`")


@each_api
def test_a_long_context_is_refused_in_words_that_langchain_knows(swap, api):
    gateway = swap(new={"context_tokens": 100})
    assert problem(gateway, api, "word" * 101) == ""
    gateway.new_life()
    assert problem(gateway, api, "word" * 100) == ""
    with pytest.raises(ContextOverflowError, match="101 tokens > 100"):
        gateway.langchain(api).invoke("word" * 101)


def test_a_context_that_the_provider_may_trim_is_not_refused(swap):
    reply = swap({"context_tokens": 1}).post("/responses", input="Refund it.", truncation="auto")
    assert reply.status_code == 200
