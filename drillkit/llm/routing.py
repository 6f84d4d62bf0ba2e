"""Finds the API and the endpoint that a request is for."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chat, Endpoint, ModelApi, model_apis
from drillkit.llm.formats.reading import parse_object


class Route(NamedTuple):
    api_name: str
    api: ModelApi
    endpoint: Endpoint | None
    """None if there is none for the request. The API then only words the error."""
    in_path: Json

    def parse(self, data: bytes) -> Json:
        """The body, with what the path and the query say."""
        defaults = self.endpoint.defaults if isinstance(self.endpoint, Chat) else {}
        return defaults | parse_object(data.decode()) | self.in_path


def find_route(
    method: str, path: str, headers: Mapping[str, str], query: Mapping[str, str] | None = None
) -> Route:
    apis, path = model_apis(), path.rstrip("/")
    # A GET has no body to tell whose it is, and several APIs list their models at one path.
    by_recognition = sorted(apis, key=lambda name: not apis[name].recognises(path, headers))
    for name in by_recognition if method == "GET" else apis:
        for endpoint in apis[name].endpoints:
            if method == endpoint.method and (found := re.fullmatch(endpoint.path, path)):
                in_path = {key: x for key, x in found.groupdict().items() if x is not None}
                if query and isinstance(endpoint, Chat):
                    in_path |= picked(query, endpoint.from_query)
                return Route(name, apis[name], endpoint, in_path)
    return Route(by_recognition[0], apis[by_recognition[0]], None, {})


def picked(given: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: given[name] for name in names if name in given}
