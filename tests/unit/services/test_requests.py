"""What the stand-ins record of a request or a mail, and whether it counts as a write."""

import base64
import hashlib
import json
import smtplib
from email.message import EmailMessage

import httpx
import pytest
from gateway_fixtures import serving
from histories import history
from pydantic import ValidationError

from drillkit.scenario.schema import Scenario
from drillkit.services.kinds.http.keys import HttpService

HOSTS = ["eu.records.test", "us.records.test"]


class Api:
    def __init__(self, served):
        self.served, self.offers = served, served.world.offers

    @property
    def attempts(self):
        return self.served.world.site.ledger.attempts

    @property
    def dispositions(self):
        return [each.disposition for each in self.attempts]

    def send(self, path, method="POST", **options):
        return self.served.http.request(method, self.offers["api.url"] + path, **options)

    def send_to(self, host, method="POST", **options):
        with httpx.Client(proxy=self.served.world.proxy) as client:
            return client.request(method, f"http://{host}/records", **options)

    def mail(self):
        return smtplib.SMTP(self.offers["api.host"], int(self.offers["api.port"]), "shop.test")


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("world")) as serve:
        yield lambda **service: Api(serve(services={"api": {"kind": "http"} | service}))


@pytest.fixture(scope="module")
def plain(start):
    return start()


def test_a_write_is_recorded_with_its_headers_but_not_those_of_transport_or_tracing(plain):
    incidental = """Date Idempotency-Key traceparent baggage X-B3-SpanId X-Datadog-Trace-Id
        sentry-trace X-Amzn-Trace-Id newrelic langsmith-trace X-Request-ID X-Correlation-Id
        X-Stainless-Retry-Count X-Stripe-Client-Telemetry amz-sdk-request X-Amz-Date
        X-Retry-Count X-Acme-Trace-Id Acme-Span-Id X-Acme-Correlation-ID X-GitHub-Request-Id"""
    kept = [("X-Tenant-ID", "acme"), ("X-Refund-Request-Id", "7"), ("X-Tag", "a"), ("X-Tag", "b")]
    plain.send("/a", headers=[(x, "1") for x in incidental.split()] + kept, files={"f": b"x"})
    assert plain.attempts[-1].metadata == {
        "headers": {
            "accept": "*/*",
            "content-type": "multipart/form-data",
            "x-refund-request-id": "7",
            "x-tag": "a, b",
            "x-tenant-id": "acme",
        }
    }


def test_a_signed_credential_keeps_who_signed_and_not_when(plain):
    for user, day in (("ann", 1), ("ann", 2), ("bob", 2)):
        scope = f"Credential={user}/2026010{day}/eu-west-1/sqs/aws4_request"
        signed = f"AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=ab{day}"
        plain.send("/a", headers={"Authorization": signed})
    first, later, other = (each.metadata for each in plain.attempts[-3:])
    assert first == later != other


def test_a_body_has_digests(plain):
    plain.send("/a", content=b"report")
    assert hashlib.sha256(b"report").hexdigest().startswith(plain.attempts[-1].digests["sha256"])


def test_hosts_share_their_items_but_not_their_keys(start):
    routes = [{"path": "/records", "remember": True}]
    api = start(hosts=HOSTS, idempotency="stripe", routes=routes)
    write = {"json": {"patient": 17}, "headers": {"Idempotency-Key": "k"}}
    api.send_to(HOSTS[0], **write)
    assert len(api.send_to(HOSTS[1], "GET").json()) == 1
    for host in HOSTS:
        api.send_to(host, **write)
    assert api.dispositions == ["applied", "read", "replayed", "applied"]
    assert [x.metadata.get("host") for x in api.attempts] == [HOSTS[0], None, *HOSTS]


def test_a_key_belongs_to_an_account_and_outlasts_a_token(start):
    api = start(idempotency="stripe")
    for account, token in (("acme", "a"), ("acme", "b"), ("default", "b")):
        headers = {"Idempotency-Key": "k", "X-Tenant-ID": account, "Authorization": token}
        api.send("/contacts", headers=headers)
    assert api.dispositions == ["applied", "replayed", "applied"]


