"""Makes up a request for an operation of a server."""

import re
from typing import Any
from urllib.parse import quote

from pydantic import JsonValue

from drillkit.onboarding.examples import REQUEST, example
from drillkit.onboarding.reading.openapi import Operation, Schema, fields_of, part_of
from drillkit.scenario.templates import as_text

OF_A_MESSAGE = re.compile(r"(user_)?(messages?|query|question|prompt|input|content|text|task)")
OF_A_THREAD = re.compile(r"(thread|session|conversation|chat|job|run)_?id", re.IGNORECASE)

_USER, _EMAIL, _PASSWORD = "alex", "alex@example.com", "Drill-pass-1!"
_OF_A_USERS_MESSAGE: dict[str, JsonValue] = {"role": "user", "type": "human"}


class RequestMaker:
    """A name has the same value in every request."""

    def __init__(self) -> None:
        self._given: dict[str, JsonValue] = {}

    def refer(self, name: str, reference: str) -> None:
        """For a value that the server chooses, unless the client has already."""
        self._given.setdefault(name, f"${{{reference}}}")

    def request(self, operation: Operation) -> dict[str, Any]:
        path, query, headers = operation.path, list[str](), dict[str, str]()
        for parameter in filter(_is_wanted, operation.parameters):
            name, place = parameter["name"], parameter["in"]
            text = as_text(self._value(name, parameter["schema"]))
            in_a_url = text if text.startswith("${") else quote(text, safe="")
            if place == "path":
                path = path.replace(f"{{{name}}}", in_a_url)
            elif place == "query":
                query.append(f"{quote(name)}={in_a_url}")
            elif place == "header":
                headers[name] = text
        request: dict[str, Any] = {"path": f"{path}?{'&'.join(query)}" if query else path}
        return request | self._body(operation) | ({"headers": headers} if headers else {})

    def _body(self, operation: Operation) -> dict[str, JsonValue]:
        if not operation.body_key:
            return {}
        if not operation.fields:
            return {operation.body_key: example("body", operation.body)}
        required = operation.body.get("required", ())
        fields = {
            name: self._value(name, schema)
            for name, schema in operation.fields.items()
            if _is_wanted({"name": name, "required": name in required})
        }
        if operation.body_key == "form":
            fields = {name: as_text(value) for name, value in fields.items()}
        return {operation.body_key: fields}

    def _value(self, name: str, schema: Schema) -> JsonValue:
        if name not in self._given:
            self._given[name] = self._made_up(name, schema)
        return self._given[name]

    def _made_up(self, name: str, schema: Schema) -> JsonValue:
        if is_a_password(name):
            return _PASSWORD
        if name in ("email", "username"):  # OAuth's form calls the address a username.
            return _EMAIL if name == "email" or "email" in self._given else _USER
        is_free_text = schema.get("type") == "string" and not schema.keys() & {"enum", "pattern"}
        if is_free_text and OF_A_MESSAGE.fullmatch(name):
            return REQUEST[: schema.get("maxLength")]
        if is_free_text and name in ("role", "source", "sender"):
            return "user"  # Providers refuse a sentence as a speaker's name.
        if name == "messages" and (item := part_of(schema, schema.get("items"))).get("required"):
            fields = ((x, fields_of(item).get(x, {})) for x in item["required"])
            return [{x: _OF_A_USERS_MESSAGE.get(x) or self._made_up(x, y) for x, y in fields}]
        return example(name, schema if schema.keys() - {"$defs"} else {})


def is_a_password(name: str) -> bool:
    return "password" in name.lower()


def _is_wanted(field: Schema) -> bool:
    """With no thread of its own, a request that is sent again would start another."""
    is_of_the_job = any(each.fullmatch(field["name"]) for each in (OF_A_THREAD, OF_A_MESSAGE))
    return field["name"].lower() != "authorization" and (field.get("required") or is_of_the_job)
