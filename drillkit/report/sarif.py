"""A gate as SARIF 2.1.0, from which a code host marks lines of a pull request."""

import hashlib
import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from drillkit.records.gate import Concern, Entry, Gate
from drillkit.records.source import SourceLine
from drillkit.report.text import printable
from drillkit.report.words.gates import in_full

_Json = dict[str, Any]
_LEVELS = {None: "error", "known": "warning", "waived": "note"}
_RULES = {
    "finding": (
        "A pipeline that was killed and resumed did not end as an uninterrupted one does.",
        "The message has the fix, and a command that replays the trial.",
    ),
    "remark": (
        "The audit of the pipeline's state found what the scenario or the policy forbids.",
        "The message has the evidence and the remedy.",
    ),
    "policy": (
        "A drill did not keep to a limit of the gate's policy.",
        "The message names the limit, and says how to meet it.",
    ),
}


def sarif(gate: Gate) -> str:
    concerns = [(entry, each) for entry in gate.entries for each in entry.concerns]
    rules = {_rule_id(each): _rule(each) for _, each in concerns}
    driver = {"name": "drillkit", "version": version("drillkit"), "rules": [*rules.values()]}
    run = {
        "tool": {"driver": driver},
        "invocations": [_invocation(gate)],
        "results": [_result(entry, each, gate) for entry, each in concerns],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _invocation(gate: Gate) -> _Json:
    """A scenario that was not settled has no result, and must not look clean for that."""
    troubles = [
        " ".join([f"{each.scenario}: {each.reason}", *each.doubts[:1]])
        for each in gate.entries
        if each.status in ("error", "inconclusive")
    ] or [gate.reason] * (gate.status == "inconclusive")
    return {
        "executionSuccessful": not troubles,
        "toolExecutionNotifications": [{"level": "error", "message": _text(x)} for x in troubles],
    }


def _rule_id(concern: Concern) -> str:
    """A title starts with the kind of its finding or remark."""
    return concern.id if concern.source == "policy" else concern.title.split()[0]


def _rule(concern: Concern) -> _Json:
    description, help = _RULES[concern.source]
    return {
        "id": _rule_id(concern),
        "shortDescription": _text(
            concern.title if concern.source == "policy" else _rule_id(concern)
        ),
        "fullDescription": _text(description),
        "help": _text(help),
        "defaultConfiguration": {"level": "error"},
    }


def _result(entry: Entry, concern: Concern, gate: Gate) -> _Json:
    first, *callers = concern.code or [SourceLine(file=entry.path or entry.file, line=1)]
    # Only a finding's id depends on its scenario.
    scenario = hashlib.sha256(entry.scenario.encode(errors="replace")).hexdigest()[:12]
    fingerprint = concern.id + f"-{scenario}" * (concern.source != "finding")
    told = f"{concern.what}\n\nScenario: {entry.scenario}\n{in_full(concern, with_what=False)}"
    return {
        "ruleId": _rule_id(concern),
        "level": _LEVELS[concern.excuse],
        "message": _text(told),
        "locations": [_location(first)],
        "relatedLocations": [
            {"id": number, "message": _text("called from here"), **_location(each)}
            for number, each in enumerate(callers, 1)
        ],
        # GitHub reads no other key.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "suppressions": [_suppression(concern, gate)] if concern.excuse == "waived" else [],
    }


def _suppression(concern: Concern, gate: Gate) -> _Json:
    waivers = (x for x in gate.waivers if x.id == concern.id and x.state == "used")
    reasons = "; ".join(f"{x.owner}: {x.reason} (until {x.expires})" for x in waivers)
    return {"kind": "external", "status": "accepted", "justification": printable(reasons)}


def _location(place: SourceLine) -> _Json:
    uri = "file://" * place.file.startswith("/") + quote(place.file, errors="replace")
    line = max(1, place.line)
    region = {"startLine": line, "endLine": line}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _text(text: str) -> _Json:
    """In a message, brackets would make a link and braces a placeholder."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", escaped)}
