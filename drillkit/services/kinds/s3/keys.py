"""The keys of an `s3` service."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from drillkit.common.regions import AWS_REGIONS
from drillkit.records.advice import STABLE, Advice
from drillkit.records.attempts import Attempt
from drillkit.scenario.keys.services import Described, Service
from drillkit.scenario.section import Section
from drillkit.scenario.values import Many, RelativePath
from drillkit.services.aws.keys import AwsService
from drillkit.services.ignoring import IgnoresNames

_ENDPOINTS = ("s3", *(f"s3.{each}" for each in AWS_REGIONS))
_NAMED_ANEW = Advice(
    "The resume wrote to the bucket on top of what the dead process had left there: under a new "
    "key, or by adding to an object that it had read.",
    f"Put the whole object, under a key {STABLE}. List scratch keys under the service's `ignore`.",
)


class Bucket(Section):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$")
    versioned: bool = False
    folder: RelativePath | None = Field(None, alias="from")
    """Its files are the objects that each trial starts with."""


def _by_name(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class S3Service(IgnoresNames, AwsService):
    default_hosts = tuple(f"{x}{each}.amazonaws.com" for each in _ENDPOINTS for x in ("", "*."))
    safe_to_repeat = f"put the whole object under a key {STABLE}"

    kind: Literal["s3"]
    buckets: Many[Annotated[Bucket, BeforeValidator(_by_name, Bucket | str)]] = ()
    ignore: Many[str] = ()

    def ignores(self, name: str) -> bool:
        """`name` is a bucket, and after a slash a key."""
        return any(fnmatchcase(name, pattern) for pattern in self.ignore)

    def mistakes(self, others: Mapping[str, Service]) -> Iterator[tuple[str, str]]:
        names = [each.name for each in self.buckets]
        if twice := [name for name in names if names.count(name) > 1]:
            yield "buckets", f"{twice[0]} is listed twice"

    def explains(self, effect: Attempt, cause: str) -> Advice | None:
        return _NAMED_ANEW if cause == "file-rewritten" else None

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        return {} if container.is_of("minio", "localstack", "s3mock", "rustfs", "moto") else None