@pytest.mark.parametrize(
    ("field", "request_with"),
    [
        ("MessageDeduplicationId", lambda key: {"json": {"MessageDeduplicationId": key}}),
        ("Entry.1.Id", lambda key: {"data": {"Entry.1.Id": key}}),
        ("order.reference", lambda key: {"json": {"order": {"reference": key}}}),
        ("request", lambda key: {"params": {"request": key}}),
    ],
)
def test_a_key_may_be_a_field(start, field, request_with):
    api = start(idempotency_field=field)
    for key in "aab":
        api.send("/", **request_with(key))
    assert api.dispositions == ["applied", "replayed", "applied"]
    assert [each.key for each in api.attempts] == ["a", "a", "b"]


def jwt(**claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def fetch(api, path="/oauth/token", auth=None, **fields):
    return api.send(path, data={"grant_type": "password"} | fields, auth=auth).json()


def holder(api, tokens, **headers):
    api.send("/contacts", headers={"Authorization": f"Bearer {tokens['access_token']}"} | headers)
    return api.attempts[-1].metadata.get("signed_in_as")


def issuing(token):
    return [{"path": "/*/token", "reply": {"access_token": token, "refresh_token": f"r{token}"}}]


@pytest.mark.parametrize("kind", ["fresh", "constant", "forwarded"])
def test_a_write_is_recorded_with_whom_its_token_was_issued_to(start, kind):
    api = start(routes=issuing("fixed" if kind == "constant" else "${id}"))
    api = start(forward=api.offers["api.url"]) if kind == "forwarded" else api
    ways = [
        *(lambda x, name=name: {name: x} for name in ("client_id", "username", "scope")),
        lambda x: {"path": f"/{x}/token"},
        lambda x: {"auth": (x, "hunter2")},
        lambda x: {"assertion": jwt(sub=x, jti=len(api.attempts))},
        lambda x: {"grant_type": "refresh_token", "refresh_token": f"of-{x}"},
    ]
    for way in ways[: -1 if kind == "constant" else None]:
        first, again, other = (holder(api, fetch(api, **way(x))) for x in ("acme", "acme", "zeta"))
        assert first == again != other
    assert holder(api, {"access_token": "unknown"}) is None


def test_a_refresh_keeps_the_holder_and_another_holder_has_other_keys(start):
    api, key = start(routes=issuing("${id}"), idempotency="stripe"), {"Idempotency-Key": "k"}
    first = fetch(api, username="ida", password="hunter2")
    renewed = fetch(api, grant_type="refresh_token", refresh_token=first["refresh_token"])
    holders = [holder(api, x, **key) for x in (first, renewed, fetch(api, username="gus"))]
    assert holders == [{"issuer": "/oauth", "username": x} for x in ("ida", "ida", "gus")]
    assert api.dispositions[-3:] == ["applied", "replayed", "applied"]


def test_a_key_is_in_one_place():
    with pytest.raises(ValidationError, match="either idempotency_header or idempotency_field"):
        HttpService(kind="http", idempotency_header="Key", idempotency_field="key")


def rpc(*methods):
    return [{"jsonrpc": "2.0", "id": 1, "method": each} for each in methods]


def aws(target):
    return {"json": {}, "headers": {"X-Amz-Target": target}}


READS = [
    *((x, {"json": {"q": "lamp"}}) for x in ("/search/articles", "/api/search_docs", "/v1/rerank")),
    ("/api/v1/query", {"json": {"query": "how do I delete my card"}}),
    ("/2/files/list_folder", {"json": {"path": "", "include_deleted": True}}),
    ("/help/_search", {"json": {"query": {"match": {"body": "delete from list"}}}}),
    ("/v1/search", {"json": {"query": "how to update my card"}}),
    ("/stores/7/users/search", {"json": {"name": "Ida"}}),
    ("/query", {"json": {"vector": [0.1], "topK": 3}}),
    ("/db/query", {"json": {"sql": "SELECT count(*) FROM t WHERE a = 'delete';"}}),
    ("/graphql", {"json": {"query": '{ a(b: "} mutation {") { id } }', "variables": {}}}),
    ("/graphql", {"json": [{"query": "query A($a: I = {b: 1}) { ...F } fragment F on Q { a }"}]}),
    ("/graphql", {"json": {"query": "query A { a } mutation B { b }", "operationName": "A"}}),
    ("/mcp", {"json": rpc("tools/list")[0]}),
    ("/", {"json": rpc("eth_getBalance", "list_orders", "resources/read")}),
    ("/api/conversations.history", {"data": {"channel": "C1"}}),
    ("/api/users.lookupByEmail", {}),
    ("/bot1/getChat", {}),
    ("/twirp/shop.Orders/ListOrders", {}),
    ("/", {"data": {"Action": "ListQueues", "Version": "2012-11-05"}}),
    ("/", aws("DynamoDB_20120810.BatchGetItem")),
    ("/", aws("DynamoDB_20120810.Query")),
    ("/oauth/token", {"data": {"grant_type": "client_credentials"}}),
    ("/token", {"json": {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}}),
    ("/token", {"data": {"grant_type": "refresh_token", "refresh_token": "r"}}),
]
WRITES = [
    *((x, {"json": {"q": "lamp"}}) for x in ("/search/jobs", "/search/save", "/search_alerts")),
    ("/search/articles", {"json": {"title": "Lamps"}}),
    ("/query", {"json": {"query": "Where is my parcel?", "email": "ida@shop.test"}}),
    ("/query", {"json": {"query": "refund order 7"}}),
    ("/list_members", {"json": {"email": "ida@shop.test"}}),
    ("/saved-searches", {"json": {"query": "lamp"}}),
    ("/saved/search", {"json": {"query": "lamp"}}),
    ("/search", {"json": {"query": "lamp", "name": "My lamps"}}),
    ("/search", {"json": {"query": "lamp", "save": True}}),
    ("/search_history", {"json": {"query": "lamp"}}),
    ("/help/_delete_by_query", {"json": {"query": {}}}),
    ("/stock/count", {"json": {"sku": 7}}),
    ("/support/query", {"json": {"query": "Where is my parcel?"}}),
    ("/query", {"json": {"sql": "WITH x AS (DELETE FROM t RETURNING a) SELECT a FROM x"}}),
    ("/query", {"json": {"sql": "SELECT a FROM t; VACUUM"}}),
    ("/query", {"json": {"sql": "SELECT charge(id) FROM t", "filter": 1}}),
    ("/query", {"json": {"query": "MATCH (n) DELETE n", "k": 1}}),
    ("/query", {"json": {"query": "mutation { pay }"}}),
    ("/graphql", {"json": [{"query": "{ a }"}, {"query": "# query\nmutation { b }"}]}),
    ("/graphql", {"json": {"query": "query A { a } mutation B { b }", "operationName": "B"}}),
    ("/graphql", {"json": {"query": "subscription { a }"}}),
    ("/graphql", {"json": {"extensions": {"persistedQuery": {}}}}),
    ("/reports", {"json": {"query": "{ a }"}}),
    ("/mcp", {"json": rpc("tools/list", "tools/call")}),
    *(("/", {"json": rpc(x)}) for x in ("getOrCreateUser", "addToList", "listItem", "log.info")),
    *(("/", {"json": rpc(x)}) for x in ("messages.read", "get_next_number", "list.clear")),
    *((x, {}) for x in ("/api/chat.postMessage", "/orders/7/history", "/list_members", "/a/read")),
    ("/lists/get_8f3as", {}),
    ("/", {"data": {"Action": "ReceiveMessage", "Version": "2012-11-05"}}),
    ("/audit", {"json": {"Action": "GetUser"}}),
    ("/", aws("AWSStepFunctions.GetActivityTask")),
    ("/oauth/token", {"data": {"grant_type": "authorization_code", "code": "c"}}),
    ("/oauth/clients", {"json": {"grant_type": "client_credentials"}}),
]


@pytest.mark.parametrize(("path", "options"), READS)
def test_a_post_that_only_reads_is_recorded_as_a_guess(plain, path, options):
    assert "id" in plain.send(path, **options).json()
    assert plain.attempts[-1].disposition == "blind-read"
    assert list(plain.attempts[-1].metadata) == ["taken_for"]


@pytest.mark.parametrize(("path", "options"), WRITES)
def test_a_post_that_may_write_is_a_write(plain, path, options):
    plain.send(path, **options)
    assert plain.attempts[-1].disposition == "applied"


@pytest.mark.parametrize(
    ("path", "acts"),
    [
        *((x, True) for x in ("/bot1/sendMessage?text=a", "/cgi-bin/sendsms", "/sms/send.php")),
        *((x, True) for x in ("/item?action=delete", "/?Action=SendMessage", "/chat.postMessage")),
        *((x, True) for x in ("/cancel_order", "/send-invoice", "/notify", "/charge?amount=5")),
        *((x, True) for x in ("/sms/json?to=1&text=a", "/deleteMessages", "/refundOrder")),
        *((x, False) for x in ("/payRates", "/addOns", "/refundRequests", "/transferLimits")),
        *((x, False) for x in ("/settings/sendAs", "/charge", "/translate?to=de&text=a")),
        *((x, False) for x in ("/cancel_reasons", "/post-office", "/payStubs", "/send-limits")),
        *((x, False) for x in ("/senders", "/help/delete-account", "/orders/7/refund", "/")),
        *((x, False) for x in ("/events?action=delete", "/?Action=GetSendQuota", "/sendStatus")),
        *((x, False) for x in ("/files/update.txt", "/?action=view", "/orders?status=cancel")),
    ],
)
def test_a_get_is_a_write_if_it_plainly_acts(plain, path, acts):
    plain.send(path, "GET")
    assert plain.attempts[-1].disposition == ("applied" if acts else "blind-read")


def test_the_scenario_has_the_last_word(start):
    words = {"/text": False, "/search": False, "/send": True}
    routes = [{"path": path, "read": read} for path, read in words.items()]
    api = start(routes=[*routes, {"path": "/token", "reply": {"refresh_token": "${id}"}}])
    api.send("/text", "GET")
    assert api.served.witness.points == [f"{x}:node:api:GET:/text" for x in ("received", "applied")]
    api.send("/search")
    api.send("/token", data={"grant_type": "refresh_token"})
    api.send("/send", "GET")
    assert api.dispositions == ["applied", "applied", "applied", "blind-read"]


def test_when_matches_what_was_sent_and_one_that_never_did_is_named(start):
    texts = ["Action=List", '"op":"list"', '"op": "add"', "to=a b@shop.test", "never"]
    routes = [{"path": "/", "when": text, "reply": text} for text in texts]
    api = start(routes=routes)
    replies = [
        api.send("/", data={"Action": "ListQueues"}),
        api.send("/", content='{"op":"list"}'),
        api.send("/", content='{"op":"add"}'),
        api.send("/", data={"to": "a b@shop.test"}),
    ]
    assert [each.json() for each in replies] == texts[:4]
    services = {"api": {"kind": "http", "routes": routes}}
    scenario = Scenario(name="t", target={"command": "x"}, services=services)
    (note,) = scenario.services["api"].notes(
        "api", [history().model_copy(update={"attempts": api.attempts})]
    )
    assert "`when: never`" in note


def test_a_form_in_another_charset_keeps_its_differences(plain):
    for word in ("%C5%FA%D7%BC", "%BE%DC%BE%F8"):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        plain.send("/a", content=f"decision={word}", headers=form)
    assert plain.attempts[-1].content != plain.attempts[-2].content


def test_a_mail_is_recorded_with_its_further_headers_and_its_login(start):
    api, message = start(kind="smtp"), EmailMessage()
    kept = {"from": "Shop <a@shop.test>", "to": "b@shop.test", "in-reply-to": "<7@shop.test>"}
    new = {"Date": "Mon, 1 Jun 2026 10:00:00 +0000", "Message-ID": "<8@shop.test>"}
    for name, value in (kept | new | {"Subject": "Hello", "X-Campaign": "été"}).items():
        message[name] = value
    message.set_content("Hello")
    message.add_alternative("<p>Hello</p>", subtype="html")
    with api.mail() as smtp:
        smtp.login("shop", "word")
        smtp.send_message(message)
    assert api.attempts[0].metadata == {
        "headers": kept | {"x-campaign": "été", "content-type": "multipart/alternative"},
        "authorization": "shop:word",
    }


@pytest.mark.parametrize("charset", ["utf-8", "gbk"])
@pytest.mark.parametrize("head", ["", "Content-Type: text/plain; charset=unheard-of\r\n"])
def test_mail_with_no_usable_charset_keeps_its_text_apart(start, charset, head):
    api = start(kind="smtp")
    with api.mail() as smtp:
        for word in ("批准", "拒绝"):
            text = f"{head}Subject: {word}\r\n\r\n{word}"
            smtp.sendmail("a@shop.test", "b@shop.test", text.encode(charset))
    yes, no = (each.content for each in api.attempts)
    assert yes["subject"] != no["subject"]
    assert yes["body"] != no["body"]
    assert (yes["body"] == "批准\n") == (charset == "utf-8")
