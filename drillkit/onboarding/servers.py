"""From a FastAPI application's own description to the requests that drive it."""

import re
from typing import Any
from urllib.parse import quote

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.examples import example
from drillkit.scenario.templates import as_text

DESCRIPTION = "/openapi.json"

_STARTS = ("invoke", "run", "start", "job", "chat", "task", "order")
_RECOVERS = re.compile("recover|resume|retry|continue")
_PARAMETER = re.compile(r"\{(\w+)\}")


def ask_for_description(draft: Draft) -> None:
    server = {"start": {"method": "GET", "path": DESCRIPTION}, "outcome": DESCRIPTION}
    draft.set("target", "server", to=server)


def declare_requests(draft: Draft, description: Any) -> None:
    paths: dict[str, Any] = description.get("paths", {})
    posts = [path for path, methods in paths.items() if "post" in methods]
    gets = [path for path, methods in paths.items() if "get" in methods]
    starts = [path for path in posts if not _RECOVERS.search(path)]
    if not starts:
        raise SetupError("the application has no POST route that could start a job")
    given: dict[str, Any] = {}

    def request(path: str) -> dict[str, Any]:
        content = paths[path]["post"].get("requestBody", {}).get("content", {})
        schema = content.get("application/json", {}).get("schema")
        body = schema and example("body", _self_contained(schema, description))
        if isinstance(body, dict):
            body = {key: given.setdefault(key, value) for key, value in body.items()}
        filled = _PARAMETER.sub(lambda found: segment_for(found[1], path), path)
        return {"path": filled} | ({"json": body} if schema else {})

    def segment_for(name: str, path: str) -> str:
        if name not in given and path != start:
            return f"${{reply.{name}}}"
        parameters = paths[path]["post"].get("parameters", ())
        schema = next((x.get("schema") for x in parameters if x.get("name") == name), None)
        made_up = example(name, _self_contained(schema, description) if schema else {})
        return quote(as_text(given.setdefault(name, made_up)), safe="")

    start = min(starts, key=lambda x: ("{" in x, not any(word in x for word in _STARTS), len(x)))
    draft.set("target", "server", to={"port": 8000})
    if ready := next((path for path in gets if re.search("health|ready|ping", path)), None):
        draft.set("target", "server", "ready", to=ready)
    why = f"A guess, with a made-up body. The POST routes: {listing(posts, 12)}."
    draft.set("target", "server", "start", to=request(start), why=why)
    advice = "If the work goes on after the reply, add `outcome: {path: ..., until: {...}}`."
    if recover := next(filter(_RECOVERS.search, posts), None):
        why = "Sent after a kill. If it gets 404, a start that had no answer is sent again."
        draft.set("target", "server", "recover", to=request(recover), why=why)
    else:
        advice += "\nWith no `recover:` request, a start that had no answer is sent again."
    draft.explain("target", "server", why=advice)


def _self_contained(schema: Any, description: Any) -> Any:
    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return [moved(item) for item in value]
        is_reference = isinstance(value, str) and value.startswith("#/components/schemas/")
        return value.replace("components/schemas", "$defs") if is_reference else value

    return moved(schema | {"$defs": description.get("components", {}).get("schemas", {})})
