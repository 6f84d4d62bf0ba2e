"""The list of models, in a shape that both providers' clients can read."""

from drillkit.llm.conversation import Json
from drillkit.records.calls import BUILT_IN
from drillkit.scenario.schema import Scenario

PATH = "/models"


def write_reply(path: str, scenario: Scenario) -> Json | None:
    """None for another endpoint's path."""
    if path.startswith(f"{PATH}/"):
        return _model(path.removeprefix(f"{PATH}/"))  # Any name is served.
    if path != PATH:
        return None
    served = [*scenario.models.items(), *scenario.embeddings.items()]
    names = list(dict.fromkeys(each.name or key for key, each in served)) or [BUILT_IN]
    page = {"has_more": False, "first_id": names[0], "last_id": names[-1]}
    return {"object": "list", "data": [*map(_model, names)], **page}


def _model(name: str) -> Json:
    openai = {"object": "model", "created": 0, "owned_by": "drillkit"}
    anthropic = {"type": "model", "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
    return {"id": name, "display_name": name, **openai, **anthropic}
