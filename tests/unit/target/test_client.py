"""The client of a server target, against a server in the test's own process."""

import asyncio
import json
from urllib.parse import quote

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Listener

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.server import Server
from drillkit.scenario.load import project_for_mapping
from drillkit.target import client
from drillkit.target.events import events_in
from drillkit.target.exchange import LetDown

LOGIN = {"path": "/login", "form": {"user": "ann", "scope": ["a", "b"]}}
TOKEN = "t0ken-of-ann-" + "x" * 300


class Shop:
    """Its sessions are in memory. The first life dies in the middle of a job."""

    def __init__(self):
        self.seen, self.sessions, self.dies = [], set(), True

    async def answer(self, request):
        self.seen.append(request.path)
        return await getattr(self, request.path.split("/")[1])(request)

    async def register(self, request):
        return web.json_response({"id": "the-user"})

    async def login(self, request):
        assert [*(await request.post()).items()] == [
            ("user", "ann"),
            ("scope", "a"),
            ("scope", "b"),
        ]
        self.sessions.add(token := f"{TOKEN}{len(self.seen)}")
        reply = web.json_response({"grant": {"value": token}})
        reply.set_cookie("sid", token, secure=True, domain="localhost")
        return reply

    async def chat(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if (token or request.cookies.get("sid")) not in self.sessions:
            return web.json_response({"unknown": token}, status=401)
        if self.dies:
            request.transport.abort()
        return web.json_response({"id": "the-job"}, headers={"Location": "/echo/7?full=1"})

    async def stream(self, request):
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(request)
        await reply.write(b'data: {"run": 1}\n\nevent: metadata\ndata: {"run": 2}\n\n')
        await reply.write(b"event: %s\ndata: 5\n\n" % request.query.get("last", "end").encode())
        if self.dies:
            await self.has_captured.wait()
            request.transport.abort()
        return reply

    async def echo(self, request):
        return web.json_response({"asked": f"{request.method} {request.path_qs}"})

    async def status(self, request):
        answer = next((x for x in ("/echo/yes", "/echo/no") if x in self.seen), None)
        if self.dies:
            request.transport.abort()
        return web.json_response({"state": "done", "by": answer} if answer else {"state": "asking"})

    async def give(self, request):
        headers = [(name, x) for name, x in request.query.items() if name != "body"]
        return web.Response(text=request.query.get("body"), headers=headers)

    async def long(self, request):
        return web.Response(headers={"X-Long": "x" * 100_000})

    async def show(self, request):
        form = {**await request.post()}
        return web.json_response([request.headers.get("Cookie"), {**request.query}, form])

    async def moved(self, request):
        raise web.HTTPSeeOther(request.query["to"], text="moved")

    def activity(self):
        return 0

    def reach(self, point):
        self.seen.append(point.name)

    def forget_points(self):
        self.seen.append("ready for kills")

    async def wait_for_the_others(self):
        pass

    async def come_to_rest(self):
        await client.fall_quiet(self)


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setattr(client, "QUIET_SECONDS", 0)
    return Shop()


def outcome_of(shop, forgets=False, choices=None, **keys):
    async def lives():
        shop.client = client.Client(Server.model_validate(keys), {}, choices or {})
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", shop.answer)
        if shop.dies:
            async with Listener(app) as listener:
                with pytest.raises(LetDown, match="dropped the connection"):
                    await shop.client.see_through(listener.host, listener.port, shop)
            shop.dies, shop.sessions = False, set() if forgets else shop.sessions
        async with Listener(app) as listener:
            return await shop.client.see_through(listener.host, listener.port, shop)

    return asyncio.run(lives())


def test_setup_is_made_once_and_its_cookie_outlasts_a_kill(shop):
    keys = {"setup": [{"path": "/register"}, LOGIN], "start": {"path": "/chat"}}
    assert outcome_of(shop, **keys, outcome="/echo/${reply.id}") == {"asked": "GET /echo/the-job"}
    assert shop.seen == [
        *("/register", "/login", "ready for kills", "/chat"),
        *("/chat", "applied:-:target:POST:/chat", "/echo/the-job"),
    ]
    assert shop.client.credentials == shop.sessions


def test_a_client_that_was_forgotten_logs_in_again_but_does_not_register(shop):
    login = LOGIN | {"capture": {"grant": "grant.value"}, "login": True}
    keys = {"setup": [{"path": "/register"}, login], "start": {"path": "/chat"}}
    outcome = outcome_of(shop, forgets=True, headers={"Authorization": "Bearer ${grant}"}, **keys)
    assert outcome == {"id": "the-job"}
    assert shop.seen[3:7] == ["/chat", "/chat", "/login", "/chat"]


def test_a_refusal_names_the_key_for_a_login_and_holds_no_piece_of_the_token(shop):
    start = {"path": "/chat", "headers": {"authorization": "Bearer ${grant}"}}
    with pytest.raises(LetDown, match=r'401 {"unknown": "\[redacted\]"}.*`login: true`'):
        outcome_of(shop, True, setup=LOGIN | {"capture": {"grant": "grant.value"}}, start=start)


@pytest.mark.usefixtures("shop")
def test_a_path_chooses_among_the_approvals_that_fit_also_after_a_kill():
    def answered(choices):
        shop, states = Shop(), {"never": "other", "yes": "asking", "no": "asking"}
        approvals = [{"path": f"/echo/{x}", "when": {"state": y}} for x, y in states.items()]
        keys = {"outcome": {"path": "/status", "until": {"state": "done"}}, "approvals": approvals}
        outcome = outcome_of(shop, choices=choices, start={"path": "/register"}, **keys)
        return outcome["by"], shop.client.decisions

    usual, (decision,) = answered({})
    assert (usual, decision.options) == ("/echo/yes", ("3",))
    for key in (decision.key, decision.narrow_key):
        assert answered({key: "3"})[0] == "/echo/no"
    assert answered({decision.key: "1"})[0] == usual


def test_a_captured_header_can_be_the_next_address(shop):
    shop.dies = False
    start = {"path": "/chat", "capture": {"job": {"header": "location"}}}
    assert outcome_of(shop, setup=LOGIN, start=start, outcome="${job}") == {
        "asked": "GET /echo/7?full=1"
    }


def test_cookies_go_back_as_they_came_and_captured_text_stays_text(shop):
    shop.dies, text = False, "a&b=c/../d?e#f %41+${g}é"
    given = quote(json.dumps({"text": text}), safe="")
    setup = [
        {"path": f"/give?Set-Cookie=sid%3Da/b%3D&body={given}", "capture": {"text": "text"}},
        {"path": "/echo", "capture": {"sid": {"cookie": "sid"}}},
    ]
    start = {"path": "/show/${text}?q=${text}", "form": {"f": "${text}", "sid": "${sid}"}}
    assert outcome_of(shop, setup=setup, start=start, headers={"cookie": "own=1"}) == [
        "sid=a/b=; own=1",
        {"q": text},
        {"f": text, "sid": "a/b="},
    ]


def test_what_a_stream_gave_before_the_kill_is_used_to_recover(shop, monkeypatch):
    shop.has_captured, capture = asyncio.Event(), client.Exchange._capture
    monkeypatch.setattr(
        client.Exchange, "_capture", lambda *x: (capture(*x), shop.has_captured.set())
    )
    run = {"field": "data.run", "when": {"event": "metadata"}}
    start = {"path": "/stream", "capture": {"run": run}}
    outcome_of(shop, start=start, recover={"path": "/echo/${run}"})
    assert shop.seen == ["/stream", "/echo/2"]


@pytest.mark.parametrize(
    ("start", "outcome"),
    [
        ({"path": "/stream"}, None),
        ({"path": "/stream", "until": {"event": "end"}}, {"event": "end", "data": 5}),
        ({"path": "/moved?to=http://localhost:8000/echo"}, {"asked": "GET /echo"}),
        ({"path": "/moved?to=http://elsewhere.test/echo"}, None),
        ({"path": "/moved?to=http://localhost:9/echo"}, None),
    ],
)
def test_the_reply_that_stands_for_the_outcome(start, outcome, shop):
    shop.dies = False
    assert outcome_of(shop, start=start) == outcome


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ({"path": "/stream?last=error"}, 'with 200 {"event": "error", "data": 5}'),
        ({"path": "/stream", "until": {"event": "done"}}, 'never sent {"event": "done"}'),
        ({"path": "/register", "capture": {"user": "name"}}, "gave no user to capture"),
        ({"path": "/give?body=<p>", "capture": {"user": "id"}}, 'with 200 "<p>"'),
        ({"path": "/long"}, "no valid HTTP head"),
        (
            [{"path": x, "capture": {"job": "id"}} for x in ("/register", "/echo")],
            "gave no job to capture: it answered POST /echo",
        ),
        (
            [{"path": '/give?body={"a": "//[x"}', "capture": {"a": "a"}}, {"path": "${a}"}],
            "cannot carry",
        ),
        (
            [
                {"path": '/give?body={"a": "1\\nB: 2"}', "capture": {"a": "a"}},
                {"path": "/echo", "headers": {"A": "${a}"}},
            ],
            "cannot carry",
        ),
    ],
)
def test_a_reply_that_lacks_what_was_asked_for_fails(start, said, shop):
    shop.dies = False
    with pytest.raises(LetDown, match=said):
        outcome_of(shop, start=start)


