"""The operations of an OpenAPI document, each as the route that answers a request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.scenario.templates import as_text, escape
from drillkit.services.kind import MakeUp
from drillkit.services.kinds.http.openapi.document import Part, read_openapi
from drillkit.services.kinds.http.openapi.fitting import template_for
from drillkit.services.kinds.http.openapi.schemas import Schemas, example_of
from drillkit.services.kinds.http.request import Request
from drillkit.services.kinds.http.routes import Route

_METHODS = ("get", "put", "post", "delete", "patch", "head", "options")
_PARAMETER = re.compile(r"\{([^{}]*)\}")
_JSON = re.compile(r"(application/([\w.-]+\+)?json|text/json|\*/\*)(\s*;.*)?", re.IGNORECASE)
_MISLEADING_HEADERS = re.compile(r"link|content-.*|retry-after|.*next.*|.*[^\w-].*", re.I | re.A)


@dataclass
class Operation:
    method: str
    path: str
    bases: list[str]
    status: int
    response: Part
    make_up: MakeUp

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """A client may or may not have been given the server's own path."""
        bases = "|".join(_as_pattern(each, "[^/]*") for each in self.bases)
        return re.compile(f"(?:{bases})?{_as_pattern(self.path, '([^/]+)')}/?")

    @cached_property
    def media(self) -> tuple[str, Part] | None:
        offered = self.response["content"].entries().items()
        return min(offered, key=lambda each: not _JSON.fullmatch(each[0]), default=None)

    @cached_property
    def body(self) -> JsonValue:
        return self._value_of(self.media[1]) if self.media else None

    @cached_property
    def headers(self) -> dict[str, str]:
        documented = {x: y.followed() for x, y in self.response["headers"].entries().items()}
        return {
            name: escape(as_text(self._value_of(each)))
            for name, each in documented.items()
            if not _MISLEADING_HEADERS.fullmatch(name)
            and (each["required"].value or _example_in(each) is not None or _is_location(name))
        }

    def route(self, request: Request, values: tuple[str, ...]) -> Route:
        parameters = dict(zip(_PARAMETER.findall(self.path), values, strict=True))
        # POST /orders/{id}/cancel answers with that order, and POST /orders/{id}/notes with a note.
        is_a_collection = not parameters or self.path.rstrip("/").endswith("s")
        creates = self.method == "POST" and (is_a_collection or self.status in (201, 202))
        if self.method == "GET" and not self.path.rstrip("/").endswith("}"):
            parameters = {}
        reply, new = template_for(self.body, request, parameters, creates)
        place = f"${{url}}/{'${id}' if new is None else new}" if creates else "${url}"
        headers = {x: place if _is_location(x) else y for x, y in self.headers.items()}
        keys: dict[str, Any] = {"text": ""}
        if self.media:
            kind, is_json = self.media[0], _JSON.fullmatch(self.media[0])
            if not (is_json or isinstance(reply, str)):
                raise ValueError(f"its {kind} has no example in the form of text")
            keys = {"reply" if is_json else "text": reply}
            headers |= {} if "*" in kind else {"Content-Type": escape(kind)}
        return Route.model_construct(path=self.path, status=self.status, headers=headers, **keys)

    def _value_of(self, part: Part) -> JsonValue:
        if (example := _example_in(part)) is not None:
            return example  # type: ignore[no-any-return]
        if not part["schema"].value:
            return {} if self.media and _JSON.fullmatch(self.media[0]) else ""
        seed = f"{self.method} {self.path}"
        try:
            return self.make_up(Schemas().alone(part["schema"]), seed)
        except ValueError:
            return self.make_up(Schemas(is_lean=True).alone(part["schema"]), seed)


class Operations:
    """It serves every slot of a drill."""

    def __init__(self, file: Path, folder: Path, make_up: MakeUp) -> None:
        self._file, root = file, read_openapi(file, folder)
        found, schemas = list[Operation](), Schemas()
        for path, item in root["paths"].entries().items():
            try:
                for each in _operations_at(path, item, root, make_up) if path[:1] == "/" else ():
                    found.append(each)
                    if each.media and _example_in(each.media[1]) is None:
                        schemas.alone(each.media[1]["schema"])  # Follows every reference now.
            except ValueError as error:
                raise SetupError(f"{file}: {path}: {error}") from None
        if not found:
            raise SetupError(f"{file}: this describes no operation under `paths`")
        # /orders/new comes before /orders/{id}.
        self._all = sorted(found, key=lambda x: ["{" in part for part in x.path.split("/")])

    def route_for(self, request: Request) -> Route | None:
        for each in self._all:
            if each.method == request.method and (found := each.pattern.fullmatch(request.path)):
                try:
                    return each.route(request, found.groups())
                except ValueError as error:
                    raise SetupError(
                        f"{self._file}: cannot answer {each.method} {each.path}: {error}. Give it "
                        "an example there, or a route in the scenario."
                    ) from None
        return None


def _operations_at(path: str, item: Part, root: Part, make_up: MakeUp) -> Iterator[Operation]:
    item = item.followed()
    for method in (each for each in _METHODS if item[each].value is not None):
        servers = (x for part in (item[method], item, root) for x in part["servers"].members())
        bases = [_path_of(each) for each in servers]
        responses = item[method]["responses"].entries()
        codes = sorted(x for x in responses if re.fullmatch(r"[23](\d\d|XX)|default", x))
        # A success, or else what stands for all others, or else a redirection.
        code = min(codes, key=lambda each: each[0] == "3", default="200")
        response = item[method]["responses"][code].followed()
        status = int(code.replace("XX", "00").replace("default", "200"))
        yield Operation(method.upper(), path, bases, status, response, make_up)


def _path_of(server: Part) -> str:
    def default(found: re.Match[str]) -> str:
        return str(server["variables"][found[1]]["default"].value or found[0])

    return urlsplit(_PARAMETER.sub(default, str(server["url"].value))).path


def _as_pattern(path: str, parameter: str) -> str:
    return parameter.join(map(re.escape, _PARAMETER.split(path.rstrip("/"))[::2]))


def _example_in(part: Part) -> Any:
    own = example_of(part)
    return example_of(part["schema"].followed()) if own is None else own


def _is_location(header: str) -> bool:
    return header.lower() == "location"
