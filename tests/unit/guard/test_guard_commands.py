"""`drillkit guard`, on the store of a real pipeline."""

import pytest
from drilling import drillkit
from guarded import Shop

from drillkit.guard import Held


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.fixture
def cli(shop):
    return lambda *words: drillkit("guard", *words, "--store", shop.store)


def test_held_runs_are_listed_approved_and_rejected_from_the_command_line(shop, cli):
    shop.crash("pack")
    assert cli("invalidate", "model=old", "--reason", "bad prices", "--by", "ops").status == 0
    with pytest.raises(Held, match="ops has invalidated the checkpoint: bad prices"):
        shop.run("new")
    listed = cli("held").output
    assert listed.startswith("shop/7 ")
    assert "can resume or restart or reject\n    ops has invalidated" in listed

    cli("reject", "shop/7", "--by", "lead", "--note", "refunded by hand")
    assert shop.decide("other") == ("reject", "lead chose to reject: refunded by hand")
    cli("approve", "shop/7", "--by", "lead")
    assert cli("held").output == "No run is held.\n"
    assert shop.decide("other")[0] == "hold"  # The approval was for one setup,
    entry = cli("invalidate", "model=old", "build=", "--reason", "worse").output[6:14]
    assert shop.decide("new")[0] == "hold"  # and for the reasons that were shown.
    cli("registry", "--remove", entry)
    assert shop.run("new") == {"log": ["input", "charge:old"]}


def test_the_registry_restarts_but_not_into_what_it_invalidates(shop, cli):
    shop.crash("pack")
    entry = cli("invalidate", "model=old", "--restart", "--reason", "x").output[6:14]
    assert (shop.decide("new")[0], shop.decide("old")[0]) == ("restart", "hold")
    assert cli("registry", "--remove", entry).output == "Nothing is invalidated.\n"
    assert shop.decide("old")[0] == "resume"
    assert cli("held").output == "No run is held.\n"
    assert "one or more of: model" in cli("invalidate", "modle=x", "--reason", "x").output


def test_the_command_line_makes_no_store(shop, cli):
    assert (cli("held").status, shop.store.exists()) == (2, False)


def test_a_run_that_cannot_resume_is_approved_only_for_a_restart(shop, cli):
    assert shop.crash("pack").decide("old", last="send")[0] == "hold"
    refused = cli("approve", "shop/7")
    assert (refused.status, "cannot resume" in refused.output) == (2, True)
    assert cli("approve", "shop/7", "--restart").status == 0
    assert shop.decide("old", last="send")[0] == "restart"
