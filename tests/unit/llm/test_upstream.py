"""Calls to an upstream: keys, retries, limits and failures."""

import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest
from aiohttp import web
from asking import ask, asking, embed, sources_in
from upstreams import error, upstream

from drillkit.llm.conversation import Unanswered
from drillkit.llm.recording.upstream import ATTEMPTS, Upstream, proxy_for
from drillkit.scenario.keys.models import Model

KEY = "a key for tests"


def in_turn(*replies):
    left = iter(replies)
    return lambda body: next(left)


def post(url, waits, **model):
    """Notes each wait in `waits` and does not sit it out."""

    async def note(seconds):
        waits.append(seconds)

    caller = Upstream("m", Model(upstream=url, **model), sleep=note)
    return asyncio.run(caller.post("/chat/completions", lambda key: {}, {"model": "m"}, dict))


def test_the_request_carries_the_scenarios_name_parameters_and_key(monkeypatch):
    monkeypatch.setenv("DRILL_KEY", KEY)
    model = {"name": "large", "parameters": {"seed": 7}, "key_env": "DRILL_KEY"}
    with upstream(lambda body: "billing") as provider:
        said = ask("Which queue?", upstream=provider.url, **model)
    [request] = provider.requests
    messages = [{"role": "user", "content": "Which queue?"}]
    assert request.path == "/v1/chat/completions"
    assert request.body == {"model": "large", "seed": 7, "messages": messages}
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert (said.answer.text, said.answer.input_tokens) == ("billing", 20)


def test_the_upstream_may_speak_another_api():
    reply = {"content": [{"type": "text", "text": "billing"}], "stop_reason": "end_turn"}
    with upstream(lambda body: web.json_response(reply)) as provider:
        said = ask("Which queue?", upstream=provider.url, api="messages")
    assert (provider.requests[0].path, said.answer.text) == ("/v1/messages", "billing")


def test_no_key_is_sent_unless_the_scenario_names_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with upstream(lambda body: "ok") as provider:
        ask("Go", upstream=provider.url)
    assert KEY not in str(provider.requests)


@pytest.mark.parametrize(("key", "problem"), [("", "is not set"), ("two\nlines", "holds char")])
def test_only_a_miss_needs_the_key(tmp_path, monkeypatch, key, problem):
    monkeypatch.setenv("DRILL_KEY", key)
    with upstream(lambda body: "ok") as provider:
        model = {"upstream": provider.url, "cassette": "tape"}
        ask("Old", sources_in(tmp_path), **model)
        assert ask("Old", sources_in(tmp_path), key_env="DRILL_KEY", **model).source == "cassette"
        with pytest.raises(Unanswered, match=f"DRILL_KEY, which {problem}"):
            ask("New", sources_in(tmp_path), key_env="DRILL_KEY", **model)
    assert provider.calls == 1


