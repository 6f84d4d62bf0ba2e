"""Each preset, with its provider's own SDK."""

import asyncio

import github
import pytest
import sendgrid
import slack_sdk
import stripe
import tavily
import twilio.rest
from drilling import graph_project
from langchain_tavily import TavilyExtract, TavilySearch
from stand_in_fixtures import http_stand_ins

from drillkit.services.kinds.http.presets import NAMES, preset_named


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    for name in NAMES:
        for variable, dummy in preset_named(name).variables.items():
            monkeypatch.setenv(variable, dummy)
    with http_stand_ins(tmp_path) as start:
        yield start


def stripe_at(api):
    return stripe.StripeClient("sk_test_dummy", base_addresses={"api": api.url}).v1


def test_stripe_honours_a_key_but_not_the_one_that_its_sdk_makes_up(start):
    refunds = stripe_at(api := start(preset="stripe")).refunds
    asked, key = {"charge": "ch_1", "amount": 900}, {"idempotency_key": "order-7"}
    first, again = (refunds.create(asked, key) for _ in range(2))
    assert (first.id, first.amount, first.status) == (again.id, 900, "succeeded")
    with pytest.raises(stripe.IdempotencyError):
        refunds.create(asked | {"amount": 901}, key)
    assert refunds.create(asked).id != refunds.create(asked).id
    assert api.written == ["refunds"] * 3
    assert first.id == f"re_{api.effects[0].created}"
    assert [len(refunds.list({"charge": x}).data) for x in ("ch_1", "ch_2")] == [3, 0]


def test_stripe_payments(start):
    client = stripe_at(api := start(preset="stripe"))
    assert client.charges.retrieve("ch_old").paid
    assert client.charges.list().data == []
    asked = {"amount": 1200, "currency": "eur"}
    assert client.payment_intents.create(asked | {"confirm": True}).status == "succeeded"
    intent = client.payment_intents.create(asked)
    assert (type(intent), intent.status) == (stripe.PaymentIntent, "requires_payment_method")
    client.payment_intents.confirm(intent.id)
    assert client.payment_intents.retrieve(intent.id).status == "succeeded"
    assert client.balance.retrieve().available[0].amount > 0
    assert api.written == ["payment_intents", "payment_intents", "confirm"]
    assert not any(each.counts_once for each in api.effects)


def test_stripe_billing(start):
    client = stripe_at(api := start(preset="stripe"))
    customer = client.customers.create({"email": "sam@shop.test", "metadata": {"plan": "a"}})
    changed = client.customers.update(customer.id, {"metadata": {"seats": "3"}})
    assert changed.metadata.to_dict() == {"plan": "a", "seats": "3"}
    assert [each.counts_once for each in api.effects] == [False, True]
    product = client.products.create({"name": "Lamp"})
    price = client.prices.create({"product": product.id, "unit_amount": 700, "currency": "usd"})
    lines = [{"price": price.id, "quantity": 2}]
    assert client.payment_links.create({"line_items": lines}).url.startswith("https://")
    assert client.checkout.sessions.create({"line_items": lines}).status == "open"
    plan = client.subscriptions.create({"customer": customer.id, "items": lines})
    assert plan["items"].data[0].price.id == price.id
    assert client.subscriptions.cancel(plan.id).status == "canceled"
    client.invoice_items.create({"customer": customer.id, "amount": 700})
    invoice = client.invoices.create({"customer": customer.id})
    issued = client.invoices.finalize_invoice(invoice.id)
    assert (invoice.status, issued.status) == ("draft", "open")
    assert (invoice.number, issued.number[:4]) == (None, "INV-")
    assert client.customers.delete(customer.id).deleted
    with pytest.raises(stripe.InvalidRequestError):
        client.customers.retrieve(customer.id)


@pytest.mark.parametrize(
    "keys", [{"preset": "stripe"}, {"routes": [{"path": "/v1/charges", "remember": True}]}]
)
def test_stripe_lists_and_searches_what_a_route_remembers(start, keys):
    charges = stripe_at(start(**keys)).charges
    made = [
        charges.create({"amount": 100 * n, "currency": "usd", "metadata": {"order": str(n)}})
        for n in (1, 2, 3)
    ]
    assert (made[0].amount, made[0].metadata["order"]) == (100, "1")
    page = charges.list({"limit": 2})
    assert (len(page.data), page.has_more) == (2, True)
    assert [each.amount for each in page.auto_paging_iter()] == [300, 200, 100]

    def found(query):
        return [x.amount for x in charges.search({"query": query, "limit": 1}).auto_paging_iter()]

    assert found("metadata['order']:'2'") == [200]
    assert found('amount>100 AND -metadata["order"]:"3" AND currency:"usd"') == [200]
    assert found("amount:100 OR metadata['order']:'3'") == [300, 100]
    assert found("metadata['order']:'2 OR 3'") == []


