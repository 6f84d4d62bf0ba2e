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
_LITERAL_OR_COMMENT = re.compile(r"'[^']*(?:'|$)|--[^\n]*|/\*.*?(?:\*/|$)", re.DOTALL)
_LONGEST = 20_000  # The rest of a long statement is its values.
_BOOKKEEPING = re.compile(r"(checkpoint|store|vector)_migrations|drillkit_guard")
_OF_A_CHECKPOINTER = re.compile(r"checkpoints|checkpoint_\w+|writes")


def without_literals(statement: str) -> str:
    return _LITERAL_OR_COMMENT.sub(" ", statement)


def tables_written(statement: str) -> list[str]:
    """Without a checkpointer's own, and the guard's."""
    text = without_literals(statement[:_LONGEST])
    return [
        name
        for name in map(str.lower, _WRITE.findall(text))
        if not _BOOKKEEPING.fullmatch(name)
        and not (_OF_A_CHECKPOINTER.fullmatch(name) and "thread_id" in text)
    ]
