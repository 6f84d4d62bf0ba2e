"""Gives the variables that a project reads a stand-in or a dummy value."""

import re
from collections.abc import Mapping
from pathlib import Path

from drillkit.llm.environment import is_client_variable
from drillkit.onboarding.code import Code
from drillkit.onboarding.draft import Draft
from drillkit.redact import is_secret_variable
from drillkit.scenario.reading.env_files import read_env_file
from drillkit.scenario.schema import RESERVED_NAMES
from drillkit.services.kinds.container import REDIS

DUMMY = "drillkit-dummy"

_OF_TRACING = ("LANGSMITH_", "LANGCHAIN_")
_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env")
_OF_MAIL = re.compile(r"(?:\w+_)?(?:SMTP|E?MAIL)_(HOST|SERVER|PORT)")
_OF_AN_ADDRESS = re.compile(r"(\w+?)_(?:API_)?(?:BASE_)?(?:URL|URI|DSN|ENDPOINT)")
_SQLITE_URL = re.compile(r"(sqlite[\w+]*)://.*/([\w.-]+)")
_OF_POSTGRES = re.compile(r"POSTGRES|PG|DATABASE|DB")


def declare_known(draft: Draft, folder: Path, code: Code) -> None:
    listed = {k: v for file in _EXAMPLES for k, v in read_env_file(folder / file).items()}
    for name in dict.fromkeys([*listed, *code.variables_needed()]):
        declare(draft, name, listed)


def declare(draft: Draft, name: str, listed: Mapping[str, str]) -> bool:
    """Returns whether the name tells what it is for. No secret of `listed` is written down."""
    if name.startswith(_OF_TRACING) or is_client_variable(name) or not re.fullmatch(r"\w+", name):
        return False
    if mail := _OF_MAIL.fullmatch(name):
        draft.set("services", "mail", "kind", to="smtp")
        value = "${mail.port}" if mail[1] == "PORT" else "${mail.host}"
    elif sqlite := _SQLITE_URL.fullmatch(listed.get(name, "")):
        value = f"{sqlite[1]}:///{sqlite[2]}"  # in the workspace
    elif address := _OF_AN_ADDRESS.fullmatch(name):
        value = _service_for(draft, address[1])
    elif is_secret_variable(name):
        value = DUMMY
    else:
        return False
    set_variable(draft, name, value)
    return True


def set_variable(draft: Draft, name: str, value: str) -> None:
    draft.set("target", "env", name, to=value)
    why = "Nothing else of your environment is passed on. Keys are dummies: no call gets out."
    draft.explain("target", "env", why=why)


def _service_for(draft: Draft, stem: str) -> str:
    if "REDIS" in stem:
        draft.set("services", "redis", to={"kind": "container", **REDIS})
        return "redis://${redis.host}:${redis.port}"
    if any(map(_OF_POSTGRES.fullmatch, stem.split("_"))):
        why = "Each trial gets a new database. For your tables, add `schema: FILE.sql`."
        draft.set("services", "db", to={"kind": "postgres"}, why=why)
        return "${db.url}"
    name = stem.lower() + "-api" * (stem.lower() in (*RESERVED_NAMES, "mail"))
    draft.set("services", name, "kind", to="http")
    return f"${{{name}.url}}"
