"""The providers' own addresses, which the gateway answers unasked."""

import ssl

import httpx
import pytest
from gateway_fixtures import serving

from drillkit.scenario.hosts import claims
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


def test_each_providers_address_leads_to_the_gateway(gateway):
    asks = {f"https://{base}/chat/completions": CHAT for base in COMPATIBLE} | {
        "https://api.anthropic.com/v1/messages": CHAT,
        "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent": GEMINI,
        "https://bedrock-runtime.eu-west-3.amazonaws.com/model/m/converse": BEDROCK,
        "http://127.0.0.1:11434/api/chat": CHAT,
        "http://localhost:11434/v1/chat/completions": CHAT,
    }
    roots = ssl.create_default_context(cadata=gateway.world.site.authority.certificate.decode())
    with httpx.Client(proxy=gateway.world.proxy, verify=roots, trust_env=False) as client:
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
    ],
)
def test_what_a_scenario_says_of_a_host_comes_first(keys, host, owners):
    scenario = Scenario(name="t", target={"command": "x"}, **keys)
    assert {each.service for each in claims(scenario) if each.host == host} == owners


def test_gemini_streams_an_array_unless_events_are_asked_for(gateway):
    url = f"{gateway.url}/v1beta/models/m:"
    whole = gateway.http.post(f"{url}generateContent", json=GEMINI).json()
    parts = gateway.http.post(f"{url}streamGenerateContent", json=GEMINI).json()
    said, *pieces = (x["candidates"][0]["content"]["parts"][0]["text"] for x in (whole, *parts))
    assert len(pieces) > 1 and "".join(pieces) == said
