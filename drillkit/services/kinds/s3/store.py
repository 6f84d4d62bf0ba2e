"""One trial's buckets, and the effects that it has left in them."""

import mimetypes
from collections.abc import Iterator
from typing import Any

from moto.s3.models import FakeDeleteMarker, S3Backend
from pydantic import JsonValue

from drillkit.records.attempts import FILE, Attempt
from drillkit.services.aws.account import ACCOUNT_ID, Account
from drillkit.services.content import content_of
from drillkit.services.headers import telling_headers
from drillkit.services.kinds.files import compared_parts
from drillkit.services.kinds.s3.keys import S3Service
from drillkit.services.kinds.s3.seeds import Seeds

_DELETED: JsonValue = {"deleted": True}
# These follow from the content, or from how it was sent.
_OF_THE_UPLOAD = ("content-md5", "x-amz-content-")


class Store(Account):
    def __init__(self, name: str, spec: S3Service, seeds: Seeds) -> None:
        super().__init__("s3", S3Backend("aws", ACCOUNT_ID))
        self._name, self._spec = name, spec
        self._first_settings: dict[str, JsonValue] = {}
        for bucket in spec.buckets:
            self.take_to_exist(bucket.name, bucket.versioned)
        self._seeds: dict[str, tuple[Any, dict[str, JsonValue]]] = {}
        with self.in_use() as backend:
            for (owner, key), data in seeds.items():
                seed = backend.put_object(owner, key, data)
                seed.set_metadata({"Content-Type": mimetypes.guess_type(key)[0] or "text/plain"})
                self._seeds[f"/{owner}/{key}"] = seed, self._metadata(seed)

    def take_to_exist(self, bucket: str, is_versioned: bool = False) -> None:
        """Unless it has before, or the target has made it."""
        if bucket not in self._first_settings and bucket not in self.backend.buckets:
            with self.in_use() as backend:
                made = backend.create_bucket(bucket, self._spec.region)
            made.versioning_status = "Enabled" if is_versioned else None
            self._first_settings[bucket] = self._settings(made)

    def effects(self) -> Iterator[Attempt]:
        buckets = self.backend.buckets
        for name in sorted(buckets.keys() | self._first_settings.keys()):
            settings = self._settings(buckets[name]) if name in buckets else _DELETED
            if settings != self._first_settings.get(name):
                yield Attempt(service=self._name, method=FILE, path=f"/{name}", content=settings)
        stored = self.stored()
        for path in sorted(stored.keys() | self._seeds.keys()):
            if not self._spec.ignores(path[1:]):
                yield from self._of_versions(path, stored.get(path, []))

    def stored(self) -> dict[str, list[Any]]:
        """The versions at each path."""
        buckets = self.backend.buckets
        return {f"/{x}/{key}": y for x in buckets for key, y in buckets[x].keys.iterlists()}

    def open_uploads(self) -> Iterator[str]:
        for name, bucket in self.backend.buckets.items():
            yield from (f"/{name}/{each.key_name}" for each in bucket.multiparts.values())

    def _of_versions(self, path: str, versions: list[Any]) -> Iterator[Attempt]:
        """The same version twice counts once, as a repeated PUT does."""
        effect = Attempt(service=self._name, method=FILE, path=path, counts_once=True)
        seed, metadata = self._seeds.get(path, (None, None))
        if seed and not versions:
            yield effect.model_copy(update={"content": _DELETED})
        for each in versions:
            if isinstance(each, FakeDeleteMarker):
                yield effect.model_copy(update={"content": _DELETED})
            elif each is not seed or self._metadata(each) != metadata:
                content, digests = compared_parts(each.value)
                own = {"content": content, "digests": digests, "metadata": self._metadata(each)}
                yield effect.model_copy(update=own)

    def _metadata(self, stored: Any) -> dict[str, JsonValue]:
        given = ((x.lower(), str(y)) for x, y in stored.metadata.items())
        headers = telling_headers(x for x in given if not x[0].startswith(_OF_THE_UPLOAD))
        more = {
            "encoding": stored.metadata.get("Content-Encoding"),
            "tags": self.backend.tagger.get_tag_dict_for_resource(stored.arn),
            "public": bool(stored.acl and stored.acl.public_read),
            "class": stored.storage_class != "STANDARD" and stored.storage_class,
            "encryption": stored.kms_key_id or stored.encryption,
            "lock": stored.lock_mode or stored.lock_legal_status,
        }
        return {"headers": headers, **{name: value for name, value in more.items() if value}}

    def _settings(self, bucket: Any) -> JsonValue:
        settings = {
            "versioning": bucket.versioning_status,
            "policy": bucket.policy and content_of(bucket.policy),
            "public": bool(bucket.acl and bucket.acl.public_read),
            "tags": self.backend.tagger.get_tag_dict_for_resource(bucket.arn),
            "encryption": bucket.encryption,
            "lifecycle_rules": len(bucket.rules),
            "cors_rules": len(bucket.cors),
        }
        return {"bucket": {name: value for name, value in settings.items() if value}}
