"""Real model clients that find the gateway as those of a target with no probe do: by variables."""

import functools
import os

import boto3
import pytest
from gateway_fixtures import SCRIPT, serving

from drillkit.llm.environment import client_env

LOGINS = {
    **dict.fromkeys(("GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
    "AWS_DEFAULT_REGION": "us-east-1",
    "OPENAI_API_VERSION": "2025-04-01-preview",
}
ADDRESSES = (
    *("GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
    *("OLLAMA_HOST", "AZURE_OPENAI_ENDPOINT"),
)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A function from a scenario's keys to its gateway. Clients made later reach the newest."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with serving(tmp_path) as start:

        def serve(**keys):
            gateway = start(**keys)
            proxies = dict.fromkeys(("http_proxy", "https_proxy"), gateway.world.proxy)
            roots = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(tmp_path / "ca.pem"))
            (tmp_path / "ca.pem").write_bytes(gateway.world.site.authority.certificate)
            declared = LOGINS | dict.fromkeys(ADDRESSES, gateway.url)
            for name, value in (client_env(gateway.url, ()) | declared | proxies | roots).items():
                monkeypatch.setenv(name, value)
            return gateway

        monkeypatch.setenv("HOME", str(tmp_path))
        yield serve


@pytest.fixture
def scripted(serve):
    return serve(models={"old": {"script": SCRIPT}})


_aws_session = functools.cache(boto3.Session)  # slow to make


def bedrock():
    return _aws_session().client("bedrock-runtime")


def refund(cents: int) -> str:
    """Refund an order."""
    return f"refunded {cents}"


def swap(serve, old=None, new=None):
    """A gateway with two scripted models, and a function after which the new one serves."""
    models = {"old": {"script": SCRIPT} | (old or {}), "new": {"script": SCRIPT} | (new or {})}
    gateway = serve(models=models, swap={"from": "old", "to": "new"})
    gateway.new_trial(swap="resume")

    def resume():
        gateway.kill()
        gateway.new_life()

    return gateway, resume