def test_slack(start):
    api = start(preset="slack")
    client = slack_sdk.WebClient("xoxb-dummy", base_url=f"{api.url}/api/")
    channel = client.conversations_list()["channels"][0]["id"]
    first, second = (client.chat_postMessage(channel=channel, text="Hi")["ts"] for _ in range(2))
    client.chat_postMessage(channel=channel, text="More", thread_ts=first)
    history = client.conversations_history(channel=channel, limit=5)
    assert [x["ts"] for page in history for x in page["messages"]] == [second, first]
    assert client.conversations_history(channel="C2")["messages"] == []
    replies = client.conversations_replies(channel=channel, ts=first)["messages"]
    assert (replies[0]["ts"], [each["text"] for each in replies[1:]]) == (first, ["More"])
    user = client.users_lookupByEmail(email="alex@example.com")["user"]["id"]
    assert client.users_info(user=user)["user"]["profile"]["email"]
    assert client.auth_test()["user_id"]
    assert client.search_messages(query="lamp")["messages"]["matches"] == []
    assert client.chat_update(channel=channel, ts=first, text="Hello")["text"] == "Hello"
    assert client.conversations_open(users=user)["channel"]["id"]
    client.reactions_add(channel=channel, timestamp=first, name="eyes")
    assert client.files_upload_v2(channel=channel, content="a,b", filename="a.csv")["file"]["id"]
    assert slack_sdk.WebhookClient(f"{api.url}/services/T/B/x").send(text="Hi").body == "ok"
    assert api.written[:3] == ["chat.postMessage"] * 3
    assert api.written[3:6] == ["chat.update", "conversations.open", "reactions.add"]
    assert api.written[7:] == ["files.completeUploadExternal", "x"]
    assert [each.counts_once for each in api.effects[2:6]] == [False, True, True, False]


@pytest.fixture
def repository(start):
    api, unhurried = (
        start(preset="github"),
        {"seconds_between_requests": 0, "seconds_between_writes": 0},
    )
    client = github.Github(auth=github.Auth.Token("ghp_dummy"), base_url=api.url, **unhurried)
    assert client.get_user().login
    assert list(client.search_issues("lamp")) == []
    return api, client.get_repo("acme/shop")


def test_github_issues(repository):
    api, repo = repository
    issue = repo.create_issue("Lamp broke", body="Again.", labels=["bug"])
    assert (issue.title, issue.labels[0].name, issue.created_at.year > 2020) == (
        "Lamp broke",
        "bug",
        True,
    )
    assert issue.html_url == f"https://github.com/acme/shop/issues/{api.effects[0].created}"
    assert [x.number for x in repo.get_issues(labels=["bug"])] == [issue.number]
    assert list(repo.get_issues(labels=["idea"])) == []
    issue.edit(state="closed")
    assert [len(list(repo.get_issues(**x))) for x in ({}, {"state": "all"})] == [0, 1]
    old = repo.get_issue(7)
    old.create_comment("On it.")
    old.add_to_labels("triaged")
    assert (old.number, [each.body for each in old.get_comments()]) == (7, ["On it."])
    assert api.written == ["issues", str(issue.number), "comments", "labels"]
    assert [each.counts_once for each in api.effects] == [False, True, False, True]


def test_github_pull_requests(repository):
    api, repo = repository
    repo.create_git_ref("refs/heads/fix", repo.get_branch(repo.default_branch).commit.sha)
    file = repo.get_contents("src/lamp.py")
    assert (file.path, file.name, file.decoded_content) == (
        "src/lamp.py",
        "lamp.py",
        b"# Example\n",
    )
    assert repo.update_file(file.path, "Mend", "x", file.sha, "fix")["commit"].sha != file.sha
    pull = repo.create_pull("main", "fix", title="Mend the lamp")
    assert [x.head.ref for x in repo.get_pulls(head="acme:fix")] == ["fix"]
    assert list(repo.get_pulls(head="acme:other")) == []
    assert next(iter(pull.get_files())).patch
    pull.create_issue_comment("Ready.")
    pull.create_review(body="Good.", event="APPROVE")
    assert pull.merge().merged
    assert api.written == ["refs", "lamp.py", "pulls", "comments", "reviews", "merge"]
    assert not any(each.counts_once for each in api.effects)


def test_sendgrid(start):
    api = start(preset="sendgrid")
    client = sendgrid.SendGridAPIClient(host=api.url)
    mail = sendgrid.Mail("shop@shop.test", "sam@shop.test", "Receipt", "Thanks.")
    first, again = client.send(mail), client.send(mail)
    assert (first.status_code, first.body) == (202, b"")
    assert [x.headers["X-Message-Id"] for x in (first, again)] == [x.created for x in api.effects]
    contacts = client.client.marketing.contacts
    assert contacts.put(request_body={"contacts": [{"email": "sam@shop.test"}]}).to_dict["job_id"]
    assert contacts.search.post(request_body={"query": "email LIKE 's%'"}).to_dict["result"] == []
    assert client.client.suppression.bounces.get().to_dict == []
    assert api.written == ["send", "send", "contacts"]


