"""What the drillkit on the import path offers to users, as one line for each promise.

`python tests/support/surface.py`, with a release first on PYTHONPATH, prints that release's.
"""

import enum
import importlib
import inspect
import json
import subprocess
import sys

import click

_RUNNING = "run arun prepare aprepare decide adecide"
_EFFECTS = "key effect aeffect once aonce"
_RECORDING = """goal progress acquired released decided asked adopt reason summary manifest
    recall anchor unanchor"""
# The names that the manual or the examples use, and the members of each.
IMPORTS = {
    "drillkit.marks": {"step": ""},
    "drillkit.guard": {
        "Action": "",
        "Applied": "request result",
        "Checkpoint": "",
        "Decision": "",
        "Delivery": "",
        "Effects": _EFFECTS,
        "GuardError": "",
        "Held": "",
        "IndexReport": "is_current",
        "MANIFEST_PROMPT": "",
        "MANIFEST_SCHEMA": "",
        "Model": "",
        "NotSent": "",
        "Policy": "decide",
        "Record": _RECORDING,
        "Setup": "",
        "Store": "",
        "Unreadable": "",
        "inspect_index": "",
    },
    "drillkit.guard.langgraph": {"Guard": f"{_RUNNING} {_EFFECTS} node record", "GuardRecord": ""},
}


def of_command(command, name):
    yield f"command {name}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, each in enumerate(arguments, 1):
        yield f"command {name}: argument {place} takes {'many' if each.nargs < 0 else 'one'}"
    for each in (x for x in command.params if x not in arguments):
        for flag in (*each.opts, *each.secondary_opts):
            yield f"command {name}: {flag}{'' if each.is_flag else ' VALUE'}{'...' * each.multiple}"
            yield from (f"command {name}: {flag} {x}" for x in getattr(each.type, "choices", ()))
    yield f"command {name}: requires {sum(each.required for each in command.params)}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from of_command(command.get_command(context, each), f"{name} {each}")


def of_schema(node, place, definitions, within=()):
    if not isinstance(node, dict):
        return
    if (name := node.get("$ref", "").rpartition("/")[2]) and name not in within:
        yield from of_schema(definitions[name], place, definitions, (*within, name))
    properties = node.get("properties", {})
    if kind := properties.get("kind", {}).get("const"):
        place += f"({kind})"
    yield from (f"key {place} = {x}" for x in node.get("enum", ()))
    if node.get("default") and not isinstance(node["default"], dict):
        yield f"key {place} defaults to {json.dumps(node['default'])}"
    if properties and node.get("required"):
        yield f"key {place} requires {', '.join(sorted(node['required']))}"
    below = [(each, f"{place}.{key}") for key, each in properties.items()]
    yield from (f"key {path}" for _, path in below)
    below += [(node.get("additionalProperties"), f"{place}.*"), (node.get("items"), place)]
    below += [(x, place) for key in ("anyOf", "oneOf", "allOf") for x in node.get(key, ())]
    for each, path in below:
        yield from of_schema(each, path, definitions, within)


def of_object(thing, name):
    yield f"import {name}{' is async' * inspect.iscoroutinefunction(thing)}"
    if isinstance(thing, enum.EnumMeta):
        yield from (f"import {name}.{each.name} = {each.value}" for each in thing)
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield from (f"import {name} is a {each.__name__}" for each in thing.__mro__[1:-2])
    elif inspect.isclass(thing) or inspect.isfunction(thing):
        parameters, required = inspect.signature(thing).parameters.values(), []
        for place, each in enumerate(parameters, 1):
            if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                yield f"import {name} takes {each.kind.description} arguments"
                continue
            if each.kind != each.KEYWORD_ONLY and each.name != "self":
                yield f"import {name} takes {each.name} in place {place}"
            if each.kind != each.POSITIONAL_ONLY and each.name != "self":
                yield f"import {name} takes {each.name}="
            required += [each.name] * (each.default is each.empty)
        yield f"import {name} requires ({', '.join(required)})"


def of_imports():
    for module, names in IMPORTS.items():
        for name, members in names.items():
            thing = getattr(importlib.import_module(module), name)
            yield from of_object(thing, f"{module}.{name}")
            for member in members.split():
                yield from of_object(getattr(thing, member), f"{module}.{name}.{member}")


def surface():
    from drillkit.cli import main

    printed = subprocess.check_output([sys.executable, "-P", "-m", "drillkit", "schema"])
    schema = json.loads(printed)
    keys = of_schema(schema, "scenario", schema["$defs"])
    return {*of_command(main, "drillkit"), *keys, *of_imports()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
