"""What a statement to Postgres may change."""

import re
from collections.abc import Container, Iterator

from drillkit.probe.stores.sql import NOT_PLAIN, tables_written, without_literals

_CALL = re.compile(r'(\w+)"?\s*\(')
# The columns of a WITH query or of an alias, as in asyncpg's look-up of types.
_NO_CALL = re.compile(
    r"""\b\w+"?\s*\([\w\s,"]*\) \s* AS (?:\s+NOT)? (?:\s+MATERIALIZED)? \s*
        (?=\([\s(]*(?:SELECT|VALUES|WITH|TABLE)\b)
    | \bAS \s+ "?\w+""",
    re.IGNORECASE | re.VERBOSE,
)
_MAY_CALL = re.compile(r"(?:^|;)\s*(?:SELECT|WITH)\b", re.IGNORECASE)
_RUNS_OTHER_SQL = re.compile(r"(?:^|;)\s*(?:DO|EXECUTE)\b", re.IGNORECASE)
_END_OR_NOT_PLAIN = re.compile(f"; | {NOT_PLAIN.pattern}", NOT_PLAIN.flags)
_NEEDS_A_COMMIT = re.compile(
    r"""\b(?:CONCURRENTLY | ADD\s+VALUE)\b | ^\s*DO\b.*\bCOMMIT\b
    | ^\s*(?:VACUUM | REINDEX | CLUSTER | CALL | DISCARD | ALTER\s+SYSTEM
        | (?:CREATE|DROP) \s+ (?:DATABASE|TABLESPACE))\b""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_ROLE = r'(?:\w+|"[^"]*")'
_OF_THE_SERVER = re.compile(
    rf"""(?:^|;|\$|\b(?:BEGIN|THEN|ELSE|LOOP)\b) \s*
    ( (?:CREATE|DROP|ALTER) \s+ (?:DATABASE|ROLE|USER(?!\s+MAPPING)|GROUP|TABLESPACE|SYSTEM)
    | (?:DROP|REASSIGN) \s+ OWNED
    | (?:GRANT|REVOKE) (?= [\w\s,]* \bON \s+ (?:DATABASE|TABLESPACE|PARAMETER) \s
        | \s+ (?:\w+\s+OPTION\s+FOR\s+)? {_ROLE} (?:\s*,\s*{_ROLE})* \s+ (?:TO|FROM) \s ) )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def written_by(statement: str, built_in: Container[str]) -> list[str]:
    """Its tables; or else the user's functions that it calls, since any of them may write."""
    if tables := tables_written(statement):
        return tables
    text = without_literals(statement)
    calls = _CALL.findall(_NO_CALL.sub(" AS ", text)) if _MAY_CALL.search(text) else ()
    own = [name for name in map(str.lower, calls) if name not in built_in]
    return own or ["_"] * bool(_RUNS_OTHER_SQL.search(text))


def beyond_its_database(statement: str) -> str | None:
    """Its first words, if it would outlast the trial's database."""
    found = _OF_THE_SERVER.search(without_literals(statement))
    return " ".join(found[1].upper().split()) if found else None


def batches(script: str) -> Iterator[str]:
    """A batch is one transaction, which is quick and lets deferred keys wait for their rows. A
    statement that cannot be inside one, or whose work cannot be used there, is a batch alone."""
    ends = [found.end() for found in _END_OR_NOT_PLAIN.finditer(script) if found[0] == ";"]
    sent = 0
    for start, end in zip([0, *ends], [*ends, len(script)], strict=True):
        if _NEEDS_A_COMMIT.search(without_literals(script[start:end])):
            yield from (script[sent:start], script[start:end])
            sent = end
    yield script[sent:]
