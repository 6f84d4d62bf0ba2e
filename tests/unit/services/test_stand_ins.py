"""The stand-ins, over real sockets."""

import asyncio
import smtplib
import socket
from email.message import EmailMessage

import httpx
import pytest
from gateway_fixtures import serving

from drillkit.services.kinds.http.presets import NAMES, preset_for_host, preset_named
from drillkit.services.ledger import Ledger
from drillkit.services.relay import chunks, relay


@pytest.fixture
def start(tmp_path):
    with serving(tmp_path) as serve:

        def start(aim=None, network="127.0.0.0/8", **service):
            served = serve(network=network, aim=aim, services={"api": {"kind": "http"} | service})
            world = served.world
            world.witness = served.witness
            world.http = httpx.Client(base_url=world.offers.get("api.url", ""), trust_env=False)
            return world

        yield start


def dispositions(world):
    return [attempt.disposition for attempt in world.site.ledger.attempts]


def pay(world, cents=5, key="k", path="/charges"):
    return world.http.post(path, json={"cents": cents}, headers={"Idempotency-Key": key})


def test_with_no_routes_a_write_gets_a_fresh_id_and_a_key_protects_nothing(start):
    world = start()
    assert pay(world).json()["id"] != pay(world).json()["id"]
    assert world.http.get("/charges").json() == {}
    assert dispositions(world) == ["applied", "applied", "blind-read"]


@pytest.mark.parametrize(
    ("style", "status", "elsewhere"), [("stripe", 400, 400), ("ietf", 422, 200)]
)
def test_idempotency(start, style, status, elsewhere):
    world = start(idempotency=style)
    assert pay(world).json() == pay(world).json() != pay(world, key="other").json()
    assert pay(world, cents=6).status_code == status
    assert dispositions(world) == ["applied", "replayed", "applied", "key-conflict"]
    assert pay(world, path="/refunds").status_code == elsewhere


def test_canned_replies(start):
    reply = {"id": "ch_${id}", "cents": "${body.cents}", "text": "${body.cents} cents"}
    world = start(
        routes=[
            {"path": "/shops/*/charges", "method": "post", "status": 201, "reply": reply},
            {"path": "/down", "status": 503},
        ]
    )
    answer = pay(world, path="/shops/7/charges")
    created = world.site.ledger.attempts[0].created
    assert (answer.status_code, answer.json()) == (
        201,
        {"id": f"ch_{created}", "cents": 5, "text": "5 cents"},
    )
    assert pay(world, path="/down").status_code == 503
    assert dispositions(world) == ["applied", "rejected"]


def test_a_route_that_remembers(start):
    http = start(routes=[{"path": "/hooks", "remember": True, "envelope": "data"}]).http
    first, _ = (http.post("/hooks", json={"url": url}).json() for url in "ab")
    assert http.get("/hooks", params={"url": "a", "limit": 5}).json() == {"data": [first]}
    http.patch(f"/hooks/{first['id']}", json={"on": True})
    assert http.get(f"/hooks/{first['id']}").json() == first | {"on": True}
    assert http.delete(f"/hooks/{first['id']}").status_code == 200
    assert http.get(f"/hooks/{first['id']}").status_code == 404
    assert http.put("/hooks/mine", json={"url": "c"}).json() == {"id": "mine", "url": "c"}
    assert [each["url"] for each in http.get("/hooks").json()["data"]] == ["b", "c"]


def test_bodies_are_recorded_by_content(start):
    world = start()
    world.http.post("/a?dry=1", data={"b": "2", "a": "é"})
    world.http.post(
        "/a", content='{"n": 1}', headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    world.http.post("/a", content=b"\xff\xfe")
    form, mislabelled, binary = (each.content for each in world.site.ledger.attempts)
    assert (form, mislabelled, binary["bytes"]) == ({"a": "é", "b": "2", "?dry": "1"}, {"n": 1}, 2)


def test_points_are_named_without_ids(start):
    world = start()
    for customer in ("cus_81f3", "cus_0b7e"):
        pay(world, path=f"/v1/customers/{customer}/charges")
    name = "node:api:POST:/v1/customers/_/charges"
    assert world.witness.points == [
        f"{kind}:{name}{n}" for n in ("", "#2") for kind in ("received", "applied")
    ]


@pytest.mark.parametrize(("kind", "disposition"), [("received", "dropped"), ("applied", "applied")])
def test_at_its_point_a_request_gets_no_answer(start, kind, disposition):
    world = start(aim=f"{kind}:node:api:POST:/charges")
    with pytest.raises(httpx.ReadTimeout):
        world.http.post("/charges", timeout=httpx.Timeout(5, read=1))
    assert dispositions(world) == [disposition]


def test_the_proxy_leads_to_stand_ins_only(start):
    world = start()
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        httpx.Client(proxy=world.proxy) as client,
    ):
        listener.setblocking(False)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        assert client.post(world.offers["api.url"] + "/charges?x=1").status_code == 200
        assert client.get(f"http://{address}/").status_code == 403
        with pytest.raises(httpx.ProxyError):
            client.get("https://pay.test/")
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert world.witness.refused == [address, "pay.test:443"]
    assert [(each.path, each.content) for each in world.site.ledger.attempts] == [
        ("/charges", {"?x": "1"})
    ]


def test_a_stand_in_turns_away_other_networks(start):
    world = start(network="127.9.0.0/16")
    with pytest.raises(httpx.TransportError):
        pay(world)
    assert dispositions(world) == []


