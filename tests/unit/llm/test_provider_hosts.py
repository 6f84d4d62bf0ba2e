"""The providers' own addresses, which the gateway answers unasked."""

import ssl

import httpx
import pytest
from gateway_fixtures import serving

from drillkit.llm.environment import client_env
from drillkit.scenario.hosts import claims, suggestion_for
from drillkit.scenario.schema import Scenario

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
GEMINI = {"contents": [{"parts": [{"text": "Hello"}]}]}
BEDROCK = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
COMPATIBLE = (
    "api.openai.com/v1",
    "api.groq.com/openai/v1",
    "api.deepseek.com",
    "api.deepseek.com/beta",
    "openrouter.ai/api/v1",
    "api.mistral.ai/v1",
    "api.x.ai/v1",
    "api.together.xyz/v1",
    "api.fireworks.ai/inference/v1",
    "dashscope.aliyuncs.com/compatible-mode/v1",
    "generativelanguage.googleapis.com/v1beta/openai",
    "shop.openai.azure.com/openai/v1",
    "shop.openai.azure.com/openai/deployments/m",
)


@pytest.fixture
def gateway(tmp_path):
    with serving(tmp_path) as serve:
        yield serve()


def through_the_proxy(gateway):
    roots = ssl.create_default_context(cadata=gateway.world.site.authority.certificate.decode())
    return httpx.Client(proxy=gateway.world.proxy, verify=roots, trust_env=False)


def test_each_providers_address_leads_to_the_gateway(gateway):
    asks = {f"https://{base}/chat/completions": CHAT for base in COMPATIBLE} | {
        "https://api.anthropic.com/v1/messages": CHAT,
        "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent": GEMINI,
        "https://bedrock-runtime.eu-west-3.amazonaws.com/model/m/converse": BEDROCK,
        "http://127.0.0.1:11434/api/chat": CHAT,
        "http://localhost:11434/v1/chat/completions": CHAT,
    }
    with through_the_proxy(gateway) as client:
        statuses = {url: client.post(url, json=body).status_code for url, body in asks.items()}
    assert statuses == dict.fromkeys(asks, 200)
    assert [(x.asked_for, x.prompt) for x in gateway.calls] == [("m", "Hello")] * len(asks)


@pytest.mark.parametrize(
    ("keys", "host", "owners"),
    [
        ({}, "api.groq.com", {"gateway"}),
        ({"services": {"own": {"kind": "http", "hosts": "api.groq.com"}}}, "api.groq.com", {"own"}),
        ({"services": {"own": {"kind": "http", "hosts": "*.groq.com"}}}, "api.groq.com", set()),
        ({"services": {"own": {"kind": "http", "hosts": "127.0.0.1:11434"}}}, "localhost", set()),
        ({"expect_refused": "api.groq.com:443"}, "api.groq.com", set()),
        ({"expect_refused": "*.com"}, "api.groq.com", set()),
        ({"expect_refused": "127.0.0.1:11434"}, "localhost", set()),
        ({"expect_refused": "shop.openai.azure.com:443"}, "*.openai.azure.com", set()),
        ({"expect_refused": "localhost:4317"}, "localhost", {"gateway"}),
        ({"expect_refused": "shop.test"}, "*.openai.azure.com", {"gateway"}),
    ],
)
def test_what_a_scenario_says_of_a_host_comes_first(keys, host, owners):
    scenario = Scenario(name="t", target={"command": "x"}, **keys)
    assert {each.service for each in claims(scenario) if each.host == host} == owners


def test_only_openai_and_anthropic_have_variables_in_every_life():
    env = client_env("http://gateway.test", ())
    others = {name for name, value in env.items() if value.lower() not in ("true", "false", "1")}
    assert others == {
        *("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
        *("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    }


def test_ollama_on_another_machine_is_suggested_for_the_gateway():
    assert suggestion_for("gpu.test:11434") == ("gateway", "gpu.test:11434", {})


@pytest.mark.parametrize(
    "url",
    [
        "https://api.openai.com/v1/files",
        "https://api.openai.com/v1/fine_tuning/jobs",
        "https://api.openai.com/v1/threads/t/messages",
        "https://api.anthropic.com/v1/messages/batches",
        "https://generativelanguage.googleapis.com/upload/v1beta/files",
        "https://bedrock-runtime.us-east-1.amazonaws.com/async-invoke",
        "http://localhost:11434/api/push",
    ],
)
def test_a_write_to_a_provider_is_unanswered_and_its_key_is_not_kept(gateway, url):
    with through_the_proxy(gateway) as client:
        assert client.post(url, json=CHAT, params={"key": "hunter2"}).status_code == 400
    (call,) = gateway.calls
    assert call.ending == "unanswered" and "hunter2" not in repr(call)


def test_gemini_streams_an_array_unless_events_are_asked_for(gateway):
    url = f"{gateway.url}/v1beta/models/m:"
    whole = gateway.http.post(f"{url}generateContent", json=GEMINI).json()
    parts = gateway.http.post(f"{url}streamGenerateContent", json=GEMINI).json()
    said, *pieces = (x["candidates"][0]["content"]["parts"][0]["text"] for x in (whole, *parts))
    assert len(pieces) > 1 and "".join(pieces) == said
