"""Scripts that leave part of the answer to the built-in model, and paths that steer it."""

import json

import pytest
from asking import ask, question

from drillkit.llm.conversation import Call, Message, Tool, Unanswered
from drillkit.records.paths import RunPath


def tool(name, about="", **fields):
    return Tool(name, about, {"properties": fields, "required": [*fields]})


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
REASON = {"enum": ["late", "broken", "fraud"]}
TOOLS = (tool("look"), tool("refund", cents=WHOLE, reason=REASON), tool("note", text=TEXT))


def steered(*steering, node="agent"):
    return node, RunPath(steering=steering), True


def conversation(**options):
    """The calls of each turn, until the model stops calling."""
    messages, turns = [Message("user", "Help")], []
    while calls := ask(question(*messages, tools=TOOLS), **options).answer.calls:
        turns.append(calls)
        messages += [Message("assistant", calls=calls), Message("tool", "done")]
    return turns


def names(turns):
    return [[call.name for call in calls] for calls in turns]


def arguments(asked_with, *messages):
    return ask(question(*messages, tools=(asked_with,))).answer.calls[0].arguments


def test_a_plan_calls_its_tools_turn_by_turn_and_then_ends():
    turns = conversation(asker=steered("agent:0:call=note+look,refund"))
    assert names(turns) == [["note", "look"], ["refund"]]


def test_a_plan_for_another_node_or_for_tools_that_are_not_offered_changes_nothing():
    for choice in ("other:0:call=note", "agent:0:call=wire"):
        assert names(conversation(asker=steered(choice))) == [["look"], ["refund"], ["note"]]


def test_two_calls_of_one_tool_differ():
    ((one, other),) = conversation(asker=steered("agent:0:call=note+note"))
    assert one.arguments != other.arguments


def test_every_option_that_a_question_reports_can_be_taken():
    fields = {"route": REASON, "urgent": {"type": "boolean"}, "steps": {"items": TEXT}}
    asked = question("Sort it", output_schema={"properties": fields, "required": ["route"]})
    usual = ask(asked, asker=steered())
    answers = {usual.answer.text}
    tries = [(x, option) for x in usual.decisions for option in x.options]
    for decision, option in tries:
        broad, narrow = (
            ask(asked, asker=steered(f"{key}={option}")).answer.text
            for key in (decision.key, decision.narrow_key)
        )
        assert broad == narrow
        answers.add(broad)
    assert len(answers) == len(tries) + 1
    values = [json.loads(each) for each in answers]
    assert {each["route"] for each in values} == set(REASON["enum"])
    assert {each.get("urgent") for each in values} == {True, False, None}
    assert {len(each.get("steps", "none")) for each in values} == {0, 1, 2, 3, 4}


def test_a_narrow_choice_holds_for_one_question_only():
    (decision,) = ask("Is the draft good?", asker=steered()).decisions
    asker = steered(f"{decision.narrow_key}=REVISE")
    assert ask("Is the draft good?", asker=asker).answer.text == "REVISE"
    assert ask("Is the next one good?", asker=asker).answer.text != "REVISE"


def test_an_argument_is_steered_in_whichever_turn_its_tool_is_called():
    for reason in REASON["enum"]:
        turns = conversation(asker=steered(f"agent:refund.reason={reason}"))
        assert turns[1][0].arguments["reason"] == reason


def test_parallel_calls_are_not_offered_where_the_client_forbids_them():
    def options(**settings):
        decisions = ask(question("Help", tools=TOOLS, settings=settings), asker=steered()).decisions
        return next(x.options for x in decisions if x.kind == "call")

    assert options(parallel_tool_calls=False) == ("refund", "note", "none")
    assert "look+refund+note" in options()


@pytest.mark.parametrize(
    "condition, matches",
    [
        ({"node": "agent"}, True),
        ({"node": "support team"}, True),
        ({"node": "age"}, False),
        ({"system": "refund clerk"}, True),
        ({"system": "Help"}, False),
        ({"offers": ["refund", "look"]}, True),
        ({"offers": ["refund", "wire"]}, False),
    ],
)
def test_a_rule_matches_on_node_system_prompt_and_tools_or_falls_through(condition, matches):
    asked = question(Message("system", "You are a refund clerk."), "Help", tools=TOOLS)
    model = {"script": [condition | {"say": "No."}], "otherwise": "built-in"}
    sourced = ask(asked, asker=["support%20team/agent"], **model)
    assert (sourced.source, sourced.answer.text) == (
        ("script", "No.") if matches else ("built-in", "")
    )


