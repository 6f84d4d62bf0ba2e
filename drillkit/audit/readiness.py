"""Six things that a swap of models needs, each with what the run showed of it."""

from collections.abc import Iterator

from drillkit.common.wording import count, listing
from drillkit.records.audit import Readiness
from drillkit.records.history import History
from drillkit.records.study import GuardUse, Study
from drillkit.records.swaps import Grade, SwapMap
from drillkit.scenario.schema import Scenario


def readiness(
    history: History, study: Study, scenario: Scenario, swap: SwapMap | None
) -> Iterator[Readiness]:
    used = {each.what: each for each in study.guard}
    yield _layers(history, used)
    yield _line(
        "Reasons logged",
        "call" in used and "The guard's record holds the reasons for tool calls.",
        "Log why each tool is called, with guard.record.reason.",
    )
    yield _index(history, used.get("index"))
    yield _boundaries(scenario, swap, used.get("contract"))
    yield _parts(
        "Coherence checked",
        {"a stored summary": "summary" in used, "a guard that checks it": "summarise" in used},
        "Store one with guard.record.summary, and give the guard `summarise`.",
    )
    in_scenario = scenario.swap and scenario.swap.owner
    in_contract = "contract" in used and used["contract"].detail
    yield _line(
        "An owner named",
        (in_scenario and f"The scenario names {in_scenario}.")
        or (in_contract and f"The guard's contract names {in_contract}."),
        "Name who answers for old checkpoints, under swap.owner.",
    )


def _line(question: str, evidence: object, advice: str) -> Readiness:
    return Readiness(
        question=question,
        answer="seen" if evidence else "not seen",
        evidence=str(evidence or advice),
    )


def _parts(question: str, parts: dict[str, bool], advice: str) -> Readiness:
    seen, lacking = ([x for x in parts if parts[x] is wanted] for wanted in (True, False))
    if seen and lacking:
        evidence = f"Seen: {listing(seen)}. Not seen: {listing(lacking)}. {advice}"
        return Readiness(question=question, answer="partly seen", evidence=evidence)
    return _line(question, seen and f"The run has {listing(seen)}.", advice)


def _layers(history: History, used: dict[str, GuardUse]) -> Readiness:
    states = [each for each in history.states.values() if isinstance(each, dict)]
    lists = [value for state in states for value in state.values() if isinstance(value, list)]
    layers = {
        "messages": any(isinstance(x, dict) and "role" in x for each in lists for x in each[:1]),
        "resolved intent": bool(used.keys() & {"goal", "status", "decision"}),
        "held resources": "resource" in used,
    }
    advice = "Keep messages in the state, and the others with guard.record.goal and acquired."
    return _parts("Three layers stored", layers, advice)


def _index(history: History, check: GuardUse | None) -> Readiness:
    question = "Index and embedding model agree"
    if check and check.count:
        evidence = f"inspect_index last found it {check.detail}, in {count(check.count, 'row')}."
        if check.detail != "current":
            return Readiness(question=question, answer="contradicted", evidence=evidence)
        return _line(question, evidence, "")
    embeds = any(call.kind == "embedding" for call in history.calls)
    advice = "The run asked for embeddings. Check its index with the guard's inspect_index."
    return _line(question, None, advice if embeds else "The run asked for no embeddings.")


def _boundaries(scenario: Scenario, swap: SwapMap | None, contract: GuardUse | None) -> Readiness:
    question = "Safe boundaries known"
    if graded := [x for x in swap.boundaries if x.grade is not Grade.UNKNOWN] if swap else []:
        safe = sum(each.grade is Grade.SAFE for each in graded)
        return _line(question, f"This drill graded {len(graded)} of them, {safe} as safe.", "")
    if contract and contract.count:
        return _line(question, f"The guard's contract grades {count(contract.count, 'node')}.", "")
    if unsafe := scenario.swap and scenario.swap.unsafe:
        evidence = f"The scenario declares {listing(unsafe)} unsafe. A swap drill grades the rest."
        return Readiness(question=question, answer="partly seen", evidence=evidence)
    return _line(question, None, "Run a swap drill, and give its contract to the guard.")
