"""The methods of Temporal's API, and what is done to any of their messages."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf.message_factory import GetMessageClass
from pydantic import JsonValue
from temporalio.api.operatorservice.v1 import service_pb2 as operator_service
from temporalio.api.workflowservice.v1 import service_pb2 as workflow_service
from temporalio.bridge.proto.health.v1 import health_pb2

from drillkit.common.wording import shortened
from drillkit.services.content import content_of

HEALTH = "/grpc.health.v1.Health/Check"
_HAVE_NO_NAMESPACE = ("GetSystemInfo", "GetClusterInfo", "GetSearchAttributes")
_MOST_CHARACTERS = 400
_OPAQUE = ("temporal.api.common.v1.Payload", "google.")


class Method(NamedTuple):
    path: str
    request: Any
    reply: Any

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@functools.cache
def methods() -> Mapping[str, Method]:
    """By path. Left out are those that would reach beyond a namespace, and so beyond a trial."""
    found = {HEALTH: Method(HEALTH, health_pb2.HealthCheckRequest, health_pb2.HealthCheckResponse)}
    for module in (workflow_service, operator_service):
        for service in module.DESCRIPTOR.services_by_name.values():
            for each in service.methods:
                if "namespace" in each.input_type.fields_by_name or each.name in _HAVE_NO_NAMESPACE:
                    path = f"/{service.full_name}/{each.name}"
                    classes = map(GetMessageClass, (each.input_type, each.output_type))
                    found[path] = Method(path, *classes)
    return found


@functools.cache
def method_named(name: str) -> Method:
    return next(each for each in methods().values() if each.name == name)


def renamed(message: Any, ending: str, rename: Callable[[str], str]) -> None:
    """Changes each text, at any depth, that is set in a field whose name has this ending."""
    for field, value in message.ListFields():
        if isinstance(value, str) and field.name.endswith(ending):
            setattr(message, field.name, rename(value))
        elif (kind := field.message_type) and not (
            kind.full_name.startswith(_OPAQUE) or kind.GetOptions().map_entry
        ):
            for each in [value] if hasattr(value, "ListFields") else value:
                renamed(each, ending, rename)


def has_field(message: Any, beginnings: tuple[str, ...]) -> bool:
    """Whether one is set, at any depth, whose name begins so."""
    for field, value in message.ListFields():
        if field.name.startswith(beginnings):
            return True
        if (kind := field.message_type) and not kind.GetOptions().map_entry:
            parts = [value] if hasattr(value, "ListFields") else value
            if any(has_field(each, beginnings) for each in parts):
                return True
    return False


def attributes_of(event_or_command: Any) -> tuple[str, Any]:
    """As in `("timer_fired", …)`."""
    name = event_or_command.WhichOneof("attributes") or ""
    kind = name.removesuffix("_event_attributes").removesuffix("_command_attributes")
    return kind, getattr(event_or_command, name, None)


def payloads_of(values: Sequence[JsonValue]) -> dict[str, Any]:
    plain = {"metadata": {"encoding": b"json/plain"}}
    return {"payloads": [{**plain, "data": json.dumps(each).encode()} for each in values]}


def value_of(payloads: Any) -> JsonValue:
    values = [content_of(each.data) if each.data else None for each in payloads.payloads]
    return values[0] if len(values) == 1 else values or None


def words_for(failure: Any) -> str:
    own = failure.message or failure.application_failure_info.type
    cause = words_for(failure.cause) if failure.HasField("cause") else ""
    return shortened(": ".join(filter(None, (own, cause))), _MOST_CHARACTERS)


def seconds_of(time_or_duration: Any) -> float:
    return float(time_or_duration.seconds + time_or_duration.nanos / 1e9)
