"""Which tables a statement changes. This only names points; the rows are read off later."""

import re

_NAME = r"""(?:["`\[]?\w+["`\]]?\.)?["`\[]?(\w+)"""
_WRITE = re.compile(
    rf"""(?: \b(?:INSERT|REPLACE|MERGE) (?:\s+OR\s+\w+)? \s+INTO
    | \bDELETE\s+FROM | \bTRUNCATE (?:\s+TABLE)?
    | \b(?<!FOR\s)(?<!DO\s)(?<!KEY\s)(?<!ON\s) UPDATE (?:\s+OR\s+\w+)?
    | (?:^|;) \s* (?:CALL | COPY (?=\s[^;]*\bFROM\s+STDIN)) ) \s+ (?:ONLY\s+)? {_NAME}""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANGE_OF_SCHEMA = re.compile(
    rf"""(?:^|;) \s* (?:CREATE (?:\s+OR\s+REPLACE)? | DROP | ALTER | RENAME | REFRESH)
    (?:\s+(?:UNIQUE|UNLOGGED|VIRTUAL|FOREIGN|MATERIALIZED|RECURSIVE|CONSTRAINT))*
    \s+ (?: INDEX \b [^;(]{{0,300}}? \bON | TABLE | INDEX | VIEW | TRIGGER | SEQUENCE | SCHEMA
        | TYPE | DOMAIN | FUNCTION | PROCEDURE | POLICY | RULE | EXTENSION ) \b
    (?:\s+(?:CONCURRENTLY|IF|NOT|EXISTS|ONLY)\b)* \s* {_NAME}""",
    re.IGNORECASE | re.VERBOSE,
)
# A quoted name stays, and is matched only so that a ' in it begins no literal.
_QUOTED = r"""(?P<name>"[^"]*"?) | \b[Ee]'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'? | '[^']*'?
    | --[^\n]* | /\*.*?(?:\*/|$)"""
_BETWEEN_DOLLARS = r"(?P<tag>(?<!\w)\$\w*\$) (?P<body>.*?) (?:(?P=tag)|$)"
_IN_A_BODY = re.compile(_QUOTED, re.DOTALL | re.VERBOSE)
NOT_PLAIN = re.compile(f"{_QUOTED} | {_BETWEEN_DOLLARS}", re.DOTALL | re.VERBOSE)
_LONGEST = 20_000  # The rest of a long statement is its values.
_BOOKKEEPING = re.compile(r"(checkpoint|store|vector|dbos)_migrations|drillkit_guard")
_IN_THE_SCHEMA_OF_DBOS = re.compile(r'\bdbos"?(\.|\s*;?\s*$)')
_OF_A_CHECKPOINTER = re.compile(r"checkpoints|checkpoint_\w+|writes")
# A user's table may have one of these names, so its set-up is known by a column too.
_SET_UP = {
    **dict.fromkeys(("checkpoints", "writes"), "thread_id|task_path"),
    **dict.fromkeys(("checkpoint_blobs", "checkpoint_writes", "store_vectors"), ""),
    "store": "prefix|expires_at|ttl_minutes",
    "items": r"\(namespace, key, value,",  # These two are the Store that a `graph:` is given.
    "puts": r"\(put\)",
}
OF_THE_SCHEMA = "/schema"


def without_literals(statement: str) -> str:
    """Nor comments. What is between dollar quotes stays, since it may be code."""
    return NOT_PLAIN.sub(_what_stays, statement)


def _what_stays(found: re.Match[str]) -> str:
    if body := found.groupdict().get("body"):
        return f"$ {_IN_A_BODY.sub(_what_stays, body)} $"
    return found["name"] or " "


def tables_written(statement: str) -> list[str]:
    """Without a checkpointer's own, and the guard's.

    A change of schema comes last and has a name of its own, so that the `CREATE TABLE IF NOT
    EXISTS` of each start is not taken for the writer of the rows.
    """
    text = without_literals(statement[:_LONGEST])
    changed = _CHANGE_OF_SCHEMA.findall(text)
    if changed and _IN_THE_SCHEMA_OF_DBOS.search(text):
        return []
    written = [
        name
        for name in map(str.lower, _WRITE.findall(text))
        if not _BOOKKEEPING.fullmatch(name)
        and not (_OF_A_CHECKPOINTER.fullmatch(name) and "thread_id" in text)
    ]
    return written + [
        name + OF_THE_SCHEMA
        for name in map(str.lower, changed)
        if not _BOOKKEEPING.fullmatch(name)
        and not (name in _SET_UP and re.search(_SET_UP[name], text))
    ]
