"""A model that answers by the scenario's rules."""

import asyncio
from collections import Counter

import pytest
from asking import CLOCK, ask, question, sources_in

from drillkit.llm.conversation import Answer, Call, Tool, Unanswered
from drillkit.llm.sources import Asker
from drillkit.scenario.keys.models import Model

ROUTE = Tool("Route", "", {})
SAMPLING = {
    "script": [{"say": "billing", "or": [{"say": "sales"}, {"say": "sales"}, {"say": "legal"}]}],
    "sampling": True,
}


def test_the_first_rule_whose_text_is_in_the_last_message_answers():
    script = [{"when": "first", "say": "a"}, {"when": "queue", "say": "b"}, {"say": "c"}]
    said = ask(question("first", "Which queue?"), script=script)
    assert (said.answer, said.source) == (Answer(text="b"), "script")
    assert ask("Which Queue?", script=script).answer.text == "c"


@pytest.mark.parametrize(
    ("say", "text"), [({"to": "Zoë"}, '{"to": "Zoë"}'), (0, "0"), (False, "false"), ("", "")]
)
def test_what_is_not_a_string_is_said_as_json(say, text):
    assert ask("Go", script=[{"say": say}]).answer == Answer(text=text)


def test_a_rule_may_speak_and_call_tools_that_are_not_on_offer():
    calls = [{"name": "refund", "arguments": {"cents": 5}}, {"name": "close", "arguments": {}}]
    said = ask(question("Go", tools=(ROUTE,)), script=[{"say": "On it.", "call": calls}])
    assert said.answer == Answer(text="On it.", calls=tuple(Call(**call) for call in calls))


@pytest.mark.parametrize(
    "rule",
    [
        {"say": {"queue": "billing"}},
        {"say": '{"queue": "billing"}'},
        {"call": {"name": "Route", "arguments": {"queue": "billing"}}},
    ],
)
def test_one_rule_serves_each_way_to_ask_for_structured_output(rule):
    def answer(**fields):
        return ask(question("Go", **fields), script=[rule]).answer

    as_call = Answer(calls=(Call(name="Route", arguments={"queue": "billing"}),))
    assert answer(tools=(ROUTE,), forced_tool="Route") == as_call
    assert answer(tools=(ROUTE,), tool_choice="required") == as_call
    assert answer(output_schema={}) == Answer(text='{"queue": "billing"}')


def test_with_no_rule_nothing_is_invented_and_no_variant_is_used_up():
    chosen = []

    def answer(text):
        model = Model(script=[{"when": "queue", "say": "billing"}])
        pick_variant = lambda digest: chosen.append(digest) or 7  # noqa: E731
        return asyncio.run(
            sources_in().answer("old", model, question(text), CLOCK, Asker(pick_variant))
        )

    with pytest.raises(Unanswered, match=r"model old has no rule.*when:.*models\.old\.script"):
        answer("Which price?")
    said = answer("Which queue?")
    assert (chosen, said.variant) == ([said.question], 7)


def test_an_empty_script_is_not_the_built_in_stand_in():
    with pytest.raises(Unanswered):
        ask("Go", script=[])


def test_asking_again_gives_another_answer():
    def texts(first):
        return [ask("Go", variant=first + nth, **SAMPLING).answer.text for nth in range(3)]

    assert texts(0) == ["billing", "sales", "legal"]
    assert all(len(set(texts(draw * 1000))) == 3 for draw in range(1, 10))


def test_draws_follow_the_weights_of_the_alternatives():
    drawn = Counter(ask("Go", variant=n * 1000, **SAMPLING).answer.text for n in range(1, 401))
    assert drawn == pytest.approx({"billing": 100, "sales": 200, "legal": 100}, abs=30)