def test_mail_is_recorded_by_content(start):
    world = start(kind="smtp")
    for number in range(2):
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = "a@shop.test", "b@shop.test", "Reçu"
        message["Message-ID"] = f"<{number}@shop.test>"
        message.set_content("Payé")
        message.add_attachment("1,2\n", filename="lines.csv")
        with smtplib.SMTP("127.0.0.1", int(world.offers["api.port"]), "shop.test") as smtp:
            smtp.login("user", "password")
            smtp.send_message(message)
    first, second = (each.content for each in world.site.ledger.attempts)
    body = ["Payé\n", {"file": "lines.csv", "content": "1,2\n"}]
    assert (
        first
        == second
        == {"from": "a@shop.test", "to": ["b@shop.test"], "subject": "Reçu", "body": body}
    )


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("mechanism", "user"), [("XOAUTH2", "user=a@shop.test"), ("OAUTHBEARER", "n,a=a@shop.test,")]
)
def test_a_mail_server_takes_a_token_for_a_login(start, mechanism, user, at_once):
    world = start(kind="smtp")
    with smtplib.SMTP("127.0.0.1", int(world.offers["api.port"]), "shop.test") as smtp:
        smtp.ehlo()
        assert mechanism in smtp.esmtp_features["auth"]
        login = f"{user}\1auth=Bearer t0ken\1\1"
        smtp.auth(mechanism, lambda _=None: login, initial_response_ok=at_once)
        smtp.sendmail("a@shop.test", ["b@shop.test"], "\r\nPaid")
    (mail,) = world.site.ledger.attempts
    assert mail.metadata["authorization"] == "a@shop.test:t0ken"


def test_a_watched_folder_reports_what_changed(start, tmp_path):
    files = {
        "before": {"same.txt": "a", "gone.txt": "a"},
        "after": {"same.txt": "a", "log.txt": "x\ny\n", "data.json": "[1]", "draft.tmp": ""},
    }
    for side, contents in files.items():
        (tmp_path / side / "out").mkdir(parents=True)
        for name, text in contents.items():
            (tmp_path / side / "out" / name).write_text(text)
    world = start(kind="files", path="out", ignore="*.tmp")
    effects = asyncio.run(world.final_effects(Ledger(), tmp_path / "before", tmp_path / "after"))
    assert {each.path: each.content for each in effects} == {
        "/data.json": [1],
        "/gone.txt": {"deleted": True},
        "/log.txt": {"lines": ["x", "y"]},
    }


def test_a_long_token_and_a_long_url_are_taken(start):
    world, long = start(), "x" * 20_000
    world.http.post(f"/charges?q={long}", headers={"Authorization": f"Bearer {long}"})
    assert dispositions(world) == ["applied"]


def test_a_malformed_request_is_not_quoted_in_a_log(start, caplog):
    world = start()
    with socket.create_connection((world.offers["api.host"], world.offers["api.port"])) as sock:
        sock.sendall(b"GET / HTTP/1.1\r\nBad Name: Bearer the-secret\r\n\r\n")
        assert b" 400 " in sock.recv(100)
    assert "the-secret" not in caplog.text


def test_a_mail_of_one_long_line_is_taken(start):
    world = start(kind="smtp")
    with smtplib.SMTP(world.offers["api.host"], int(world.offers["api.port"])) as server:
        server.sendmail("a@shop.test", ["b@shop.test"], "\r\n" + "<p>late</p>" * 1000)
    assert dispositions(world) == ["applied"]


def test_an_error_in_passing_replies_on_is_raised_and_the_client_let_go():
    async def broken_replies():
        yield b"hello"
        raise ZeroDivisionError

    async def main():
        (user, near), (far, server) = socket.socketpair(), socket.socketpair()
        with user, server:
            reader, writer = await asyncio.open_connection(sock=near)
            behind = await asyncio.open_connection(sock=far)
            await asyncio.wait_for(relay(chunks(reader), behind, broken_replies(), writer), 60)

    with pytest.raises(ZeroDivisionError):
        asyncio.run(main())


def test_a_route_answers_text_and_headers_in_which_a_value_stays_text(start):
    headers = {"Content-Type": "text/csv", "X-Note": "${body.note}", "Content-Length": "1"}
    http = start(routes=[{"path": "/a/**", "text": "${rest},${path.1}", "headers": headers}]).http
    answer = http.post("/a/b/ü", json={"note": "one\r\nX-More: two"})
    assert (answer.text, answer.headers["Content-Type"]) == ("b/ü,a", "text/csv")
    assert answer.headers["X-Note"] == "one X-More: two"


def test_a_scenarios_own_keys_and_routes_win_over_a_presets(start):
    routes = [{"path": "/v1/charges", "status": 402}, {"path": "/v1/refunds", "idempotent": False}]
    world = start(preset="stripe", idempotency="none", routes=routes)
    assert pay(world, path="/v1/charges").status_code == 402
    first, again = (pay(world, path="/v1/refunds").json() for _ in range(2))
    assert (first["object"], first["id"] != again["id"]) == ("refund", True)


def test_each_preset_is_found_by_its_hosts():
    presets = [preset_named(name) for name in NAMES]
    assert all(preset_for_host(f"{host}:443") is each for each in presets for host in each.hosts)
    assert preset_for_host("api.stripe.com.shop.test") is None
