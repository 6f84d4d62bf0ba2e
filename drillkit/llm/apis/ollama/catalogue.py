"""What clients ask about Ollama's models before they use one. Every name is there already."""

from collections.abc import Sequence

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Listing, Lookup

_FACTS = {
    "modified_at": "1970-01-01T00:00:00Z",
    "details": {"format": "gguf", "family": "drillkit", "families": ["drillkit"]},
}
_SHOWN = {
    **_FACTS,
    "template": "{{ .Prompt }}",
    "model_info": {"general.architecture": "drillkit", "drillkit.context_length": 131_072},
    "capabilities": ["completion", "tools", "thinking", "embedding"],
}


def _page(names: Sequence[str]) -> Json:
    tagged = (name if ":" in name else f"{name}:latest" for name in names)
    return {"models": [{"name": x, "model": x, "size": 0, "digest": "", **_FACTS} for x in tagged]}


ENDPOINTS = (
    Listing("/api/(?:tags|ps)", _page),
    Listing("(?:/api/version)?", lambda names: {"version": "0.13.0"}),  # The root shows it is up.
    Lookup("/api/show", lambda request: _SHOWN),
    Lookup("/api/pull", lambda request: {"status": "success"}),
)