def test_twilio(start):
    api, client = start(preset="twilio"), twilio.rest.Client()
    client.api.base_url = client.verify.base_url = client.lookups.base_url = api.url
    parties = {"to": "+12025550102", "from_": "+12025550101"}
    sent = client.messages.create(body="Shipped", **parties)
    assert (sent.sid, len(sent.sid)) == (f"SM{api.effects[0].created}", 34)
    assert (sent.status, sent.to, sent.date_created.year > 2020) == ("queued", parties["to"], True)
    assert client.messages(sent.sid).fetch().body == "Shipped"
    assert [len(client.messages.list(to=x)) for x in parties.values()] == [1, 0]
    assert client.calls.create(twiml="<Response/>", **parties).sid.startswith("CA")
    service = client.verify.v2.services("VA1")
    assert service.verifications.create(to=parties["to"], channel="sms").status == "pending"
    assert service.verification_checks.create(to=parties["to"], code="1").status == "approved"
    assert client.lookups.v2.phone_numbers(parties["to"]).fetch().valid
    assert api.written == ["Messages.json", "Calls.json", "Verifications", "VerificationCheck"]


def test_tavily(start):
    api, urls = start(preset="tavily"), ["https://a.test/1", "https://b.test/2"]
    client = tavily.TavilyClient(api_base_url=api.url)
    found = client.search("barn owls")
    assert all("barn owls" in each["content"] for each in found["results"])
    assert [each["url"] for each in client.extract(urls)["results"]] == urls
    assert [each["url"] for each in client.extract(urls[0])["results"]] == urls[:1]
    assert client.crawl(urls[0])["results"][0]["raw_content"]
    assert client.map(urls[0])["results"] == urls[:1]
    search, extract = TavilySearch(api_base_url=api.url), TavilyExtract(api_base_url=api.url)
    assert search.invoke("barn owls") == asyncio.run(search.ainvoke("barn owls")) == found
    assert len(extract.invoke({"urls": urls})["results"]) == 2
    assert api.written == []
    assert client.get_research(client.research("owls")["request_id"])["status"] == "completed"
    assert api.written == ["research"]


SHOP = """
    import github, sendgrid, slack_sdk, stripe, tavily, twilio.rest

    def refund(state):
        asked = {"charge": "ch_1", "amount": 900, "idempotency_key": "order-7"}
        made = stripe.Refund.create(api_key=os.environ["STRIPE_API_KEY"], **asked)
        return {"refund": made.to_dict(), "news": tavily.TavilyClient().search("lamps")}

    def report(state):
        token = github.Auth.Token(os.environ["GITHUB_TOKEN"])
        client = github.Github(auth=token, seconds_between_requests=0, seconds_between_writes=0)
        repo, title = client.get_repo("acme/shop"), state["refund"]["id"]
        issue = next((x for x in repo.get_issues() if x.title == title), None)
        return state | {"issue": (issue or repo.create_issue(title)).raw_data}

    def announce(state):
        client = slack_sdk.WebClient(os.environ["SLACK_BOT_TOKEN"])
        text = state["issue"]["html_url"]
        said = client.conversations_history(channel="C1")["messages"]
        message = said[0] if said else client.chat_postMessage(channel="C1", text=text)["message"]
        return state | {"message": message}

    def notify(state):
        sms = twilio.rest.Client().messages.create("+12025550102", body=state["message"]["ts"])
        mail = sendgrid.Mail("shop@shop.test", "sam@shop.test", "Refund", sms.sid)
        sent = sendgrid.SendGridAPIClient().send(mail)
        return state | {"mail": sent.headers["X-Message-Id"], "at": str(sms.date_created)}

    builder = StateGraph(dict).add_sequence([refund, report, announce, notify])
    graph = builder.add_edge(START, "refund").compile()
"""


def test_the_sdks_reach_the_presets_under_their_own_hosts_and_are_judged(project, trial):
    env = {x: y for name in NAMES for x, y in preset_named(name).variables.items()}
    services = {name: {"kind": "http", "preset": name} for name in NAMES}
    graph_project(project, SHOP, {"env": env}, services=services)
    kills = ("report:github:POST:/repos/acme/shop/issues", "notify:sendgrid:POST:/v3/mail/send")
    results = trial(*(f"applied:{each}" for each in kills)).results
    assert (results["doubts"], results["trials"][0]["kills_landed"]) == ([], 2)
    repeated = [(x["kind"], x["what"].split("/")[0]) for x in results["findings"]]
    assert sorted(repeated) == [("duplicate-effect", f"POST {x}") for x in ("sendgrid", "twilio")]
