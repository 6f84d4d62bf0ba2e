"""Which parts of an approval's answer a path may change."""

from drillkit.probe.approvals import Approvals


def open_to_change(answer, others):
    approvals = Approvals({})
    approvals.choose("ask", "May I?", 1, [0])
    assert approvals.steered(answer, others) == answer
    return {each["field"] for each in approvals.decisions[1:]}


def test_every_word_and_flag_of_a_lone_answer_may_change():
    assert open_to_change([{"type": "response", "urgent": True}], []) == {"type", "urgent"}


def test_a_question_never_gets_the_kind_of_answer_that_is_meant_for_others():
    answer = [{"type": "response", "args": "Go ahead."}]
    assert open_to_change(answer, [[{"type": "accept"}]]) == {"args"}