def test_a_redirect_is_not_followed():
    with upstream(lambda body: "ok") as elsewhere:
        moved = error(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        with upstream(in_turn(moved)) as provider, pytest.raises(Unanswered, match="answered 307"):
            ask("Go", upstream=provider.url)
    assert elsewhere.calls == 0


def test_a_proxy_is_for_other_hosts_only(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("no_proxy", "inside.test")
    assert proxy_for("https://models.test/v1") == "http://proxy.test:3128"
    for host in ("127.0.0.1:8081", "[::1]", "localhost", "inside.test"):
        assert proxy_for(f"https://{host}/v1") is None


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_fault_in_the_setup_is_unanswered_and_neither_retried_nor_recorded(
    tmp_path, monkeypatch, status
):
    monkeypatch.setenv("DRILL_KEY", KEY)
    with (
        upstream(lambda body: error(status, f"No: {KEY}")) as provider,
        pytest.raises(Unanswered, match=f"answered {status}") as unanswered,
    ):
        ask("Go", sources_in(spare=tmp_path), upstream=provider.url, key_env="DRILL_KEY")
    assert KEY not in str(unanswered.value)
    assert (provider.calls, list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize("text", ["<html>", "[]", "{}", '{"data": [{"embedding": [null]}]}'])
def test_a_reply_that_makes_no_sense_is_unanswered(text):
    with (
        upstream(lambda body: web.Response(text=text)) as provider,
        pytest.raises(Unanswered, match="cannot be read"),
    ):
        ask("Go", upstream=provider.url)
        with pytest.raises(Unanswered, match="cannot be read"):
            embed(["Go"], upstream=provider.url)


def test_retries_honour_retry_after():
    in_a_minute, waits = formatdate(time.time() + 60, usegmt=True), []
    replies = [
        error(429, headers={"Retry-After": "7"}),
        error(503, headers={"Retry-After": in_a_minute}),
        error(409, headers={"Retry-After": "soon"}),
    ]
    with upstream(in_turn(*replies, "ok")) as provider:
        assert "choices" in post(provider.url, waits)
    assert waits == [7, pytest.approx(55, abs=5), pytest.approx(2, abs=0.5)]


def test_an_absurd_wait_is_not_sat_out():
    waits = []
    with (
        upstream(lambda body: error(429, "quota", headers={"Retry-After": "86400"})) as provider,
        pytest.raises(Unanswered, match=r"wait of 86400 s.*quota"),
    ):
        post(provider.url, waits)
    assert (provider.calls, waits) == (1, [])


def test_what_still_fails_is_unanswered_with_its_cause():
    with (
        upstream(lambda body: error(500, "overloaded")) as provider,
        pytest.raises(Unanswered, match="answered 500: overloaded"),
    ):
        post(provider.url, [])
    assert provider.calls == ATTEMPTS


def test_a_refused_connection_is_retried():
    waits = []
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(Unanswered, match="did not answer: Cannot connect"):
            post(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", waits)
    assert len(waits) == ATTEMPTS - 1


def test_max_calls_counts_retries_and_leaves_recordings_usable():
    sources = sources_in()
    busy = [error(429, headers={"Retry-After": "0"}) for _ in range(2)]
    with upstream(in_turn("ok", *busy)) as provider:
        model = {"upstream": provider.url, "max_calls": 3}
        ask("First", sources, **model)
        for text in ("Second", "Third"):
            with pytest.raises(Unanswered, match="max_calls"):
                ask(text, sources, **model)
        assert ask("First", sources, **model).answer.text == "ok"
    assert provider.calls == sources.upstream_calls == 3


def test_benches_that_ask_at_once_pay_once_and_each_get_their_own_ids():
    orders = [f"order 3f9a2c1b7{number}" for number in range(8)]

    async def all_at_once(url):
        sources = sources_in()
        return await asyncio.gather(*(asking(sources, text, upstream=url) for text in orders))

    with upstream(lambda body: body["messages"][0]["content"]) as provider:
        said = asyncio.run(all_at_once(provider.url))
    assert provider.calls == 1
    assert [each.answer.text for each in said] == orders
    assert [each.source for each in said] == ["upstream", *["cassette"] * 7]


@pytest.fixture
def slow():
    """An upstream, an event for a request's arrival, and one that lets it answer."""
    arrived, go_on = threading.Event(), threading.Event()

    def respond(body):
        arrived.set()
        go_on.wait(30)
        return "ok"

    with upstream(respond) as provider:
        yield provider, arrived, go_on
        go_on.set()


def test_a_call_outlives_the_life_that_made_it(slow):
    provider, arrived, go_on = slow

    async def kill_and_ask_again():
        sources = sources_in()
        killed = asyncio.create_task(asking(sources, "Go", upstream=provider.url))
        await asyncio.to_thread(arrived.wait, 30)
        killed.cancel()
        await asyncio.wait([killed])
        go_on.set()
        return await asking(sources, "Go", upstream=provider.url)

    said = asyncio.run(kill_and_ask_again())
    assert (said.answer.text, said.source, provider.calls) == ("ok", "cassette", 1)


def test_closing_does_not_wait_for_a_call(slow):
    provider, arrived, _ = slow

    async def close_meanwhile():
        sources = sources_in()
        waiting = asyncio.create_task(asking(sources, "Go", upstream=provider.url))
        await asyncio.to_thread(arrived.wait, 30)
        await sources.aclose()
        await asyncio.wait([waiting])
        return waiting.cancelled()

    assert asyncio.run(close_meanwhile())
