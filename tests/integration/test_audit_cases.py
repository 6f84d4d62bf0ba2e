"""The correct cases raise only the remarks that their code bears out (model-labelled)."""

import pytest
from auditing import audit_of
from drilling import CASES, with_one_hash_seed

# Each prints a last result that no output schema names. Those that draw a UUID and build their keys
# from it draw another when they are replayed from before that node.
REFIRING = {
    "customer-onboarding": {"create_customer", "create_workspace", "send_welcome"},
    "instalment-plan": {"collect_instalment", "close_plan"},
    "monthly-statement": {"file_statement"},
    "purchase-signoff": {"await_signoff", "place_order"},
    "ticket-escalation": set(),
    "trip-reservation": {"hold_car", "hold_flight", "hold_hotel", "confirm_trip"},
}


@pytest.mark.parametrize("case", REFIRING)
def test_a_correct_case(case, project, drill):
    done = drill(command="audit", of=with_one_hash_seed(CASES / case, project))
    audit = audit_of(done)
    found = {
        (remark["kind"], subject)
        for remark in audit["remarks"]
        for subject in ([remark["field"]] if remark["field"] else remark["nodes"])
    }
    assert (done.status, audit["gaps"]) == (0, [])
    assert found == {
        *(("refired-effect", node) for node in REFIRING[case]),
        *[("unowned-merge", "holds")] * (case == "trip-reservation"),
    }
