"""Why a text is not YAML, in terms of what was typed."""

import re

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

NO_BREAK_SPACE = "\xa0"

_SAYS_NOTHING = re.compile(r"%.*|(?:---)?\s*(?:#.*)?")
_BEGINS_DATA = re.compile(r"""(?:---)?\s*(?:[\[{&!]|```)|\s*[-?]\s|(?!---\s).*:(?:\s|$)""")


def explain(text: str, error: MarkedYAMLError | ReaderError) -> tuple[int, str]:
    """The number of the line, and the cause."""
    if isinstance(error, ReaderError):
        problem = f"this is not valid YAML: it has the control character {chr(error.character)!r}"
        return text.count("\n", 0, error.position) + 1, problem
    lines, mark = text.split("\n"), error.problem_mark
    if error.context == "while scanning a quoted scalar":
        return error.context_mark.line + 1, "a quote opens here and is never closed"
    first = next((n for n, x in enumerate(lines) if not _SAYS_NOTHING.fullmatch(x)), len(lines))
    # YAML reads a title as the start of a long text, and stumbles only at the next key.
    if first <= min(mark.line, len(lines) - 1) and not _BEGINS_DATA.match(lines[first]):
        return first + 1, "this line is no `key: value`; if it is a title, put # before it"
    problem = ", ".join(filter(None, (error.context, error.problem)))
    above, line = ("".join(lines[index:][:1]) for index in (max(0, mark.line - 1), mark.line))
    if "\t" in line:
        problem = "this line has a tab; YAML needs spaces"
    elif line.startswith("```"):
        problem = "this line is a Markdown fence; remove it"
    elif NO_BREAK_SPACE in above + line:
        problem = "this line or the one above has a no-break space; YAML needs plain spaces"
    elif "${" in line and "flow" in problem:
        problem = 'inside { } or [ ], a value with ${…} needs quotes: "${api.url}"'
    elif "alias" in problem:
        problem = "no anchor above has this name; a value that starts with * needs quotes"
    elif "cannot start any token" in problem:
        problem = f"a value that starts with {line[mark.column :][:1]} needs quotes"
    elif "mapping values are not allowed" in problem:
        problem = "this key is indented too far, or a value that holds ': ' needs quotes"
    elif "unknown escape character" in problem or "expected escape sequence" in problem:
        problem = "a backslash between double quotes is an escape; use single quotes"
    return mark.line + 1, problem
