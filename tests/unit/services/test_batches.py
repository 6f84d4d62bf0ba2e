"""Routes that take a list of items."""

import pytest
from stand_in_fixtures import http_stand_ins

ITEMS = [{"to": name} for name in "abc"]
TOLD = {"items": "mail.list", "applied": {"at": "${index}"}, "failed": {"to": "${body.to}"}}


@pytest.fixture
def start(tmp_path):
    with http_stand_ins(tmp_path) as stand_in:

        def start(batch, idempotency="none", **route):
            routes = [{"path": "/batch", "batch": batch, **route}]
            api = stand_in(routes=routes, idempotency=idempotency)
            api.cut_the_next_batch()
            return api

        yield start


def post(api, body, key="k"):
    reply = api.send("POST", "/batch", json=body, headers={"Idempotency-Key": key})
    return reply.status_code, reply.json()


def test_each_item_is_an_effect_and_the_reply_tells_of_each(start):
    reply = {"errors": "${has_failures}", "all": "${results}", "again": "${failures}"}
    api = start(TOLD | {"status": 207}, reply=reply)
    assert post(api, {"mail": {"list": ITEMS}, "from": "me"}) == (
        207,
        {"errors": True, "all": [{"at": 0}, {"to": "b"}, {"at": 2}], "again": [{"to": "b"}]},
    )
    assert post(api, {"mail": {"list": ITEMS[1:2]}, "from": "me"})[0] == 200
    assert [x.content for x in api.effects] == [
        {"mail": {"list": {"to": name}}, "from": "me"} for name in "acb"
    ]
    assert len({each.created for each in api.effects}) == 3


def test_a_key_gets_the_same_results_again(start):
    api, body = start(TOLD, "stripe"), {"mail": {"list": ITEMS}}
    assert post(api, body) == post(api, body)
    assert post(api, {"mail": {"list": ITEMS[1:]}})[0] == 400
    assert len(api.effects) == 2


@pytest.mark.parametrize(
    ("batch", "idempotency", "sent"),
    [(True, "none", "acabc"), (True, "stripe", "acb"), ({"key": "to"}, "none", "acb")],
)
def test_after_an_error_only_a_key_makes_it_safe_to_send_all_again(start, batch, idempotency, sent):
    api = start(batch, idempotency)
    assert [post(api, ITEMS)[0] for _ in range(2)] == [500, 200]
    assert "".join(each.content["to"] for each in api.effects) == sent


def test_a_route_that_remembers_shows_which_items_were_applied(start):
    api = start(True, remember=True)
    post(api, ITEMS)
    assert [each["to"] for each in api.send("GET", "/batch").json()] == ["a", "c"]


def test_a_body_with_no_list_is_one_write(start):
    api = start(TOLD, reply={"ok": True})
    assert post(api, {"mail": "none"}) == (200, {"ok": True})
    assert [each.content for each in api.effects] == [{"mail": "none"}]
