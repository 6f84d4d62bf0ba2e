"""A gate as JUnit XML: one test case for each scenario."""

from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from drillkit.records.gate import Entry, Gate
from drillkit.report.text import printable
from drillkit.report.words.gates import in_full, waiver_warnings


def junit(gate: Gate) -> str:
    entries = list(gate.entries)
    if all(each.status != gate.status for each in entries):  # A CI page could then show green.
        name = "gate finished" if entries else "scenarios found"
        entries.append(Entry(scenario=name, file="", status=gate.status, reason=gate.reason))
    counts = {
        "name": "drillkit",
        "tests": str(len(entries)),
        "failures": str(sum(each.status == "fail" for each in entries)),
        "errors": str(sum(each.status in ("error", "inconclusive") for each in entries)),
        "time": str(gate.seconds),
    }
    root = Element("testsuites", counts)
    started = gate.started.strftime("%Y-%m-%dT%H:%M:%S")
    suite = SubElement(root, "testsuite", counts, skipped="0", timestamp=started)
    properties = SubElement(suite, "properties")
    for name, value in (("seed", str(gate.seed)), ("commit", gate.commit)):
        SubElement(properties, "property", name=name, value=value)
    suite.extend(map(_case, entries))
    _say(SubElement(suite, "system-out"), [*waiver_warnings(gate), *gate.notes])
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _case(entry: Entry) -> Element:
    file = printable(entry.file)
    names = {"classname": file or "drillkit", "name": printable(entry.scenario), "file": file}
    if place := next((each.code[0] for each in entry.failing if each.code), None):
        names |= {"file": printable(place.file), "line": str(place.line)}
    case = Element("testcase", names, time=str(entry.seconds))
    if entry.status != "pass":
        tag, message = "failure" if entry.status == "fail" else "error", printable(entry.reason)
        details = [*map(in_full, entry.failing), *entry.doubts] or [entry.reason]
        _say(SubElement(case, tag, message=message, type=entry.status), details)
    excused = [in_full(each) for each in entry.concerns if each.excuse]
    covered = [f"{label}: {text}" for label, text in entry.covers.items()]
    _say(SubElement(case, "system-out"), [entry.reason, *excused, *covered, *entry.notes])
    return case


def _say(element: Element, paragraphs: Iterable[str]) -> None:
    element.text = printable("\n\n".join(paragraphs))
