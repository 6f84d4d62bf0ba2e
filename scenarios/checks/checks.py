def one_price_was_shown(run):
    shown = {effect.content["dollars"] for effect in run.effects if effect.service == "shop"}
    assert shown == {run.state["dollars"]}, f"the customer saw {len(shown)} prices"
