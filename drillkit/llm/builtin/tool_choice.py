"""Which of the offered tools the built-in model calls."""

import itertools

from drillkit.llm.builtin.steering import Steering
from drillkit.llm.builtin.wording import HANDING_IN, suggests
from drillkit.llm.conversation import Question, Tool
from drillkit.records.paths import CALL, NO_CALL

_MOST_TOOLS_IN_A_TURN = 5
_MOST_CALLS_IN_A_ROW = 12
# Google ADK tells an agent of another's call in a user's message, so each would hand back for ever.
_TRANSFER = "transfer_to_agent"


def tools_to_call(question: Question, steering: Steering) -> list[Tool]:
    tools = {tool.name: tool for tool in question.tools}
    if forced := question.forced_tool:
        return [tools.get(forced, Tool(forced, "", {}))]
    if not tools or question.tool_choice == "none":
        return []
    finishing, names = _finishing_tool(question), steering.calls(tools)
    if names is None or not tools.keys() >= set(names):
        chosen = _next_tool(question, finishing)
        names = [chosen.name] if chosen else []
    elif not names and question.tool_choice == "required" and finishing:
        names = [finishing.name]
    steering.offer(CALL, "call", _options(question, finishing))
    steering.took(CALL, "+".join(names) or NO_CALL)
    for name in names if len(tools) > 1 or question.tool_choice == "auto" else ():
        steering.calling(name)
    return [tools[name] for name in names]


def called_in_this_turn(question: Question) -> set[str]:
    this_turn = itertools.takewhile(lambda x: x.role != "user", question.messages[::-1])
    return {call.name for message in this_turn for call in message.calls}


def _options(question: Question, finishing: Tool | None) -> list[str]:
    """Each tool alone, none, and where the client allows it all at once and each twice."""
    options = [tool.name for tool in question.tools]
    working = [x.name for x in question.tools if x is not finishing]
    options += [NO_CALL] * (question.tool_choice == "auto")
    if question.settings.get("parallel_tool_calls") is not False:
        options += ["+".join(working)] * (len(working) > 1)
        options += [f"{name}+{name}" for name in working]
    return options


def _finishing_tool(question: Question) -> Tool | None:
    named = next((x for x in question.tools[::-1] if suggests(x.name, HANDING_IN)), None)
    # Agent libraries put the tool for structured output last.
    return named or (question.tools[-1] if question.tool_choice == "required" else None)


def _next_tool(question: Question, finishing: Tool | None) -> Tool | None:
    called, must_call = called_in_this_turn(question), question.tool_choice == "required"
    if finishing and finishing.name in called:
        return finishing if must_call else None
    # A loop that adds a user message after each result starts a new turn every time.
    replies = (message for message in question.messages[::-1] if message.role == "assistant")
    in_a_row = len(list(itertools.takewhile(lambda message: message.calls, replies)))
    if in_a_row >= _MOST_CALLS_IN_A_ROW:
        return finishing if must_call else None
    if len(called) >= _MOST_TOOLS_IN_A_TURN:
        return finishing
    left = [tool for tool in question.tools if tool.name not in called and tool is not finishing]
    if any(_TRANSFER in x.text for x in question.messages if x.role == "user"):
        left = [tool for tool in left if tool.name != _TRANSFER]
    return min(left, key=_is_for_the_end, default=finishing)


def _is_for_the_end(tool: Tool) -> bool:
    return tool.name == _TRANSFER or suggests(tool.name, HANDING_IN)
