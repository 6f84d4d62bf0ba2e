"""Which tables a statement writes to. This only names points; the rows are read off later."""

import re

_NAME = r"""(?:["`\[]?\w+["`\]]?\.)?["`\[]?(\w+)"""
_WRITE = re.compile(
    rf"""\b(?: (?:INSERT|REPLACE|MERGE) (?:\s+OR\s+\w+)? \s+INTO
    | DELETE\s+FROM | TRUNCATE (?:\s+TABLE)?
    | (?<!FOR\s)(?<!DO\s)(?<!KEY\s)(?<!ON\s) UPDATE (?:\s+OR\s+\w+)? | ^\s*CALL
    | ^\s*COPY (?=\s[^;]*\bFROM\s+STDIN) ) \s+ (?:ONLY\s+)? {_NAME}""",
    re.IGNORECASE | re.VERBOSE,
)
_LITERAL_OR_COMMENT = re.compile(r"'[^']*(?:'|$)|--[^\n]*")
_LONGEST = 20_000  # The rest of a long statement is its values.
_OF_LANGGRAPH = re.compile(r"checkpoints|checkpoint_\w+|writes|\w+_migrations")


def tables_written(statement: str) -> list[str]:
    """Without a checkpointer's own."""
    names = _WRITE.findall(_LITERAL_OR_COMMENT.sub(" ", statement[:_LONGEST]))
    return [name for name in map(str.lower, names) if not _OF_LANGGRAPH.fullmatch(name)]
