"""Finds the API and the endpoint that a request is for."""

import re
from collections.abc import Mapping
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
        """The body, with what the path says."""
        defaults = self.endpoint.defaults if isinstance(self.endpoint, Chat) else {}
        return defaults | parse_object(data.decode()) | self.in_path


def find_route(method: str, path: str, headers: Mapping[str, str]) -> Route:
    apis, path = model_apis(), path.rstrip("/")
    for name, api in apis.items():
        for endpoint in api.endpoints:
            if method == endpoint.method and (found := re.fullmatch(endpoint.path, path)):
                in_path = {key: x for key, x in found.groupdict().items() if x is not None}
                return Route(name, api, endpoint, in_path)
    name = next((x for x, api in apis.items() if api.recognises(path, headers)), next(iter(apis)))
    return Route(name, apis[name], None, {})
