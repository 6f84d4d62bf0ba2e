"""What a request to S3 is for, whichever way it names its bucket."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from aiohttp import web

_AT_AWS = re.compile(r"(.+)\.s3([.-][a-z0-9.-]+)?\.amazonaws\.com")
_OF_AN_UPLOAD = {
    "PUT": "UploadPart",
    "POST": "CompleteMultipartUpload",
    "DELETE": "AbortMultipartUpload",
}
_SETTINGS = {
    *("acl", "cors", "encryption", "legal-hold", "lifecycle", "logging", "notification"),
    *("policy", "restore", "retention", "tagging", "versioning", "website"),
}
DELETE_OBJECTS, CREATE_BUCKET = "DeleteObjects", "CreateBucket"


class Request(NamedTuple):
    bucket: str
    key: str
    write: str
    """Its name in the API. Empty for a read."""
    url: str
    """With the bucket in its path."""

    @property
    def path(self) -> str:
        return f"/{self.bucket}" + f"/{self.key}" * bool(self.key)


def taken_apart(incoming: web.BaseRequest, own_hosts: Sequence[str]) -> Request:
    host, path = (incoming.url.host or "").lower().rstrip("."), incoming.rel_url.raw_path
    label, _, domain = host.partition(".")
    if at_aws := _AT_AWS.fullmatch(host):
        path = f"/{at_aws[1]}{path}"
    elif any(each.partition(":")[0] == f"*.{domain}" for each in own_hosts):
        path = f"/{label}{path}"
    bucket, _, key = path[1:].partition("/")
    query = incoming.rel_url.raw_query_string
    url = f"http://localhost/{bucket}" + f"/{key}" * bool(key) + f"?{query}" * bool(query)
    is_a_copy = "x-amz-copy-source" in incoming.headers
    write = _write(incoming.method, bool(key), incoming.query, is_a_copy)
    return Request(unquote(bucket), unquote(key), write, url)


def _write(method: str, has_a_key: bool, query: Mapping[str, str], is_a_copy: bool) -> str:
    if method not in _OF_AN_UPLOAD or "select" in query:
        return ""
    if "uploadId" in query:
        return _OF_AN_UPLOAD[method]
    if "uploads" in query:
        return "CreateMultipartUpload"
    if "delete" in query:
        return DELETE_OBJECTS
    setting = "".join(sorted(_SETTINGS.intersection(query))).title().replace("-", "")
    noun = "Object" if has_a_key or method == "POST" else "Bucket"
    name = ("Copy" if is_a_copy else method.title()) + noun + setting
    return CREATE_BUCKET if name == "PutBucket" and not query else name


class Deletions:
    """The body of a DeleteObjects."""

    def __init__(self, body: bytes) -> None:
        try:
            self._root = ElementTree.fromstring(body)
        except ElementTree.ParseError:
            self._root = ElementTree.Element("Delete")
        self._objects = self._root.findall("{*}Object")
        self.keys = [each.findtext("{*}Key", "") for each in self._objects]

    def without(self, numbers: Sequence[int]) -> bytes:
        for number in numbers:
            self._root.remove(self._objects[number])
        for each in self._root.iter():
            each.tag = each.tag.rpartition("}")[2]
        return bytes(ElementTree.tostring(self._root))

    def with_errors(self, reply: bytes, numbers: Sequence[int]) -> bytes:
        """As S3 tells of the keys that it could not delete: under status 200."""
        errors = b""
        for number in numbers:
            error = ElementTree.Element("Error")
            told = {"Key": self.keys[number], "Code": "InternalError", "Message": "Try again."}
            for name, text in told.items():
                ElementTree.SubElement(error, name).text = text
            errors += ElementTree.tostring(error)
        start, end, rest = reply.rpartition(b"</")
        return start + errors + end + rest
