"""What a statement to Postgres may change."""

import re
from collections.abc import Container

from drillkit.probe.stores.sql import tables_written, without_literals

_CALL = re.compile(r'(\w+)"?\s*\(')
_MAY_CALL = re.compile(r"(?:^|;)\s*(?:SELECT|WITH)\b", re.IGNORECASE)
_RUNS_OTHER_SQL = re.compile(r"(?:^|;)\s*(?:DO|EXECUTE)\b", re.IGNORECASE)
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
    calls = _CALL.findall(text) if _MAY_CALL.search(text) else ()
    own = [name for name in map(str.lower, calls) if name not in built_in]
    return own or ["_"] * bool(_RUNS_OTHER_SQL.search(text))


def beyond_its_database(statement: str) -> str | None:
    """Its first words, if it would outlast the trial's database."""
    found = _OF_THE_SERVER.search(without_literals(statement))
    return " ".join(found[1].upper().split()) if found else None
