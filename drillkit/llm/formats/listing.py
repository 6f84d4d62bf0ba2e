"""The list of models at `/v1/models`, in one shape for all the clients that ask there."""

from collections.abc import Sequence

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Listing

V1 = r"(?:(?:/api)?(?:/[\w-]+)?/v\d|/v1(?:beta)?/openai|/beta)?"
"""The start of a path. Some providers put a name of their own before the version, or after it."""


def write_page(names: Sequence[str]) -> Json:
    page = {"has_more": False, "first_id": names[0], "last_id": names[-1]}
    return {"object": "list", "data": [*map(_model, names)], **page}


def _model(name: str) -> Json:
    openai = {"object": "model", "created": 0, "owned_by": "drillkit"}
    anthropic = {"type": "model", "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
    return {"id": name, "display_name": name, **openai, **anthropic}


LISTINGS = (
    Listing(f"{V1}/models", write_page),
    Listing(f"{V1}/models/(?P<model>.+)", lambda names: _model(names[0])),
)
