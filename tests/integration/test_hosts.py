"""Hard-coded hosts, and services that pass requests on."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from drilling import KEYED, one_node

CLIENTS = {
    "urllib": "urllib.request.urlopen(url, b'{}')",
    "requests": "requests.post(url, json={})",
    "httpx": "httpx.post(url, json={})",
    "httpx-with-no-proxy": "httpx.post(url, json={}, trust_env=False)",
    "httpx2": "httpx2.post(url, json={})",
    "aiohttp": "asyncio.run(by_aiohttp(url))",
    "curl": "subprocess.run(['curl', '-sSf', '-d', '{}', url], check=True)",
}
PREAMBLE = """
    import asyncio, gzip, smtplib, ssl, subprocess
    import aiohttp, httpx, httpx2, requests
    async def by_aiohttp(url):
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await session.post(url, json={})
"""


def at_a_host(project, node, **service):
    shop = {"kind": "http", "hosts": ["*.shop.test"], "delivery": "at-least-once"} | service
    target = {"env": {"API": ""}}
    return one_node(project, node, preamble=PREAMBLE, target=target, services={"shop": shop})


def test_every_client_reaches_a_host_over_http_and_https(project, drill, runtime):
    sent = [(scheme, name) for scheme in ("http", "https") for name in CLIENTS]
    lines = [f"url = '{s}://api.shop.test/{s}/{name}'; {CLIENTS[name]}" for s, name in sent]
    at_a_host(project, "\n".join([*lines, "return {}"]))
    done = drill("--kills", 2, "--runtime", runtime)

    assert done.status == 0
    assert [(x["path"], x["task"], x["content"]) for x in done.baseline_effects()] == [
        (f"/{scheme}/{name}", "work", {}) for scheme, name in sent
    ]


def test_bodies_are_compared_by_their_content(project, drill):
    node = """
        url = "https://api.shop.test/"
        fields = list({("a", "1"), ("b", "2"), ("c", "3")})
        requests.post(url + "form", fields)
        requests.post(url + "parts", fields, files={"scan": ("scan.json", '{"pages": 2}')})
        packed = gzip.compress(json.dumps(dict(fields)).encode())
        requests.post(url + "packed", packed, headers={"Content-Encoding": "gzip"})
        return {}
    """
    scenario = at_a_host(project, node) / "scenario.yaml"
    keys = json.loads(scenario.read_text())
    del keys["target"]["env"]["PYTHONHASHSEED"]  # so that the fields come in other orders
    scenario.write_text(json.dumps(keys))
    done = drill()

    assert done.status == 0
    form, parts, packed = (each["content"] for each in done.baseline_effects())
    assert form == packed == {"a": "1", "b": "2", "c": "3"}
    assert parts["scan"]["content"] == {"pages": 2}


def test_mail_with_tls_from_the_start_or_after_starttls(project, drill):
    node = """
        context = ssl.create_default_context()
        plain = smtplib.SMTP("smtp.shop.test", 587, "me.test")
        plain.starttls(context=context)
        for smtp in (plain, smtplib.SMTP_SSL("smtp.shop.test", 465, "me.test", context=context)):
            smtp.login("shop", "hunter2-hunter2")
            smtp.sendmail("a@shop.test", "b@shop.test", "Subject: Hello\\r\\n\\r\\nHi")
        return {}
    """
    at_a_host(project, node, kind="smtp")
    done = drill("--kills", 2)

    assert done.status == 0
    mails = [(each["content"]["subject"], each["task"]) for each in done.baseline_effects()]
    assert mails == [("Hello", "work")] * 2
    assert not any("hunter2" in file.read_text() for file in done.out.rglob("*.*"))


def test_the_lines_for_a_refused_host_work_when_pasted(project, drill):
    node = "requests.put('https://api.couriers.test:8443/parcels/1', json={}); return {}"
    one_node(project, node, preamble="import requests")
    scenario = project / "scenario.yaml"
    scenario.write_text("target: {command: python pipeline.py}\n")
    (refusal,) = (x for x in drill().results["doubts"] if x["code"] == "refused")
    assert "api.couriers.test:8443" in refusal["message"]

    scenario.write_text(scenario.read_text() + refusal["detail"])
    done = drill("--kills", 2)
    assert (done.status, done.results["baseline_effects"]) == (0, 1)


@pytest.fixture
def sandbox():
    class Fake(BaseHTTPRequestHandler):
        honours_keys, ids = True, {}

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            key = self.headers["Idempotency-Key"] if self.honours_keys else uuid.uuid4()
            body = json.dumps({"id": self.ids.setdefault(key, f"ch_{uuid.uuid4().hex}")}).encode()
            self.send_response(201)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Fake) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Fake.url = f"http://127.0.0.1:{server.server_port}"
        yield Fake
        server.shutdown()


@pytest.mark.parametrize(("honours_keys", "status"), [(True, 0), (False, 1)])
def test_a_sandbox_answers_and_is_held_to_its_keys(honours_keys, status, sandbox, project, drill):
    sandbox.honours_keys = honours_keys
    api = {"kind": "http", "idempotency": "stripe", "forward": sandbox.url}
    one_node(project, KEYED, services={"api": api})
    done = drill("--fail-fast")

    assert done.status == status
    (charge,) = done.baseline_effects()
    assert re.fullmatch("ch_[0-9a-f]{32}", charge["created"])
    assert charge["created"] in sandbox.ids.values()


def test_a_fake_in_a_container_is_new_for_each_trial(images, project, trial):
    fake = """
import http.server
class Fake(http.server.BaseHTTPRequestHandler):
    made = []
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.made.append(1)
        self.send_response(200); self.end_headers()
        self.wfile.write(b'{"id": %d}' % len(self.made))
http.server.HTTPServer(("", 80), Fake).serve_forever()
"""
    container = {"kind": "container", "image": "drillkit-langgraph", "port": 80}
    services = {
        "api": {"kind": "http", "forward_to": "fake"},
        "fake": container | {"command": ["python", "-c", fake]},
    }
    one_node(project, 'return {"n": post("/charges", {})}', services=services)
    done = trial("applied:work:api:POST:/charges")

    assert done.found() == [("duplicate-effect", "no-key")]
    results = [done.history(name)["lives"][0]["result"] for name in done.results["baselines"]]
    assert results == [{"n": 1}] * len(results)