@pytest.mark.parametrize(
    ("kind", "text", "events"),
    [
        ("application/x-ndjson", '{"a": "é"}\r\n\n[2]', [{"a": "é"}, [2]]),
        (
            "text/event-stream",
            ": ping\r\n\r\nid: 1\r\nevent: part\r\ndata: one\r\ndata:  two\r\n\r\ndata:[DONE]",
            [{"event": "part", "data": "one\n two"}, {"event": "message", "data": "[DONE]"}],
        ),
    ],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_events_do_not_depend_on_how_the_bytes_come(kind, text, events, size):
    async def chunks(data):
        for at in range(0, len(data), size):
            yield data[at : at + size]

    async def read():
        return [each async for each in events_in(chunks(text.encode()), kind)]

    assert asyncio.run(read()) == events


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ({"path": "/a/${tokn}", "capture": {"token": "a"}}, "token"),
        ({"path": "/a", "form": {"a": "${absent}"}}, "absent"),
        ({"path": "/a", "form": {"a": 1}, "json": {}}, "either json or form"),
        ({"path": "/a", "capture": {"a": {"field": "a", "header": "b"}}}, "one of field"),
    ],
)
def test_a_mistake_in_a_request_is_named(start, said, tmp_path):
    with pytest.raises(SetupError, match=said):
        project_for_mapping({"target": {"command": "x", "server": {"start": start}}}, tmp_path)
