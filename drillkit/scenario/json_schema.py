"""The scenario's JSON Schema, for editors."""

from typing import Any

from drillkit.scenario.schema import Scenario


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section.pop("description", None)  # Docstrings are written for readers of the code.
        for key, value in section.get("properties", {}).items():
            value.pop("title", None)
            if key not in section.get("required", ()) and "default" in value:
                section["properties"][key] = _or_blank(value)
    schema["required"].remove("name")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "drillkit scenario",
        "patternProperties": {"^x-": {}},
    }


def _or_blank(value: dict[str, Any]) -> dict[str, Any]:
    """A key with no value keeps its default."""
    default, blank = value.pop("default"), {"type": "null"}
    choices = [each for each in value.get("anyOf", [value]) if each != blank]
    return {"anyOf": [*choices, blank], "default": default}
