"""Reads an OpenAPI document, and follows its references within the scenario's folder."""

import functools
import json
import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_DEPTH, MAX_OPENAPI_BYTES, MAX_OPENAPI_YAML_BYTES, megabytes
from drillkit.scenario.reading.syntax import explain
from drillkit.scenario.reading.text_files import read_text

_NOUN = "description of an API"
_MOST_VALUES = 2_000_000
_MOST_HOPS = 50


@dataclass(frozen=True)
class Part:
    """A value in the document. It knows what its references are relative to."""

    value: Any
    resolver: Any

    def __getitem__(self, key: str) -> "Part":
        """The value is None where there is no such key."""
        inner = self.value.get(key) if isinstance(self.value, dict) else None
        return Part(inner, self.resolver)

    def entries(self) -> dict[str, "Part"]:
        return {key: self[key] for key in self.value} if isinstance(self.value, dict) else {}

    def members(self) -> list["Part"]:
        return [Part(x, self.resolver) for x in self.value] if isinstance(self.value, list) else []

    def followed(self) -> "Part":
        """Raises ValueError for a reference that leads nowhere."""
        part = self
        for _ in range(_MOST_HOPS):
            if not isinstance(reference := part["$ref"].value, str):
                return part
            if urlsplit(reference).scheme or reference.startswith("//"):
                raise ValueError(
                    f"the $ref to {urlsplit(reference).hostname or 'a URL'} is remote, and is "
                    "never fetched; save that file in the scenario's folder, and refer to it there"
                )
            try:
                found = part.resolver.lookup(reference)
            except (Unresolvable, TypeError, ValueError) as error:
                cause = error.__cause__ and error.__cause__.__cause__
                why = f": {cause}" if isinstance(cause, SetupError) else ""
                raise ValueError(f"the $ref {reference!r} leads nowhere{why}") from None
            part = Part(found.contents, found.resolver)
        raise ValueError(f"the $ref {self['$ref'].value!r} leads in a circle")


def read_openapi(file: Path, folder: Path) -> Part:
    @functools.cache
    def retrieve(uri: str) -> Resource[Any]:
        path = Path(unquote(urlsplit(uri).path))
        if not path.resolve().is_relative_to(folder.resolve()):
            raise SetupError(f"{path} is outside the scenario's folder")
        return Resource.opaque(_read(path))

    registry: Registry[Any] = Registry(retrieve=retrieve)  # type: ignore[call-arg]
    root = Part(retrieve(file.as_uri()).contents, registry.resolver(file.as_uri()))
    version = root["openapi"].value or root["swagger"].value
    if version is None:
        raise SetupError(f"{file}: this is no OpenAPI document, since it has no key `openapi`")
    if str(version).split(".")[:2] not in (["3", "0"], ["3", "1"]):
        raise SetupError(f"{file}: OpenAPI {version} is not supported; convert it to 3.0 or 3.1")
    return root


class _DatesAsText(SafeConstructor):
    pass


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_DatesAsText.add_constructor("tag:yaml.org,2002:value", SafeConstructor.construct_yaml_str)


def _read(file: Path) -> Any:
    text = read_text(file, _NOUN, MAX_OPENAPI_BYTES)
    is_json = file.suffix.lower() == ".json"
    if not is_json and len(text) > MAX_OPENAPI_YAML_BYTES:
        limit = megabytes(MAX_OPENAPI_YAML_BYTES)
        raise SetupError(f"{file}: YAML over {limit} is too slow to read; save it as JSON")
    yaml = YAML(typ="safe")
    yaml.Constructor = _DatesAsText
    try:
        with warnings.catch_warnings(action="ignore"):
            return _as_json(json.loads(text) if is_json else yaml.load(text))
    except (MarkedYAMLError, ReaderError) as error:
        raise SetupError("{}:{}: {}".format(file, *explain(text, error))) from None
    except (ValueError, TypeError, YAMLError, AssertionError) as error:
        raise SetupError(f"{file}: cannot read this {_NOUN}: {error}") from None
    except RecursionError:
        raise SetupError(f"{file}: this may be nested at most {MAX_DEPTH} deep") from None


def _as_json(loaded: Any) -> Any:
    """YAML has keys such as 200, and aliases by which a small file can stand for a huge one."""
    count = 0

    def plain(value: Any, depth: int) -> Any:
        nonlocal count
        if (count := count + 1) > _MOST_VALUES:
            raise ValueError(f"it has more than {_MOST_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, dict):
            return {str(key): plain(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [plain(each, depth + 1) for each in value]
        is_a_number = isinstance(value, float) and math.isfinite(value)
        return value if is_a_number or isinstance(value, str | int | None) else str(value)

    return plain(loaded, 0)
