"""An HTTP request, taken apart."""

from dataclasses import dataclass, field

from pydantic import JsonValue

Item = dict[str, JsonValue]


@dataclass(frozen=True)
class Request:
    """Two are equal if a service would take them for the same, given that they share a key."""

    method: str
    path: str
    query: Item
    body: JsonValue = None
    key: str | None = None
    host: str | None = field(default=None, compare=False)
    """None for the stand-in's own address."""
    headers: Item = field(default_factory=dict, compare=False)
    signed_in_as: Item = field(default_factory=dict, compare=False)
    """Whom its token was issued to, if that is known."""
    origin: str = field(default="", compare=False)
    """The scheme and host that it was sent to."""
    is_for_stripe: bool = field(default=False, compare=False)

    @property
    def fields(self) -> Item:
        if isinstance(self.body, dict):
            return self.body
        return {} if self.body is None else {"body": self.body}

    @property
    def content(self) -> JsonValue:
        """The body, with the query as more fields named `?name`."""
        query = {f"?{name}": value for name, value in self.query.items()}
        return self.fields | query if query else self.body

    @property
    def metadata(self) -> Item:
        known: Item = {"host": self.host, "signed_in_as": self.signed_in_as}
        return {**{name: value for name, value in known.items() if value}, "headers": self.headers}