def test_a_rule_with_no_words_to_match_calls_its_tool_once_a_turn():
    script = [{"offers": "refund", "call": {"name": "refund", "pin": {"cents": 90_000}}}]
    turns = conversation(script=script, otherwise="built-in")
    assert names(turns) == [["refund"], ["look"], ["note"]]
    assert turns[0][0].arguments["cents"] == 90_000
    assert turns[0][0].arguments["reason"] in REASON["enum"]


def test_a_pin_leaves_the_choice_of_tools_to_the_built_in_model():
    turns = conversation(script=[{"pin": {"refund.cents": 90_000, "text": "Paid"}}])
    assert turns[1][0].arguments["cents"] == 90_000
    assert turns[2] == (Call(name="note", arguments={"text": "Paid"}),)


def test_a_pin_that_does_not_fit_is_named():
    with pytest.raises(Unanswered, match=r"the tool refund; check the script's pin"):
        conversation(script=[{"pin": {"cents": "many"}}])
    with pytest.raises(Unanswered, match="pins arguments of wire, which this request does not"):
        conversation(script=[{"call": {"name": "wire", "pin": {}}}])


@pytest.mark.parametrize(
    "name, schema, said, wanted",
    [
        ("ticker", TEXT, "OK, I want to know: should I BUY more TSM?", "TSM"),
        ("stock", TEXT | {"description": "A ticker symbol"}, "How is BRK.B doing", "BRK.B"),
        ("to", TEXT, "Write to kim.lee@shop.test, please.", "kim.lee@shop.test"),
        ("url", TEXT, "Read https://news.test/a?b=1.", "https://news.test/a?b=1"),
        ("curr_date", TEXT, "As of 2024-05-10 only", "2024-05-10"),
        ("order_id", TEXT, "Where is order #A-1042 now?", "A-1042"),
        ("order_id", TEXT, "My order should be order ord_fadebcca.", "ord_fadebcca"),
        ("order_id", TEXT, "Order something like order kQzwRtpa", "kQzwRtpa"),
        ("date", TEXT, "date: 2024-05-10T18:03:14", "2024-05-10"),
        ("orderId", TEXT, '{"order_id": "blue"}', "blue"),
        ("amount", {"type": "number"}, "Give me my $12.50 back", 12.5),
        ("price", {"type": "number"}, "Not $1,200 but $12.50, please", 12.5),
        pytest.param("expression", TEXT, "7" * 19_000 + " is 2+3", "2+3", id="long number"),
        ("seats", WHOLE, "seats: 14, by the window", 14),
        ("city", TEXT, "What is the weather in New York today?", "New York"),
        ("query", TEXT, "Who built the bridge?", "Who built the bridge?"),
        ("kind", TEXT | {"description": "An indicator, e.g. 'rsi', 'macd'."}, "Go", "rsi"),
        ("unit", TEXT | {"description": "One of: metric, imperial."}, "Go", "metric"),
        ("seat_count", {}, "seat count: 4", 4),
        ("days", WHOLE | {"default": 30}, "Go", 30),
        ("seats", WHOLE | {"minimum": 3, "maximum": 3}, "seats: 14", 3),
        ("stars", WHOLE | {"description": "Stars\n\n{minimum: 40, maximum: 40}"}, "Go", 40),
    ],
)
def test_an_argument_comes_from_the_conversation_or_its_description(name, schema, said, wanted):
    assert arguments(tool("act", **{name: schema}), said) == {name: wanted}


def test_an_id_comes_from_a_tools_result_and_an_example_from_the_docstring():
    about = "Cancel it.\n\nArgs:\n    how (str): Such as 'soft' or 'hard'."
    messages = ["Cancel", Message("tool", '{"booking_id": "bk_77", "price": 5}')]
    made = arguments(tool("cancel", about, booking_id=TEXT, how=TEXT), *messages)
    assert made == {"booking_id": "bk_77", "how": "soft"}


def test_a_decimal_gets_a_number():
    decimal = {"anyOf": [{"type": "number"}, TEXT]}
    for number in range(20):
        assert type(arguments(tool("pay", due=decimal), f"Pay {'x' * number}")["due"]) is int


def test_json_that_a_prompt_asks_for_in_words_is_given():
    by_example = 'Reply in JSON, like {"route": "sales|support", "score": 3}.'
    made = json.loads(ask(by_example).answer.text)
    assert made["route"] in ("sales", "support") and type(made["score"]) is int
    by_schema = (
        'The output should be formatted as a JSON instance. For {"properties": {"foo": {}}} the '
        'object {"foo": 1} will do. The schema: {"properties": {"ok": {"type": "boolean"}}}'
    )
    assert json.loads(ask(by_schema).answer.text).keys() == {"ok"}
    assert not ask('Sum up this order: {"id": 1}').answer.text.startswith("{")
