"""Model APIs that another package adds through entry points."""

import json

import pytest
from aiohttp import web
from gateway_fixtures import serving
from places import DATA
from upstreams import upstream

from drillkit import registry
from drillkit.common.errors import SetupError
from drillkit.llm.environment import client_env, is_client_variable
from drillkit.scenario.hosts import suggestion_for
from drillkit.scenario.keys.model_apis import installed
from drillkit.scenario.keys.models import Model

HELLO = {"lines": [{"by": "user", "text": "Hello"}]}
MESSAGES = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def install(monkeypatch):
    def forget():
        registry._entry_points.cache_clear()
        installed.cache_clear()

    def install(folder):
        monkeypatch.syspath_prepend(folder)
        forget()

    yield install
    forget()


@pytest.fixture
def serve(install, tmp_path, monkeypatch):
    install(DATA / "model_apis")
    monkeypatch.setenv("DRILL_KEY", "a key for tests")
    with serving(tmp_path) as serve:
        yield lambda **model: serve(models={"m": model})


def post(gateway, path, body):
    return gateway.http.post(gateway.url + path, json=body)


def test_the_path_names_the_model_and_whether_to_stream(serve):
    gateway = serve()
    whole, streamed = (post(gateway, f"/toy/small:{verb}", HELLO) for verb in ("say", "stream"))
    parts = [json.loads(line)["text"] for line in streamed.text.splitlines()]
    assert len(parts) > 1 and "".join(parts) == whole.json()["text"]
    assert streamed.headers["Content-Type"] == "application/x-ndjson"
    assert [(call.asked_for, call.source) for call in gateway.calls] == [("small", "built-in")] * 2
    assert gateway.witness.points[1:] == ["asked:node:chat#2", "streaming:node:chat#2"]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/toy/small:sing", HELLO, "no endpoint POST /toy/small:sing"),
        ("/toy/small:say", {"lines": [{"by": "user"}]}, "'text'"),
        ("/toy/small:say", {"lines": [{"by": "user", "text": "word" * 51}]}, "51 tokens > 50"),
    ],
)
def test_refusals_are_by_its_rules_and_in_its_form(serve, path, body, words):
    assert words in post(serve(), path, body).json()["message"]


def test_its_provider_is_a_profile_on_any_api(serve):
    reply = serve(profile="toyco").post("/responses", input="word" * 51)
    assert "51 tokens > 50" in reply.json()["error"]["message"]


def test_it_calls_an_upstream_for_a_client_of_another_api(serve):
    with upstream(lambda body: web.json_response({"text": "Hi"})) as provider:
        gateway = serve(upstream=provider.url, api="toy", name="a/b", key_env="DRILL_KEY")
        reply = gateway.post("/chat/completions", messages=MESSAGES, temperature=0.5)
    (request,) = provider.requests
    assert reply.json()["choices"][0]["message"]["content"] == "Hi"
    assert (request.path, request.headers["toy-key"]) == ("/v1/a/b:say", "a key for tests")
    assert request.body == HELLO | {"options": {"heat": 0.5}}


def test_its_client_is_served_by_an_upstream_of_another_api(serve):
    with upstream(lambda body: "Hi") as provider:
        gateway = serve(upstream=provider.url, api="chat")
        reply = post(gateway, "/toy/small:say", HELLO | {"options": {"heat": 0.5}})
        lossy = post(gateway, "/toy/small:say", HELLO | {"options": {"pitch": 3}})
    assert reply.json()["text"] == "Hi"
    assert [each.body for each in provider.requests] == [
        {"model": "small", "messages": MESSAGES, "temperature": 0.5}
    ]
    assert "`options.pitch` cannot be translated" in lossy.json()["message"]


def test_one_that_borrows_anothers_bodies_calls_its_own_upstream(serve):
    path = "/deployments/large/chat/completions"
    with upstream(lambda body: "Hi") as provider:
        gateway = serve(upstream=provider.url, key_env="DRILL_KEY")
        post(gateway, path, {"messages": MESSAGES, "logit_bias": {"5": 1}})
    (request,) = provider.requests
    assert (request.path, request.headers["api-key"]) == (f"/v1{path}", "a key for tests")
    assert request.body == {"model": "large", "messages": MESSAGES, "logit_bias": {"5": 1}}


def test_its_names_variables_and_hosts_are_known(install):
    assert suggestion_for("api.toy.test").name == "toy" and not is_client_variable("TOY_KEY")
    install(DATA / "model_apis")
    assert suggestion_for("api.toy.test").name == "gateway" and is_client_variable("TOY_KEY")
    assert client_env("http://gateway.test", ())["TOY_URL"] == "http://gateway.test/toy"
    choices = Model.model_json_schema()["properties"]["api"]["anyOf"][0]["enum"]
    assert choices[:3] + choices[-2:] == ["chat", "responses", "messages", "deployed", "toy"]


@pytest.mark.parametrize(
    ("module", "text", "words"),
    [
        ("no_declaration", "", "cannot load odd"),
        ("wrong_declaration", "MODEL_API = 3", "MODEL_API in wrong_declaration is not a ModelApi"),
    ],
)
def test_a_package_that_declares_no_api_is_a_setup_error(install, tmp_path, module, text, words):
    (info := tmp_path / "odd-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: odd\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[drillkit.model_apis]\nodd = {module}\n")
    (tmp_path / f"{module}.py").write_text(text)
    install(tmp_path)
    with pytest.raises(SetupError, match=words):
        Model(api="chat")
