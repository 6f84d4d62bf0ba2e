"""Marks the tools that no stand-in sees, and stubs those that cannot do their work."""

import re
from collections.abc import Iterator

from drillkit.common.wording import listing
from drillkit.judge.explain.tools import troubled_tools, unobserved
from drillkit.judge.guesses import of_a_tool
from drillkit.llm.builtin.wording import words_of
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.reading.code import Code
from drillkit.plan.exploring.features import effects_of
from drillkit.records.attempts import TOOL, Attempt
from drillkit.records.history import History, ToolRun
from drillkit.records.verdicts import Doubt

# A write that is taken for a read would pass unseen, so all that is unclear is an effect.
_READING = re.compile(
    r"(?!.* (and|or|then) )"
    r"(?!.* (create|add|insert|append|save|write|update|delete|remove|send|submit|cancel)\b)"
    r"((get|search|find|list|read|fetch|look ?up|retrieve|calculate|scrape|crawl|describe|view"
    r"|check(?! (in|out)\b))( .*)?"
    r"|(?!(save|create|add|set|send|delete|update|start|schedule) )(\w+ )+(search|lookup|retriever)"
    r"( tool| results( json)?)?"
    r"|\w+ results json|(think|calculator|wikipedia|arxiv|weather)( tool)?"
    r"|add|subtract|multiply|divide|done|question)"
)
_A_TEXT = "Here is what was asked for."
_ABOUT = (
    "No stand-in sees what these do, so they are marked by their names. A repeat of an `effect` "
    "is damage, and one of `idempotent` or `read-only` is not. A stub is for a tool that got no "
    "useful answer; its result is made up, unless you add `result:`."
)


def only_reads(call: ToolRun) -> bool:
    is_handoff = call.name.startswith(("transfer_to_", "transfer_back_to_")) and not call.arguments
    is_a_sum = isinstance(call.arguments, dict) and all(len(x) == 1 for x in call.arguments)
    name = " ".join(words_of(call.name))
    return is_handoff or (bool(_READING.fullmatch(name)) and (name != "add" or is_a_sum))


def in_need_of_a_stub(draft: Draft, run: DryRun) -> Iterator[ToolRun]:
    """One that has written stays, since a stub would hide what it sends and under which key."""
    troubled = {each.tool for each in troubled_tools(*run.histories) if each.is_constant}
    troubled |= {x.name for each in run.histories for x in _reading_in_vain(each)}
    # An outer tool may work once the one that it calls does.
    troubled -= {call.within for call in run.tools if call.name in troubled}
    writes = [x for each in run.histories for x in effects_of(each) if x.service != TOOL]
    for name, call in {call.name: call for call in run.tools}.items():
        own = [each for each in writes if each.tool == name]
        if only_reads(call):
            could_work = any(is_surely_a_write(each, draft) for each in own)
        else:
            could_work = bool(own) or not call.error
        if name in troubled and not (call.stubbed or call.server or could_work):
            yield call


def is_surely_a_write(effect: Attempt, draft: Draft) -> bool:
    """A search may be a POST too, but it has no key, and a preset knows it for a read."""
    is_known = effect.key or draft.get("services", effect.service, "preset")
    return effect.method != "POST" or bool(is_known)


def stub(draft: Draft, call: ToolRun) -> bool:
    mark = {"mark": _mark_for(call), "stub": True}
    return _set_mark(draft, call.name, mark)


def give_text_results(draft: Draft, run: DryRun) -> Iterator[str]:
    """Where a made-up result of the declared type has only led to failures."""
    harmless = {x.name for life in run.lives if not life.has_failed for x in life.tools}
    for call in (x for life in run.lives if life.has_failed for x in life.tools[-1:]):
        is_ours = call.stubbed and not draft.is_typed("tools", call.name)
        if (
            is_ours
            and call.name not in harmless
            and draft.set("tools", call.name, "result", to=_A_TEXT)
        ):
            yield f"it failed on the result of {call.name}"


def mark_the_rest(draft: Draft, run: DryRun, code: Code) -> None:
    seen = {
        call.name
        for history in run.histories
        for call in history.last.tools
        if call.ended and call.name not in unobserved(history)
    }
    # An MCP server says what its tools do, and a guess would overrule it.
    served = {x for life in run.lives for tool in life.mcp_tools for x in (tool.name, tool.wrapper)}
    for name, call in sorted({call.name: call for call in run.tools if call.ended}.items()):
        if not (draft.get("tools", name) or name in served) and (
            name not in seen or only_reads(call)
        ):
            _set_mark(draft, name, "read-only" if code.is_only_a_schema(name) else _mark_for(call))
    # An effect that no drilled path has would be a doubt of its own.
    wanted = {x.name for x in run.drilled.tools} | {x.name for x in run.tools if only_reads(x)}
    for name in (draft.get("tools") or {}).keys() - wanted:
        draft.remove("tools", name)
    for name in draft.get("tools") or ():
        if not draft.is_typed("tools", name):
            draft.guess(of_a_tool(name))


def failures_in_words(run: DryRun) -> str:
    """Empty if each tool has had a call that went well."""
    failed = sorted({x.name for x in run.tools} - {x.name for x in run.tools if not x.error})
    others = (x for x in troubled_tools(*run.histories) if x.is_constant and x.tool not in failed)
    said = [f"every call of {listing(failed)} failed"] if failed else []
    return "; ".join([*said, *(f"{each.tool} {each.what}" for each in others)])


def doubts_of(run: DryRun) -> Iterator[Doubt]:
    if run.tools and all(call.error for call in run.tools):
        errors = {call.name: call.error for call in run.tools}
        yield Doubt(
            code="tools-failed",
            message="Every call of a tool failed, so a drill would cover only error paths. Give "
            "them what they need, or stub them under `tools:`.",
            detail="\n".join(f"{name} {error}" for name, error in errors.items()),
        )


def _reading_in_vain(history: History) -> Iterator[ToolRun]:
    """Native code, such as libcurl, hides which tool has sent a request. Its time still tells."""
    empty = [each.at for each in history.attempts if each.is_unanswered and not each.tool]
    for call in filter(only_reads, history.last.tools):
        if any(call.started <= at <= (call.ended or 0) for at in empty):
            yield call


def _mark_for(call: ToolRun) -> str:
    return "read-only" if only_reads(call) else "effect"


def _set_mark(draft: Draft, name: str, mark: object) -> bool:
    draft.explain("tools", why=_ABOUT)
    return draft.set("tools", name, to=mark)
